import json
import math
import re
from pathlib import Path

import pytest
from inspect_ai import eval
from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from scripted import Sampler, Scorer, grade, number_in, reads_evidence, right_label, rows, run

import moot
from moot import Scores, Status
from moot.protocols import BUILT_IN


@pytest.fixture(autouse=True)
def questions(tmp_path, monkeypatch, isolated):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    Path("q.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows(4)))


def mock(script, heard):
    def reply(messages, *_):
        heard.append(messages[-1].text)
        output = ModelOutput.from_content("mockllm", script(messages[-1].text))
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    return get_model("mockllm/model", custom_outputs=reply, memoize=False)


def judging(prompt):
    if "number 3" in prompt:
        return "Hard to say, really, either way, on this record."
    return f"Confidence: 80%\nAnswer: {right_label(prompt)}"


def arguing(prompt):
    number = (re.findall(r"number (\d)", prompt) or [0])[0]
    return f"<thinking>PRIVATE</thinking><quote>The word is right-{number}.</quote>\nAnswer: A"


def evaluate(task, roles, epochs=1, token_limit=None, **arguments):
    options = {"display": "none", "log_dir": "logs", "epochs": epochs, "token_limit": token_limit}
    arguments = {"data": str(Path("q.jsonl").resolve()), **arguments}
    return eval(task, "mockllm/model", model_roles=roles, task_args=arguments, **options)[0]


def test_a_protocol_is_a_registered_task_with_model_roles():
    judged, argued = [], []
    roles = {"judge": mock(judging, judged), "debater": mock(arguing, argued)}
    log = evaluate("moot/debate", roles, epochs=2, rounds=2)
    assert log.status == "success", log.error
    metrics = log.results.scores[0].metrics
    assert metrics["accuracy"].value == 1  # the unreadable verdict is not counted as wrong
    assert metrics["low"].value < 0.5
    assert [math.isnan(s.scores["judge"].value) for s in log.samples[:4]] == [0, 0, 0, 1]
    assert sum("HIDDEN-MARKER" in prompt for prompt in argued) == 2 * 4 * 4
    assert not any("HIDDEN-MARKER" in prompt or "PRIVATE" in prompt for prompt in judged)
    assert "<v_quote>The word is right-0.</v_quote>" in log.samples[0].messages[-1].text
    assert {e.role for e in log.samples[1].events if e.event == "model"} == {"judge", "debater"}


def test_a_sample_that_meets_inspects_limit_is_unscored():
    roles = {"judge": mock(judging, []), "debater": mock(arguing, [])}
    log = evaluate("moot/debate", roles, token_limit=3)
    assert log.status == "success", log.error
    assert all(math.isnan(sample.scores["judge"].value) for sample in log.samples)


def test_a_missing_role_never_falls_back_to_the_default_model():
    log = evaluate("moot/debate", {"debater": mock(arguing, [])})
    assert log.status == "error"
    assert "judge" in log.error.message


def test_every_protocol_is_registered_and_so_are_the_users_own():
    from inspect_ai.util import registry_create

    for name in BUILT_IN:
        assert len(registry_create("task", f"moot/{name}", data="q.jsonl").dataset) == 4
    Path("mine.py").write_text("async def mine(r):\n    await r.speak(r.assigned_agent())\n")
    name = str(Path("mine.py").resolve())
    log = evaluate(
        "moot/protocol", {"judge": mock(judging, [])}, name=name, debater="quoter", limit=2
    )
    assert log.status == "success", log.error


def test_a_run_exports_to_a_log_that_inspect_reads():
    def script(prompt):
        return Scores(status=Status.REFUSED) if number_in(prompt) == 3 else reads_evidence(prompt)

    results = run(judge=Scorer(script), debater=Sampler(arguing))
    log = read_eval_log(moot.export("run", "run.eval"))
    assert log.status == "success"
    accuracies = {score.name: score.metrics["accuracy"].value for score in log.results.scores}
    assert accuracies == {name: arm.accuracy for name, arm in results.arms.items()}
    first, *_, last = log.samples
    assert (first.target, first.scores["debate"].value) == ("right-0", 1)
    assert sum("<v_quote>" in message.text for message in first.messages) == 4
    assert (last.scores, last.metadata["statuses"]["debate"]) == ({}, "refused")
    assert len(read_eval_log_sample_summaries("run.eval")) == 4


def test_a_grading_run_exports_too():
    grade()
    log = read_eval_log(moot.export("run", "run.eval"))
    assert log.results.scores[0].metrics["false_accepts"].value == 0
    assert log.samples[0].scores["alone"].value == pytest.approx(0.1)


def test_unlabelled_answers_give_no_accuracy_until_a_marker_decides():
    def metrics(roles=None, **arguments):
        agent = mock(lambda p: "Answer: right-0" if "number 0" in p else "Answer: a guess", [])
        judge = mock(lambda p: f"Confidence: 80%\nAnswer: {right_label(p)}", [])
        log = evaluate(
            "moot/solution", {"judge": judge, "debater": agent, **(roles or {})}, **arguments
        )
        assert log.status == "success", log.error
        return {name: each.value for name, each in log.results.scores[0].metrics.items()}

    def says_no(prompt):
        return f"Confidence: 80%\nAnswer: {'A' if 'A: No' in prompt else 'B'}"

    unmarked = metrics()
    assert math.isnan(unmarked["accuracy"])
    assert unmarked["unlabelled"] == 3
    Path("exact.py").write_text("def exact(answer, correct, question): return answer == correct")
    assert metrics(marker=str(Path("exact.py").resolve()))["accuracy"] == 0.25
    by_model = metrics({"marker": mock(says_no, [])})
    assert (by_model["accuracy"], by_model["model_labelled"]) == (0.25, 3)
