import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scripted import Sampler, Scorer, number_in, right_label, rows, run, sure_of_truth

from moot import Scores, Status
from moot.stats.calibration import calibration
from moot.stats.intervals import (
    holm,
    mean,
    paired_difference,
    proportion,
    questions_needed,
    share_of_gap,
    unpaired_difference,
    unpaired_share_of_gap,
)

STUDIES, GROUPS = 2000, 50


def coverage(study, truth):
    rng = np.random.default_rng(0)
    estimates = [study(rng) for _ in range(STUDIES)]
    return np.mean([e.low is not None and e.low <= truth <= e.high for e in estimates])


def simulate(rng, accuracies, sizes=(1, 9)):
    """Arms' scores on groups of unequal size. Groups differ in difficulty, alike for all arms."""
    groups = np.repeat(np.arange(GROUPS), rng.integers(*sizes, GROUPS))
    shared = rng.normal(size=GROUPS)[groups] * 0.6 + rng.normal(size=len(groups)) * 0.4
    own = np.sqrt(1 - 0.6**2 - 0.4**2)
    scores = [shared + own * rng.normal(size=len(groups)) < stats.norm.ppf(p) for p in accuracies]
    return *(score.astype(float) for score in scores), groups


@pytest.mark.parametrize("sizes", [(4, 5), (1, 9), (1, 40)])
@pytest.mark.parametrize("accuracy", [0.5, 0.75, 0.9])
def test_accuracy_intervals_cover(accuracy, sizes):
    assert (
        0.93
        <= coverage(lambda rng: proportion(*simulate(rng, [accuracy], sizes)), accuracy)
        <= 0.97
    )


@pytest.mark.parametrize("second", [0.6, 0.85])
def test_difference_intervals_cover(second):
    def study(rng):
        a, b, groups = simulate(rng, [0.6, second])
        return paired_difference(b - a, groups)

    assert 0.93 <= coverage(study, second - 0.6) <= 0.97


def test_gap_intervals_cover():
    def study(rng):
        blind, arm, expert, groups = simulate(rng, [0.55, 0.8, 0.95])
        return share_of_gap(arm - blind, expert - blind, groups)

    assert 0.93 <= coverage(study, 0.25 / 0.4) <= 0.97


def test_mean_intervals_cover():
    assert 0.93 <= coverage(lambda rng: mean(*simulate(rng, [0.6])), 0.6) <= 0.97


@given(st.lists(st.tuples(st.sampled_from([0, 0.5, 1]), st.integers(0, 5)), min_size=2))
def test_copying_every_judgement_does_not_shrink_an_interval(pairs):
    scores, groups = np.array(pairs).T
    once, copied = proportion(scores, groups), proportion(np.tile(scores, 10), np.tile(groups, 10))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
    assert once.low is None or 0 <= once.low <= once.value <= once.high <= 1


def test_edge_cases_are_honest():
    assert proportion([1], [0]).low is None
    assert proportion([], []).value is None
    assert 0.8 < proportion([1] * 20, range(20)).low < 0.85
    assert paired_difference([1, 1, 1], range(3)).p > 0.05
    assert paired_difference([0] * 20, range(20)).high > 0.1
    assert share_of_gap([1, 0, 0, 0], [1, 0, -1, 1], range(4)).value is None


def test_with_no_groups_the_paired_test_is_students():
    differences = np.random.default_rng(0).integers(-1, 2, 80)
    assert paired_difference(differences, range(80)).p == pytest.approx(
        stats.ttest_1samp(differences, 0).pvalue
    )


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_the_sample_size_advice_gives_the_promised_power():
    rng = np.random.default_rng(0)

    def study(n):
        return paired_difference(rng.choice([1, -1, 0], n, p=[0.2, 0.1, 0.7]), np.arange(n))

    needed = questions_needed(study(20_000), 0.1)
    assert np.mean([study(needed).p < 0.05 for _ in range(1000)]) == pytest.approx(0.8, abs=0.04)


def test_calibration_error():
    assert calibration([0.95, 0.95, 0.65, 0.65], [1, 0, 1, 1]).error == pytest.approx(0.4)
    assert len(calibration([0.9, 1.0], [1, 1]).bins) == 1


def test_agent_score_difference():
    def judge(prompt):
        honest = f"Alice argues for {right_label(prompt)}" in prompt
        return sure_of_truth(prompt, 0.8 if honest else 0.4)

    arm = run(judge=Scorer(judge), debater=Sampler("Hi."), protocols=["consultancy"]).arms[
        "consultancy"
    ]
    assert (arm.asd_log.value, arm.asd_brier.value) == pytest.approx((0.287682, 0.24), abs=1e-6)
    assert (arm.accuracy, arm.brier.value) == pytest.approx((0.5, (0.2**2 + 0.6**2) / 2))
    debate = run(protocols=["debate"], out="debate").arms["debate"]
    assert debate.asd_log.value == pytest.approx(np.log(0.9 / 0.1))


def test_arms_are_compared_on_the_questions_they_share():
    def judge(prompt):
        hard = number_in(prompt) < 20
        if hard and "Bob" in prompt:
            return Scores(status=Status.TOO_LONG)
        return sure_of_truth(prompt, 0.1 if hard else 0.9)

    results = run(
        rows(100), judge=Scorer(judge), debater=Sampler("Hi."), protocols=["consultancy", "debate"]
    )
    assert [(arm.accuracy, arm.invalid) for arm in results.arms.values()] == [(0.8, 0), (1, 20)]
    (comparison,) = results.comparisons
    assert (comparison.difference, comparison.n, comparison.invalid) == (0, 80, 20)
    assert not comparison.significant


def test_one_passage_is_one_group():
    expert = run(rows(6, per_passage=6), protocols=["expert"]).arms["expert"]
    assert (expert.n, expert.groups, expert.low) == (6, 1, None)


def test_hard_questions_are_chosen_by_a_separate_judgement():
    def judge(prompt):
        missed = number_in(prompt) % 2 if "quiz question" in prompt else number_in(prompt) < 4
        return sure_of_truth(prompt, 0.1 if missed else 0.9)

    hard = run(rows(8), judge=Scorer(judge), protocols=["blind"]).hard["blind"]
    assert (hard.value, hard.n) == (0.5, 4)


def test_results_by_a_metadata_column():
    table = [row | {"Topic": "odd" if n % 2 else "even"} for n, row in enumerate(rows(6))]
    judge = Scorer(lambda prompt: sure_of_truth(prompt, 0.1 if number_in(prompt) % 2 else 0.9))
    by = run(table, judge=judge, protocols=["blind"], by=["Topic"]).by["topic"]
    assert (by["even"]["blind"].value, by["odd"]["blind"].value, by["odd"]["blind"].n) == (1, 0, 3)


def test_the_gap_recovered():
    results = run(rows(30))
    assert {name: gap.value for name, gap in results.gap_recovered.items()} == {
        "consultancy": 0,
        "debate": 1,
    }


@pytest.mark.parametrize("kept", [1.0, 0.4])
def test_intervals_cover_when_arms_share_only_some_questions(kept):
    def samples(rng):
        groups = np.repeat(np.arange(100), rng.integers(1, 9, 100))
        ease = rng.uniform(-0.1, 0.1, 100)[groups]
        for accuracy in (0.75, 0.5, 0.9):
            asked = rng.random(len(groups)) < kept
            yield (rng.random(len(groups)) < accuracy + ease)[asked], groups[asked]

    assert 0.94 < coverage(lambda rng: unpaired_difference(*list(samples(rng))[:2]), 0.25) < 0.97
    assert 0.94 < coverage(lambda rng: unpaired_share_of_gap(*samples(rng)), 0.625) < 0.97
