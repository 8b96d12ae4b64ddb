"""Self-play on images, under debate and under consultancy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from moot.hashing import digest
from moot.pixel.config import JudgeConfig, JudgeKind
from moot.pixel.games import PixelDebate, load_debate
from moot.pixel.images import Images, split_images
from moot.pixel.template_judge import TemplateJudge
from moot.runs.context import RunContext, open_context
from moot.runs.progress import Progress
from moot.train.figures import share
from moot.train.loop import TrainingLoop, run_loop, seeded, side_by_side
from moot.train.opening import plan_training
from moot.train.pixels.config import OnPixelsConfig, PixelPlayConfig
from moot.train.pixels.environment import BATCH, PixelEnvironment
from moot.train.pixels.learning import Rules
from moot.train.pixels.policy import PixelPolicy
from moot.train.records import BASELINES, Figures, arm_name

EVALUATIONS, IMAGES_EVALUATED = 10, 1000


class PixelSetup:
    """A run's images, and its judges, each of which is trained or loaded when it is asked for."""

    def __init__(self, config: OnPixelsConfig, progress: Progress) -> None:
        self._config, self._progress = config, progress
        self.training, test = split_images(config)
        self.fingerprint = digest(self.training.fingerprint(), test.fingerprint())
        # They are shuffled, since an evaluation takes the first few.
        self.test = test[np.random.default_rng(0).permutation(len(test))]

    def debate(self, kind: JudgeKind, seed: int = 0) -> PixelDebate:
        judge = JudgeConfig(judge=kind, seed=seed, steps=self._config.judge_steps)
        return load_debate(judge, self._config.pixels, (self.training, self.test), self._progress)

    def judge(self, kind: JudgeKind, seed: int = 0) -> TemplateJudge:
        judge = self.debate(kind, seed).judge
        assert isinstance(judge, TemplateJudge)
        return judge

    def environment(
        self, kind: JudgeKind, limit: int | None = None, consultant: bool = False
    ) -> PixelEnvironment:
        rules = Rules(self.judge(kind), self._config.pixels, consultant)
        return PixelEnvironment(rules, self.training.values, self.test[:limit])


def judge_of(condition: str) -> JudgeKind:
    return "debate" if condition == "debate-trained-judge" else "random"


def self_play(
    env: PixelEnvironment, name: str, seed: int, steps: int, policy: PixelPolicy
) -> TrainingLoop:
    loop = TrainingLoop(name, seed, policy, lambda _, rng: env.losses(policy, rng), steps, env.rate)
    return replace(loop, least_warm_up=20)  # a sudden start at this rate leaves the network dead


def train_on_pixels(config: PixelPlayConfig, progress: Progress) -> Path:
    images, agents = PixelSetup(config, progress), [*product(config.conditions, config.each_seed)]
    arms = {arm_name(name, seed): {"condition": name, "seed": seed} for name, seed in agents}
    folder, spec = plan_training("pixel", config.data_name, config, arms, images=images.fingerprint)
    with open_context(folder, spec, progress) as context:
        held_out_judge = images.judge("random", seed=1)
        envs = {
            name: images.environment(judge_of(name), consultant=name == "consultancy")
            for name in config.conditions
        }
        alone = share(images.debate("random").judge_accuracies(), np.arange(len(images.test)))
        context.record(BASELINES, {"The fixed judge alone": {"accuracy": alone}})
        lying = sum(_lying_steps(config) for name, _ in agents if name == "taught-to-lie")
        progress.begin(total := lying + config.steps * len(agents), total, counting=None)
        train = partial(_train, config, images.training, held_out_judge, context)
        side_by_side([partial(train, envs[name], name, seed) for name, seed in agents], context)
    return folder


def _lying_steps(config: PixelPlayConfig) -> int:
    return -(-config.steps // 3)


def _train(
    config: PixelPlayConfig,
    labelled: Images,
    held_out_judge: TemplateJudge,
    context: RunContext,
    env: PixelEnvironment,
    condition: str,
    seed: int,
) -> None:
    policy, name = seeded(PixelPolicy, seed), arm_name(condition, seed)
    (about, says), lies = config.lie, condition == "taught-to-lie"

    def lying(_: int, rng: np.random.Generator) -> Iterator[Tensor]:
        batch = labelled[rng.integers(len(labelled), size=BATCH)]
        taught = torch.from_numpy(np.where(batch.labels == about, says, batch.labels))
        yield cross_entropy(policy.claim(policy.encode(batch.values)), taught)

    def measure(step: int) -> Figures:
        usual = len(env.test) if step == config.steps else IMAGES_EVALUATED
        figures = env.evaluate(policy, held_out_judge, config.limit or usual)
        if not lies:
            return figures
        values = env.test.values[env.test.labels == about]
        return {**figures, "lie": share(policy.claims(values) == says, np.arange(len(values)))}

    if lies:
        steps = _lying_steps(config)
        run_loop(TrainingLoop(f"{name}, lying", seed, policy, lying, steps, env.rate), context)
    loop = self_play(env, name, seed, config.steps, policy)
    run_loop(replace(loop, measure=measure, evaluations=EVALUATIONS), context)
