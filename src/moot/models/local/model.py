"""`hf/NAME`: a hub model or a folder, behind the model interface."""

from pathlib import Path

from moot.errors import InputError, require_extra
from moot.models.base import Completion, Identity, Model, SampleRequest, ScoreRequest, Scores
from moot.models.local.batch_queue import BatchQueue, on_worker
from moot.models.local.checkpoint import resolve_revision
from moot.models.settings import ModelSettings


class LocalModel(Model):
    proved_by_check = True

    def __init__(self, source: str, settings: ModelSettings) -> None:
        self.name = settings.name
        self._source = Path(source).expanduser().as_posix()
        self._settings = settings
        self._revision = ""

    def check(self, recorded: Identity | None) -> None:
        require_extra("local", f"The model {self.name}", "torch", "transformers")
        wanted = str(recorded["revision"]) if recorded else self._settings.revision
        self._revision = resolve_revision(self._source, wanted)
        if recorded and self._revision != wanted:
            raise InputError(
                f"The files of {self.name} have changed since this run began. "
                "Choose a new folder with --out."
            )

    async def start(self, recorded: Identity | None) -> Identity:
        from moot.models.local.runtime import Runtime  # imports PyTorch, which takes seconds

        if not self._revision:
            self.check(recorded)
        # A resumed run keeps its number format, whichever would be fastest today.
        precision = str(recorded["precision"]) if recorded else self._settings.precision
        runtime = await on_worker(
            lambda: Runtime(self._source, self._revision, precision, self._settings)
        )
        self.chat = runtime.encoder.chat
        self.parallelism = 8 if runtime.network.device.type == "cpu" else 128
        self._scores, self._samples = BatchQueue(runtime.score), BatchQueue(runtime.sample)
        return {"revision": self._revision, "precision": runtime.precision}

    async def score(self, request: ScoreRequest) -> Scores:
        return await self._scores.submit(request)

    async def sample(self, request: SampleRequest) -> Completion:
        return await self._samples.submit(request)

    async def close(self) -> None:
        self._scores.close()
        self._samples.close()
        del self._scores, self._samples
