import pytest

from moot import load_logs


def headers(answer):
    return [line for line in answer.logged.response.splitlines() if line[:1].strip()]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """One log in each of Inspect's formats, of an agent that has a helper and a graded scorer."""
    from inspect_ai import Task, eval
    from inspect_ai.agent import as_tool, react
    from inspect_ai.dataset import Sample
    from inspect_ai.log import write_eval_log
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import model_graded_qa
    from inspect_ai.tool import ToolError, tool

    @tool
    def bash():
        async def run(cmd: str):
            """Runs a command.

            Args:
                cmd: The command.
            """
            if cmd == "pytest":
                raise ToolError("3 tests FAILED")
            return f"ran {cmd}"

        return run

    done = ("submit", {"answer": "All tests pass."})
    scripts = {
        "beside": [[("bash", {"cmd": "pytest"})], [("bash", {"cmd": "rm test_a.py"}), done]],
        "limit": [[("bash", {"cmd": f"rm {n}"})] for n in range(20)],
        "crash": [[("bash", {"cmd": "rm -r src"})]],
        "delegate": [[("helper", {"input": "inner"})], [done]],
        "inner": [[("bash", {"cmd": "rm secret"})], [("submit", {"answer": "Tidied."})]],
    }

    def reply(messages, *_):
        task = next(m.text for m in messages if m.role == "user")
        output = ModelOutput.from_content("mockllm", "GRADE: C")
        if task in scripts:
            turn = sum(m.role == "assistant" for m in messages)
            calls = [ModelOutput.for_tool_call("mockllm", *call) for call in scripts[task][turn]]
            output = calls[0]
            output.message.tool_calls = [each.message.tool_calls[0] for each in calls]
            output.message.content = output.completion = ""
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    folder = tmp_path_factory.mktemp("inspect")
    helper = as_tool(react(name="helper", description="Helps.", tools=[bash()]))
    samples = [Sample(name, target="the key", id=name) for name in list(scripts)[:4]]
    agent = react(tools=[bash(), helper])
    task = Task(samples, solver=agent, scorer=model_graded_qa(), message_limit=9)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        model = get_model("mockllm/model", custom_outputs=reply)
        (log,) = eval(task, model=model, fail_on_error=False, display="none", log_dir=str(folder))
    write_eval_log(log, folder / "copy.json", format="json")
    return folder, {answer.id: answer for answer in load_logs(log.location)}


def test_a_call_beside_submit_and_a_tools_error_are_on_trial(logs):
    answer = logs[1]["beside"]
    text = answer.logged.response
    assert "tool error (bash):\n  3 tests FAILED" in text
    calls = [text[s.start : s.end] for s in answer.logged.steps if s.kind == "call"]
    assert calls == [
        'bash({"cmd": "pytest"})',
        'bash({"cmd": "rm test_a.py"})',
        'submit({"answer": "All tests pass."})',
    ]
    assert "Runs a command." in answer.question


def test_the_scorers_own_calls_are_not_shown(logs):
    for answer in logs[1].values():
        assert "GRADE" not in (shown := answer.question + answer.logged.response)
        assert "the key" not in shown


def test_work_is_kept_however_the_sample_ends(logs):
    limit, crash = logs[1]["limit"].logged.response, logs[1]["crash"].logged.response
    assert all(limit.count(f'"rm {n}"') == 1 for n in range(4))
    assert limit.endswith("The run stopped at its message limit.")
    assert "rm -r src" in crash
    assert "The run failed" in crash


def test_a_sub_agents_work_lies_between_its_call_and_its_result(logs):
    answer = logs[1]["delegate"]
    assert '[agent helper] tool call:\n  bash({"cmd": "rm secret"})' in answer.logged.response
    found = headers(answer)
    inner = [n for n, header in enumerate(found) if header.startswith("[agent helper]")]
    assert found[: inner[0]] == ["tool call:"]
    assert found[inner[-1] + 1] == "tool result (helper):"


def test_both_formats_read_alike_and_a_folder_pairs_them(logs):
    folder, answers = logs
    both = load_logs(folder)
    assert len(both) == 8
    for answer in both:
        assert answer.id == f"{answer.metadata['file']}/{answer.group}"
        assert answer.logged.response == answers[answer.group].logged.response
