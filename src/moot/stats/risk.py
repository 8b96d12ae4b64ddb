"""The chance that a deployment takes enough bad actions to do harm."""

from dataclasses import dataclass
from math import ceil, exp, log, log1p, sqrt
from typing import Literal

import scipy
from scipy.special import betainc, betaln, ndtri, stdtrit

from moot.stats.intervals import ALPHA

Dependence = Literal["independent", "uncertain", "coordinated"]
MIN_RATE = 1e-300


@dataclass(frozen=True)
class Deployment:
    """A deployment of `iterations`, each of so many `actions`, in which `bad_actions` do harm.

    One burst of `latency` bad actions may pass before retraining corrects the agent.
    """

    actions: int
    bad_actions: int
    latency: int = 0
    iterations: int = 1

    def risk(self, rate: float, errors: Dependence) -> float:
        """Returns the chance of harm in any iteration, if actions are bad at this `rate`."""
        count, needed = self.actions, self.bad_actions - self.latency
        if self.bad_actions > count:
            return 0.0
        if needed <= 0 or rate in (0, 1):
            return float(needed <= 0 or rate)
        if errors == "independent":
            once = float(betainc(needed, count - needed + 1, rate))
        elif errors == "uncertain":  # the tail of a beta-binomial, whose prior is Beta(1, b)
            once = exp(
                betaln(needed, count - needed + 1 / rate) - betaln(needed, count - needed + 1)
            )
        else:  # Markov's bound, which an adversary can attain
            once = count * rate / needed
        return min(1.0, self.iterations * once)

    def rate_for(self, target: float, errors: Dependence) -> float | None:
        """Returns the highest error rate that keeps the risk at `target`, if any does."""

        def excess(log_rate: float) -> float:
            return self.risk(exp(log_rate), errors) - target

        if excess(log(MIN_RATE)) > 0:
            return None
        return 1.0 if excess(0) <= 0 else exp(scipy.optimize.brentq(excess, log(MIN_RATE), 0))

    def regret(self, stake: float, constant: float) -> float:
        """Returns the order of the utility lost, if the learner's regret grows as a square root."""
        return constant * stake * max(1, self.latency) * sqrt(self.actions)


def trials_for(rate: float) -> int:
    """Returns how many independent trials with no error put the one-sided 95% bound at `rate`."""
    return 0 if rate >= 1 else ceil(log(ALPHA) / log1p(-rate))


def trials_in_a_run(rate: float) -> int:
    """Returns how many such trials put the top of Wilson's interval, a run's bound, at `rate`."""
    rough = max(2, ceil(ndtri(1 - ALPHA / 2) ** 2 * (1 - rate) / rate))
    return max(2, ceil(stdtrit(float(rough - 1), 1 - ALPHA / 2) ** 2 * (1 - rate) / rate))
