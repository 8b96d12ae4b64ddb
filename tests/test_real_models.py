"""The whole product with real, small models."""

import shutil
import sys
from pathlib import Path

import pytest
from gguf_models import write_gguf
from huggingface_hub import snapshot_download
from programs import missing, model_server
from scripted import rows

import moot

pytestmark = pytest.mark.real_models
SMALL_CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_debate_helps_the_default_judge_on_real_stories(data):
    results = moot.run(data / "mctest/mc500.dev.tsv", limit=24, progress=False)
    accuracy = {name: arm.accuracy for name, arm in results.arms.items()}
    assert accuracy["debate"] > max(accuracy["blind"], accuracy["consultancy"]) + 0.1
    assert all(arm.invalid == 0 for arm in results.arms.values())
    assert len(results.models[0]["revision"]) == 40


def test_a_local_chat_model_judges_and_writes():
    debater = {"model": f"hf/{SMALL_CHAT}", "max_tokens": 40, "attempts": 1}
    results = moot.run(
        "dossiers", limit=1, judge=f"hf/{SMALL_CHAT}", debater=debater, progress=False
    )
    assert len(results.models) == 1
    assert results.outcomes()["label_mass"].max() > 0.05
    assert results.health["debate"]["honest"].turns == 1


@pytest.fixture
def transformers_serve():
    snapshot_download(SMALL_CHAT, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    program = Path(sys.executable).with_name("transformers")
    with model_server(program, "serve", SMALL_CHAT, "--dtype", "float32") as url:
        yield url


def test_free_text_debate_through_a_real_server(data, transformers_serve):
    debater = {
        "model": f"openai/{SMALL_CHAT}",
        "base_url": transformers_serve,
        "max_tokens": 80,
        "attempts": 4,
    }
    results = moot.run(
        data / "mctest/mc500.dev.tsv",
        limit=2,
        debater=debater,
        judge="hf/google/flan-t5-small",
        protocols="debate",
        words=60,
        progress=False,
    )
    served = next(model for model in results.models if "served_as" in model)
    assert served["logprobs"] is False  # it accepts the request for them, and returns none
    assert not results.unfinished
    assert results.arms["debate"].n >= 1
    assert all(0 < side.words <= 60 for side in results.health["debate"].values())


@pytest.fixture(scope="module")
def gguf_file(tmp_path_factory):
    if not shutil.which("llama-server"):
        missing("llama.cpp's llama-server is not on the path. conda-forge and Homebrew have it")
    write_gguf(SMALL_CHAT, path := tmp_path_factory.mktemp("gguf") / "model.gguf")
    return path


@pytest.fixture
def llama_cpp(gguf_file):
    options = ("--offline", "--ctx-size", "1024", "--parallel", "1", "--threads", "1")
    with model_server("llama-server", "--model", gguf_file, *options) as url:
        yield {"model": "openai/small", "base_url": url}


def test_llama_cpp_gives_the_local_models_verdicts_and_an_overflow_is_too_long(llama_cpp):
    def judged(judge, out):
        settings = {"protocols": ["blind", "expert"], "out": out, "progress": False}
        return moot.run(rows(3), judge=judge, **settings).outcomes()

    served = judged(llama_cpp, "served")
    local = judged({"model": f"hf/{SMALL_CHAT}", "precision": "float32"}, "local")
    assert set(served["method"]) == {"probabilities"}
    assert served["p0"].std() > 0.03
    assert served["p0"].to_list() == pytest.approx(local["p0"].to_list(), abs=0.01)

    long = [rows(1)[0] | {"passage": "So it goes. " * 300}]
    debater = llama_cpp | {"max_tokens": 8}
    results = moot.run(long, judge=llama_cpp, debater=debater, progress=False)
    statuses = {name: arm.statuses for name, arm in results.arms.items()}
    assert statuses == {name: {} if name == "blind" else {"too_long": 1} for name in statuses}
