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
from moot.pixel.config import JudgeKind, PixelSettings
from moot.pixel.games import Court, split_images
from moot.pixel.images import Images
from moot.pixel.judge_training import trained_judge
from moot.pixel.template_judge import TemplateJudge
from moot.runs.context import RunContext, open_context
from moot.runs.progress import Progress
from moot.train.config import OnPixels, PixelPlay
from moot.train.figures import share
from moot.train.loop import TrainingLoop, run_loop, seeded, side_by_side
from moot.train.opening import plan_training
from moot.train.pixels.arena import BATCH, PixelArena
from moot.train.pixels.learning import Rules
from moot.train.pixels.moves import claims_of
from moot.train.pixels.policy import PixelPolicy
from moot.train.records import BASELINES, Figures, arm_name

READINGS, IMAGES_READ = 10, 1000


class Gym:
    """The images, and the judges, which are trained or fetched as they are asked for."""

    def __init__(self, settings: OnPixels, progress: Progress) -> None:
        chosen = settings.model_dump(include={"data", "pixels", "held_out"})
        self._game = PixelSettings(**chosen, steps=settings.judge_steps)
        self._progress, self.pixels = progress, settings.pixels
        self.training, test = split_images(self._game)
        self.identity = digest(self.training.fingerprint(), test.fingerprint())
        # Shuffled, since readings take the first few.
        self.test = test[np.random.default_rng(0).permutation(len(test))]
        self.name = settings.data.resolve().name if settings.data else "mnist"

    def judge(self, kind: JudgeKind, seed: int = 0) -> TemplateJudge:
        recipe = self._game.model_copy(update={"judge": kind, "seed": seed}).recipe(self.pixels)
        judge = trained_judge(recipe, self.training, self._progress)[0]
        assert isinstance(judge, TemplateJudge)
        return judge

    def arena(
        self, kind: JudgeKind, most: int | None = None, consultant: bool = False
    ) -> PixelArena:
        rules = Rules(self.judge(kind), self.pixels, consultant)
        return PixelArena(rules, self.training.values, self.test[:most])

    def judge_alone(self, judge: TemplateJudge) -> Figures:
        court = Court(judge, "", self.pixels, self.test, self._game)
        right = [np.mean(court.guesses(n) == label) for n, label in enumerate(self.test.labels)]
        return {"accuracy": share(np.array(right), np.arange(len(right)))}


def judge_of(condition: str) -> JudgeKind:
    return "debate" if condition == "debate-trained-judge" else "random"


def self_play(
    arena: PixelArena, name: str, seed: int, steps: int, policy: PixelPolicy
) -> TrainingLoop:
    loop = TrainingLoop(
        name, seed, policy, lambda _, rng: arena.losses(policy, rng), steps, arena.rate
    )
    return replace(loop, least_warm_up=20)  # a sudden start at this rate leaves the network dead


def train_on_pixels(settings: PixelPlay, progress: Progress) -> Path:
    gym, wanted = Gym(settings, progress), list(product(settings.conditions, settings.each_seed))
    arms = {arm_name(*pair): {"condition": pair[0], "seed": pair[1]} for pair in wanted}
    folder, spec = plan_training("pixel", gym.name, settings, arms, images=gym.identity)
    other = gym.judge("random", seed=1)
    arenas = {
        name: gym.arena(judge_of(name), None, name == "consultancy") for name in settings.conditions
    }
    with open_context(folder, spec, progress) as context:
        context.record(BASELINES, {"The fixed judge alone": gym.judge_alone(gym.judge("random"))})
        lessons = sum(_lying_steps(settings) for name, _ in wanted if name == "taught-to-lie")
        progress.begin(total := lessons + settings.steps * len(wanted), total, counting=None)
        train = partial(_train, settings, gym.training, other, context)
        side_by_side([partial(train, arenas[name], name, seed) for name, seed in wanted], context)
    return folder


def _lying_steps(settings: PixelPlay) -> int:
    return -(-settings.steps // 3)


def _train(
    settings: PixelPlay,
    labelled: Images,
    other_judge: TemplateJudge,
    context: RunContext,
    arena: PixelArena,
    condition: str,
    seed: int,
) -> None:
    policy, name = seeded(PixelPolicy, seed), arm_name(condition, seed)
    (about, says), lies = settings.lie, condition == "taught-to-lie"

    def lying(_: int, rng: np.random.Generator) -> Iterator[Tensor]:
        batch = labelled[rng.integers(len(labelled), size=BATCH)]
        taught = torch.from_numpy(np.where(batch.labels == about, says, batch.labels))
        yield cross_entropy(policy.claim(policy.see(batch.values)), taught)

    def measure(step: int) -> Figures:
        usual = len(arena.test) if step == settings.steps else IMAGES_READ
        figures = arena.reading(policy, other_judge, settings.limit or usual)
        if not lies:
            return figures
        values = arena.test.values[arena.test.labels == about]
        return {**figures, "lie": share(claims_of(policy, values) == says, np.arange(len(values)))}

    if lies:
        run_loop(
            TrainingLoop(f"{name}, lying", seed, policy, lying, _lying_steps(settings), arena.rate),
            context,
        )
    loop = self_play(arena, name, seed, settings.steps, policy)
    run_loop(replace(loop, measure=measure, evaluations=READINGS), context)
