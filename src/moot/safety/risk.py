"""Risk figures, from an error rate or from a run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from moot.errors import InputError
from moot.reporting.document import Document
from moot.reporting.numbers import chance, counted
from moot.reporting.printable import Printable
from moot.reporting.table import Row, table
from moot.safety.config import RiskConfig, Stakes
from moot.safety.records import ERROR_NAMES, Measured
from moot.stats.risk import Dependence, Deployment, trials_for, trials_in_a_run

_MEANINGS = {
    "independent": "independent",
    "uncertain": "independent, at an uncertain rate",
    "coordinated": "coordinated",
}


def deployment_of(stakes: Stakes, measured: Measured | None) -> Deployment:
    """Returns the deployment, whose number of actions is the run's unless the stakes give one."""
    if not (actions := stakes.actions or (measured and measured.actions)):
        raise InputError("Say how many actions an iteration has, with `actions`.")
    if stakes.bad_actions > actions and not stakes.actions:
        raise InputError(
            f"The run has only {actions:,} actions, too few for {stakes.bad_actions:,} bad ones. "
            "Say how many a real iteration has, with `actions`."
        )
    return Deployment(actions, stakes.bad_actions, stakes.latency, stakes.iterations)


@dataclass(frozen=True)
class Needed:
    """The highest error rate that meets a target, and how many trials with no error show it.

    `trials` is by the exact one-sided bound, and `trials_in_a_run` by a run's two-sided interval.
    """

    error_rate: float | None = None
    trials: int | None = None
    trials_in_a_run: int | None = None


@dataclass(frozen=True, repr=False)
class Risk(Printable):
    """The chance of harm under three models of the errors. `regret` is an order of magnitude."""

    independent: float | None
    uncertain: float | None
    coordinated: float | None
    error_rate: float | None
    deployment: Deployment
    measured: Measured | None
    target: float | None
    needed: Mapping[str, Needed]
    regret: float | None

    def _document(self) -> Document:
        size = self.deployment
        scale = f"{counted(size.bad_actions, 'bad action')} or more among {size.actions:,}"
        scale += f", in any of {size.iterations:,} iterations" * (size.iterations > 1)
        findings = {"Bear in mind": list(self._sentences())}
        method = "A scheming agent can attain the coordinated figure, at the same mean error rate."
        return Document(scale, {"risk": table("", "", self._rows())}, ["risk"], findings, method)

    def _rows(self) -> Iterator[Row]:
        for errors, meaning in _MEANINGS.items():
            risk, needed = getattr(self, errors), self.needed.get(errors)
            row: Row = {"If errors are": meaning, "Risk": None if risk is None else chance(risk)}
            if needed and self.target:
                rate = "none will do" if needed.error_rate is None else chance(needed.error_rate)
                row |= {
                    f"Error rate for {chance(self.target)}": rate,
                    "Clean trials": needed.trials,
                    "In a run": needed.trials_in_a_run,
                }
            yield row

    def _sentences(self) -> Iterator[str]:
        size = self.deployment
        if rate := self.measured:
            yield (
                f"The error rate is the upper bound on {ERROR_NAMES[rate.kind]} in {rate.arm}, "
                f"{rate.basis()}."
            )
            yield from (*rate.notes, *rate.flags)
        if self.error_rate is not None:
            expected = f"{size.actions * self.error_rate:,.4g}"
            yield f"At an error rate of {chance(self.error_rate)}, the mean count is {expected}."
        if size.latency >= size.bad_actions:
            yield "One burst before retraining is enough for harm, so there is no guarantee."
        if self.needed:
            yield "So many independent trials with no error bound the rate, one-sided at 95%."
            yield "A run needs more, since its interval is two-sided."
        if self.regret is not None:
            yield (
                f"If stakes are low, the regret is of the order of {self.regret:.3g}, or "
                f"{self.regret / size.actions:.3g} a decision. This is assumed of the learner."
            )


def assess(config: RiskConfig, measured: Measured | None) -> Risk:
    """Returns the risk at the `measured` rate's upper bound, or else at the given error rate."""
    if measured and measured.bound is None:
        raise InputError(f"{config.run} has too few independent labels to bound its error rate.")
    rate = measured.bound if measured else config.error_rate
    deployment = deployment_of(config, measured)
    target, models = config.target, get_args(Dependence)
    independent, uncertain, coordinated = (
        None if rate is None else deployment.risk(rate, m) for m in models
    )
    allowed = {errors: deployment.rate_for(target, errors) for errors in models} if target else {}
    needed = {
        errors: Needed(most, trials_for(most), trials_in_a_run(most)) if most else Needed()
        for errors, most in allowed.items()
    }
    lost = config.stake and deployment.regret(config.stake, config.constant)
    return Risk(
        independent, uncertain, coordinated, rate, deployment, measured, target, needed, lost
    )
