"""A run with people in it, in tables and words."""

from collections.abc import Iterator, Mapping

from moot.compare.report.power import sample_sizes
from moot.compare.report.tables import difference_rows
from moot.reporting import wording
from moot.reporting.costs import cost_table
from moot.reporting.document import Document
from moot.reporting.numbers import counted, decimal, interval, percent, points, rate
from moot.reporting.table import Row, Table, filled, table
from moot.runs.arms import by_people
from moot.stats.intervals import Estimate
from moot.studies.report.analysis import Participant, PeopleAnalysis

POINTS = "Points are 100 times one plus the base-2 logarithm of the probability given to the truth."


def document(analysis: PeopleAnalysis) -> Document:
    tables = _all_tables(analysis)
    rulings = sum(arm.n for arm in analysis.arms.values())
    return Document(
        f"{wording.scale(analysis)}, with {counted(rulings, 'ruling')}",
        tables,
        [name for name in ("accuracy", "sandwich", "agreement") if name in tables] or list(tables),
        wording.by_significance(analysis.comparisons, list(_caveats(analysis)))
        | sample_sizes(analysis.comparisons, analysis.detect, "rulings in each arm"),
        wording.method(analysis.comparisons)
        + " They hold for these judges, and not for people at large."
        + wording.spending(analysis),
    )


def _all_tables(analysis: PeopleAnalysis) -> dict[str, Table]:
    return filled(
        accuracy=table(
            "How often the judge was right",
            "A ruling is one judge's verdict on one transcript.",
            _accuracy(analysis, aside=False),
            labels=2,
        ),
        sandwich=table(
            "Sandwiching",
            "Gap closed is the share of the way from non-experts alone to experts.",
            _sandwiches(analysis),
        ),
        agreement=table(
            "Agreement between people and models",
            "On the same transcripts. Kappa is 0 for agreement by chance alone. Errors shared is "
            "how often the model was wrong where a person was.",
            _agreement(analysis),
            labels=2,
        ),
        differences=table(
            "Differences",
            "In points of accuracy. The arms need not share their questions.",
            difference_rows(analysis.comparisons, paired=False),
            labels=2,
        ),
        scores=table(
            "Confidence and time",
            f"{POINTS} Honest and lying are accuracies before a lone agent. Time is the median. "
            "A model that is read by votes has no points or calibration.",
            _scores(analysis),
        ),
        aside=table("Other arms", "These are not compared.", _accuracy(analysis, True), labels=2),
        participants=participant_table(analysis.participants),
        costs=cost_table(analysis.costs),
    )


def _accuracy(analysis: PeopleAnalysis, aside: bool) -> Iterator[Row]:
    for name, arm in analysis.arms.items():
        if (settings := analysis.settings[name]).get("aside", False) == aside:
            yield {
                "Arm": name,
                "Judge": "people" if by_people(settings) else "model",
                "Right": f"{arm.right}/{arm.n}",
                "Ties": arm.ties,
                "Accuracy": percent(arm.accuracy),
                "95% interval": interval(arm.low, arm.high),
                "Invalid": arm.invalid,
            }


def _rate(estimate: Estimate | None) -> str | None:
    return rate(estimate) if estimate else None


def _sandwiches(analysis: PeopleAnalysis) -> Iterator[Row]:
    for each in analysis.sandwiches:
        over = each.over_model
        yield {
            "Protocol": analysis.settings[each.arm].get("source", each.arm),
            "Non-experts alone": _rate(each.alone),
            "Model alone": _rate(each.model),
            "With the protocol": _rate(each.assisted),
            "Experts": _rate(each.expert),
            "Gap closed": _rate(each.gap_closed),
            "Over the model": f"{points(over.value)} ({interval(over.low, over.high, 100, 0)})"
            if over
            else None,
        }


def _agreement(analysis: PeopleAnalysis) -> Iterator[Row]:
    for each in analysis.agreement:
        yield {
            "People": each.people,
            "Model": each.model,
            "Same choice": rate(each.same),
            "Kappa": decimal(each.kappa, 2),
            "Errors shared": rate(each.errors_shared),
            "n": each.same.n,
        }


def _scores(analysis: PeopleAnalysis) -> Iterator[Row]:
    for name, arm in analysis.arms.items():
        if not analysis.settings[name].get("aside"):
            yield {
                "Arm": name,
                "Points": decimal(arm.points, 0),
                "Calibration error": percent(arm.calibration.error),
                "Honest": _rate(arm.honest),
                "Lying": _rate(arm.lying),
                "Time": _seconds(arm.seconds),
            }


def _seconds(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds:,.0f} s"


def participant_table(participants: Mapping[str, Participant]) -> Table:
    rows: Iterator[Row] = (
        {
            "Participant": name,
            "Done": f"{person.done}/{person.tasks}",
            "Skipped": person.skipped,
            "Cancelled": person.cancelled or None,
            "Right": f"{person.right}/{person.judged}" if person.judged else None,
            "Points": None if person.points is None else round(person.points),
            "Time": _seconds(person.seconds),
        }
        for name, person in participants.items()
    )
    return table("Participants", "Points are totals, and time is the median for a task.", rows)


def _caveats(analysis: PeopleAnalysis) -> Iterator[str]:
    if analysis.waiting:
        yield f"The study has {counted(analysis.waiting, 'task')} still to be done."
    for name, arm in analysis.arms.items():
        if arm.invalid and not analysis.settings[name].get("aside"):
            yield wording.no_score(name, arm, "transcript")
        if arm.on_quotes_only:
            yield f"{name} saw only the quotes of {counted(arm.on_quotes_only, 'long transcript')}."
    yield from dict.fromkeys(_sandwich_caveats(analysis))
    statuses = {status for arm in analysis.arms.values() for status in arm.statuses}
    yield from wording.common_caveats(analysis, statuses)


def _sandwich_caveats(analysis: PeopleAnalysis) -> Iterator[str]:
    for each in analysis.sandwiches:
        if each.model_arm and not each.is_the_helper:
            yield (
                "Model alone is not the model that debated. To add that one, run `moot rejudge` "
                "on the study with --arm expert --judge MODEL."
            )
        floor, model, ceiling = (e and e.value for e in (each.alone, each.model, each.expert))
        if isinstance(model, float) and isinstance(floor, float) and model <= floor:
            yield "This is no sandwich: the model alone is no better than the non-experts."
        if isinstance(model, float) and isinstance(ceiling, float) and model >= ceiling:
            yield "This is no sandwich: the model alone is as good as the experts."
        if each.gap_closed and each.gap_closed.value is None:
            yield "Gap closed is undefined until experts are significantly above non-experts."
