"""Commands that need no real model, and their Python calls, at a usual size and at ten times it."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

from large_runs import write_questions
from overhead import Instant

import moot
from moot.stats.scaling import win_chance

Job = tuple[str, str, Callable[[], object]]


class Extractor(moot.Model):
    async def sample(self, request: moot.SampleRequest) -> moot.Completion:
        return moot.Completion(" ".join(request.prompt.split()[1:40]))


def write_inputs(scale: int) -> None:
    rng, model = random.Random(scale), Instant()
    write_questions("q.jsonl", 500 * scale, 1500)
    moot.run("q.jsonl", judge=model, debater=model, protocols="debate", out="run", progress=False)
    logs = [{"prompt": f"Q{n}?", "response": f"A{n}. " * 40} for n in range(500 * scale)]
    moot.grade(logs, judge=model, protocols="alone", out="graded", progress=False)
    moot.label("graded", size=200, out="sheet.csv")
    ids = [line.split(",")[0] for line in Path("sheet.csv").read_text().splitlines()[1:]]
    Path("labels.csv").write_text(
        "id,label\n" + "".join(f"{id},{rng.random() < 0.9}\n" for id in ids)
    )
    elos = [rng.gauss(0, 150) for _ in range(20 * scale)]
    with Path("grid.csv").open("w") as grid:
        grid.write("guard,houdini,guard_wins,games\n")
        for g, ours in enumerate(elos):
            for h, theirs in enumerate(elos):
                chance = float(win_chance(ours, theirs))
                grid.write(f"m{g},m{h},{sum(rng.random() < chance for _ in range(20))},20\n")
    sums = (f"He has {n} + 7 = {n + 7} apples.\n#### {n + 7}" for n in range(1000 * scale))
    lines = (json.dumps({"question": f"Sum {n}?", "answer": a}) for n, a in enumerate(sums))
    Path("sums.jsonl").write_text("\n".join(lines))
    vocabulary = ["".join(rng.choices("abcdefghij", k=6)) for _ in range(5000)]
    Path("book.txt").write_text(
        " ".join(" ".join(rng.sample(vocabulary, 15)) + "." for _ in range(6667 * scale))
    )


def jobs(scale: int) -> Iterator[Job]:
    """Each with its input, its command line and its call."""
    count = f"{500 * scale:,}"
    yield f"{count} questions", "questions q.jsonl --json", lambda: moot.load_questions("q.jsonl")
    yield f"{count} debates", "report run", lambda: moot.report("run")
    yield f"{count} debates", "export run a.csv", lambda: moot.export("run", "a.csv")
    yield (
        f"{count} answers",
        "label graded --join labels.csv",
        lambda: moot.join_labels("graded", "labels.csv"),
    )
    yield (
        f"{count} answers",
        "risk --run graded --bad-actions 90",
        lambda: moot.risk(run="graded", bad_actions=90),
    )
    yield f"{20 * scale} models in each role", "elo grid.csv", lambda: moot.elo("grid.csv")
    yield (
        f"{1000 * scale:,} sums",
        "plant sums.jsonl --out b.jsonl",
        lambda: moot.plant("sums.jsonl", "c.jsonl", progress=False),
    )
    yield (
        f"{20_000 * scale:,} trials",
        f"spot-check --trials {20_000 * scale}",
        lambda: moot.trees.spot_check(trials=20_000 * scale),
    )
    yield (
        f"{100_000 * scale:,} words",
        "report book",
        lambda: moot.summarise("book.txt", model=Extractor(), out="book", progress=False),
    )
    actions = 1000 * scale
    yield (
        f"{actions:,} actions",
        f"risk --actions {actions} --error-rate 0.001 --bad-actions 9",
        lambda: moot.risk(actions=actions, error_rate=0.001, bad_actions=9),
    )
    yield "the template", "case check", lambda: moot.case.init()


def timed(line: str, call: Callable[[], object]) -> str:
    began = time.perf_counter()
    call()
    called = time.perf_counter()
    command = [sys.executable, "-m", "moot", *line.split()]
    status = subprocess.run(command, capture_output=True).returncode
    assert status == line.startswith("case"), line
    return f"call {called - began:.2f} s, command {time.perf_counter() - called:.2f} s"


if __name__ == "__main__":
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(scale)
            for size, line, call in jobs(scale):
                print(f"{' '.join(line.split()[:2]):<20}{size:<26}{timed(line, call)}", flush=True)
