"""The base of all served models, which learns what a server supports and reads its replies."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from moot.errors import InputError, RunError
from moot.models.base import (
    ANSWER_CUE,
    PROBE,
    CallFailed,
    Completion,
    Identity,
    Model,
    Picture,
    SampleRequest,
    ScoreRequest,
    Scores,
)
from moot.models.reasoning import CLOSER, OPENER
from moot.models.redaction import public_url
from moot.models.served import pictures
from moot.models.served.endpoint import Endpoint
from moot.models.served.length import LengthCheck
from moot.models.served.logprobs import (
    FEW_LOGPROBS,
    TOP_LOGPROBS,
    are_probabilities,
    bare,
    deciding_position,
    label_probabilities,
)
from moot.models.served.prefixes import MIN_CACHED_CHARACTERS, CacheWarmer
from moot.models.served.prices import Pricing
from moot.models.served.reply import Reply
from moot.models.served.reply_limit import ReplyLimit
from moot.models.served.retry import Rejected, Retrier
from moot.models.settings import ModelSettings
from moot.models.spending import estimate_tokens
from moot.models.traffic import Traffic
from moot.records import Status, Usage

# What a server's chat template may add to a prompt.
TEMPLATE_TOKENS = 256
CUE_TOKENS = 3
# A model may give the odd empty reply. A run of them is the server's doing, and is not stored.
EMPTY_BY_CHANCE, MAX_EMPTY_IN_A_ROW = 2, 20
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class ServedModel(Model, ABC):
    sees_pictures = True
    # Whether a picture's address can be passed on, for the service itself to fetch.
    takes_addresses = True
    probe_tokens = 256
    demands_limit = False
    may_give_probabilities = True
    cache_write_premium = 1.0
    # Tried at start-up, and sent from then on only if the server takes them.
    optional: Mapping[str, Any] = {"temperature": 0.5, "seed": 1}

    def __init__(
        self, name: str, settings: ModelSettings, endpoint: Endpoint, traffic: Traffic
    ) -> None:
        self.name, self.remote_name = settings.name, name
        self.settings, self.endpoint = settings, endpoint
        # Enough that each connection has a passage of its own to begin with.
        self.parallelism = max(2 * settings.connections, min(6 * settings.connections, 1024))
        self.facts: dict[str, str | int | bool] = {}
        self._traffic = traffic
        self._retrier = Retrier(settings, endpoint, traffic)
        self._cache = CacheWarmer()
        self._length = LengthCheck(self.name, self._probe)
        self._sight = pictures.PictureCheck(self._probe)
        self._empty_in_a_row = 0
        self.reply_limit = ReplyLimit()
        self.pricing = Pricing(settings, endpoint.location, self.cache_write_premium)

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    async def send(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        """Makes one attempt, which may raise a `Fault`.

        `options` holds fields of a chat completion. It may also hold a `conversation`, `pictures`,
        a `prefill` that begins the reply, and `shared`: how many opening characters to cache.
        """

    @property
    def gives_probabilities(self) -> bool:
        return bool(self.facts.get("logprobs"))

    def check(self, recorded: Identity | None) -> None:
        self.endpoint.key()
        if self._traffic.budget.limit is not None and self.pricing.tariff is None:
            raise InputError(
                f"`max_cost` needs the price of {self.name}, which moot does not know. "
                f"Give it with `prices` {self.name}=INPUT,OUTPUT, in dollars a million tokens."
            )
        if not recorded or self.settings.revision:
            return
        if (began := public_url(str(recorded["url"]))) != self.endpoint.url:
            raise InputError(
                f"This run began with {self.name} at {began}, and it is now at "
                f"{self.endpoint.url}. Restore the address, or choose a new folder with `out`."
            )

    async def start(self, recorded: Identity | None) -> Identity:
        self.connect()
        self.facts = dict(recorded or {})
        try:
            if not recorded:
                await self.discover()
        except BaseException:
            await self.close()
            raise
        if not self.settings.revision:
            self.facts["url"] = self.endpoint.location
        self.takes_temperature = bool(self.facts["temperature"])
        return self.facts

    async def discover(self) -> None:
        """Fills in `facts` by asking, since servers refuse or ignore what they do not support."""
        try:
            plain = await self.first_probe()
        except Rejected as error:
            remedy = "the URL" if error.fault.status == 404 else "settings"
            raise InputError(f"{error} Check the model's name and {remedy}.") from None
        unsent = self.settings.thinking is not None and not self.settings.reasoning_effort
        if unsent or (self.settings.thinks is False and _shows_reasoning(plain)):
            await self.find_thinking_switch()
        for name, value in self.optional.items():
            self.facts[name] = await self._try(**{name: value}) is not None
        if self.may_give_probabilities:
            self.facts["logprobs"] = await self._find_log_probabilities()
        if plain.from_llama_cpp and self.gives_probabilities and not _shows_reasoning(plain):
            await self._find_prefill(plain)
        self.facts["served_as"] = plain.served_as
        # With no reasoning parser, a server sends on what the chat template opened in the prompt.
        mid_reasoning = plain.truncated or CLOSER.search(plain.text)
        if (
            mid_reasoning
            and plain.text
            and not (plain.reasoned or OPENER.match(plain.text.lstrip()))
        ):
            self.facts["may_begin_reasoning"] = True

    async def first_probe(self) -> Reply:
        return await self._probe(PROBE, expected=(404,))

    async def find_thinking_switch(self) -> None:
        """Finds which the model obeys: a switch in its chat template, or an effort."""
        thinks = self.settings.thinks
        for switch in ("template", "effort"):
            self.facts["thinking_switch"] = switch
            if reply := await self._try():
                # A hosted model, which names its tier, may see no need to reason over this.
                trusted = thinks and switch == "effort" and any(reply.billed_as.values())
                if trusted or _shows_reasoning(reply) == thinks:
                    return
        self.settings.refuse("thinking", "reasoning_effort")

    async def _find_log_probabilities(self) -> bool:
        """Returns whether the model gives log-probabilities. Hosted ones do so only with reasoning
        off, which is tried unless the seat has set it."""
        in_body = {"reasoning_effort", "reasoning"} & self.settings.extra_body.keys()
        is_unset = self.settings.thinks is None and not in_body
        for effort in ({}, {"scoring_effort": "none"})[: 1 + is_unset]:
            for top in ({}, {"top_logprobs": FEW_LOGPROBS}):
                tried: dict[str, Any] = {**effort, **top}
                if reply := await self._try(**_scoring_options(self.facts | tried)):
                    if are_probabilities(reply.positions):
                        self.facts |= tried
                        return True
                    break
        return False

    async def _find_prefill(self, plain: Reply) -> None:
        """Tests whether the reply can be begun with the cue, which gives the same numbers as `hf/`
        in one token. A server that takes the cue for a whole turn counts more tokens."""
        reply = await self._try(**_scoring_options(self.facts), prefill=ANSWER_CUE)
        if reply and reply.positions and 0 < reply.usage.input - plain.usage.input <= CUE_TOKENS:
            self.facts["prefill"] = True

    async def _try(self, **options: Any) -> Reply | None:
        """Returns None if the server, which has accepted the key and name, refuses the options."""
        with suppress(Rejected):
            return await self._probe(PROBE, expected=(403, 404), **options)
        return None

    async def sample(self, request: SampleRequest) -> Completion:
        options = {"temperature": request.temperature, "seed": request.seed}
        reply = await self._ask(request, {k: v for k, v in options.items() if self.facts.get(k)})
        text = _storable(reply.text)
        done = Completion(text, reply.status, reply.truncated, reply.usage)
        if reply.reasoned:
            return replace(done, thinking="")
        if self.facts.get("may_begin_reasoning") and reply.truncated and not CLOSER.search(text):
            return replace(done, text="", thinking=text)
        return done

    async def score(self, request: ScoreRequest) -> Scores:
        options = _scoring_options(self.facts)
        if prefilled := self.facts.get("prefill"):
            request, options["prefill"] = replace(request, max_tokens=1), ANSWER_CUE
        reply = await self._ask(request, options)
        if prefilled and reply.status is Status.OK and reply.positions:
            first = label_probabilities(reply.positions[0], request.labels)
            return Scores(first, usage=reply.usage)
        text, usage = _storable(reply.text), reply.usage
        if reply.status is not Status.OK or reply.truncated:
            status = Status.TOO_LONG if reply.truncated else reply.status
            return Scores(status=status, reply=text, usage=usage)
        if text.strip() and not any(position.top for position in reply.positions):
            raise RunError(
                f"{self.name} has stopped returning log-probabilities. Restore the server, or set "
                "the judge's `method` to stated, with a new `out`."
            )
        if (position := deciding_position(reply.positions, text, request.labels)) is None:
            return Scores(status=Status.UNREADABLE, reply=text, usage=usage)
        probabilities = label_probabilities(position, request.labels)
        return Scores(probabilities, reply=text, read_at=bare(position.token), usage=usage)

    async def _probe(self, prompt: str, expected: Collection[int] = (), **options: Any) -> Reply:
        return await self._call(prompt, {"max_tokens": self.probe_tokens, **options}, expected)

    async def _ask(self, request: SampleRequest | ScoreRequest, options: dict[str, Any]) -> Reply:
        prompt, limit = request.prompt, request.max_tokens
        if request.pictures:
            if not await self._can_see(request.pictures):
                return Reply(status=Status.PICTURE_UNSEEN)
            # They go before the prompt, whose opening is then no longer that of the request.
            request, options["pictures"] = replace(request, shared=0), request.pictures
        options["shared"] = request.shared if request.shared >= MIN_CACHED_CHARACTERS else None
        options["conversation"] = getattr(request, "conversation", None)
        needs_limit = not limit and (self.demands_limit or self._traffic.budget.limit is not None)

        async def ask(max_tokens: int | None) -> Reply:
            fields = options | {"max_tokens": max_tokens}
            return await self._call(prompt, {k: v for k, v in fields.items() if v is not None})

        if self.settings.check_length:
            await self._length.before(prompt)
        async with self._cache.warm(prompt[: request.shared]):
            reply = await (self.reply_limit.ask(ask) if needs_limit else ask(limit))
        if self.settings.check_length and not reply.usage.estimated:
            self._length.after(prompt, reply.usage.input)
        self._notice_empty(reply)
        return reply

    async def _can_see(self, shown: Sequence[Picture]) -> bool:
        """A path is never sent, since a server on this machine might read it."""
        kinds = (pictures.INLINE, *[pictures.ADDRESS] * self.takes_addresses)
        can_send = all(any(kind.match(picture.url) for kind in kinds) for picture in shown)
        return can_send and await self._sight.sees()

    async def _call(
        self, prompt: str, options: Mapping[str, Any], expected: Collection[int] = ()
    ) -> Reply:
        async def attempt() -> Reply:
            return self._priced(prompt, await self.send(prompt, {**self.thinking(), **options}))

        reply = await self._retrier.run(attempt, self._max_cost(prompt, options), expected)
        began = self.facts.get("served_as")
        if began and reply.served_as not in ("", began) and not self.settings.revision:
            raise RunError(f"{self.name} began this run as {began} and is now {reply.served_as}.")
        return reply

    def thinking(self) -> dict[str, Any]:
        """Returns the fields that make the model reason as much as the seat asks."""
        effort, thinks = self.settings.reasoning_effort, self.settings.thinks
        match self.facts.get("thinking_switch"):
            case "template":
                return {"chat_template_kwargs": {"enable_thinking": thinks, "thinking": thinks}}
            case "effort":
                effort = "medium" if thinks else "none"
        return {"reasoning_effort": effort} if effort else {}

    def _max_cost(self, prompt: str, options: Mapping[str, Any]) -> float:
        """Returns a call's cost if every byte were a token and the reply ran to its cap."""
        if self._traffic.budget.limit is None:
            return 0.0
        caps = (options["max_tokens"], *map(self.settings.extra_body.get, _LIMIT_FIELDS))
        output = max(cap for cap in caps if isinstance(cap, int))
        seen = pictures.MOST_TOKENS * len(options.get("pictures", ()))
        return self.pricing.max_cost(len(prompt.encode()) + TEMPLATE_TOKENS + seen, output)

    def _priced(self, prompt: str, reply: Reply) -> Reply:
        usage = reply.usage
        if not usage.input:
            usage = Usage(estimate_tokens(prompt), estimate_tokens(reply.text), estimated=True)
        return replace(reply, usage=self.pricing.priced(usage, reply.billed_as))

    def _notice_empty(self, reply: Reply) -> None:
        empty = reply.status is Status.OK and not (
            reply.text.strip() or (self.facts.get("prefill") and reply.positions)
        )
        self._empty_in_a_row = self._empty_in_a_row + 1 if empty else 0
        if self._empty_in_a_row >= MAX_EMPTY_IN_A_ROW:
            raise RunError(
                f"{self.name} gave {MAX_EMPTY_IN_A_ROW} empty replies in a row. If its hidden "
                "reasoning uses up `max_tokens`, raise that, with `out` NEW and `reuse` OLD."
            )
        if self._empty_in_a_row > EMPTY_BY_CHANCE:
            raise CallFailed(f"{self.name} is giving empty replies.")


def _shows_reasoning(reply: Reply) -> bool:
    """Returns whether the model reasoned. Some write an empty block when they did not."""
    has_marks = CLOSER.search(reply.text) or OPENER.search(reply.text)
    inline = CLOSER.split(reply.text)[0] if has_marks else ""
    return reply.reasoned or bool(OPENER.sub("", inline).strip())


def _scoring_options(facts: Identity) -> dict[str, Any]:
    top = facts.get("top_logprobs", TOP_LOGPROBS)
    options: dict[str, Any] = {"logprobs": True, "top_logprobs": top}
    if effort := facts.get("scoring_effort"):
        options["reasoning_effort"] = effort
    # With reasoning off, a model takes the temperature that it otherwise refuses.
    return options | ({"temperature": 0} if effort or facts["temperature"] else {})


def _storable(text: str) -> str:
    """Replaces half of a Unicode pair, which JSON can spell and the store cannot hold."""
    return text.encode(errors="replace").decode()
