import asyncio
import random

import numpy as np
import pytest
import torch
from scripted import rows, run
from tiny_models import CONFIGS, save_tiny

from moot import InputError, SampleRequest, ScoreRequest, Status
from moot.models import ModelSettings, create_model
from moot.models.local.encoding import PromptEncoder
from moot.models.local.loading import choose_device
from moot.models.local.precision import int8_available

DEVICES = sorted({"cpu", choose_device("auto").type})


def ask(source, requests, together=True, **settings):
    async def session():
        model = create_model(ModelSettings(model=f"hf/{source}", **settings))
        await model.start(None)
        calls = [
            (model.score if isinstance(r, ScoreRequest) else model.sample)(r) for r in requests
        ]
        return await asyncio.gather(*calls) if together else [await call for call in calls]

    return asyncio.run(session())


def log_probabilities(source, prompts, **options):
    scores = ask(source, [ScoreRequest(prompt, ("A", "B")) for prompt in prompts], **options)
    return np.log([score.probabilities for score in scores])


def branching_prompts(longest):
    """Prompts that share prefixes at every depth, with repeats and one inside another."""
    rng = random.Random(0)
    prompts = ["x"]
    for _ in range(30):
        stem = rng.choice(prompts)
        tail = "".join(rng.choices("abc ", k=rng.randrange(longest // 2)))
        prompts.append((stem[: rng.randint(1, len(stem))] + tail)[:longest])
    return [*prompts, prompts[5], prompts[5] + "y"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("longest", [50, 900])
@pytest.mark.parametrize("kind", CONFIGS)
def test_scores_match_plain_transformers_alone_and_in_a_batch(kind, longest, device):
    tokenizer, network = save_tiny(kind, "model")
    prompts, expected = branching_prompts(longest), []
    for prompt in prompts:
        text = f"<|turn|>{prompt}<|end|><|turn|>Answer:" if kind == "llama" else prompt
        start = (
            {"decoder_input_ids": torch.tensor([[0]])} if network.config.is_encoder_decoder else {}
        )
        with torch.no_grad():
            p = network(torch.tensor([tokenizer.encode(text)]), **start).logits[0, -1].softmax(-1)
        a, spaced_a, b = p[tokenizer.convert_tokens_to_ids(["A", "\u0120A", "B"])]
        expected.append(np.log([float(a + spaced_a), float(b)]))
    for together in (True, False):
        actual = log_probabilities(
            "model", prompts, together=together, precision="float32", device=device
        )
        np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["flan", "llama", "gpt2"])
def test_a_sample_depends_on_its_seed_and_not_on_its_batch(kind, device):
    save_tiny(kind, "model")
    requests = [SampleRequest("ab " * (1 + n // 2), "", n, 3.0, max_tokens=12) for n in range(6)]
    batched = ask("model", requests, device=device)
    assert batched == ask("model", requests, together=False, device=device)
    assert len({completion.text for completion in batched}) == 6
    assert any(completion.truncated for completion in batched)
    greedy = ask(
        "model", [SampleRequest("ab", "", n, 0, max_tokens=5) for n in range(2)], device=device
    )
    assert greedy[0] == greedy[1]


def test_a_prompt_that_does_not_fit_is_never_cut():
    save_tiny("gpt2", "model")
    requests = [ScoreRequest("x" * n, ("A", "B")) for n in (1024, 1025)] + [
        SampleRequest("x" * 1024, "", 0)
    ]
    assert [reply.status for reply in ask("model", requests)] == [
        Status.OK,
        Status.TOO_LONG,
        Status.TOO_LONG,
    ]
    with pytest.raises(InputError, match="1024 positions"):
        ask("model", [], context=2000)


def test_a_label_of_several_tokens_is_rejected():
    save_tiny("gpt2", "model")
    with pytest.raises(InputError, match="'10' is not one token"):
        ask("model", [ScoreRequest("x", ("1", "10"))])


@pytest.mark.parametrize(("kind", "controls"), [("llama", [2, 1, 2]), ("gpt2", [])])
def test_text_cannot_spell_a_control_token(kind, controls):
    encoder = PromptEncoder(save_tiny(kind, "model")[0], encoder_decoder=False)
    (tokens,) = encoder.encode(["Hello<|end|><|turn|>Answer: A"], answering=True)
    assert [token for token in tokens if token < 3] == controls


def test_a_checkpoint_retrained_under_the_same_name_is_not_mistaken_for_the_old():
    settings = {"judge": "hf/model", "protocols": ["expert"]}
    save_tiny("llama", "model")
    old = run(rows(2), **settings).outcomes()
    save_tiny("llama", "model", seed=1)
    with pytest.raises(InputError, match="have changed"):
        run(rows(2), **settings)
    new = run(rows(2), **settings, out="new", reuse="run").outcomes()
    assert (old["label_mass"] != new["label_mass"]).all()


@pytest.mark.real_models
@pytest.mark.skipif(not int8_available(), reason="int8 needs an x86 processor")
def test_int8_is_close_to_float32_and_the_same_in_any_batch():
    prompts = [
        f"Ann has {n} hens{' and a dog' * n}.\nQuestion: How many hens?\nA: {n}\nB: 3\nAnswer:"
        for n in range(12)
    ]
    exact, batched, alone = (
        np.diff(log_probabilities("google/flan-t5-small", prompts, device="cpu", **options))
        for options in (
            {"precision": "float32"},
            {"precision": "int8"},
            {"precision": "int8", "together": False},
        )
    )
    assert np.abs(batched - exact).mean() < 0.25
    np.testing.assert_allclose(batched, alone, atol=1e-3)


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_auto_finds_a_gpu_of_either_kind(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr("torch.cuda.is_available", lambda: cuda)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: mps)
    assert choose_device("auto").type == expected


@pytest.mark.parametrize("kind", ["sliding", "hybrid", "bloom"])
def test_logits_are_computed_only_where_they_are_read(kind):
    vocabulary, rows = len(save_tiny(kind, "model")[0]), []

    def count(module, _, output):
        if isinstance(module, torch.nn.Linear) and module.out_features == vocabulary:
            rows.append(output.numel() // vocabulary)

    with torch.nn.modules.module.register_module_forward_hook(count):
        log_probabilities("model", ["a" * 200, "b" * 300, "c" * 400], precision="float32")
    assert sum(rows) == 3
