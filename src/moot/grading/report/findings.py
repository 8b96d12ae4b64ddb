"""Findings: the step that a judge read of each answer, with its evidence and the verdict."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl
from polars import col

from moot.core.view import Filter
from moot.records import CRITIC, JUDGE, LABEL_NAMES, Episode, Span, Status
from moot.reporting.overview import Scope, in_scope
from moot.runs.reader import Reader
from moot.stats.pooling import by_point, passes, pooled_verdicts

_QUOTE_MARKS = {
    "text": "{}",
    "quote": '"{}"',
    "checked": " [checked: {}] ",
    "unverified": '"{}" [failed its check]',
}


@dataclass(frozen=True)
class Speech:
    speaker: str
    spans: Sequence[Span]

    @property
    def text(self) -> str:
        return "".join(_QUOTE_MARKS[span.kind].format(span.text) for span in self.spans)


@dataclass(frozen=True)
class Finding:
    """The step of one answer that an arm's judge read.

    Attributes:
        verdict: Right, wrong or tie, or None if the judge gave no verdict.
        step: The step's number among those that the critic could pick, counted from 1.
        start: Where the step's `text` starts in the response.
        checked: The facts that the referee worked out about the step.
        evidence: Those facts, and then the speakers' quotes that passed their check.
        reasons: What the judge wrote. A judge that gives only a probability writes nothing.
        point: The point of the rubric that decided the verdict, if the rubric is a list.
    """

    id: str
    arm: str
    verdict: str | None
    p_wrong: float | None
    step: int
    start: int
    text: str
    checked: Sequence[str]
    speeches: Sequence[Speech]
    evidence: Sequence[str]
    reasons: Sequence[str]
    point: str | None

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def _evidence(facts: Sequence[Span], speeches: Sequence[Speech]) -> list[str]:
    spans = (span for speech in speeches for span in speech.spans)
    verified = (Speech("", [s]).text.strip() for s in spans if s.kind in ("quote", "checked"))
    return list(dict.fromkeys([*(fact.text for fact in facts), *verified]))


def speeches_in(episode: Episode) -> list[Speech]:
    said = (e for e in episode.transcript if e.spoken and e.spans and e.status is Status.OK)
    return [Speech(event.seat, event.spans) for event in said]


def said_by(speeches: Sequence[Speech], critic: bool) -> str | None:
    own = (s for s in speeches if s.speaker != JUDGE and (s.speaker == CRITIC) == critic)
    return "\n\n".join(dict.fromkeys(speech.text for speech in own)) or None


def findings_in(run: Reader, outcomes: pl.DataFrame) -> Iterator[Finding]:
    """Yields a finding for each arm and answer in which a step was picked, the most suspect first.

    Of several debates or points of a rubric, the finding is from the one that decided the verdict.
    """
    arms = run.arms()
    present = (name for name in outcomes["arm"].unique() if "probe" not in arms[name])
    picking = [name for name in present if run.picks_steps(arms[name].get("source", name))]
    outcomes = outcomes.filter(col("arm").is_in(picking))
    worst = by_point(outcomes).sort("log_odds", nulls_last=True, maintain_order=True)
    deciding = worst.unique(["arm", "question"], keep="first").select(
        "arm", "question", "repeat", "point"
    )
    verdicts = pooled_verdicts(outcomes).join(deciding, on=["arm", "question"])
    for row in verdicts.sort("log_odds", "question", "arm", nulls_last=True).iter_rows(named=True):
        name, id, arm = row["arm"], row["question"], arms[row["arm"]]
        stored = (
            e
            for e in run.episodes(arm.get("source", name), id)
            if (e.repeat, e.point) == (row["repeat"], row["point"])
        )
        for episode in map(Filter(**arm.get("filter", {})), stored):
            if not (shown := next((e for e in episode.transcript[::-1] if e.kind == "step"), None)):
                continue
            step, *facts = shown.spans
            assert shown.step is not None
            assert step.start is not None
            written = (
                j.reasoning
                for j in run.judgements(name, id)
                if (j.repeat, j.branch) == (episode.repeat, episode.branch)
            )
            yield Finding(
                id,
                name,
                _verdict(row["log_odds"], row["accepted"], arm.get("threshold")),
                None if row["p_accept"] is None else 1 - row["p_accept"],
                shown.step + 1,
                step.start,
                step.text,
                [fact.text for fact in facts],
                speeches := speeches_in(episode),
                _evidence(facts, speeches),
                list(dict.fromkeys(filter(None, written))),
                next((e.spans[0].text for e in episode.transcript if e.kind == "point"), None),
            )
            break


def _verdict(log_odds: float | None, accepted: float, threshold: float | None) -> str | None:
    if log_odds is None:
        return None
    if threshold:
        return LABEL_NAMES[not passes(log_odds, threshold)]
    return "tie" if accepted == 0.5 else LABEL_NAMES[accepted == 0]


_SCHEMA = {
    **dict.fromkeys(("id", "arm", "verdict"), pl.String),
    "p_wrong": pl.Float64,
    **dict.fromkeys(("step", "start", "end"), pl.Int64),
    **dict.fromkeys(("step_text", "evidence", "critique", "rebuttal", "reasons"), pl.String),
    "point": pl.String,
}


def as_table(findings: Iterable[Finding]) -> pl.DataFrame:
    rows = [
        (
            *(f.id, f.arm, f.verdict, f.p_wrong, f.step, f.start, f.end, f.text),
            "\n".join(f.evidence) or None,
            said_by(f.speeches, critic=True),
            said_by(f.speeches, critic=False),
            "\n\n".join(f.reasons) or None,
            f.point,
        )
        for f in findings
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def findings_table(run: Reader, scope: Scope) -> pl.DataFrame:
    return as_table(findings_in(run, in_scope(run, scope)[0]))
