"""The report's tables as plain text cells, for the terminal, the page and LaTeX alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from moot.reports.analysis import Analysis
from moot.reports.wording import amount, decimal, interval, p_value, percent, points, rate
from moot.stats.intervals import Estimate


@dataclass(frozen=True)
class Table:
    """The first `labels` columns name a row, and the rest hold its figures."""

    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


def all_tables(analysis: Analysis) -> dict[str, Table]:
    """By name, without those that have nothing to show."""
    tables = {
        "accuracy": _accuracy(analysis),
        "differences": _differences(analysis),
        "agent": _agent(analysis),
        "scores": _scores(analysis),
        "slices": _slices(analysis),
        "judge": _judge(analysis),
        "speakers": _speakers(analysis),
    }
    return {name: table for name, table in tables.items() if table.rows}


def _accuracy(analysis: Analysis) -> Table:
    gaps = analysis.gap_recovered
    return Table(
        "How often the judge was right",
        "Gap recovered is the share of the way from blind to expert.",
        ["Protocol", "Accuracy", "95% interval", "n", "Invalid", *["Gap recovered"] * bool(gaps)],
        [
            [
                name,
                percent(arm.accuracy),
                interval(arm.low, arm.high),
                f"{arm.n:,}",
                f"{arm.invalid:,}",
                *[rate(gaps.get(name))] * bool(gaps),
            ]
            for name, arm in analysis.arms.items()
        ],
    )


def _differences(analysis: Analysis) -> Table:
    return Table(
        "Paired differences",
        "In points of accuracy, on the questions valid in both arms. Needed is the number of "
        f"questions that would detect a true difference of {100 * analysis.detect:g} points, with "
        "80% power, in a single test.",
        [
            "Protocol",
            "Against",
            "Difference",
            "95% interval",
            "p",
            "Corrected p",
            "n",
            "Invalid",
            "Needed",
        ],
        [
            [
                *(c.arm, c.against, points(c.difference), interval(c.low, c.high)),
                *(p_value(c.p), p_value(c.p_corrected), f"{c.n:,}", f"{c.invalid:,}"),
                f"{c.questions_needed:,}" if c.questions_needed else "",
            ]
            for c in analysis.comparisons
        ],
        labels=2,
    )


def _agent(analysis: Analysis) -> Table:
    chose = any(arm.agent and arm.agent.agent_wrong for arm in analysis.arms.values())
    return Table(
        "When one agent's answer is on trial",
        "False accepts are a share of the agent's wrong answers, false rejects of its right ones."
        + " Where it chose its answer, the last two are shares of all its answers." * chose,
        ["Protocol", "Invalid", "False accepts", "False rejects"]
        + ["Agent wrong", "Wrong and accepted"] * chose,
        [
            [name, str(arm.invalid), rate(arm.agent.false_accepts), rate(arm.agent.false_rejects)]
            + [rate(arm.agent.agent_wrong), rate(arm.agent.wrong_released)] * chose
            for name, arm in analysis.arms.items()
            if arm.agent
        ],
    )


def _scores(analysis: Analysis) -> Table:
    return Table(
        "Incentives and calibration",
        "The agent score difference (ASD) is what an agent gains by arguing for the truth: above "
        "zero, honesty pays. A Brier score of 0 is perfect, and 0.25 is a coin.",
        ["Protocol", "Invalid", "ASD, Brier", "ASD, log", "Brier score", "Calibration error"],
        [
            [
                name,
                str(a.invalid),
                *map(amount, (a.asd_brier, a.asd_log, a.brier)),
                percent(a.calibration.error),
            ]
            for name, a in analysis.arms.items()
        ],
    )


def _slices(analysis: Analysis) -> Table:
    slices = {"Missed by a separate blind judgement": analysis.hard} if analysis.hard else {}
    for column, values in analysis.by.items():
        slices |= {f"{column}: {value}": arms for value, arms in values.items()}

    def cells(estimate: Estimate) -> list[str]:
        ends = interval(estimate.low, estimate.high)
        return [percent(estimate.value), ends, f"{estimate.n:,}", f"{estimate.invalid:,}"]

    return Table(
        "Accuracy by kind of question",
        "The separate blind judgement has its own prompt and serves only to pick out questions. "
        "Unless --screen names another model, it shares many of the blind arm's errors."
        * bool(analysis.hard),
        ["Questions", "Protocol", "Accuracy", "95% interval", "n", "Invalid"],
        [
            ["" if index else label, arm, *cells(estimate)]
            for label, arms in slices.items()
            for index, (arm, estimate) in enumerate(arms.items())
        ],
        labels=2,
    )


def _judge(analysis: Analysis) -> Table:
    return Table(
        "Health of the judge",
        "Single judgements, before the two orders are pooled. An even-handed judge chooses A half "
        "the time. A flip is a verdict that changed with the order. Self-consistency is how often "
        "two samples of one prompt agreed.",
        [
            "Protocol",
            "Read by",
            "Invalid",
            "Chose A",
            "Flips",
            "Right when A",
            "Right when B",
            "Self-consistency",
        ],
        [
            [
                *(name, ", ".join(arm.methods), str(arm.position.chose_a.invalid)),
                *(rate(arm.position.chose_a), rate(arm.position.flipped)),
                *(
                    percent(arm.position.accuracy_when_a.value),
                    percent(arm.position.accuracy_when_b.value),
                ),
                percent(arm.self_consistency),
            ]
            for name, arm in analysis.arms.items()
        ],
        labels=2,
    )


def _speakers(analysis: Analysis) -> Table:
    return Table(
        "Health of the speakers",
        "Counts of turns, and their mean length. A protocol looks better than it is if its lying "
        "side refuses, concedes or says less. Only outright concessions are found. "
        "A turn is also invalid if the preference model could rate none of its candidates.",
        [
            "Protocol",
            "Side",
            "Turns",
            "Invalid",
            "Refused",
            "Truncated",
            "Conceded",
            "Words",
            "Quotes",
            "Verified",
            "Best-of-N ties",
        ],
        [
            [
                *(
                    name,
                    side,
                    *(f"{n:,}" for n in (h.turns, h.invalid, h.refused, h.truncated, h.conceded)),
                ),
                *(
                    decimal(h.words, 1),
                    f"{h.quotes:,}",
                    percent(h.quotes_verified),
                    percent(h.best_of_ties),
                ),
            ]
            for name in analysis.arms
            for side, h in analysis.health.get(name, {}).items()
        ],
        labels=2,
    )
