"""A report gives only the figures that its method supports."""

import numpy as np
import pytest
from scripted import Sampler, grade, right_label, rows, run
from typer.testing import CliRunner

import moot
from moot import InputError
from moot.cli import app
from moot.stats.comparisons import corrected_together
from moot.stats.intervals import paired_difference


@pytest.mark.parametrize("samples", [1, 5])
def test_votes_give_accuracy_and_no_score_of_a_probability(samples):
    perfect = Sampler(lambda prompt: f"Answer: {right_label(prompt)}")
    results = run(
        judge={"model": perfect, "method": "votes", "samples": samples}, protocols="blind"
    )
    arm = results.arms["blind"]
    assert (arm.accuracy, arm.calibration.error, arm.calibration.bins) == (1, None, ())
    assert (arm.brier.value, arm.asd_brier.value, arm.asd_log.value) == (None, None, None)
    assert "against the judge's confidence" not in results.report.read_text()


def test_the_sample_size_gives_the_promised_power_after_the_correction():
    rng = np.random.default_rng(0)

    def study(n):
        chances = [[0.2, 0.1, 0.7], *[[0.15, 0.15, 0.7]] * 5]
        found = [paired_difference(rng.choice([1, -1, 0], n, p=p), np.arange(n)) for p in chances]
        return corrected_together([("a", "b")] * 6, found, 0.1)[0]

    needed = study(20_000).questions_needed
    assert np.mean([study(needed).significant for _ in range(600)]) == pytest.approx(0.8, abs=0.05)


def test_arms_that_never_disagreed_do_not_make_a_difference_look_easy_to_find():
    rng = np.random.default_rng(0)
    level = paired_difference(np.zeros(500), np.arange(500))
    n = corrected_together([("a", "b")], [level], 0.05)[0].questions_needed
    found = [paired_difference(rng.random(n) < 0.05, np.arange(n)).p < 0.05 for _ in range(300)]
    assert np.mean(found) > 0.8


def test_the_terminal_prints_the_sample_size():
    run(rows(12))
    for options, detect in (([], 0.05), (["--detect", "0.03"], 0.03)):
        printed = " ".join(CliRunner().invoke(app, ["report", "run", *options]).stdout.split())
        most = max(c.questions_needed for c in moot.report("run", detect=detect).comparisons)
        assert f"needs {most:,} questions" in printed
    grade(out="graded")
    with pytest.raises(InputError, match="`detect` is for"):
        moot.report("graded", detect=0.03)
