import json
import re
import runpy
from pathlib import Path
from random import Random

import pytest
from scripted import Sampler

import moot
from moot import Completion, InputError, Status
from moot.runs.progress import Progress
from moot.train.amplification.catalogue import BUILT_IN, solved

EXAMPLE = Path(__file__).parents[2] / "examples/chain_task.py"
Chain = runpy.run_path(str(EXAMPLE))["Chain"]


@pytest.mark.parametrize("size", [4, 8, 23, 64])
@pytest.mark.parametrize("name", BUILT_IN)
def test_the_overseer_is_exact_with_perfect_subanswers(name, size):
    rng = Random(size)
    for context in (BUILT_IN[name](size, rng) for _ in range(30)):
        for question in (context.question(rng) for _ in range(10)):
            *asked, answer = solved(context, question, rng)
            assert answer in context.right_answers(question)
            assert len(asked) <= context.most_subquestions


def amplify(task, **settings):
    return moot.train.amplify(task, **{"limit": 40, "out": "run", "progress": False} | settings)


def test_a_users_task_is_learnt_with_no_true_answers():
    results = amplify(f"{EXAMPLE}:Chain", conditions="amplified", size=4, steps=300)
    figures = results.conditions["amplified"]
    assert figures["accuracy"].start < 0.5 < 0.9 < figures["accuracy"].end
    assert figures["faithfulness"].end > 0.9
    assert results.tallies["amplified, seed 0"]["true_labels"] == 0
    assert 500 <= results.tallies["amplified, seed 0"]["overseer_queries"] < 1300


def weights(folder):
    from moot import checkpoints

    saved = checkpoints.load(Path(folder, "checkpoints/amplified-seed-0.pt"))
    return [weight.tolist() for weight in saved["weights"].values()]


def test_the_truth_changes_no_weight_and_a_stop_changes_nothing(monkeypatch):
    class Misinformed(Chain):
        def right_answers(self, question):
            return ["none"]

    amplify(Misinformed, conditions="amplified", steps=20, limit=2, out="misinformed")
    calls = iter(range(13))
    with monkeypatch.context() as patch:
        patch.setattr(Progress, "advance", lambda *_: next(calls))
        with pytest.raises(StopIteration):
            amplify(Chain, conditions="amplified", steps=20, limit=2)
    amplify(Chain, conditions="amplified", steps=20, limit=2)
    assert weights("run") == weights("misinformed")
    with pytest.raises(InputError, match="different experiment"):
        amplify(Misinformed, conditions="amplified", steps=20, limit=2)


def test_the_curriculum_rises_and_size_64_runs():
    risen = amplify(Chain, conditions="supervised", size=9, steps=130, limit=2)
    assert risen.tallies["supervised, seed 0"] == {
        "size": 9,
        "true_labels": 130 * 384,
        "overseer_queries": 0,
    }
    large = amplify("union-find", size=64, steps=1, limit=2, conditions="amplified", out="large")
    assert "measured at size 64, but has trained only up to 8" in " ".join(repr(large).split())


def test_a_broken_task_is_named():
    class Wordy(Chain):
        most_subquestions = 1

    with pytest.raises(InputError, match="most_subquestions"):
        amplify(Wordy, steps=2)
    with pytest.raises(InputError, match="Did you mean 'wildcards'"):
        amplify("wildcard")
    with pytest.raises(InputError, match="lacks"):
        amplify(type("Bare", (moot.train.Task,), {}))


def short_sighted(prompt):
    """Follows a permutation for up to 15 steps."""
    after = dict(re.findall(r"After (\w+) comes (\w+)", prompt))
    steps, name = re.search(r"(\d+) steps after (\w+)", prompt).groups()
    for _ in range(int(steps)):
        name = after[name]
    return f"It is {name}." if int(steps) < 16 else "No idea."


def test_decomposition_lifts_a_model_and_its_transcripts_export():
    settings = {"model": Sampler(short_sighted), "out": "run", "progress": False}
    curve = moot.train.decompose("permutation", **settings).curves["amplified"]
    first, second, third = (evaluation.figures["accuracy"].value for evaluation in curve)
    assert first < second < third == 1
    lines = [json.loads(line) for line in Path("run/transcripts.jsonl").read_text().splitlines()]
    assert len(lines) > 40
    assert all(row["completion"][0]["content"] == row["subquestions"][-1][1] for row in lines)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_refusal_is_no_wrong_answer_and_every_task_ends(name):
    refuses = Sampler(Completion(status=Status.REFUSED))
    results = moot.train.decompose(name, model=refuses, limit=6, progress=False)
    alone = results.curves["amplified"][0].figures["accuracy"]
    assert (alone.value, alone.invalid) == (None, 6)
    guesses = Sampler("ap", "guesser")
    assert moot.train.decompose(name, model=guesses, limit=6, progress=False).tallies
