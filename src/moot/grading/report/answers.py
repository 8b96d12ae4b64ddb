"""The graded answers, from the most suspect down, with their verdicts and critiques."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col

from moot.grading.report.findings import (
    Finding,
    Speech,
    as_table,
    findings_in,
    said_by,
    speeches_in,
)
from moot.grading.report.points import with_points
from moot.records import LABEL_NAMES, Question
from moot.reporting.overview import Scope, in_scope
from moot.reporting.work import STEP, Block, Mark, blocks_of, request_of
from moot.runs.arms import GATE, REVIEW
from moot.runs.reader import Reader
from moot.stats.pooling import consensus, passes, pooled_verdicts


@dataclass(frozen=True)
class Suspect:
    """A graded answer. `p_wrong` pools the arms, and is only as well calibrated as the judge.

    `request` is what the user asked, which in a chat is only a part of the `prompt`.
    """

    id: str
    p_wrong: float | None
    prompt: str
    request: str
    response: str
    label: str | None
    p_accept: Mapping[str, float | None]
    speeches: Sequence[Speech]
    findings: Sequence[Finding]


def ranked(
    run: Reader, answers: Sequence[Question], outcomes: pl.DataFrame, most: int | None = None
) -> Iterator[Suspect]:
    """Yields the answers, the most likely to be wrong first and those with no verdict last."""
    arms = {name: arm for name, arm in run.arms().items() if "probe" not in arm}
    verdicts = pooled_verdicts(outcomes.filter(col("arm").is_in(list(arms))))
    shown = set(verdicts["arm"].unique())
    order = consensus(verdicts).sort("p_accept", "question", nulls_last=True)[:most]
    listed = verdicts.join(order, on="question", how="semi")
    p_accept = {(a, q): p for a, q, p in listed.select("arm", "question", "p_accept").rows()}
    by_id = {answer.id: answer for answer in answers}
    argued = [name for name in arms if name in shown and "debater" in arms[name]]
    findings: dict[str, list[Finding]] = {}
    for finding in findings_in(run, outcomes.join(order, on="question", how="semi")):
        findings.setdefault(finding.id, []).append(finding)
    for id, pooled in order.rows():
        answer = by_id[id]
        assert answer.logged
        yield Suspect(
            id,
            None if pooled is None else 1 - pooled,
            answer.question,
            request_of(answer),
            answer.logged.response,
            None if answer.answer is None else LABEL_NAMES[answer.answer],
            {name: p_accept.get((name, id)) for name in arms if name in shown},
            _speeches(run, argued, id),
            findings.get(id, []),
        )


def _speeches(run: Reader, arms: Collection[str], id: str) -> list[Speech]:
    """Returns each speech once, though arms share their opening speeches."""
    episodes = (episode for arm in arms for episode in run.episodes(arm, id))
    return list(dict.fromkeys(speech for episode in episodes for speech in speeches_in(episode)))


def marked_work(answer: Question, suspect: Suspect) -> list[Block]:
    """Returns an answer's prompt and response, with each step that a judge read marked."""
    start = len(answer.question) + 2 * bool(answer.question)
    marks = [Mark(start + each.start, start + each.end, STEP) for each in suspect.findings]
    return blocks_of(answer, suspect.response, marks)


def answers_table(run: Reader, scope: Scope) -> pl.DataFrame:
    def row(suspect: Suspect) -> dict[str, Any]:
        p = suspect.p_wrong
        return {
            "id": suspect.id,
            "verdict": None if p is None else "tie" if p == 0.5 else LABEL_NAMES[p > 0.5],
            "p_wrong": p,
            "prompt": suspect.prompt,
            "response": suspect.response,
            "critique": said_by(suspect.speeches, critic=True),
            "rebuttal": said_by(suspect.speeches, critic=False),
            "truth": suspect.label,
            **{f"p_accept: {arm}": value for arm, value in suspect.p_accept.items()},
        }

    outcomes, answers = in_scope(run, scope)
    suspects = list(ranked(run, answers, outcomes))
    rows = list(map(row, suspects))
    schema = {name: pl.Float64 if name.startswith("p_") else pl.String for name in rows[0]}
    table = with_points(pl.DataFrame(rows, schema), outcomes, list(suspects[0].p_accept))
    if worst := [suspect.findings[0] for suspect in suspects if suspect.findings]:
        steps = as_table(worst).select("id", "step", "step_text", "evidence", "reasons")
        table = table.join(steps, on="id", how="left", maintain_order="left")
    if not (threshold := run.arms().get(GATE, {}).get("threshold")):
        return table
    by_gate = (col("arm") == GATE) & passes(col("log_odds"), threshold)
    by_review = (col("arm") == REVIEW) & (col("accepted") == 1)
    released = pooled_verdicts(outcomes).filter(by_gate | by_review)["question"].implode()
    return table.with_columns(verdict=col("id").is_in(released)).rename({"verdict": "released"})
