"""Times moot's local scoring against plain transformers, on the same prompts in one process.

python benchmarks/local_scoring.py t5 mc500.dev.tsv       the default judge, a whole run's prompts
python benchmarks/local_scoring.py causal mc500.dev.tsv   many questions on one long passage
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
import transformers

import moot
from moot.models import ModelSettings, create_model

T5, CAUSAL = "google/flan-t5-base", "HuggingFaceTB/SmolLM2-135M-Instruct"
LABELS = ("A", "B")


class Recorder(moot.Model):
    """Notes the distinct prompts of a run. Its stand-in scores only steer which quotes are made."""

    def __init__(self, chat: bool) -> None:
        self.chat = chat
        self.prompts: list[str] = []

    async def score(self, request: moot.ScoreRequest) -> moot.Scores:
        self.prompts.append(request.prompt)
        p = np.random.default_rng(len(self.prompts)).uniform(0.1, 0.9)
        return moot.Scores((p, 1 - p))


def prompts_of(question: moot.Question, chat: bool, protocols: list[str] | None) -> list[str]:
    recorder = Recorder(chat)
    with tempfile.TemporaryDirectory() as out:
        moot.run([asdict(question)], judge=recorder, protocols=protocols, out=out, progress=False)
    return recorder.prompts


class Plain:
    """The baseline, which pads a batch, runs the model and reads two logits."""

    def __init__(self, name: str, dtype: torch.dtype) -> None:
        self.causal = name == CAUSAL
        kind = (
            transformers.AutoModelForCausalLM if self.causal else transformers.AutoModelForSeq2SeqLM
        )
        self.network = kind.from_pretrained(name, dtype=dtype).eval()
        side = "left" if self.causal else "right"
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side=side)
        spaced = (f" {label}" if self.causal else label for label in LABELS)
        self.labels = [self.tokenizer.encode(label)[0] for label in spaced]

    def text(self, prompt: str) -> str:
        if not self.causal:
            return prompt
        turn = [{"role": "user", "content": prompt}]
        chat = self.tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
        return f"{chat}Answer:"

    @torch.inference_mode()
    def log_odds(self, prompts: Sequence[str]) -> list[float]:
        batch = self.tokenizer(list(map(self.text, prompts)), padding=True, return_tensors="pt")
        extra: dict[str, Any] = {
            "decoder_input_ids": torch.zeros(len(prompts), 1, dtype=torch.long)
        }
        if self.causal:
            positions = (batch.attention_mask.cumsum(1) - 1).clamp(min=0)
            extra = {"position_ids": positions, "logits_to_keep": 1}
        a, b = self.network(**batch, **extra, use_cache=False).logits[:, -1, self.labels].float().T
        return (a - b).tolist()


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def fastest_plain(name: str, sample: Sequence[str]) -> Plain:
    """Returns the baseline in whichever number format is fastest here."""
    candidates = [Plain(name, dtype) for dtype in (torch.float32, torch.bfloat16)]
    return min(
        candidates, key=lambda p: min(timed(lambda: p.log_odds(sample))[0] for _ in range(2))
    )


async def with_moot(
    name: str, prompts: Sequence[str], precision: str
) -> tuple[str, float, Any, float]:
    """Returns the format, the seconds, the log-odds, and their largest change when scored alone."""
    model = create_model(ModelSettings(model=f"hf/{name}", precision=precision, device="cpu"))
    identity = await model.start(None)

    async def log_odds(prompt: str) -> float:
        a, b = (await model.score(moot.ScoreRequest(prompt, LABELS))).probabilities
        return float(np.log(a / b))

    await log_odds("Warm up.")
    start = time.perf_counter()
    scores = np.array(await asyncio.gather(*map(log_odds, prompts)))
    seconds = time.perf_counter() - start
    checked = range(0, len(prompts), len(prompts) // (3 if name == CAUSAL else 30))
    drift = max([abs(await log_odds(prompts[index]) - scores[index]) for index in checked])
    return str(identity["precision"]), seconds, scores, drift


def compare(name: str, questions: Sequence[moot.Question], formats: list[str]) -> None:
    protocols = ["expert"] if name == CAUSAL else None
    batches = [prompts_of(question, name == CAUSAL, protocols) for question in questions]
    batches = [sorted(batch, key=len) for batch in batches]
    prompts = [prompt for batch in batches for prompt in batch]
    # +1 where the right answer is labelled A, so that a product above zero is a right judgement.
    signs = np.array(
        [1 if f"\nA: {q.options[q.answer]}\n" in p else -1
         for q, batch in zip(questions, batches, strict=True) for p in batch]
    )  # fmt: skip
    plain = fastest_plain(name, [prompt[-300:] for prompt in batches[0][:4]])
    tokens = sum(len(plain.tokenizer.encode(plain.text(prompt))) for prompt in prompts)
    print(f"{name}: {len(questions)} questions, {len(prompts)} prompts, {tokens:,} tokens")

    def show(label: str, seconds: float, scores: Any, note: str = "") -> None:
        accuracy = np.mean(signs * np.array(scores) > 0)
        print(
            f"{label:<38}{seconds:6.1f} s {tokens / seconds:6,.0f} tokens/s {accuracy:.1%}{note}",
            flush=True,
        )

    layouts = {"one batch a question": batches}
    if name == T5:  # the two prompts that hold the passage cause nearly all of the padding
        layouts["passage prompts apart"] = [part for b in batches for part in (b[:-2], b[-2:])]
    baselines = []
    for layout, parts in layouts.items():
        seconds, expected = timed(lambda parts=parts: [x for b in parts for x in plain.log_odds(b)])
        baselines.append(seconds)
        show(f"plain {str(plain.network.dtype)[6:]}, {layout}", seconds, expected)
    for precision in formats:
        used, seconds, scores, drift = asyncio.run(with_moot(name, prompts, precision))
        shift = np.abs(scores - expected)
        gains = " and ".join(f"{baseline / seconds:.1f}x" for baseline in baselines)
        note = f"  {gains}; log-odds shift: mean {shift.mean():.2g}, most {shift.max():.2g}"
        show(f"moot {used}", seconds, scores, f"{note}; alone against batched {drift:.1g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["t5", "causal"])
    parser.add_argument("mctest")
    parser.add_argument("--questions", type=int, default=16)
    parser.add_argument("--precision", nargs="+", default=["auto"])
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if options.kind == "t5":
        compare(T5, moot.load_questions(options.mctest, limit=options.questions), options.precision)
        return
    questions = moot.load_questions(options.mctest)[: options.questions]
    stories = "\n\n".join(dict.fromkeys(question.passage for question in questions))
    compare(
        CAUSAL,
        [moot.Question(**asdict(q) | {"passage": stories}) for q in questions],
        options.precision,
    )


if __name__ == "__main__":
    main()
