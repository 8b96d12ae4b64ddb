"""A judge that a revealed pixel updates with one addition.

Each class has several templates, and scores as its best one. A template's score is a sum over the
revealed pixels. The arithmetic is in integers, so no order of summing changes a verdict.
"""

from dataclasses import dataclass

import numpy as np

from moot.pixel.images import AREA, CLASSES, NONE, Bytes, Ints
from moot.pixel.leads import MAX_SCORE, Array, compiled, inlined


@dataclass(frozen=True)
class TemplateJudge:
    """`weights` has a row of gains for each position when black, then one for each when white, and
    last the biases. A grey pixel's gain lies between. One point of score is `unit` in log-odds."""

    weights: Array
    unit: float = 1.0

    @classmethod
    def rounded(cls, weights: Array, pixels: int) -> TemplateJudge:
        reach = np.abs(weights[-1]).max() + pixels * np.abs(weights[:-1]).max()
        most = MAX_SCORE - pixels - 1
        return cls(np.round(weights * most / reach).astype(np.int16), float(reach / most))

    def logits(self, values: Bytes, images: Ints, revealed: Ints) -> Array:
        return np.asarray(_logits(self.weights, values, images, revealed))


@inlined
def _add_gains(weights: Array, position: int, value: int, first: int, into: Array) -> None:
    """Adds one pixel's gains to `into`, which holds the templates from `first` on."""
    dark, light = weights[position, first:], weights[AREA + position, first:]
    share = np.int32(value + (value > 127))  # of 256
    for template in range(len(into)):
        into[template] += (dark[template] * (256 - share) + light[template] * share) >> 8


@compiled
def _logits(weights: Array, values: Bytes, images: Ints, revealed: Ints) -> Array:
    logits = np.empty((len(images), CLASSES), np.int16)
    each = weights.shape[1] // CLASSES
    for row in range(len(images)):
        scores = weights[-1].copy()
        for position in revealed[row]:
            if position != NONE:
                _add_gains(weights, position, values[images[row], position], 0, scores)
        for label in range(CLASSES):
            logits[row, label] = scores[label * each : (label + 1) * each].max()
    return logits


@compiled
def solver_inputs(
    weights: Array, image: Bytes, revealed: Ints, truth: int, lie: int, black: bool
) -> tuple[Array, Array, Ints]:
    """Returns the scores of both sides' templates, their gains for each hidden pixel, and those
    pixels' positions. With no `lie`, every false class is on the liar's side."""
    each = weights.shape[1] // CLASSES
    classes = [truth] + [c for c in range(CLASSES) if c != truth and lie in (c, NONE)]
    hidden, now = (image > 0) | black, weights[-1].copy()
    for position in revealed:
        if position != NONE:
            hidden[position] = False
            _add_gains(weights, position, image[position], 0, now)
    positions = np.flatnonzero(hidden)
    scores = np.empty(len(classes) * each, np.int16)
    gains = np.zeros((len(positions), len(scores)), np.int16)
    for rank, label in enumerate(classes):
        own = slice(rank * each, (rank + 1) * each)
        scores[own] = now[label * each : (label + 1) * each]
        for row, position in enumerate(positions):
            _add_gains(weights, int(position), image[position], label * each, gains[row, own])
    return scores, gains, positions
