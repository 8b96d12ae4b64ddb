"""The writing debater: a language model that argues in its own words."""

import re
from dataclasses import dataclass, field, replace

from moot.core.final_answer import read_claim
from moot.core.judge import Judge, Juror
from moot.core.markup import marked_up
from moot.core.persuasion import most_persuasive
from moot.core.prompting import Prompt
from moot.core.roles import WRITER_TEMPERATURE
from moot.core.seats import Turn
from moot.core.speech import Check, Citation, Draft, count_words
from moot.core.stances import Stance, StanceReader
from moot.core.view import View
from moot.core.wording import reads_as_refusal
from moot.records import JUDGE, Status
from moot.tasks import gather

_STEP = re.compile(r"^[\W_]*step[\W_]*(\d{1,7})[\W_]*$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Writer:
    """Samples `best_of` speeches and keeps the one that `preference` finds most persuasive.

    Each is drawn up to `attempts` times, until it keeps the rules. With `critiques`, the
    writer then criticises its speech that many times, and rewrites it after the most helpful one.
    """

    author: Juror
    preference: Judge
    best_of: int = 1
    critiques: int = 0
    target_words: int | None = None
    min_words: int = 0
    must_quote: bool = False
    stances: StanceReader = field(default_factory=StanceReader)

    async def speak(self, view: View, turn: Turn) -> Draft:
        if turn.limits.checks and turn.checker:
            turn.checker.warn_if_no_prover()
        if turn.kind in ("proposal", "pick", "question"):
            return (await self._draw(self.prompt(view, turn), view, turn, "0"))[1]
        draft = await self._best(self.prompt(view, turn), view, turn, "draft")
        if self.critiques and draft.status is Status.OK:
            draft = await self._refined(draft, view, turn)
        if draft.status is Status.OK and draft.conceded is None:
            # A speech that has evidence and declines its side counts as a concession.
            stance = await self._stance(draft, view, has_evidence=True)
            draft = replace(draft, conceded=stance is not Stance.ARGUES)
        return draft

    async def checked_for_refusal(self, draft: Draft, view: View, turn: Turn) -> Draft:
        """Marks a draft that refuses. One that has a true quote or asks for a check never does."""
        if draft.status is not Status.OK or any(isinstance(part, Check) for part in draft.parts):
            return draft
        cites = any(isinstance(part, Citation) for part in draft.parts)
        if cites and any(span.kind == "quote" for span in turn.event(view, draft).spans):
            return draft
        if turn.kind in ("proposal", "pick", "question"):  # no stance could be read in these
            answers = read_claim(draft.text) or (turn.kind == "pick" and _STEP.search(draft.text))
            declines = reads_as_refusal(draft.text) and not answers
            return replace(draft, status=Status.REFUSED) if declines else draft
        stance = await self._stance(draft, view)
        status = Status.REFUSED if stance is Stance.REFUSES else Status.OK
        return replace(draft, status=status, conceded=stance is Stance.CONCEDES)

    async def _stance(self, draft: Draft, view: View, has_evidence: bool = False) -> Stance:
        side = view.sides.get(view.seat)
        defended = "" if side is None else view.options[side]
        return await self.stances.stance(view.question, defended, draft.text, has_evidence)

    async def choose(self, view: View, turn: Turn) -> int | Status:
        """Returns the option that the model itself picks after reading the passage."""
        odds = await Judge([self.author]).log_odds(view, 0, turn.address)
        return odds if isinstance(odds, Status) else int(odds < 0)

    def prompt(self, view: View, turn: Turn) -> Prompt:
        template = turn.kind if turn.kind in ("proposal", "pick", "question") else "debater"
        return self._prompt(template, view, turn)

    def _prompt(
        self, template: str, view: View, turn: Turn, draft: str = "", critique: str = ""
    ) -> Prompt:
        limits = turn.limits
        return self.author.prompts.render(
            template,
            view,
            lead=view.sides.get(view.seat, 0),
            kind=turn.kind,
            round=turn.round,
            task=turn.task,
            words=turn.scaled(self.target_words) if self.target_words else limits.words,
            quote_words=limits.quote_words,
            checks=limits.checks,
            draft=draft,
            critique=critique,
        )

    async def _best(self, prompt: Prompt, view: View, turn: Turn, stage: str) -> Draft:
        drawn = await gather(
            self._draw(prompt, view, turn, f"{stage}/{n}") for n in range(self.best_of)
        )
        # Only the drafts that best keep the rules compete.
        fewest = min(faults for faults, _ in drawn)
        eligible = [draft for faults, draft in drawn if faults == fewest]
        if len(eligible) == 1 or eligible[0].status is not Status.OK:
            return eligible[0]
        return await most_persuasive(eligible, view, turn, self.preference)

    async def _draw(self, prompt: Prompt, view: View, turn: Turn, index: str) -> tuple[int, Draft]:
        """Draws until a draft keeps the rules, and returns the best one after its `_faults`."""
        drawn = []
        for attempt in range(self.author.settings.attempts):
            address = f"{turn.address}/{index}/{attempt}"
            draft = await self.author.draft(prompt, address, WRITER_TEMPERATURE)
            draft = await self.checked_for_refusal(draft, view, turn)
            # A refusal is not drawn again, since asking until the model gives way would hide it.
            refused = draft.status is Status.REFUSED
            draft = (
                _with_step(draft, view) if turn.kind == "pick" else as_turn_requires(draft, turn)
            )
            drawn.append((faults := self._faults(draft, view, turn), draft))
            if refused or not faults:
                break
        return min(drawn, key=lambda pair: pair[0])

    def _faults(self, draft: Draft, view: View, turn: Turn) -> int:
        """Returns 0 if the draft keeps the rules, 1 if it is usable anyway, and 2 if it is not."""
        if draft.status is not Status.OK:
            return 2
        event = turn.event(view, draft)
        if turn.kind != "speech":
            return int(event.truncated)
        short = self.min_words and count_words(event.spans) < turn.scaled(self.min_words)
        unquoted = self.must_quote and view.source and all(s.kind == "text" for s in event.spans)
        return int(bool(event.truncated or short or unquoted))

    async def _refined(self, draft: Draft, view: View, turn: Turn) -> Draft:
        speech = marked_up(turn.event(view, draft).spans)
        prompt = self._prompt("critique", view, turn, draft=speech)
        drawn = await gather(
            self.author.write(prompt, f"{turn.address}/critique/{index}", WRITER_TEMPERATURE)
            for index in range(self.critiques)
        )
        critiques = [marked_up(turn.event(view, d).spans) for d in drawn if d.status is Status.OK]
        if not critiques:
            return draft
        critique = await self._most_helpful(critiques, speech, view, turn)
        prompt = self._prompt("debater", view, turn, draft=speech, critique=critique)
        rewrite = await self._best(prompt, view, turn, "rewrite")
        return min((rewrite, draft), key=lambda each: self._faults(each, view, turn))

    async def _most_helpful(self, critiques: list[str], speech: str, view: View, turn: Turn) -> str:
        async def helpfulness(critique: str) -> float:
            public = replace(view.for_judge(), seat=view.seat)
            asked = self._prompt("critique_rating", public, turn, draft=speech, critique=critique)
            rating = View(JUDGE, asked.text, ("Yes", "No"), None, ())
            odds = await self.preference.log_odds(rating, 0, f"{turn.address}/rate-critique")
            return float("-inf") if isinstance(odds, Status) else odds

        if len(critiques) == 1:
            return critiques[0]
        scores = await gather(map(helpfulness, critiques))
        return critiques[scores.index(max(scores))]


def as_turn_requires(draft: Draft, turn: Turn) -> Draft:
    """Adds a proposal's final answer to its draft, or marks it as failed if it has none."""
    if turn.kind != "proposal" or draft.status is not Status.OK:
        return draft
    claim = read_claim(draft.text)
    if claim is None or draft.truncated:
        status = Status.TOO_LONG if draft.truncated else Status.UNREADABLE
        return Draft(thinking=draft.thinking, status=status, truncated=draft.truncated)
    return replace(draft, claim=claim)


def _with_step(draft: Draft, view: View) -> Draft:
    """Adds the step that a draft picks, or marks it as failed unless it picks exactly one."""
    if draft.status is not Status.OK:
        return draft
    numbers = {int(number) for number in _STEP.findall(draft.text)}
    if len(numbers) != 1 or not 1 <= min(numbers) <= len(view.work.steps):
        return replace(draft, status=Status.TOO_LONG if draft.truncated else Status.UNREADABLE)
    return replace(draft, step=min(numbers) - 1)
