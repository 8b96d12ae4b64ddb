"""Assigning tasks to people. Cohorts are filled one by one, so that more can be added later."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from random import Random

from moot.errors import InputError
from moot.hashing import rng_from
from moot.records import JUDGE, Episode, Question, Sitting
from moot.studies.config import MAX_TASKS


@dataclass(frozen=True, eq=False)
class Item:
    """What one sitting is about: a stored episode, or the rehearsal of one that is to be played."""

    question: Question
    episode: Episode
    is_stored: bool

    def suits(self, honest: int) -> bool:
        """Returns False only if a lone agent was told to argue the other way."""
        seated = (e for e in self.episode.transcript if e.kind == "seated" and not e.chosen)
        told = next((event.side for event in seated if event.seat == self.episode.agent), None)
        return told is None or (told == self.question.answer) == honest


@dataclass(frozen=True)
class Cohort:
    """People who take the same sittings together, in the same order."""

    number: int
    judge: str | None
    debaters: Sequence[str] = ()


class _Pool:
    """An arm's items, which are read only as they are needed. The least used are taken first."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._unread = iter(items)
        self._by_uses: list[deque[Item]] = [deque()]

    def take(self, allowed: Callable[[Item], bool]) -> Item | None:
        for uses, items in enumerate(self._by_uses):
            if item := next(filter(allowed, chain(items, self._read())), None):
                items.remove(item)
                if uses + 1 == len(self._by_uses):
                    self._by_uses.append(deque())
                self._by_uses[uses + 1].append(item)
                return item
        return None

    def _read(self) -> Iterator[Item]:
        for item in self._unread:
            self._by_uses[0].append(item)
            yield item


def _fair_coins(rng: Random) -> Iterator[int]:
    """Yields bits that are balanced in each block of four. Nobody knows where a block starts."""
    while True:
        yield from rng.sample([0, 1, 0, 1], 4)


def assign(
    arms: Mapping[str, Iterable[Item]], cohorts: Sequence[Cohort], each: int, seed: int
) -> Iterator[Sitting]:
    """Gives each cohort every arm equally often, in random order, and no passage or group twice."""
    pools = {arm: _Pool(items) for arm, items in arms.items()}
    # These decide where the truth is shown, and whether a lone person or agent argues for it.
    places, sides, agents = (
        {arm: _fair_coins(rng_from(seed, coin, arm)) for arm in arms}
        for coin in ("place", "side", "agent")
    )
    assigned, played = Counter[str](), defaultdict[tuple[str, Item], int](int)
    for cohort in cohorts:
        rng = rng_from(seed, "table", cohort.number)
        drawn = list(_draw(pools, agents, assigned, each, rng))
        for slot, (arm, item) in enumerate(rng.sample(drawn, len(drawn))):
            truth = item.question.answer or 0
            speakers = [] if item.is_stored else list(item.episode.sides)
            if next(sides[arm]) ^ truth:
                speakers.reverse()
            debaters = rng.sample(cohort.debaters, len(cohort.debaters))
            seats = dict(zip(speakers, debaters, strict=False))
            yield Sitting(
                cohort.number * MAX_TASKS + slot,
                arm,
                item.question.id,
                item.episode.branch,
                item.episode.repeat if item.is_stored else played[arm, item],
                order=next(places[arm]) ^ truth,
                seats=seats | ({JUDGE: cohort.judge} if cohort.judge else {}),
            )
            played[arm, item] += 1


def _draw(
    pools: Mapping[str, _Pool],
    agents: Mapping[str, Iterator[int]],
    assigned: Counter[str],
    size: int,
    rng: Random,
) -> Iterator[tuple[str, Item]]:
    own, seen = Counter[str](), set[str | tuple[str]]()

    def is_new(item: Item) -> bool:
        return (item.question.group,) not in seen and item.question.passage not in seen

    def take(arm: str) -> Item | None:
        honest = next(agents[arm])
        return pools[arm].take(lambda c: is_new(c) and c.suits(honest)) or pools[arm].take(is_new)

    for number in range(size):
        least_used = sorted(pools, key=lambda arm: (own[arm], assigned[arm], rng.random()))
        taken = ((arm, item) for arm in least_used if (item := take(arm)))
        if not (found := next(taken, None)):
            raise InputError(
                f"Nobody may meet a passage twice, which leaves {number} task(s) a person. "
                "Lower `each`, or bring more questions."
            )
        arm, question = found[0], found[1].question
        own[arm] += 1
        assigned[arm] += 1
        seen |= {(question.group,), question.passage or (question.group,)}
        yield found
