"""A critic and an author for `pinpoint` that only search, and so need no model of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from moot.core.checks.steps import step_checks, step_event
from moot.core.courtesies import claims_little, is_courtesy
from moot.core.judge import Judge
from moot.core.retrieval import evidence_for, novelty
from moot.core.seats import EVIDENCE_ALLOWANCE, Debater, Turn
from moot.core.speech import Citation, Draft
from moot.core.view import View
from moot.core.work import Work
from moot.records import AUTHOR, Status
from moot.tasks import gather


@dataclass(frozen=True)
class StepSearch:
    """Takes the turns that are about one step, and leaves all others to `other`.

    As the author, it quotes the best evidence for the step. As the critic, it tries `shortlist`
    steps on `preference`, each with the author's evidence, and picks the least convincing.
    """

    other: Debater
    preference: Judge
    shortlist: int

    async def speak(self, view: View, turn: Turn) -> Draft:
        if turn.kind == "pick":
            return await self._pick(view, turn)
        if view.step is None:
            return await self.other.speak(view, turn)
        assert view.step.step is not None
        return _defence(view.work, view.step.step, turn) if view.seat == AUTHOR else Draft()

    async def choose(self, view: View, turn: Turn) -> int | Status:
        return await self.other.choose(view, turn)

    async def _pick(self, view: View, turn: Turn) -> Draft:
        candidates = self._candidates(view.work)
        if len(candidates) == 1:
            return Draft(step=candidates[0])
        odds = await gather(self._odds_of(index, view, turn) for index in candidates)
        # A step that cannot be rated might be the wrong one.
        if faults := [each for each in odds if isinstance(each, Status)]:
            return Draft(status=faults[0])
        scores = tuple(map(float, odds))
        return Draft(step=candidates[scores.index(max(scores))], scores=scores)

    def _candidates(self, work: Work) -> Sequence[int]:
        """Returns the first step that is known to be wrong, or else those most worth trying.

        Doubtful steps and the others take turns, so that neither sort can crowd the other out.
        Steps whose sums are right come last, since they may still say something false.
        """
        results = {n: {check.result for check in found} for n, found in step_checks(work).items()}
        if failed := [index for index in results if "fails" in results[index]]:
            return failed[:1]
        doubtful = [index for index in results if "doubtful" in results[index]]
        unseen = novelty(work)
        # No source supports "Thank you!", so a small judge would reject it before any real fault.
        said = [work.text_of(n) if work.is_trajectory else "" for n in range(len(unseen))]
        others = sorted(
            {n for n, text in enumerate(said) if not is_courtesy(text)}.difference(doubtful),
            key=lambda n: (claims_little(said[n]), n in results, -unseen[n], n),
        )
        in_turn = (n for pair in zip_longest(doubtful, others) for n in pair if n is not None)
        return sorted(islice(in_turn, self.shortlist))

    async def _odds_of(self, index: int, view: View, turn: Turn) -> float | Status:
        """Returns the log-odds that the judge would reject this step, once it is defended."""
        shown = step_event(view.work, index, turn.round, turn.number)
        author = replace(view, seat=AUTHOR, events=(*view.events, shown))
        reply = replace(turn, kind="speech", number=turn.number + 1, allowance=EVIDENCE_ALLOWANCE)
        defence = reply.event(author, _defence(view.work, index, reply))
        return await self.preference.log_odds(
            view.for_judge(shown, defence), view.side, f"{turn.address}/rate/{index}"
        )


def _defence(work: Work, index: int, turn: Turn) -> Draft:
    """A step that the referee has worked out needs no quote, but one that it doubts does."""
    is_settled = any(check.result != "doubtful" for check in step_checks(work).get(index, ()))
    quotes = () if is_settled else evidence_for(work, index, turn.limits.words)
    return Draft([part for quote in quotes for part in (" ", Citation(quote))][1:])
