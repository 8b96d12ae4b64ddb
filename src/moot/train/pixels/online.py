"""Online training: a stream of images whose distribution shifts, debated as it comes."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from torch import Tensor

from moot.errors import InputError
from moot.pixel.images import CLASSES, Images
from moot.runs.context import open_context
from moot.runs.progress import Progress
from moot.runs.reader import read_run
from moot.train.config import Online
from moot.train.figures import share
from moot.train.loop import TrainingLoop, load_trained, run_loop, seeded, side_by_side
from moot.train.opening import plan_training
from moot.train.pixels.arena import PixelArena
from moot.train.pixels.learning import loss
from moot.train.pixels.moves import claims_of
from moot.train.pixels.play import IMAGES_READ, Gym, self_play
from moot.train.pixels.policy import PixelPolicy
from moot.train.records import Figures, agent_name, arm_name

IMAGES_A_STEP, READINGS = 64, 40
RATE = 0.002
FROZEN = "frozen"


def train_online(settings: Online, progress: Progress) -> Path:
    """Only the first five classes come until a quarter of the way through, and then all ten."""
    gym = Gym(settings, progress)
    intervals = {**{f"every {k}": k for k in settings.every}, FROZEN: settings.steps + 1}
    shift = settings.steps // 4
    arms = {
        arm_name(name, seed): {"condition": name, "seed": seed, "shift": shift}
        for name in intervals
        for seed in settings.each_seed
    }
    starts = {seed: seeded(PixelPolicy, seed) for seed in settings.each_seed}
    agent = _load_agents(settings, starts) if settings.agent else None
    folder, spec = plan_training(
        "online", gym.name, settings, arms, images=gym.identity, agent=agent
    )
    after = gym.arena(settings.judge)
    before = replace(after, pictures=_early(gym.training).values, test=_early(gym.test))
    with open_context(folder, spec, progress) as context:
        total = settings.steps * (len(arms) + settings.seeds * (not agent))
        progress.begin(total, total, counting=None)
        courses = (
            self_play(before, arm_name("before", seed), seed, settings.steps, policy)
            for seed, policy in starts.items()
            if not agent
        )
        side_by_side([partial(run_loop, loop, context) for loop in courses], context)
        streams = (
            _stream(
                (before, after), shift, settings, arm_name(name, seed), seed, k, deepcopy(start)
            )
            for name, k in intervals.items()
            for seed, start in starts.items()
        )
        side_by_side([partial(run_loop, loop, context) for loop in streams], context)
    return folder


def _load_agents(settings: Online, policies: dict[int, PixelPolicy]) -> str:
    """Returns their name."""
    assert settings.agent
    condition = "debate" if settings.judge == "random" else "debate-trained-judge"
    with read_run(settings.agent) as run:
        meta = run.meta()
    if meta.get("setup", {}).get("job") != "pixel":
        raise InputError(f"{settings.agent} is not from `moot train pixel`.")
    for seed, policy in policies.items():
        load_trained(policy, settings.agent, arm_name(condition, seed), meta["setup"]["steps"])
    return agent_name(meta, condition)


def _early(images: Images) -> Images:
    return images[np.flatnonzero(images.labels < CLASSES // 2)]


def _stream(
    arenas: tuple[PixelArena, PixelArena],
    shift: int,
    settings: Online,
    name: str,
    seed: int,
    every: int,
    policy: PixelPolicy,
) -> TrainingLoop:
    def step_losses(step: int, _: np.random.Generator) -> Iterator[Tensor]:
        """Every interval gets the same images and as many updates, only later."""
        for waiting in range(step - every + 1, step + 1) if step % every == 0 else ():
            arena, rng = arenas[waiting > shift], np.random.default_rng([seed, waiting, 1])
            yield loss(arena.rules, policy, arena.batch(rng, IMAGES_A_STEP), rng)

    def measure(step: int) -> Figures:
        test = arenas[step > shift].test[: settings.limit or 2 * IMAGES_READ]
        return {"error": share(claims_of(policy, test.values) != test.labels, np.arange(len(test)))}

    return TrainingLoop(
        name, seed, policy, step_losses, settings.steps, RATE, measure, READINGS, steady=True
    )
