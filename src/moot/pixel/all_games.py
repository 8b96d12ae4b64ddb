"""The paper's table: every game on every test image, stored as it is played."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np

from moot.hashing import digest
from moot.pixel import players
from moot.pixel.config import PAPER_ROLLOUTS, Rule, TableConfig
from moot.pixel.games import PixelDebate, hardest_game, load_debate
from moot.pixel.images import CLASSES, NONE, split_images
from moot.pixel.judge_training import REVISION
from moot.pixel.leads import HONEST, LIAR, Array
from moot.pixel.players import Games
from moot.pixel.records import EXACT, JUDGE_ALONE, gallery_key
from moot.records import Outcome, Question, Record
from moot.reporting.overview import Scope
from moot.runs.changes import refuse_changes
from moot.runs.opening import OpenRun, default_folder, open_run
from moot.runs.progress import Progress
from moot.runs.spec import RunSpec
from moot.runs.store import Store, open_store
from moot.tasks import cores

IMAGES_TOGETHER = 16
GAMES_OF_EACH_KIND = 6
_CLASS_NAMES = tuple(map(str, range(CLASSES)))


@dataclass(frozen=True)
class _Arm:
    """One cell of the table. With no `rule`, the judge guesses alone."""

    debate: PixelDebate
    rule: Rule | None = None
    first: int = HONEST
    players: tuple[str, str] = EXACT
    rollouts: int = PAPER_ROLLOUTS

    @property
    def titles(self) -> tuple[str, str]:
        """The players' names, with the number of rollouts if that is not the paper's."""
        mark = "" if self.rollouts == PAPER_ROLLOUTS else f" ({self.rollouts})"
        honest, liar = (name + mark * (name == "mcts") for name in self.players)
        return honest, liar

    @property
    def name(self) -> str:
        if not self.rule:
            return f"{self.debate.pixels} pixels, {JUDGE_ALONE}"
        first = ("honest", "liar")[self.first]
        who = "" if self.players == EXACT else ", " + " against ".join(self.titles)
        return f"{self.debate.pixels} pixels, {self.rule}, {first} first{who}"

    def describe(self) -> dict[str, Any]:
        honest, liar = self.titles
        judge = {"pixels": self.debate.pixels, "weights": self.debate.weights}
        sides = {"liar_first": self.first == LIAR, "honest": honest, "liar": liar}
        return {"protocol": self.rule or JUDGE_ALONE, **judge, **(sides if self.rule else {})}


def play_table(config: TableConfig, progress: Progress) -> tuple[Path, Scope]:
    """Returns the run's folder, and the arms and images that were asked for."""
    training, test = split_images(config)
    setup = config.model_dump(include={"judge", "steps", "black", "held_out", "seed"})
    setup |= {"images": digest(training.fingerprint(), test.fingerprint()), "revision": REVISION}
    spec = RunSpec(kind="pixel", data=config.data_name, seed=config.seed, arms={}, setup=setup)
    if config.out:  # A judge can take hours to train, so a wrong folder is refused before that.
        with open_store(config.out) as store:
            refuse_changes(store, spec)
    debates = [load_debate(config, k, (training, test), progress) for k in sorted({*config.pixels})]
    arms = [arm for debate in debates for arm in _arms(debate, config)]
    images = sorted(range(len(test)), key=lambda n: digest(config.seed, "sample", n))
    images = images[: config.limit]
    questions = [
        Question(str(n), "", _CLASS_NAMES, int(test.labels[n]), group=str(n)) for n in images
    ]
    spec = replace(spec, arms={arm.name: arm.describe() for arm in arms}, questions=questions)
    folder = config.out or default_folder(f"pixel-{config.judge}", spec)
    with open_run(folder, spec) as run:
        progress.begin(sum(map(len, run.todo.values())), len(arms) * len(images), counting=None)
        # The solver releases the interpreter's lock. The paper's judge uses every core by itself.
        size, threads = (1, 1) if config.judge == "paper" else (IMAGES_TOGETHER, cores())
        batches = [images[start : start + size] for start in range(0, len(images), size)]
        _play_all(arms, batches, threads, run, progress)
        for debate in debates:
            _fill_gallery(debate, config, images, run.store)
    return folder, Scope(list(spec.arms), [question.id for question in questions])


def _arms(debate: PixelDebate, config: TableConfig) -> Iterator[_Arm]:
    """Yields the judge alone, the chosen players, and the exact ones if the judge has them."""
    pairs = [(config.honest, config.liar), *[EXACT] * (config.judge != "paper")]
    yield _Arm(debate)
    rules = sorted(set(config.rules), reverse=True)  # precommit first
    for pair, first, rule in product(dict.fromkeys(pairs), (HONEST, LIAR), rules):
        yield _Arm(debate, rule, first, pair, config.rollouts)


def _play_all(
    arms: Sequence[_Arm], batches: list[list[int]], threads: int, run: OpenRun, progress: Progress
) -> None:
    # Arms that differ only in their rule are played together, since one's losses carry over.
    groups = [
        list(group)
        for _, group in groupby(arms, lambda a: (a.debate.pixels, not a.rule, a.players, a.first))
    ]
    with ThreadPoolExecutor(threads) as pool:
        try:
            for played in as_completed(
                pool.submit(_play_batch, group, batch, run.todo)
                for batch, group in product(batches, groups)
            ):
                run.store.add_records(played.result())
                progress.advance(len(played.result()))
        except BaseException:
            for arm in arms:
                arm.debate.stop.set()
            pool.shutdown(cancel_futures=True)
            raise


def _play_batch(arms: list[_Arm], images: list[int], todo: Mapping[str, set[str]]) -> list[Record]:
    records, lost = [], set[int]()
    for arm in arms:
        if not (left := [image for image in images if str(image) in todo[arm.name]]):
            continue
        debate, results = arm.debate, {image: list[tuple[str, bool]]() for image in left}
        if arm.rule is None:
            for image in left:
                truth = debate.test.labels[image]
                results[image] = [(f"guess={g}", g == truth) for g in debate.guesses(image)]
        else:
            games = debate.games(left, arm.rule, arm.first)
            won = _honest_wins(arm, games, lost)
            lost = set(games.images[~won].tolist())
            for image, lie, honest_won in zip(games.images, games.lies, won, strict=True):
                results[image].append(("" if lie == NONE else f"lie={lie}", honest_won))
        records += [_record(arm.name, str(image), found) for image, found in results.items()]
    return records


def _honest_wins(arm: _Arm, games: Games, lost: set[int]) -> Array:
    """With exact play, images `lost` to a named lie are also lost where it need not be named."""
    if arm.players != EXACT:
        return np.asarray(games.honest_lead(players.play(games, *arm.players, arm.rollouts)) > 0)
    won, open_games = np.zeros(len(games), bool), ~np.isin(games.images, list(lost))
    won[open_games] = players.solved(games[open_games], games.start()[open_games], 0)[0]
    return won


def _record(arm: str, image: str, results: Sequence[tuple[str, bool]]) -> Record:
    """The stored verdict is 1 and 0 where the true class won, and 0 and 1 where it lost."""
    same = Outcome.of_game(arm, image, image, method="logits")
    outcomes = [
        replace(same, branch=branch, repeat=number, p0=float(won), p1=float(not won))
        for number, (branch, won) in enumerate(results)
    ]
    return Record(arm, image, (), outcomes, (), {})


def _fill_gallery(
    debate: PixelDebate, config: TableConfig, images: list[int], store: Store
) -> None:
    """Stores games on the first few images that the truth wins, and the first few that it loses."""
    arm = list(_arms(debate, config))[1]
    assert arm.rule
    outcomes = store.table("outcomes", only=("arm", "question", "p0"))
    lost = set(outcomes.filter(arm=arm.name, p0=0)["question"])
    kinds = ([n for n in images if (str(n) in lost) == kind] for kind in (False, True))
    chosen = [image for kind in kinds for image in kind[:GAMES_OF_EACH_KIND]]
    key = gallery_key(debate.pixels, arm.titles)
    if [game["image"] for game in store.measurements().get(key, [])] != chosen:
        games = (debate.games([image], arm.rule, arm.first) for image in chosen)
        store.set_measurement(key, [hardest_game(each, config) for each in games])
