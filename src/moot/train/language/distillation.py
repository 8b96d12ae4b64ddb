"""A learned judge: a small model taught to give a run's verdicts, be they people's or a model's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import torch
from scipy.special import expit
from torch import Tensor

from moot.core.judge import presentations
from moot.core.prompting import SUFFIX, Prompts
from moot.core.verdicts import LABELS
from moot.core.view import Filter, View
from moot.errors import InputError, unknown
from moot.files import replacing
from moot.hashing import digest
from moot.models import ModelSettings
from moot.models.local.batches import Tokens, padded_batches
from moot.records import JUDGE
from moot.reporting.kinds import kind_named
from moot.runs.arms import SCREEN
from moot.runs.context import open_context
from moot.runs.progress import Progress
from moot.runs.reader import Reader, read_run
from moot.stats.calibration import calibration
from moot.stats.intervals import Estimate
from moot.stats.rulings import TRANSCRIPT, rulings
from moot.stats.scoring import where_marked_enough
from moot.stats.truth import with_truth
from moot.train.figures import Array, share
from moot.train.language.adapters import Student, load_student
from moot.train.language.config import DistillationConfig
from moot.train.loop import TrainingLoop, run_loop
from moot.train.opening import plan_training
from moot.train.records import BASELINES, Figures
from moot.train.results import TrainingResults
from moot.train.splits import held_out_groups

ARM = "learned judge"
EVALUATIONS, MAX_HELD_OUT, BATCH_TOKENS = 4, 500, 16384


@dataclass(frozen=True)
class _Example:
    """A transcript's `prompts` in both orders, and the teacher's probability for option 0."""

    prompts: Sequence[Tokens]
    verdict: float
    truth: int | None
    group: str


def distil(config: DistillationConfig) -> TrainingResults:
    with read_run(config.run) as run:
        name, rows = run.meta()["data"], _teacher_rulings(run, config.arms)
        student = load_student(ModelSettings(model=config.student), config)
        prompts = {arm: Prompts(base=run.templates(arm)) for arm in sorted(set(rows["arm"]))}
        used: dict[str, set[str]] = {arm: set() for arm in prompts}
        tracked = {arm: each.reporting_to(used[arm].add) for arm, each in prompts.items()}
        examples = list(_examples(run, rows, tracked, student))
    fitting = [e for e in examples if max(map(len, e.prompts)) <= student.context]
    held = held_out_groups({example.group for example in fitting})
    training, test = ([e for e in fitting if (e.group in held) == kept] for kept in (False, True))
    test = sorted(test, key=lambda example: digest(example.prompts))[:MAX_HELD_OUT]
    arms = {ARM: {"condition": ARM, "seed": config.seed}}
    verdicts = digest([(example.prompts, example.verdict) for example in examples])
    folder, spec = plan_training(
        "judge", name, config, arms, weights=student.revision, verdicts=verdicts
    )

    def step_losses(_: int, rng: np.random.Generator) -> Iterator[Tensor]:
        drawn = [training[n] for n in rng.integers(len(training), size=config.batch)]
        batch = list(zip(drawn, rng.integers(2, size=len(drawn)).tolist(), strict=True))
        predicted = _label_log_probs(student, [e.prompts[order] for e, order in batch])
        first = torch.tensor([abs(order - e.verdict) for e, order in batch])
        yield -(torch.stack((first, 1 - first), dim=1) * predicted).sum(dim=1).mean()

    notes = [f"It learnt from {len(training):,} rulings, and is measured on {len(test):,} others."]
    if left_out := len(examples) - len(fitting):
        notes.append(f"{left_out:,} were too long for it, and left out.")
    with Progress(config.progress) as progress, open_context(folder, spec, progress) as context:
        context.note([*notes, *_save_prompts(folder, prompts, used)])
        teacher = _accuracy(np.array([example.verdict for example in test]), test)
        context.record(BASELINES, {"Its teacher": {"accuracy": teacher}})
        progress.begin(config.steps, config.steps, counting=None)
        loop = (ARM, config.seed, student.network, step_losses, config.steps, config.rate)
        run_loop(TrainingLoop(*loop, partial(_evaluate, student, test), EVALUATIONS), context)
        student.save(folder)
    return TrainingResults.of(folder)


def _teacher_rulings(run: Reader, names: Sequence[str]) -> pl.DataFrame:
    """Returns the valid rulings of the named arms, or else of people, or of the run's own judge."""
    if not kind_named(run.kind()).has_transcripts or run.meta().get("pictures"):
        raise InputError(f"{run.folder} holds no transcripts that a model could learn from.")
    arms = run.arms()
    if strange := [name for name in names if name not in arms]:
        raise unknown("arm", strange[0], arms)
    own = [n for n, arm in arms.items() if arm["protocol"] != SCREEN and "source" not in arm]
    usual = [n for n, arm in arms.items() if arm.get("study")] or own
    outcomes = run.outcomes().filter(pl.col("arm").is_in(list(names or usual)))
    labelled = where_marked_enough(with_truth(outcomes, run.questions(with_passages=False)))
    return rulings(labelled).filter(status="ok")


def _examples(
    run: Reader, rows: pl.DataFrame, prompts: Mapping[str, Prompts], student: Student
) -> Iterator[_Example]:
    arms, template = run.arms(), "judge" if student.encoder.chat else "judge_bare"
    for row in rows.iter_rows(named=True):
        arm, question = arms[row["arm"]], run.question(row["question"])
        episode = run.episode(arm.get("source", row["arm"]), *(row[name] for name in TRANSCRIPT))
        assert question
        assert episode
        view = View.of(JUDGE, question, Filter(**arm.get("filter", {}))(episode).transcript)
        render = partial(prompts[row["arm"]].render, template, view, explain=False, stated=False)
        texts = [render(s.order, s.lead).text for s in presentations(view.question, view.options)]
        verdict = float(expit(row["log_odds"]))
        yield _Example(student.encoder.encode(texts, True), verdict, row["truth"], row["group"])


def _save_prompts(
    folder: Path, prompts: Mapping[str, Prompts], used: Mapping[str, set[str]]
) -> Iterator[str]:
    """Writes the run's own templates that the student read, and yields advice on using them."""
    saved: list[dict[str, str]] = []
    unread: set[str] = set()
    for arm, each in prompts.items():
        own = {name: text for name, text in each.own.items() if name in used[arm]}
        saved += [own] if own and own not in saved else []
        # A judge's template has one form for chat models, and a bare one for other models.
        stems = {name.removesuffix("_bare") for name in used[arm] - own.keys()}
        unread |= {name for name in each.own if name.removesuffix("_bare") in stems}
    for number, own in enumerate(saved, 1):
        place = folder / (f"prompts-{number}" if saved[1:] else "prompts")
        for name, text in own.items():
            with replacing(place / f"{name}{SUFFIX}") as draft:
                draft.write_text(text, encoding="utf-8")
        yield f"It learnt under the run's own prompts, so use it with --prompts {place}."
    for name in sorted(unread):
        yield f"It never saw the run's own {name}{SUFFIX}, which is for another kind of model."


def _label_log_probs(student: Student, prompts: Sequence[Tokens]) -> Tensor:
    """Returns each label's log-probability among all tokens, as a judge's verdict is read."""
    batches = padded_batches(student.network.get_base_model(), BATCH_TOKENS, prompts)
    logits = {n: row for batch, rows in batches for n, row in zip(batch, rows, strict=True)}
    tokens = torch.stack([logits[n] for n in range(len(prompts))]).log_softmax(dim=1)
    labels = [tokens[:, student.encoder.label_tokens(label)].logsumexp(dim=1) for label in LABELS]
    return torch.stack(labels, dim=1).cpu()


@torch.no_grad()
def _evaluate(student: Student, test: Sequence[_Example], _: int) -> Figures:
    odds = (_label_log_probs(student, e.prompts) @ torch.tensor([1.0, -1.0]) for e in test)
    ours = torch.stack([(first - second) / 2 for first, second in odds]).sigmoid().numpy()
    theirs, groups = np.array([e.verdict for e in test]), np.array([e.group for e in test])
    same = (np.sign(ours - 0.5) * np.sign(theirs - 0.5) + 1) / 2
    # This compares the student's probability for its own choice with the teacher's for that choice.
    error = calibration(np.maximum(ours, 1 - ours), np.where(ours > 0.5, theirs, 1 - theirs)).error
    return {
        "agreement": share(same, groups),
        "calibration_error": Estimate(error, None, None, len(test)),
        "accuracy": _accuracy(ours, test),
    }


def _accuracy(verdicts: Array, test: Sequence[_Example]) -> Estimate:
    truths = np.array([example.truth for example in test], float)
    right = (np.sign(verdicts - 0.5) * (1 - 2 * truths) + 1) / 2
    return share(right, np.array([example.group for example in test]))
