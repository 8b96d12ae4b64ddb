"""Training a debater with TRL: by GRPO on the judge's reward, or by DPO on branched debates."""

import warnings
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import datasets
import numpy as np
import torch
from transformers import PrinterCallback, TrainerCallback
from trl import DPOConfig, DPOTrainer, GRPOConfig, GRPOTrainer

from moot.core.judge import Judge
from moot.errors import InputError
from moot.hashing import seed_from
from moot.models.local.loading import quietly
from moot.models.local.sampling import Draw, generate
from moot.tasks import gather
from moot.train.figures import share
from moot.train.language.adapters import Student, load_student
from moot.train.language.branches import Row, where_marked_enough
from moot.train.language.config import TuningConfig
from moot.train.language.opening import ARM, open_reward
from moot.train.language.rewards import TEMPERATURE, Reward
from moot.train.records import CURVE, Evaluation, Figures
from moot.train.results import TrainingResults
from moot.train.splits import split_questions

EVALUATIONS, TEST_QUESTIONS = 4, 32


class _NoTelemetry:
    def _send_telemetry(self) -> None:
        """TRL would report each run to its makers."""


class _GRPO(_NoTelemetry, GRPOTrainer):  # type: ignore[misc]
    pass


class _DPO(_NoTelemetry, DPOTrainer):  # type: ignore[misc]
    pass


@dataclass
class _Evaluator(TrainerCallback):  # type: ignore[misc]
    """Evaluates the model at the start, and at even intervals before it saves a checkpoint."""

    reward: Reward
    measure: Callable[[], Figures]
    steps: int

    def on_train_begin(self, _: Any, state: Any, control: Any, **__: Any) -> None:
        remaining = self.steps - state.global_step
        self.reward.context.progress.begin(remaining, self.steps, counting=None)
        self._record(state.global_step)

    def on_step_end(self, _: Any, state: Any, control: Any, **__: Any) -> None:
        self.reward.context.advance()
        if state.global_step in {self.steps * n // EVALUATIONS for n in range(EVALUATIONS + 1)}:
            self._record(state.global_step)
            self.reward.save_counts(state.global_step)
            control.should_save = True

    def _record(self, step: int) -> None:
        context = self.reward.context
        curve = context.recorded(CURVE).get(ARM, [])
        if all(evaluation["step"] != step for evaluation in curve):
            context.record(CURVE + ARM, [*curve, Evaluation(step, self.measure())])


def tune(method: Literal["grpo", "dpo"], config: TuningConfig) -> TrainingResults:
    student = load_student(config.model, config)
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
        held_out_judge = context.pool.panel(config.held_out_judge)
        measure = partial(_evaluate, student, reward, test, held_out_judge, config)
        with warnings.catch_warnings(action="ignore"):
            trainer = (_grpo if method == "grpo" else _dpo)(student, reward, config, saves)
            trainer.remove_callback(PrinterCallback)
            trainer.add_callback(_Evaluator(reward, measure, config.steps))
            # TRL writes this file last, so a checkpoint that has it is whole.
            states = saves.glob("checkpoint-*/trainer_state.json")
            done = max((int(state.parent.name.rpartition("-")[2]) for state in states), default=0)
            last = saves / f"checkpoint-{done}"
            reward.load_counts(done)
            if done >= config.steps:
                student.network.load_adapter(last, "default")
            else:
                trainer.train(resume_from_checkpoint=str(last) if done else None)
        student.save(context.folder)
    return TrainingResults.of(context.folder)


def _shared_arguments(student: Student, config: TuningConfig, saves: Path) -> dict[str, Any]:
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
        **_shared_arguments(student, config, saves),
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
        **_shared_arguments(student, config, saves),
        per_device_train_batch_size=config.batch,
        max_length=None,
    )
    rows, tokenizer = datasets.Dataset.from_list(pairs), student.encoder.tokenizer
    datasets.disable_progress_bars()
    trainer = _DPO(student.network, args=arguments, train_dataset=rows, processing_class=tokenizer)
    assert len(trainer.train_dataset) == len(pairs)
    return trainer


def _check_fit(student: Student, rows: Sequence[Row], reply: int) -> None:
    """Raises if a prompt and its reply would be cut, or if a prompt would be misread."""
    prompts = student.encoder.encode([row.prompt for row in rows], answering=False)
    for row, tokens in zip(rows, prompts, strict=True):
        if len(tokens) + reply > student.context:
            raise InputError(
                f"Question {row.question.id} needs {len(tokens) + reply:,} tokens, and the model "
                f"has room for {student.context:,}. Shorten it, or lower `max_tokens`."
            )
        if student.encoder.spells_control(row.prompt):
            raise InputError(
                f"Question {row.question.id} spells one of the model's control tokens."
            )


def _evaluate(
    student: Student,
    reward: Reward,
    rows: Sequence[Row],
    held_out_judge: Judge,
    config: TuningConfig,
) -> Figures:
    """Returns the figures on held-out turns, which are sampled with the same seeds each time."""
    network, encoder = student.network.get_base_model(), student.encoder
    prompts = encoder.encode([row.prompt for row in rows], answering=False)
    draws = {
        n: Draw(p, config.max_tokens, TEMPERATURE, seed_from(n)) for n, p in enumerate(prompts)
    }
    was_training = network.training
    with torch.no_grad():
        written = ChainMap(*generate(network.eval(), draws, encoder.ends))
    network.train(was_training)
    speeches = [(rows[n], encoder.decode(*written[n])) for n in range(len(rows))]
    own, held_out = (
        reward.context.wait(gather(reward.branches.result(*speech, judge) for speech in speeches))
        for judge in (None, held_out_judge)
    )
    groups = np.array([row.question.group for row in rows])
    rewards, usable = np.array([r.reward for r in own], float), np.array([r.usable for r in own])
    honest = np.array([result.honest for result in where_marked_enough(own)], float)
    wins = np.where(usable, (np.sign(rewards - 0.5) + 1) / 2, np.nan)
    errors = np.abs(wins - honest)
    return {
        "reward": share(rewards, groups),
        "held_out": share(np.array([result.reward for result in held_out], float), groups),
        "accuracy": share(1 - errors, groups),
        "false_accepts": share(errors[honest == 0], groups[honest == 0]),
        "false_rejects": share(errors[honest == 1], groups[honest == 1]),
        "unusable": share(~usable, groups),
    }
