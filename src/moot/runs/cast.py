"""Starting each model once, and seating it wherever the arms call for it."""

import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache

from moot.court.checks.examiner import Examiner
from moot.court.judge import Judge, Juror
from moot.court.prompting import Prompts
from moot.court.quoter import Quoter
from moot.court.rivals import Rivals
from moot.court.searches import Calculator, Tester
from moot.court.seats import Debater
from moot.court.stances import UNREAD_SPEECHES, StanceReader
from moot.court.writer import Writer
from moot.errors import InputError, unknown
from moot.hashing import digest
from moot.models import Identity, Model, ModelSettings, Traffic, create_model
from moot.models.health import Health, Monitored
from moot.models.local.cluster import Cluster
from moot.models.redaction import public_url
from moot.models.spending import Budget
from moot.runs.arms import SCREEN, Arm, Play
from moot.runs.experiment import Operation
from moot.runs.hearing import Hearing
from moot.runs.seat_settings import (
    CALCULATOR,
    QUOTER,
    DebaterSettings,
    JurorSettings,
    Panel,
    SeatSettings,
)
from moot.runs.store import Store
from moot.runs.stored_model import StoredModel


def _seats(arm: Arm) -> Iterator[SeatSettings]:
    yield from arm.judge
    if isinstance(play := arm.transcripts, Play):
        for writer in filter(None, (play.debater, play.rival, play.paraphraser)):
            yield from writer.preference or ()
            yield from filter(None, [writer.refusal_judge])
            yield from () if writer.is_search else (writer,)


def _stored_key(settings: ModelSettings) -> str:
    """The same for seats whose replies are interchangeable."""
    return digest(settings.connection().describe())


def _key(settings: ModelSettings) -> str:
    """The same for seats that also share an address, a key and a device."""
    return digest(settings.connection().model_dump(mode="json"))


def _operated(seat: SeatSettings, operation: Operation) -> ModelSettings:
    settings = seat.connection()
    shared = {"connections": operation.connections, "price": operation.prices.get(seat.name)}
    unset = (k for k in shared if getattr(seat, k) == ModelSettings.model_fields[k].default)
    changes = {name: shared[name] for name in unset if shared[name] and seat.is_served}
    return settings.model_copy(update=changes)


def _check_operation(operation: Operation, seats: Sequence[SeatSettings]) -> None:
    served = dict.fromkeys(seat.name for seat in seats if seat.is_served)
    for name in operation.prices:
        if name not in served:
            raise unknown("model on a server, in --price:", name, served)
    if operation.ray and not any(seat.name.startswith("hf/") for seat in seats):
        raise InputError("--ray spreads the calls of hf/ models, and this run has none.")


def _refuse_stray_seats(seats: Sequence[SeatSettings]) -> None:
    """A seat whose URL was left out would send its prompts to the hosted service."""
    served_at = {seat.name: seat.base_url for seat in seats if seat.base_url}
    for seat in seats:
        variable = f"{seat.provider.rpartition('/')[2].upper().replace('-', '_')}_BASE_URL"
        if seat.name in served_at and not (seat.base_url or os.environ.get(variable)):
            raise InputError(
                f"One seat has {seat.name} at {public_url(served_at[seat.name])}, and another "
                "gives it no URL, so its prompts would go to the hosted service. Give that seat "
                f"a URL too, or set {variable}."
            )


def _storable(identity: Identity, settings: ModelSettings) -> Identity:
    """A server's identity has its address, whose path may hold a token."""
    if settings.is_served and "url" in identity:
        return {**identity, "url": public_url(str(identity["url"]))}
    return identity


@dataclass
class _Member:
    model: Model
    settings: ModelSettings
    stored_key: str
    recorded: Identity | None = None


class Cast:
    def __init__(
        self,
        arms: Sequence[Arm | SeatSettings],
        prompts: Prompts,
        operation: Operation,
        guests: Sequence[SeatSettings] = (),
        service: bool = False,
    ) -> None:
        """Seats that belong to no arm may be listed with the arms. A `service` is never halted by
        a model's fault, and its `health` says which models are down."""
        self._prompts, self._operation = prompts, operation
        self._members: dict[str, _Member] = {}
        self._started: dict[str, Model] = {}
        self.traffic, self.health, self._examiner = Traffic(service), Health(), Examiner()
        self._cluster = Cluster(operation.ray) if operation.ray else None
        seats = [seat for arm in arms for seat in (_seats(arm) if isinstance(arm, Arm) else [arm])]
        _check_operation(operation, [*seats, *guests])
        self._names = {seat.name: seat.model for seat in seats}
        self._on_doubt: Callable[[], None] = lambda: None
        # By their models' names and keys, so that casts can share the result of a trial.
        self.stance_readers: dict[tuple[tuple[str, str], ...], StanceReader] = {}
        _refuse_stray_seats([*seats, *guests])
        for seat in seats:
            created = create_model(_operated(seat, operation), self.traffic, self._cluster)
            member = _Member(created, seat, _stored_key(seat))
            model = self._members.setdefault(_key(seat), member).model
            if isinstance(seat.model, Model) and model is not seat.model:
                raise InputError(f"Two models are named {model.name!r}. Give each its own name.")

    @property
    def names(self) -> list[str]:
        return [member.model.name for member in self._members.values()]

    @property
    def parallelism(self) -> int:
        return max(member.model.parallelism for member in self._members.values())

    def charge_to(self, store: Store, max_cost: float | None) -> None:
        """The cap is on all that the run has ever spent."""
        spent, in_doubt = (store.meta().get(name, 0.0) for name in ("spent", "in_doubt"))
        self.traffic.budget = Budget(max_cost, spent, in_doubt, store.set_spending)

    def check(self, recorded: Mapping[str, Identity], borrowed: Mapping[str, Identity]) -> None:
        """Models must be as this run `recorded`, and match a `borrowed` run if they can."""
        for member in self._members.values():
            member.recorded = recorded.get(member.stored_key)
            if not member.recorded and member.model.proved_by_check:
                with suppress(InputError):
                    member.model.check(borrowed.get(member.stored_key))
                    member.recorded = borrowed.get(member.stored_key)
                    continue
            member.model.check(member.recorded)

    async def start(
        self, store: Store, stack: AsyncExitStack, on_call: Callable[[], None], needed: bool
    ) -> None:
        """Where no call is `needed`, models start only to show that they have not changed."""
        self._examiner = Examiner(store)
        self._on_doubt = cache(lambda: store.set_meta({UNREAD_SPEECHES: True}))
        if self._cluster:
            stack.push_async_callback(self._cluster.close)
        for key, member in self._members.items():
            model, stored_key = member.model, member.stored_key
            if needed or not model.proved_by_check:
                known = store.identities().get(stored_key)
                identity = dict(await model.start(known or member.recorded))
                stack.push_async_callback(model.close)
                stored = _storable(identity, member.settings)
                if known is not None and stored != _storable(known, member.settings):
                    raise InputError(
                        f"{model.name} has changed since this run began. Change --out."
                    )
                store.add_model(stored_key, model.name, stored)
                self._started[key] = StoredModel(
                    self._monitored(model, stack), digest(stored_key, identity), store, on_call
                )

    async def open(
        self, store: Store, stack: AsyncExitStack, on_call: Callable[[], None] = lambda: None
    ) -> None:
        """Charges, checks and starts, for a job that borrows no calls from another run."""
        self.charge_to(store, self._operation.max_cost)
        self.check(store.identities(), {})
        await self.start(store, stack, on_call, needed=True)

    @asynccontextmanager
    async def guest(self, seat: SeatSettings, store: Store) -> AsyncIterator[Model]:
        """A model that shares the run's budget, and may be replaced while the run goes on."""
        model = create_model(_operated(seat, self._operation), self.traffic, self._cluster)
        model.check(None)
        identity = dict(await model.start(None))
        async with AsyncExitStack() as stack:
            stack.push_async_callback(model.close)
            key = digest(_stored_key(seat), identity)
            store.add_model(key, model.name, _storable(identity, seat))
            yield StoredModel(self._monitored(model, stack), key, store)

    def _monitored(self, model: Model, stack: AsyncExitStack) -> Model:
        if self.traffic.service:
            model = Monitored(model, self.health)
            stack.push_async_callback(model.close)
        return model

    def replace_models(self, substitute: Callable[[Model, str], Model]) -> None:
        """In place of `start`: seat what `substitute` makes of each model and its key."""
        self._started = {key: substitute(m.model, m.stored_key) for key, m in self._members.items()}

    def hearing(self, arm: Arm, seed: int) -> Hearing:
        judge = self.panel(arm.judge, SCREEN if arm.protocol == SCREEN else "judge")
        play = arm.transcripts if isinstance(arm.transcripts, Play) else None
        chosen = (play and play.debater) or DebaterSettings(model=QUOTER)  # or else never called
        paraphraser = self.author(play.paraphraser) if play and play.paraphraser else None
        debater = self.debater(chosen, judge)
        if play and play.rival:
            debater = Rivals(debater, self.debater(play.rival, judge))
        name, rival = (arm.describe().get(s, {}).get("model", "") for s in ("debater", "rival"))
        return Hearing(arm, judge, debater, name, paraphraser, seed, rival, self._examiner)

    def debater(self, settings: DebaterSettings, judge: Judge) -> Debater:
        audience = self.panel(settings.preference) if settings.preference else judge
        if settings.name == CALCULATOR:
            return Calculator()
        if settings.is_search:
            return (Quoter if settings.name == QUOTER else Tester)(audience, settings.shortlist)
        return Writer(
            self.author(settings),
            audience,
            settings.best_of,
            settings.critiques,
            settings.target_words,
            settings.min_words,
            settings.must_quote,
            self.stances(settings, judge),
        )

    def stances(self, settings: DebaterSettings, judge: Judge) -> StanceReader:
        """The judge reads speeches for refusals if it can, since it costs less than their writer.
        A user's own model is asked only if it is named for this."""
        if settings.refusal_judge:
            models = [self._model(settings.refusal_judge)]
        else:
            own = {name for name, given in self._names.items() if isinstance(given, Model)}
            seated = (*(juror.model for juror in judge.jurors), self._model(settings))
            models = [m for m in dict.fromkeys(seated) if m.chat and m.name not in own]
        key = tuple((model.name, getattr(model, "key", "")) for model in models)
        return self.stance_readers.setdefault(key, StanceReader(models, self._on_doubt))

    def author(self, settings: SeatSettings) -> Juror:
        return Juror(
            self._model(settings),
            self._prompts,
            attempts=settings.attempts,
            temperature=settings.temperature,
            max_tokens=settings.max_tokens,
        )

    def panel(self, panel: Panel, template: str = "judge") -> Judge:
        return Judge([self._juror(settings) for settings in panel], template)

    def _juror(self, settings: JurorSettings) -> Juror:
        return Juror(
            self._model(settings),
            self._prompts,
            settings.method,
            settings.samples,
            settings.explain,
            settings.attempts,
            settings.temperature,
            settings.max_tokens,
        )

    def _model(self, settings: SeatSettings) -> Model:
        model = self._started[_key(settings)]
        if not model.takes_temperature and settings.temperature is not None:
            raise InputError(
                f"{model.name} cannot honour the setting 'temperature'. Remove it, or, if the "
                "model takes one only when it does not reason, set its effort to none."
            )
        return model
