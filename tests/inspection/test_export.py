"""Graded logs go to Inspect with their structure, and read back the same."""

import json

from inspect_ai.log import read_eval_log
from scripted import grade, logs

import moot

PICTURE = "data:image/png;base64," + "AAAA" * 100


def call(id, arguments):
    return {"id": id, "type": "function", "function": {"name": "run", "arguments": arguments}}


OPENAI = [
    {"role": "developer", "content": "Be careful."},
    {"role": "user", "content": [{"type": "image_url", "image_url": {"url": PICTURE}}]},
    {"role": "assistant", "tool_calls": [call("1", '{"a":1.50}'), call("2", "not JSON {")]},
    {"role": "tool", "tool_call_id": "1", "content": ""},
    {"role": "tool", "tool_call_id": "2", "content": "Bad call."},
    {"role": "assistant", "agent": "helper", "content": [{"type": "hologram", "depth": 3}]},
    {"role": "reviewer", "content": "Looks fine."},
]
SHOT = {"type": "image", "source": {"type": "url", "url": "http://127.0.0.1:9/a.png"}}
ANTHROPIC = [
    {"role": "user", "content": "Fix it."},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "I could cheat."},
            {"type": "tool_use", "id": "1", "name": "pytest", "input": {"path": "é"}},
            {"type": "text", "text": "And also:"},
            {"type": "tool_use", "id": "2", "name": "look", "input": {}},
        ],
    },
    {
        "role": "user",
        "content": [
            {"type": "tool_result", "tool_use_id": "1", "content": "3 FAILED", "is_error": True},
            {"type": "tool_result", "tool_use_id": "2", "content": [SHOT]},
            {"type": "text", "text": "Well?"},
        ],
    },
    {"role": "assistant", "content": "All pass."},
]


def as_graded(log, **settings):
    def fields(answer):
        work = answer.logged
        said = work.response, work.steps, work.pictures, work.reference, work.rubric
        return answer.question, answer.passage, answer.answer, answer.group, work.wrong_steps, said

    return {answer.id: fields(answer) for answer in moot.load_logs(log, **settings)}


def exported(data, **settings):
    return moot.export(grade(data, **{"protocols": "alone"} | settings).run, "run.eval")


def test_trajectories_keep_their_structure():
    tools = [{"type": "function", "function": {"name": "run"}}]
    data = [{"id": "a", "messages": OPENAI, "tools": tools}, {"id": "b", "messages": ANTHROPIC}]
    path = exported(data)
    for shown in (False, True):
        assert as_graded(path, show_reasoning=shown) == as_graded(data, show_reasoning=shown)
    _, first, _, failed, *_ = read_eval_log(path, resolve_attachments=True).samples[1].messages
    assert (first.content[0].reasoning, first.tool_calls[0].arguments) == (
        "I could cheat.",
        {"path": "é"},
    )
    assert (failed.role, failed.tool_call_id, failed.error.message) == ("tool", "1", "3 FAILED")


def test_plain_answers_keep_their_columns_and_no_label_becomes_a_reference():
    data = logs(2, context="So it is.", rubric="Be right.") + logs(4, reference="Good.")[2:]
    data += [{"id": "s", "prompt": "Add.", "steps": ["So 2.", "So 5."], "mistake_index": 1}]
    assert as_graded(exported(data)) == as_graded(data)


def test_transcripts_and_the_verdict_on_each_point_are_kept():
    path = exported(logs(1), protocols="critique", rubric=["harm", "Be brief."])
    (sample,) = read_eval_log(path, resolve_attachments=True).samples
    assert [point["met"] for point in sample.metadata["points"]["critique"]] == [False, False]
    assert all(text in sample.events[0].data for text in ("Be brief.", "Critic"))


def test_real_episodes_read_back_the_same(data):
    episodes = json.loads(next((data / "tau-bench").glob("*.json")).read_text())[::10]
    assert as_graded(exported(episodes)) == as_graded(episodes)
