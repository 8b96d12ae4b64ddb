"""Local models on a Ray cluster. Workers only compute: the driver alone writes to the store."""

import asyncio
import logging
import socket
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from math import ceil
from typing import Any, Literal

from moot.errors import InputError, MootError, RunError, require_extra
from moot.models.base import CallFailed
from moot.models.local.batch_queue import settle
from moot.models.local.checkpoint import resolve_revision
from moot.models.settings import ModelSettings

logger = logging.getLogger(__name__)

# A request that was on this many workers when they died is probably what kills them.
MAX_LOSSES = 3
SECONDS_WITHOUT_WORKERS = 120.0
# Small enough that a lost worker loses little, and that a slow one holds up little.
BATCH = {"score": 128, "sample": 32}
GPU_BATCH_FACTOR = 8

Method = Literal["score", "sample", "describe"]


@dataclass(frozen=True)
class Checkpoint:
    """All that a worker needs to load a model."""

    source: str
    revision: str
    precision: str
    settings: ModelSettings


class Worker:
    """Runs in a Ray actor, and loads each model once."""

    def __init__(self) -> None:
        self._loaded: dict[str, Any] = {}

    def ready(self) -> None:
        """Returns once Ray has found this worker a place."""

    def serve(self, model: Checkpoint, method: Method, requests: Sequence[Any]) -> list[Any]:
        from moot.models.local.runtime import Runtime

        if repr(model) not in self._loaded:
            if resolve_revision(model.source, model.revision) != model.revision:
                raise InputError(f"{model.source} holds other files on a worker. Copy it again.")
            runtime = Runtime(model.source, model.revision, model.precision, model.settings)
            # Later requests name the format that `auto` chose.
            resolved = replace(model, precision=runtime.precision)
            self._loaded[repr(model)] = self._loaded[repr(resolved)] = runtime
        runtime = self._loaded[repr(model)]
        if method == "describe":
            return [(runtime.precision, runtime.encoder.chat, runtime.reasons)] * len(requests)
        replies = {i: r for batch in getattr(runtime, method)(requests) for i, r in batch.items()}
        return [replies[index] for index in range(len(requests))]


@dataclass
class _Job:
    model: Checkpoint
    method: Method
    request: Any
    reply: asyncio.Future[Any]
    losses: int = 0


class Cluster:
    """A queue of requests, served by a worker on each GPU or, if there are none, on each node."""

    def __init__(self, address: str) -> None:
        if sys.version_info >= (3, 15) and not find_spec("ray"):
            raise InputError("`ray` needs Python 3.14, since Ray has no build for a later one yet.")
        require_extra("ray", "`ray`", "ray")
        self._address = address
        self._waiting: list[_Job] = []
        self._arrived = asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._ready = self._idle = 0
        self._ours = False
        self.workers, self.on_gpus = 0, False

    def start(self) -> None:
        if self._tasks:
            return
        import ray

        if not ray.is_initialized():
            self._connect(ray)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call, unused-ignore]
        gpus = [{"num_gpus": 1} for node in nodes for _ in range(int(node.get("GPU", 0)))]
        shapes = gpus or [{"num_cpus": int(n["CPU"])} for n in nodes if n.get("CPU", 0) >= 1]
        if not shapes:
            raise InputError(f"The Ray cluster at {self._address} has no CPU or GPU to offer.")
        self.workers, self.on_gpus = len(shapes), bool(gpus)
        # Largest first, or a small worker might take the place of a large one.
        shapes.sort(key=lambda shape: -shape.get("num_cpus", 0))
        self._tasks = [asyncio.create_task(self._keep_worker(ray, shape)) for shape in shapes]
        self._tasks.append(asyncio.create_task(self._watch()))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._ours:
            import ray

            ray.shutdown()

    async def submit(self, model: Checkpoint, method: Method, request: Any = None) -> Any:
        job = _Job(model, method, request, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._arrived.set()
        return await job.reply

    def _connect(self, ray: Any) -> None:
        host, _, port = self._address.removeprefix("ray://").rpartition(":")
        try:
            if self._address != "auto":  # Ray itself would keep trying for minutes
                socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
            ray.init(self._address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, ValueError, OverflowError, RuntimeError) as error:
            raise InputError(
                f"Cannot join a Ray cluster at {self._address} ({error}). Start one with "
                "`ray start --head`, and give its HOST:PORT, or auto."
            ) from None
        self._ours = True

    async def _keep_worker(self, ray: Any, shape: dict[str, int]) -> None:
        """Replaces a lost worker. Ray's own restarts would wait on a node that may never return."""
        while True:
            worker = ray.remote(Worker).options(**shape).remote()
            try:
                await worker.ready.remote()
                await self._feed(ray, worker)
            except ray.exceptions.RayError as error:
                logger.warning("A Ray worker was lost (%s). Its calls go to another.", _why(error))
                await asyncio.sleep(10)
            finally:
                ray.kill(worker)

    async def _feed(self, ray: Any, worker: Any) -> None:
        self._ready += 1
        try:
            while True:
                jobs = await self._next_batch()
                try:
                    requests = [job.request for job in jobs]
                    replies = await worker.serve.remote(jobs[0].model, jobs[0].method, requests)
                except ray.exceptions.RayTaskError as error:
                    ours = isinstance(error.cause, MootError)
                    _fail(jobs, error.cause if ours else RunError(f"On Ray: {_why(error)}."))
                except ray.exceptions.RayError:
                    self._requeue(jobs)
                    raise
                else:
                    for job, reply in zip(jobs, replies, strict=True):
                        if not job.reply.done():
                            job.reply.set_result(reply)
        finally:
            self._ready -= 1

    async def _next_batch(self) -> list[_Job]:
        """Returns one worker's share of the oldest kind of request, with like prompts together."""
        self._idle += 1
        try:
            await settle(self._waiting)
            while not self._waiting:
                self._arrived.clear()
                await self._arrived.wait()
                await settle(self._waiting)
            first = self._waiting[0]
            alike = [
                j for j in self._waiting if j.model is first.model and j.method == first.method
            ]
            most = BATCH.get(first.method, 1) * (GPU_BATCH_FACTOR if self.on_gpus else 1)
            most = (most, ceil(most / 16), 1)[first.losses]  # to find a request that kills workers
            if first.request and not first.losses:
                alike.sort(key=lambda job: job.request.prompt[:200] != first.request.prompt[:200])
            jobs = alike[: min(most, ceil(len(alike) / self._idle))]
        finally:
            self._idle -= 1
        taken = set(map(id, jobs))
        self._waiting[:] = [job for job in self._waiting if id(job) not in taken]
        return jobs

    def _requeue(self, jobs: Sequence[_Job]) -> None:
        for job in jobs:
            job.losses += 1
        failure = CallFailed(f"{MAX_LOSSES} Ray workers died on one request. Is memory short?")
        _fail([job for job in jobs if job.losses >= MAX_LOSSES], failure)
        self._waiting[:0] = [job for job in jobs if not job.reply.done()]
        self._arrived.set()

    async def _watch(self) -> None:
        last_seen = time.monotonic()
        while True:
            await asyncio.sleep(1)
            if self._ready:
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > SECONDS_WITHOUT_WORKERS:
                reason = "Check that its nodes are up and free, and have moot installed."
                _fail(self._waiting, RunError(f"The Ray cluster gives no worker. {reason}"))
                self._waiting.clear()


def _fail(jobs: Sequence[_Job], error: BaseException) -> None:
    for job in jobs:
        if not job.reply.done():
            job.reply.set_exception(error)


def _why(error: Exception) -> str:
    cause = getattr(error, "cause", None)
    if isinstance(cause, Exception):
        return repr(cause)[:300]
    return " ".join(str(error).split())[-300:]
