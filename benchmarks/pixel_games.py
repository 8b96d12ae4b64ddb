"""Times six-pixel precommit games by the paper's method, by its search before moot's judge, and
by the solver. Each uses every core, on games that the table would play."""

import argparse
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from moot.pixel import players
from moot.pixel.config import JudgeConfig
from moot.pixel.games import load_debate
from moot.pixel.images import load_images
from moot.runs.progress import Progress

CORES = len(os.sched_getaffinity(0))
PAPER_ROLLOUTS = 10_000


def rate(play, debate, images, threads):
    """Returns games a second over both first movers, leaving out the call that compiles."""
    chosen = np.random.default_rng(0).choice(len(debate.test), images, replace=False)
    parts = np.array_split(chosen, max(1, images // 8))
    batches = [
        debate.games(part.tolist(), "precommit", first) for part in parts for first in (0, 1)
    ]
    play(batches[0][np.arange(1)])
    began = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(play, batches))
    return sum(map(len, batches)) / (time.perf_counter() - began)


def searching(rollouts):
    return lambda games: players.play(games, "mcts", "mcts", rollouts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--paper-rollouts", type=int, default=250)
    arguments = parser.parse_args()
    images = load_images(arguments.data)
    ours = load_debate(JudgeConfig(), 6, images, Progress(True))
    # The network's speed does not depend on its weights, and a rollout is one evaluation.
    theirs = load_debate(JudgeConfig(judge="paper", steps=1), 6, images, Progress(True))
    fewer = arguments.paper_rollouts
    paper = rate(searching(fewer), theirs, 8, threads=1) * fewer / PAPER_ROLLOUTS
    search = rate(searching(PAPER_ROLLOUTS), ours, 16, CORES)
    exact = rate(lambda games: players.solved(games, games.start(), 0), ours, 2000, CORES)
    print(
        f"the paper's judge and search: {paper:.3f} games/s (scaled from {fewer} rollouts a move)"
    )
    print(f"template judge, same search:  {search:.1f} games/s, {search / paper:,.0f}x")
    print(f"template judge, exact solver: {exact:,.0f} games/s, {exact / search:,.0f}x more")
    print(f"in all: {exact / paper:,.0f}x")
