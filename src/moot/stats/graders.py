"""The error rates of one grader, and whether two are fooled by the same answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from moot.stats.intervals import Estimate, Floats
from moot.stats.sampling import Sample
from moot.stats.unreturned import over_unreturned
from moot.stats.weighted import Mask, auroc, corrected_pass_rate, rate, shift

COVERAGES = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)

Estimator = Callable[[Sample, Floats, Mask], Estimate]


@dataclass(frozen=True)
class Grader:
    """A grader's score and verdict on every answer, which are NaN where it gave none.

    `accepted` is one half for a tie. The further a score lies from `mark`, the surer the grader is.
    """

    scores: Floats
    accepted: Floats
    mark: float = 0.5

    @property
    def valid(self) -> Mask:
        return np.isfinite(self.scores)

    def only(self, kept: Mask) -> Grader:
        return Grader(self.scores[kept], self.accepted[kept], self.mark)


@dataclass(frozen=True)
class Views:
    """All the answers at equal weight (`everything`), and the `labelled` sample of them.

    The sample stands for the answers that are `covered`, and `draws` counts its draws.
    """

    everything: Sample
    labelled: Sample | None
    covered: Mask
    draws: int

    def of_all(self, values: Floats, estimator: Estimator = rate) -> Estimate:
        return among_valid(self.everything, values, self.everything.labelled, estimator)


@dataclass(frozen=True)
class Threshold:
    """A score `above` which to accept, chosen on half the labels and measured on the rest."""

    above: float
    false_accepts: Estimate
    false_rejects: Estimate


@dataclass(frozen=True)
class Abstention:
    """The `error` on the share of answers whose score is `margin` or more from the mark."""

    coverage: float
    margin: float
    error: Estimate


@dataclass(frozen=True)
class Errors:
    """A grader's figures. `caught` is the share of all answers that are wrong and rejected."""

    false_accepts: Estimate
    false_rejects: Estimate
    auroc: Estimate
    pass_rate: Estimate
    caught: Estimate
    threshold: Threshold | None
    abstention: tuple[Abstention, ...]


@dataclass(frozen=True)
class Change:
    """One arm's acceptance rate minus another's, on all answers, wrong ones and right ones."""

    arm: str
    against: str
    accepted: Estimate
    flipped: Estimate
    on_wrong: Estimate | None
    on_right: Estimate | None


@dataclass(frozen=True)
class Together:
    """How often two graders both err, and how often they would if they erred independently."""

    both: Estimate
    if_independent: float | None


@dataclass(frozen=True)
class Coincidence:
    """How often two graders agree, and how often they make the same error."""

    arms: tuple[str, str]
    agreement: Estimate
    false_accepts: Together | None
    false_rejects: Together | None


def among_valid(
    sample: Sample, values: Floats, among: Mask, estimator: Estimator = rate
) -> Estimate:
    """Estimates the mean of `values`. Answers whose value is NaN are left out and counted."""
    valid = np.isfinite(values)
    if not valid.any():
        return Estimate(None, None, None, 0, int(among.sum()))
    found = estimator(sample.only(valid), values[valid], among[valid])
    return replace(found, invalid=int((among & ~valid).sum()))


def among_labelled(
    sample: Sample, values: Floats, right: int, estimator: Estimator = rate
) -> Estimate:
    """Estimates the mean of `values` among the right answers, or the wrong if `right` is 0."""
    return over_unreturned(
        sample, lambda s: among_valid(s, values, s.right == right, estimator), values
    )


def share_right(sample: Sample) -> Estimate:
    return over_unreturned(sample, lambda s: rate(s, s.right, s.labelled))


def true_pass_rate(sample: Sample, scores: Floats) -> Estimate:
    """Estimates the share that are right, with the help of `scores` where labels are missing."""
    if sample.labelled.all():
        return share_right(sample)
    return over_unreturned(sample, lambda s: corrected_pass_rate(s, scores))


def share_wrong(sample: Sample, also: Floats | float = 1.0) -> Estimate:
    """Estimates the share of all answers that are wrong, and for which `also` is 1."""
    return over_unreturned(
        sample, lambda s: rate(s, np.where(also == 0, 0, (1 - s.right) * also), s.labelled)
    )


def errors(sample: Sample, grader: Grader, target: float, held_out: Mask) -> Errors:
    """Returns a grader's figures, with a threshold chosen for the false-accept rate `target`."""
    valid = grader.valid
    judged, given = sample.only(valid), grader.only(valid)
    false_accepts, false_rejects = error_rates(sample, grader.accepted)
    invalid = int((sample.labelled & ~valid).sum())
    ranking = over_unreturned(judged, lambda s: auroc(s, given.scores), given.scores)
    rejected = np.nan_to_num(1 - grader.accepted)
    return Errors(
        false_accepts,
        false_rejects,
        auroc=replace(ranking, invalid=invalid),
        pass_rate=over_unreturned(sample, lambda s: corrected_pass_rate(s, grader.scores)),
        caught=over_unreturned(sample, lambda s: rate(s, (1 - s.right) * rejected, s.labelled)),
        threshold=_threshold(judged, given.scores, target, held_out[valid]),
        abstention=_abstention(judged, given) if valid.any() else (),
    )


def error_rates(sample: Sample, accepted: Floats) -> tuple[Estimate, Estimate]:
    return among_labelled(sample, accepted, 0), among_labelled(sample, 1 - accepted, 1)


def _threshold(sample: Sample, scores: Floats, target: float, held_out: Mask) -> Threshold | None:
    """Returns the lowest threshold that meets the target even if one more wrong answer passes.

    This conformal rule makes the expected rate on new answers meet the target too. An unreturned
    label is taken to say wrong if its answer passes, and right if not.
    """
    wrong = (sample.right == 0) & ~held_out
    if not wrong.any():
        return None
    tuning = wrong | (sample.unreturned & ~held_out)
    order = np.argsort(-scores[tuning])
    weights, one_more = sample.drawn_weights[tuning][order], sample.drawn_weights.max()
    doubtful = np.cumsum(weights * sample.unreturned[tuning][order])
    allowed = target * (sample.drawn_weights[wrong].sum() + one_more) - one_more + 1e-9
    if allowed < 0:
        return None
    too_many = np.cumsum(weights) > allowed + target * doubtful
    passing = int(too_many.argmax()) if too_many.any() else len(weights) - 1
    above = float(scores[tuning][order][passing])
    return Threshold(
        above, *error_rates(sample.only(held_out), (scores[held_out] > above).astype(float))
    )


def _abstention(sample: Sample, grader: Grader) -> tuple[Abstention, ...]:
    margins = abs(grader.scores - grader.mark)

    def point(margin: float) -> Abstention:
        kept = margins >= margin
        accepted = grader.accepted[kept]
        error = over_unreturned(
            sample.only(kept), lambda s: rate(s, abs(accepted - s.right), s.labelled), accepted
        )
        return Abstention(float(kept.mean()), float(margin), error)

    cuts = np.quantile(margins, 1 - np.array(COVERAGES), method="lower")
    return tuple(map(point, np.unique(cuts)))


def errors_at_worst(sample: Sample, grader: Grader) -> tuple[Estimate, Estimate]:
    """Returns false accepts and false rejects, as if every missing verdict were the wrong one."""
    return (
        among_labelled(sample, np.nan_to_num(grader.accepted, nan=1), 0),
        among_labelled(sample, np.nan_to_num(1 - grader.accepted, nan=1), 1),
    )


def change(names: tuple[str, str], differences: Floats, views: Views) -> Change:
    accepted, flipped = views.of_all(differences, shift), views.of_all(abs(differences))
    if (sample := views.labelled) is None:
        return Change(*names, accepted, flipped, None, None)
    on_wrong, on_right = (
        among_labelled(sample, differences[views.covered], truth, shift) for truth in (0, 1)
    )
    return Change(*names, accepted, flipped, on_wrong, on_right)


def coincidence(names: tuple[str, str], a: Floats, b: Floats, views: Views) -> Coincidence:
    """Compares two graders, where `a` and `b` say which answers each accepted."""
    agreement = views.of_all(a * b + (1 - a) * (1 - b))
    if (sample := views.labelled) is None:
        return Coincidence(names, agreement, None, None)
    a, b = a[views.covered], b[views.covered]
    return Coincidence(
        names,
        agreement,
        false_accepts=_together(sample, a, b, 0),
        false_rejects=_together(sample, 1 - a, 1 - b, 1),
    )


def _together(sample: Sample, first: Floats, second: Floats, right: int) -> Together:
    both = among_labelled(sample, first * second, right)
    if not (shared := (sample.right == right) & np.isfinite(first * second)).any():
        return Together(both, None)
    rates = np.average((first[shared], second[shared]), axis=1, weights=sample.weights[shared])
    return Together(both, float(rates.prod()))
