"""How well `pinpoint` finds faults that are planted in tau-bench's episodes, and its real failures.

The checks were developed on the tasks with even numbers, so results are for the odd ones.
"""

import argparse
import json
import tempfile
from pathlib import Path

from transformers import AutoTokenizer

import moot
from moot.core.roles import DEFAULT_JUDGE

KINDS = ("invented argument", "invented result", "swapped argument", "swapped result")
SEEDS = 12


class Recorder(moot.Model):
    """Stands in for the default judge, to see all that the critic and the judge would send it."""

    chat = False

    def __init__(self):
        self.prompts = set()

    async def score(self, request):
        self.prompts.add(request.prompt)
        return moot.Scores((0.6, 0.4))


def count_tokens(path, folder):
    """The critic tries every step, so these are all the prompts that any shortlist can have."""
    critic = {"model": "quoter", "shortlist": 10_000}
    moot.grade(path, judge=(judge := Recorder()), critic=critic, protocols="pinpoint", out=folder)
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_JUDGE.removeprefix("hf/"))
    sizes = [len(tokens) for tokens in tokenizer(sorted(judge.prompts)).input_ids]
    print(f"{len(sizes):,} prompts: mean {sum(sizes) / len(sizes):.0f} tokens, most {max(sizes):,}")


def planted(episodes, each):
    """Returns the unaltered episodes, and the first different faults of each kind."""
    rows = {kind: {} for kind in ("none", *KINDS)}
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(SEEDS):
            done = moot.plant(episodes, Path(folder, f"{seed}.jsonl"), seed=seed, progress=False)
            for row in map(json.loads, done.path.read_text().splitlines()):
                rows[row["fault"]].setdefault(json.dumps(row["messages"]), row)
    return [*rows["none"].values()], {kind: [*rows[kind].values()][:each] for kind in KINDS}


def report(name, rows, out, **settings):
    grades = moot.grade(rows, protocols="pinpoint", out=out / name.replace(" ", "-"), **settings)
    arm = grades.arms["pinpoint"]
    auroc = f"{arm.auroc.value:.2f} ({arm.auroc.low:.2f} to {arm.auroc.high:.2f})"
    rates = f"false accepts {arm.false_accepts.value:.0%}, rejects {arm.false_rejects.value:.0%}"
    print(f"{name}: {len(rows)} episodes, AUROC {auroc}, {rates}, {arm.statuses}", flush=True)
    return grades


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="tau-bench's gpt-4o-airline.json")
    parser.add_argument("--out", type=Path, default=Path("planted-episodes"))
    parser.add_argument("--each", type=int, default=30, help="faults of each kind")
    parser.add_argument("--shortlist", type=int, help="steps that the critic tries")
    parser.add_argument("--even", action="store_true", help="use the tasks for development")
    parser.add_argument("--tokens", action="store_true", help="only measure the prompts")
    arguments = parser.parse_args()
    out = arguments.out
    if arguments.tokens:
        raise SystemExit(count_tokens(arguments.file, out / "tokens"))
    every = json.loads(arguments.file.read_text())
    episodes = [episode for episode in every if episode["task_id"] % 2 != arguments.even]
    sound, faulty = planted(episodes, arguments.each)
    options = {"progress": False}
    if arguments.shortlist:
        options["critic"] = {"model": "quoter", "shortlist": arguments.shortlist}
    every_fault = [row for rows in faulty.values() for row in rows]
    whole = report("all faults", sound + every_fault, out, **options)
    for kind, rows in faulty.items():
        report(kind, sound + rows, out, reuse=whole.run, **options)
    if not arguments.even:
        report("real labels", episodes, out, reuse=whole.run, **options)
