"""What all servers share: learning what one really supports, and reading its replies."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from moot.errors import InputError, RunError
from moot.models.base import (
    CallFailed,
    Completion,
    Identity,
    Model,
    SampleRequest,
    ScoreRequest,
    Scores,
)
from moot.models.served.capped import as_if_unlimited
from moot.models.served.endpoint import Endpoint
from moot.models.served.length import LengthCheck
from moot.models.served.logprobs import bare, deciding_position, label_probabilities
from moot.models.served.prefixes import MIN_CACHED_CHARACTERS, Prefixes
from moot.models.served.prices import list_prices
from moot.models.served.reply import Reply
from moot.models.served.retry import Rejected, Retrier
from moot.models.settings import ModelSettings
from moot.models.spending import Tariff, estimate_tokens
from moot.models.traffic import Traffic
from moot.records import Status, Usage

PROBE = "Reply with the single letter A."
# What a server's chat template may add to a prompt.
TEMPLATE_TOKENS = 256
# A model may give the odd empty reply. A run of them is the server's doing, and is not stored.
EMPTY_BY_CHANCE, MAX_EMPTY_IN_A_ROW = 2, 20


class ServedModel(Model, ABC):
    probe_tokens = 256
    usual_max_tokens: int | None = None
    cache_write_premium = 1.0
    # Tried at start-up, and sent from then on only if the server takes them.
    optional: Mapping[str, Any] = {"temperature": 0.5, "seed": 1, "logprobs": True}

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
        self._prefixes = Prefixes()
        self._length = LengthCheck(self.name, self._probe)
        self._empty_in_a_row = 0

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    async def send(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        """One attempt, which may raise a `Fault`. `options` may hold temperature, seed, logprobs,
        max_tokens, conversation, and `shared`: how many opening characters are worth caching."""

    @cached_property
    def tariff(self) -> Tariff | None:
        if price := self.settings.price:
            usual = price.input * self.cache_write_premium
            written = usual if price.written is None else price.written
            return Tariff(((0, price.model_copy(update={"written": written})),))
        provider, _, model = self.name.removeprefix("inspect/").partition("/")
        return list_prices(model, provider, self.endpoint.url)

    @property
    def gives_probabilities(self) -> bool:
        return bool(self.facts.get("logprobs"))

    def check(self, recorded: Identity | None) -> None:
        self.endpoint.key()
        if self._traffic.budget.limit is not None and self.tariff is None:
            raise InputError(
                f"--max-cost needs the price of {self.name}, which moot does not know. "
                f"Give it with --price {self.name}=INPUT,OUTPUT, in dollars a million tokens."
            )
        if recorded and not self.settings.revision and recorded["url"] != self.endpoint.url:
            raise InputError(
                f"This run began with {self.name} at {recorded['url']}, and it is now at "
                f"{self.endpoint.url}. Restore the address, or choose a new folder with --out."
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
        self.takes_temperature = bool(self.facts["temperature"])
        return self.facts

    async def discover(self) -> None:
        """Fill in `facts` by asking, since servers refuse or ignore what they do not support."""
        try:
            plain = await self._probe(PROBE)
        except Rejected as error:
            raise InputError(f"{error} Check the model's name and settings.") from None
        for name, value in self.optional.items():
            try:
                reply = await self._probe(PROBE, **{name: value})
                self.facts[name] = name != "logprobs" or any(p.top for p in reply.positions)
            except Rejected:
                self.facts[name] = False
        if not self.settings.revision:
            self.facts["url"] = self.endpoint.url
        self.facts["served_as"] = plain.served_as

    async def sample(self, request: SampleRequest) -> Completion:
        reply = await self._ask(request, temperature=request.temperature, seed=request.seed)
        return Completion(_storable(reply.text), reply.status, reply.truncated, reply.usage)

    async def score(self, request: ScoreRequest) -> Scores:
        reply = await self._ask(request, temperature=0, logprobs=True)
        text, usage = _storable(reply.text), reply.usage
        if reply.status is not Status.OK or reply.truncated:
            status = Status.TOO_LONG if reply.truncated else reply.status
            return Scores(status=status, reply=text, usage=usage)
        if text.strip() and not any(position.top for position in reply.positions):
            raise RunError(
                f"{self.name} has stopped returning log-probabilities. Restore the server, or set "
                'method = "stated" with a new --out.'
            )
        if (position := deciding_position(reply.positions, text, request.labels)) is None:
            return Scores(status=Status.UNREADABLE, reply=text, usage=usage)
        probabilities = label_probabilities(position, request.labels)
        return Scores(probabilities, reply=text, read_at=bare(position.token), usage=usage)

    async def _probe(self, prompt: str, **options: Any) -> Reply:
        return await self._call(prompt, {"max_tokens": self.probe_tokens, **options})

    async def _ask(self, request: SampleRequest | ScoreRequest, **wanted: Any) -> Reply:
        prompt, capped = request.prompt, self._traffic.budget.limit is not None
        options = {name: value for name, value in wanted.items() if self.facts.get(name)}
        options["shared"] = request.shared if request.shared >= MIN_CACHED_CHARACTERS else None
        options["conversation"] = getattr(request, "conversation", None)
        limit = request.max_tokens or self.usual_max_tokens

        async def ask(max_tokens: int | None) -> Reply:
            chosen = options | {"max_tokens": max_tokens}
            return await self._call(prompt, {k: v for k, v in chosen.items() if v is not None})

        if self.settings.check_length:
            await self._length.before(prompt)
        async with self._prefixes.warm(prompt[: request.shared]):
            reply = await (as_if_unlimited(ask) if capped and not limit else ask(limit))
        if self.settings.check_length and not reply.usage.estimated:
            self._length.after(prompt, reply.usage.input)
        self._notice_empty(reply)
        return reply

    async def _call(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        async def attempt() -> Reply:
            return self._priced(prompt, await self.send(prompt, options))

        reply = await self._retrier.run(attempt, self._most(prompt, options))
        expected = self.facts.get("served_as")
        if expected and reply.served_as not in ("", expected) and not self.settings.revision:
            raise RunError(
                f"{self.name} began this run as {expected} and is now {reply.served_as}."
            )
        return reply

    def _most(self, prompt: str, options: Mapping[str, Any]) -> float:
        """What a call could cost, if every byte were a token and the reply ran to its cap."""
        if self._traffic.budget.limit is None or self.tariff is None:
            return 0.0
        extra = self.settings.extra_body
        caps = (options["max_tokens"], extra.get("max_tokens"), extra.get("max_completion_tokens"))
        output = max(cap for cap in caps if isinstance(cap, int))
        return self.tariff.most(len(prompt.encode()) + TEMPLATE_TOKENS, output)

    def _priced(self, prompt: str, reply: Reply) -> Reply:
        usage = reply.usage
        if not usage.input:
            usage = Usage(estimate_tokens(prompt), estimate_tokens(reply.text), estimated=True)
        cost = self.tariff.cost(usage) if self.tariff else None
        return replace(reply, usage=replace(usage, cost=cost))

    def _notice_empty(self, reply: Reply) -> None:
        empty = reply.status is Status.OK and not reply.text.strip()
        self._empty_in_a_row = self._empty_in_a_row + 1 if empty else 0
        if self._empty_in_a_row >= MAX_EMPTY_IN_A_ROW:
            raise RunError(
                f"{self.name} gave {MAX_EMPTY_IN_A_ROW} empty replies in a row. If its hidden "
                "reasoning uses up max_tokens, raise that, with --out NEW --reuse OLD."
            )
        if self._empty_in_a_row > EMPTY_BY_CHANCE:
            raise CallFailed(f"{self.name} is giving empty replies.")


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
