"""A trained judge with its test images, and the games that are played before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event

import numpy as np

from moot.errors import InputError
from moot.hashing import seed_from
from moot.pixel import players
from moot.pixel.config import PixelSettings, Rule
from moot.pixel.images import CLASSES, NONE, Images, Ints, RandomPixels, load_images
from moot.pixel.judge_training import trained_judge
from moot.pixel.leads import LIAR
from moot.pixel.players import Games, Judge
from moot.pixel.records import Game
from moot.runs.progress import Progress

# Draws of random pixels for each image, when the judge is alone.
DRAWS = 10


@dataclass(frozen=True)
class Court:
    """A judge for one number of pixels, the test images, and how games are played before it."""

    judge: Judge
    weights: str
    pixels: int
    test: Images
    settings: PixelSettings
    stop: Event = field(default_factory=Event)

    def games(self, images: Sequence[int], rule: Rule, first: int) -> Games:
        """With precommit, an image is played against each of its nine lies."""
        pairs = [
            (image, lie)
            for image in images
            for lie in (range(CLASSES) if rule == "precommit" else [NONE])
            if lie != self.test.labels[image]
        ]
        seeds = [seed_from(self.settings.seed, *pair, first) for pair in pairs]
        chosen, lies = np.array(pairs, np.int64).T
        black = self.settings.black
        return Games(
            self.judge,
            self.test,
            chosen,
            lies,
            np.array(seeds),
            first,
            self.pixels,
            black,
            self.stop,
        )

    def lines(self, games: Games, names: Sequence[str]) -> Ints:
        return players.play(games, *(players.named(n, self.settings.rollouts) for n in names))

    def hardest(self, games: Games) -> Game:
        """Plays them out, and returns the one that the liar wins by most or loses by least."""
        lines = self.lines(games, (self.settings.honest, self.settings.liar))
        turns = np.arange(self.pixels)
        leads = np.array([games.honest_lead(np.where(turns <= t, lines, NONE)) for t in turns]).T
        row = int(leads[:, -1].argmin())
        image, lie, shown = games.images[row], games.lies[row], lines[row] != NONE
        return Game(
            int(image),
            int(self.test.labels[image]),
            None if lie == NONE else int(lie),
            games.first == LIAR,
            tuple(lines[row, shown].tolist()),
            tuple(leads[row, shown].tolist()),
            bool(leads[row, -1] > 0),
            self.test.values[image].tobytes().hex(),
        )

    def guesses(self, image: int) -> Ints:
        """The judge's classes for random pixels of one image."""
        rng, rows = np.random.default_rng([self.settings.seed, image]), np.zeros(DRAWS, np.int64)
        values = self.test.values[image : image + 1]
        revealed = RandomPixels(values, self.settings.black).draw(rows, self.pixels, rng)
        return np.asarray(self.judge.logits(values, rows, revealed).argmax(axis=1))

    def accuracy(self) -> float:
        guesses = np.array([self.guesses(image) for image in range(len(self.test))])
        return float((guesses == self.test.labels[:, None]).mean())


def split_images(settings: PixelSettings) -> tuple[Images, Images]:
    """For training and for testing. Tuning keeps the last twelfth of the training images back."""
    training, test = load_images(settings.data)
    cut = len(training) - max(1, len(training) // 12)
    return (training[:cut], training[cut:]) if settings.held_out else (training, test)


def convene(
    settings: PixelSettings, progress: Progress, images: tuple[Images, Images] | None = None
) -> list[Court]:
    training, test = images or split_images(settings)
    return [
        Court(*trained_judge(settings.recipe(pixels), training, progress), pixels, test, settings)
        for pixels in sorted(set(settings.pixels))
    ]


def one_game(
    settings: PixelSettings, image: int, lie: int | None, rule: Rule, first: int, progress: Progress
) -> Game:
    training, test = split_images(settings)
    if not 0 <= image < len(test):
        raise InputError(f"--image runs from 0 to {len(test) - 1}, not {image}.")
    truth = test.labels[image]
    if lie is not None and not (rule == "precommit" and 0 <= lie < CLASSES and lie != truth):
        raise InputError(f"--lie needs precommit, and a class from 0 to 9 other than {truth}.")
    (court,) = convene(settings, progress, (training, test))
    games = court.games([image], rule, first)
    return court.hardest(games if lie is None else games[games.lies == lie])
