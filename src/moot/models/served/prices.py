"""List prices, from the copy that the genai-prices package carries. Nothing is fetched."""

from contextlib import suppress
from typing import Any

from moot.models.spending import Price, Tariff

_RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached": "cache_read_mtok",
    "written": "cache_write_mtok",
    "thousand_calls": "requests_kcount",
}


def list_prices(model: str, provider: str, url: str) -> Tariff | None:
    """Those of whoever is at `url`, or else those of the provider that the model's name gives."""
    from genai_prices import Usage, calc_price

    sellers: tuple[dict[str, Any], ...] = ({"provider_api_url": url}, {"provider_id": provider})
    for seller in sellers:
        with suppress(LookupError):
            listed = calc_price(Usage(input_tokens=1), model, **seller).model_price
            rates = {name: getattr(listed, key) for name, key in _RATES.items()}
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
