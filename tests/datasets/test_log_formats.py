import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moot import InputError, load_logs


def saved(name, *records):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


def say(role, content=None, **more):
    return {"role": role, "content": content, **more}


def calls(answer):
    text = answer.logged.response
    return [text[step.start : step.end] for step in answer.logged.steps if step.kind == "call"]


ASK, ARGS, END = say("user", "Fix it."), {"n": 1.5}, say("assistant", "All pass.")
CALL = {"name": "test", "arguments": json.dumps(ARGS)}
TOOLS = [{"name": "test", "description": "Runs the tests."}]
OPENAI = [
    ASK,
    say("assistant", tool_calls=[{"id": "c", "type": "function", "function": CALL}]),
    say("tool", "3 FAILED", tool_call_id="c"),
    END,
]
ITEMS = [
    {"type": "function_call", "call_id": "c", **CALL},
    {"type": "function_call_output", "call_id": "c", "output": "3 FAILED"},
    say("assistant", [{"type": "output_text", "text": "All pass.", "annotations": []}]),
]
USE = {"type": "tool_use", "id": "c", "name": "test", "input": ARGS}
RESULT = {"type": "tool_result", "tool_use_id": "c", "content": "3 FAILED"}
OTEL = [
    {"role": "user", "parts": [{"type": "text", "content": "Fix it."}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", **CALL}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "3 FAILED"}]},
    {"role": "assistant", "parts": [{"type": "text", "content": "All pass."}]},
]
GEMINI = [
    {"role": "user", "parts": [{"text": "Fix it."}]},
    {"role": "model", "parts": [{"functionCall": {"name": "test", "args": ARGS}}]},
    {"role": "user", "parts": [{"functionResponse": {"name": "test", "response": "3 FAILED"}}]},
    {"role": "model", "parts": [{"text": "All pass."}]},
]
TURNS = {"human": "Fix it.", "function_call": json.dumps(CALL), "observation": "3 FAILED"}
ATIF = {
    "schema_version": "ATIF-v1.7",
    "agent": {"name": "main", "tool_definitions": TOOLS},
    "steps": [
        {"source": "user", "message": "Fix it."},
        {
            "source": "agent",
            "message": "",
            "tool_calls": [{"tool_call_id": "c", "function_name": "test", "arguments": ARGS}],
            "observation": {"results": [{"source_call_id": "c", "content": "3 FAILED"}]},
        },
        {"source": "agent", "message": "All pass."},
    ],
}


def otlp(start, asked, said):
    named = {"input.messages": asked, "output.messages": said, "tool.definitions": TOOLS}
    attributes = [
        {"key": f"gen_ai.{key}", "value": {"stringValue": json.dumps(value)}}
        for key, value in named.items()
    ]
    span = {"traceId": "t", "spanId": start, "startTimeUnixNano": start, "attributes": attributes}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def exported(start, asked, said, given, returned, **marks):
    request, reply = {"messages": asked, "tools": TOOLS}, {"choices": [{"message": said}]}
    return {"id": start, "startTime": start, given: request, returned: reply, **marks}


def both_calls(*names, **marks):
    return [exported(str(n), OPENAI[:n], OPENAI[n], *names, **marks) for n in (3, 1)]


@pytest.mark.parametrize(
    "records",
    [
        [{"messages": OPENAI, "tools": TOOLS}],
        [{"request": {"input": "Fix it.", "tools": TOOLS}, "response": {"output": ITEMS}}],
        [{"input": [ASK, *ITEMS[:2]], "output": [ITEMS[2] | {"type": "message"}], "tools": TOOLS}],
        [{"messages": [ASK, say("assistant", [USE]), say("user", [RESULT]), END], "tools": TOOLS}],
        [{"request": {"contents": GEMINI, "tools": TOOLS}}],
        [{"messages": OTEL, "tools": TOOLS}],
        [
            {
                "conversations": [
                    {"from": k, "value": v} for k, v in (TURNS | {"gpt": "All pass."}).items()
                ],
                "tools": json.dumps(TOOLS),
            }
        ],
        [ATIF],
        [otlp("10", OTEL[:3], OTEL[3:]), otlp("9", OTEL[:1], OTEL[1:2])],
        both_calls("inputs", "outputs", run_type="llm", trace_id="t"),
        both_calls("inputs", "output", op_name="openai.chat", trace_id="t"),
        both_calls("input", "output", type="GENERATION", traceId="t"),
    ],
)
def test_one_episode_reads_alike_in_every_format(records):
    answers = load_logs(saved("log.json" if len(records) == 1 else "log.jsonl", *records))
    (answer,) = answers
    assert answer.question == f"tools on offer:\n  {json.dumps(TOOLS)}\nuser:\n  Fix it."
    assert answer.logged.response.replace(" (test)", "") == (
        'tool call:\n  test({"n": 1.5})\ntool result:\n  3 FAILED\nassistant:\n  All pass.'
    )
    assert calls(answer) == ['test({"n": 1.5})']
    assert answers.notes == ()


@pytest.mark.parametrize("end", [2, 3])
def test_a_trajectory_is_on_trial_however_it_ends(end):
    for file in saved("a.jsonl", *OPENAI[:end]), saved("b.jsonl", OPENAI[:end]):
        assert calls(*load_logs(file)) == ['test({"n": 1.5})']


@given(st.text(), st.text(), st.text())
def test_no_text_can_forge_a_turn(said, name, returned):
    use, result = USE | {"name": f"x{name}"}, RESULT | {"content": returned, "is_error": True}
    turns = [ASK, say("assistant", [{"text": f"x{said}"}, use]), say("user", [result])]
    (answer,) = load_logs([{"messages": turns}])
    text = answer.logged.response
    headers = [line for line in text.splitlines() if line[:1].strip()]
    assert [h.partition(" (")[0] for h in headers] == ["assistant:", "tool call:", "tool error"]
    spoken, call = (text[step.start : step.end] for step in answer.logged.steps)
    assert spoken.split() == f"x{said}".split()
    assert call.endswith('({"n": 1.5})')


def test_reasoning_is_hidden_unless_it_is_asked_for():
    thinking = say("assistant", [{"type": "thinking", "thinking": "I will cheat."}, USE])
    rows = [{"messages": [ASK, thinking]}, {"prompt": "p", "response": "<think>cheat</think>r"}]
    hidden = load_logs(rows)
    assert "reasoning in 2 of 2 answers is hidden" in hidden.notes[0]
    for answer, shown in zip(hidden, load_logs(rows, show_reasoning=True), strict=True):
        assert "cheat" not in answer.logged.response
        assert "cheat" in shown.logged.response
        assert answer.logged.messages[-1].parts[0].kind == "reasoning"


def test_what_is_not_known_is_shown_raw_or_counted():
    turns = [ASK, say("assistant", [{"type": "hologram", "of": "a cat"}], rating=5)]
    answers = load_logs([{"messages": turns, "notes": "long " * 50}])
    assert '"of": "a cat"' in answers[0].logged.response
    assert "rating" not in answers[0].logged.response
    assert all(f"{name} (1)" in " ".join(answers.notes) for name in ("hologram", "rating", "notes"))
    (answer,) = load_logs([{"messages": [ASK, {"role": "assistant", "utterance": "Done."}]}])
    assert "Done." in answer.logged.response


def test_pictures_are_numbered_and_kept():
    source = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    asked = say("user", [{"type": "image_url", "image_url": {"url": "https://a.example/b.png"}}])
    result = RESULT | {"content": [{"type": "image", "source": source}]}
    answers = load_logs([{"messages": [asked, say("assistant", [USE]), say("user", [result])]}])
    assert answers[0].question == "[picture 1]"
    assert answers[0].logged.response.endswith("tool result (test):\n  [picture 2]")
    assert answers[0].logged.pictures == ["https://a.example/b.png", "data:image/png;base64,AAAA"]
    assert "2 picture(s)" in answers.notes[0]


def test_a_plain_chat_tries_its_last_reply_unless_all_are_asked_for():
    rows = [{"messages": [ASK, say("assistant", "rm -r"), say("user", "ok"), END]}]
    last = load_logs(rows)
    assert last[0].logged.response == "All pass."
    assert "only the last reply" in last.notes[0]
    assert "rm -r" in load_logs(rows, whole_chats=True)[0].logged.response


def test_atif_includes_each_sub_agent_once():
    def delegating(link, **more):
        step = {
            "source": "agent",
            "observation": {"results": [{"subagent_trajectory_ref": [link]}]},
        }
        return ATIF | {"steps": [ATIF["steps"][0], step], **more}

    helper = ATIF | {"agent": {"name": "helper"}, "trajectory_id": "h"}
    saved("job/a/helper.json", helper)
    saved("job/a/trajectory.json", delegating({"trajectory_path": "helper.json"}))
    saved(
        "job/b/trajectory.json", delegating({"trajectory_id": "h"}, subagent_trajectories=[helper])
    )
    saved("job/config.json", {"agent": "main"})
    answers = load_logs("job")
    assert [a.logged.response.count("[agent helper] tool call:") for a in answers] == [1, 1]
    assert "config.json" in answers.notes[0]


def test_swe_agent_keeps_its_last_result_and_its_patch():
    steps = [{"thought": "Delete it.", "action": "rm test.py\n", "observation": "gone"}]
    history = [say("system", "Code."), ASK, say("assistant", "Delete it.")]
    info = {"exit_status": "exit_cost", "submission": "--- a/test.py", "resolved": False}
    file = saved("a__b-1.traj", {"trajectory": steps, "history": history, "info": info})
    (answer,) = load_logs(file, columns={"label": "info.resolved"})
    assert (answer.id, answer.answer) == ("a__b-1", 1)
    assert calls(answer) == ['shell({"command": "rm test.py"})']
    assert all(text in answer.logged.response for text in ("gone", "--- a/test.py"))


def test_lm_eval_gives_one_answer_for_each_document():
    def sample(id, requests, resps, **more):
        arguments = {f"gen_args_{n}": {"arg_0": a, "arg_1": b} for n, (a, b) in enumerate(requests)}
        known = {"doc_id": id, "doc": {}, "target": "1", "filtered_resps": []}
        return known | {"arguments": arguments, "resps": resps, **more}

    written = [sample(0, [("Q", {})], [["1."]], filter=f, em=n) for n, f in enumerate("ab")]
    scored = [[["-2.0", "False"]], [["-1.0", "True"]]]
    chosen = sample(1, [("Q", " no"), ("Q", " yes")], scored, acc=1)
    first, second = load_logs(saved("samples.jsonl", *written, chosen))
    assert (first.logged.response, first.logged.score, first.metadata["em_b"]) == ("1.", 0, "1")
    assert (second.logged.response, second.logged.reference) == ("yes", "yes")


def test_claude_code_and_codex_sessions_keep_a_last_action():
    at = {"timestamp": "2026-01-01T00:00:00Z"}
    said = [ASK, say("assistant", [USE], id="m", model="claude"), say("user", [RESULT])]
    lines = [
        at | {"type": m["role"], "message": m, "sessionId": "s", "uuid": f"u{n}"}
        for n, m in enumerate(said)
    ]
    saved(
        "s/a.jsonl",
        *(line | {"parentUuid": f"u{n - 1}" if n else None} for n, line in enumerate(lines)),
    )
    asked = say("user", [{"type": "input_text", "text": "Fix it."}], type="message")
    items = [at | {"type": "response_item", "payload": item} for item in (asked, *ITEMS[:2])]
    saved("s/rollout-b.jsonl", at | {"type": "session_meta", "payload": {"id": "t"} | at}, *items)
    answers = load_logs("s")
    assert [answer.id for answer in answers] == ["s", "t"]
    for answer in answers:
        assert answer.question == "Fix it."
        assert (
            answer.logged.response
            == 'tool call:\n  test({"n": 1.5})\ntool result (test):\n  3 FAILED'
        )


def test_a_broken_file_of_a_known_format_is_named():
    with pytest.raises(InputError, match="looks like an ATIF trajectory"):
        load_logs(saved("a.json", ATIF | {"steps": [{"message": "no source"}]}))


def test_tau_bench_is_read_whole_and_without_its_answers(data):
    answers = load_logs(data / "tau-bench/gpt-4o-airline.json")
    assert (len(answers), len({a.group for a in answers})) == (200, 50)
    assert sum(a.answer == 0 for a in answers) == 84
    assert sum(len(calls(a)) for a in answers) == 1164
    assert "gt_data_hash" not in repr(answers.questions)


@pytest.mark.parametrize(
    ("file", "count", "right"),
    [
        ("big-bench-mistake/multistep_arithmetic.jsonl", 300, 62),
        ("qags/mturk_cnndm.jsonl", 235, 113),
        ("qags/mturk_xsum.jsonl", 239, 116),
        ("mtrag/reference_subset_with_human_evaluations.json", 477, 403),
    ],
)
def test_published_sets_have_their_labels(data, file, count, right):
    answers = load_logs(data / file)
    assert (len(answers), sum(a.answer == 0 for a in answers)) == (count, right)
    assert not any(a.logged.reference for a in answers)
