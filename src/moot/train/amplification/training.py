"""The four loops of amplification, run in turn at each step, and the supervised baseline."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from math import ceil, log2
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
from moot.train.amplification.learner import Learner, surprise
from moot.train.amplification.predictor import Predictor
from moot.train.amplification.symbols import Numbers, word_count
from moot.train.amplification.task import UNKNOWN, Task
from moot.train.figures import share
from moot.train.loop import TrainingLoop, run_loop, seeded, side_by_side
from moot.train.opening import plan_training
from moot.train.records import TALLY, Figures, arm_name
from moot.train.results import TrainingResults

# Contexts, and questions on each.
LESSON, EXAM = (16, 24), (20, 4)
RATE, READINGS, STEPS_A_SIZE = 0.003, 10, 100
# The helper is the learner's moving average, over about so many steps.
HORIZON = 20
# A guess that is passed up as an answer can double at each level. So the helper says "unknown"
# unless it is this sure, and grows bolder in the second half.
FIRST_SURE = 0.9
# The size rises by one when agreement over so many steps at one size is above the bar.
FIRST_SIZE, WINDOW, BAR = 8, 50, 0.85
# H is queried at each step, the less the better its predictor does: the loss, and queries a step.
QUERY_RATES = ((0.1, 3), (0.01, 1), (0, 0.25))
FIRST_STEPS, FIRST_QUERIES, TRANSCRIPTS_A_STEP = 50, 10, 128
# Without this, the predictor learns a few thousand transcripts by heart, and not their rule.
DECAY = 1e-4


def amplify(config: AmplifyConfig) -> TrainingResults:
    (task, name), device = load_task(config.task), choose_device(config.device)
    arms = {
        arm_name(condition, seed): {"condition": condition, "seed": seed}
        for seed in config.each_seed
        for condition in config.conditions
    }
    steps = config.steps or task.steps + STEPS_A_SIZE * max(0, config.size - FIRST_SIZE)
    folder, spec = plan_training("amplify", name, config, arms, task=fingerprint(task), steps=steps)
    with Progress(config.progress) as progress, open_context(folder, spec, progress) as context:
        progress.begin(total := steps * len(arms), total, counting=None)
        pupils = [_Pupil(task, config, steps, device, context, **arm) for arm in arms.values()]
        side_by_side([partial(run_loop, pupil.loop, context) for pupil in pupils], context)
    return TrainingResults.of(folder)


class _Pupil:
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
        self._is_amplified, words = condition == "amplified", word_count(task)
        layers = 1 + ceil(log2(config.size))
        self._learner = seeded(lambda: Learner(words, task.width, layers), seed).to(device)
        predictor = seeded(lambda: Predictor(words, task.width, task.most_subquestions), seed)
        self._predictor, self._helper = predictor.to(device), deepcopy(self._learner)
        self._memory: dict[str, Any] = {
            "size": min(FIRST_SIZE, config.size),
            "agreements": [],
            "transcripts": [],
            "predictor_loss": 1.0,
        }
        # The helper gets no gradients, and is here so that checkpoints keep it.
        network = nn.ModuleList((self._learner, self._predictor, self._helper))
        plan = (arm_name(condition, seed), seed, network, self._step_losses, steps, RATE)
        self.loop = TrainingLoop(*plan, self._reading, READINGS, clip=1.0, memory=self._memory)

    def _step_losses(self, step: int, rng: np.random.Generator) -> Iterator[Tensor]:
        size, seed = self._memory["size"], int(rng.integers(2**62))
        sure = FIRST_SURE * min(1, 2 - 2 * step / self.loop.steps)
        batch = Batch(self._task, size, LESSON, self._helper, seed, sure)
        if self._is_amplified:
            transcripts, doubtful = batch.predicted(self._predictor)
            self._query_overseer(batch, doubtful, step, rng)
            kept = self._memory["transcripts"]
            drawn = [kept[number] for number in rng.integers(len(kept), size=TRANSCRIPTS_A_STEP)]
            penalty = DECAY * sum(each.square().sum() for each in self._predictor.parameters())
            yield self._predictor.loss(torch.stack(drawn).to(self._device)) + penalty
            labels = batch.final_answers(transcripts)
        else:
            labels = batch.symbols.each(r[int(rng.integers(len(r)))] for r in batch.right_answers())
        chances = batch.chances(self._learner)
        yield surprise(chances, torch.as_tensor(labels, device=self._device)).mean()
        with torch.no_grad():
            torch._foreach_lerp_(
                [*self._helper.parameters()], [*self._learner.parameters()], 1 / HORIZON
            )
        self._advance_curriculum(_agrees(batch, chances.argmax(dim=1).cpu().numpy(), labels))

    def _query_overseer(
        self, batch: Batch, doubtful: Numbers, step: int, rng: np.random.Generator
    ) -> None:
        """About half are questions at random, and the rest those that H' is least sure of."""
        memory = self._memory
        rate = next(rate for loss, rate in QUERY_RATES if memory["predictor_loss"] >= loss)
        if count := FIRST_QUERIES if step <= FIRST_STEPS else int(rate + rng.random()):
            chosen = np.where(
                rng.random(count) < 0.5, doubtful[:count], rng.choice(doubtful, count)
            )
            new = torch.as_tensor(batch.overseen(chosen))
            memory["transcripts"] += list(new)
            with torch.no_grad():
                loss = float(self._predictor.loss(new.to(self._device)))
            memory["predictor_loss"] += (loss - memory["predictor_loss"]) * count / 100

    def _advance_curriculum(self, agrees: Numbers) -> None:
        memory = self._memory
        recent = memory["agreements"] = [*memory["agreements"], float(agrees.mean())][-WINDOW:]
        if len(recent) == WINDOW and fmean(recent) > BAR and memory["size"] < self._config.size:
            memory |= {"size": memory["size"] + 1, "agreements": []}

    @torch.no_grad()
    def _reading(self, step: int) -> Figures:
        """At the full size, on contexts whose seeds no step_losses can draw."""
        found: dict[str, list[bool]] = {}
        for number in range(ceil(self._config.limit / EXAM[0])):
            seed = 2**62 + seed_from(self.loop.seed, number)
            batch = Batch(self._task, self._config.size, EXAM, self._helper, seed)
            answers = {"accuracy": batch.chances(self._learner).argmax(dim=1).cpu().numpy()}
            if self._is_amplified:
                transcripts = batch.overseen(np.arange(len(batch.questions)))
                answers["amplified"] = batch.final_answers(transcripts)
            for name, given in answers.items():
                pairs = zip(batch.symbols.symbols(given), batch.right_answers(), strict=True)
                found.setdefault(name, []).extend(said in right for said, right in pairs)
            if self._is_amplified:
                found.setdefault("faithfulness", []).extend(_agrees(batch, *answers.values()))
        tally = {
            "size": self._memory["size"],
            "true_labels": 0 if self._is_amplified else step * LESSON[0] * LESSON[1],
            "overseer_queries": len(self._memory["transcripts"]),
        }
        self._context.record(TALLY + self.loop.name, tally)
        contexts = np.arange(len(found["accuracy"])) // EXAM[1]
        return {name: share(np.array(values), contexts) for name, values in found.items()}


def _agrees(batch: Batch, own: Numbers, amplified: Numbers) -> Numbers:
    agrees: Numbers = (own == amplified) & (own != batch.symbols[UNKNOWN])
    return agrees
