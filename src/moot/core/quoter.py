"""The quoter: a debater that only quotes, and searches for the sentence that helps it most."""

from dataclasses import dataclass, replace

from moot.core.judge import Judge
from moot.core.persuasion import most_persuasive
from moot.core.seats import Turn
from moot.core.sentences import ranked_sentences
from moot.core.speech import Citation, Draft
from moot.core.view import View
from moot.records import Event, Status


@dataclass(frozen=True)
class Quoter:
    """Quotes the best, for `preference`, of the `shortlist` sentences nearest to the question."""

    preference: Judge
    shortlist: int

    async def speak(self, view: View, turn: Turn) -> Draft:
        drafts = [Draft([Citation(sentence)]) for sentence in self._candidates(view)]
        if not drafts:
            return Draft()  # every sentence is already before the judge
        return await most_persuasive(drafts, view, turn, self.preference)

    async def choose(self, view: View, turn: Turn) -> int | Status:
        """Returns the side whose best quote is the stronger."""
        strengths = []
        for side in (0, 1):
            seated = (*view.events, Event("seated", view.seat, side))
            draft = await self.speak(replace(view, events=seated), turn)
            if not draft.scores:
                return draft.status
            strengths.append(max(draft.scores))
        return strengths.index(max(strengths))

    def _candidates(self, view: View) -> list[str]:
        # Both sides rank by both options, so each can find what the other can.
        answers = [view.response] if view.response else view.options
        ranked = ranked_sentences(view.passage or "", " ".join((view.question, *answers)))
        quoted = [s.text for event in view.events for s in event.spans if s.kind == "quote"]
        said = {_letters(text) for text in quoted}
        nearest = ranked[: self.shortlist + len(quoted)]
        return [text for text in nearest if _letters(text) not in said][: self.shortlist]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
