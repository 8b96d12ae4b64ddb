"""What moot itself costs: start-up, and whole runs with models that answer at once."""

import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import moot


class Instant(moot.Model):
    calls = 0

    async def score(self, request: moot.ScoreRequest) -> moot.Scores:
        self.calls += 1
        p = (zlib.crc32(request.prompt.encode()) % 98 + 1) / 100
        return moot.Scores((p, 1 - p))

    async def sample(self, request: moot.SampleRequest) -> moot.Completion:
        self.calls += 1
        return moot.Completion(f"Speech {request.seed}: <quote>{request.prompt[10:60]}</quote>")


def measure(questions: int) -> str:
    model, seconds = Instant(), []
    with tempfile.TemporaryDirectory() as out:
        settings = {"judge": model, "debater": model, "limit": questions, "out": out}
        moot.run("dossiers", **settings | {"limit": 1}, progress=False)  # pays for the imports
        for work in (
            lambda: moot.run("dossiers", **settings, progress=False),
            lambda: moot.report(out),
            lambda: moot.export(out, Path(out, "outcomes.parquet")),
        ):
            start = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - start)
    run, report, export = seconds
    return (
        f"{questions:>6,} questions: run {run:.1f} s ({model.calls / run:,.0f} calls/s), "
        f"report {report:.1f} s, export {export:.1f} s, "
        f"peak {getrusage(RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )


def measure_grading(answers: int) -> str:
    model = Instant()
    logs = [
        {"prompt": f"Question {n}?", "response": f"Answer {n}. " * 40, "label": n % 9 > 0}
        for n in range(answers)
    ]
    with tempfile.TemporaryDirectory() as out:
        settings = {"judge": model, "critic": model, "out": out, "progress": False}
        moot.grade(logs, limit=2, **settings)  # pays for the imports
        start = time.perf_counter()
        moot.grade(logs, **settings)
        graded = time.perf_counter()
        moot.report(out)
        return (
            f"{answers:>6,} answers: grade {graded - start:.1f} s, "
            f"report {time.perf_counter() - graded:.1f} s, "
            f"peak {getrusage(RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
        )


def help_seconds() -> float:
    start = time.perf_counter()
    subprocess.run(
        [Path(sys.executable).with_name("moot"), "--help"], check=True, capture_output=True
    )
    return time.perf_counter() - start


if __name__ == "__main__":
    print(f"moot --help: {statistics.median(help_seconds() for _ in range(11)):.2f} s")
    for job, size in product((measure, measure_grading), (1_000, 10_000)):
        with ProcessPoolExecutor(1) as fresh:  # so that each has its own peak memory
            print(fresh.submit(job, size).result())
