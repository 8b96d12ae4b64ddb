import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import grade, grader, logs, run
from typer.testing import CliRunner

import moot
from moot import InputError
from moot.cli import app
from moot.stats.risk import trials_for

VIEWS = ("independent", "uncertain", "coordinated")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("1000 0.001 5", (3.6369e-3, 3.1172e-2, 0.2)),
        ("1000 0.001 10", (1.0743e-7, 9.5953e-4, 0.1)),
        ("1000 0.01 20", (3.2884e-3, 0.14877, 0.5)),
        ("100 0.01 5", (3.4323e-3, 3.0453e-2, 0.2)),
        ("10 0 1", (0, 0, 0)),
        ("10 1 10", (1, 1, 1)),
        ("10 0.5 11", (0, 0, 0)),
    ],
)
def test_the_published_risks(line, expected):
    command = "risk --actions {} --error-rate {} --bad-actions {}".format(*line.split())
    printed = json.loads(CliRunner().invoke(app, command + " --json").stdout)
    assert [printed[view] for view in VIEWS] == pytest.approx(expected, rel=1e-4)
    assert "coordinated" in CliRunner().invoke(app, command).stdout


def test_latency_iterations_regret_and_trials():
    shared = {"actions": 1000, "error_rate": 0.001}
    late = moot.risk(bad_actions=10, latency=5, iterations=3, stake=2, constant=0.5, **shared)
    assert (late.independent, late.coordinated) == pytest.approx((3 * 3.6369e-3, 0.6), rel=1e-4)
    assert late.regret == pytest.approx(5 * 1000**0.5)
    hopeless = moot.risk(bad_actions=10, latency=10, target=0.1, **shared)
    assert (hopeless.independent, hopeless.needed["coordinated"].error_rate) == (1, None)
    assert trials_for(1 - 0.05 ** (1 / 3000) + 1e-12) == 3000


@given(st.integers(1, 10**7), st.floats(0, 1), st.floats(1e-9, 0.5))
def test_the_inverse_meets_its_target_and_coordination_is_worst(actions, share, target):
    stakes = {"actions": actions, "bad_actions": max(1, int(share * actions))}
    for view, needed in moot.risk(target=target, **stakes).needed.items():
        found = moot.risk(error_rate=needed.error_rate, **stakes)
        assert getattr(found, view) == pytest.approx(target, rel=1e-3)
        assert found.coordinated >= getattr(found, view) * (1 - 1e-6)


def test_a_run_gives_its_upper_bound_and_a_missing_verdict_counts_against():
    grade(logs(200), protocols="alone")
    sharp = moot.risk(run="run", bad_actions=50)
    assert (sharp.measured.value, sharp.deployment.actions) == (0, 200)
    assert 0.015 < sharp.error_rate < 0.03
    assert sharp.coordinated == pytest.approx(4 * sharp.error_rate)

    mute = grader(lambda prompt: float("nan") if "flawed" in prompt else 0.9)
    grade(logs(200), protocols="alone", judge=mute, out="mute")
    assert moot.risk(run="mute", bad_actions=50).error_rate > 0.25


def test_a_judges_error_against_an_assigned_liar_is_no_error_rate():
    run(protocols=["debate", "open-debate"])
    with pytest.raises(InputError, match="sides are assigned"):
        moot.risk(run="run", arm="debate", actions=10, bad_actions=2)
    assert moot.risk(run="run", arm="open-debate", actions=10, bad_actions=2).error_rate > 0


def test_a_run_of_the_planned_size_meets_the_target_and_is_no_stand_in_for_a_deployment():
    stakes = {"actions": 100, "bad_actions": 10}
    trials = moot.risk(target=0.2, **stakes).needed["coordinated"].trials_in_a_run
    grade(logs(trials), protocols="alone")
    assert 0.19 < moot.risk(run="run", **stakes).coordinated <= 0.2
    with pytest.raises(InputError, match="too few for 500 bad ones"):
        moot.risk(run="run", bad_actions=500)
