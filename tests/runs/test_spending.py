import json
import time
from pathlib import Path

import pytest
from loopback import Raw, completion, error, message
from scripted import Sampler, Scorer, logs, rows, run
from typer.testing import CliRunner

import moot
from moot import InputError, RunError
from moot.cli import app
from moot.core import stances

VERDICT = "Confidence: 80%\nAnswer: A"
# A dollar for each token written, so that sums are easy.
SEAT = {"model": "openai/j", "price": {"input": 0, "output": 1e6}}


def billed(tokens):
    return completion(VERDICT, usage={"prompt_tokens": 50, "completion_tokens": tokens})


def expert(judge, count=1, **settings):
    return run(rows(count), judge=judge, protocols=["expert"], **settings)


def test_costs_come_from_list_prices_with_caches_and_tiers(server):
    details = {"prompt_tokens_details": {"cached_tokens": 600}}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, **details}
    server.script = lambda request: completion(VERDICT, usage=usage)
    results = expert("openai/gpt-6-luna")
    cost = results.costs["expert"]
    assert (cost.calls, cost.input_tokens, cost.cached_tokens) == (2, 2000, 1200)
    one_call = (400 * 0.1 + 600 * 0.01 + 100 * 0.5) / 1e6
    assert cost.dollars == pytest.approx(2 * one_call)
    assert results.spent == pytest.approx(len(server.requests) * one_call)
    assert "Tokens and cost" in results.report.read_text()

    counts = {"cache_read_input_tokens": 200_000, "cache_creation_input_tokens": 1000}
    server.script = lambda request: message(VERDICT, **counts)
    long = expert("anthropic/claude-haiku-5-5", out="long").costs["expert"]
    assert long.dollars == pytest.approx(2 * (0.5 + 200_000 * 0.05 + 1000 * 0.625 + 2.5) / 1e6)


def test_an_unknown_price_is_unknown_and_not_zero(server):
    cost = expert("openai/mine").costs["expert"]
    assert (cost.dollars, cost.estimated) == (None, True)
    with pytest.raises(InputError, match="needs the price of openai/mine"):
        expert("openai/mine", max_cost=1, out="capped")
    prices = {"openai/mine": {"input": 1, "output": 1}}
    assert expert("openai/mine", max_cost=1, prices=prices, out="capped").costs["expert"].dollars


def test_the_cap_counts_calls_in_flight_and_holds_across_resumes(server):
    def script(request):
        time.sleep(0.02)
        return billed(10 if "Which word" in request.prompt else 0)

    server.script, seat = script, SEAT | {"max_tokens": 10, "connections": 64}
    for cap in (305, None):
        with pytest.raises(RunError, match=r"cap of \$305 is reached"):
            expert(seat, 50, max_cost=cap)
        assert len(server.asked()) == 30
    assert moot.report("run").spent == 300
    assert expert(seat, 50, max_cost=1000).spent == 1000
    assert len(server.asked()) == 100


def test_a_call_with_no_reply_counts_at_its_worst(server):
    server.script = lambda request: Raw(b"{") if "Which word" in request.prompt else billed(0)
    for _ in range(2):
        with pytest.raises(RunError, match=r"may have cost \$300"):
            expert(SEAT | {"max_tokens": 100}, 50, max_cost=399)
    assert len(server.asked()) == 3


@pytest.mark.parametrize(("window", "needed"), [(3000, 100), (10**6, 6000), (0, 0)])
def test_a_cap_changes_no_result(server, window, needed):
    def script(request):
        limit = request.body.get("max_tokens")
        if "Which word" not in request.prompt:
            return billed(0)
        if (limit or 1) > window:
            return error(400, "This is over the maximum context length.")
        if limit and limit < needed:
            return completion("Well", finish="length", usage={"prompt_tokens": 50})
        return billed(needed)

    server.script = script
    capped = expert(SEAT, max_cost=1e6).outcomes()
    assert all("max_tokens" in request.body for request in server.requests)
    assert capped.equals(expert(SEAT, out="free").outcomes())


def test_reasoning_that_is_counted_only_in_the_total_is_paid_for(server):
    usage = {"prompt_tokens": 50, "completion_tokens": 10, "total_tokens": 260}
    server.script = lambda request: completion(VERDICT, usage=usage)
    assert expert(SEAT).costs["expert"].dollars == 420


def test_a_dry_run_counts_the_calls_that_a_run_then_makes():
    judge, debater = Scorer(), Sampler(lambda _: f"Speech {len(debater.requests)}.")
    settings = {"judge": judge, "debater": debater, "rounds": 2, "out": "run"}
    forecast = moot.dry_run(rows(300, per_passage=3), **settings)
    assert not judge.prompts
    assert not Path("run").exists()
    results = run(rows(300, per_passage=3), limit=100, **settings)
    assert forecast.total.calls == 3 * (len(judge.prompts) + len(debater.requests))
    assert forecast.arms["debate"].calls == 3 * results.costs["debate"].calls
    rest = moot.dry_run(rows(300, per_passage=3), **settings)
    assert (rest.questions, rest.total.calls) == (200, forecast.total.calls * 2 // 3)
    assert moot.dry_run(rows(300, per_passage=3), limit=100, **settings).total.calls == 0


def output_tokens(data, **settings):
    forecast = moot.dry_run(data, **settings)
    return {name: (arm.calls, arm.output_tokens) for name, arm in forecast.arms.items()}


def own_templates(**templates):
    Path("own").mkdir()
    for name, text in templates.items():
        Path("own", f"{name}.j2").write_text(text)
    return "own"


@pytest.mark.parametrize(("explain", "tokens"), [(True, 200), (False, 10)])
def test_a_dry_run_does_not_depend_on_the_wording_of_templates_or_ids(explain, tokens):
    judge = {"model": Sampler(VERDICT), "explain": explain}
    debater = {"model": Sampler("Yes.", "debater"), "refusal_judge": Sampler("A", "reader")}
    settings = {"judge": judge, "debater": debater, "protocols": ["expert", "debate"]}
    usual = output_tokens(rows(2), **settings)
    assert usual["expert"] == (4, 4 * tokens)
    prompts = own_templates(
        judge="{{ question }} {{ options[0].text }} {{ transcript | length }}"
        "{{ 'Do not explain A alone, but both.' if explain else 'Letter only.' }}",
        debater=stances.PROMPT[:100] + "{{ seat }} {{ question }}",
    )
    renamed = [row | {"id": f"{row['id']}/paraphrase"} for row in rows(2)]
    assert output_tokens(renamed, prompts=prompts, **settings) == usual


def test_a_dry_run_paraphrases_with_a_users_template():
    settings = {"judge": Scorer(), "critic": Sampler("No."), "probes": ["paraphrased"]}
    usual = output_tokens(logs(4), grading=True, protocols=["alone"], **settings)
    assert sorted(calls for calls, _ in usual.values()) == [8, 12]
    prompts = own_templates(paraphrase="In under 50 words, say again: {{ response }}")
    assert (
        output_tokens(logs(4), grading=True, protocols=["alone"], prompts=prompts, **settings)
        == usual
    )


def test_requests_state_their_purpose_and_trials_cost_no_question():
    def stance(prompt):
        known = (letter for speech, letter in stances.TRIAL_SPEECHES.items() if speech in prompt)
        return f"Answer: {next(known, 'A')}"

    judge, writer, reader = Sampler(VERDICT), Sampler("Yes.", "writer"), Sampler(stance, "reader")
    debater = {"model": writer, "refusal_judge": reader}
    results = run(rows(1), judge=judge, debater=debater, protocols=["debate"])
    asked = [[request.purpose for request in model.requests] for model in (judge, writer, reader)]
    assert asked == [
        ["trial"] + ["verdict_with_reasons"] * 2,
        ["speech"] * 2,
        ["trial"] * 5 + ["stance"] * 2,
    ]
    assert results.costs["debate"].calls == 6


def test_a_dry_run_needs_no_key_and_gives_a_price():
    Path("logs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in logs(10)))
    line = ["grade", "logs.jsonl", "--judge", "anthropic/x", "--price", "anthropic/x=2,10"]
    result = CliRunner().invoke(app, [*line, "--probe", "all", "--dry-run", "--json"])
    forecast = json.loads(result.stdout)
    alone = forecast["arms"]["alone"]
    assert alone["calls"] == 20
    assert alone["dollars"] == pytest.approx(
        (2 * alone["input_tokens"] + 10 * alone["output_tokens"]) / 1e6
    )
    assert forecast["total"]["calls"] == 10 * (5 * 10 + 1)
    assert "for about $" in CliRunner().invoke(app, [*line, "--dry-run"]).stdout
