"""Ratings, nested oversight and risk. Each function takes its command's options as keywords.

What reads runs and tables is imported late, so that a plain sum answers quickly.
"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moot.config import validated
from moot.files import replacing
from moot.reporting.chart_files import check_name, save
from moot.safety.ratings import NestingSettings, Plan, Ratings
from moot.safety.risk import Risk, RiskSettings, assess

if TYPE_CHECKING:
    from moot.datasets.loading import Data


def elo(results: Data, **settings: Any) -> Ratings:
    """Rate the players of a run or a table. With `general` ratings, fit how oversight scales.

    `out` is a page that ends in .html, or a picture for the first chart alone.
    """
    from moot.safety.fitting import RatingSettings, rate_players

    chosen = validated(RatingSettings, settings)
    check_name(chosen.out, ".html")
    ratings = replace(rate_players(results, chosen), report=chosen.out)
    if chosen.out:
        from moot.reporting.page import figures_html
        from moot.safety.charts import charts

        if chosen.out.suffix.lower() != ".html":
            save(next(iter(charts(ratings).values())), ratings, chosen.out)
            return ratings
        page = figures_html(ratings._document(), charts(ratings), ratings)
        with replacing(chosen.out) as draft:
            draft.write_text(page, encoding="utf-8")
    return ratings


def nest(*, out: str | Path | None = None, **settings: Any) -> Plan:
    """The best number of steps for nested oversight, and its chart as `out`.

    It takes `domain_gap`, `general_gap`, `guard_slope` and `houdini_slope`.
    """
    check_name(out)
    plan = Plan.of(validated(NestingSettings, settings))
    if out:
        from moot.safety.charts import over_steps

        save(over_steps, plan, Path(out))
    return plan


def risk(**settings: Any) -> Risk:
    """The chance of so many `bad_actions` among `actions`, from an `error_rate` or a `run`."""
    chosen = validated(RiskSettings, settings)
    if not chosen.run:
        return assess(chosen, None)
    from moot.safety.measures import error_bound

    return assess(chosen, error_bound(chosen.run, chosen.arm))
