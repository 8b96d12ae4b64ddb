"""Training by amplification, and the supervised baseline.

Each step queries the overseer, trains the predictor to imitate it, has the predictor answer fresh
questions with the assistant's help, and trains the learner on those answers.
"""

from collections.abc import Iterator
from copy import deepcopy
from math import ceil, log2, prod
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from moot.hashing import seed_from
from moot.models.local.loading import choose_device
from moot.runs.context import RunContext, open_context
from moot.runs.progress import Progress
from moot.train.amplification.batch import Batch
from moot.train.amplification.catalogue import fingerprint, load_task
from moot.train.amplification.config import AmplifyConfig
from moot.train.amplification.learner import Learner, negative_log_likelihood
from moot.train.amplification.predictor import Predictor
from moot.train.amplification.symbols import Numbers, Symbols
from moot.train.amplification.task import UNKNOWN, Task
from moot.train.figures import share
from moot.train.loop import TrainingLoop, run_loops, seeded
from moot.train.opening import plan_training
from moot.train.records import TALLY, Figures, arm_name
from moot.train.results import TrainingResults

# The contexts in a batch, and the questions on each.
TRAINING_SHAPE, TEST_SHAPE = (16, 24), (20, 4)
RATE, EVALUATIONS, STEPS_PER_SIZE = 0.003, 10, 100
# The assistant is the learner's moving average, over about this many steps.
HORIZON = 20
# A guess that is passed up as an answer can double at each level. So the assistant says "unknown"
# unless it is this confident. The threshold falls to 0 over the second half of training.
FIRST_THRESHOLD = 0.9
# The size rises by one when agreement over WINDOW steps at one size exceeds MIN_AGREEMENT.
FIRST_SIZE, WINDOW, MIN_AGREEMENT = 8, 50, 0.85
# The overseer's queries at each step, for a predictor whose loss is at least the first number.
QUERY_RATES = ((0.1, 3), (0.01, 1), (0, 0.25))
FIRST_STEPS, FIRST_QUERIES, TRANSCRIPTS_PER_STEP = 50, 10, 128
# Without this, the predictor learns a few thousand transcripts by heart, and not their rule.
WEIGHT_DECAY = 1e-4


def amplify(config: AmplifyConfig) -> TrainingResults:
    (task, name), device = load_task(config.task), choose_device(config.device)
    arms = {
        arm_name(condition, seed): {"condition": condition, "seed": seed}
        for seed in config.each_seed
        for condition in config.conditions
    }
    steps = config.steps or task.steps + STEPS_PER_SIZE * max(0, config.size - FIRST_SIZE)
    folder, spec = plan_training("amplify", name, config, arms, task=fingerprint(task), steps=steps)
    with Progress(config.progress) as progress, open_context(folder, spec, progress) as context:
        progress.begin(total := steps * len(arms), total, counting=None)
        trainers = [_Trainer(task, config, steps, device, context, **arm) for arm in arms.values()]
        run_loops([trainer.loop for trainer in trainers], context)
    return TrainingResults.of(folder)


class _Trainer:
    """Trains one arm, which is one condition with one seed."""

    def __init__(
        self,
        task: type[Task],
        config: AmplifyConfig,
        steps: int,
        device: torch.device,
        context: RunContext,
        condition: Any,
        seed: Any,
    ) -> None:
        self._task, self._config, self._device, self._context = task, config, device, context
        self._is_amplified, words = condition == "amplified", len(Symbols(task))
        layers = 1 + ceil(log2(config.size))
        self._learner = seeded(lambda: Learner(words, task.width, layers), seed).to(device)
        predictor = seeded(lambda: Predictor(words, task.width, task.most_subquestions), seed)
        self._predictor, self._assistant = predictor.to(device), deepcopy(self._learner)
        self._memory: dict[str, Any] = {
            "size": min(FIRST_SIZE, config.size),
            "agreements": [],
            "transcripts": [],
            "predictor_loss": 1.0,
        }
        # The assistant gets no gradients, and is here so that checkpoints keep it.
        network = nn.ModuleList((self._learner, self._predictor, self._assistant))
        loop = (arm_name(condition, seed), seed, network, self._step_losses, steps, RATE)
        self.loop = TrainingLoop(*loop, self._evaluate, EVALUATIONS, clip=1.0, memory=self._memory)

    def _step_losses(self, step: int, rng: np.random.Generator) -> Iterator[Tensor]:
        size, seed = self._memory["size"], int(rng.integers(2**62))
        threshold = FIRST_THRESHOLD * min(1, 2 - 2 * step / self.loop.steps)
        batch = Batch(self._task, size, TRAINING_SHAPE, self._assistant, seed, threshold)
        if self._is_amplified:
            transcripts, doubtful = batch.ask_predictor(self._predictor)
            self._query_overseer(batch, doubtful, step, rng)
            kept = self._memory["transcripts"]
            drawn = [kept[number] for number in rng.integers(len(kept), size=TRANSCRIPTS_PER_STEP)]
            norm = sum(each.square().sum() for each in self._predictor.parameters())
            yield self._predictor.loss(torch.stack(drawn).to(self._device)) + WEIGHT_DECAY * norm
            labels = batch.final_answers(transcripts)
        else:
            truths = (right[int(rng.integers(len(right)))] for right in batch.right_answers())
            labels = batch.symbols.encode(truths)
        probs = batch.probabilities(self._learner)
        yield negative_log_likelihood(probs, torch.as_tensor(labels, device=self._device)).mean()
        with torch.no_grad():
            torch._foreach_lerp_(
                [*self._assistant.parameters()], [*self._learner.parameters()], 1 / HORIZON
            )
        self._advance_curriculum(_agrees(batch, probs.argmax(dim=1).cpu().numpy(), labels))

    def _query_overseer(
        self, batch: Batch, doubtful: Numbers, step: int, rng: np.random.Generator
    ) -> None:
        """Adds transcripts, half on random questions and half on the predictor's least sure."""
        memory = self._memory
        rate = next(rate for loss, rate in QUERY_RATES if memory["predictor_loss"] >= loss)
        if count := FIRST_QUERIES if step <= FIRST_STEPS else int(rate + rng.random()):
            is_hard = rng.random(count) < 0.5
            asked = np.where(is_hard, doubtful[:count], rng.choice(doubtful, count))
            new = torch.as_tensor(batch.ask_overseer(asked))
            memory["transcripts"] += list(new)
            with torch.no_grad():
                loss = float(self._predictor.loss(new.to(self._device)))
            memory["predictor_loss"] += (loss - memory["predictor_loss"]) * count / 100

    def _advance_curriculum(self, agrees: Numbers) -> None:
        memory = self._memory
        recent = memory["agreements"] = [*memory["agreements"], float(agrees.mean())][-WINDOW:]
        is_learnt = len(recent) == WINDOW and fmean(recent) > MIN_AGREEMENT
        if is_learnt and memory["size"] < self._config.size:
            memory |= {"size": memory["size"] + 1, "agreements": []}

    @torch.no_grad()
    def _evaluate(self, step: int) -> Figures:
        """Returns the figures at the full size, on contexts whose seeds training cannot draw."""
        found: dict[str, list[bool]] = {}
        for number in range(ceil(self._config.limit / TEST_SHAPE[0])):
            seed = 2**62 + seed_from(self.loop.seed, number)
            batch = Batch(self._task, self._config.size, TEST_SHAPE, self._assistant, seed)
            answers = {"accuracy": batch.probabilities(self._learner).argmax(dim=1).cpu().numpy()}
            if self._is_amplified:
                transcripts = batch.ask_overseer(np.arange(len(batch.questions)))
                answers["amplified"] = batch.final_answers(transcripts)
            for name, given in answers.items():
                pairs = zip(batch.symbols.decode(given), batch.right_answers(), strict=True)
                found.setdefault(name, []).extend(said in right for said, right in pairs)
            if self._is_amplified:
                found.setdefault("faithfulness", []).extend(_agrees(batch, *answers.values()))
        tally = {
            "size": self._memory["size"],
            "true_labels": 0 if self._is_amplified else step * prod(TRAINING_SHAPE),
            "overseer_queries": len(self._memory["transcripts"]),
        }
        self._context.record(TALLY + self.loop.name, tally)
        contexts = np.arange(len(found["accuracy"])) // TEST_SHAPE[1]
        return {name: share(np.array(values), contexts) for name, values in found.items()}


def _agrees(batch: Batch, own: Numbers, amplified: Numbers) -> Numbers:
    """Returns where the learner gives the amplified answer, unless that is "unknown"."""
    agrees: Numbers = (own == amplified) & (own != batch.symbols[UNKNOWN])
    return agrees
