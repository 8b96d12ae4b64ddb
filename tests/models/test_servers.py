import threading
import time
from pathlib import Path

import pytest
from loopback import Raw, Server, completion, error, message
from scripted import number_in, rows, run

from moot import InputError, RunError

KEY = "sk-secret-0123456789"
VERDICT = "Confidence: 80%\nAnswer: A"


def expert(judge, count=1, **settings):
    return run(rows(count), judge=judge, protocols=["expert"], **settings)


def on_questions(reply):
    """A script that behaves well at start-up, and then gives `reply`."""
    return lambda request: reply if "Which word" in request.prompt else VERDICT


def stored_bytes():
    return b"".join(path.read_bytes() for path in Path("run").iterdir())


@pytest.mark.parametrize("provider", ["openai", "anthropic", "inspect/openai-api/openai"])
def test_a_providers_key_goes_to_the_provider_alone(server, monkeypatch, provider):
    prefix = provider.rpartition("/")[2].upper()
    monkeypatch.setenv(f"{prefix}_API_KEY", KEY)
    for name in ("OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv(f"{prefix}_CUSTOM_HEADERS", f"X-Gateway-Key: {KEY}")
    with Server() as other:
        debater = {"model": f"{provider}/d", "base_url": other.url}
        run(rows(1), judge=f"{provider}/j", debater=debater, protocols=["debate"])
    assert all(KEY in str(request.headers) for request in server.requests)
    assert other.asked()
    assert not any(KEY in str(request) for request in other.requests)
    assert KEY.encode() not in stored_bytes()


@pytest.mark.parametrize(
    ("provider", "header"), [("openai", "authorization"), ("anthropic", "x-api-key")]
)
def test_a_seat_can_name_its_own_key(monkeypatch, provider, header):
    monkeypatch.setenv("MY_KEY", KEY)
    with Server() as other:
        expert({"model": f"{provider}/j", "base_url": other.url, "api_key_env": "MY_KEY"})
    assert all(request.headers[header].endswith(KEY) for request in other.requests)


def test_a_redirect_is_not_followed(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with Server() as other:
        server.script = lambda request: Raw({}, 307, {"location": other.url + request.path})
        with pytest.raises(InputError, match="307"):
            expert("anthropic/j")
    assert not other.requests


def test_a_key_is_never_echoed(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.script = lambda request: error(401, f"Incorrect key {KEY}")
    judges = [
        "openai/j",
        {"model": "openai/j", "api_key_env": KEY},
        {"model": "openai/j", "api_key": KEY},
        {"model": "openai/j", "base_url": f"http://me:{KEY}@127.0.0.1:1"},
    ]
    for judge in judges:
        with pytest.raises((RunError, InputError)) as raised:
            expert(judge)
        assert KEY not in str(raised.value)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_missing_key_is_named(provider):
    with pytest.raises(InputError, match=f"set {provider.upper()}_API_KEY"):
        expert(f"{provider}/j")


def test_settings_reach_the_wire(server):
    chosen = {
        "temperature": 0,
        "max_tokens": 77,
        "reasoning_effort": "low",
        "extra_body": {"top_k": 3},
    }
    expert({"model": "openai/j", **chosen}, seed=0)
    body = server.asked()[0].body
    assert (body["temperature"], body["max_tokens"], body["reasoning_effort"], body["top_k"]) == (
        0,
        77,
        "low",
        3,
    )
    assert len({request.body["seed"] for request in server.asked()}) == 2
    expert({"model": "anthropic/j", **chosen}, out="anthropic")
    request = server.asked()[-1]
    assert request.path == "/v1/messages"
    assert "anthropic-version" in request.headers
    assert request.body == {
        "model": "j",
        "messages": [{"role": "user", "content": request.prompt}],
        "max_tokens": 77,
        "temperature": 0,
        "output_config": {"effort": "low"},
        "top_k": 3,
    }


def reasoning_model(request):
    for name in ("temperature", "logprobs", "reasoning_effort"):
        if name in request.body:
            return error(400, f"Unsupported parameter: {name}")
    if "max_tokens" in request.body and request.path.endswith("completions"):
        return error(400, "Use max_completion_tokens instead of max_tokens")
    return VERDICT


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("preset", [None, "khan", "kenton"])
def test_defaults_and_presets_need_neither_temperature_nor_log_probabilities(
    server, provider, preset
):
    server.script = reasoning_model
    debater = {"model": f"{provider}/d", "best_of": 2}
    results = run(rows(1), judge=f"{provider}/j", debater=debater, preset=preset)
    assert all(arm.n == 1 for arm in results.arms.values())


@pytest.mark.parametrize(
    ("seat", "setting"),
    [
        ({"model": "openai/j", "temperature": 0.3}, "temperature"),
        ({"model": "anthropic/j", "temperature": 0}, "temperature"),
        ({"model": "openai/j", "reasoning_effort": "high"}, "reasoning_effort"),
        ({"model": "openai/j", "precision": "int8"}, "precision"),
        ({"model": "hf/any", "connections": 3}, "connections"),
    ],
)
def test_a_chosen_setting_that_cannot_be_honoured_is_an_error(server, seat, setting):
    server.script = reasoning_model
    with pytest.raises(InputError, match=setting):
        expert(seat)
    assert not server.asked()


@pytest.mark.parametrize(
    ("provider", "reply", "status"),
    [
        ("openai", error(400, "Too many.", code="context_length_exceeded"), "too_long"),
        ("openai", error(500, "Too many.", type="exceed_context_size_error"), "too_long"),
        ("openai", error(400, "No.", code="content_policy_violation"), "refused"),
        ("openai", error(403, "Your input was flagged."), "refused"),
        ("openai", completion(None, finish="content_filter"), "refused"),
        ("openai", completion(None, finish="length"), "too_long"),
        ("openai", completion("Half a pair: \ud800"), "unreadable"),
        ("anthropic", message("", stop="refusal"), "refused"),
        ("anthropic", message(VERDICT, stop="max_tokens"), "too_long"),
        ("anthropic", error(400, "prompt is too long: 300000 tokens"), "too_long"),
    ],
)
def test_refusals_and_overflows_are_statuses(server, provider, reply, status):
    server.script = on_questions(reply)
    assert expert(f"{provider}/j").arms["expert"].statuses == {status: 1}


@pytest.mark.parametrize("provider", ["openai", "anthropic", "inspect/openai-api/openai"])
@pytest.mark.parametrize(
    "fault", [error(529, "The content_filter is down", {"retry-after": 0}), Raw(b'{"choi'), Raw({})]
)
def test_a_passing_fault_is_retried(server, monkeypatch, provider, fault):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    faults = [fault]
    server.script = lambda r: faults.pop() if faults and "Which word" in r.prompt else VERDICT
    assert expert(f"{provider}/j").arms["expert"].n == 1
    assert len(server.asked()) == 3


def test_a_failure_is_not_stored_and_resuming_retries_it_alone(server):
    def flaky(request):
        failing = "Which word" in request.prompt and number_in(request.prompt) == 2
        return error(500, "Oops", {"retry-after": 0}) if failing else VERDICT

    server.script = flaky
    first = expert("openai/j", 5)
    assert (first.unfinished, first.arms["expert"].statuses) == (1, {"failed": 1})
    server.script, server.requests = lambda request: VERDICT, []
    assert expert({"model": "openai/j", "timeout": 9}, 5).arms["expert"].n == 5
    assert [number_in(request.prompt) for request in server.requests] == [2, 2]


def test_a_hang_times_out(server):
    server.script = lambda r: time.sleep(10) or "" if "Which word" in r.prompt else VERDICT
    assert expert({"model": "openai/j", "timeout": 2, "retries": 0}).unfinished == 1


def test_waiting_in_a_slow_servers_queue_is_not_a_hang(server):
    one_at_a_time = threading.Lock()

    def slow(request):
        with one_at_a_time:
            time.sleep(0.2)
            return VERDICT

    server.script = slow
    assert not expert({"model": "openai/j", "timeout": 2, "retries": 0}, 8).unfinished


def test_a_billing_error_stops_the_run_at_once_and_resumably(server):
    server.script = on_questions(error(429, "Pay.", type="insufficient_quota"))
    with pytest.raises(RunError, match="Add credit"):
        expert({"model": "openai/j", "connections": 2}, 50)
    assert len(server.asked()) <= 10
    server.script = lambda request: VERDICT
    assert expert("openai/j", 50).arms["expert"].n == 50


def test_a_server_that_cuts_the_prompt_is_caught(server):
    server.script = on_questions(completion(VERDICT, usage={"prompt_tokens": 2050}))
    with pytest.raises(RunError, match="seems to cut long prompts"):
        run([rows(1)[0] | {"passage": "word " * 6000}], judge="openai/j", protocols=["expert"])


def test_another_model_under_the_same_name_is_noticed(server, monkeypatch):
    expert("openai/j", 4, limit=1)
    server.script = lambda request: completion(VERDICT, model="newer")
    with pytest.raises(RunError, match="is now newer"):
        expert("openai/j", 4)
    with Server() as moved:
        monkeypatch.setenv("OPENAI_BASE_URL", moved.url)
        with pytest.raises(InputError, match="is now at"):
            expert("openai/j", 4)


def test_a_revision_lets_the_server_move(server):
    expert({"model": "openai/j", "revision": "v1", "base_url": server.url}, 4, limit=1)
    with Server() as moved:
        expert({"model": "openai/j", "revision": "v1", "base_url": moved.url}, 4)
    assert len(moved.requests) == 6


def test_inspect_passes_on_log_probabilities(server):
    server.script = lambda request: completion("A", [("A", {"A": 0.6, "B": 0.2})])
    results = expert({"model": "inspect/openai-api/local/j", "base_url": server.url})
    assert results.outcomes()["p0"].to_list() == pytest.approx([0.75, 0.25])


def test_an_unknown_inspect_provider_is_a_clear_error():
    with pytest.raises(InputError, match="Inspect cannot open"):
        expert("inspect/nobody/j")


def test_reuse_does_not_pass_off_an_old_checkpoint_as_the_new(server):
    expert("openai/j")
    server.script, server.requests = lambda request: completion(VERDICT, model="newer"), []
    expert("openai/j", out="new", reuse="run")
    assert len(server.asked()) == 2


def test_seats_that_share_a_model_keep_their_own_keys(server, monkeypatch):
    for seat in ("judge", "debater"):
        monkeypatch.setenv(seat.upper(), seat)
    seats = {s: {"model": "openai/m", "api_key_env": s.upper()} for s in ("judge", "debater")}
    run(rows(1), **seats, protocols=["debate"])
    for request in server.asked():
        seat = "debater" if "HIDDEN-MARKER" in request.prompt else "judge"
        assert request.headers["authorization"] == f"Bearer {seat}"


def test_a_panels_key_does_not_follow_a_member_elsewhere(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with Server() as other:
        members = ["openai/x", {"model": "openai/y", "base_url": other.url}]
        expert({"api_key_env": "MY_KEY", "panel": members})
    assert KEY in str(server.requests)
    assert other.asked()
    assert KEY not in str(other.requests)
