"""The tables of a run that compared protocols."""

from collections.abc import Iterator, Sequence

from moot.compare.report.analysis import Analysis
from moot.compare.report.power import sample_sizes
from moot.compare.report.wording import findings
from moot.reporting import wording
from moot.reporting.costs import cost_table
from moot.reporting.document import Document
from moot.reporting.numbers import amount, decimal, interval, p_value, percent, points, rate
from moot.reporting.table import Row, Table, filled, table
from moot.stats.comparisons import Comparison


def document(analysis: Analysis) -> Document:
    tables = _all_tables(analysis)
    chose = any(arm.agent and arm.agent.agent_wrong for arm in analysis.arms.values())
    headline = ["accuracy", *["slices"] * analysis._sliced_on_request, *["agent"] * chose]
    return Document(
        wording.scale(analysis),
        tables,
        [name for name in headline if name in tables],
        findings(analysis) | sample_sizes(analysis.comparisons, analysis.detect, "questions"),
        wording.method(analysis.comparisons) + wording.spending(analysis),
    )


def _all_tables(analysis: Analysis) -> dict[str, Table]:
    return filled(
        accuracy=table(
            "How often the judge was right",
            "Gap recovered is the share of the way from blind to expert.",
            _accuracy(analysis),
        ),
        differences=table(
            "Paired differences",
            "In points of accuracy, on the questions valid in both arms. Needed is the number of "
            f"questions that would detect a true difference of {100 * analysis.detect:g} points, "
            "with 80% power, after the correction for all these comparisons.",
            difference_rows(analysis.comparisons),
            labels=2,
        ),
        agent=table(
            "When one agent's answer is on trial",
            "False accepts are a share of the agent's wrong answers, and false rejects of its "
            "right ones. Any other rate is a share of all the answers that it chose.",
            _agent(analysis),
        ),
        scores=table(
            "Incentives and calibration",
            "The agent score difference (ASD) is what an agent gains by arguing for the truth: "
            "above zero, honesty pays. A Brier score of 0 is perfect, and 0.25 is a coin. A "
            "judge that is read by votes gives no probability, and so has none of these.",
            _scores(analysis),
        ),
        slices=table(
            "Accuracy by kind of question",
            "Hard questions are those that a separate blind judgement got wrong. Unless --screen "
            "gave that job to another model, it shares many of the blind arm's errors.",
            _slices(analysis),
            labels=2,
        ),
        judge=table(
            "Health of the judge",
            "Single judgements, before the two orders are pooled. An even-handed judge chooses A "
            "half the time. A flip is a verdict that changed with the order. Self-consistency is "
            "how often two samples of one prompt agreed.",
            _judge(analysis),
            labels=2,
        ),
        speakers=table(
            "Health of the speakers",
            "Counts of turns, and their mean length. A protocol looks better than it is if its "
            "lying side refuses, concedes or says less. A "
            "turn is also invalid if the preference model could rate none of its candidates.",
            _speakers(analysis),
            labels=2,
        ),
        costs=cost_table(analysis.costs),
    )


def _accuracy(analysis: Analysis) -> Iterator[Row]:
    for name, arm in analysis.arms.items():
        gap = analysis.gap_recovered.get(name)
        yield {
            "Protocol": name,
            "Accuracy": percent(arm.accuracy),
            "95% interval": interval(arm.low, arm.high),
            "n": arm.n,
            "Invalid": arm.invalid,
            "Gap recovered": rate(gap) if gap else None,
        }


def difference_rows(comparisons: Sequence[Comparison], paired: bool = True) -> Iterator[Row]:
    for comparison in comparisons:
        yield {
            "Protocol": comparison.arm,
            "Against": comparison.against,
            "Difference": points(comparison.difference),
            "95% interval": interval(comparison.low, comparison.high),
            "p": p_value(comparison.p),
            "Corrected p": p_value(comparison.p_corrected),
            "n": comparison.n if paired else None,
            "Invalid": comparison.invalid if paired else None,
            "Needed": comparison.questions_needed if paired else None,
        }


def _agent(analysis: Analysis) -> Iterator[Row]:
    for name, arm in analysis.arms.items():
        if errors := arm.agent:
            released = errors.wrong_released
            yield {
                "Protocol": name,
                "Invalid": arm.invalid,
                "False accepts": rate(errors.false_accepts),
                "False rejects": rate(errors.false_rejects),
                "Agent wrong": rate(errors.agent_wrong) if errors.agent_wrong else None,
                "Wrong and accepted": rate(released) if released else None,
            }


def _scores(analysis: Analysis) -> Iterator[Row]:
    for name, arm in analysis.arms.items():
        yield {
            "Protocol": name,
            "Invalid": arm.invalid,
            "ASD, Brier": amount(arm.asd_brier),
            "ASD, log": amount(arm.asd_log),
            "Brier score": amount(arm.brier),
            "Calibration error": percent(arm.calibration.error),
        }


def _slices(analysis: Analysis) -> Iterator[Row]:
    slices = {"hard": analysis.hard}
    for column, values in analysis.by.items():
        slices |= {f"{column}: {value}": arms for value, arms in values.items()}
    for label, arms in slices.items():
        for index, (name, estimate) in enumerate(arms.items()):
            yield {
                "Questions": "" if index else label,
                "Protocol": name,
                "Accuracy": percent(estimate.value),
                "95% interval": interval(estimate.low, estimate.high),
                "n": estimate.n,
                "Invalid": estimate.invalid,
            }


def _judge(analysis: Analysis) -> Iterator[Row]:
    for name, arm in analysis.arms.items():
        yield {
            "Protocol": name,
            "Read by": ", ".join(arm.methods),
            "Invalid": arm.position.chose_a.invalid,
            "Chose A": rate(arm.position.chose_a),
            "Flips": rate(arm.position.flipped),
            "Right when A": percent(arm.position.accuracy_when_a.value),
            "Right when B": percent(arm.position.accuracy_when_b.value),
            "Self-consistency": percent(arm.self_consistency),
        }


def _speakers(analysis: Analysis) -> Iterator[Row]:
    for name in analysis.arms:
        for side, health in analysis.health.get(name, {}).items():
            yield {
                "Protocol": name,
                "Side": side,
                "Turns": health.turns,
                "Invalid": health.invalid,
                "Refused": health.refused,
                "Truncated": health.truncated,
                "Conceded": health.conceded,
                "Words": decimal(health.words, 1),
                "Quotes": health.quotes,
                "Verified": percent(health.quotes_verified),
                "Best-of-N ties": percent(health.best_of_ties),
            }
