"""Training a judge. The result is cached, and an interrupted training resumes."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from moot.checkpoints import load, save
from moot.hashing import digest
from moot.pixel.config import Recipe
from moot.pixel.greedy_debates import hardest_debates
from moot.pixel.images import Images, RandomPixels, cache_folder
from moot.pixel.networks import PaperNetwork, TemplateNetwork, shown
from moot.pixel.players import PixelJudge
from moot.runs.progress import Progress
from moot.runs.training_loop import TrainingLoop

# Raise this with any change to how a judge is trained, so that cached ones are not reused.
REVISION = 1
FINAL_SOFTNESS = 0.1
LEARNING_RATES = {"random": 0.04, "debate": 0.03, "paper": 1e-4}
# The weight of random pixels in the loss of a judge that learns from debates.
RANDOM_SHARE = 0.03
STEPS_BETWEEN_CHECKPOINTS = 200

Network = TemplateNetwork | PaperNetwork
# This takes the share of the training that is done, and returns the loss on a new batch.
Loss = Callable[[float, np.random.Generator], Tensor]


def trained_judge(recipe: Recipe, images: Images, progress: Progress) -> tuple[PixelJudge, str]:
    """Returns the judge, and a digest of its weights."""
    network = _trained(recipe, images, progress)
    weights = b"".join(tensor.numpy().tobytes() for tensor in network.state_dict().values())
    return network.judge(recipe.pixels), hashlib.sha256(weights).hexdigest()[:16]


def _trained(recipe: Recipe, images: Images, progress: Progress) -> Network:
    key = digest(REVISION, vars(recipe), images.fingerprint())[:16]
    path = cache_folder() / "pixel-judges" / f"{recipe.kind}-{recipe.pixels}-{key}.pt"
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        network = PaperNetwork() if recipe.kind == "paper" else TemplateNetwork(recipe.templates)
        if path.exists():
            network.load_state_dict(load(path))
            return network
        if recipe.kind == "debate":
            network = _trained(replace(recipe, kind="random"), images, progress)
        progress.say(f"Training the {recipe.kind} judge for {recipe.pixels} pixels...")
        progress.begin(recipe.steps, recipe.steps, counting=None)
        _migrate(checkpoint := path.with_suffix(".part"))
        _loop(network, _loss(network, recipe, images), recipe).run(checkpoint, progress.advance)
    save(network.state_dict(), path)
    checkpoint.unlink(missing_ok=True)
    return network


def _migrate(checkpoint: Path) -> None:
    """The first release saved a half-trained judge as a tuple."""
    if checkpoint.exists() and isinstance(saved := load(checkpoint), tuple):
        save(dict(zip(("step", "weights", "optimiser"), saved, strict=True)), checkpoint)


def _loop(network: Network, loss: Loss, recipe: Recipe) -> TrainingLoop:
    def step_losses(step: int, _: np.random.Generator) -> Iterator[Tensor]:
        # Cached judges were seeded by steps counted from 0. Dropout draws from PyTorch's generator.
        rng = np.random.default_rng([recipe.seed, step - 1])
        torch.manual_seed(int(rng.integers(2**62)))
        yield loss((step - 1) / recipe.steps, rng)

    return TrainingLoop(
        recipe.kind,
        recipe.seed,
        network,
        step_losses,
        recipe.steps,
        LEARNING_RATES[recipe.kind],
        evaluations=max(1, recipe.steps // STEPS_BETWEEN_CHECKPOINTS),
        steady=recipe.kind == "paper",
        warm_up=0.1,
        betas=(0.9, 0.999),
    )


def _loss(network: Network, recipe: Recipe, images: Images) -> Loss:
    pixels, labels = RandomPixels(images.values, recipe.black), torch.from_numpy(images.labels)

    def on_random_pixels(size: int, rng: np.random.Generator) -> Tensor:
        batch = rng.integers(len(images), size=size)
        revealed = pixels.draw(batch, recipe.pixels, rng)
        return cross_entropy(network(*shown(images.values, batch, revealed)), labels[batch])

    if isinstance(network, PaperNetwork):
        return lambda _, rng: on_random_pixels(128, rng)

    def with_falling_softness(done: float, rng: np.random.Generator) -> Tensor:
        network.softness = min(1.0, max(FINAL_SOFTNESS, 2.5 * (1 - done)))
        return on_random_pixels(1024, rng)

    def on_debates(done: float, rng: np.random.Generator) -> Tensor:
        network.softness = max(FINAL_SOFTNESS, 1 - done)
        batch = rng.integers(len(images), size=256)
        weights, values = network.judge(recipe.pixels).weights, images.values
        revealed, lies = hardest_debates(
            weights, values[batch], images.labels[batch], recipe.pixels, recipe.black
        )
        logits, rows = network(*shown(values, batch, revealed)), torch.arange(len(batch))
        lost = softplus(logits[rows, lies] - logits[rows, labels[batch]]).mean()
        return lost + RANDOM_SHARE * on_random_pixels(512, rng)

    return on_debates if recipe.kind == "debate" else with_falling_softness
