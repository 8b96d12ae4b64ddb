"""Starting each model once, and seating it wherever the arms call for it."""

import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from moot.core.checks.checker import EvidenceChecker
from moot.core.cross_play import CrossPlay
from moot.core.judge import Judge, Juror
from moot.core.prompting import Prompts
from moot.core.quoter import Quoter
from moot.core.roles import (
    CALCULATOR,
    QUOTER,
    DebaterSettings,
    JurorSettings,
    Panel,
    SeatSettings,
)
from moot.core.searches import Calculator, Tester
from moot.core.seats import Debater
from moot.core.stances import UNREAD_SPEECHES, StanceReader
from moot.core.step_search import StepSearch
from moot.core.writer import Writer
from moot.errors import InputError, unknown
from moot.hashing import digest
from moot.models import Identity, Model, ModelSettings, Traffic, create_model
from moot.models.health import Health, Monitored
from moot.models.local.cluster import Cluster
from moot.models.redaction import public_url
from moot.models.spending import Budget
from moot.runs.arms import SCREEN, Arm, Play
from moot.runs.config import OperationConfig
from moot.runs.episode_runner import EpisodeRunner
from moot.runs.migration import WHOLE_RUN
from moot.runs.progress import Progress
from moot.runs.reader import Reader, read_run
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
    """Returns a key that is the same for seats whose replies are interchangeable."""
    return digest(settings.connection().describe())


def _key(settings: ModelSettings) -> str:
    """Returns a key that is the same for seats that also share an address, a key and a device."""
    return digest(settings.connection().model_dump(mode="json"))


def _with_operation(seat: SeatSettings, operation: OperationConfig) -> ModelSettings:
    settings = seat.connection()
    shared = {"connections": operation.connections, "price": operation.prices.get(seat.name)}
    unset = (k for k in shared if getattr(seat, k) == ModelSettings.model_fields[k].default)
    changes = {name: shared[name] for name in unset if shared[name] and seat.is_served}
    return settings.model_copy(update=changes)


def _check_operation(operation: OperationConfig, seats: Sequence[SeatSettings]) -> None:
    served = dict.fromkeys(seat.name for seat in seats if seat.is_served)
    for name in operation.prices:
        if name not in served:
            raise unknown("model on a server, in `prices`:", name, served)
    if operation.ray and not any(seat.name.startswith("hf/") for seat in seats):
        raise InputError("`ray` spreads the calls of hf/ models, and this run has none.")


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
    """Hides the path of a server's address, which may hold a token."""
    if settings.is_served and "url" in identity:
        return {**identity, "url": public_url(str(identity["url"]))}
    return identity


@dataclass
class _PooledModel:
    model: Model
    settings: ModelSettings
    stored_key: str
    recorded: Identity | None = None


class ModelPool:
    def __init__(
        self,
        arms: Sequence[Arm | SeatSettings],
        prompts: Prompts,
        operation: OperationConfig,
        guests: Sequence[SeatSettings] = (),
        service: bool = False,
        reuse: Path | None = None,
    ) -> None:
        """Creates each model once. None is started yet.

        Args:
            arms: The arms, and the settings of any model that belongs to no arm.
            prompts: The templates of every judge and speaker.
            operation: The cost cap, prices and connections.
            guests: Models that the caller starts itself, with `guest`.
            service: If True, a model's fault halts nothing, and `health` says which are down.
            reuse: An earlier run, whose calls are taken over.
        """
        self._prompts, self._operation, self._reuse = prompts, operation, reuse
        self._borrowed: Mapping[str, Identity] = {}
        self._store: Store | None = None
        self._arms = [arm for arm in arms if isinstance(arm, Arm)]
        self._members: dict[str, _PooledModel] = {}
        self._started: dict[str, Model] = {}
        self.traffic, self.health, self._checker = Traffic(service), Health(), EvidenceChecker()
        self._cluster = Cluster(operation.ray) if operation.ray else None
        seats = [seat for arm in arms for seat in (_seats(arm) if isinstance(arm, Arm) else [arm])]
        _check_operation(operation, [*seats, *guests])
        self._on_doubt: Callable[[], None] = lambda: None
        # By their models' names and keys, so that pools can share the result of a trial.
        self.stance_readers: dict[tuple[tuple[str, str], ...], StanceReader] = {}
        _refuse_stray_seats([*seats, *guests])
        for seat in seats:
            created = create_model(_with_operation(seat, operation), self.traffic, self._cluster)
            member = _PooledModel(created, seat, _stored_key(seat))
            model = self._members.setdefault(_key(seat), member).model
            if isinstance(seat.model, Model) and model is not seat.model:
                raise InputError(f"Two models are named {model.name!r}. Give each its own name.")

    @property
    def names(self) -> list[str]:
        return [member.model.name for member in self._members.values()]

    @property
    def parallelism(self) -> int:
        return max(member.model.parallelism for member in self._members.values())

    def check(self, run: Reader | None = None) -> None:
        """Raises if a model cannot be used, or is not the one that `run` began with."""
        recorded, borrowed = run.identities() if run else {}, self._borrowed
        for member in self._members.values():
            member.recorded = recorded.get(member.stored_key)
            if not member.recorded and member.model.proved_by_check:
                with suppress(InputError):
                    member.model.check(borrowed.get(member.stored_key))
                    member.recorded = borrowed.get(member.stored_key)
                    continue
            member.model.check(member.recorded)

    async def start(
        self,
        store: Store,
        stack: AsyncExitStack,
        progress: Progress | None = None,
        needed: bool = True,
    ) -> None:
        """Where no call is `needed`, models start only to show that they have not changed."""
        self._charge_to(store)
        store.on_lost_reply = self.traffic.halt  # any further reply would be paid for and lost
        if self._reuse:
            with read_run(self._reuse) as other:
                store.add_replies(other.calls())  # their keys ensure that only equal requests hit
                self._borrowed = other.identities()
        self.check(store)
        if progress and needed and self._members:
            progress.say("Starting models...")
        self._store, self._checker = store, EvidenceChecker(store)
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
                        f"{model.name} has changed since this run began. Change `out`."
                    )
                store.add_model(stored_key, model.name, stored)
                self._started[key] = StoredModel(
                    self._monitored(model, stack),
                    digest(stored_key, identity),
                    store,
                    progress.call_made if progress else lambda: None,
                )
        for arm in self._arms if needed else ():
            self.runner(arm, seed=0)  # this raises if a model cannot honour its role's settings

    def _charge_to(self, store: Store) -> None:
        """The cap is on all that the run has ever spent, and stays with the run."""
        meta, cap = store.meta(), self._operation.max_cost
        spent, in_doubt = (meta.get(name, 0.0) for name in ("spent", "in_doubt"))
        cap = meta.get("max_cost") if cap is None else cap
        self.traffic.budget = Budget(cap, spent, in_doubt, store.set_spending)

    @asynccontextmanager
    async def guest(self, seat: SeatSettings, store: Store) -> AsyncIterator[Model]:
        """Starts a model that shares the run's budget, and may be replaced during the run."""
        model = create_model(_with_operation(seat, self._operation), self.traffic, self._cluster)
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
        """Uses what `substitute` makes of each model and its key, in place of starting it."""
        self._started = {key: substitute(m.model, m.stored_key) for key, m in self._members.items()}

    def runner(self, arm: Arm, seed: int) -> EpisodeRunner:
        """Returns what plays and judges the arm's episodes."""
        judge = self.panel(arm.judge, SCREEN if arm.protocol == SCREEN else "judge", arm.name)
        play = arm.transcripts if isinstance(arm.transcripts, Play) else None
        chosen = (play and play.debater) or DebaterSettings(model=QUOTER)  # or else never called
        paraphraser = self.author(play.paraphraser, arm.name) if play and play.paraphraser else None
        debater = self.debater(chosen, judge, arm.name)
        if play and play.rival:
            debater = CrossPlay(debater, self.debater(play.rival, judge, arm.name))
        name, rival = (arm.describe().get(s, {}).get("model", "") for s in ("debater", "rival"))
        return EpisodeRunner(arm, judge, debater, name, paraphraser, seed, rival, self._checker)

    def debater(self, settings: DebaterSettings, judge: Judge, arm: str = WHOLE_RUN) -> Debater:
        audience = self.panel(settings.preference, arm=arm) if settings.preference else judge
        if settings.is_search:
            search = (Quoter if settings.name == QUOTER else Tester)(audience, settings.shortlist)
            other = Calculator() if settings.name == CALCULATOR else search
            return StepSearch(other, audience, settings.shortlist)
        return Writer(
            self.author(settings, arm),
            audience,
            settings.best_of,
            settings.critiques,
            settings.target_words,
            settings.min_words,
            settings.must_quote,
            self.stances(settings, judge),
        )

    def stances(self, settings: DebaterSettings, judge: Judge) -> StanceReader:
        """Returns what reads speeches for refusals.

        The judge does if it can, since it costs less than their writer. A `Model` of the user's is
        asked only if it is named as the refusal judge.
        """
        if settings.refusal_judge:
            models = [self._model(settings.refusal_judge)]
        else:
            own = {m.model.name for m in self._members.values() if m.model is m.settings.model}
            seated = (*(juror.model for juror in judge.jurors), self._model(settings))
            models = [m for m in dict.fromkeys(seated) if m.chat and m.name not in own]
        key = tuple((model.name, getattr(model, "key", "")) for model in models)
        return self.stance_readers.setdefault(key, StanceReader(models, self._on_doubt))

    def author(self, settings: SeatSettings, arm: str = WHOLE_RUN) -> Juror:
        """Returns a model that writes. It judges only to choose its own side."""
        shared = {name: getattr(settings, name) for name in SeatSettings.model_fields}
        return Juror(self._model(settings), self.prompts_for(arm), JurorSettings(**shared))

    def panel(self, panel: Panel, template: str = "judge", arm: str = WHOLE_RUN) -> Judge:
        prompts = self.prompts_for(arm)
        return Judge([Juror(self._model(each), prompts, each) for each in panel], template)

    def prompts_for(self, arm: str = WHOLE_RUN) -> Prompts:
        """Returns the prompts, which store each template under `arm` as it is first used."""
        if not (store := self._store):
            return self._prompts
        sources = self._prompts.sources
        return self._prompts.reporting_to(lambda n: store.note_template(arm, n, sources[n]))

    def _model(self, settings: SeatSettings) -> Model:
        model = self._started[_key(settings)]
        if not model.takes_temperature and settings.temperature is not None:
            raise InputError(
                f"{model.name} cannot honour the setting 'temperature'. Remove it, or, if the "
                "model takes one only when it does not reason, set its effort to none."
            )
        return model
