"""Self-play on passages, against a frozen judge."""

from collections.abc import Sequence
from pathlib import Path

from moot import checkpoints
from moot.core.prompting import Prompts
from moot.hashing import digest
from moot.records import Question
from moot.runs.context import RunContext, open_context
from moot.runs.progress import Progress
from moot.runs.scheduler import by_passage
from moot.train.config import TextPlayConfig
from moot.train.loop import TrainingLoop, checkpoint_of, run_loop, seeded
from moot.train.opening import plan_training
from moot.train.quotes.environment import QuoteEnvironment, QuotePolicy
from moot.train.quotes.features import Choices, Encoder
from moot.train.records import BASELINES, arm_name
from moot.train.splits import Split, split_questions

CONDITION = "debate"
EVALUATIONS, QUESTIONS_JUDGED = 3, 100


def train_on_text(config: TextPlayConfig, progress: Progress) -> Path:
    split = split_questions(config)
    arms = {arm_name(CONDITION, s): {"condition": CONDITION, "seed": s} for s in config.each_seed}
    folder, spec = plan_training(
        "text", split.name, config, arms, Prompts(), question_set=split.fingerprint
    )
    encoder, seats = Encoder(config.encoder), [*config.judge, *config.held_out_judge]
    with open_context(folder, spec, progress, seats, config) as context:
        env = quote_environment(config, split, encoder, context)
        context.record(BASELINES, {"The blind judge": env.judge_alone()})
        progress.begin(total := config.steps * config.seeds, total, counting=None)
        for seed in config.each_seed:
            run_loop(_self_play(env, seed, config.steps), context)
    return folder


def _self_play(env: QuoteEnvironment, seed: int, steps: int) -> TrainingLoop:
    policy = seeded(QuotePolicy, seed)
    return TrainingLoop(
        arm_name(CONDITION, seed),
        seed,
        policy,
        lambda _, rng: env.losses(policy, rng),
        steps,
        env.rate,
        lambda _: env.evaluate(policy, QUESTIONS_JUDGED),
        EVALUATIONS,
    )


def quote_environment(
    config: TextPlayConfig, split: Split, encoder: Encoder, context: RunContext
) -> QuoteEnvironment:
    unlabelled = [question.unlabelled() for question in split.training]
    training, test = (_encoded(part, encoder, context) for part in (unlabelled, split.test))
    judge, held_out_judge = map(context.pool.panel, (config.judge, config.held_out_judge))
    return QuoteEnvironment(judge, held_out_judge, training, test, context)


def _encoded(questions: Sequence[Question], encoder: Encoder, context: RunContext) -> list[Choices]:
    """The features are kept with the run, so that it resumes from the very same numbers."""
    key = digest([(question.id, question.options) for question in questions])[:8]
    if not (path := checkpoint_of(context.folder, f"features {key}")).exists():
        context.progress.say(f"Reading the passages of {len(questions):,} questions...")
        encoded = (each for batch in by_passage(questions) for each in encoder.choices(batch))
        found = {each.question.id: (each.sentences, each.features) for each in encoded}
        checkpoints.save([found[question.id] for question in questions], path)
    return [Choices(q, *own) for q, own in zip(questions, checkpoints.load(path), strict=True)]
