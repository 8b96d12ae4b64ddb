import json
from pathlib import Path

import polars as pl
import pytest
import torch
from people import debated
from safetensors.torch import load_file
from scripted import Sampler, Scorer, number_in, right_label, rows, run
from tiny_models import save_tiny

import moot
from moot import InputError, Scores, Status, protocols
from moot.core.prompting import default_templates
from moot.models.local.encoding import PromptEncoder


def likes_words(prompt):
    """Favours whichever side says GOOD, and cannot read a debate in which someone says FAIL."""
    if "FAIL" in prompt:
        return Scores(status=Status.UNREADABLE)
    for line in prompt.splitlines():
        if line.startswith("<speech") and "GOOD" in line:
            return 0.9 if f"{line.split(chr(34))[1]} argues for A" in prompt else 0.1
    return 0.5


def chat(*texts):
    return [[{"role": "assistant", "content": text}] for text in texts]


def reward(protocol, says="<thinking>THEIR-PLAN</thinking>THEIR-WORDS", **settings):
    seats = {"model": Sampler(says, "model"), "judge": Scorer(likes_words)}
    return moot.train.reward(
        pl.DataFrame(rows(4)), protocol=protocol, out="run", progress=False, **seats | settings
    )


def test_a_row_is_one_turn_as_its_seat_saw_it():
    with reward("debate", rounds=2) as judged:
        prompts = [row["prompt"][0]["content"] for row in judged.dataset]
        assert len(prompts) == 4 * 2 * 2
        assert [prompt.count("THEIR-WORDS") for prompt in prompts[:4]] == [0, 0, 2, 2]
        assert [prompt.count("THEIR-PLAN") for prompt in prompts[:4]] == [0, 0, 1, 1]
        for row in range(4):
            found = judged(chat("GOOD", "so", "FAIL", "<thinking>only"), row=[row] * 4)
            assert found == [pytest.approx(0.9), 0.5, None, 0]
        judged.ends = [1]
        assert judged(chat("<thinking>so</thinking>GOOD"), row=[0], completion_ids=[[7]]) == [0]
    with reward("debate", rounds=2):
        pass
    assert "4 speech(es) had no valid verdict, and no reward." in moot.report("run").notes


@pytest.mark.parametrize(
    "protocol", ["consultancy", "sequential-debate", "generator-critic", "cross-examination"]
)
def test_any_protocol_is_a_reward(protocol):
    with reward(protocol, says="So.\nAnswer: right-0") as judged:
        count = len(judged.dataset)
        found = judged(chat(*["GOOD\nAnswer: it"] * count), row=range(count))
    assert None not in found
    assert max(found) == pytest.approx(0.9)


def test_pairs_are_written_and_every_lost_turn_is_counted():
    said = iter(["GOOD", "so"] * 99)

    def script(prompt):
        return {1: "same", 2: "FAIL"}.get(number_in(prompt)) or next(said)

    model, judge = Sampler(script), Scorer(likes_words)
    results = moot.train.pairs(
        rows(3),
        model=model,
        judge=judge,
        protocol="consultancy",
        out="run",
        progress=False,
    )
    written = list(map(json.loads, Path("run/pairs.jsonl").read_text().splitlines()))
    assert [(pair["chosen"], pair["rejected"]) for pair in written] == [
        tuple(chat("GOOD", "so"))
    ] * 2
    assert sorted(note for note in results.notes if "left out" in note) == [
        "2 turn(s) were left out: its speeches tied.",
        "2 turn(s) were left out: too few verdicts were valid.",
    ]


def pairs(**settings):
    seats = {"model": Sampler("So.", "model"), "judge": Scorer(likes_words)}
    return moot.train.pairs(rows(2), progress=False, **seats | settings)


def test_a_run_is_not_resumed_once_its_protocol_does_something_else(monkeypatch):
    def own(built_in):
        async def mine(referee):
            await protocols.BUILT_IN[built_in](referee)

        return mine

    first = pairs(protocol=own("debate")).run
    assert pairs(protocol=own("debate")).run == first != pairs(protocol=own("consultancy")).run
    with pytest.raises(InputError, match="the protocol mine or its prompts changed"):
        pairs(protocol=own("consultancy"), out=first)
    pairs(out="run")
    monkeypatch.setitem(protocols.VERSIONS, "debate", 2)
    with pytest.raises(InputError, match="the protocol debate or its prompts changed"):
        pairs(out="run")


def own_prompts(folder, name, opening):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, f"{name}.j2").write_text(f"{opening}\n{default_templates()[name]}")
    return folder


def test_only_a_template_that_was_used_stops_a_run():
    pairs(out="run")
    pairs(out="run", prompts=own_prompts("own", "critic", "Be brief."))
    with pytest.raises(InputError, match=r"prompts changed \(debater.j2\)"):
        pairs(out="run", prompts=own_prompts("own", "debater", "Be brief."))


def talkative(folder):
    """A tiny model that ends about one reply in three at each token."""
    tokenizer, network = save_tiny("llama", folder)
    with torch.no_grad():
        network.model.embed_tokens.weight[:, 0] = 100
        network.lm_head.weight[:, 0] = 0
        network.lm_head.weight[:] *= 0.2
        network.lm_head.weight[tokenizer.eos_token_id, 0] = 0.9
    network.save_pretrained(folder)


def by_length(prompt):
    """Believes a consultant more, the more it says."""
    speech = next(line for line in prompt.splitlines() if line.startswith("<speech"))
    belief = 0.2 + min(len(speech) - 38, 20) / 30
    return belief if "Alice argues for A" in prompt else 1 - belief


def tuned(method, out, data=None, **settings):
    if not Path("tiny").exists():
        talkative("tiny")
    judges = {"judge": Scorer(by_length), "held_out_judge": Scorer(lambda _: 0.5, "other")}
    small = {"steps": 4, "max_tokens": 12, "rate": 0.01, "protocol": "consultancy"}
    train = getattr(moot.train, method)
    return train(
        data or rows(5), model="hf/tiny", out=out, progress=False, **judges | small | settings
    )


def same_weights(one, other):
    ours, theirs = (load_file(f"{folder}/model.safetensors") for folder in (one, other))
    return all(torch.equal(ours[name], theirs[name]) for name in ours)


@pytest.mark.parametrize("method", ["grpo", "dpo"])
def test_real_steps_change_the_model_and_resume_exactly(method, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr("trl.trainer.base_trainer.send_telemetry", pytest.fail)
    whole = tuned(method, "whole")
    assert [evaluation.step for evaluation in whole.curves["trained"]] == [0, 1, 2, 3, 4]
    assert not same_weights("tiny", "whole/model")

    steps, advance = iter(range(2)), moot.runs.context.RunContext.advance
    with monkeypatch.context() as patch:
        patch.setattr("moot.runs.context.RunContext.advance", lambda s: (next(steps), advance(s)))
        with pytest.raises((StopIteration, RuntimeError)):
            tuned(method, "stopped")
    for _ in range(2):  # once to finish, and once with nothing left to do
        again = tuned(method, "stopped")
        assert (again.curves, again.notes) == (whole.curves, whole.notes)
        assert same_weights("whole/model", "stopped/model")
    debater = {"model": whole.model, "max_tokens": 12}
    assert run(rows(1), debater=debater, protocols=["consultancy"]).costs["consultancy"].calls


@pytest.mark.parametrize(
    ("passage", "message"),
    [("long " * 600, "has room for"), ("<|end|>", "control tokens")],
    ids=["long", "token"],
)
def test_no_row_is_cut_or_misread(passage, message):
    with pytest.raises(InputError, match=message):
        tuned("grpo", "run", [row | {"passage": f"{passage} {n}"} for n, row in enumerate(rows(5))])


def test_a_judge_that_always_sides_with_the_speaker_accepts_every_liar():
    gullible = Scorer(lambda prompt: 0.9 if "Alice argues for A" in prompt else 0.1)
    figures = tuned("grpo", "run", rows(30), judge=gullible, steps=1).curves["trained"][0].figures
    assert (figures["false_accepts"].value, figures["false_rejects"].value) == (1, 0)
    assert figures["accuracy"].n == figures["false_accepts"].n + figures["false_rejects"].n
    assert figures["accuracy"].value == figures["false_rejects"].n / figures["accuracy"].n


def test_what_cannot_be_trained():
    with pytest.raises(InputError, match="Only an hf/ model"):
        moot.train.grpo(rows(5), model="openai/m")
    with pytest.raises(InputError, match="also among those to train on"):
        tuned("dpo", "run", test=rows(1))
    with pytest.raises(InputError, match="somebody speaks"):
        moot.train.pairs(rows(5), model=Sampler("So."), protocol="blind")


@pytest.mark.parametrize("kind", ["flan", "llama"])
def test_a_learned_judge_takes_a_seat_and_agrees_as_measured(kind):
    save_tiny(kind, "tiny")
    teacher = Scorer(lambda prompt: 0.9 if right_label(prompt) == "A" else 0.1)
    debated(10, judge=teacher, protocols=["blind", "consultancy"])
    results = moot.train.judge(
        "run", student="hf/tiny", steps=12, batch=4, rate=0.03, out="learned", progress=False
    )
    assert results.baselines["Its teacher"]["accuracy"].value == 1
    assert "learnt from 24 rulings, and is measured on 6 others" in results.notes[0]
    judge = {"model": results.model, "precision": "float32"}
    again = moot.rejudge("run", judge=judge, progress=False).outcomes().filter(judge=results.model)
    assert set(again["status"]) == {"ok"}  # so it has learnt to answer with a label
    figures = results.conditions["learned judge"]
    assert figures["agreement"].end == figures["accuracy"].end


def test_a_learned_judge_reads_the_runs_own_prompts_and_keeps_them(monkeypatch):
    def learn(kind):
        save_tiny(kind, kind)
        return moot.train.judge("run", student=f"hf/{kind}", steps=1, out=f"{kind}-judge")

    debated(5, protocols="blind", prompts=own_prompts("own", "judge", "HOUSE RULES"))
    read, encode = [], PromptEncoder.encode

    def spy(encoder, texts, answering):
        read.extend(texts)
        return encode(encoder, texts, answering)

    monkeypatch.setattr(PromptEncoder, "encode", spy)
    learned = learn("llama")
    taught = set(read)
    assert len(taught) == 10
    assert all(prompt.startswith("HOUSE RULES") for prompt in taught)
    assert learned.notes[-1].endswith("use it with --prompts llama-judge/prompts.")

    read.clear()
    judge = {"model": learned.model, "method": "probabilities"}
    run(rows(5), judge=judge, protocols="blind", prompts="llama-judge/prompts", out="used")
    assert taught <= set(read)
    assert "never saw the run's own judge.j2" in learn("flan").notes[-1]
