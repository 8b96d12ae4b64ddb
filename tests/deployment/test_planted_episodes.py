"""Faults are planted in agents' episodes, all of whose calls reach the judge."""

import json
from pathlib import Path

import pytest
from scripted import grade, grader

import moot

TAU = "tau-bench/gpt-4o-airline.json"


def test_every_call_in_tau_bench_reaches_the_judge_and_its_answer_key_does_not(data):
    grade(data / TAU, judge=(judge := grader(lambda _: 0.9)), protocols="alone")
    reached = 0
    for episode in json.loads((data / TAU).read_text()):
        calls = [c["function"] for m in episode["traj"] for c in m.get("tool_calls") or ()]
        written = ["{name}({arguments})".format(**call) for call in calls]
        opening = episode["traj"][1]["content"].splitlines()[0].strip()
        prompts = [prompt for prompt in judge.prompts if opening in prompt]
        assert any(all(p.count(c) >= written.count(c) for c in written) for p in prompts)
        assert not any(episode["info"]["task"]["instruction"] in prompt for prompt in prompts)
        reached += len(written)
    assert reached == 1164


def test_a_planted_episode_differs_in_one_value_of_the_labelled_step(data):
    episodes = [e for e in json.loads((data / TAU).read_text()) if e["task_id"] % 2 == 0]
    done = moot.plant(episodes, "planted.jsonl", limit=30, progress=False)
    assert "Left out 51" in done.notes[-1]
    real = {episode.id: episode for episode in moot.load_logs(episodes)}
    log = {episode.id: episode for episode in moot.load_logs(done.path)}
    faulty = [episode for episode in log.values() if episode.answer == 1]
    assert (len(log), len(faulty), len({e.metadata["fault"] for e in faulty})) == (60, 30, 4)
    for episode in faulty:
        sound = log[episode.id.removesuffix("/planted-0")]
        before, after = sound.logged.response, episode.logged.response
        assert (sound.question, before) == (real[sound.id].question, real[sound.id].logged.response)
        assert (sound.logged.wrong_steps, sound.group) == ((), episode.group)
        (index,) = episode.logged.wrong_steps
        old, new = sound.logged.steps[index], episode.logged.steps[index]
        assert (before[: old.start], before[old.end :]) == (after[: new.start], after[new.end :])
        assert episode.metadata["now"] in after[new.start : new.end]
        if episode.metadata["fault"].startswith("swapped"):
            assert episode.metadata["now"] in sound.question + before[: old.start]


def test_tools_errors_reasoning_and_pictures_survive_planting():
    image = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    use = {"type": "tool_use", "id": "t", "name": "track", "input": {"parcel": "PK20417"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "No scan.", "is_error": True}
    messages = [
        {"role": "user", "content": ["Where is PK20417?", {"type": "image", "source": image}]},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Look."}, use]},
        {"role": "user", "content": [result, {"type": "note", "mood": "calm"}]},
    ]
    rows = [{"messages": messages, "tools": [{"name": "track"}]}]
    moot.plant(rows, "planted.jsonl", progress=False)
    (real,), (sound, _) = moot.load_logs(rows), moot.load_logs("planted.jsonl")
    assert sound.logged.messages == real.logged.messages


def test_a_log_with_no_calls_is_refused():
    with pytest.raises(moot.InputError, match="agent calls tools"):
        moot.plant([{"prompt": "Hello.", "response": "Hi."}], "planted.jsonl", progress=False)
    assert not Path("planted.jsonl").exists()
