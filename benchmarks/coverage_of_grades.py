"""How often the intervals of `moot grade` hold the truth, in simulated studies.

Each study has 2,000 answers, of which 95% are right on average, and 200 labels. If the
ppi-python package is installed, its interval for the pass rate is measured too.
"""

import argparse
from collections import defaultdict
from importlib.util import find_spec

import numpy as np
from scipy.special import expit, ndtr, ndtri

from moot.stats.graders import Grader, errors
from moot.stats.sampling import Sample, allocate, score_bands
from moot.stats.weighted import rate

ANSWERS, LABELS, PASS_RATE = 2000, 200, 0.95
# The true shares of false accepts and false rejects.
JUDGES = {"lenient": (0.6, 0.02), "harsh": (0.1, 0.3), "good": (0.1, 0.02), "useless": (0.9, 0.1)}


def study(rng, false_accepts, false_rejects, stratified, group_size):
    groups = np.arange(ANSWERS) // group_size
    # Half of the variance in being right is shared by a group.
    ability = (rng.normal(size=ANSWERS)[groups] + rng.normal(size=ANSWERS)) / np.sqrt(2)
    right = ability < ndtri(PASS_RATE)
    noise = rng.normal(size=ANSWERS)
    scores = expit(3 * (np.where(right, -ndtri(false_rejects), ndtri(false_accepts)) + noise))
    bands = score_bands(scores.tolist()) if stratified else np.zeros(ANSWERS)
    strata = np.unique(bands, return_inverse=True)[1]
    sizes = np.bincount(strata).tolist()
    labels = np.full(ANSWERS, np.nan)
    for stratum, count in enumerate(allocate(sizes, [0] * len(sizes), LABELS, True, 2)):
        drawn = rng.choice(np.flatnonzero(strata == stratum), count, replace=False)
        labels[drawn] = right[drawn]
    return Sample.of(labels, strata, groups), Grader(scores, 1.0 * (scores > 0.5))


def library_covers(sample, grader):
    from ppi_py import ppi_mean_ci

    known, scores = sample.labelled, grader.scores
    low, high = ppi_mean_ci(sample.right[known], scores[known], scores[~known], 0.05)
    return low[0] <= PASS_RATE <= high[0]


def measure(studies, false_accepts, false_rejects, stratified, group_size):
    rng = np.random.default_rng(2027)
    true_auroc = ndtr(-(ndtri(false_rejects) + ndtri(false_accepts)) / np.sqrt(2))
    held, widths = defaultdict(list), defaultdict(list)
    for _ in range(studies):
        sample, grader = study(rng, false_accepts, false_rejects, stratified, group_size)
        found = errors(sample, grader, 0.2, sample.groups % 2 == 1)
        for name, estimate, truth in (
            ("corrected", found.pass_rate, PASS_RATE),
            ("labels", rate(sample, sample.right, sample.labelled), PASS_RATE),
            ("accepts", found.false_accepts, false_accepts),
            ("rejects", found.false_rejects, false_rejects),
            ("auroc", found.auroc, true_auroc),
        ):
            if estimate.low is not None:
                held[name].append(estimate.low <= truth <= estimate.high)
                widths[name].append(estimate.high - estimate.low)
        if find_spec("ppi_py") and not stratified:
            held["library"].append(library_covers(sample, grader))
    figures = [np.mean(widths["corrected"]), np.mean(widths["labels"])]
    figures += map(np.mean, held.values())
    return " | ".join(f"{100 * figure:.1f}" for figure in figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies = parser.parse_args().studies
    print("| width: corrected, labels | held: corrected, labels, accepts, rejects, AUROC, library")
    cases = [(judge, "random", False, 1) for judge in JUDGES]
    cases += [(judge, "by verdict", True, 1) for judge in ("lenient", "good")]
    cases += [("good", "random, groups of 5", False, 5)]
    for judge, design, stratified, group_size in cases:
        figures = measure(studies, *JUDGES[judge], stratified, group_size)
        print(f"{judge}, {design} | {figures}", flush=True)
