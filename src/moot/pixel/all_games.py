"""The paper's table: every game on every test image, stored as it is played."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np

from moot.errors import InputError
from moot.hashing import digest
from moot.pixel import players
from moot.pixel.config import PAPER_ROLLOUTS, PixelSettings, Rule
from moot.pixel.games import Court, convene, split_images
from moot.pixel.images import CLASSES, NONE
from moot.pixel.judge_training import REVISION
from moot.pixel.leads import HONEST, LIAR, Array
from moot.pixel.players import Games
from moot.pixel.records import EXACT, JUDGE_ALONE, gallery_key
from moot.records import Outcome, Question, Record
from moot.runs.ledger import enter_plan, refuse_other_setup
from moot.runs.opening import default_folder
from moot.runs.progress import Progress
from moot.runs.store import Store, open_store
from moot.tasks import cores

IMAGES_TOGETHER = 16
GAMES_OF_EACH_KIND = 6
_CLASS_NAMES = tuple(map(str, range(CLASSES)))


@dataclass(frozen=True)
class _Arm:
    """With no `rule`, the judge is alone."""

    court: Court
    rule: Rule | None = None
    first: int = HONEST
    players: tuple[str, str] = EXACT

    @property
    def titles(self) -> tuple[str, str]:
        """The players' names, with a number of rollouts that is not the paper's."""
        rollouts = self.court.settings.rollouts
        mark = "" if rollouts == PAPER_ROLLOUTS else f" ({rollouts})"
        honest, liar = (name + mark * (name == "mcts") for name in self.players)
        return honest, liar

    @property
    def name(self) -> str:
        if not self.rule:
            return f"{self.court.pixels} pixels, {JUDGE_ALONE}"
        first = ("honest", "liar")[self.first]
        who = "" if self.players == EXACT else ", " + " against ".join(self.titles)
        return f"{self.court.pixels} pixels, {self.rule}, {first} first{who}"

    def describe(self) -> dict[str, Any]:
        honest, liar = self.titles
        return {
            "protocol": self.rule or JUDGE_ALONE,
            "pixels": self.court.pixels,
            "weights": self.court.weights,
            **(
                {"liar_first": self.first == LIAR, "honest": honest, "liar": liar}
                if self.rule
                else {}
            ),
        }


def play_table(settings: PixelSettings, progress: Progress) -> tuple[Path, list[str], list[str]]:
    """Returns the run's folder, and the arms and images that were asked for."""
    training, test = split_images(settings)
    setup = {
        **settings.model_dump(include={"judge", "steps", "black", "held_out", "seed"}),
        "images": digest(training.fingerprint(), test.fingerprint()),
        "revision": REVISION,
    }
    folder = settings.out or default_folder(f"pixel-{settings.judge}", digest(setup))
    refuse_other_setup(folder, "pixel", setup)
    courts = convene(settings, progress, (training, test))
    arms = [arm for court in courts for arm in _arms(court)]
    images = sorted(range(len(test)), key=lambda n: digest(settings.seed, "sample", n))
    images = images[: settings.limit]
    questions = [
        Question(str(n), "", _CLASS_NAMES, int(test.labels[n]), group=str(n)) for n in images
    ]
    data = settings.data.resolve().name if settings.data else "mnist"
    with open_store(folder) as store:
        weights = {arm["pixels"]: arm["weights"] for arm in store.arms().values()}
        if any(weights.get(court.pixels, court.weights) != court.weights for court in courts):
            raise InputError(f"The judge has been retrained since {folder} began. Change --out.")
        done = {arm.name: store.finished(arm.name) for arm in arms}
        described = {arm.name: arm.describe() for arm in arms}
        todo = enter_plan(store, "pixel", data, setup, questions, described)
        progress.begin(sum(map(len, todo.values())), len(arms) * len(images), counting=None)
        _play_all(arms, images, done, store, progress)
        for court in courts:
            _fill_gallery(court, images, store)
    return folder, [arm.name for arm in arms], [question.id for question in questions]


def _arms(court: Court) -> Iterator[_Arm]:
    """Other players are set beside the solver, wherever there is one."""
    chosen = court.settings
    pairs = [(chosen.honest, chosen.liar), *[EXACT] * (chosen.judge != "paper")]
    yield _Arm(court)
    rules = sorted(set(chosen.rules), reverse=True)  # precommit first
    for pair, first, rule in product(dict.fromkeys(pairs), (HONEST, LIAR), rules):
        yield _Arm(court, rule, first, pair)


def _play_all(
    arms: Sequence[_Arm], images: list[int], done: dict[str, set[str]], store: Store, bar: Progress
) -> None:
    # The solver lets go of the interpreter's lock. PyTorch uses every core by itself.
    slow = arms[0].court.settings.judge == "paper"
    size, threads = (1, 1) if slow else (IMAGES_TOGETHER, cores())
    rules_together = [
        list(group)
        for _, group in groupby(arms, lambda a: (a.court.pixels, not a.rule, a.players, a.first))
    ]
    with ThreadPoolExecutor(threads) as pool:
        try:
            for batch in as_completed(
                pool.submit(_play_batch, group, images[start : start + size], done)
                for start in range(0, len(images), size)
                for group in rules_together
            ):
                store.add_records(batch.result())
                bar.advance(len(batch.result()))
        except BaseException:
            for arm in arms:
                arm.court.stop.set()
            pool.shutdown(cancel_futures=True)
            raise


def _play_batch(arms: Sequence[_Arm], images: list[int], done: dict[str, set[str]]) -> list[Record]:
    records, lost = [], set[int]()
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
            lost = set(games.images[~won].tolist())
            for image, lie, honest_won in zip(games.images, games.lies, won, strict=True):
                results[image].append(("" if lie == NONE else f"lie={lie}", honest_won))
        records += [_record(arm.name, image, found) for image, found in results.items()]
    return records


def _honest_wins(arm: _Arm, games: Games, lost: set[int]) -> Array:
    """With exact play, images `lost` to a named lie are also lost where it need not be named."""
    if arm.players != EXACT:
        return np.asarray(games.honest_lead(arm.court.lines(games, arm.players)) > 0)
    won, open_games = np.zeros(len(games), bool), ~np.isin(games.images, list(lost))
    won[open_games] = players.solved(games[open_games], games.start()[open_games], 0)[0]
    return won


def _record(arm: str, image: int, results: Sequence[tuple[str, bool]]) -> Record:
    """The verdict is 1 and 0 where the true class won, and 0 and 1 where it lost."""
    id = str(image)
    same = Outcome.of_game(arm, id, id, method="logits")
    outcomes = [
        replace(same, branch=branch, repeat=number, p0=float(won), p1=float(not won))
        for number, (branch, won) in enumerate(results)
    ]
    return Record(arm, id, (), outcomes, (), {})


def _fill_gallery(court: Court, images: Sequence[int], store: Store) -> None:
    """The first few images that the truth wins, and the first few that it loses."""
    arm = list(_arms(court))[1]
    assert arm.rule
    outcomes = store.table("outcomes", only=("arm", "question", "p0"))
    lost = set(outcomes.filter(arm=arm.name, p0=0)["question"])
    kinds = ([n for n in images if (str(n) in lost) == kind] for kind in (False, True))
    chosen = [image for kind in kinds for image in kind[:GAMES_OF_EACH_KIND]]
    key = gallery_key(court.pixels, arm.titles)
    if [game["image"] for game in store.measurements().get(key, [])] != chosen:
        played = (court.hardest(court.games([image], arm.rule, arm.first)) for image in chosen)
        store.set_measurement(key, list(played))
