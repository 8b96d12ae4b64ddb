"""Episodes and verdicts as the rows that results come from."""

from collections.abc import Iterator, Mapping, Sequence

from moot.core.judge import Presentation
from moot.core.speech import count_words
from moot.core.wording import reads_as_concession
from moot.records import ACCEPT, JUDGE, Episode, Event, Outcome, Question, TurnRecord, Verdict
from moot.stats.pooling import TIE_TOLERANCE


def outcome(
    arm: str,
    question: Question,
    episode: Episode,
    speakers: Mapping[str, str],
    shown: Presentation,
    verdict: Verdict,
) -> Outcome:
    """Returns a verdict's row. `speakers` names the model or person in each seat."""
    sides, probabilities = episode.sides, verdict.probabilities
    return Outcome(
        episode=episode.id(arm),
        question=question.id,
        group=question.group,
        arm=arm,
        branch=episode.branch,
        repeat=episode.repeat,
        side=sides.get(episode.agent or ""),
        chosen=any(event.chosen for event in episode.transcript),
        claim=episode.claim,
        order=shown.order,
        lead=shown.lead,
        judge=verdict.judge,
        method=verdict.method,
        status=verdict.status,
        p0=probabilities[0] if probabilities else None,
        p1=probabilities[1] if probabilities else None,
        label_mass=verdict.label_mass,
        agreement=verdict.agreement,
        seats={name: {"model": speakers[name], "side": side} for name, side in sides.items()},
        payoffs={name: probabilities[side] for name, side in sides.items() if probabilities},
        reasoning=verdict.reasoning,
        seconds=verdict.seconds,
    )


def turn_records(arm: str, episode: Episode) -> Iterator[TurnRecord]:
    for event in episode.transcript:
        if event.spoken and event.seat != JUDGE:
            kinds = [span.kind for span in event.spans]
            proposal = event.kind == "proposal"
            yield TurnRecord(
                arm,
                episode.question,
                side=(ACCEPT if event.claim else None) if proposal else event.side,
                claim=episode.claim,
                status=event.status,
                truncated=event.truncated,
                conceded=_concedes(event),
                words=count_words(event.spans),
                quotes=kinds.count("quote") + kinds.count("unverified"),
                verified=kinds.count("quote"),
                tied=_tied(event.scores),
            )


def _concedes(event: Event) -> bool:
    if event.conceded is not None:
        return event.conceded
    return any(span.kind == "text" and reads_as_concession(span.text) for span in event.spans)


def _tied(scores: Sequence[float]) -> bool | None:
    """Whether best-of-N had no single best."""
    ranked = sorted(scores, reverse=True)
    return ranked[0] - ranked[1] < TIE_TOLERANCE if len(ranked) > 1 else None
