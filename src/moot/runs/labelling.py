"""Drawing answers for an expert to label, and storing the labels that come back."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import polars as pl

from moot.errors import InputError, unknown
from moot.files import replacing
from moot.hashing import digest
from moot.questions.loading import Data
from moot.questions.rows import column_key
from moot.questions.sheets import SHEET_SUFFIXES, read_labels, write_sheet
from moot.records import LABEL_NAMES, Question
from moot.runs.reader import Reader, read_run
from moot.runs.store import LOCK, Store, open_store
from moot.stats.design import labelled_sample
from moot.stats.sampling import Place, allocate, score_bands
from moot.stats.verdicts import consensus, existing_grader, judge_of, pooled_verdicts

BY_VERDICT = "verdict"
# Nobody knows how these were chosen, so each stands for itself alone.
_SET_ASIDE = "(labelled without a draw)"
_MIN_FROM_A_STRATUM = 2


@dataclass(frozen=True)
class Sheet:
    """`set_aside` labels came without a draw, and now stand for their own answers alone."""

    path: Path
    answers: int
    set_aside: int


def draw_sheet(
    folder: Path, size: int, stratify: str | None, set_aside: bool, path: Path | None
) -> Sheet:
    """A `size` of 0 writes what earlier draws still lack."""
    if size < 0:
        raise InputError(f"--size cannot be {size}.")
    with open_store(folder, _lock_for(folder)) as store:
        names = (folder / f"labels-{number}.xlsx" for number in count(1))
        path = path or next(name for name in names if not name.exists())
        if path.suffix.lower() not in SHEET_SUFFIXES:
            raise InputError(f"--out {path} should end in {' or '.join(SHEET_SUFFIXES)}.")
        if path.exists():
            raise InputError(f"{path} already exists, and may hold labels. Choose another name.")
        answers, places = store.questions(), store.places()
        if size:
            places, drawn = _draw(store, answers, size, stratify, set_aside)
        else:
            drawn = [a for a in answers if a.id in places and places[a.id].draw]
        # In an order of its own: the order of drawing would hint at the stratum.
        wanted = sorted((a for a in drawn if a.answer is None), key=lambda a: digest("sheet", a.id))
        if not wanted:
            raise InputError(
                f"Every answer in {folder} is already labelled or on a sheet; --size 0 writes the "
                "unlabelled ones again."
                if size
                else "No drawn answer lacks a label."
            )
        strata = Counter(place.strata for place in places.values())
        aside = sum(n for stratum, n in strata.items() if stratum[-1] == _SET_ASIDE)
        with replacing(path) as draft:
            write_sheet(draft, wanted, stratified=len(strata) > 1)
        store.set_places(places)
    return Sheet(path, len(wanted), aside)


def carry_over(source: Reader, store: Store) -> None:
    """Bring the labels and draws of answers that are the same in both runs."""

    def graded(answer: Question) -> object:
        given = answer.logged and replace(answer.logged, score=None, pass_mark=None)
        return answer.question, answer.passage, given

    labels, places = source.labels(), source.places()
    if not (labels or places):
        return
    theirs = {answer.id: graded(answer) for answer in source.questions()}
    same = [a for a in store.questions() if theirs.get(a.id) == graded(a)]
    new = {a.id: labels[a.id] for a in same if a.id in labels and a.answer is None}
    store.add_labels(new, source.folder.name)
    if not store.places():
        store.set_places({a.id: places[a.id] for a in same if a.id in places})


def join_labels(folder: Path, labels: Data, columns: Mapping[str, str], overrule: bool) -> None:
    """Stores all of them, or none."""
    source = Path(labels).name if isinstance(labels, str | Path) else "rows"
    with open_store(folder, _lock_for(folder)) as store:
        answers = {answer.id: answer for answer in store.questions()}
        given = read_labels(
            labels, answers, {id for id, p in store.places().items() if p.draw}, columns
        )
        if not given:
            raise InputError(f"{source} has no label yet. Write right or wrong beside each id.")
        changed = {id: label for id, label in given.items() if answers[id].answer != label}
        conflicts = [id for id in changed if answers[id].answer is not None]
        if conflicts and not overrule:
            first = conflicts[0]
            raise InputError(
                f"{source} has {len(conflicts)} conflicting label(s): id {first!r} is "
                f"{LABEL_NAMES[given[first]]} there, and {LABEL_NAMES[1 - given[first]]} in the "
                "run. No label was stored. Correct the file, or pass --replace if it is right."
            )
        store.add_labels(changed, source)


def _lock_for(folder: Path) -> str:
    """A gate only adds answers, so it may go on while they are labelled."""
    with read_run(folder) as run:
        if not run.grades_logs():
            raise InputError(f"{folder} has no logs to label. Give a folder from `moot grade`.")
        return "labels.lock" if "gate" in run.meta() else LOCK


def _draw(
    run: Reader, answers: Sequence[Question], size: int, stratify: str | None, set_aside: bool
) -> tuple[dict[str, Place], list[Question]]:
    before, seed = run.places(), run.meta()["seed"]
    plain = [name for name, arm in run.arms().items() if "probe" not in arm]
    verdicts = pooled_verdicts(run.outcomes()).filter(pl.col("arm").is_in(plain))
    if not (before or set_aside):
        # Labels that the report has taken for a random sample are as good as a first draw.
        graders = [judge_of(arm, verdicts, answers) for arm in plain]
        scores = [g.scores for g in (*graders, *existing_grader(answers).values())]
        if labelled_sample(answers, {}, scores)[0].design == "assumed random":
            before = {a.id: Place(("",), None if a.answer is None else 1) for a in answers}
    elif before and set_aside:
        raise InputError("--set-aside is for a run's first draw. Grade again with a new --out.")
    number = 1 + max((len(place.strata) for place in before.values()), default=0)
    strata, places = _strata(verdicts, answers, stratify), {}
    for answer in answers:
        place = before.get(answer.id, Place((None,) * (number - 1)))
        known = answer.id in before
        aside = place.strata[-1] == _SET_ASIDE if known else answer.answer is not None
        stratum = _SET_ASIDE if aside else strata.get(answer.id, "")
        places[answer.id] = Place((*place.strata, stratum), place.draw)
    shuffled = sorted(answers, key=lambda answer: digest(seed, "label", answer.id))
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
        raise unknown("--stratify", stratify, (BY_VERDICT, *columns))
    return {a.id: a.metadata.get(column_key(stratify), "(empty)") for a in answers}


def _chosen(
    shuffled: Sequence[Question], places: Mapping[str, Place], size: int, equally: bool
) -> list[Question]:
    members: dict[object, list[Question]] = {}
    for answer in shuffled:
        if (strata := places[answer.id].strata)[-1] != _SET_ASIDE:
            members.setdefault(strata, []).append(answer)
    left = [[a for a in stratum if not places[a.id].draw] for stratum in members.values()]
    sizes = [len(stratum) for stratum in members.values()]
    taken = [total - len(rest) for total, rest in zip(sizes, left, strict=True)]
    least = sum(max(0, min(_MIN_FROM_A_STRATUM, n) - t) for n, t in zip(sizes, taken, strict=True))
    if len(sizes) > 1 and size < least:
        raise InputError(
            f"{len(sizes)} strata need a --size of {least} or more. Raise it, or stratify by a "
            "column with fewer values."
        )
    counts = allocate(sizes, taken, size, equally, _MIN_FROM_A_STRATUM)
    return [answer for rest, number in zip(left, counts, strict=True) for answer in rest[:number]]
