"""The prices of calls, and the cap on a run's spending."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field, model_validator

from moot.errors import RunError
from moot.records import Usage

BYTES_A_TOKEN = 4


def estimate_tokens(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // BYTES_A_TOKEN)


class Price(BaseModel):
    """US dollars for a million tokens. Cache reads and writes cost the same as `input` unless
    `cached` and `written` are set."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)
    written: float | None = Field(default=None, ge=0)
    thousand_calls: float = Field(default=0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, price: object) -> object:
        if not isinstance(price, str):
            return price
        if price.count(",") not in (1, 2):
            raise ValueError(f"{price} should be IN,OUT or IN,OUT,CACHED, as in 0.5,1.5")
        return dict(zip(("input", "output", "cached"), price.split(","), strict=False))

    def of(self, usage: Usage) -> float:
        fresh = max(0, usage.input - usage.cached - usage.written)
        return (
            fresh * self.input
            + usage.cached * (self.input if self.cached is None else self.cached)
            + usage.written * (self.input if self.written is None else self.written)
            + usage.output * self.output
            + 1000 * self.thousand_calls
        ) / 1e6


@dataclass(frozen=True)
class Tariff:
    """A model's prices, each with the prompt length above which it applies, longest first."""

    tiers: tuple[tuple[int, Price], ...]

    def cost(self, usage: Usage) -> float:
        above = (price for start, price in self.tiers if usage.input > start)
        return next(above, self.tiers[-1][1]).of(usage)

    def max_cost(self, input: int, output: int) -> float:
        return max(self.cost(Usage(input, output, written=written)) for written in (0, input))


class Budget:
    """A spending cap. A call starts only if its greatest possible cost fits beside those in flight.

    `in_doubt` is the most that calls with no reply or token count may have cost. After each change,
    `record` gets the amount spent, and the amount that would be in doubt if the process died.
    """

    def __init__(
        self,
        limit: float | None = None,
        spent: float = 0.0,
        in_doubt: float = 0.0,
        record: Callable[[float, float], None] = lambda *_: None,
    ) -> None:
        import asyncio  # every command's help loads this module, for `Price`

        self.limit = limit
        self._spent, self._in_doubt, self._record = spent, in_doubt, record
        self._reserved: list[float] = []
        self._settled = asyncio.Event()

    async def reserve(self, most: float) -> None:
        """Waits until a call that costs at `most` so much fits under the cap."""
        if self.limit is None:
            return
        while self._spent + self._in_doubt + sum(self._reserved) + most > self.limit:
            if not self._reserved:
                raise RunError(self._refusal(most))
            self._settled.clear()
            await self._settled.wait()
        self._reserved.append(most)
        self._save()

    def settle(self, most: float, cost: float | None) -> None:
        """Ends a reservation. `cost` is None if it is unknown whether the call was charged."""
        self._spent += cost or 0
        if self.limit is not None:
            self._reserved.remove(most)
            self._in_doubt += most if cost is None else 0
            self._settled.set()
        if cost or self.limit is not None:
            self._save()

    def _save(self) -> None:
        self._record(self._spent, self._in_doubt + sum(self._reserved))

    def _refusal(self, most: float) -> str:
        lost = f", unconfirmed calls may have cost ${self._in_doubt:.4f}" * bool(self._in_doubt)
        return (
            f"The cap of ${self.limit:g} is reached: this run has spent ${self._spent:.4f}{lost}, "
            f"and the next call could cost ${most:.4f}. Raise `max_cost` to go on."
        )
