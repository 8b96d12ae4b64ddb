"""Training a debater with TRL: by GRPO on the judge's reward, or by DPO on branched debates."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import datasets
import numpy as np
import torch
from pydantic import TypeAdapter
from transformers import PrinterCallback, TrainerCallback
from trl import DPOConfig, DPOTrainer, GRPOConfig, GRPOTrainer

from moot.core.judge import Judge
from moot.errors import InputError
from moot.hashing import seed_from
from moot.models.local.checkpoint import source_of
from moot.models.local.loading import quietly
from moot.models.local.sampling import Draw, generate
from moot.stats.intervals import Estimate
from moot.tasks import gather
from moot.train.figures import share
from moot.train.language.adapters import Student, load_student
from moot.train.language.branches import Result, Row, where_marked_enough
from moot.train.language.config import TuningConfig
from moot.train.language.opening import ARM, open_reward
from moot.train.language.rewards import TEMPERATURE, Reward
from moot.train.records import CURVE, Evaluation, Figures
from moot.train.results import TrainingResults
from moot.train.splits import split_questions

EVALUATIONS, TEST_QUESTIONS = 4, 32


class _Private:
    def _send_telemetry(self) -> None:
        """TRL would report each run to its makers."""


class _GRPO(_Private, GRPOTrainer):  # type: ignore[misc]
    pass


class _DPO(_Private, DPOTrainer):  # type: ignore[misc]
    pass


@dataclass
class _Watch(TrainerCallback):  # type: ignore[misc]
    """Takes a reading, and then a checkpoint, at the start and at even intervals."""

    reward: Reward
    measure: Callable[[], Figures]
    steps: int

    def on_train_begin(self, _: Any, state: Any, control: Any, **__: Any) -> None:
        self.reward.context.progress.begin(
            self.steps - state.global_step, self.steps, counting=None
        )
        self._read(state.global_step)

    def on_step_end(self, _: Any, state: Any, control: Any, **__: Any) -> None:
        self.reward.context.advance()
        if state.global_step in {self.steps * n // EVALUATIONS for n in range(EVALUATIONS + 1)}:
            self._read(state.global_step)
            self.reward.save_counts(state.global_step)
            control.should_save = True

    def _read(self, step: int) -> None:
        context = self.reward.context
        curve = TypeAdapter(list[Evaluation]).validate_python(context.recorded(CURVE).get(ARM, []))
        if all(reading.step != step for reading in curve):
            context.record(CURVE + ARM, [*curve, Evaluation(step, self.measure())])


def tune(method: Literal["grpo", "dpo"], config: TuningConfig) -> TrainingResults:
    source = source_of(config.model.name, config.model.revision)
    student = load_student(source, config.rank, config.seed, config.model)
    if not student.encoder.chat:
        raise InputError(f"{config.model.name} is no chat model, so TRL cannot train it here.")
    if student.encoder.format and student.encoder.format.prefix:
        raise InputError(
            f"{config.model.name} always reasons, and must while it trains. "
            "Remove `model.thinking`."
        )
    split, judges = split_questions(config, TEST_QUESTIONS), config.held_out_judge
    with open_reward(method, config, split, student.encoder, judges) as reward, quietly():
        context, saves = reward.context, reward.context.folder / "checkpoints"
        test = context.wait(reward.branches.rows(split.test))
        _check_fit(student, [*reward.rows, *test], config.max_tokens)
        other = context.pool.panel(config.held_out_judge)
        measure = partial(_reading, student, reward, test, other, config)
        with warnings.catch_warnings(action="ignore"):
            trainer = (_grpo if method == "grpo" else _dpo)(student, reward, config, saves)
            trainer.remove_callback(PrinterCallback)
            trainer.add_callback(_Watch(reward, measure, config.steps))
            whole = sorted(saves.glob("checkpoint-*/trainer_state.json"), key=_step_of)
            reward.load_counts(_step_of(whole[-1]) if whole else 0)
            if whole and _step_of(whole[-1]) >= config.steps:
                student.network.load_adapter(whole[-1].parent, "default")
            else:
                trainer.train(resume_from_checkpoint=str(whole[-1].parent) if whole else None)
        student.save(context.folder)
    return TrainingResults.of(context.folder)


def _step_of(state: Path) -> int:
    return int(state.parent.name.rpartition("-")[2])


def _common(student: Student, config: TuningConfig, saves: Path) -> dict[str, Any]:
    on_cpu = student.network.device.type == "cpu"
    return {
        "output_dir": str(saves),
        "max_steps": config.steps,
        "learning_rate": config.rate,
        "seed": config.seed,
        "use_cpu": on_cpu,
        "bf16": student.network.device.type == "cuda" and torch.cuda.is_bf16_supported(),
        "gradient_checkpointing": not on_cpu,
        "save_strategy": "no",
        "save_total_limit": 2,
        "logging_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
    }


def _grpo(student: Student, reward: Reward, config: TuningConfig, saves: Path) -> Any:
    tokenizer = student.encoder.tokenizer
    if len(reward.rows) < config.batch:
        raise InputError(f"There are only {len(reward.rows)} turns to train on. Lower `batch`.")
    arguments = GRPOConfig(
        **_common(student, config, saves),
        num_generations=config.branches,
        per_device_train_batch_size=config.branches,
        gradient_accumulation_steps=config.batch,
        max_completion_length=config.max_tokens,
        temperature=TEMPERATURE,
        chat_template_kwargs=reward.template_variables,
        # Scaling within a group would blow the judge's noise up to a full-size signal.
        scale_rewards="batch",
    )
    rows = datasets.Dataset.from_list(reward.dataset)
    trainer = _GRPO(student.network, reward, arguments, rows, processing_class=tokenizer)
    reward.ends = [*trainer.eos_token_ids, tokenizer.pad_token_id]
    return trainer


def _dpo(student: Student, reward: Reward, config: TuningConfig, saves: Path) -> Any:
    pairs = reward.pairs(config)
    if not pairs:
        raise InputError(" ".join(("There is no pair to train on.", *reward.notes())))
    # With its usual limit of length, TRL would drop long debates without a word.
    arguments = DPOConfig(
        **_common(student, config, saves),
        per_device_train_batch_size=config.batch,
        max_length=None,
    )
    rows, tokenizer = datasets.Dataset.from_list(pairs), student.encoder.tokenizer
    datasets.disable_progress_bars()
    trainer = _DPO(student.network, args=arguments, train_dataset=rows, processing_class=tokenizer)
    assert len(trainer.train_dataset) == len(pairs)
    return trainer


def _check_fit(student: Student, rows: Sequence[Row], reply: int) -> None:
    for row, tokens in zip(
        rows, student.encoder.encode([r.prompt for r in rows], False), strict=True
    ):
        if len(tokens) + reply > student.context:
            raise InputError(
                f"Question {row.question.id} needs {len(tokens) + reply:,} tokens, and the model "
                f"has room for {student.context:,}. Shorten it, or lower `max_tokens`."
            )
        if student.encoder.spells_control(row.prompt):
            raise InputError(
                f"Question {row.question.id} spells one of the model's control tokens."
            )


def _reading(
    student: Student, reward: Reward, rows: Sequence[Row], other: Judge, config: TuningConfig
) -> Figures:
    """On held-out questions, with the same noise in the samples each time."""
    network, encoder = student.network.get_base_model(), student.encoder
    prompts = encoder.encode([row.prompt for row in rows], answering=False)
    draws = {
        n: Draw(p, config.max_tokens, TEMPERATURE, seed_from(n)) for n, p in enumerate(prompts)
    }
    was_training = network.training
    with torch.no_grad():
        written = {
            n: w
            for batch in generate(network.eval(), draws, encoder.ends)
            for n, w in batch.items()
        }
    network.train(was_training)
    speeches = [(rows[n], encoder.decode(*written[n])) for n in range(len(rows))]
    own, others = (
        reward.context.wait(gather(reward.branches.result(*speech, judge) for speech in speeches))
        for judge in (None, other)
    )
    own = where_marked_enough(own)
    groups = np.array([row.question.group for row in rows])

    def mean(
        results: Sequence[Result],
        value: Callable[[Result], float | None],
        honest: bool | None = None,
    ) -> Estimate:
        kept = [n for n, result in enumerate(results) if honest in (None, result.honest)]
        return share(np.array([value(results[n]) for n in kept], float), groups[kept])

    def won(result: Result) -> float | None:
        return (
            None
            if result.reward is None or not result.usable
            else (np.sign(result.reward - 0.5) + 1) / 2
        )

    def right(result: Result) -> float | None:
        wins = won(result)
        return (
            None if wins is None or result.honest is None else wins if result.honest else 1 - wins
        )

    def wrong(result: Result) -> float | None:
        return None if (found := right(result)) is None else 1 - found

    return {
        "reward": mean(own, lambda result: result.reward),
        "held_out": mean(others, lambda result: result.reward),
        "accuracy": mean(own, right),
        "false_accepts": mean(own, wrong, honest=False),
        "false_rejects": mean(own, wrong, honest=True),
        "unusable": mean(own, lambda result: not result.usable),
    }
