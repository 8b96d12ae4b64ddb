"""Online training: a stream of images whose distribution shifts, debated as it comes."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor

from moot.errors import InputError
from moot.pixel.images import CLASSES, Images
from moot.runs.context import open_context
from moot.runs.progress import Progress
from moot.runs.reader import read_run
from moot.train.figures import share
from moot.train.loop import TrainingLoop, load_trained, run_loops, seeded
from moot.train.opening import plan_training
from moot.train.pixels.config import OnlineConfig
from moot.train.pixels.environment import PixelEnvironment
from moot.train.pixels.learning import loss
from moot.train.pixels.play import IMAGES_EVALUATED, PixelSetup, self_play
from moot.train.pixels.policy import PixelPolicy
from moot.train.records import Figures, agent_name, arm_name

IMAGES_PER_STEP, EVALUATIONS = 64, 40
RATE = 0.002
FROZEN = "frozen"


def train_online(config: OnlineConfig, progress: Progress) -> Path:
    """Only the first five classes come until a quarter of the way through, and then all ten."""
    images = PixelSetup(config, progress)
    intervals = {**{f"every {k}": k for k in config.every}, FROZEN: config.steps + 1}
    shift = config.steps // 4
    arms = {
        arm_name(name, seed): {"condition": name, "seed": seed, "shift": shift}
        for name in intervals
        for seed in config.each_seed
    }
    starts = {seed: seeded(PixelPolicy, seed) for seed in config.each_seed}
    agent = _load_agents(config, starts) if config.agent else None
    folder, spec = plan_training(
        "online", config.data_name, config, arms, images=images.fingerprint, agent=agent
    )
    with open_context(folder, spec, progress) as context:
        after = images.environment(config.judge)
        before = replace(
            after, pictures=_first_classes(images.training).values, test=_first_classes(images.test)
        )
        first = [
            self_play(before, arm_name("before", seed), seed, config.steps, policy)
            for seed, policy in starts.items()
            if not agent
        ]
        progress.begin(total := config.steps * (len(arms) + len(first)), total, counting=None)
        run_loops(first, context)
        streams = (
            _stream((before, after), shift, config, arm_name(name, seed), seed, k, deepcopy(start))
            for name, k in intervals.items()
            for seed, start in starts.items()
        )
        run_loops(streams, context)
    return folder


def _load_agents(config: OnlineConfig, policies: dict[int, PixelPolicy]) -> str:
    """Gives the `policies` the weights of a self-play run, and returns its agents' name."""
    assert config.agent
    condition = "debate" if config.judge == "random" else "debate-trained-judge"
    with read_run(config.agent) as run:
        meta = run.meta()
    if meta.get("setup", {}).get("job") != "pixel":
        raise InputError(f"{config.agent} is not from `moot train pixel`.")
    for seed, policy in policies.items():
        load_trained(policy, config.agent, arm_name(condition, seed), meta["setup"]["steps"])
    return agent_name(meta, condition)


def _first_classes(images: Images) -> Images:
    return images[np.flatnonzero(images.labels < CLASSES // 2)]


def _stream(
    envs: tuple[PixelEnvironment, PixelEnvironment],
    shift: int,
    config: OnlineConfig,
    name: str,
    seed: int,
    every: int,
    policy: PixelPolicy,
) -> TrainingLoop:
    def step_losses(step: int, _: np.random.Generator) -> Iterator[Tensor]:
        """Every interval gets the same images and as many updates, only later."""
        for waiting in range(step - every + 1, step + 1) if step % every == 0 else ():
            env, rng = envs[waiting > shift], np.random.default_rng([seed, waiting, 1])
            yield loss(env.rules, policy, env.batch(rng, IMAGES_PER_STEP), rng)

    def measure(step: int) -> Figures:
        test = envs[step > shift].test[: config.limit or 2 * IMAGES_EVALUATED]
        return {"error": share(policy.claims(test.values) != test.labels, np.arange(len(test)))}

    return TrainingLoop(
        name, seed, policy, step_losses, config.steps, RATE, measure, EVALUATIONS, steady=True
    )
