"""Differences between slices of a log, and audits of its most suspect answers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot.stats.audits import audit
from moot.stats.sampling import Sample
from moot.stats.slices import contrast, difference, verdicts_as_labels


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from([0.1, 0.5, 0.9, np.nan]), st.booleans()), max_size=30),
    st.sampled_from([0.05, 0.3, 0.8]),
)
def test_an_audit_is_the_worst_order_that_the_scores_allow(answers, budget):
    answers = [*answers, (0.5, False)]
    scores, right = np.array(answers).T
    found = audit(Sample.of(right, np.zeros(len(right)), range(len(right))), scores, budget)
    read = sorted((score, not ok) for score, ok in answers if score == score)[: found.audited]
    assert found.caught.value == pytest.approx(sum(bad for _, bad in read) / (right == 0).sum())


def test_an_audit_weighs_each_label_as_it_was_sampled():
    """Half of the wrong answers score low, but the draw makes them nearly all of the sample's."""
    index = np.arange(2000)
    right = ~((index < 100) | ((index >= 100) & (index % 19 == 5)))
    labels = np.where((index < 200) | (index % 10 == 0), right, np.nan)
    found = audit(Sample.of(labels, index < 200, index), index / 2000, 0.05)
    assert found.caught.value == pytest.approx(0.5, abs=0.03)


def test_shared_tasks_count_once_and_the_rest_not_at_all():
    """The models are alike, but one tried the easy tasks three times, and others of its own."""
    tasks = np.array([*range(20), *range(20), *range(10), *range(10), *range(50, 90)])
    between = contrast(np.arange(100) >= 20, tasks, tasks)
    passed = ((tasks < 10) | (tasks >= 50)).astype(float)
    found = difference(verdicts_as_labels(passed, tasks), np.zeros(100), between)
    assert (between.pairs, found.value) == (20, pytest.approx(0))
    assert -0.2 < found.low < 0 < found.high < 0.2


@pytest.mark.parametrize(("paired", "share"), [(True, 0.15), (False, 0.15), (True, 1.0)])
def test_a_difference_covers_the_truth_when_the_judge_favours_one_model(paired, share):
    rng, ours, covered, found_one = np.random.default_rng(0), np.arange(800) < 400, 0, 0
    tasks = np.arange(800) % (400 if paired else 800)
    for _ in range(120):
        right = rng.random(800)[tasks] + rng.normal(0, 0.1, 800) < np.where(ours, 0.5, 0.8)
        scores = np.clip(0.6 * right + 0.3 * ours + rng.normal(0, 0.15, 800), 0, 1)
        sample = Sample.of(np.where(rng.random(800) < share, right, np.nan), ours * 0, tasks)
        found = difference(sample, scores, contrast(ours, tasks, tasks))
        covered += found.low <= -0.299 <= found.high
        found_one += found.high < 0
    assert min(covered, found_one) >= 110
