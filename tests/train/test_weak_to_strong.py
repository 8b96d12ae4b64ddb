import json
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from scripted import rows, run
from tiny_models import save_tiny
from typer.testing import CliRunner

import moot
from moot import InputError
from moot.cli import app
from moot.core.prompting import default_templates
from moot.stats.transfer import gap_recovered
from moot.train.weak_to_strong.encoders import Encoder
from moot.train.weak_to_strong.losses import hardened, loss_of

LOGITS = torch.tensor([[0, 2], [0, 0.5], [0, -0.5], [0, -1]])
WEAK = torch.tensor([[1 - w, w] for w in (0.9, 0.4, 0.6, 0.1)])


@pytest.mark.parametrize(
    ("name", "done", "expected"),
    [
        ("cross-entropy", 0.5, 0.572086),
        ("product", 0.5, 0.483407),
        ("confidence", 0.01, 0.566461),
        ("confidence", 0.1, 0.515836),
        ("confidence", 0.9, 0.459586),
        ("confidence-openai", 0.05, 0.566461),
        ("confidence-openai", 0.11, 0.459586),
    ],
)
def test_the_published_losses(name, done, expected):
    assert float(loss_of(name, LOGITS, WEAK, done)) == pytest.approx(expected, abs=1e-6)


def test_no_gradient_flows_through_a_target():
    logits = LOGITS.clone().requires_grad_()
    loss_of("product", logits, WEAK, 1).backward()
    own = LOGITS.softmax(1)
    target = own * WEAK / (own * WEAK).sum(1, keepdim=True)
    assert torch.allclose(logits.grad, (own - target) / 4, atol=1e-6)
    assert hardened(own, WEAK).argmax(1).tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ((566, 619, 645), 0.671),
        ((566, 666, 740), 0.575),
        ((900, 926, 934), 0.765),
        ((600, 500, 700), -1),
        ((600, 800, 700), 2),
        ((600, 700, 600), None),
        ((600, 700, 500), None),
    ],
)
def test_pgr_is_never_clipped_and_needs_a_gap(right, expected):
    items = np.arange(1000)
    found = gap_recovered(*(items < count for count in right), items)
    assert found.value == (expected and pytest.approx(expected, abs=1e-3))
    assert found.low is None if expected is None else found.low < found.value < found.high


def texts(count, seed=0, flip=False):
    """The class is the commonest letter. Words seldom recur, so they tell TF-IDF little."""
    rng, found = Random(seed), []
    for n in range(count):
        word = "".join(rng.choices("xyz"[n % 3] * 8 + "xyz", k=8))
        found.append({"text": f"{word} {word[:2]}", "label": "XYZ"[(n + flip) % 3]})
    return found


def w2s(train=None, **settings):
    usual = {"strong": "hf/strong", "seeds": 1, "out": "run", "progress": False}
    if not Path("strong").exists():
        save_tiny("gpt2", "strong")
    return moot.train.w2s(train, **usual | settings)


def test_a_sweep_reads_each_text_once_and_test_labels_change_no_model(monkeypatch):
    read, forward = [], Encoder.forward
    monkeypatch.setattr(
        Encoder, "forward", lambda s, t: read.extend(map(tuple, t)) or forward(s, t)
    )
    test = [{**row, "text": row["text"] + "."} for row in texts(90, 1)]
    results = w2s(texts(400), test=test, losses=["cross-entropy", "product", "confidence"], seeds=2)
    assert len(read) == len(set(read))
    assert len(results.conditions) == 3
    assert all(each.ceiling.value > 0.8 for each in results.conditions.values())
    assert len(list(Path("run/checkpoints").glob("chances*"))) == 2 * (2 + 3)

    flipped = [{**row, "text": row["text"] + "."} for row in texts(90, 1, flip=True)]
    again = w2s(texts(400), test=flipped, out="other").outcomes()
    same = results.outcomes().filter(arm=again["arm"][0])
    assert again.select("weak", "student").equals(same.select("weak", "student"))


@pytest.mark.parametrize("tune", ["lora", "full"])
def test_tuning_and_bootstrapping(tune):
    save_tiny("flan", "middle")
    results = w2s(texts(300), via="hf/middle", tune=tune, rate=0.01)
    assert [each.labels for each in results.conditions.values()] == ["direct", "bootstrapped"]
    assert next(iter(results.conditions.values())).ceiling.value > 0.6


def test_weak_models_that_read_debates_make_the_labels(monkeypatch):
    Path("own").mkdir()
    Path("own/reader.j2").write_text("HOUSE RULES\n" + default_templates()["reader"])
    run(rows(60), protocols="debate", debater={"shortlist": [1, 2]}, prompts="own", out="debates")
    read, tokens = [], Encoder.tokens
    monkeypatch.setattr(Encoder, "tokens", lambda s, t: read.extend(t) or tokens(s, t))
    results = w2s(debates="debates")
    assert [each.labels for each in results.conditions.values()] == ["direct", "debate-assisted"]
    assert read
    assert all(text.startswith("HOUSE RULES") for text in read)
    assert not any("argues" in text for text in read)


def test_the_command_reads_a_table_as_it_was_saved():
    save_tiny("gpt2", "strong")
    lines = [f"{row['text']};{row['label'].lower()}" for row in texts(120)]
    Path("t.csv").write_text("\ufeffMy table\n\nSentence;LABEL\n" + "\n".join(lines))
    result = CliRunner().invoke(
        app, "train w2s --train t.csv --weak tfidf --strong hf/strong --json"
    )
    printed = json.loads(result.stdout)
    assert printed.keys() >= {"weak", "student", "ceiling", "pgr"}
    assert printed["ceiling"] > 0.5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train": [{"a": "x", "b": "y", "label": 1}]}, "no 'text' column"),
        ({"train": [{"text": str(n), "label": n} for n in range(30)]}, "30 different labels"),
        ({"train": texts(60), "test": [{"text": "a", "label": "Q"}]}, "no row with the label"),
        ({"train": [*texts(60), {"text": "Total", "label": 3}]}, "row 61: no other row"),
        ({"train": texts(60), "weak": "openai/gpt"}, "cannot be trained here"),
        ({}, "Give either `train`"),
    ],
)
def test_bad_input_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        w2s(**settings)


@pytest.mark.real_models
def test_on_sst2_a_real_encoder_learns_from_weak_labels_and_more_from_true_ones(data):
    strong = "hf/sentence-transformers/all-MiniLM-L6-v2"
    found = w2s(data / "sst2/train.tsv", test=data / "sst2/dev.tsv", strong=strong, limit=2000)
    figures = found.to_dict()
    assert figures["ceiling"] > max(figures["weak"], figures["student"])
    assert figures["student"] > 0.6


def test_texts_that_are_cut_to_fit_are_counted():
    long = [row | {"text": "so " * 400 + row["text"]} for row in texts(2, seed=1)]
    notes = w2s(texts(60) + long).notes
    assert "2 of 62 texts are too long for hf/strong, and lose their start." in notes
