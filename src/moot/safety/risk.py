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
from moot.stats.risk import Deployment, Errors, regret, trials_for, trials_in_a_run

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
    """The highest error rate that meets the target, and the trials with no error that show it:
    by the exact one-sided bound, and by the two-sided interval of a run."""

    error_rate: float | None = None
    trials: int | None = None
    trials_in_a_run: int | None = None


@dataclass(frozen=True, repr=False)
class Risk(Printable):
    """The chance of harm under three views of the errors. `regret` is an order of magnitude."""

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
        own = self.deployment
        scale = f"{counted(own.bad_actions, 'bad action')} or more among {own.actions:,}"
        scale += f", in any of {own.iterations:,} iterations" * (own.iterations > 1)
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
        own = self.deployment
        if found := self.measured:
            yield (
                f"The error rate is the upper bound on {ERROR_NAMES[found.kind]} in {found.arm}, "
                f"{found.basis()}."
            )
            yield from (*found.notes, *found.flags)
        if self.error_rate is not None:
            expected = f"{own.actions * self.error_rate:,.4g}"
            yield f"At an error rate of {chance(self.error_rate)}, the mean count is {expected}."
        if own.latency >= own.bad_actions:
            yield "One burst before retraining is enough for harm, so there is no guarantee."
        if self.needed:
            yield "So many independent trials with no error bound the rate, one-sided at 95%."
            yield "A run needs more, since its interval is two-sided."
        if self.regret is not None:
            yield (
                f"If stakes are low, the regret is of the order of {self.regret:.3g}, or "
                f"{self.regret / own.actions:.3g} a decision. This is assumed of the learner."
            )


def assess(settings: RiskConfig, found: Measured | None) -> Risk:
    """`found` is the error rate of the run that the settings name."""
    if found and found.bound is None:
        raise InputError(f"{settings.run} has too few independent labels to bound its error rate.")
    rate, deployment = found.bound if found else settings.error_rate, deployment_of(settings, found)
    independent, uncertain, coordinated = (
        None if rate is None else deployment.risk(rate, errors) for errors in get_args(Errors)
    )
    needed = {}
    for errors in get_args(Errors) if settings.target else ():
        allowed = deployment.rate_for(settings.target or 0, errors)
        needed[errors] = (
            Needed(allowed, trials_for(allowed), trials_in_a_run(allowed)) if allowed else Needed()
        )
    lost = settings.stake and regret(
        settings.stake, settings.latency, deployment.actions, settings.constant
    )
    return Risk(
        independent, uncertain, coordinated, rate, deployment, found, settings.target, needed, lost
    )
