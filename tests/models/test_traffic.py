"""Rate limits, servers that mislead, and prefix caches."""

import re
import threading
import time
from contextlib import suppress
from email.utils import formatdate

import pytest
from loopback import Server, completion, error, message
from scripted import number_in, rows, run

from moot import RunError
from moot.models.served import openai as openai_wire
from moot.models.served.faults import Fault

VERDICT = "Confidence: 80%\nAnswer: A"


def expert(judge, data, **settings):
    return run(data, judge=judge, protocols=["expert"], **settings)


def long_rows(count=1, per_passage=1, words=3000):
    filler = "word " * words
    return [row | {"passage": row["passage"] + filler} for row in rows(count, per_passage)]


class Gauge:
    """Counts the requests that a script is answering at once."""

    def __init__(self):
        self.now, self._lock = 0, threading.Lock()

    def __enter__(self):
        with self._lock:
            self.now += 1
            return self.now

    def __exit__(self, *_):
        with self._lock:
            self.now -= 1


def test_all_callers_of_an_endpoint_pause_together(server, caplog):
    arrivals, limited = [], []

    def script(request):
        if "Which word" in request.prompt:
            arrivals.append(time.monotonic())
            if len(arrivals) >= 20 and not limited:
                limited.append(time.monotonic())
                return error(429, "Slow down.", {"retry-after": 2})
        return VERDICT

    server.script = script
    results = expert(["openai/a", "openai/b"], rows(100), connections=4)
    assert not results.unfinished
    assert sum(limited[0] < moment < limited[0] + 1.9 for moment in arrivals) <= 16
    assert "pausing for 2.0 s" in caplog.text


def test_concurrency_falls_to_what_the_server_takes_and_recovers(server):
    gauge, refused, late = Gauge(), [], []

    def script(request):
        strict = len(server.requests) < 250
        with gauge as in_flight:
            if strict and in_flight > 4:
                refused.append(request)
                return error(429, "Too many at once.", {"retry-after-ms": 30})
            late.append(in_flight * (not strict))
            time.sleep(0.03)
            return VERDICT

    server.script = script
    assert not expert({"model": "openai/j", "retries": 3}, rows(300), connections=32).unfinished
    assert 0 < len(refused) < 90  # with no adapting, seven in eight would be
    assert max(late) > 8


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (error(401, "Bad key."), "Check the key"),
        (error(429, "Limit reached on requests per day."), "quota"),
        (error(429, "Later.", {"retry-after": 7200}), "quota"),
        (error(400, "You have reached your specified API usage limits."), "spending limit"),
        (error(200, "Out of funds.", code=402), "Add credit"),
    ],
)
def test_a_fatal_error_stops_the_run_and_keeps_what_was_in_flight(server, reply, remedy):
    def script(request):
        if "Which word" not in request.prompt:
            return VERDICT
        if number_in(request.prompt) == 1:
            return reply
        time.sleep(0.3)
        return VERDICT

    server.script = script
    with pytest.raises(RunError, match=remedy):
        expert("openai/j", rows(50), connections=4)
    answered = {r.prompt for r in server.asked() if number_in(r.prompt) != 1}
    assert len(server.asked()) <= 8
    server.script, server.requests = lambda request: VERDICT, []
    assert not expert("openai/j", rows(50)).unfinished
    assert answered
    assert not answered & {request.prompt for request in server.asked()}


def test_retry_after_may_be_a_date():
    fault = Fault("", 429, {"retry-after": formatdate(time.time() + 60, usegmt=True)})
    assert 50 < fault.retry_after() <= 60


def reader(cut, counts_tokens):
    """A model that answers code words from as much of the prompt as its server lets through."""

    def script(request):
        seen = cut(request.prompt)
        text = " ".join(re.findall(r"code word is (\d+)", seen)) or VERDICT
        usage = {"usage": {"prompt_tokens": len(seen) // 4}} if counts_tokens else {}
        return completion(text, **usage)

    return script


@pytest.mark.parametrize("counts_tokens", [True, False])
@pytest.mark.parametrize(
    "cut",
    [lambda p: p[-14_000:], lambda p: p if len(p) < 14_000 else p[:7000] + p[-7000:]],
    ids=["start", "middle"],
)
def test_a_cut_prompt_is_caught_before_any_question_is_asked(server, cut, counts_tokens):
    server.script = reader(cut, counts_tokens)
    with pytest.raises(RunError, match="seems to cut long prompts"):
        expert("openai/j", long_rows(20))
    assert not server.asked()
    assert not expert({"model": "openai/j", "check_length": False}, long_rows(20)).unfinished


def test_a_cut_is_caught_behind_a_model_that_only_thinks(server):
    server.script = lambda r: completion(
        "Hm.", usage={"prompt_tokens": min(3500, len(r.prompt) // 4)}
    )
    with pytest.raises(RunError, match="seems to cut long prompts"):
        expert("openai/j", long_rows(2))


def test_a_server_that_refuses_the_longer_test_is_sound(server):
    whole = reader(str, counts_tokens=False)
    server.script = lambda r: error(422, "No room.") if len(r.prompt) > 17_000 else whole(r)
    assert expert("openai/j", long_rows(2)).arms["expert"].n == 2


def test_questions_that_always_fail_do_not_block_the_rest(server):
    def script(request):
        failing = "Which word" in request.prompt and number_in(request.prompt) < 120
        return error(400, "Never.") if failing else VERDICT

    server.script = script
    for _ in range(3):
        with suppress(RunError):
            results = expert("openai/j", rows(300))
    assert (results.arms["expert"].n, results.unfinished) == (180, 120)


def test_a_server_that_stays_down_stops_the_run(server, monkeypatch):
    monkeypatch.setattr("moot.models.served.retry.OUTAGE_SECONDS", 1)
    server.script = lambda r: time.sleep(5) or "" if "Which word" in r.prompt else VERDICT
    with pytest.raises(RunError, match=r"Every call is failing.*timed out"):
        expert({"model": "openai/j", "timeout": 0.5}, rows(300))
    assert len(server.asked()) < 60


def test_a_prompt_that_just_fits_is_not_taken_for_cut(server):
    server.script = reader(lambda prompt: prompt[-17_000:], counts_tokens=True)
    assert expert("openai/j", long_rows(20)).arms["expert"].n == 20


def test_a_model_too_weak_to_find_code_words_is_cleared_by_its_token_counts(server):
    def script(request):
        short = len(request.prompt) < 500
        text = request.prompt if short and "code word" in request.prompt else VERDICT
        return completion(text, usage={"prompt_tokens": len(request.prompt) // 4})

    server.script = script
    assert expert("openai/j", long_rows(2)).arms["expert"].n == 2


def test_log_probabilities_that_stop_coming_stop_the_run(server):
    whole = completion("A", [("A", {"A": 0.6, "B": 0.2})])
    server.script = lambda request: completion("A") if "Which word" in request.prompt else whole
    with pytest.raises(RunError, match="stopped returning log-probabilities"):
        expert("openai/j", rows(100))
    assert len(server.asked()) < 50
    server.script = lambda request: whole
    assert expert("openai/j", rows(100)).arms["expert"].n == 100


def test_replies_that_are_all_empty_stop_the_run(server):
    empty = completion("", finish="length")
    server.script = lambda request: empty if "Which word" in request.prompt else VERDICT
    with pytest.raises(RunError, match="empty replies in a row"):
        expert("openai/j", rows(200))
    assert len(server.asked()) < 70


def test_one_request_warms_a_passage_and_anthropic_is_told_where_it_ends(server):
    warm, cold = set(), []

    def script(request):
        blocks = request.body["messages"][0]["content"]
        if isinstance(blocks, str):
            return VERDICT
        assert [block.get("cache_control") for block in blocks] == [{"type": "ephemeral"}, None]
        if hit := blocks[0]["text"] in warm:
            return message("Hi.", cache_read_input_tokens=4000 * hit)
        cold.append(blocks[0]["text"])
        time.sleep(0.1)
        warm.add(blocks[0]["text"])
        return message("Hi.", cache_creation_input_tokens=4000)

    server.script = script
    cost = run(long_rows(15, 5), debater="anthropic/d", protocols=["debate"]).costs["debate"]
    assert len(cold) == 3
    assert all(opening.endswith("word word") for opening in cold)
    assert (cost.cached_tokens, cost.input_tokens) == (27 * 4000, 30 * 4001)


@pytest.mark.parametrize("takes_breakpoints", [True, False])
def test_openai_itself_gets_a_cache_key_and_a_breakpoint(server, monkeypatch, takes_breakpoints):
    def script(request):
        in_parts = isinstance(request.body["messages"][0]["content"], list)
        return error(400, "Unknown field.") if in_parts and not takes_breakpoints else VERDICT

    server.script = script
    monkeypatch.setattr(openai_wire, "DEFAULT_URL", server.url + "/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    assert not expert("openai/j", long_rows(4, 2)).unfinished
    assert len({request.body["prompt_cache_key"] for request in server.asked()}) == 2
    assert ("prompt_cache_breakpoint" in str(server.asked()[0].body)) == takes_breakpoints


def test_a_request_is_the_one_that_openais_sdk_would_send(server, monkeypatch):
    import openai

    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, name.lower())
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: red")
    expert("openai/j", rows(1))
    ours = server.asked()[-1]
    openai.OpenAI().chat.completions.create(**ours.body)
    theirs = server.requests[-1]
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    incidental = ("x-stainless", "accept", "user-agent", "connection", "content-length")
    wanted = {k: v for k, v in theirs.headers.items() if not k.startswith(incidental)}
    assert wanted.items() <= ours.headers.items()


def test_a_proxy_in_the_environment_is_used_for_all_but_loopback(server, monkeypatch):
    with Server() as proxy:
        for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        expert("openai/j", rows(1))
        assert not proxy.requests
        expert({"model": "openai/j", "base_url": "http://127.0.0.2:1/v1"}, rows(1), out="far")
    assert proxy.asked()[0].path == "http://127.0.0.2:1/v1/chat/completions"
