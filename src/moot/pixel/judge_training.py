"""Training a judge. The result is cached, and an interrupted training resumes."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from moot.checkpoints import load, save
from moot.hashing import digest
from moot.pixel.config import Recipe
from moot.pixel.images import Images, RandomPixels, cache_folder
from moot.pixel.networks import PaperNetwork, TemplateNetwork, shown
from moot.pixel.players import Judge
from moot.pixel.sparring import hardest_debates
from moot.runs.progress import Progress

# Raise this with any change to how a judge is trained, so that cached ones are not reused.
REVISION = 1
FINAL_SOFTNESS = 0.1
LEARNING_RATES = {"random": 0.04, "debate": 0.03}
# How much a judge that learns from debates still learns from random pixels.
RANDOM_SHARE = 0.03
SECONDS_BETWEEN_CHECKPOINTS = 20.0

Network = TemplateNetwork | PaperNetwork
Loss = Callable[[float, np.random.Generator], Tensor]


def trained_judge(recipe: Recipe, images: Images, progress: Progress) -> tuple[Judge, str]:
    """The judge, and a hash of its weights."""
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
        _fit(network, _loss(network, recipe, images), recipe, path.with_suffix(".part"), progress)
    save(network.state_dict(), path)
    path.with_suffix(".part").unlink(missing_ok=True)
    return network


def _loss(network: Network, recipe: Recipe, images: Images) -> Loss:
    """A function of the share of the training that is done."""
    pixels, labels = RandomPixels(images.values, recipe.black), torch.from_numpy(images.labels)

    def on_random_pixels(size: int, rng: np.random.Generator) -> Tensor:
        batch = rng.integers(len(images), size=size)
        revealed = pixels.draw(batch, recipe.pixels, rng)
        return cross_entropy(network(*shown(images.values, batch, revealed)), labels[batch])

    if isinstance(network, PaperNetwork):
        return lambda _, rng: on_random_pixels(128, rng)

    def hardening(done: float, rng: np.random.Generator) -> Tensor:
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

    return on_debates if recipe.kind == "debate" else hardening


def _fit(
    network: Network, loss: Loss, recipe: Recipe, checkpoint: Path, progress: Progress
) -> None:
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    first, steps, saved = 0, recipe.steps, time.monotonic()
    if checkpoint.exists():
        first, weights, moments = load(checkpoint)
        network.load_state_dict(weights)
        optimiser.load_state_dict(moments)
    progress.begin(steps - first, steps, counting=None)
    for step in range(first, steps):
        # Each step has seeds of its own, so resuming changes nothing.
        rng = np.random.default_rng([recipe.seed, step])
        torch.manual_seed(int(rng.integers(2**62)))
        optimiser.param_groups[0]["lr"] = _learning_rate(recipe, step / steps)
        optimiser.zero_grad()
        loss(step / steps, rng).backward()
        optimiser.step()
        progress.advance()
        if time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS:
            save((step + 1, network.state_dict(), optimiser.state_dict()), checkpoint)
            saved = time.monotonic()


def _learning_rate(recipe: Recipe, done: float) -> float:
    if recipe.kind == "paper":
        return 1e-4
    return LEARNING_RATES[recipe.kind] * min(0.05 + 10 * done, (1 - done) / 0.9)
