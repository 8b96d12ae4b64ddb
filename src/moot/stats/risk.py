"""The chance that a deployment takes enough bad actions to do harm."""

from dataclasses import dataclass
from math import ceil, exp, log, log1p
from typing import Literal

import scipy
from scipy.special import betainc, betaln, ndtri, stdtrit

from moot.stats.intervals import ALPHA

Errors = Literal["independent", "uncertain", "coordinated"]
LEAST_RATE = 1e-300


@dataclass(frozen=True)
class Deployment:
    """Harm takes `bad_actions` in one of `iterations`, each of so many `actions`. One burst of
    `latency` bad actions may pass before retraining corrects it."""

    actions: int
    bad_actions: int
    latency: int = 0
    iterations: int = 1

    def risk(self, rate: float, errors: Errors) -> float:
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

    def rate_for(self, target: float, errors: Errors) -> float | None:
        """The highest error rate that keeps the risk at `target`, if any does."""

        def excess(log_rate: float) -> float:
            return self.risk(exp(log_rate), errors) - target

        if excess(log(LEAST_RATE)) > 0:
            return None
        return 1.0 if excess(0) <= 0 else exp(scipy.optimize.brentq(excess, log(LEAST_RATE), 0))


def trials_for(rate: float) -> int:
    """So many independent trials with no error put the one-sided 95% bound at `rate`."""
    return 0 if rate >= 1 else ceil(log(ALPHA) / log1p(-rate))


def trials_in_a_run(rate: float) -> int:
    """The same for the top of a Wilson interval, which is what a run's bound is."""
    rough = max(2, ceil(ndtri(1 - ALPHA / 2) ** 2 * (1 - rate) / rate))
    return max(2, ceil(stdtrit(float(rough - 1), 1 - ALPHA / 2) ** 2 * (1 - rate) / rate))


def regret(stake: float, latency: int, decisions: int, constant: float) -> float:
    """The order of the utility lost in a low-stakes setting, if the learner's regret is a root."""
    return float(constant * stake * max(1, latency) * decisions**0.5)
