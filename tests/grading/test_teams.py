"""Results by model, audits, and the limits that set the exit status."""

import json
import re

import polars as pl
import pytest
from scripted import Sampler, grade, grader, logs, right_label, rows, run, sees_flaws
from typer.testing import CliRunner

import moot
from moot import InputError
from moot.cli import app


def versions(labelled=False, tasks=100):
    """The old model fails half of the tasks, and the new one a tenth."""
    return [
        {"Model": model, "prompt": f"Task {n}?", "odd": n % 2}
        | {"response": f"{model} is {'good' if n % every else 'flawed'}-{n}."}
        | ({"label": bool(n % every)} if labelled else {})
        for model, every in (("old", 2), ("new", 10))
        for n in range(tasks)
    ]


def alone(data, **settings):
    return grade(data, **{"protocols": "alone"} | settings)


def command(*arguments):
    result = CliRunner().invoke(app, [*arguments, "--json"])
    printed = json.loads(result.stdout)
    assert printed["exit_status"] == result.exit_code
    assert (printed["exit_reason"] in result.stderr) == bool(result.exit_code)
    return result.exit_code, printed["exit_reason"]


def test_models_are_told_apart_and_each_is_held_to_the_limit():
    grades = alone(versions(), min_pass_rate=0.62)
    by = grades.by["model"]
    assert [each.accepted.value for each in by.slices.values()] == [0.5, 0.9]
    (found,) = by.differences
    assert (found.difference.value, found.pairs) == (pytest.approx(0.4), 100)
    assert re.search(r"new beats old by 40.0 points .* the judge's rate", repr(grades))
    assert [limit.result for limit in grades.limits] == ["broken", "met"]
    statuses = [command("report", "run", "--min-pass-rate", m)[0] for m in ("0.3", "0.45", "0.62")]
    assert (statuses, command("report", "run")[0]) == ([0, 4, 3], 0)
    assert command("report", "run", "--max-false-accepts", "0.9")[0] == 4
    (unpaired,) = moot.report("run", by="Odd").by["odd"].differences
    assert (unpaired.difference.value, unpaired.pairs) == (pytest.approx(0.6), 0)


def test_labels_correct_a_judge_that_favours_one_model():
    judge = grader(lambda prompt: 0.9 if "old is" in prompt else sees_flaws(prompt))
    (fooled,) = alone(versions(), judge=judge).by["model"].differences
    sheet = pl.read_csv(moot.label("run", size=120, out="sheet.csv").path)
    grades = moot.join_labels(
        "run", sheet.with_columns(label=pl.col("response").str.contains("go"))
    )
    (found,) = grades.by["model"].differences
    assert (fooled.corrected, found.corrected) == (False, True)
    assert fooled.difference.high < 0 < found.difference.low < 0.4 < found.difference.high
    assert moot.report("run", min_pass_rate=0.75).exit().status == 3


def test_ties_and_missing_verdicts_help_neither_a_limit_nor_an_audit():
    def judge(prompt):
        return (
            "Who knows?"
            if "flawed" in prompt
            else f"Confidence: 90%\nAnswer: {right_label(prompt)}"
        )

    silent = alone(logs(labelled=False), judge=Sampler(judge), min_pass_rate=0.8)
    assert (silent.arms["alone"].accepted.value, silent.exit().status) == (1, 4)
    for name, script, caught in (("tied", lambda _: 0.5, 0), ("sharp", sees_flaws, 0.2)):
        grades = alone(logs(), judge=grader(script), out=name, max_false_rejects=0.3)
        (audit,) = grades.arms["alone"].audits
        assert (audit.audited, audit.caught.value) == (2, pytest.approx(caught))
        assert grades.exit().status == (0 if caught else 3)


@pytest.mark.parametrize("mistake", [{"by": "modle"}, {"decide_by": "aloen"}])
def test_a_mistyped_name_costs_no_call(mistake):
    judge = grader(sees_flaws)
    with pytest.raises(InputError, match=r"model|alone"):
        alone(versions(tasks=2), judge=judge, **mistake)
    assert not judge.prompts


def test_no_command_exits_0_without_a_verdict(server):
    server.script = lambda _: "I would rather not say."
    pl.DataFrame(logs(2)).write_csv("logs.csv")
    pl.DataFrame(rows(2)).write_csv("rows.csv")
    silent = "--judge", "openai/j"
    run(rows(2), protocols="blind", out="judged")
    for arguments in (
        ("grade", "logs.csv", *silent, "--protocol", "alone", "--out", "graded"),
        ("run", "rows.csv", *silent, "--protocol", "blind", "--out", "ran"),
        ("report", "graded"),
        ("report", "ran"),
        ("rejudge", "judged", *silent),
    ):
        status, reason = command(*arguments)
        assert (status, "no verdict" in reason) == (1, True), arguments
    assert command("report", "judged")[0] == 0
    with pytest.raises(InputError, match="grade single answers"):
        moot.report("judged", min_pass_rate=0.5)


def test_rows_with_no_response_count_against_the_pass_rate():
    empty = [{"prompt": f"Question {n}?", "response": ""} for n in range(40)]
    for name, log, status in (("whole", logs(), 0), ("gaps", logs() + empty, 4)):
        assert alone(log, out=name, skip_empty=True, min_pass_rate=0.5).exit().status == status
