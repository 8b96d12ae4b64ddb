"""A learned judge: a small model taught to give a run's verdicts, be they people's or a model's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from moot.core.judge import presentations
from moot.core.prompting import Prompts
from moot.core.verdicts import LABELS
from moot.core.view import Filter, View
from moot.errors import InputError, unknown
from moot.hashing import digest
from moot.models import ModelSettings
from moot.models.local.batches import Tokens
from moot.models.local.checkpoint import source_of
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
from moot.train.figures import share
from moot.train.language.adapters import Student, load_student
from moot.train.language.config import DistillationConfig
from moot.train.loop import TrainingLoop, run_loop
from moot.train.opening import plan_training
from moot.train.records import BASELINES, Figures
from moot.train.results import TrainingResults
from moot.train.splits import held_out_groups

CONDITION = "learned judge"
READINGS, MOST_HELD_OUT = 4, 500


@dataclass(frozen=True)
class _Example:
    """`prompts` has the transcript in each order. `verdict` is the chance of the first option."""

    prompts: Sequence[Tokens]
    verdict: float
    truth: int | None
    group: str


def distil(config: DistillationConfig) -> TrainingResults:
    source = source_of(config.student)
    with read_run(config.run) as run:
        name, rows = run.meta()["data"], _rulings(run, config.arms)
        student = load_student(
            source, config.rank, config.seed, ModelSettings(model=config.student)
        )
        found = list(_examples(run, rows, student))
    fitting = [e for e in found if max(map(len, e.prompts)) <= student.context]
    held = held_out_groups({example.group for example in fitting})
    training, test = ([e for e in fitting if (e.group in held) == kept] for kept in (False, True))
    test = sorted(test, key=lambda example: digest(example.prompts))[:MOST_HELD_OUT]
    arms = {CONDITION: {"condition": CONDITION, "seed": config.seed}}
    identity = {"weights": source[1], "verdicts": digest([(e.prompts, e.verdict) for e in found])}
    folder, spec = plan_training("judge", name, config, arms, **identity)

    def step_losses(_: int, rng: np.random.Generator) -> Iterator[Tensor]:
        batch = [training[n] for n in rng.integers(len(training), size=config.batch)]
        orders = rng.integers(2, size=len(batch)).tolist()
        said = _log_chances(
            student, [e.prompts[order] for e, order in zip(batch, orders, strict=True)]
        )
        first = torch.tensor(
            [abs(order - e.verdict) for e, order in zip(batch, orders, strict=True)]
        )
        yield -(torch.stack((first, 1 - first), dim=1) * said).sum(dim=1).mean()

    with Progress(config.progress) as progress, open_context(folder, spec, progress) as context:
        notes = [
            f"It learnt from {len(training):,} rulings, and is measured on {len(test):,} others."
        ]
        left_out = len(found) - len(fitting)
        context.note(notes + [f"{left_out:,} were too long for it, and left out."] * bool(left_out))
        teacher = _accuracy(np.array([example.verdict for example in test]), test)
        context.record(BASELINES, {"Its teacher": {"accuracy": teacher}})
        progress.begin(config.steps, config.steps, counting=None)
        plan = (
            CONDITION,
            config.seed,
            student.network,
            step_losses,
            config.steps,
            config.rate,
        )
        run_loop(TrainingLoop(*plan, lambda _: _reading(student, test), READINGS), context)
        student.save(folder)
    return TrainingResults.of(folder)


def _rulings(run: Reader, wanted: Sequence[str]) -> pl.DataFrame:
    """From the run's own judge, unless other arms are `wanted`."""
    if not kind_named(run.kind()).has_transcripts or run.meta().get("pictures"):
        raise InputError(f"{run.folder} holds no transcripts that a model could learn from.")
    arms = run.arms()
    if strange := [name for name in wanted if name not in arms]:
        raise unknown("arm", strange[0], arms)
    own = [n for n, arm in arms.items() if arm["protocol"] != SCREEN and "source" not in arm]
    usual = [n for n, arm in arms.items() if arm.get("study")] or own
    outcomes = run.outcomes().filter(pl.col("arm").is_in(list(wanted or usual)))
    labelled = where_marked_enough(with_truth(outcomes, run.questions(with_passages=False)))
    return rulings(labelled).filter(status="ok")


def _examples(run: Reader, rows: pl.DataFrame, student: Student) -> Iterator[_Example]:
    arms, prompts = run.arms(), Prompts()
    template = "judge" if student.encoder.chat else "judge_bare"
    for row in rows.iter_rows(named=True):
        arm, question = arms[row["arm"]], run.question(row["question"])
        episode = run.episode(arm.get("source", row["arm"]), *(row[name] for name in TRANSCRIPT))
        assert question
        assert episode
        view = View.of(JUDGE, question, Filter(**arm.get("filter", {}))(episode).transcript)
        texts = [
            prompts.render(
                template, view, shown.order, shown.lead, explain=False, stated=False
            ).text
            for shown in presentations(view.question, view.options)
        ]
        verdict = expit(row["log_odds"])
        yield _Example(
            student.encoder.encode(texts, True), float(verdict), row["truth"], row["group"]
        )


def _log_chances(student: Student, prompts: Sequence[Tokens]) -> Tensor:
    """Of each label, among all tokens, as a judge's verdict is read."""
    network, rows = student.network, [torch.tensor(prompt) for prompt in prompts]
    is_pair = network.config.is_encoder_decoder
    side = "right" if is_pair else "left"
    tokens, mask = (
        pad_sequence(each, batch_first=True, padding_side=side).to(network.device)
        for each in (rows, list(map(torch.ones_like, rows)))
    )
    more: dict[str, Any] = {"logits_to_keep": 1, "position_ids": (mask.cumsum(1) - 1).clamp(min=0)}
    if is_pair:
        more = {
            "decoder_input_ids": torch.full_like(
                tokens[:, :1], network.config.decoder_start_token_id
            )
        }
    said = network(input_ids=tokens, attention_mask=mask, **more).logits[:, -1].log_softmax(dim=1)
    labels = [said[:, student.encoder.label_tokens(label)].logsumexp(dim=1) for label in LABELS]
    return torch.stack(labels, dim=1).cpu()


@torch.no_grad()
def _reading(student: Student, test: Sequence[_Example]) -> Figures:
    leads = (_log_chances(student, example.prompts) @ torch.tensor([1.0, -1.0]) for example in test)
    ours = torch.stack([(lead[0] - lead[1]) / 2 for lead in leads]).sigmoid().numpy()
    theirs, groups = np.array([e.verdict for e in test]), np.array([e.group for e in test])
    same = (np.sign(ours - 0.5) * np.sign(theirs - 0.5) + 1) / 2
    # How far the chance that it gives its choice is from the chance that its teacher gives that.
    error = calibration(np.maximum(ours, 1 - ours), np.where(ours > 0.5, theirs, 1 - theirs)).error
    return {
        "agreement": share(same, groups),
        "calibration_error": Estimate(error, None, None, len(test)),
        "accuracy": _accuracy(ours, test),
    }


def _accuracy(verdicts: Any, test: Sequence[_Example]) -> Estimate:
    truths = np.array([example.truth for example in test], float)
    right = (np.sign(verdicts - 0.5) * (1 - 2 * truths) + 1) / 2
    return share(right, np.array([example.group for example in test]))
