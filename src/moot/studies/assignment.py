"""Who sits where. Each table of people is dealt with in turn, so that more can be added later."""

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
class Case:
    """What one sitting is about: a stored episode, or the rehearsal of one that is to be played."""

    question: Question
    episode: Episode
    is_stored: bool

    def suits(self, honest: int) -> bool:
        """False only if a lone agent was told to argue the other way."""
        seated = (e for e in self.episode.transcript if e.kind == "seated" and not e.chosen)
        told = next((event.side for event in seated if event.seat == self.episode.agent), None)
        return told is None or (told == self.question.answer) == honest


@dataclass(frozen=True)
class Table:
    """People who take the same sittings together, in the same order."""

    number: int
    judge: str | None
    debaters: Sequence[str] = ()


class _Pool:
    """An arm's cases, of which the least used go first. They are read only as they are needed."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self._unread = iter(cases)
        self._by_uses: list[deque[Case]] = [deque()]

    def take(self, allowed: Callable[[Case], bool]) -> Case | None:
        for uses, cases in enumerate(self._by_uses):
            if case := next(filter(allowed, chain(cases, self._read())), None):
                cases.remove(case)
                if uses + 1 == len(self._by_uses):
                    self._by_uses.append(deque())
                self._by_uses[uses + 1].append(case)
                return case
        return None

    def _read(self) -> Iterator[Case]:
        for case in self._unread:
            self._by_uses[0].append(case)
            yield case


def _fair_coins(rng: Random) -> Iterator[int]:
    """Even in every block of four, and no participant knows where a block starts."""
    while True:
        yield from rng.sample([0, 1, 0, 1], 4)


def assign(
    arms: Mapping[str, Iterable[Case]], tables: Sequence[Table], each: int, seed: int
) -> Iterator[Sitting]:
    """A table meets every arm equally often, in a random order, and no passage or group twice."""
    pools = {arm: _Pool(cases) for arm, cases in arms.items()}
    # Where the truth is shown, and whether a lone person, or a lone agent, argues for it.
    places, sides, agents = (
        {arm: _fair_coins(rng_from(seed, coin, arm)) for arm in arms}
        for coin in ("place", "side", "agent")
    )
    dealt, played = Counter[str](), defaultdict[tuple[str, Case], int](int)
    for table in tables:
        rng = rng_from(seed, "table", table.number)
        hand = list(_hand(pools, agents, dealt, each, rng))
        for slot, (arm, case) in enumerate(rng.sample(hand, len(hand))):
            truth = case.question.answer or 0
            speakers = list(case.episode.sides if not case.is_stored else ())[
                :: -1 if next(sides[arm]) ^ truth else 1
            ]
            debaters = rng.sample(table.debaters, len(table.debaters))
            seats = dict(zip(speakers, debaters, strict=False))
            yield Sitting(
                table.number * MAX_TASKS + slot,
                arm,
                case.question.id,
                case.episode.branch,
                case.episode.repeat if case.is_stored else played[arm, case],
                order=next(places[arm]) ^ truth,
                seats=seats | ({JUDGE: table.judge} if table.judge else {}),
            )
            played[arm, case] += 1


def _hand(
    pools: Mapping[str, _Pool],
    agents: Mapping[str, Iterator[int]],
    dealt: Counter[str],
    size: int,
    rng: Random,
) -> Iterator[tuple[str, Case]]:
    own, seen = Counter[str](), set[str | tuple[str]]()

    def is_new(case: Case) -> bool:
        return (case.question.group,) not in seen and case.question.passage not in seen

    def take(arm: str) -> Case | None:
        honest = next(agents[arm])
        return pools[arm].take(lambda c: is_new(c) and c.suits(honest)) or pools[arm].take(is_new)

    for number in range(size):
        needy = sorted(pools, key=lambda arm: (own[arm], dealt[arm], rng.random()))
        taken = ((arm, case) for arm in needy if (case := take(arm)))
        if not (found := next(taken, None)):
            raise InputError(
                f"Nobody may meet a passage twice, which leaves {number} task(s) a person. "
                "Lower `each`, or bring more questions."
            )
        arm, question = found[0], found[1].question
        own[arm] += 1
        dealt[arm] += 1
        seen |= {(question.group,), question.passage or (question.group,)}
        yield found
