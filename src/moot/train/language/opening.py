"""Opening a run in which a protocol gives the reward."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from moot import protocols
from moot.core.prompting import Prompts
from moot.core.referee import Protocol, Rules
from moot.core.rehearsal import Needs, rehearse
from moot.core.roles import QUOTER, Panel
from moot.core.speech import Limits
from moot.core.writer import Writer
from moot.datasets import QuestionSet, load_questions
from moot.datasets.loading import sample
from moot.errors import InputError, require_extra
from moot.hashing import digest
from moot.models.local.checkpoint import source_of
from moot.runs.context import open_context
from moot.runs.opening import default_folder
from moot.runs.progress import Progress
from moot.runs.reader import Reader
from moot.runs.spec import RunSpec
from moot.runs.validation import check_debater, check_needs
from moot.tasks import run_blocking
from moot.train.language.branches import Branches
from moot.train.language.config import RewardConfig
from moot.train.language.rewards import Reward
from moot.train.opening import plan_training
from moot.train.results import TrainingResults
from moot.train.splits import Split

if TYPE_CHECKING:
    from moot.models.local.encoding import PromptEncoder

ARM = "trained"


@contextmanager
def open_reward(
    job: str, config: RewardConfig, split: Split, encoder: PromptEncoder | None, judges: Panel = ()
) -> Iterator[Reward]:
    """Opens the run, starts its models and any more `judges`, and finds the turns to train on."""
    protocol, model = protocols.load_protocol(config.protocol), config.model
    needs, opponent = run_blocking(rehearse(protocol)), config.opponent or model
    if not needs.debater or model.name == QUOTER:
        raise InputError(
            "Training needs a protocol in which somebody speaks, and a model that writes."
        )
    reasons = encoder and encoder.format and encoder.format.reasons
    if reasons and "max_tokens" not in config.model_fields_set:
        raise InputError(
            f"{model.name} reasons first, so {config.max_tokens} tokens are too few. "
            "Raise `max_tokens`, or set `model.reasoning_effort` to none."
        )
    check_debater(opponent, config.words)
    every_question = QuestionSet("", "", split.training + split.test)
    check_needs(protocols.name_of(protocol), needs, [opponent], every_question)
    seats = [model, *config.judge, *(opponent.preference or ()), *judges]
    seats += filter(None, (model.refusal_judge, opponent.refusal_judge))
    seats += [] if opponent.is_search else [opponent]
    with (
        Progress(config.progress) as progress,
        open_context(*_plan(job, config, split, protocol, needs), progress, seats, config) as run,
    ):
        judge = run.pool.panel(config.judge)
        writer = Writer(run.pool.author(model), judge, stances=run.pool.stances(model, judge))
        rules = Rules(config.rounds, Limits(config.words), seed=config.seed)
        branches = Branches(protocol, rules, writer, run.pool.debater(opponent, judge), judge)
        questions = sample(split.training, config.questions, None, config.seed)
        rows = run.wait(branches.rows([question.unlabelled() for question in questions]))
        reward = Reward(branches, run, rows, encoder)
        reward.load_counts()
        if not rows:
            raise InputError(" ".join(("No turn can be trained on.", *reward.notes())))
        try:
            yield reward
        finally:
            run.note(reward.notes())


def _plan(
    job: str, config: RewardConfig, split: Split, protocol: Protocol, needs: Needs
) -> tuple[Path, RunSpec]:
    """Returns the run's folder and spec.

    The protocol's version, or a digest of what a user's protocol does, is kept outside the setup:
    runs of format 1 lack it, and could not resume if it counted as a new setting.
    """
    name, prompts = protocols.name_of(protocol), Prompts(config.prompts)
    version = protocols.version_of(protocol) or needs.behaviour

    def check_protocol(run: Reader) -> None:
        if "setup" not in (meta := run.meta()):
            return
        if "protocol_version" in meta:
            holds = meta["protocol_version"] == version
        elif prompts.own or version == needs.behaviour:  # format 1 has one digest of both
            holds = meta["setup"]["templates"] == digest(prompts.sources, needs.behaviour)
        else:
            holds = version == 1
        if not holds:
            raise InputError(
                f"{run.folder} holds a different experiment: the protocol {name} or its prompts "
                "changed. Choose a new folder with `out`."
            )

    arms = {ARM: {"condition": name, "seed": config.seed}}
    _, spec = plan_training(job, split.name, config, arms, prompts, question_set=split.fingerprint)
    spec = replace(spec, meta={**spec.meta, "protocol_version": version}, check=check_protocol)
    return config.out or default_folder(f"train-{job}", spec, version), spec


@contextmanager
def open_for_export(job: str, config: RewardConfig) -> Iterator[Reward]:
    """Opens a reward for training that is done elsewhere, so no question is held out."""
    questions = load_questions(config.data, columns=config.columns)
    model, encoder = config.model, None
    if isinstance(model.model, str) and not model.is_served:
        require_extra("local", f"The model {model.name}", "torch", "transformers")
        from moot.models.local.loading import load_encoder

        encoder = load_encoder(*source_of(model.name, model.revision), model)
    split = Split(questions.name, questions.fingerprint, questions.questions, ())
    with open_reward(job, config, split, encoder) as reward:
        try:
            yield reward
        finally:
            reward.save_counts()


def write_pairs(config: RewardConfig) -> TrainingResults:
    with open_for_export("pairs", config) as reward:
        reward.pairs(config)
    return TrainingResults.of(reward.context.folder)
