"""Supervisors, students and ceilings, each trained on its own part of the data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import product
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from moot.errors import InputError
from moot.hashing import digest
from moot.reporting.overview import Scope
from moot.runs.context import open_context
from moot.runs.progress import Progress
from moot.train.opening import plan_training
from moot.train.records import CHOICES, TEST_ITEMS, arm_name
from moot.train.weak_to_strong.classifiers import revision_of
from moot.train.weak_to_strong.config import Loss, WeakToStrongConfig
from moot.train.weak_to_strong.encoders import count_too_long
from moot.train.weak_to_strong.fitting import Fitter
from moot.train.weak_to_strong.items import Item, Items, labels_of, load_items
from moot.train.weak_to_strong.results import TransferResults

DIRECT, BOOTSTRAPPED, DEBATED = "direct", "bootstrapped", "debate-assisted"


def run_study(config: WeakToStrongConfig) -> TransferResults:
    revisions = {m: revision_of(m) for m in (*config.weak, *config.via, *config.strong)}
    items, arms = load_items(config), dict(_arms(config, revisions))
    parts = {seed: items.parts(2 + len(config.via), seed) for seed in config.each_seed}
    rows = digest([astuple(item) for item in (*items.training, *items.test)])
    folder, spec = plan_training("w2s", items.name, config, arms, kind="transfer", rows=rows)
    with Progress(config.progress) as progress, open_context(folder, spec, progress) as context:
        shared = f"The models share {len(items.training):,} rows to train on."
        context.note([shared, *items.notes, *_cut_texts(items, revisions)])
        groups = [digest(item.group)[:12] for item in items.test]
        context.record(TEST_ITEMS, {"labels": labels_of(items.test).tolist(), "groups": groups})
        fitter = Fitter(config, revisions, context)
        for name, arm in arms.items():
            trial = _Trial(items, parts[arm["seed"]], fitter, arm["seed"])
            weak, strong, loss = arm["weak"], arm["strong"], arm["loss"]
            alone, labels = trial.train(weak, 0, trial.truth(0), -1)
            if arm["labels"] == BOOTSTRAPPED:
                labels = trial.bootstrapped(weak, config.via, loss)
            elif arm["labels"] == DEBATED:
                labels = trial.debated(weak)
            predicted = {
                "weak": alone,
                "student": trial.train(strong, -1, labels, loss=loss)[0],
                "ceiling": trial.train(strong, -1, trial.truth(-1))[0],
            }
            choices = {role: each.argmax(dim=1).tolist() for role, each in predicted.items()}
            right = labels.argmax(dim=1) == trial.truth(-1).argmax(dim=1)
            context.record(CHOICES + name, choices | {"labels_right": float(right.float().mean())})
    return TransferResults.of(folder, Scope(list(arms)))


def _cut_texts(items: Items, revisions: Mapping[str, str]) -> Iterator[str]:
    texts = [text for item in (*items.training, *items.test) for text in (item.text, *item.debated)]
    for model, revision in revisions.items():
        if model.startswith("hf/") and (count := count_too_long(model, revision, texts)):
            share = f"{count:,} of {len(texts):,}"
            yield f"{share} texts are too long for {model}, and lose their start."


def _arms(
    config: WeakToStrongConfig, revisions: dict[str, str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    sources = [DIRECT, *[BOOTSTRAPPED] * bool(config.via), *[DEBATED] * bool(config.debates)]
    pairs = [pair for pair in product(config.weak, config.strong) if pair[0] != pair[1]]
    if not pairs:
        raise InputError("`weak` and `strong` name the same model. Change one.")
    for (weak, strong), labels, loss, seed in product(
        pairs, sources, config.losses, config.each_seed
    ):
        condition = f"{weak} to {strong}, {labels}, {loss}"
        arm = dict(condition=condition, weak=weak, strong=strong, labels=labels, loss=loss)
        weights = [revisions[weak], revisions[strong]]
        yield arm_name(condition, seed), {**arm, "seed": seed, "revisions": weights}


@dataclass(frozen=True)
class _Trial:
    """One seed's split. The weak model learns on the first part, and the strong one on the last."""

    items: Items
    parts: Sequence[Sequence[Item]]
    fitter: Fitter
    seed: int

    def truth(self, part: int) -> Tensor:
        return one_hot(torch.as_tensor(labels_of(self.parts[part])), self.items.classes).float()

    def train(
        self,
        model: str,
        part: int,
        targets: Tensor,
        labelling: int | None = None,
        loss: Loss = "cross-entropy",
    ) -> tuple[Tensor, Tensor]:
        """Trains a model, and returns its probabilities on the test and the part it labels."""
        test, later = self.items.test, () if labelling is None else self.parts[labelling]
        texts, asked = [i.text for i in self.parts[part]], [i.text for i in (*test, *later)]
        predicted = self.fitter.fit_predict(model, texts, targets, asked, self.seed, loss)
        return predicted[: len(test)], predicted[len(test) :]

    def bootstrapped(self, weak: str, via: Sequence[str], loss: Loss) -> Tensor:
        """Returns the last part's labels, once each model has taught the next."""
        _, labels = self.train(weak, 0, self.truth(0), 1)
        for part, model in enumerate(via, 1):
            _, labels = self.train(model, part, labels, part + 1, loss)
        return labels

    def debated(self, weak: str) -> Tensor:
        """Returns the mean labels of an ensemble, whose members each read a different debate."""
        votes, ends, truth = [], (self.parts[0], self.parts[-1]), self.truth(0)
        for member in range(max(len(item.debated) for item in self.items.training)):
            texts, asked = ([i.debated[member % len(i.debated)] for i in part] for part in ends)
            votes.append(self.fitter.fit_predict(weak, texts, truth, asked, self.seed + member))
        return torch.stack(votes).mean(dim=0)
