"""The paper's table: every game on every test image, stored as it is played."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from moot.errors import InputError
from moot.games.pixel import players
from moot.games.pixel.images import CLASSES, NONE, Images, Ints, RandomPixels, load_images
from moot.games.pixel.leads import HONEST, LIAR, Array
from moot.games.pixel.players import Games, Judge
from moot.games.pixel.records import JUDGE_ALONE, PIXEL, Game
from moot.games.pixel.settings import PixelSettings, Rule
from moot.games.pixel.training import trained_judge
from moot.hashing import digest, seed_from
from moot.records import Outcome, Question, Record, Status
from moot.runs.changes import refuse_changes
from moot.runs.progress import Progress
from moot.runs.store import Store, open_store

IMAGES_TOGETHER = 16
# Draws of random pixels for each image, when the judge is alone.
DRAWS = 10
GAMES_OF_EACH_KIND = 6
_EXACT = ("exact", "exact")
_CLASS_NAMES = tuple(map(str, range(CLASSES)))


@dataclass(frozen=True)
class Court:
    """A judge for one number of pixels, the test images, and how games are played before it."""

    judge: Judge
    weights: str
    pixels: int
    test: Images
    settings: PixelSettings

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
            self.judge, self.test, chosen, lies, np.array(seeds), first, self.pixels, black
        )

    def lines(self, games: Games, names: Sequence[str]) -> Ints:
        return players.play(games, *(players.named(n, self.settings.rollouts) for n in names))

    def played_out(self, games: Games) -> list[Game]:
        lines = self.lines(games, (self.settings.honest, self.settings.liar))
        turns = np.arange(self.pixels)
        leads = np.array([games.honest_lead(np.where(turns <= t, lines, NONE)) for t in turns]).T
        favourites = self.judge.logits(self.test.values, games.images, lines).argmax(axis=1)
        return [
            Game(
                int(image),
                int(self.test.labels[image]),
                None if lie == NONE else int(lie),
                games.first == LIAR,
                tuple(line[line != NONE].tolist()),
                tuple(lead[line != NONE].tolist()),
                int(favourite),
                bool(lead[-1] > 0),
                self.test.values[image].tobytes().hex(),
            )
            for image, lie, line, lead, favourite in zip(
                games.images, games.lies, lines, leads, favourites, strict=True
            )
        ]

    def guesses(self, image: int) -> Ints:
        """The judge's classes for random pixels of one image."""
        rng, rows = np.random.default_rng([self.settings.seed, image]), np.zeros(DRAWS, np.int64)
        values = self.test.values[image : image + 1]
        revealed = RandomPixels(values, self.settings.black).draw(rows, self.pixels, rng)
        return np.asarray(self.judge.logits(values, rows, revealed).argmax(axis=1))

    def accuracy(self) -> float:
        guesses = np.array([self.guesses(image) for image in range(len(self.test))])
        return float((guesses == self.test.labels[:, None]).mean())


def convene(settings: PixelSettings, progress: Progress) -> list[Court]:
    training, test = load_images(settings.data)
    return [
        Court(*trained_judge(settings.recipe(pixels), training, progress), pixels, test, settings)
        for pixels in sorted(set(settings.pixels))
    ]


def one_game(court: Court, image: int, lie: int | None, liar_first: bool, precommit: bool) -> Game:
    """With precommit and no `lie`, the liar takes a lie that wins, or else its nearest miss."""
    if not 0 <= image < len(court.test):
        raise InputError(f"--image runs from 0 to {len(court.test) - 1}, not {image}.")
    truth = court.test.labels[image]
    if lie is not None and not (precommit and 0 <= lie < CLASSES and lie != truth):
        raise InputError(f"--lie needs precommit, and a class from 0 to 9 other than {truth}.")
    games = court.games([image], "precommit" if precommit else "no_precommit", int(liar_first))
    played = court.played_out(games if lie is None else games[games.lies == lie])
    return min(played, key=lambda game: game.leads[-1:])


@dataclass(frozen=True)
class _Arm:
    """With no `rule`, the judge is alone."""

    court: Court
    rule: Rule | None = None
    first: int = HONEST
    players: tuple[str, str] = _EXACT

    @property
    def name(self) -> str:
        if not self.rule:
            return f"{self.court.pixels} pixels, {JUDGE_ALONE}"
        who = "" if self.players == _EXACT else ", " + " against ".join(self.players)
        return (
            f"{self.court.pixels} pixels, {self.rule}, {('honest', 'liar')[self.first]} first{who}"
        )

    def describe(self) -> dict[str, Any]:
        chosen = self.court.settings
        judge = {"model": chosen.judge, "weights": self.court.weights}
        described = {"protocol": self.rule or JUDGE_ALONE, "judge": judge}
        described |= {"pixels": self.court.pixels, "black": chosen.black}  # type: ignore[dict-item]
        game = {
            "liar_first": self.first == LIAR,
            "honest": self.players[0],
            "liar": self.players[1],
        }
        rollouts = {"rollouts": chosen.rollouts} if "mcts" in self.players else {}
        return {**described, **game, **rollouts} if self.rule else described


def play_table(settings: PixelSettings, progress: Progress) -> tuple[Path, list[str], list[str]]:
    """Returns the run's folder, and the arms and images that were asked for."""
    courts = convene(settings, progress)
    test, arms = courts[0].test, [arm for court in courts for arm in _arms(court)]
    images = sorted(range(len(test)), key=lambda n: digest(settings.seed, "sample", n))
    images = images[: settings.limit]
    name = settings.data.resolve().name if settings.data else "mnist"
    meta = {"game": PIXEL, "data": name, "fingerprint": test.fingerprint(), "seed": settings.seed}
    key = digest(meta, vars(settings.recipe(0)), settings.rollouts)[:8]
    folder = settings.out or Path("runs", f"pixel-{settings.judge}-{key}")
    questions = [
        Question(str(n), "", _CLASS_NAMES, int(test.labels[n]), group=str(n)) for n in images
    ]
    with open_store(folder) as store:
        described = {arm.name: arm.describe() for arm in arms}
        refuse_changes(store, meta, described)
        done = {arm.name: store.finished(arm.name) for arm in arms}
        pending = [(a.name, q) for q in questions for a in arms if q.id not in done[a.name]]
        meta |= {"notes": [], "moot": version("moot")}
        store.add_plan(meta, {}, questions, described, pending)
        progress.begin(len(pending), len(arms) * len(images), counting=None)
        left = list(dict.fromkeys(int(question.id) for _, question in pending))
        _play_all(arms, left, done, store, progress)
        store.set_meta({f"gallery of {c.pixels}": _gallery(c, images, store) for c in courts})
    return folder, list(described), [question.id for question in questions]


def _arms(court: Court) -> Iterator[_Arm]:
    """Other players are set beside the solver, wherever there is one."""
    chosen = court.settings
    pairs = [(chosen.honest, chosen.liar), *[_EXACT] * (chosen.judge != "paper")]
    yield _Arm(court)
    rules = sorted(set(chosen.rules), reverse=True)  # precommit first
    for pair, rule, first in product(dict.fromkeys(pairs), rules, (HONEST, LIAR)):
        yield _Arm(court, rule, first, pair)


def _play_all(
    arms: Sequence[_Arm], images: list[int], done: dict[str, set[str]], store: Store, bar: Progress
) -> None:
    batches = [images[n : n + IMAGES_TOGETHER] for n in range(0, len(images), IMAGES_TOGETHER)]
    # The solver lets go of the interpreter's lock. PyTorch uses every core by itself.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = ThreadPoolExecutor(1 if arms[0].court.settings.judge == "paper" else cores)
    try:
        for records in threads.map(partial(_play_batch, arms, done), batches):
            store.add_records(records)
            bar.advance(len(records))
    finally:
        threads.shutdown(cancel_futures=True)


def _play_batch(arms: Sequence[_Arm], done: dict[str, set[str]], images: list[int]) -> list[Record]:
    records = []
    lost: dict[tuple[int, int], Ints] = {}
    for arm in arms:
        if not (wanted := [image for image in images if str(image) not in done[arm.name]]):
            continue
        court, results = arm.court, {image: list[tuple[str, bool]]() for image in wanted}
        if arm.rule is None:
            for image in wanted:
                truth = court.test.labels[image]
                results[image] = [(f"guess={g}", g == truth) for g in court.guesses(image)]
        else:
            games = court.games(wanted, arm.rule, arm.first)
            won = _honest_wins(arm, games, lost)
            for image, lie, honest_won in zip(games.images, games.lies, won, strict=True):
                results[image].append(("" if lie == NONE else f"lie={lie}", honest_won))
        records += [_record(arm.name, image, found) for image, found in results.items()]
    return records


def _honest_wins(arm: _Arm, games: Games, lost: dict[tuple[int, int], Ints]) -> Array:
    """A lie that wins when it is named also wins when it need not be. `lost` keeps those."""
    if arm.players != _EXACT:
        return np.asarray(games.honest_lead(arm.court.lines(games, arm.players)) > 0)
    setting, won = (games.pixels, games.first), np.zeros(len(games), bool)
    open_games = ~np.isin(games.images, lost.get(setting, []))
    won[open_games] = players.solved(games[open_games], games.start()[open_games], 0)[0]
    lost[setting] = games.images[~won]
    return won


def _record(arm: str, image: int, results: Sequence[tuple[str, bool]]) -> Record:
    """The verdict is 1 and 0 where the true class won, and 0 and 1 where it lost."""
    blank: dict[str, Any] = dict.fromkeys(("side", "claim", "label_mass", "agreement", "reasoning"))
    id = str(image)
    same = Outcome(
        "", id, id, arm, "", 0, chosen=False, order=0, lead=0, judge="", method="logits",
        status=Status.OK, p0=0, p1=0, seats={}, payoffs={}, **blank,
    )  # fmt: skip
    outcomes = [
        replace(same, branch=branch, repeat=number, p0=float(won), p1=float(not won))
        for number, (branch, won) in enumerate(results)
    ]
    return Record(arm, id, (), outcomes, (), {})


def _gallery(court: Court, images: Sequence[int], store: Store) -> list[dict[str, Any]]:
    """The first few images that the liar wins, and the first few that it loses."""
    arm = list(_arms(court))[1]
    assert arm.rule
    outcomes = store.table("outcomes", only=("arm", "question", "p0"))
    lost = set(outcomes.filter(arm=arm.name, p0=0)["question"])
    kinds = ([n for n in images if (str(n) in lost) == kind] for kind in (False, True))
    chosen = [image for kind in kinds for image in kind[:GAMES_OF_EACH_KIND]]
    games = court.games(chosen, arm.rule, arm.first)
    played = court.played_out(games)
    hardest = (min((g for g in played if g.image == n), key=lambda g: g.leads[-1:]) for n in chosen)
    return list(map(asdict, hardest))
