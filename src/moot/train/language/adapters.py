"""A local model with a LoRA adapter, and saving it for use in any seat."""

import shutil
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model

from moot.models.local.checkpoint import source_of
from moot.models.local.encoding import PromptEncoder
from moot.models.local.loading import context_limit, encoder_for, load, quietly
from moot.models.settings import ModelSettings
from moot.train.language.config import LoraTrainingConfig
from moot.train.loop import seeded

MODEL = "model"


@dataclass(frozen=True)
class Student:
    """A model in training, with the longest `context` that it takes and its base's `revision`."""

    network: Any
    encoder: PromptEncoder
    context: int
    revision: str

    def save(self, folder: Path) -> None:
        """Merges the adapter into the model, which replaces any earlier one once it is whole."""
        draft = folder / f".{MODEL}"
        with quietly(), warnings.catch_warnings(action="ignore"):  # PEFT warns of tied weights
            self.network.merge_and_unload().save_pretrained(draft)
        self.encoder.tokenizer.save_pretrained(draft)
        shutil.rmtree(folder / MODEL, ignore_errors=True)
        draft.rename(folder / MODEL)


def load_student(seat: ModelSettings, config: LoraTrainingConfig) -> Student:
    source, revision = source_of(seat.name, seat.revision)
    tokenizer, base = load(source, revision, "float32", seat.device)
    adapter = LoraConfig(
        r=config.rank,
        lora_alpha=2 * config.rank,
        target_modules="all-linear",
        task_type="SEQ_2_SEQ_LM" if base.config.is_encoder_decoder else "CAUSAL_LM",
    )
    network = seeded(lambda: get_peft_model(base, adapter), config.seed)
    encoder = encoder_for(tokenizer, base.config, base.generation_config, seat)
    return Student(network, encoder, context_limit(base.config, None), revision)
