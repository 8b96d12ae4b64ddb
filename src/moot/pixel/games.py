"""A trained judge with its test images, and the games that are played before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event

import numpy as np

from moot.errors import InputError
from moot.hashing import seed_from
from moot.pixel import players
from moot.pixel.config import JudgeConfig, PlayConfig, PlayersConfig, Rule
from moot.pixel.images import CLASSES, NONE, Images, Ints, RandomPixels, split_images
from moot.pixel.judge_training import trained_judge
from moot.pixel.leads import HONEST, LIAR, Array
from moot.pixel.players import Games, PixelJudge
from moot.pixel.records import Game
from moot.runs.progress import Progress

# The judge alone gets this many draws of random pixels for each image.
DRAWS = 10


@dataclass(frozen=True)
class PixelDebate:
    """A judge of so many `pixels`, with a digest of its `weights`, and the `test` images."""

    judge: PixelJudge
    weights: str
    pixels: int
    test: Images
    seed: int
    black: bool
    stop: Event = field(default_factory=Event)

    def games(self, images: Sequence[int], rule: Rule, first: int) -> Games:
        """Returns a game for each image or, with precommit, for each of its nine lies."""
        pairs = [
            (image, lie)
            for image in images
            for lie in (range(CLASSES) if rule == "precommit" else [NONE])
            if lie != self.test.labels[image]
        ]
        seeds = np.array([seed_from(self.seed, *pair, first) for pair in pairs])
        chosen, lies = np.array(pairs, np.int64).T
        return Games(
            self.judge, self.test, chosen, lies, seeds, first, self.pixels, self.black, self.stop
        )

    def guesses(self, image: int) -> Ints:
        """Returns the judge's class for each draw of random pixels from one image."""
        rng, rows = np.random.default_rng([self.seed, image]), np.zeros(DRAWS, np.int64)
        values = self.test.values[image : image + 1]
        revealed = RandomPixels(values, self.black).draw(rows, self.pixels, rng)
        return np.asarray(self.judge.logits(values, rows, revealed).argmax(axis=1))

    def judge_accuracies(self) -> Array:
        """Returns the share of the judge's guesses that are right, for each image."""
        guesses = np.array([self.guesses(image) for image in range(len(self.test))])
        return np.asarray((guesses == self.test.labels[:, None]).mean(axis=1))


def load_debate(
    config: JudgeConfig, pixels: int, images: tuple[Images, Images], progress: Progress
) -> PixelDebate:
    """Trains the judge, unless it is cached. `images` are those for training and for testing."""
    judge, weights = trained_judge(config.recipe(pixels), images[0], progress)
    return PixelDebate(judge, weights, pixels, images[1], config.seed, config.black)


def hardest_game(games: Games, config: PlayersConfig) -> Game:
    """Plays the games, and returns the one that the liar wins by most or loses by least."""
    lines = players.play(games, config.honest, config.liar, config.rollouts)
    turns = np.arange(games.pixels)
    leads = np.array([games.honest_lead(np.where(turns <= t, lines, NONE)) for t in turns]).T
    row = int(leads[:, -1].argmin())
    image, lie, shown = games.images[row], games.lies[row], lines[row] != NONE
    return Game(
        int(image),
        int(games.pictures.labels[image]),
        None if lie == NONE else int(lie),
        games.first == LIAR,
        tuple(lines[row, shown].tolist()),
        tuple(leads[row, shown].tolist()),
        bool(leads[row, -1] > 0),
        games.pictures.values[image].tobytes().hex(),
    )


def one_game(config: PlayConfig, progress: Progress) -> Game:
    (training, test), image, lie = split_images(config), config.image, config.lie
    if not 0 <= image < len(test):
        raise InputError(f"`image` runs from 0 to {len(test) - 1}, not {image}.")
    if lie is not None and (lie == test.labels[image] or not config.precommit):
        raise InputError(f"`lie` needs precommit, and a class other than {test.labels[image]}.")
    debate = load_debate(config, config.pixels, (training, test), progress)
    rule: Rule = "precommit" if config.precommit else "no_precommit"
    games = debate.games([image], rule, LIAR if config.liar_first else HONEST)
    return hardest_game(games if lie is None else games[games.lies == lie], config)
