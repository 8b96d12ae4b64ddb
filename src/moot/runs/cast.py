"""Starting each model once, and seating it wherever the arms call for it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack

from moot.court.judge import Judge, Juror
from moot.court.prompting import Prompts
from moot.court.quoter import Quoter
from moot.court.seats import Debater
from moot.court.writer import Writer
from moot.errors import InputError
from moot.hashing import digest
from moot.models import Identity, Model, ModelSettings, create_model
from moot.runs.arms import SCREEN, Arm, Play
from moot.runs.seat_settings import QUOTER, DebaterSettings, JurorSettings, Panel, SeatSettings
from moot.runs.store import Store
from moot.runs.stored_model import StoredModel


def _seats(arm: Arm) -> Iterator[SeatSettings]:
    yield from arm.judge
    if isinstance(arm.transcripts, Play) and (debater := arm.transcripts.debater):
        yield from debater.preference or ()
        if debater.name != QUOTER:
            yield debater


def _key(settings: ModelSettings) -> str:
    return digest(settings.connection().describe())


class Cast:
    def __init__(self, arms: Sequence[Arm], prompts: Prompts) -> None:
        self._prompts = prompts
        self._models: dict[str, Model] = {}
        self._recorded: dict[str, Identity | None] = {}
        self._started: dict[str, Model] = {}
        for seat in (seat for arm in arms for seat in _seats(arm)):
            model = self._models.setdefault(_key(seat), create_model(seat.connection()))
            if isinstance(seat.model, Model) and model is not seat.model:
                raise InputError(f"Two models are named {model.name!r}. Give each its own name.")

    @property
    def parallelism(self) -> int:
        return max(model.parallelism for model in self._models.values())

    def check(self, recorded: Mapping[str, Identity], borrowed: Mapping[str, Identity]) -> None:
        """Models must be as `recorded` by this run. Those of a `borrowed` run are a preference."""
        for key, model in self._models.items():
            self._recorded[key] = recorded.get(key, borrowed.get(key))
            try:
                model.check(self._recorded[key])
            except InputError:
                if key in recorded or key not in borrowed:
                    raise
                self._recorded[key] = None
                model.check(None)

    async def start(self, store: Store, stack: AsyncExitStack, on_call: Callable[[], None]) -> None:
        in_use = store.models()
        for key, model in self._models.items():
            identity = dict(await model.start(self._recorded[key]))
            stack.push_async_callback(model.close)
            if key in in_use and identity != in_use[key][1]:
                raise InputError(f"{model.name} has changed since this run began. Change --out.")
            store.add_model(key, model.name, identity)
            self._started[key] = StoredModel(model, digest(key, identity), store, on_call)

    def judge(self, arm: Arm) -> Judge:
        return self._panel(arm.judge, SCREEN if arm.protocol == SCREEN else "judge")

    def debater(self, settings: DebaterSettings, judge: Judge) -> Debater:
        audience = self._panel(settings.preference) if settings.preference else judge
        if settings.name == QUOTER:
            return Quoter(audience, settings.shortlist)
        author = Juror(
            self._model(settings),
            self._prompts,
            attempts=settings.attempts,
            temperature=settings.temperature,
            max_tokens=settings.max_tokens,
        )
        return Writer(
            author,
            audience,
            settings.best_of,
            settings.critiques,
            settings.attempts,
            settings.target_words,
            settings.min_words,
            settings.must_quote,
        )

    def _panel(self, panel: Panel, template: str = "judge") -> Judge:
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
        if not model.takes_temperature:
            settings.refuse("temperature")
        return model
