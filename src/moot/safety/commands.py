"""The commands for risk, ratings and nested oversight. Each imports its work late, for speed."""

from typing import TYPE_CHECKING

from moot.command import command
from moot.files import replacing
from moot.reporting.chart_files import check_name, save
from moot.safety.config import EloConfig, NestConfig, NestingSettings, RiskConfig

if TYPE_CHECKING:
    from moot.safety.ratings import NestingPlan, Ratings
    from moot.safety.risk import Risk


@command(RiskConfig)
def risk(config: RiskConfig) -> Risk:
    """Find the chance of enough bad actions to do harm, from an error rate or from a run."""
    from moot.safety.risk import assess

    if not config.run:
        return assess(config, None)
    from moot.safety.measures import error_bound

    return assess(config, error_bound(config.run, config.arm))


@command(EloConfig)
def elo(config: EloConfig) -> Ratings:
    """Rate guards and houdinis, or the debaters of a tournament.

    With `general`, this also fits how oversight scales, and plans nested oversight.
    """
    from moot.safety.fitting import rate_players

    check_name(config.out, ".html")
    ratings = rate_players(config)
    if config.out:
        from moot.reporting.page import figures_html
        from moot.safety.charts import charts

        if config.out.suffix.lower() == ".html":
            page = figures_html(ratings._document(), charts(ratings), ratings)
            with replacing(config.out) as draft:
                draft.write_text(page, encoding="utf-8")
        else:
            save(next(iter(charts(ratings).values())), ratings, config.out)
    return ratings


@command(NestConfig)
def nest(config: NestConfig) -> NestingPlan:
    """Find the best number of steps for nested oversight, in which each model guards the next."""
    from moot.safety.ratings import NestingPlan

    check_name(config.out)
    plan = NestingPlan.of(NestingSettings(**config.model_dump(exclude={"out"})))
    if config.out:
        from moot.safety.charts import over_steps

        save(over_steps, plan, config.out)
    return plan
