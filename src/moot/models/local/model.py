"""`hf/NAME`: a hub model or a folder, behind the model interface."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from moot.errors import InputError, require_extra
from moot.models.base import Completion, Identity, Model, SampleRequest, ScoreRequest, Scores
from moot.models.local.batch_queue import BatchQueue, on_worker
from moot.models.local.checkpoint import resolve_revision
from moot.models.local.cluster import Checkpoint, Cluster
from moot.models.settings import ModelSettings

QUESTIONS_ON_A_CPU, QUESTIONS_ON_A_GPU = 32, 512


class LocalModel(Model):
    proved_by_check = True

    def __init__(
        self, source: str, settings: ModelSettings, cluster: Cluster | None = None
    ) -> None:
        self.name = settings.name
        self._source = Path(source).expanduser().as_posix()
        self._settings, self._cluster = settings, cluster
        self._revision = ""
        self._queues: list[BatchQueue[Any, Any]] = []
        self._submit: dict[str, Callable[[Any], Awaitable[Any]]] = {}

    @property
    def gives_probabilities(self) -> bool:
        """Probabilities are read from the first token, which leaves no room to reason."""
        return not self._settings.thinks

    def check(self, recorded: Identity | None) -> None:
        require_extra("local", f"The model {self.name}", "torch", "transformers")
        revision = str(recorded["revision"]) if recorded else self._settings.revision
        self._revision = resolve_revision(self._source, revision)
        if recorded and self._revision != revision:
            raise InputError(
                f"The files of {self.name} have changed since this run began. "
                "Choose a new folder with `out`."
            )

    async def start(self, recorded: Identity | None) -> Identity:
        if not self._revision:
            self.check(recorded)
        # A resumed run keeps its number format, whichever would be fastest today.
        precision = str(recorded["precision"]) if recorded else self._settings.precision
        if self._cluster:
            precision = await self._start_on(self._cluster, precision)
        else:
            precision = await self._start_here(precision)
        return {"revision": self._revision, "precision": precision}

    async def score(self, request: ScoreRequest) -> Scores:
        scores: Scores = await self._submit["score"](request)
        return scores

    async def sample(self, request: SampleRequest) -> Completion:
        completion: Completion = await self._submit["sample"](request)
        return completion

    async def close(self) -> None:
        for queue in self._queues:
            queue.close()
        self._queues, self._submit = [], {}

    async def _start_here(self, precision: str) -> str:
        from moot.models.local.runtime import Runtime  # imports PyTorch, which takes seconds

        runtime = await on_worker(
            lambda: Runtime(self._source, self._revision, precision, self._settings)
        )
        self.chat, self.reasons = runtime.encoder.chat, runtime.reasons
        on_cpu = runtime.network.device.type == "cpu"
        self.parallelism = QUESTIONS_ON_A_CPU if on_cpu else QUESTIONS_ON_A_GPU
        self._queues = [BatchQueue(runtime.score), BatchQueue(runtime.sample)]
        self._submit = {"score": self._queues[0].submit, "sample": self._queues[1].submit}
        return runtime.precision

    async def _start_on(self, cluster: Cluster, precision: str) -> str:
        """Returns the number format, which one worker chooses and all then use."""
        cluster.start()
        folder = Path(self._source)
        source = str(folder.resolve()) if folder.is_dir() else self._source
        model = Checkpoint(source, self._revision, precision, self._settings)
        precision, self.chat, self.reasons = await cluster.submit(model, "describe")
        model = replace(model, precision=precision)
        each = QUESTIONS_ON_A_GPU if cluster.on_gpus else QUESTIONS_ON_A_CPU
        self.parallelism = each * cluster.workers
        self._submit = {name: partial(cluster.submit, model, name) for name in ("score", "sample")}
        return model.precision
