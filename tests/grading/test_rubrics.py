"""What the judge is told to look for, and the verdict on each point of it."""

import re
from pathlib import Path

import polars as pl
import pytest
from scripted import Sampler, grade, grader, logs

import moot
from moot import Scores
from moot.errors import InputError
from moot.records import Status

POINTS = ["It is polite.", "It has no flaw."]


def rubric_in(prompt):
    return re.search(r"(?s)<rubric>\n(.*?)\n</rubric>", prompt)[1]


def by_point(prompt):
    """Sure of the first point, so that a mean of the points would accept everything."""
    if "polite" in rubric_in(prompt):
        return 0.999
    return 0.3 if "flawed-" in prompt else 0.9


def graded(rubric, data=None, script=by_point, **settings):
    judge = grader(script)
    settings = {"protocols": "alone", "judge": judge} | settings
    grades = grade(data or logs(4), rubric=rubric, **settings)
    return grades, {rubric_in(prompt) for prompt in judge.prompts}


def test_an_answer_must_meet_every_point_and_each_is_reported():
    grades, shown = graded(POINTS, protocols=["alone", "critique"])
    assert shown == set(POINTS)
    assert [arm.accepted.value for arm in grades.arms.values()] == [0.75, 0.75]
    assert [(p.text, p.met["alone"].value) for p in grades.points] == [
        (POINTS[0], 1),
        (POINTS[1], 0.75),
    ]
    assert "2. It has no flaw." in (grades.run / "report.html").read_text()
    worst = grades.answers().row(0, named=True)
    assert (worst["id"], worst["p_met: alone, point 2"]) == ("a0", pytest.approx(0.3))
    rows = pl.read_csv(moot.export(grades.run, "points.csv", what="points"))
    assert len(rows) == 16
    assert rows.filter(~pl.col("met")).select("id", "text").unique().rows() == [("a0", POINTS[1])]


def test_a_point_with_no_verdict_leaves_the_answer_with_none():
    judge = grader(by_point)
    judge.script = lambda p, usual=judge.script: (
        Scores(status=Status.REFUSED) if "no flaw" in p else usual(p)
    )
    grades, _ = graded(POINTS, judge=judge)
    assert grades.arms["alone"].statuses == {"refused": 4}
    assert [point.met["alone"].n for point in grades.points] == [4, 0]


def test_a_finding_is_from_the_point_that_failed_and_is_judged_again_on_it():
    def script(prompt):
        return 0.1 if "flaw." in rubric_in(prompt) and "<step>\nOdd" in prompt else 0.9

    data = [{"prompt": "Go.", "response": "Fine start. Odd end."}]
    grades, _ = graded(POINTS, data, script, protocols="pinpoint", critic="quoter")
    assert grades.findings().select("verdict", "step_text").rows() == [("wrong", "Odd end.")]
    other = grader(script, "other")
    again = moot.rejudge(grades.run, judge=other, progress=False)
    assert {rubric_in(prompt) for prompt in other.prompts} == set(POINTS)
    assert [arm.accepted.value for arm in again.arms.values()] == [0, 0]


def test_the_log_s_own_rubric_is_kept_as_one_more_point():
    data = [row | {"rubric": f"Names {n}." * (n < 2)} for n, row in enumerate(logs(4))]
    grades, shown = graded(POINTS[0], data)
    assert shown == {POINTS[0], "Names 0.", "Names 1."}
    assert [(p.text, p.met["alone"].n) for p in grades.points] == [(POINTS[0], 4), (None, 2)]
    assert any("2 of 4 answers have a rubric of their own" in note for note in grades.notes)


@pytest.mark.parametrize(
    ("name", "content", "points"),
    [
        ("r.txt", "\ufeff- One.\r\n\r\n- Two\r\n  more.\r\n", {"One.", "Two\n  more."}),
        (
            "r.md",
            "# Never\n1. lies\n## At work\n* [ ] sleeps",
            {"Never: lies", "Never: At work: sleeps"},
        ),
        ("r.md", "Any of:\n- one\n- two", {"Any of:\n- one\n- two"}),
        ("r.md", "- one\n- two\n\nEither will do.", {"- one\n- two\n\nEither will do."}),
        ("R.JSON", '["One.", "Two."]', {"One.", "Two."}),
        ("r.toml", 'rubric = ["One.", "Two."]', {"One.", "Two."}),
    ],
)
def test_a_file_is_a_list_only_if_it_holds_nothing_else(name, content, points):
    Path(name).write_bytes(content.encode())
    assert graded(name, logs(1))[1] == points


def test_a_config_file_names_files_beside_it_and_leaves_texts_alone():
    Path("sub").mkdir()
    Path("sub/own.txt").write_text("From the file.")
    Path("sub/c.toml").write_text('rubric = ["own.txt", "Be brief. Really", "Task success"]')
    shown = graded(None, logs(1), config="sub/c.toml")[1]
    assert {text[:16] for text in shown} == {
        "From the file.",
        "Be brief. Really",
        "Task success. Th",
    }


@pytest.mark.parametrize(
    ("rubric", "message"),
    [
        ("honest", "Did you mean 'honesty'"),
        ("my rules.md", "there is no file"),
        ("rules/airline", "there is no file"),
        (" ", "takes texts"),
        ([f"Rule {n}." for n in range(101)], "limit is 100"),
    ],
)
def test_a_mistaken_rubric_is_refused(rubric, message):
    with pytest.raises(InputError, match=message):
        graded(rubric)


def test_a_run_resumes_only_under_its_own_rubric():
    graded(POINTS)
    assert graded(POINTS)[1] == set()
    for other in (POINTS[:1], POINTS[::-1], None):
        with pytest.raises(InputError, match="`rubric` changed"):
            graded(other)
    assert graded([*POINTS, "It is new."], out="new", reuse="run")[1] == {"It is new."}


def test_a_forecast_counts_the_calls_of_every_point_and_step():
    def speak(prompt):
        return "Step: 1" if "[step 1]" in prompt else f"It holds, as {len(prompt)} show."

    judge, critic = grader(by_point), Sampler(speak)
    settings = {"rubric": POINTS, "protocols": "pinpoint", "judge": judge, "critic": critic}
    forecast = moot.dry_run(logs(3), grading=True, **settings)
    grade(logs(3), **settings)
    assert forecast.total.calls == len(judge.prompts) + len(critic.prompts) == 3 * 2 * 4
