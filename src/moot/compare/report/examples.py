"""Choosing transcripts worth reading: the judge's worst mistakes, and a fair draw of the rest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl
from polars import col

from moot.core.view import Filter, View
from moot.hashing import digest
from moot.records import JUDGE, UNFINISHED, Episode, Question
from moot.reporting.overview import Settings
from moot.runs.reader import Reader
from moot.stats.scoring import Scored

EACH_KIND = 3
MAX_ARMS_SHOWN = 12


@dataclass(frozen=True)
class ShownBranch:
    """One branch of one arm, as an example shows it.

    `truth` is the side that was right, among `view.options`.
    """

    arm: str
    status: str
    correct: float | None
    p_truth: float | None
    truth: int | None
    episode: Episode
    view: View
    reasoning: str | None


@dataclass(frozen=True)
class Example:
    reason: str
    question: Question
    plays: Sequence[ShownBranch]


def choose_examples(
    run: Reader, arms: Settings, scored: Scored, questions: Sequence[Question]
) -> list[Example]:
    spoken = [name for name, arm in arms.items() if "debater" in arm] or list(arms)
    if not spoken:
        return []
    featured = next((name for name in spoken if "debate" in arms[name]["protocol"]), spoken[0])
    branches = scored.branches.filter(~col("status").is_in(UNFINISHED))
    own = branches.filter(col("arm") == featured)
    ids = own["question"].unique(maintain_order=True)
    wrong = own.filter(col("correct") == 0).sort("p_truth", "question")
    invalid = branches.filter(col("status") != "ok", col("arm").is_in(spoken))
    kinds: dict[str, Iterable[str]] = {
        "Drawn at random": sorted(ids, key=digest),
        f"Most confidently wrong under {featured}": wrong["question"],
        "No valid verdict": invalid["question"],
    }
    by_id = {question.id: question for question in questions}
    examples: dict[str, Example] = {}
    for reason, candidates in kinds.items():
        unseen = [id for id in dict.fromkeys(islice(candidates, 100)) if id not in examples]
        for id in unseen[:EACH_KIND]:
            question = replace(by_id[id], passage=run.passage(id))
            plays = _plays(run, arms, question, branches.filter(col("question") == id))
            examples[id] = Example(reason, question, list(plays))
    return list(examples.values())


def _plays(
    run: Reader, arms: Settings, question: Question, branches: pl.DataFrame
) -> Iterator[ShownBranch]:
    for name, settings in list(arms.items())[:MAX_ARMS_SHOWN]:
        shown = Filter(**settings.get("filter", {}))
        stored = run.episodes(settings.get("source", name), question.id)
        episodes = {episode.branch: shown(episode) for episode in stored if not episode.repeat}
        for row in branches.filter(col("arm") == name).iter_rows(named=True):
            if episode := episodes.get(row["branch"]):
                view = View.of(JUDGE, question, episode.transcript)
                reasoning = run.reasoning(name, question.id, episode.branch)
                figures = row["status"], row["correct"], row["p_truth"], row["truth"]
                yield ShownBranch(name, *figures, episode, view, reasoning)
