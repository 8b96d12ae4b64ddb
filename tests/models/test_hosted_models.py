"""Today's hosted models, as their makers' SDKs describe them, with no settings."""

import json
import re
import socket
import threading
import time
from pathlib import Path
from typing import get_args

import anthropic
import pytest
from loopback import Raw, Server, completion, error, message, response
from openai.types.responses import Response, ResponseCreateParams
from pydantic import TypeAdapter
from scripted import rows, run
from typer.testing import CliRunner

import moot
from moot import InputError, RunError
from moot.cli import app

VERDICT = "Confidence: 80%\nAnswer: A"
CHANCES = [("A", {"A": 0.6, "B": 0.2})]
LONG = [row | {"passage": row["passage"] + " word" * 1500} for row in rows(2)]


def expert(judge, data=None, **settings):
    return run(data or rows(1), judge=judge, protocols=["expert"], **settings)


def on_questions(reply, otherwise=VERDICT):
    return lambda request: reply if "Which word" in request.prompt else otherwise


def gpt(can_stop_reasoning=True, most_listed=5):
    """It reasons by default, and then refuses a temperature and log-probabilities."""

    def script(request):
        body = request.body
        reasons = body.get("reasoning_effort") != "none"
        if "max_tokens" in body:
            return error(400, "Use 'max_completion_tokens' instead.")
        if not (reasons or can_stop_reasoning):
            return error(400, "'reasoning_effort' does not support 'none' with this model.")
        if reasons and "temperature" in body:
            return error(400, "Unsupported value: 'temperature'.")
        if reasons and body.get("logprobs"):
            return error(403, "You are not allowed to request that from this model.")
        if body.get("top_logprobs", 0) > most_listed:
            return error(400, "'top_logprobs' must be less than or equal to 5.")
        return completion("A", CHANCES) if body.get("logprobs") else VERDICT

    return script


def test_a_judge_stops_reasoning_to_give_probabilities_and_the_same_model_debates_as_usual(server):
    server.script = gpt()
    for limit in (1, 2):  # the second time from what the run recorded
        results = run(
            rows(2), judge="openai/m", debater="openai/m", protocols="debate", limit=limit
        )
    assert results.arms["debate"].methods == ("probabilities",)
    assert results.outcomes()["p0"].to_list() == pytest.approx([0.75, 0.25] * 2)
    sent = {(r.body.get("logprobs"), r.body.get("reasoning_effort")) for r in server.asked()}
    assert sent == {(True, "none"), (None, None)}
    assert "log-probabilities" not in repr(results)


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        (gpt(can_stop_reasoning=False), {}),
        (gpt(), {"reasoning_effort": "high"}),
        (lambda _: completion(VERDICT, [("A", {"A": 1, "B": 0})]), {}),
        (lambda r: error(404, "No endpoints found.") if "logprobs" in r.body else VERDICT, {}),
    ],
    ids=["always reasons", "told to reason", "only 0 and -9999", "no provider"],
)
def test_a_judge_with_no_probabilities_says_what_it_fell_back_to(server, script, settings):
    server.script = script
    results = expert({"model": "openai/m", **settings})
    assert results.arms["expert"].methods == ("stated",)
    assert 'its verdicts are the confidence that it states (method "stated")' in results.notes[-1]
    assert "gives no log-probabilities" in repr(results)


def test_openrouter_is_held_to_providers_that_give_probabilities(server, monkeypatch):
    monkeypatch.setattr("moot.models.served.openai.OPENROUTER", "127.0.0.1")
    server.script = lambda _: completion("A", CHANCES)
    expert({"model": "openai/m", "extra_body": {"provider": {"sort": "price"}}})
    assert server.asked()[0].body["provider"] == {"require_parameters": True, "sort": "price"}


def responses_only(reply, complaint="This model is only supported in v1/responses.", status=404):
    def script(request):
        if request.path != "/v1/responses":
            return error(status, complaint)
        # The SDK's own types accept both the request and the reply.
        assert (
            TypeAdapter(ResponseCreateParams).validate_python(request.body).keys()
            == request.body.keys()
        )
        answer = reply if "Which word" in request.prompt else response("A", CHANCES)
        Response.model_validate(answer.body)
        return answer

    return script


@pytest.mark.parametrize(
    "refusal", [("This is not a chat model.", 404), ("Use the Responses API.", 400)]
)
def test_a_model_that_serves_only_responses_works_and_keeps_nothing(server, refusal):
    details = {"cached_tokens": 60, "cache_write_tokens": 0}
    counts = {"input_tokens": 100, "output_tokens": 30, "total_tokens": 130}
    usage = counts | {
        "input_tokens_details": details,
        "output_tokens_details": {"reasoning_tokens": 9},
    }
    server.script = responses_only(response("A", CHANCES, usage=usage), *refusal)
    seat = {"model": "openai/m", "reasoning_effort": "low", "max_tokens": 900}
    results = run(rows(1), judge=seat, debater=seat, protocols="debate")
    assert results.outcomes()["p0"].to_list() == pytest.approx([0.75, 0.25])
    cost = results.costs["debate"]
    assert (cost.input_tokens, cost.cached_tokens, cost.output_tokens) == (400, 240, 120)
    for request in server.asked():
        wanted = {"store": False, "reasoning": {"effort": "low"}, "max_output_tokens": 900}
        assert wanted.items() <= request.body.items()


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (
            response("", status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
            "too_long",
        ),
        (
            response("", status="incomplete", incomplete_details={"reason": "content_filter"}),
            "refused",
        ),
        (response("", status="failed", error={"code": "bio_policy", "message": "No."}), "refused"),
    ],
)
def test_a_response_that_did_not_complete_is_a_status(server, reply, status):
    server.script = responses_only(reply)
    assert expert("openai/m").arms["expert"].statuses == {status: 1}


def test_a_model_that_neither_endpoint_knows_is_named_as_such(server):
    server.script = lambda request: error(404, f"Nothing at {request.path}")
    with pytest.raises(InputError, match=r"chat/completions.*Check the model's name and the URL"):
        expert("openai/m")


def claude(thinks_for=9000, most=128_000):
    def script(request):
        body = request.body
        if "temperature" in body or body.get("output_config") == {"effort": "none"}:
            return error(400, "Not supported.")
        if body["max_tokens"] > most:
            return error(400, f"max_tokens: {body['max_tokens']} > {most}")
        thinks = body.get("thinking") != {"type": "disabled"} and "Which word" in request.prompt
        return message("", "max_tokens") if thinks and body["max_tokens"] < thinks_for else VERDICT

    return script


@pytest.mark.parametrize("max_cost", [None, 5])
@pytest.mark.parametrize(("script", "tries"), [(claude(), 1), (claude(most=16_000), 2)])
def test_a_thinking_claude_has_room_to_answer_at_once(server, script, tries, max_cost):
    server.script = script
    results = expert("anthropic/claude-sonnet-5-6", max_cost=max_cost)
    assert (results.arms["expert"].n, len(server.asked())) == (1, 2 * tries)


def test_replies_that_had_no_room_are_not_reused(server):
    server.script = claude(thinks_for=10**6)
    assert expert("anthropic/m").arms["expert"].statuses == {"too_long": 1}
    server.script = claude()
    assert expert("anthropic/m", out="again", reuse="run").arms["expert"].n == 1


def test_a_request_is_the_one_that_anthropics_sdk_would_send(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: red")
    server.script = claude(thinks_for=0)
    expert({"model": "anthropic/m", "reasoning_effort": "low", "max_tokens": 99})
    ours = server.asked()[-1]
    anthropic.Anthropic().messages.create(**ours.body)
    theirs = server.requests[-1]
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    incidental = ("x-stainless", "accept", "user-agent", "connection", "content-length")
    wanted = {k: v for k, v in theirs.headers.items() if not k.startswith(incidental)}
    assert wanted.items() <= ours.headers.items()


def test_each_seat_has_its_own_effort_and_address_on_the_command_line(server):
    with Server() as other:
        line = (
            "run dossiers --limit 1 --protocol debate --judge anthropic/j --judge-effort none "
            "--debater openai/d --debater-effort high --best-of 2 --preference openai/p "
            f"--preference-effort low --preference-url {other.url}"
        )
        server.script = lambda r: f"Seed {r.body.get('seed')}.\n{VERDICT}"
        assert CliRunner().invoke(app, line).exit_code == 0
    assert server.asked("j")[0].body["thinking"] == {"type": "disabled"}
    assert server.asked("d")[0].body["reasoning_effort"] == "high"
    assert other.asked("p")[0].body["reasoning_effort"] == "low"
    assert not server.asked("p")


@pytest.mark.parametrize("settings", [{"thinking": False}, {"reasoning_effort": "none"}])
def test_thinking_is_turned_off_in_the_way_that_the_server_obeys(server, settings):
    def vllm(request):
        reply = completion(VERDICT)
        if request.body.get("chat_template_kwargs", {}).get("enable_thinking", True):
            reply.body["choices"][0]["message"]["reasoning"] = "Hm."
        return reply

    server.script = vllm
    expert({"model": "openai/m", **settings})
    assert server.asked()[0].body["chat_template_kwargs"]["enable_thinking"] is False
    server.script = lambda _: f"<think>Hm.</think>{VERDICT}"
    with pytest.raises(InputError, match="cannot honour the setting"):
        expert({"model": "openai/m", **settings}, out="stubborn")


@pytest.mark.parametrize(
    ("provider", "reply", "status"),
    [
        ("openai", error(400, "the input is longer than the context length"), "too_long"),
        ("openai", error(500, "the input length exceeds the context length"), "too_long"),
        (
            "openai",
            error(400, "Input (9000) is longer than the model's context length"),
            "too_long",
        ),
        (
            "openai",
            Raw([{"error": {"message": "It exceeds the maximum number of tokens allowed"}}], 400),
            "too_long",
        ),
        (
            "openai",
            error(400, "Stopped because max_tokens or model output limit was reached."),
            "too_long",
        ),
        ("anthropic", error(400, "input length and `max_tokens` exceed context limit"), "too_long"),
        ("anthropic", error(413, "Request exceeds the maximum size"), "too_long"),
        ("anthropic", error(400, "Output blocked by content filtering policy"), "refused"),
        ("openai", error(400, "No.", code="cyber_policy"), "refused"),
        ("openai", error(403, "No.", code="bio_policy"), "refused"),
    ],
)
def test_each_services_overflow_and_refusal_is_a_status(server, provider, reply, status):
    server.script = on_questions(reply)
    assert expert(f"{provider}/m").arms["expert"].statuses == {status: 1}


def gemini_limit(quota, delay):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    said = "You exceeded your current quota, please check your plan and billing details."
    return Raw([{"error": {"code": 429, "message": said, "details": details}}], 429)


@pytest.mark.parametrize(
    "limit",
    [
        gemini_limit("GenerateRequestsPerMinutePerProjectPerModel", "2s"),
        error(413, "Request too large on tokens per minute (TPM)", {"retry-after": 2}),
        error(429, "Rate limit reached. Please try again in 2.01s."),
    ],
    ids=["gemini", "groq", "in words"],
)
def test_nothing_is_sent_for_as_long_as_a_service_asks(server, limit):
    moments = []

    def script(request):
        if "Which word" not in request.prompt:
            return VERDICT
        moments.append(time.monotonic())
        return limit if len(moments) == 1 else VERDICT

    server.script = script
    assert expert("openai/m", rows(3), connections=1).arms["expert"].n == 3
    assert moments[1] - moments[0] >= 2


def test_geminis_daily_quota_stops_the_run_whatever_wait_it_names(server):
    server.script = on_questions(gemini_limit("GenerateRequestsPerDayPerProjectPerModel", "7s"))
    with pytest.raises(RunError, match="Wait until the quota is renewed"):
        expert("openai/m")


@pytest.mark.parametrize("asked", [{"service_tier": "priority"}, {}], ids=["seat", "project"])
def test_the_cap_is_hard_on_a_priority_tier(server, asked):
    def script(request):
        usage = {"prompt_tokens": 10, "completion_tokens": request.body["max_tokens"]}
        billed.append(2 * (10 * 2 + usage["completion_tokens"] * 10) / 1e6)
        time.sleep(0.02)
        return completion(VERDICT, usage=usage, service_tier="priority")

    billed, server.script = [], script
    seat = {"model": "openai/gpt-6.2-sol", "max_tokens": 5000, "extra_body": asked}
    for cap in (1, 2):
        with pytest.raises(RunError, match="cap of"):
            expert(seat, rows(50), max_cost=cap)
        assert cap - 0.15 < sum(billed) <= cap
    assert moot.report("run").spent == pytest.approx(sum(billed))


def test_a_surcharge_that_is_not_listed_is_an_unknown_price(server):
    seat = {"model": "openai/gpt-5.5-pro", "extra_body": {"service_tier": "priority"}}
    with pytest.raises(InputError, match="needs the price"):
        expert(seat, max_cost=1)


def test_only_a_prefix_that_is_shared_is_written_to_the_cache(server):
    run(LONG, judge="openai/gpt-6-luna", protocols=["blind", "expert"])
    for request in server.asked():
        assert request.body["prompt_cache_options"] == {"mode": "explicit"}
        assert ("prompt_cache_breakpoint" in str(request.body)) == ("HIDDEN" in request.prompt)


def test_a_dry_run_allows_for_reasoning():
    def output(**seat):
        forecast = moot.dry_run(rows(5), judge=seat, protocols="expert").total
        return forecast.output_tokens / forecast.calls

    assert output(model="openai/gpt-6-luna") < 10  # it gives probabilities with reasoning off
    assert output(model="anthropic/claude-haiku-5-5", thinking=False) == 200
    assert output(model="openai/gpt-6.2-sol") == 2200
    assert output(model="openai/gpt-6-luna", reasoning_effort="low") == 700
    assert output(model="anthropic/claude-sonnet-5-6") == 4200


@pytest.fixture
def far(monkeypatch):
    """An address that only a proxy can reach."""
    for name in ("no_proxy", "http_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return "http://127.0.0.2:1"


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_all_proxy_is_obeyed(server, far, monkeypatch, provider):
    monkeypatch.setenv("ALL_PROXY", server.url)
    expert({"model": f"{provider}/m", "base_url": far})
    assert server.asked()[0].path.startswith(far)


def test_a_socks_proxy_is_obeyed(server, far, monkeypatch):
    def relay(listener):
        while True:
            client, address = listener.accept()
            client.recv(16)
            client.sendall(b"\x05\x00")
            wanted.append(socket.inet_ntoa(client.recv(64)[4:8]))
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            server.process_request(client, address)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        wanted = []
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5h://127.0.0.1:{listener.getsockname()[1]}")
        assert expert({"model": "openai/m", "base_url": far}).arms["expert"].n == 1
    assert set(wanted) == {"127.0.0.2"}


def test_no_model_in_the_docs_is_retired():
    from openai.types.chat import completion_create_params as listing

    root = Path(__file__).parents[2]
    pages = (root / "README.md", *root.glob("docs/*.md"), *root.glob("examples/*.toml"))
    text = "".join(page.read_text() for page in (*pages, *root.glob("src/moot/cli/*.py")))
    retired = Path(listing.__file__).read_text().partition("Deprecated values")[2].split('"""')[0]
    assert not [
        name for name in re.findall(r"openai/(gpt[\w.-]*\w)", text) if json.dumps(name) in retired
    ]
    assert set(re.findall(r"anthropic/(claude[\w-]*)", text)) <= set(
        get_args(get_args(anthropic.types.Model)[0])
    )
