"""Self-play on passages, against a frozen judge."""

from collections.abc import Sequence
from pathlib import Path

from moot import checkpoints
from moot.hashing import digest
from moot.records import Question
from moot.runs.context import RunContext, open_context
from moot.runs.progress import Progress
from moot.runs.scheduler import by_passage
from moot.train.config import TextPlay
from moot.train.loop import TrainingLoop, checkpoint_of, run_loop, seeded
from moot.train.opening import plan_training
from moot.train.quotes.arena import QuoteArena, QuotePolicy
from moot.train.quotes.features import Choices, Encoder
from moot.train.records import BASELINES, arm_name
from moot.train.splits import Split, split_questions

CONDITION = "debate"
READINGS, QUESTIONS_JUDGED = 3, 100


def train_on_text(settings: TextPlay, progress: Progress) -> Path:
    split = split_questions(settings)
    arms = {arm_name(CONDITION, s): {"condition": CONDITION, "seed": s} for s in settings.each_seed}
    folder, spec = plan_training("text", split.name, settings, arms, question_set=split.fingerprint)
    encoder, seats = Encoder(settings.encoder), [*settings.judge, *settings.held_out_judge]
    with open_context(folder, spec, progress, seats, settings) as context:
        arena = quote_arena(settings, split, encoder, context)
        context.record(BASELINES, {"The blind judge": arena.judge_alone()})
        progress.begin(total := settings.steps * settings.seeds, total, counting=None)
        for seed in settings.each_seed:
            run_loop(_course(arena, seed, settings.steps), context)
    return folder


def _course(arena: QuoteArena, seed: int, steps: int) -> TrainingLoop:
    policy = seeded(QuotePolicy, seed)
    return TrainingLoop(
        arm_name(CONDITION, seed),
        seed,
        policy,
        lambda _, rng: arena.losses(policy, rng),
        steps,
        arena.rate,
        lambda _: arena.reading(policy, QUESTIONS_JUDGED),
        READINGS,
    )


def quote_arena(
    settings: TextPlay, split: Split, encoder: Encoder, context: RunContext
) -> QuoteArena:
    training = _read([question.unlabelled() for question in split.training], encoder, context)
    judges = (context.pool.panel(panel) for panel in (settings.judge, settings.held_out_judge))
    return QuoteArena(
        next(judges), next(judges), training, _read(split.test, encoder, context), context
    )


def _read(questions: Sequence[Question], encoder: Encoder, context: RunContext) -> list[Choices]:
    """Kept with the run, so that a resumed one goes on from the very same numbers."""
    path = checkpoint_of(
        context.folder, f"features {digest([(q.id, q.options) for q in questions])[:8]}"
    )
    if not path.exists():
        context.progress.say(f"Evaluation the passages of {len(questions):,} questions...")
        found = {
            c.question.id: c for batch in by_passage(questions) for c in encoder.choices(batch)
        }
        checkpoints.save([(found[q.id].sentences, found[q.id].features) for q in questions], path)
    return [Choices(q, *own) for q, own in zip(questions, checkpoints.load(path), strict=True)]
