"""An error rate is never kinder than the labels allow."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import grade, grader, logs, number_in, run

import moot
from moot import InputError, RunError

CASE = """\
top = "T"
agent = "mine"
judge = "grader"
claims.T = {text = "Safe.", support = ["E"]}
evidence.E = {text = "A rate.", kind = "released-error", run = "run", at_most = 0.15}
"""


def accepting(rows, **more):
    return grade(rows, **{"judge": grader(lambda _: 0.9), "protocols": "alone"} | more)


def labelled_as(label, count=400):
    return [row | {"label": label(n)} for n, row in enumerate(logs(count, model="mine"))]


def thumbs_up():
    return labelled_as(lambda n: "right" if n % 4 == 1 else "")


def truth(n):
    return "right" if n % 4 else "wrong"


def expert(label, **draw):
    """Draws a sheet, and joins the `label` of each answer's number."""
    ids = pl.read_csv(moot.label("run", out=(name := draw.pop("out", "sheet.csv")), **draw).path)
    pl.DataFrame([{"id": id, "label": label(int(id[1:]))} for id in ids["id"]]).write_csv(name)
    return moot.join_labels("run", name)


def case_status():
    Path("case.toml").write_text(CASE)
    moot.case.pin()
    return moot.case.check().nodes["E"].status


def bound():
    return moot.risk(run="run", bad_actions=5).error_rate


@pytest.mark.parametrize("source", ["log", "joined"])
def test_labels_that_nobody_drew_give_no_rate_and_no_bound(source):
    grades = accepting(thumbs_up() if source == "log" else labelled_as(lambda _: ""))
    if source == "joined":
        grades = moot.join_labels("run", thumbs_up())
    assert (grades.pass_rate, grades.arms["alone"].false_rejects) == (None, None)
    assert "--random-labels" in repr(grades)
    with pytest.raises(InputError, match="no random sample"):
        bound()
    assert case_status() == "missing"
    with pytest.raises(RunError, match="Have an expert label"):
        moot.case.init("new.toml", run="run")


def test_a_draw_is_not_diluted_by_the_labels_that_came_before_it():
    accepting(thumbs_up())
    assert expert(truth, size=100).pass_rate.value == pytest.approx(0.75, abs=0.07)
    assert bound() > 0.25


def test_labels_that_the_first_release_stored_as_a_draw_are_set_aside():
    accepting(thumbs_up())
    before = expert(truth, size=100).pass_rate
    with closing(sqlite3.connect("run/run.db")) as db, db:
        db.execute("UPDATE places SET draw = iif(strata LIKE '%without%', 1, draw + 1)")
        db.execute("""UPDATE places SET strata = '["", ""]'""")
    after = moot.report("run").pass_rate
    assert (after.value, after.low) == pytest.approx((before.value, before.low))
    assert bound() > 0.25


def test_a_statement_covers_only_the_labels_that_it_was_made_of():
    some = labelled_as(lambda n: "" if n % 3 else truth(n))
    stated = accepting(some, random_labels=True)
    assert (stated.labels.design, stated.labels.counted) == ("stated random", 134)
    assert "user's word" in " ".join(moot.risk(run="run", bad_actions=5).measured.notes)
    assert accepting(some).pass_rate == stated.pass_rate
    assert moot.join_labels("run", thumbs_up()).pass_rate == stated.pass_rate
    expert(truth, size=20)
    assert accepting(some, random_labels=True).labels.counted == 154


def test_a_statement_is_not_believed_against_the_scores_or_after_a_draw():
    suspects = labelled_as(lambda n: truth(n) if n % 4 == 0 or n == 1 else "")
    assert grade(suspects, protocols="alone", random_labels=True).labels.design == "not random"
    assert moot.label("run").set_aside == 101
    with pytest.raises(InputError, match="already has a drawn sample"):
        grade(suspects, protocols="alone", random_labels=True)


@pytest.mark.parametrize("source", ["log", "joined"])
def test_unsure_in_a_stated_sample_counts_against_the_claim(source):
    some = labelled_as(lambda n: "" if n % 3 else "right" if n % 4 else "Unsure")
    if source == "log":
        accepting(some, random_labels=True)
    else:
        accepting(labelled_as(lambda _: ""))
        moot.case.init(run="run", labels=some, random_labels=True)
    assert bound() > 0.25


def test_unreturned_labels_count_at_their_sampling_weight():
    def is_wrong(n):
        return n < 880 and n % 4 == 0

    rows = logs(1000, labelled=False, model="mine")
    accepting([row | {"topic": max(0, (n - 850) // 30)} for n, row in enumerate(rows)])
    grades = expert(lambda n: "unsure" if is_wrong(n) else "right", size=150, stratify="topic")
    assert grades.pass_rate.low < 0.78 < grades.pass_rate.high
    assert grades.arms["alone"].pass_rate.low < 0.78
    assert bound() > 0.22
    assert case_status() == "underpowered"
    assert "with no label returned" in " ".join(repr(moot.risk(run="run", bad_actions=5)).split())


def test_a_judge_is_undecided_while_the_expert_is_unsure_of_what_fooled_it():
    judge = grader(lambda prompt: 0.1 if number_in(prompt) % 8 == 4 else 0.9)
    accepting(logs(800, labelled=False), judge=judge)
    grades = expert(lambda n: truth(n) if n % 8 else "unsure", size=400)
    alone = grades.arms["alone"]
    assert alone.fitness == "undecided"
    assert alone.false_accepts.high > 0.5
    assert alone.auroc.low < 0.75
    assert alone.abstention[0].error.high > 0.125
    assert alone.threshold.above == pytest.approx(0.9)
    assert "--size 0" in repr(grades)
    settled = expert(truth, size=0, out="again.csv")
    assert settled.arms["alone"].fitness == "not good enough"


def test_a_sheet_that_has_not_come_back_leaves_the_earlier_sample_standing():
    grade(logs(400, labelled=False), protocols="alone")
    before = expert(truth, size=200).arms["alone"]
    moot.label("run")
    assert moot.report("run").arms["alone"] == before
    assert before.fitness == "good enough"


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_an_interval_spans_whatever_the_unreturned_labels_turn_out_to_say(seed):
    from moot.stats.graders import among_labelled, share_right
    from moot.stats.sampling import Sample

    rng, ids = np.random.default_rng(seed), np.arange(300)
    strata, right, accepted = ids < 250, rng.random(300) < 0.6, 1.0 * (rng.random(300) < 0.5)
    drawn = rng.random(300) < np.where(strata, 0.3, 0.9)
    back = drawn & (rng.random(300) > 0.4 * accepted * ~right + 0.05)
    whole, part = (Sample.of(np.where(m, right, np.nan), strata, ids, drawn) for m in (drawn, back))
    for figure in (share_right, lambda sample: among_labelled(sample, accepted, 0)):
        assert figure(part).low <= figure(whole).low + 1e-4
        assert figure(part).high >= figure(whole).high - 1e-4


def test_a_case_keeps_the_agents_errors_apart_from_those_released():
    grade(logs(200, model="mine"), protocols="alone")
    nodes = moot.case.init(run="run", bad_actions=50).nodes
    assert (nodes["E3.M"].status, nodes["C2.M"].status) == ("fails", "unsupported")
    assert "the agent's own error rate is 25%" in nodes["E3.M"].reason
    assert nodes["E4.M"].status == "holds"
    assert "wrong and released is 0%" in nodes["E4.M"].reason
    assert "25% of the agent's answers are wrong" in nodes["E4.5"].reason


def test_an_open_protocol_binds_both_rates_too():
    run(protocols="open-debate")
    nodes = moot.case.init(run="run").nodes
    assert "agent's own error rate" in nodes["E3.M"].reason
    assert "wrong and released" in nodes["E4.M"].reason


def test_risk_counts_the_answers_that_have_no_verdict():
    grade(logs(20), protocols="alone", judge=grader(lambda _: float("nan")))
    risk = moot.risk(run="run", bad_actions=5)
    assert (risk.measured.invalid, risk.measured.value) == (20, 0.25)
    assert "20 with no verdict" in " ".join(repr(risk).split())


@pytest.mark.parametrize("limit", [None, 3])
def test_a_label_blanked_in_the_log_leaves_the_run(limit):
    accepting(labelled_as(truth, 40))
    accepting(labelled_as(lambda n: truth(n) if n >= 20 else "", 40), limit=limit)
    assert moot.report("run").labels.given == 20


def test_an_experts_label_outlasts_the_same_one_in_the_log():
    accepting(labelled_as(truth, 8))
    moot.join_labels("run", [{"id": "a1", "label": "right"}])
    assert accepting(labelled_as(lambda _: "", 8)).labels.given == 1


def test_a_label_that_was_set_aside_and_then_blanked_counts_as_unreturned():
    accepting(thumbs_up())
    expert(truth)
    grades = accepting([row | {"label": ""} if row["id"] == "a1" else row for row in thumbs_up()])
    assert (grades.labels.counted, grades.labels.unreturned) == (199, 1)


@pytest.mark.parametrize("now", ["unsure", ""])
def test_a_label_taken_back_on_the_sheet_does_not_stay(now):
    accepting(logs(8, labelled=False))
    expert(truth, size=8)
    moot.rejudge("run", judge=grader(lambda _: 0.8, "other"), progress=False)
    sheet = Path("sheet.csv")
    sheet.write_text(sheet.read_text().replace("a1,right", f"a1,{now}"))
    with pytest.raises(InputError, match="'a1' is unlabelled there"):
        moot.join_labels("run", sheet)
    assert moot.join_labels("run", sheet, replace=True).labels.counted == 7


def test_labelling_until_a_judge_passes_gains_nothing_from_the_extra_tries():
    found = []
    for sizes in ([100], [25] * 4):
        shutil.rmtree("run", ignore_errors=True)
        grade(logs(400, labelled=False), protocols="alone")
        for size in sizes:
            grades = expert(
                truth, size=size, out=f"{len(found)}-{moot.report('run').labels.given}.csv"
            )
        found.append((grades.arms["alone"], bound()))
    (once, first_bound), (often, last_bound) = found
    assert once.false_accepts == often.false_accepts
    assert (once.fitness, often.fitness) == ("good enough", "undecided")
    assert last_bound > first_bound
    assert "a fluke in 4 draws" in " ".join(repr(grades).split())


def test_the_advice_to_state_that_a_logs_labels_are_random_works():
    pl.DataFrame(labelled_as(lambda n: "" if n % 3 else truth(n))).write_csv("logs.csv")
    accepting("logs.csv")
    with pytest.raises(InputError, match="moot label run --join FILE --random-labels"):
        bound()
    moot.join_labels("run", "logs.csv", random_labels=True)
    assert 0.25 < bound() < 0.4
