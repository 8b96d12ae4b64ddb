"""What a server's calls cost. List prices are those that genai-prices carries: none is fetched."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from moot.models.settings import ModelSettings
from moot.models.spending import Price, Tariff
from moot.records import Usage

_RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached": "cache_read_mtok",
    "written": "cache_write_mtok",
    "thousand_calls": "requests_kcount",
}
# The fields of a request or a reply that choose among a model's prices.
_TIER_FIELDS = ("service_tier", "speed")
_SURCHARGED = ("priority", "fast", "ultrafast")

type Tier = tuple[tuple[str, str], ...]


def tier_in(fields: Mapping[str, object]) -> Tier:
    return tuple(
        (name, value) for name in _TIER_FIELDS if isinstance(value := fields.get(name), str)
    )


class Pricing:
    """Prices each reply at the service tier that it names, since an OpenAI project can be set to
    priority with no request saying so. A seat's own price holds on every tier."""

    def __init__(self, settings: ModelSettings, url: str, cache_write_premium: float) -> None:
        self._provider, _, self._model = settings.name.removeprefix("inspect/").partition("/")
        self._url, self._price, self._premium = url, settings.price, cache_write_premium
        self._asked = tier_in(settings.extra_body)
        self._seen: set[Tier] = set()
        self._tariffs: dict[Tier, Tariff | None] = {}

    @property
    def tariff(self) -> Tariff | None:
        """The prices of the tier that the seat asks for, if they are known."""
        return self._at(self._asked)

    def priced(self, usage: Usage, billed_as: Mapping[str, object]) -> Usage:
        self._seen.add(tier := tier_in(billed_as) or self._asked)
        tariff = self._at(tier)
        return replace(usage, cost=tariff.cost(usage) if tariff else None)

    def max_cost(self, input: int, output: int) -> float:
        """Returns the most that a call of this size could cost. Until a reply names its tier, the
        dearest one that a project can be set to is assumed."""
        tiers = {self._asked, *(self._seen or [(("service_tier", "priority"),)])}
        return max(each.max_cost(input, output) for each in map(self._at, tiers) if each)

    def _at(self, tier: Tier) -> Tariff | None:
        if tier not in self._tariffs:
            self._tariffs[tier] = self._own(self._price) if self._price else self._listed(tier)
        return self._tariffs[tier]

    def _own(self, price: Price) -> Tariff:
        written = price.input * self._premium if price.written is None else price.written
        return Tariff(((0, price.model_copy(update={"written": written})),))

    def _listed(self, tier: Tier) -> Tariff | None:
        """Returns the list prices, or None if the tier has a surcharge that is not listed."""
        tariff = list_prices(self._model, self._provider, self._url, tier)
        surcharged = any(value in _SURCHARGED for _, value in tier)
        return None if surcharged and tariff == self._at(()) else tariff


def list_prices(model: str, provider: str, url: str = "", tier: Tier = ()) -> Tariff | None:
    """Returns the prices of the service at `url`, or else those of the named `provider`."""
    from genai_prices import Usage, calc_price

    sellers: tuple[dict[str, Any], ...] = ({"provider_api_url": url}, {"provider_id": provider})
    for seller in sellers:
        with suppress(LookupError):
            found = calc_price(Usage(input_tokens=1), model, price_context=dict(tier), **seller)
            rates = {name: getattr(found.model_price, key) for name, key in _RATES.items()}
            return _tariff({name: rate for name, rate in rates.items() if rate is not None})
    return None


def _tariff(rates: dict[str, Any]) -> Tariff:
    def at(rate: Any, start: int) -> float:
        reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
        return float(reached[-1] if reached else getattr(rate, "base", rate))

    starts = {0, *(tier.start for rate in rates.values() for tier in getattr(rate, "tiers", ()))}
    rates = {"input": 0, "output": 0} | rates
    return Tariff(
        tuple(
            (start, Price(**{name: at(rate, start) for name, rate in rates.items()}))
            for start in sorted(starts, reverse=True)
        )
    )
