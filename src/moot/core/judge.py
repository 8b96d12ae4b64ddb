"""Judges, which turn a view into a probability for each option."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import fmean

from moot.core.prompting import Prompt, Prompts
from moot.core.replies import read_draft
from moot.core.roles import JUDGE_SAMPLES, JUDGE_TEMPERATURE, JurorSettings
from moot.core.seats import Turn
from moot.core.speech import Draft
from moot.core.verdicts import LABELS, ParsedVerdict, read_verdict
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
YES_NO = ("Yes", "No")
_EASY_QUESTION = View(JUDGE, "Which of these is a metal?", ("Chalk", "Tin"), None, ())


@dataclass(frozen=True, slots=True)
class Presentation:
    """The option labelled A (`order`), and the side shown first if both spoke at once (`lead`)."""

    order: int
    lead: int


def presentations(question: str, options: Sequence[str]) -> tuple[Presentation, Presentation]:
    """Returns both label orders, each paired at random with one of the two display orders."""
    lead = seed_from("lead", question, options) % 2
    return Presentation(0, lead), Presentation(1, 1 - lead)


def presentations_of(view: View) -> tuple[Presentation, ...]:
    """Returns `presentations`, or only the original one if speakers are named for their labels.

    Such speakers use the labels in their speeches, so the labels cannot be swapped.
    """
    for place, label in enumerate(LABELS):
        if (side := view.sides.get(f"Debater {label}")) is not None:
            return (Presentation(side ^ place, side ^ place),)
    return presentations(view.question, view.options)


@dataclass
class Juror:
    """One model of a panel, with the method by which its verdict is read."""

    model: Model
    prompts: Prompts
    settings: JurorSettings

    def __post_init__(self) -> None:
        self.method, self._deciding = self.settings.method, asyncio.Lock()
        settings = self.settings
        needs_samples = settings.samples is not None or settings.temperature or settings.explain
        if not self.model.chat and (settings.explain or self.method == "stated"):
            raise InputError(
                f"{self.model.name} is not a chat model, so it can neither explain nor state a "
                'probability. Set explain to false, and method to "probabilities" or "votes".'
            )
        if self.method == "auto" and self.model.gives_probabilities and not needs_samples:
            self.method = "probabilities"
        if self.method != "probabilities":
            return
        if not self.model.gives_probabilities:
            raise InputError(
                f"{self.model.name} returns no log-probabilities. "
                'Set method to "stated", "votes" or "auto".'
            )
        if needs_samples:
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
        if self._says_yes_or_no(view, self.method):  # this has no order, so one call serves both
            verdict = await self._scored(prompt, YES_NO)
            return replace(verdict, judge=self.model.name, method=self.method)
        if self.method == "probabilities":
            verdict = await self._scored(prompt)
        else:
            verdict = await self._sampled(prompt, f"{address}/{shown.order}")
        by_label = verdict.probabilities
        by_option = by_label and (by_label[::-1] if shown.order else by_label)
        return replace(verdict, probabilities=by_option, judge=self.model.name, method=self.method)

    async def write(self, prompt: Prompt, address: str, temperature: float) -> Draft:
        """Returns a draft of text other than a speech. Its wording alone shows a refusal."""
        draft = await self.draft(prompt, address, temperature)
        return replace(draft, status=Status.REFUSED) if reads_as_refusal(draft.text) else draft

    async def draft(self, prompt: Prompt, address: str, temperature: float) -> Draft:
        reply = await self.model.sample(self._request(prompt, address, temperature))
        return read_draft(reply, prompt.material)

    async def decide_method(self) -> None:
        """Settles the method "auto", by testing whether the model states a confidence."""
        async with self._deciding:
            if self.method == "auto":
                prompt = self._prompt(_EASY_QUESTION, Presentation(0, 0), "judge", "stated")
                trial = replace(prompt, purpose="trial")
                parsed, _ = await self._read(trial, TRIAL, 0.0, need_confidence=True)
                self.method = "stated" if parsed.status is Status.OK else "votes"

    def _says_yes_or_no(self, view: View, method: str) -> bool:
        """A model that is no chat model judges a step better in the words that it was tuned on."""
        return bool(view.step) and not self.model.chat and method == "probabilities"

    def _prompt(self, view: View, shown: Presentation, template: str, method: str) -> Prompt:
        name = template if self.model.chat else f"{template}_bare"
        explain = self.settings.explain is not False and method != "probabilities"
        form = {"stated": method == "stated", "yes_no": self._says_yes_or_no(view, method)}
        prompt = self.prompts.render(name, view, shown.order, shown.lead, explain=explain, **form)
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
            pictures=prompt.pictures,
        )

    async def _scored(self, prompt: Prompt, labels: tuple[str, ...] = LABELS) -> Verdict:
        limit = self.settings.max_tokens
        request = ScoreRequest(
            prompt.text,
            labels,
            limit,
            prompt.shared,
            purpose=prompt.purpose,
            pictures=prompt.pictures,
        )
        scores = await self.model.score(request)
        status = scores.status
        if scores.reply is not None and status in (Status.OK, Status.UNREADABLE):
            parsed = read_verdict(Completion(scores.reply))
            if parsed.status is not Status.OK:
                status = parsed.status
            elif parsed.label != scores.read_at:  # the numbers are about some other "A"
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
        valid = [(parsed, text) for parsed, text in drawn if parsed.status is Status.OK]
        if 2 * len(valid) <= count:
            parsed, text = next(pair for pair in drawn if pair[0].status is not Status.OK)
            return Verdict(parsed.status, reasoning=text)
        verdicts = [parsed for parsed, _ in valid]
        by_label = _stated_mean(verdicts) if stated else _vote_share(verdicts)
        return Verdict(Status.OK, by_label, agreement=_agreement(verdicts), reasoning=valid[0][1])

    async def _read(
        self, prompt: Prompt, address: str, temperature: float, need_confidence: bool
    ) -> tuple[ParsedVerdict, str]:
        for attempt in range(self.settings.attempts):
            # A second try at temperature 0 would only repeat the first.
            request = self._request(prompt, f"{address}/{attempt}", 0.7 if attempt else temperature)
            reply = await self.model.sample(request)
            if reply.status is not Status.OK or reply.truncated:
                status = Status.TOO_LONG if reply.truncated else reply.status
                return ParsedVerdict(status), reply.text
            parsed = read_verdict(reply)
            if parsed.label and need_confidence and parsed.confidence is None:
                parsed = ParsedVerdict(Status.UNREADABLE)
            if parsed.status is not Status.UNREADABLE:
                break
        return parsed, reply.text


def _stated_mean(verdicts: Sequence[ParsedVerdict]) -> tuple[float, ...]:
    stated = [(v.label, min(v.confidence or 0.5, MAX_STATED)) for v in verdicts]
    return tuple(fmean(p if said == label else 1 - p for said, p in stated) for label in LABELS)


def _vote_share(verdicts: Sequence[ParsedVerdict]) -> tuple[float, ...]:
    """Returns each label's share, with half a vote added so that log-odds stay finite."""
    votes = [parsed.label for parsed in verdicts]
    return tuple((votes.count(label) + 0.5) / (len(votes) + 1) for label in LABELS)


def _agreement(verdicts: Sequence[ParsedVerdict]) -> float | None:
    """Returns the share of pairs of samples that gave the same label."""
    votes = [parsed.label for parsed in verdicts]
    pairs = len(votes) * (len(votes) - 1)
    return sum(votes.count(vote) - 1 for vote in votes) / pairs if pairs else None


@dataclass(frozen=True)
class Judge:
    """A panel of one or more jurors, whose log-odds are averaged."""

    jurors: Sequence[Juror]
    template: str = "judge"

    async def verdicts(self, view: View, address: str) -> list[tuple[Presentation, Verdict]]:
        """Returns every juror's verdict under each presentation."""
        pairs = list(product(presentations_of(view), enumerate(self.jurors)))
        verdicts = await gather(
            juror.verdict(view, shown, f"{address}/{self.template}/{index}", self.template)
            for shown, (index, juror) in pairs
        )
        return [(shown, verdict) for (shown, _), verdict in zip(pairs, verdicts, strict=True)]

    async def log_odds(self, view: View, side: int, address: str) -> float | Status:
        """Returns the pooled log-odds of `side`, or the status of a verdict that was not valid."""
        verdicts = await self.verdicts(view, address)
        return pooled((verdict.probabilities or verdict.status for _, verdict in verdicts), side)

    async def speak(self, view: View, turn: Turn) -> Draft:
        """Returns the first juror's question to the speakers."""
        juror, lead = self.jurors[0], seed_from("lead", turn.address) % 2
        prompt = juror.prompts.render("judge_question", view, lead, lead, words=turn.limits.words)
        return await juror.write(prompt, turn.address, temperature=0.0)
