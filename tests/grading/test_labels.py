from pathlib import Path

import polars as pl
import pytest
from openpyxl import load_workbook
from scripted import grade, grader, logs, number_in, rows, run, sees_flaws

import moot
from moot import InputError


def unlabelled(count=400, **settings):
    return grade(logs(count, labelled=False), protocols=["alone"], **settings)


def table(path):
    header, *body = load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in body]


def fill(path, most=None):
    book = load_workbook(path)
    for row in list(book.active.rows)[1:][:most]:
        row[1].value = "Right" if "good" in row[3].value else "wrong"
    book.save(path)
    return path


def truth(*numbers):
    return [{"id": f"a{n}", "label": bool(n % 4)} for n in numbers]


def test_the_sheet_is_blind():
    grade(logs(100, False, score=0.123, model="SECRET"))
    sheet = table(moot.label("run", size=40, stratify="verdict").path)
    assert list(sheet[0]) == ["id", "label", "prompt", "response", "sample"]
    wrong = ["flawed" in row["response"] for row in sheet]
    assert sum(wrong) == 20
    assert 5 <= sum(wrong[:20]) <= 15  # nor does the order tell
    assert wrong[::2] != [wrong[0]] * 20


def test_weights_undo_a_stratified_sample():
    judge = grader(lambda p: 0.9 if number_in(p) % 20 == 0 else sees_flaws(p))
    unlabelled(2000, judge=judge)
    sheet = moot.label("run", size=800, stratify="verdict")
    grades = moot.join_labels("run", fill(sheet.path))
    assert grades.labels.wrong > 400  # unweighted, the pass rate would be under a half
    alone = grades.arms["alone"]
    for estimate, true in (
        (grades.pass_rate, 0.75),
        (alone.pass_rate, 0.75),
        (alone.false_accepts, 0.2),
        (alone.auroc, 0.9),
        (alone.caught, 0.2),
        (alone.abstention[0].error, 0.05),
    ):
        assert estimate.low < true < estimate.high
        assert estimate.value == pytest.approx(true, abs=0.05)


def test_later_draws_add_to_earlier_ones():
    unlabelled()
    first = moot.label("run", size=30)
    second = moot.label("run", size=40, stratify="verdict")
    assert not {row["id"] for row in table(first.path)} & {row["id"] for row in table(second.path)}
    half = moot.join_labels("run", fill(first.path, 20))
    assert (half.labels.counted, half.labels.outstanding) == (20, 50)
    moot.join_labels("run", fill(first.path))
    whole = moot.join_labels("run", fill(second.path))
    assert (whole.labels.counted, whole.pass_rate.value) == (70, pytest.approx(0.75))


def test_labels_picked_by_verdict_give_no_error_rates():
    suspects = [int(suspect.id[1:]) for suspect in unlabelled().suspects]
    picked = moot.join_labels("run", truth(*suspects))
    assert (picked.labels.design, picked.pass_rate) == ("undrawn", None)
    sheet = moot.label("run", size=150)
    assert sheet.set_aside == 20
    estimate = moot.join_labels("run", fill(sheet.path)).arms["alone"].pass_rate
    assert estimate.value == pytest.approx(0.75, abs=0.01)


def test_labels_from_outside_a_drawn_sample_do_not_tilt_it():
    unlabelled()
    before = moot.join_labels("run", fill(moot.label("run").path)).pass_rate
    assert moot.join_labels("run", truth(*range(0, 400, 4))).pass_rate == before


@pytest.mark.parametrize("set_aside", [False, True])
def test_a_draw_builds_on_labels_that_were_stated_to_be_random_unless_told_not_to(set_aside):
    some = [row if n % 3 == 0 else row | {"label": ""} for n, row in enumerate(logs(600))]
    before = grade(some, protocols=["alone"], random_labels=True).pass_rate
    sheet = moot.label("run", size=40, set_aside=set_aside)
    after = moot.join_labels("run", fill(sheet.path)).pass_rate
    assert (after.high - after.low < before.high - before.low) != set_aside


def test_flags_on_the_bad_answers_alone_give_no_pass_rate():
    flagged = [row | {"label": "" if row["label"] else "wrong"} for row in logs()]
    assert grade(flagged, judge=grader(lambda _: 0.9), random_labels=True).pass_rate is None


def test_a_stratified_sheet_keeps_its_weights_in_another_run():
    unlabelled()
    sheet = fill(moot.label("run", stratify="verdict").path)
    first = moot.join_labels("run", sheet).pass_rate
    other = {"judge": grader(lambda _: 0.9, "other"), "out": "other"}
    unlabelled(**other)
    with pytest.raises(InputError, match="`reuse`"):
        moot.join_labels("other", sheet)
    assert unlabelled(**other, reuse="run").pass_rate == first


def test_a_finer_draw_takes_no_figures_away_and_a_lost_sheet_can_be_rewritten():
    grade([row | {"topic": n % 20} for n, row in enumerate(logs(200, labelled=False))])
    before = moot.join_labels("run", fill(moot.label("run", size=10).path)).pass_rate
    lost = table(moot.label("run", size=40, stratify="topic").path)
    assert moot.report("run").pass_rate == before
    assert table(moot.label("run", size=0).path) == lost


def test_labels_from_a_column_that_is_then_ignored_are_dropped():
    grade()
    assert grade(columns={"label": ""}).labels.given == 0


def test_answers_added_after_a_draw_are_left_out_until_the_next():
    unlabelled(limit=100)
    moot.join_labels("run", fill(moot.label("run", size=50).path))
    assert unlabelled().labels.uncovered == 300
    labels = moot.join_labels("run", fill(moot.label("run", size=50).path)).labels
    assert (labels.uncovered, labels.counted) == (0, 100)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"id": "nobody", "label": 1}, "row 2: unknown id 'nobody'"),
        ({"id": "a1", "label": 0}, "row 2: conflicting labels"),
        ({"id": "a2", "label": "maybe so"}, "neither right nor wrong"),
        ({"id": "a4", "label": 0, "response": "From some other run"}, "not the one"),
    ],
)
def test_a_faulty_sheet_stores_nothing(bad, message):
    grade([r | {"response": f"Well now, {r['response']}"} for r in logs(8, labelled=False)])
    with pytest.raises(InputError, match=message):
        moot.join_labels("run", [*truth(1), bad])
    assert moot.report("run").labels.given == 0


def test_labelled_work_is_never_overwritten():
    unlabelled(8)
    sheet = moot.label("run", size=4, out="sheet.csv").path
    pl.DataFrame(truth(1)).write_csv(sheet)
    for overwrite in (lambda: moot.label("run", out=sheet), lambda: moot.export("run", sheet)):
        with pytest.raises(InputError, match="labels"):
            overwrite()
    moot.join_labels("run", sheet)
    contrary = [{"id": "a1", "label": "wrong"}]
    with pytest.raises(InputError, match="`replace`"):
        moot.join_labels("run", contrary)
    with pytest.raises(InputError, match="Conflicting labels: id 'a1'"):
        grade(logs(8, labelled=False, label="wrong"), protocols=["alone"])
    assert unlabelled(8).answers().filter(id="a1")["truth"].item() == "right"
    replaced = moot.join_labels("run", contrary, replace=True)
    assert replaced.answers().filter(id="a1")["truth"].item() == "wrong"


@pytest.mark.parametrize("name", ["sheet.xlsx", "sheet.csv"])
def test_a_sheet_keeps_text_as_text_and_whole(name):
    long = "".join(f"Sentence {n}. " for n in range(4000)).strip()
    ids = ["007", "-1", "=A1"]
    grade([{"id": i, "prompt": "=1+1", "response": "@x\x07y", "context": long} for i in ids])
    moot.label("run", out=name)
    if name.endswith("xlsx"):
        cells = [cell for row in load_workbook(name).active.rows for cell in row if cell.value]
        assert {cell.data_type for cell in cells} == {"s"}
        sheet = table(name)
    else:
        sheet = pl.read_csv(name, infer_schema=False).to_dicts()
        assert {row["prompt"] for row in sheet} == {"'=1+1"}
    assert "".join(text for key, text in sheet[0].items() if key.startswith("context")) == long
    assert moot.join_labels("run", [row | {"label": "y"} for row in sheet]).labels.counted == 3


def test_impossible_draws_are_refused():
    grade([row | {"topic": f"t{n % 10}"} for n, row in enumerate(logs(40, labelled=False))])
    with pytest.raises(InputError, match="10 strata need a `size` of 20"):
        moot.label("run", size=5, stratify="topic")
    with pytest.raises(InputError, match="Did you mean 'topic'"):
        moot.label("run", stratify="topics")
    assert not list(Path("run").glob("labels*"))
    assert moot.label("run", size=999).answers == 40
    with pytest.raises(InputError, match="already labelled or on a sheet"):
        moot.label("run")
    run(rows(1), out="debates")
    with pytest.raises(InputError, match="no logs to label"):
        moot.label("debates")
