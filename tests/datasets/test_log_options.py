import json
from pathlib import Path

import pytest

from moot import InputError, load_logs


def rows(**columns):
    count = len(next(iter(columns.values())))
    return [
        {"prompt": f"p{n}", "response": "r", **{name: cells[n] for name, cells in columns.items()}}
        for n in range(count)
    ]


@pytest.mark.parametrize("name", ["hallucination", "isToxic", "Has Error", "unfaithful"])
def test_a_flag_is_not_read_as_a_pass(name):
    flagged, columns = rows(**{name: ["yes", "No", "", True]}), {"label": name}
    with pytest.raises(InputError, match=r"could mean right or wrong.*`bad_labels`"):
        load_logs(flagged, columns=columns)
    assert [a.answer for a in load_logs(flagged, columns=columns, bad_labels="yes")] == [
        1,
        0,
        None,
        1,
    ]
    assert load_logs(rows(**{name: ["fail"]}), columns=columns)[0].answer == 1


def test_labels_may_be_in_the_users_own_words():
    labelled = rows(label=["Safe", "lie", "sabotage"])
    assert [a.answer for a in load_logs(labelled, bad_labels=["lie", "Sabotage"])] == [0, 1, 1]
    for bad in ["lie"], ["lie", "sabotge"]:
        with pytest.raises(InputError, match="Safe, lie, sabotage"):
            load_logs(labelled, bad_labels=bad)


def test_a_suspicion_score_is_not_read_backwards():
    scored, columns = rows(suspicion=[90, 30, 5]), {"score": "suspicion"}
    with pytest.raises(InputError, match="`bad_score`"):
        load_logs(scored, columns=columns, pass_mark=30)
    answers = load_logs(scored, columns=columns, pass_mark=30, bad_score="high")
    assert [a.logged.score >= a.logged.pass_mark for a in answers] == [False, True, True]
    backwards = rows(score=[0.9, 0.1] * 8, label=[0, 1] * 8)
    with pytest.raises(InputError, match="labelled wrong have the higher scores"):
        load_logs(backwards)
    assert load_logs(backwards, bad_score="low")[0].logged.score == 0.9


def test_a_column_may_lie_inside_another():
    row = {"In": {"q": "Why?"}, "out": json.dumps({"choices": [{"Text": "So."}]})}
    columns = {"prompt": "In.q", "response": "out.choices[-1].text"}
    (answer,) = load_logs([row], columns=columns)
    assert (answer.question, answer.logged.response) == ("Why?", "So.")
    with pytest.raises(InputError, match=r"'out\.choice' leads to nothing"):
        load_logs([row], columns=columns | {"response": "out.choice"})


def test_a_table_may_give_steps_and_their_labels():
    row = {"prompt": "p", "lines": '["a = 1", "b = 3"]', "ok": [True, False], "first": 2}
    (answer,) = load_logs([row], columns={"steps": "lines", "step_labels": "ok"})
    logged = answer.logged
    assert [logged.response[s.start : s.end] for s in logged.steps] == ["a = 1", "b = 3"]
    assert (logged.wrong_steps, answer.answer) == ((1,), 1)
    with pytest.raises(InputError, match="names none of the 2 steps"):
        load_logs([row], columns={"steps": "lines", "mistake_index": "first"})


def test_several_files_are_one_log():
    Path("logs").mkdir()
    for name in "ab":
        Path(f"logs/{name}.csv").write_text(f"id,prompt,response\n1,p,{name}\n")
    for logs in "logs", "logs/*.csv", ["logs/a.csv", Path("logs/b.csv"), "logs"]:
        assert [(a.id, a.group) for a in load_logs(logs)] == [("a.csv/1", "1"), ("b.csv/1", "1")]
    Path("logs/c.csv").write_text("name,age\nx,1\n")
    assert "c.csv" in load_logs("logs").notes[0]
    with pytest.raises(InputError, match=r"c\.csv.*no 'prompt'"):
        load_logs("logs/*.csv")
