"""Drawing answers for an expert to label, and storing the labels that come back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from moot.datasets.labels import read_label
from moot.datasets.loading import Data, table_rows
from moot.datasets.rows import column_key
from moot.datasets.sheets import LabelColumns, read_labels, write_sheet
from moot.errors import InputError, unknown
from moot.files import replacing
from moot.grading import draws
from moot.hashing import digest
from moot.records import LABEL_NAMES, Question
from moot.runs.reader import Reader, read_run
from moot.runs.sheets import Sheet, new_sheet_path
from moot.runs.store import LOCK, Store, open_store
from moot.stats.design import labelled_sample
from moot.stats.pooling import consensus, pooled_verdicts
from moot.stats.sampling import SET_ASIDE, Place, allocate, score_bands
from moot.stats.verdicts import existing_grader, judge_of

BY_VERDICT = "verdict"
_MIN_FROM_A_STRATUM = 2


def draw_sheet(
    folder: Path, size: int, stratify: str | None, set_aside: bool, path: Path | None
) -> Sheet:
    """Draws `size` more answers. A size of 0 writes the drawn answers that still lack a label."""
    with open_store(folder, _lock_for(folder)) as store:
        path = new_sheet_path(folder, path)
        answers, places = store.questions(), draws.places_of(store)
        if size:
            places, drawn = _draw(store, answers, size, stratify, set_aside)
        else:
            sampled = {id for id, place in places.items() if place.draw or place.is_set_aside}
            drawn = [answer for answer in answers if answer.id in sampled]
        # In an order of its own: the order of drawing would hint at the stratum.
        wanted = sorted((a for a in drawn if a.answer is None), key=lambda a: digest("sheet", a.id))
        if not wanted:
            raise InputError(
                f"Every answer in {folder} is already labelled or on a sheet; `size` 0 writes the "
                "unlabelled ones again."
                if size
                else "No drawn answer lacks a label."
            )
        strata = {place.strata for place in places.values()}
        aside = sum(place.is_set_aside for place in places.values())
        with replacing(path) as draft:
            write_sheet(draft, wanted, stratified=len(strata) > 1)
        if size:
            store.set_places(places)
    return Sheet(path, len(wanted), aside)


def carry_over(source: Reader, store: Store) -> None:
    """Copies the labels and draws of the answers that are the same in both runs."""

    def graded(answer: Question) -> object:
        given = answer.logged and replace(answer.logged, score=None, pass_mark=None)
        return answer.question, answer.passage, given

    labels, places = source.labels(), draws.places_of(source)
    if not (labels or places):
        return
    theirs = {answer.id: graded(answer) for answer in source.questions()}
    same = [a for a in store.questions() if theirs.get(a.id) == graded(a)]
    new = {a.id: labels[a.id] for a in same if a.id in labels and a.answer is None}
    store.add_labels(new, source.folder.name)
    if not store.places():
        store.set_places({a.id: places[a.id] for a in same if a.id in places})


def join_labels(
    folder: Path, labels: Data, columns: Mapping[str, str], overrule: bool, random: bool = False
) -> None:
    """Stores all the labels, or none. With `random`, the user states that they are a sample."""
    source = Path(labels).name if isinstance(labels, str | Path) else "rows"
    labels = list(labels) if isinstance(labels, Iterator) else labels
    with open_store(folder, _lock_for(folder)) as store:
        answers, places = {a.id: a for a in store.questions()}, store.places()
        given = read_labels(labels, answers, {id for id, p in places.items() if p.draw}, columns)
        blank = {
            id: unsure
            for id, unsure in _unlabelled(labels, LabelColumns(columns))
            if id in answers and id not in given
        }
        # A blank takes a label back only in the file that gave it: others may simply not have it.
        sources, is_file = store.label_sources(), isinstance(labels, str | Path)
        withdrawn = [
            id
            for id, unsure in blank.items()
            if id in sources and (unsure or (is_file and sources[id] == source))
        ]
        if not (given or withdrawn):
            raise InputError(f"{source} has no label yet. Write right or wrong beside each id.")
        conflicts = [id for id, label in given.items() if answers[id].answer not in (None, label)]
        if (conflicts := conflicts + withdrawn) and not overrule:
            first, stored = conflicts[0], answers[conflicts[0]].answer
            assert stored is not None
            there = LABEL_NAMES[given[first]] if first in given else "unlabelled"
            raise InputError(
                f"{source} has {len(conflicts)} conflicting label(s): id {first!r} is {there} "
                f"there, and {LABEL_NAMES[stored]} in the run. No label was stored. Correct the "
                "file, or pass `replace` if it is right."
            )
        if random:
            draws.check_statement(store)
            draws.state_random(store, [*given, *filter(blank.get, blank)], list(answers))
        joined = store.labels()
        new = {id: label for id, label in given.items() if joined.get(id) != label}
        store.add_labels(new, source, withdrawn)


def _unlabelled(labels: Data, layout: LabelColumns) -> Iterator[tuple[str, bool]]:
    """Yields the id of each row that has no label, and whether the expert was unsure of it."""
    for row in table_rows(labels, layout)[1]:
        if read_label(row, column := layout.column("label")) is None:
            id, unsure = row.text(layout.column("id")), draws.is_unsure(row.text(column))
            yield from dict.fromkeys((id, id.removeprefix("'")), unsure).items()


def _lock_for(folder: Path) -> str:
    """Labelling a gate's run takes a lock of its own, since the gate only adds answers."""
    with read_run(folder) as run:
        if not run.grades_logs():
            raise InputError(
                f"{folder} has no logs to label. Give a run that graded single answers."
            )
        return "labels.lock" if "gate" in run.meta() else LOCK


def _draw(
    run: Reader, answers: Sequence[Question], size: int, stratify: str | None, set_aside: bool
) -> tuple[dict[str, Place], list[Question]]:
    before, seed = draws.places_of(run), run.meta()["seed"]
    plain = [name for name, arm in run.arms().items() if "probe" not in arm]
    verdicts = pooled_verdicts(run.outcomes()).filter(pl.col("arm").is_in(plain))
    if draws.are_only_stated(before.values()):
        graders = [judge_of(arm, verdicts, answers) for arm in plain]
        scores = [g.scores for g in (*graders, *existing_grader(answers).values())]
        if set_aside or labelled_sample(answers, before, scores)[0].design != "stated random":
            before = {}
    elif set_aside:
        raise InputError("`set_aside` is for a run's first draw. Grade again with a new `out`.")
    number = 1 + max((len(place.strata) for place in before.values()), default=0)
    strata, places = _strata(verdicts, answers, stratify), {}
    for answer in answers:
        place = before.get(answer.id, Place((None,) * (number - 1)))
        known = answer.id in before
        aside = place.is_set_aside if known else answer.answer is not None
        stratum = SET_ASIDE if aside else strata.get(answer.id, draws.WHOLE)
        places[answer.id] = Place((*place.strata, stratum), place.draw)
    by_id = {answer.id: answer for answer in answers}
    shuffled = [by_id[id] for id in draws.drawing_order(by_id, seed)]
    drawn = _chosen(shuffled, places, size, equally=bool(stratify))
    return places | {a.id: Place(places[a.id].strata, number) for a in drawn}, drawn


def _strata(
    verdicts: pl.DataFrame, answers: Sequence[Question], stratify: str | None
) -> dict[str, str]:
    if stratify is None:
        return {}
    if column_key(stratify) == BY_VERDICT:
        scores = dict(consensus(verdicts).rows())
        bands = score_bands([scores.get(answer.id) for answer in answers])
        return {answer.id: band for answer, band in zip(answers, bands, strict=True)}
    columns = dict.fromkeys(name for answer in answers for name in answer.metadata)
    if column_key(stratify) not in columns:
        raise unknown("`stratify`", stratify, (BY_VERDICT, *columns))
    return {a.id: a.metadata.get(column_key(stratify), "(empty)") for a in answers}


def _chosen(
    shuffled: Sequence[Question], places: Mapping[str, Place], size: int, equally: bool
) -> list[Question]:
    members: dict[object, list[Question]] = {}
    for answer in shuffled:
        if not (place := places[answer.id]).is_set_aside:
            members.setdefault(place.strata, []).append(answer)
    left = [[a for a in stratum if not places[a.id].draw] for stratum in members.values()]
    sizes = [len(stratum) for stratum in members.values()]
    taken = [total - len(rest) for total, rest in zip(sizes, left, strict=True)]
    least = sum(max(0, min(_MIN_FROM_A_STRATUM, n) - t) for n, t in zip(sizes, taken, strict=True))
    if len(sizes) > 1 and size < least:
        raise InputError(
            f"{len(sizes)} strata need a `size` of {least} or more. Raise it, or stratify by a "
            "column with fewer values."
        )
    counts = allocate(sizes, taken, size, equally, _MIN_FROM_A_STRATUM)
    return [answer for rest, number in zip(left, counts, strict=True) for answer in rest[:number]]


def refuse_conflicting_labels(run: Reader, answers: Sequence[Question]) -> None:
    """A label that is new in the logs must agree with any that an expert has given since."""
    joined, logged = run.labels(), run.logged_labels()
    for answer in answers if joined else ():
        label = answer.answer
        if label not in (None, logged.get(answer.id), joined.get(answer.id, label)):
            assert label is not None
            raise InputError(
                f"Conflicting labels: id {answer.id!r} is {LABEL_NAMES[label]} in the logs, and "
                f"was labelled {LABEL_NAMES[1 - label]} in {run.folder}. Correct the logs, or "
                "change the label with `moot label --join FILE --replace`."
            )
