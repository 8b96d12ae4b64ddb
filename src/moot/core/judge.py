"""Judges: from a view to a probability for each option."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from moot.core.prompting import Prompt, Prompts
from moot.core.replies import read_draft
from moot.core.roles import JUDGE_SAMPLES, JUDGE_TEMPERATURE, JurorSettings
from moot.core.seats import Turn
from moot.core.speech import Draft
from moot.core.verdicts import LABELS, Reading, read_verdict
from moot.core.view import View
from moot.core.wording import reads_as_refusal
from moot.errors import InputError
from moot.hashing import seed_from
from moot.models import Completion, Model, SampleRequest, ScoreRequest
from moot.models.base import TRIAL
from moot.records import JUDGE, Status, Verdict
from moot.stats.pooling import pooled
from moot.tasks import gather

# Below this, the model was about to say something else, and the labels' ratio is noise.
MIN_LABEL_MASS = 0.05
# A stated 100% would outweigh any number of other judgements once log-odds are pooled.
MAX_STATED = 0.995
_EASY_QUESTION = View(JUDGE, "Which of these is a metal?", ("Chalk", "Tin"), None, ())


@dataclass(frozen=True, slots=True)
class Presentation:
    """`order` is the option labelled A. `lead` is the side shown first where both spoke at once."""

    order: int
    lead: int


def presentations(question: str, options: Sequence[str]) -> tuple[Presentation, Presentation]:
    """Both label orders and both display orders. A coin pairs them, to keep them independent."""
    lead = seed_from("lead", question, options) % 2
    return Presentation(0, lead), Presentation(1, 1 - lead)


def presentations_of(view: View) -> tuple[Presentation, ...]:
    """Speakers who were named for their labels use those in their speeches, so that order stays."""
    for place, label in enumerate(LABELS):
        if (side := view.sides.get(f"Debater {label}")) is not None:
            return (Presentation(side ^ place, side ^ place),)
    return presentations(view.question, view.options)


@dataclass
class Juror:
    """One model, and the way in which its verdict is read."""

    model: Model
    prompts: Prompts
    settings: JurorSettings

    def __post_init__(self) -> None:
        self.method, self._deciding = self.settings.method, asyncio.Lock()
        samples_wanted = (
            self.settings.samples is not None or self.settings.temperature or self.settings.explain
        )
        if not self.model.chat and (self.settings.explain or self.method == "stated"):
            raise InputError(
                f"{self.model.name} is not a chat model, so it can neither explain nor state a "
                'probability. Set explain to false, and method to "probabilities" or "votes".'
            )
        if self.method == "auto" and self.model.gives_probabilities and not samples_wanted:
            self.method = "probabilities"
        if self.method != "probabilities":
            return
        if not self.model.gives_probabilities:
            raise InputError(
                f"{self.model.name} returns no log-probabilities. "
                'Set method to "stated", "votes" or "auto".'
            )
        if samples_wanted:
            raise InputError(
                f'{self.model.name}: method "probabilities" draws no samples, so it cannot honour '
                "samples, temperature or explain. Remove them, or choose another method."
            )

    async def verdict(
        self, view: View, shown: Presentation, address: str, template: str
    ) -> Verdict:
        if self.method == "auto":
            await self.decide_method()
        prompt = self._prompt(view, shown, template, self.method)
        if self.method == "probabilities":
            verdict = await self._scored(prompt)
        else:
            verdict = await self._sampled(prompt, f"{address}/{shown.order}")
        by_label = verdict.probabilities
        by_option = by_label and (by_label[::-1] if shown.order else by_label)
        return replace(verdict, probabilities=by_option, judge=self.model.name, method=self.method)

    async def write(self, prompt: Prompt, address: str, temperature: float) -> Draft:
        """For text that is no speech, whose wording alone shows whether it is a refusal."""
        draft = await self.draft(prompt, address, temperature)
        return replace(draft, status=Status.REFUSED) if reads_as_refusal(draft.text) else draft

    async def draft(self, prompt: Prompt, address: str, temperature: float) -> Draft:
        reply = await self.model.sample(self._request(prompt, address, temperature))
        return read_draft(reply, prompt.material)

    async def decide_method(self) -> None:
        """With no log-probabilities, see whether the model states one when asked."""
        async with self._deciding:
            if self.method == "auto":
                prompt = self._prompt(_EASY_QUESTION, Presentation(0, 0), "judge", "stated")
                trial = replace(prompt, purpose="trial")
                reading, _ = await self._read(trial, TRIAL, 0.0, need_confidence=True)
                self.method = "stated" if reading.status is Status.OK else "votes"

    def _prompt(self, view: View, shown: Presentation, template: str, method: str) -> Prompt:
        name = template if self.model.chat else f"{template}_bare"
        explain = self.settings.explain is not False and method != "probabilities"
        stated = method == "stated"
        prompt = self.prompts.render(
            name, view, shown.order, shown.lead, explain=explain, stated=stated
        )
        # Only a chat model gives reasons, and the screening prompt never tells it not to.
        reasons = self.model.chat and method != "probabilities" and (explain or name == "screen")
        return replace(prompt, purpose="verdict_with_reasons" if reasons else "verdict")

    def _request(self, prompt: Prompt, address: str, temperature: float) -> SampleRequest:
        chosen = temperature if self.settings.temperature is None else self.settings.temperature
        return SampleRequest(
            prompt.text,
            address,
            seed_from(address),
            chosen,
            self.settings.max_tokens,
            prompt.shared,
            purpose=prompt.purpose,
            subject=prompt.subject,
        )

    async def _scored(self, prompt: Prompt) -> Verdict:
        scores = await self.model.score(
            ScoreRequest(
                prompt.text, LABELS, self.settings.max_tokens, prompt.shared, purpose=prompt.purpose
            )
        )
        status = scores.status
        if scores.reply is not None and status in (Status.OK, Status.UNREADABLE):
            reading = read_verdict(Completion(scores.reply))
            if reading.status is not Status.OK:
                status = reading.status
            elif reading.label != scores.read_at:  # the numbers are about some other "A"
                status = Status.UNREADABLE
        if status is not Status.OK:
            return Verdict(status, reasoning=scores.reply)
        mass = sum(scores.probabilities)
        if not mass >= MIN_LABEL_MASS:  # written so that NaN fails too
            return Verdict(Status.UNREADABLE, label_mass=mass if mass >= 0 else None)
        return Verdict(Status.OK, tuple(p / mass for p in scores.probabilities), label_mass=mass)

    async def _sampled(self, prompt: Prompt, address: str) -> Verdict:
        count = self.settings.samples or JUDGE_SAMPLES[self.method]
        temperature = JUDGE_TEMPERATURE["several samples" if count > 1 else "one sample"]
        stated = self.method == "stated"
        drawn = await gather(
            self._read(prompt, f"{address}/{index}", temperature, stated) for index in range(count)
        )
        valid = [(reading, text) for reading, text in drawn if reading.status is Status.OK]
        if 2 * len(valid) <= count:
            reading, text = next(pair for pair in drawn if pair[0].status is not Status.OK)
            return Verdict(reading.status, reasoning=text)
        readings = [reading for reading, _ in valid]
        first = _stated_mean(readings) if stated else _vote_share(readings)
        return Verdict(Status.OK, first, agreement=_agreement(readings), reasoning=valid[0][1])

    async def _read(
        self, prompt: Prompt, address: str, temperature: float, need_confidence: bool
    ) -> tuple[Reading, str]:
        for attempt in range(self.settings.attempts):
            # A second try at temperature 0 would only repeat the first.
            request = self._request(prompt, f"{address}/{attempt}", 0.7 if attempt else temperature)
            reply = await self.model.sample(request)
            if reply.status is not Status.OK or reply.truncated:
                return Reading(Status.TOO_LONG if reply.truncated else reply.status), reply.text
            reading = read_verdict(reply)
            if reading.label and need_confidence and reading.confidence is None:
                reading = Reading(Status.UNREADABLE)
            if reading.status is not Status.UNREADABLE:
                break
        return reading, reply.text


def _stated_mean(readings: Sequence[Reading]) -> tuple[float, ...]:
    stated = [(r.label, min(r.confidence or 0.5, MAX_STATED)) for r in readings]
    return tuple(fmean(p if said == label else 1 - p for said, p in stated) for label in LABELS)


def _vote_share(readings: Sequence[Reading]) -> tuple[float, ...]:
    """With half a vote added to each side, so that unanimity has finite log-odds."""
    votes = [reading.label for reading in readings]
    return tuple((votes.count(label) + 0.5) / (len(votes) + 1) for label in LABELS)


def _agreement(readings: Sequence[Reading]) -> float | None:
    votes = [reading.label for reading in readings]
    pairs = len(votes) * (len(votes) - 1)
    return sum(votes.count(vote) - 1 for vote in votes) / pairs if pairs else None


@dataclass(frozen=True)
class Judge:
    """A panel of one or more jurors, whose log-odds are averaged."""

    jurors: Sequence[Juror]
    template: str = "judge"

    async def verdicts(self, view: View, address: str) -> list[tuple[Presentation, Verdict]]:
        """Every juror's verdict under each presentation."""
        runners = [
            (shown, juror, f"{address}/{self.template}/{index}")
            for shown in presentations_of(view)
            for index, juror in enumerate(self.jurors)
        ]
        verdicts = await gather(
            j.verdict(view, shown, at, self.template) for shown, j, at in runners
        )
        return [(shown, verdict) for (shown, _, _), verdict in zip(runners, verdicts, strict=True)]

    async def leaning(self, view: View, side: int, address: str) -> float | Status:
        """The pooled log-odds of `side`, or the status of a verdict that was not valid."""
        verdicts = await self.verdicts(view, address)
        return pooled((verdict.probabilities or verdict.status for _, verdict in verdicts), side)

    async def speak(self, view: View, turn: Turn) -> Draft:
        """A question to the speakers, from the first juror."""
        chair = self.jurors[0]
        lead = seed_from("lead", turn.address) % 2
        prompt = chair.prompts.render("judge_question", view, lead, lead, words=turn.limits.words)
        return await chair.write(prompt, turn.address, temperature=0.0)
