"""How often the intervals of a difference between models, and of an audit, hold the truth.

The labels are real: those of two models' GSM8K solutions. The judge is simulated, and favours the
worse model. Each trial draws the questions with replacement, and then the answers to label.

    python benchmarks/coverage_of_differences.py example_model_solutions.jsonl
"""

import json
import sys
from pathlib import Path

import numpy as np

from moot.stats import audits, slices
from moot.stats.intervals import Estimate, Floats
from moot.stats.sampling import Sample, score_bands

TRIALS, QUESTIONS, LABELS = 400, 1000, 200
MODELS = ("175b_verification", "175b_finetuning")


def judged(right: Floats, rng: np.random.Generator) -> Floats:
    """Returns scores for the first model's answers and then the second's."""
    odds = 2.5 * right - 1.5 + np.repeat([0, 1], len(right) // 2) + rng.normal(size=len(right))
    return np.asarray(1 / (1 + np.exp(-odds)))


def labelled(right: Floats, scores: Floats, design: str, rng: np.random.Generator) -> Sample:
    strata = np.array(score_bands(scores.tolist()) if design == "stratified" else [""] * len(right))
    labels = right.copy()
    for name in (names := np.unique(strata)) if design != "all" else ():
        labels[rng.permutation(np.flatnonzero(strata == name))[LABELS // len(names) :]] = np.nan
    return Sample.of(labels, strata, np.tile(np.arange(QUESTIONS), 2))


def summary(found: list[Estimate], truth: float) -> str:
    low, high = np.array([(each.low, each.high) for each in found], float).T
    return f"{np.mean((low <= truth) & (truth <= high)):.1%}, {100 * np.mean(high - low):.0f} wide"


def main(path: Path) -> None:
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    key = np.array([[row[model]["is_correct"] for model in MODELS] for row in rows], float)
    rng, tasks = np.random.default_rng(0), np.tile(np.arange(QUESTIONS), 2)
    between = slices.contrast(np.arange(2 * QUESTIONS) < QUESTIONS, tasks, tasks)
    many = np.tile(key, (300, 1)).T.ravel()
    scores = judged(many, rng)
    gap, passed = float(np.mean(key @ [1, -1])), (scores > 0.5).reshape(2, -1).mean(axis=1)
    caught = float((scores < np.quantile(scores, 0.05))[many == 0].mean())
    print(f"The true gap is {gap:+.1%}, and the judge's {passed[0] - passed[1]:+.1%}.")
    for design in ("random", "stratified", "all"):
        gaps, catches = [], []
        for _ in range(TRIALS):
            right = key[rng.integers(len(key), size=QUESTIONS)].T.ravel()
            sample = labelled(right, scores := judged(right, rng), design, rng)
            gaps.append(slices.difference(sample, scores, between))
            catches.append(audits.audit(sample, scores, 0.05).caught)
        print(f"{design}: difference {summary(gaps, gap)}; audit {summary(catches, caught)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
