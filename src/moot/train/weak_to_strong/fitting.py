"""Training each classifier once, and keeping its predictions with the run."""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor

from moot import checkpoints
from moot.hashing import digest
from moot.models.local.loading import choose_device
from moot.runs.context import RunContext
from moot.train.loop import TrainingLoop, checkpoint_of, run_loop, seeded
from moot.train.weak_to_strong.classifiers import (
    Classifier,
    FeatureCache,
    FineTuned,
    Probe,
    TfidfProbe,
)
from moot.train.weak_to_strong.config import TFIDF, Loss, WeakToStrongConfig
from moot.train.weak_to_strong.encoders import Encoder
from moot.train.weak_to_strong.losses import loss_of

VALIDATION_SHARE, CHECKS, MIN_STEPS = 0.1, 4, 20


class Fitter:
    def __init__(
        self, config: WeakToStrongConfig, revisions: Mapping[str, str], context: RunContext
    ) -> None:
        self._config, self._revisions, self._context = config, revisions, context
        self._device, self._features = choose_device(config.device), dict[str, FeatureCache]()

    def fit_predict(
        self,
        model: str,
        texts: Sequence[str],
        targets: Tensor,
        asked: Sequence[str],
        seed: int,
        loss: Loss = "cross-entropy",
    ) -> Tensor:
        """Trains `model` on `texts` and `targets`, and returns its probabilities for `asked`."""
        key = digest(self._revisions[model], texts, targets.tolist(), asked, seed, loss)[:16]
        if not (path := checkpoint_of(self._context.folder, f"chances {key}")).exists():
            network = self._classifier(model, [*texts, *asked], len(texts), targets.shape[1], seed)
            self._train(network, targets, name := f"fitting {key}", seed, loss)
            checkpoints.save(_predict(network, np.arange(len(asked)) + len(texts)), path)
            checkpoint_of(self._context.folder, name).unlink()
        probabilities: Tensor = checkpoints.load(path)
        return probabilities

    def _classifier(
        self, model: str, texts: Sequence[str], known: int, classes: int, seed: int
    ) -> Classifier:
        source, tune = (model, self._revisions[model], self._device), self._config.tune
        if model == TFIDF:
            return TfidfProbe(texts, known, classes)
        if tune != "probe":
            return seeded(lambda: FineTuned(Encoder(*source), texts, classes, tune == "lora"), seed)
        if model not in self._features:
            self._features[model] = FeatureCache(*source, self._context)
        return Probe(self._features[model].of(texts), known, classes)

    def _train(
        self, network: Classifier, targets: Tensor, name: str, seed: int, loss: Loss
    ) -> None:
        """Trains the network, and keeps the weights that best match the validation `targets`.

        A student's targets are weak labels, so no true label affects when it stops.
        """
        order = np.random.default_rng(seed).permutation(len(targets))
        validation, training = np.split(order, [ceil(VALIDATION_SHARE * len(order))])
        batches, epochs = ceil(len(training) / network.batch), self._config.epochs or network.epochs
        steps, best = max(MIN_STEPS, epochs * batches), dict[str, Any](agreement=-1.0)

        def step_losses(step: int, _: np.random.Generator) -> Iterator[Tensor]:
            epoch, number = divmod(step - 1, batches)
            rows = np.random.default_rng([seed, epoch, 1]).permutation(training)[number::batches]
            penalty = network.decay * network.head.weight.square().sum() / len(training)
            yield loss_of(loss, network(rows), targets[rows], (step - 1) / steps) + penalty
            if step in {steps * check // CHECKS for check in range(1, CHECKS + 1)}:
                choices = _predict(network, validation).argmax(dim=1)
                if (agreement := float(targets[validation, choices].mean())) >= best["agreement"]:
                    trained = (pair for pair in network.named_parameters() if pair[1].requires_grad)
                    weights = {key: weight.data.clone() for key, weight in trained}
                    best.update(agreement=agreement, weights=weights)

        self._context.progress.begin(steps, steps, counting=None)
        rate = self._config.rate if isinstance(network, FineTuned) else None
        loop = (name, seed, network, step_losses, steps, rate or network.rate)
        run_loop(TrainingLoop(*loop, evaluations=CHECKS, memory=best), self._context)
        network.load_state_dict(best["weights"], strict=False)


@torch.no_grad()
def _predict(network: Classifier, indices: Any) -> Tensor:
    batches = np.array_split(indices, ceil(len(indices) / network.batch))
    return torch.cat([network(batch) for batch in batches]).softmax(dim=1)
