"""Self-play on passages, against a frozen judge."""

from collections.abc import Sequence
from pathlib import Path

from moot import checkpoints
from moot.hashing import digest
from moot.records import Question
from moot.runs.docket import by_passage
from moot.runs.progress import Progress
from moot.training.courses import Course, checkpoint_of, follow, seeded
from moot.training.quotes.arena import QuoteArena, QuotePolicy
from moot.training.quotes.features import Choices, Encoder
from moot.training.records import BASELINES, arm_name
from moot.training.settings import TextPlay
from moot.training.splits import Split, split_questions
from moot.training.workshop import Workshop, found_run, open_workshop

CONDITION = "debate"
READINGS, QUESTIONS_JUDGED = 3, 100


def train_on_text(settings: TextPlay, progress: Progress) -> Path:
    split = split_questions(settings)
    arms = {arm_name(CONDITION, s): {"condition": CONDITION, "seed": s} for s in settings.each_seed}
    folder, enter = found_run("text", split.name, settings, arms, question_set=split.fingerprint)
    encoder, seats = Encoder(settings.encoder), [*settings.judge, *settings.held_out_judge]
    with open_workshop(folder, enter, progress, seats, settings) as shop:
        arena = quote_arena(settings, split, encoder, shop)
        shop.record(BASELINES, {"The blind judge": arena.judge_alone()})
        progress.begin(total := settings.steps * settings.seeds, total, counting=None)
        for seed in settings.each_seed:
            follow(_course(arena, seed, settings.steps), shop)
    return folder


def _course(arena: QuoteArena, seed: int, steps: int) -> Course:
    policy = seeded(QuotePolicy, seed)
    return Course(
        arm_name(CONDITION, seed),
        seed,
        policy,
        lambda _, rng: arena.losses(policy, rng),
        steps,
        arena.rate,
        lambda _: arena.reading(policy, QUESTIONS_JUDGED),
        READINGS,
    )


def quote_arena(settings: TextPlay, split: Split, encoder: Encoder, shop: Workshop) -> QuoteArena:
    training = _read([question.unlabelled() for question in split.training], encoder, shop)
    judges = (shop.cast.panel(panel) for panel in (settings.judge, settings.held_out_judge))
    return QuoteArena(next(judges), next(judges), training, _read(split.test, encoder, shop), shop)


def _read(questions: Sequence[Question], encoder: Encoder, shop: Workshop) -> list[Choices]:
    """Kept with the run, so that a resumed one goes on from the very same numbers."""
    path = checkpoint_of(
        shop.folder, f"features {digest([(q.id, q.options) for q in questions])[:8]}"
    )
    if not path.exists():
        shop.progress.say(f"Reading the passages of {len(questions):,} questions...")
        found = {
            c.question.id: c for batch in by_passage(questions) for c in encoder.choices(batch)
        }
        checkpoints.save([(found[q.id].sentences, found[q.id].features) for q in questions], path)
    return [Choices(q, *own) for q, own in zip(questions, checkpoints.load(path), strict=True)]
