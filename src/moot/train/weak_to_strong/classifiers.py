"""The classifiers: probes on TF-IDF or on frozen features, and models that are tuned."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor, nn

from moot import checkpoints
from moot.errors import InputError
from moot.hashing import digest, text_digest
from moot.models.local.batches import by_length
from moot.models.local.checkpoint import resolve_revision
from moot.runs.context import RunContext
from moot.train.loop import checkpoint_of
from moot.train.weak_to_strong.config import TFIDF
from moot.train.weak_to_strong.encoders import Encoder

BATCH_TOKENS, TEXTS_PER_FILE = 2048, 512
LORA_RANK = 8


def revision_of(name: str) -> str:
    if name == TFIDF:
        return name
    if not name.startswith("hf/"):
        raise InputError(
            f"{name} cannot be trained here. Give {TFIDF}, or hf/NAME for a hub model."
        )
    return resolve_revision(name.removeprefix("hf/"), None, must_write=False)


class Classifier(nn.Module):
    """A model that is made for a list of texts, and returns logits for some of their indices."""

    epochs, batch, rate, decay = 30, 128, 0.1, 0.5

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.head = nn.Linear(width, classes)
        for weights in self.head.parameters():
            nn.init.zeros_(weights)


class TfidfProbe(Classifier):
    """A linear model on TF-IDF, whose vocabulary comes from the first `known` texts."""

    def __init__(self, texts: Sequence[str], known: int, classes: int) -> None:
        vectoriser = TfidfVectorizer(sublinear_tf=True, max_features=100_000, dtype=np.float32)
        try:
            self._rows = vectoriser.fit(texts[:known]).transform(texts)
        except ValueError:
            raise InputError("tfidf finds no words in these texts. Use an hf/ model.") from None
        super().__init__(self._rows.shape[1], classes)

    def forward(self, indices: Any) -> Tensor:
        rows = self._rows[indices]
        words, starts = (torch.as_tensor(each).long() for each in (rows.indices, rows.indptr[:-1]))
        weights = torch.as_tensor(rows.data)
        sums = nn.functional.embedding_bag(
            words, self.head.weight.T, starts, mode="sum", per_sample_weights=weights
        )
        return sums + self.head.bias


class Probe(Classifier):
    """A linear model on features, standardised by the first `known` rows to a norm of about 1."""

    def __init__(self, features: Tensor, known: int, classes: int) -> None:
        super().__init__(features.shape[1], classes)
        spread, centre = torch.std_mean(features[:known], dim=0)
        self._features = (features - centre) / (spread + 1e-6) / features.shape[1] ** 0.5

    def forward(self, indices: Any) -> Tensor:
        logits: Tensor = self.head(self._features[indices])
        return logits


class FineTuned(Classifier):
    """A hub model that is fine-tuned, whole or with LoRA, under a linear layer."""

    epochs, batch, decay = 2, 32, 0.0

    def __init__(self, encoder: Encoder, texts: Sequence[str], classes: int, lora: bool) -> None:
        super().__init__(encoder.width, classes)
        self.encoder, self._tokens = encoder, encoder.tokens(texts)
        self.rate = 1e-3 if lora else 5e-5
        if lora:
            from peft import LoraConfig, inject_adapter_in_model

            adapter = LoraConfig(r=LORA_RANK, lora_alpha=2 * LORA_RANK, target_modules="all-linear")
            with warnings.catch_warnings(action="ignore"):  # PEFT warns of its own settings
                inject_adapter_in_model(adapter, encoder.body)

    def forward(self, indices: Any) -> Tensor:
        logits: Tensor = self.head(self.encoder([self._tokens[n] for n in indices]).cpu())
        return logits


class FeatureCache:
    """A frozen model's vectors, kept with the run so that it reads each text once."""

    def __init__(self, name: str, revision: str, device: torch.device, context: RunContext) -> None:
        self._source, self._context = (name, revision, device), context
        self._prefix = f"features {digest(name, revision)[:8]}"
        self._known: dict[str, Tensor] = {}
        first = checkpoint_of(context.folder, self._prefix)
        for path in sorted(first.parent.glob(f"{first.stem}-*.pt")):
            self._known.update(zip(*checkpoints.load(path), strict=True))

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(*self._source)

    @torch.no_grad()
    def of(self, texts: Sequence[str]) -> Tensor:
        keys = {text: text_digest(text) for text in texts}
        new = sorted((text for text, key in keys.items() if key not in self._known), key=len)
        if new:
            self._context.progress.say(f"{self._source[0]} is reading {len(new):,} texts...")
            self._context.progress.begin(len(new), len(new), counting=None)
        for start in range(0, len(new), TEXTS_PER_FILE):
            tokens, read, vectors = (
                self._encoder.tokens(new[start : start + TEXTS_PER_FILE]),
                [],
                [],
            )
            for batch in by_length(tokens, BATCH_TOKENS):
                vectors.append(self._encoder([tokens[n] for n in batch]).cpu())
                read += [keys[new[start + n]] for n in batch]
                self._context.progress.advance(len(batch))
            path = checkpoint_of(self._context.folder, f"{self._prefix} {digest(read)[:8]}")
            checkpoints.save((read, matrix := torch.cat(vectors)), path)
            self._known.update(zip(read, matrix, strict=True))
        return torch.stack([self._known[keys[text]] for text in texts])
