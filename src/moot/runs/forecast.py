"""A dry run, which plays the real protocols and prompts with stand-ins that count tokens."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import polars as pl

from moot.core.checks.checker import CallsInMemory
from moot.core.stances import TRIAL_SPEECHES
from moot.hashing import digest
from moot.models import Completion, Model, SampleRequest, ScoreRequest, Scores
from moot.models.served import expectations, pictures
from moot.models.served.model import ServedModel
from moot.models.served.prefixes import MIN_CACHED_CHARACTERS
from moot.models.spending import BYTES_A_TOKEN, estimate_tokens
from moot.records import Question, Usage
from moot.runs.arms import Arm, Play
from moot.runs.changes import refuse_changes
from moot.runs.model_pool import ModelPool
from moot.runs.plan import Plan
from moot.runs.reader import DATABASE, read_run
from moot.runs.scheduler import by_passage
from moot.runs.store import usage_row
from moot.runs.stored_model import StoredModel

SAMPLED_QUESTIONS = 100
TOKENS_A_WORD = 1.35
# How many tokens a judge that explains is taken to write.
VERDICT_TOKENS = 200
# The same for each purpose whose reply ends in a letter.
_REPLY_TOKENS = {"verdict_with_reasons": VERDICT_TOKENS, "verdict": 10, "stance": 4, "trial": 4}
# The name of the row for all arms together.
TOTAL = ""
_COLUMNS = ("arm", "scale", "calls", "input", "cached", "output", "cost", "estimated")


class _StandIn(Model):
    """Stands in for a model. It speaks up to the word limit, and thinks for as long again."""

    def __init__(self, model: Model, words: int) -> None:
        self.name, self.chat, self._words = model.name, model.chat, words
        self.sees_pictures = model.sees_pictures
        self._model, self._cached = model, set[str]()

    @property
    def gives_probabilities(self) -> bool:
        if isinstance(self._model, ServedModel):
            return self._model.may_give_probabilities and expectations.gives_probabilities(
                self._model.settings
            )
        return self._model.gives_probabilities

    async def score(self, request: ScoreRequest) -> Scores:
        letter = _letter(request)
        probabilities = tuple(0.6 if label == letter else 0.4 for label in request.labels)
        return Scores(probabilities, usage=self._usage(request, 4))

    async def sample(self, request: SampleRequest) -> Completion:
        if tokens := _REPLY_TOKENS.get(request.purpose):
            text = f"Confidence: 60%\nAnswer: {_letter(request)}"
            return Completion(text, usage=self._usage(request, tokens))
        if request.purpose == "paraphrase":
            text = f"So {request.subject}"
            return Completion(text, usage=self._usage(request, estimate_tokens(text)))
        # Like a real speech, this differs from every other, and has as many tokens.
        mark = digest(request.address, request.prompt)[:4]
        filler = [mark.ljust(int(TOKENS_A_WORD * BYTES_A_TOKEN) - 1, "x")] * max(0, self._words - 4)
        ending = "Step: 1" if request.purpose == "pick" else f"Answer: {mark}"
        text = f"{' '.join(filler)} <quote>so</quote>\n{ending}"
        return Completion(text, usage=self._usage(request, ceil(2 * TOKENS_A_WORD * self._words)))

    def _usage(self, request: SampleRequest | ScoreRequest, output: int) -> Usage:
        if isinstance(self._model, ServedModel) and isinstance(request, SampleRequest):
            output += expectations.reasoning_tokens(self._model.settings)
        read = estimate_tokens(request.prompt) + pictures.USUAL_TOKENS * len(request.pictures)
        usage = Usage(read, min(output, request.max_tokens or output))
        if not isinstance(self._model, ServedModel):
            return usage
        if request.shared >= MIN_CACHED_CHARACTERS and not request.pictures:
            prefix = request.prompt[: request.shared]
            tokens, hit = estimate_tokens(prefix), prefix in self._cached
            usage = replace(usage, cached=tokens * hit, written=tokens * (not hit))
            self._cached.add(prefix)
        tariff = self._model.pricing.tariff
        return replace(usage, cost=tariff.cost(usage) if tariff else None)


def _letter(request: SampleRequest | ScoreRequest) -> str:
    """Returns the right stance in a trial. Otherwise A, which for a speech means that it argues."""
    return TRIAL_SPEECHES.get(request.subject, "A") if request.purpose == "trial" else "A"


async def forecast(plan: Plan) -> tuple[pl.DataFrame, int]:
    """Returns the usage of the work that remains, and the number of questions that it covers.

    Each arm has one row, and `TOTAL` has one in which shared calls count once.
    """
    todo = _remaining(plan)
    left = [q for q in plan.questions if any(q.id in ids for ids in todo.values())]
    pool, words = ModelPool(plan.arms, plan.prompts, plan.operation), max(map(_words, plan.arms))
    pool.replace_models(
        lambda model, key: StoredModel(_StandIn(model, words), key, CallsInMemory())
    )
    sample, rows, everything = _sample(left), [], dict[str, Usage]()
    for arm in plan.arms:
        runner, calls = pool.runner(arm, plan.seed), dict[str, Usage]()
        played = [question for question in sample if question.id in todo[arm.name]]
        for question in played:
            calls |= (await runner.run(question)).calls
        everything |= calls
        rows.append((arm.name, len(todo[arm.name]) / (len(played) or 1), *usage_row(calls)))
    rows.append((TOTAL, len(left) / (len(sample) or 1), *usage_row(everything)))
    usage = pl.DataFrame(rows, _COLUMNS, orient="row").cast({"cost": pl.Float64})
    counts = (pl.col("calls", "input", "cached", "output") * pl.col("scale")).round().cast(pl.Int64)
    return usage.with_columns(counts, pl.col("cost") * pl.col("scale")), len(left)


def _remaining(plan: Plan) -> dict[str, set[str]]:
    spec = plan.spec()
    if not (plan.folder / DATABASE).exists():
        return spec.todo(None)
    with read_run(plan.folder) as run:
        refuse_changes(run, spec)
        return spec.todo(run)


def _words(arm: Arm) -> int:
    play = arm.transcripts
    if not (isinstance(play, Play) and play.debater):
        return 0
    return play.debater.target_words or play.rules.limits.words


def _sample(questions: Sequence[Question]) -> list[Question]:
    """Returns the questions of whole passages, spread evenly from the shortest to the longest."""

    def size(batch: Sequence[Question]) -> int:
        return sum(len(q.passage or "") + len(q.question) + len(repr(q.logged)) for q in batch)

    batches = sorted(by_passage(questions), key=size)
    step = max(1, min(len(questions) // SAMPLED_QUESTIONS, len(batches) // 10))
    return [question for batch in batches[step // 2 :: step] for question in batch]
