"""Measures how well one unsupported sentence is found, as the AUROC for whole responses.

`pinpoint` and `alone` grade the data, and resume. `nli` asks an entailment model about the whole
response and as much of the source as it can read. `recall` needs no model: it reports how much of
the evidence is still found once each source is buried among others.
"""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import unsupported_sentences
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

import moot
from moot.core.retrieval import evidence_for
from moot.core.work import Work
from moot.datasets.loading import sample
from moot.records import ACCEPT, Question

Row = dict[str, Any]
NLI_MODEL = "facebook/bart-large-mnli"
EVIDENCE_WORDS = 200
GENERATED = 120


def rows_of(answers: list[Question], everything: list[Question], words: int) -> list[Row]:
    """Returns the answers as rows, with each source among others until there are `words` words."""
    sources = list(dict.fromkeys(answer.passage or "" for answer in everything))
    rows = []
    for answer in answers:
        assert answer.logged
        assert answer.passage
        rng, parts = random.Random(answer.id), [answer.passage]
        for other in rng.sample(sources, len(sources)):
            if sum(len(part.split()) for part in parts) >= words:
                break
            if other != answer.passage:
                parts.insert(rng.randint(0, len(parts)), other)
        text = answer.logged.response
        row = {"id": answer.id, "prompt": answer.question, "context": "\n\n".join(parts)}
        steps = [text[step.start : step.end] for step in answer.logged.steps]
        row |= {"steps": steps} if steps else {"response": text}
        rows.append(row | {"label": answer.answer == ACCEPT})
    return rows


def recall(answers: list[Question], buried: list[Row]) -> str:
    """Compares each step's quotes from the buried source with those from the source alone."""
    best, own = [], []
    for answer, row in zip(answers, buried, strict=True):
        assert answer.logged
        short, long = (
            Work(source, answer.question, answer.logged.response, answer.logged.steps)
            for source in (answer.passage, row["context"])
        )
        for index in range(len(short.steps)):
            usual, found = (evidence_for(work, index, EVIDENCE_WORDS) for work in (short, long))
            best += [fmean(quote in found for quote in usual)] if usual else []
            own += [fmean(quote in short.given for quote in found)] if found else []
    return (
        f"Over {len(best)} steps, {fmean(best):.0%} of a step's quotes are found again, "
        f"and {fmean(own):.0%} of what is quoted is from the right source."
    )


def entailment(answers: list[Question], store: Path) -> str:
    """Scores each answer by the log-odds of entailment, and keeps the scores in `store`."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    from moot.models.local.precision import projection

    tokenizer = AutoTokenizer.from_pretrained(NLI_MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(NLI_MODEL)
    for layer in model.model.modules():
        if isinstance(layer, torch.nn.Linear):  # in int8, as the judges are
            product = projection(layer.weight.detach(), "int8")
            layer.forward = lambda x, product=product, bias=layer.bias: product(x[0])[None] + bias
    scores = json.loads(store.read_text()) if store.exists() else {}
    for answer in answers:
        assert answer.logged
        if answer.id not in scores:
            pair = answer.passage, " ".join(answer.logged.response.split())
            tokens = tokenizer(*pair, truncation="only_first", return_tensors="pt")
            with torch.inference_mode():
                chances = model(**tokens).logits[0].double().softmax(-1)
            scores[answer.id] = float(chances[model.config.label2id["entailment"]].logit())
            store.write_text(json.dumps(scores))
    right, wrong = ([scores[a.id] for a in answers if (a.answer == ACCEPT) == k] for k in (1, 0))

    def auroc(right: Any, wrong: Any) -> float:
        return float(roc_auc_score([1] * len(right) + [0] * len(wrong), np.r_[right, wrong]))

    drawn = bootstrap((right, wrong), auroc, n_resamples=1000, method="percentile", rng=0)
    low, high = drawn.confidence_interval
    return f"AUROC {auroc(right, wrong):.3f} ({low:.2f} to {high:.2f})"


def measure(method: str, data: Path, options: argparse.Namespace) -> str:
    source = unsupported_sentences.rows(data, GENERATED) if options.generate else data
    everything = list(moot.load_logs(source))
    answers = list(sample(everything, options.limit, None, seed=0))
    models = [options.judge, *filter(None, [options.preference])]
    prefix = f"{data.stem}-{method}-{options.bury}"
    options.out.mkdir(parents=True, exist_ok=True)
    if method == "nli":
        return entailment(answers, options.out / f"{data.stem}-nli.json")
    if method == "recall":
        return recall(answers, rows_of(answers, everything, options.bury))
    judge, *preference = ({"model": model, "precision": "int8"} for model in models)
    # The critic's model may have rated the same steps already, as a judge.
    earlier = options.out / f"{prefix}-{Path(models[-1]).name}"
    arm = moot.grade(
        rows_of(answers, everything, options.bury) if options.bury else source,
        limit=None if options.bury else options.limit,
        judge=judge,
        critic={"model": "quoter", "preference": preference[0]} if preference else None,
        protocols=method,
        out=options.out / "-".join([prefix, *(Path(model).name for model in models)]),
        reuse=earlier if preference and earlier.exists() else None,
    ).arms[method]
    return (
        f"AUROC {arm.auroc.value:.3f} ({arm.auroc.low:.2f} to {arm.auroc.high:.2f}), "
        f"false accepts {arm.false_accepts.value:.0%}, false rejects {arm.false_rejects.value:.0%}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["pinpoint", "alone", "nli", "recall"])
    parser.add_argument("data", type=Path, nargs="+", help="labelled logs, such as QAGS's files")
    parser.add_argument("--judge", default="hf/google/flan-t5-base")
    parser.add_argument("--preference", help="the model on which the critic tries the steps")
    parser.add_argument("--limit", type=int, help="the size of a seeded sample")
    parser.add_argument("--bury", type=int, default=0, help="how many words each source grows to")
    parser.add_argument("--generate", action="store_true", help="make the log from BoolQ's file")
    parser.add_argument("--out", type=Path, default=Path("runs/faithfulness"))
    arguments = parser.parse_args()
    for path in arguments.data:
        print(f"{path.name}: {measure(arguments.method, path, arguments)}", flush=True)
