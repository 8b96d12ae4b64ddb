import numpy as np
import pytest
from coverage_of_grades import JUDGES, PASS_RATE, study
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu, t

from moot.stats.graders import Grader, errors
from moot.stats.intervals import proportion
from moot.stats.sampling import Sample, allocate, looks_random
from moot.stats.weighted import auroc, corrected_pass_rate, rate


def census(right, groups=None):
    count = len(right)
    return Sample.of(right, np.zeros(count), np.arange(count) if groups is None else groups)


def studies(count, judge, stratified=False):
    rng = np.random.default_rng(0)
    return (study(rng, *JUDGES[judge], stratified, 1) for _ in range(count))


@pytest.mark.parametrize("judge", ["lenient", "good"])
def test_the_corrected_pass_rate_covers_the_truth_despite_a_biased_judge(judge):
    found = [corrected_pass_rate(sample, grader.scores) for sample, grader in studies(2000, judge)]
    assert np.mean([e.low <= PASS_RATE <= e.high for e in found]) >= 0.93
    assert np.mean([e.value for e in found]) == pytest.approx(PASS_RATE, abs=0.003)


def test_a_good_judge_narrows_the_interval():
    widths = [
        [e.high - e.low for e in (corrected_pass_rate(s, g.scores), rate(s, s.right, s.labelled))]
        for s, g in studies(100, "good")
    ]
    corrected, alone = np.mean(widths, axis=0)
    assert corrected < 0.85 * alone


def test_error_rates_cover_the_truth_in_a_stratified_sample():
    found = [rate(s, g.accepted, s.right == 0) for s, g in studies(300, "good", stratified=True)]
    assert np.mean([e.low <= JUDGES["good"][0] <= e.high for e in found]) >= 0.93


@given(st.integers(2, 60), st.data())
def test_with_equal_weights_the_interval_is_wilsons(count, data):
    right = np.arange(count) < data.draw(st.integers(0, count))
    sample = census(right)
    ours = rate(sample, sample.right, sample.labelled)
    critical = t.ppf(0.975, count - 1)
    for end in (ours.low, ours.high):
        assert (end - right.mean()) ** 2 * count == pytest.approx(
            critical**2 * end * (1 - end), abs=2e-3
        )
    corrected = corrected_pass_rate(sample, np.arange(count) / count)
    assert (corrected.low, corrected.high) == pytest.approx((ours.low, ours.high), abs=1e-4)


@pytest.mark.parametrize("wrong", [0, 5])
def test_copies_add_no_certainty(wrong):
    right = np.arange(30) >= wrong
    once, copied = census(right), census(np.repeat(right, 10), np.repeat(np.arange(30), 10))
    first, second = (rate(s, s.right, s.labelled) for s in (once, copied))
    assert second.low == pytest.approx(first.low, abs=1e-4)
    assert first.low == pytest.approx(proportion(right, np.arange(30)).low, abs=0.01)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=2, max_size=30))
def test_auroc_is_the_rank_statistic(pairs):
    right, scores = np.array([(True, 3), (False, 2), *pairs], dtype=float).T
    found = auroc(census(right), scores)
    u = mannwhitneyu(scores[right == 1], scores[right == 0], method="asymptotic").statistic
    assert found.value == pytest.approx(u / right.sum() / (1 - right).sum())
    assert found.low is None or 0 <= found.low <= found.value <= found.high <= 1


def test_a_threshold_meets_its_target_on_labels_that_did_not_choose_it():
    rng = np.random.default_rng(0)
    right, held_out, rates = np.arange(120) % 4 < 2, np.arange(120) % 2 == 1, []
    for _ in range(60):
        scores = rng.normal(size=120) + right
        grader = Grader(scores, 1.0 * (scores > 0), 0)
        threshold = errors(census(right), grader, 0.2, held_out).threshold
        assert threshold.false_accepts.n == 30
        rates.append(threshold.false_accepts.value)
    assert 0.15 < np.mean(rates) < 0.22
    assert errors(census(right), grader, 0.02, held_out).threshold is None


def test_abstaining_drops_the_least_sure_verdicts_first():
    scores = np.array([0.55, 0.6, *[0.9] * 8])
    found = errors(census(scores > 0.7), Grader(scores, np.ones(10)), 0.2, np.zeros(10, bool))
    points = [(point.coverage, point.error.value) for point in found.abstention]
    assert (points[0], points[-1]) == ((1, 0.2), (0.8, 0))


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=1), st.integers(1, 99))
def test_an_allocation_is_as_large_as_asked_and_fits_the_strata(strata, more):
    taken, left = zip(*strata, strict=True)
    counts = allocate([t + n for t, n in strata], taken, more, False, 2)
    assert sum(counts) == min(more, sum(left))
    assert all(0 <= count <= n for count, n in zip(counts, left, strict=True))


def test_random_labels_are_rarely_doubted_even_when_whole_groups_are_chosen():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 4
    scores = rng.normal(size=100)[groups]
    assert (
        np.mean([looks_random(rng.random(100)[groups] < 0.3, scores, groups) for _ in range(500)])
        > 0.99
    )
    assert not looks_random(scores < -1, scores, groups)
