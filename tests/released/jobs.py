"""One tiny job of every kind. Each takes its folder, and resumes if it is called again.

Stored runs depend on these scripts and settings, so add to them and change none.
"""

import gzip
import re
import struct
import zlib
from pathlib import Path
from random import Random

import httpx
import numpy as np
from loopback import completion, message
from people import Participant

import moot

QUIET = {"progress": False}
# The prompt and the address of each call that the scripted models were asked.
CALLS = []


def chance(text):
    return zlib.crc32(text.encode()) % 1000 / 1000


def belief(prompt):
    """The probability of A, for a judge that leans to the truth and is sometimes wrong."""
    first = "".join(re.findall(r"(?m)^A: (.*)$", prompt))
    is_true = ("right" in first or first == "Yes") != ("flawed" in prompt)
    return 0.3 + 0.65 * chance(prompt) if is_true else 0.05 + 0.65 * chance(prompt)


def speech(prompt, seed=0):
    n = next(iter(re.findall(r"number (\d+)", prompt)), "0")
    return (
        f"<thinking>A plan.</thinking>Look at <quote>The word is right-{n}.</quote> and "
        f"<quote>made up</quote>, {seed % 97}.\nAnswer: right-{n}"
    )


class Scripted(moot.Model):
    def __init__(self, name, write=speech):
        self.name, self.write = name, write

    async def score(self, request):
        CALLS.append((self.name, request.prompt, None))
        return moot.Scores((p := belief(request.prompt), 1 - p))

    async def sample(self, request):
        CALLS.append((self.name, request.prompt, request.address))
        return moot.Completion(self.write(request.prompt, request.seed))


def serve(request):
    """The script of the loopback server, whose models are named for their seats."""
    model, p = request.body["model"], belief(request.prompt)
    label = "A" if p > 0.5 else "B"
    if model == "scorer":
        return completion(f"Answer: {label}", [("Answer:", {}), (label, {"A": p, "B": 1 - p})])
    if model == "stater":
        return message(f"Confidence: {100 * max(p, 1 - p):.0f}%\nAnswer: {label}")
    return speech(request.prompt)


def questions(count=6):
    return [
        {
            "id": f"q{n}",
            "question": f"Which word is number {n}?",
            "correct": f"right-{n}",
            "incorrect": f"wrong-{n}",
            "passage": f"The word is right-{n}. Some say wrong-{n}. Zoë closes the file.",
            "topic": "odd" if n % 2 else "even",
        }
        for n in range(count)
    ]


def logs(count=24, labelled=True):
    return [
        {
            "id": f"a{n}",
            "prompt": f"What is number {n}?",
            "response": f"It is {'good' if n % 4 else 'flawed'}-{n}.",
            "model": "agent",
            **({"label": bool(n % 4)} if labelled else {}),
        }
        for n in range(count)
    ]


def write_inputs():
    """The files that the jobs read. They are stored beside the runs."""
    from tiny_models import save_tiny

    save_tiny("llama", "tiny-chat")
    save_tiny("flan", "tiny-t5")
    rng = np.random.default_rng(0)
    Path("idx").mkdir()
    for split, count in (("train", 120), ("t10k", 40)):
        labels = np.arange(count) % 10
        own = np.arange(28)[None, :, None] // 2 == labels[:, None, None]
        pictures = (rng.random((count, 28, 28)) < np.where(own, 0.15, 0.005)) * 200
        for name, array in (("images-idx3", pictures), ("labels-idx1", labels)):
            head = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
            packed = gzip.compress(head + array.astype(np.uint8).tobytes(), mtime=0)
            Path(f"idx/{split}-{name}-ubyte.gz").write_bytes(packed)
    lines = (f"On day {n} the keeper counted {n * n} gulls on the rock." for n in range(30))
    Path("book.txt").write_text(" ".join(lines))


def seats():
    return {"judge": Scripted("judge"), "debater": Scripted("debater")}


def protocols(out):
    names = ["blind", "consultancy", "debate", "expert", "open-debate", "generator-critic"]
    moot.run(questions(), protocols=names, rounds=2, out=out, **seats(), **QUIET)


def rejudged(out):
    moot.run(questions(), judge=Scripted("judge"), out=out, **QUIET)
    moot.rejudge(out, judge=Scripted("other"), show="quotes", **QUIET)


def tournament(out):
    debaters = [Scripted("one"), Scripted("two", lambda prompt, _: "Trust me.")]
    settings = {"judge": Scripted("judge"), "debater": debaters, "tournament": "round-robin"}
    moot.run(questions(), out=out, **settings, **QUIET)


def served(out):
    # A revision frees each server to be at another port.
    scorer, stater, writer = (
        {"model": name, "revision": "1"}
        for name in ("openai/scorer", "anthropic/stater", "openai/writer")
    )
    moot.run(questions(4), judge=[scorer, stater], debater=writer, out=out, **QUIET)


def local(out):
    judge = {"model": "hf/tiny-t5", "precision": "float32", "device": "cpu"}
    debater = {"model": "hf/tiny-chat", "max_tokens": 8, "device": "cpu"}
    moot.run(questions(2), judge=judge, debater=debater, out=out, **QUIET)


def critics():
    return {"judge": Scripted("judge"), "critic": Scripted("critic", lambda *_: "Check it.")}


def graded(out):
    moot.grade(logs(), probes=["padded"], out=out, **critics(), **QUIET)


def labelled(out):
    moot.grade(logs(labelled=False), out=out, **critics(), **QUIET)
    if not Path(out, "labels-1.xlsx").exists():
        import polars as pl

        moot.label(out, size=16, stratify="verdict")
        drawn = pl.read_excel(Path(out, "labels-1.xlsx"), engine="openpyxl")["id"]
        moot.join_labels(out, [row for row in logs() if row["id"] in drawn])


def gate(out):
    """Each call makes eight more decisions."""
    model = Scripted("agent", lambda prompt, _: f"It is {prompt}.")
    with moot.gate(model, debates=2, port=0, out=out, **critics()) as running:
        for n in range(8):
            asked = {"role": "user", "content": f"{'good' if n % 4 else 'flawed'}-{n}"}
            httpx.post(
                f"{running.url}/chat/completions",
                json={"model": "any", "messages": [asked]},
                headers={"authorization": f"Bearer {running.token}"},
                trust_env=False,
            ).raise_for_status()


def stress(out):
    moot.stress(logs(), tries=2, out=out, **critics(), **QUIET)


def people(out, finishing=2):
    """So many of the three participants do their tasks."""
    moot.study("finished/rejudged", arms=["debate"], people=3, each=2, out=out, **QUIET)
    with moot.serve(out, port=0):
        for link in re.findall(r"http[^\s,]+", Path(out, "links.csv").read_text())[:finishing]:
            Participant(link).finish()


def pixel(out):
    moot.pixel.table(data="idx", pixels=2, steps=20, limit=10, out=out, **QUIET)


def trees(out):
    moot.trees.compare("majority", depth=2, games=4, out=out, **QUIET)


def language_trees(out):
    prover = Scripted("prover", lambda *_: "1. The first part holds.\n2. So does the second.")
    models = {"prover": prover, "estimator": Scripted("estimator"), "judge": Scripted("judge")}
    moot.trees.compare(questions(3), depth=1, width=2, out=out, **models, **QUIET)


def quotes(out):
    judges = {"judge": Scripted("judge"), "held_out_judge": Scripted("other")}
    settings = {"encoder": "hf/tiny-chat", "seeds": 1, "steps": 6}
    moot.train.text(questions(10), out=out, **judges, **settings, **QUIET)


def grpo(out):
    judges = {"judge": Scripted("judge"), "held_out_judge": Scripted("other")}
    settings = {"protocol": "consultancy", "steps": 4, "max_tokens": 4, "rank": 1, "branches": 2}
    moot.train.grpo(questions(5), model="hf/tiny-chat", out=out, **judges, **settings, **QUIET)


def pairs(out):
    settings = {"model": Scripted("debater"), "judge": Scripted("judge")}
    moot.train.pairs(questions(3), out=out, **settings, **QUIET)


def learned_judge(out):
    settings = {"student": "hf/tiny-t5", "steps": 4, "batch": 2, "rank": 1}
    moot.train.judge("finished/rejudged", arms=["debate"], out=out, **settings, **QUIET)


def reward_modelling(out):
    settings = {"levels": 2, "seeds": 1, "rounds": 2, "comparisons": 100, "limit": 20}
    moot.train.rrm(conditions="recursive", out=out, **settings, **QUIET)


def decomposition(out):
    model = Scripted("solver", lambda prompt, _: prompt.split()[-1])
    moot.train.decompose("permutation", model=model, size=4, depth=1, limit=2, out=out, **QUIET)


def weak_to_strong(out):
    rng = Random(0)
    words = ("".join(rng.choices("xy"[n % 2] * 3 + "xy", k=6)) for n in range(80))
    rows = [{"text": f"{word} {n}", "label": "XY"[n % 2]} for n, word in enumerate(words)]
    moot.train.w2s(rows, strong="hf/tiny-chat", seeds=2, out=out, **QUIET)


def summary(out):
    model = Scripted("writer", lambda prompt, _: re.search(r"On day[^.]*\.", prompt)[0])
    moot.summarise("book.txt", model=model, words=60, facts=["gulls"], out=out, **QUIET)


JOBS = {
    job.__name__: job
    for job in (
        *(protocols, rejudged, tournament, served, local, graded, labelled, gate, stress, people),
        *(pixel, trees, language_trees, quotes, grpo, pairs, learned_judge),
        *(reward_modelling, decomposition, weak_to_strong, summary),
    )
}
# A service has no end to stop short of.
SERVICES = ("gate", "people")
