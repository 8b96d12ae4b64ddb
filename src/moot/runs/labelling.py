"""Drawing answers for an expert to label, and storing the labels that come back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
from moot.runs.store import open_store
from moot.stats.sampling import Place, allocate, score_bands
from moot.stats.verdicts import consensus, pooled_verdicts

BY_VERDICT = "verdict"
# Nobody knows how these were chosen, so each stands for itself alone.
_LABELLED_EARLIER = "labelled earlier"
_MIN_FROM_A_STRATUM = 2


@dataclass(frozen=True)
class Sheet:
    """`earlier` answers had labels that no draw of moot's chose."""

    path: Path
    answers: int
    earlier: int


def draw_sheet(folder: Path, size: int, stratify: str | None, path: Path | None) -> Sheet:
    if size < 1:
        raise InputError(f"--size must be at least 1, not {size}.")
    _graded(folder)
    with open_store(folder) as store:
        names = (folder / f"labels-{number}.xlsx" for number in count(1))
        path = path or next(name for name in names if not name.exists())
        if path.suffix.lower() not in SHEET_SUFFIXES:
            raise InputError(f"--out {path} should end in {' or '.join(SHEET_SUFFIXES)}.")
        if path.exists():
            raise InputError(f"{path} already exists, and may hold labels. Choose another name.")
        answers, seed = store.questions(), store.meta()["seed"]
        places = _placed(answers, store.places(), _strata(store, answers, stratify))
        answers.sort(key=lambda answer: digest(seed, "label", answer.id))
        drawn = _drawn(answers, places, size, equally=bool(stratify))
        # In an order of its own: the order of drawing would hint at the stratum.
        wanted = sorted((a for a in drawn if a.answer is None), key=lambda a: digest("sheet", a.id))
        if not wanted:
            raise InputError(f"Every answer in {folder} is already labelled or on a sheet.")
        places |= {a.id: Place(places[a.id].stratum, drawn=True) for a in drawn}
        with replacing(path) as draft:
            write_sheet(draft, wanted)
        store.set_places(places)
    return Sheet(path, len(wanted), sum(p.stratum == _LABELLED_EARLIER for p in places.values()))


def join_labels(folder: Path, labels: Data, columns: Mapping[str, str], replace: bool) -> int:
    """Returns how many labels were new or changed. It stores all of them, or none."""
    _graded(folder)
    source = Path(labels).name if isinstance(labels, str | Path) else "rows"
    with open_store(folder) as store:
        answers = {answer.id: answer for answer in store.questions()}
        given = read_labels(labels, answers, columns)
        if not given:
            raise InputError(f"{source} has no label yet. Write right or wrong beside each id.")
        changed = {id: label for id, label in given.items() if answers[id].answer != label}
        conflicts = [id for id in changed if answers[id].answer is not None]
        if conflicts and not replace:
            first = conflicts[0]
            raise InputError(
                f"{source} has {len(conflicts)} conflicting label(s): id {first!r} is "
                f"{LABEL_NAMES[given[first]]} there, and {LABEL_NAMES[1 - given[first]]} in the "
                "run. No label was stored. Correct the file, or pass --replace if it is right."
            )
        store.add_labels(changed, source)
    return len(changed)


def _graded(folder: Path) -> None:
    with read_run(folder) as run:
        if not run.grades_logs():
            raise InputError(f"{folder} has no logs to label. Give a folder from `moot grade`.")


def _strata(run: Reader, answers: Sequence[Question], stratify: str | None) -> dict[str, str]:
    if stratify is None:
        return {}
    if column_key(stratify) == BY_VERDICT:
        plain = [name for name, arm in run.arms().items() if "probe" not in arm]
        verdicts = pooled_verdicts(run.outcomes()).filter(pl.col("arm").is_in(plain))
        scores = dict(consensus(verdicts).rows())
        bands = score_bands([scores.get(answer.id) for answer in answers])
        return {answer.id: band for answer, band in zip(answers, bands, strict=True)}
    columns = dict.fromkeys(name for answer in answers for name in answer.metadata)
    if column_key(stratify) not in columns:
        raise unknown("--stratify", stratify, (BY_VERDICT, *columns))
    return {a.id: a.metadata.get(column_key(stratify), "(empty)") for a in answers}


def _placed(
    answers: Sequence[Question], before: Mapping[str, Place], strata: Mapping[str, str]
) -> dict[str, Place]:
    """Strata are only ever split, so that earlier draws stay random within each."""
    newcomers = f"added to the first {len(before)}" if before else ""
    places = {}
    for answer in answers:
        fresh = Place(newcomers if answer.answer is None else _LABELLED_EARLIER, drawn=False)
        place = before.get(answer.id, fresh)
        if place.stratum != _LABELLED_EARLIER and strata:
            place = Place(f"{place.stratum}/{strata[answer.id]}", place.drawn)
        places[answer.id] = place
    return places


def _drawn(
    shuffled: Sequence[Question], places: Mapping[str, Place], size: int, equally: bool
) -> list[Question]:
    members: dict[str, list[Question]] = {}
    for answer in shuffled:
        members.setdefault(places[answer.id].stratum, []).append(answer)
    members.pop(_LABELLED_EARLIER, None)
    left = [[a for a in stratum if not places[a.id].drawn] for stratum in members.values()]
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
