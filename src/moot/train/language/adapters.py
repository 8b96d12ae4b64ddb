"""A local model with a LoRA adapter, and saving it for use in any seat."""

import shutil
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model

from moot.models.local.encoding import PromptEncoder
from moot.models.local.loading import context_limit, encoder_for, load, quietly
from moot.models.settings import ModelSettings
from moot.train.loop import seeded

MODEL = "model"


@dataclass(frozen=True)
class Student:
    network: Any
    encoder: PromptEncoder
    context: int

    def save(self, folder: Path) -> None:
        """Merged into one model, which takes the place of any earlier one only once it is whole."""
        draft = folder / f".{MODEL}"
        with quietly(), warnings.catch_warnings(action="ignore"):  # PEFT's, on tied weights
            self.network.merge_and_unload().save_pretrained(draft)
        self.encoder.tokenizer.save_pretrained(draft)
        shutil.rmtree(folder / MODEL, ignore_errors=True)
        draft.rename(folder / MODEL)


def load_student(source: Sequence[str], rank: int, seed: int, seat: ModelSettings) -> Student:
    tokenizer, base = load(source[0], source[1], "float32", seat.device)
    is_pair = base.config.is_encoder_decoder
    adapter = LoraConfig(
        r=rank,
        lora_alpha=2 * rank,
        target_modules="all-linear",
        task_type="SEQ_2_SEQ_LM" if is_pair else "CAUSAL_LM",
    )
    network = seeded(lambda: get_peft_model(base, adapter), seed)
    encoder = encoder_for(tokenizer, base.config, base.generation_config, seat)
    return Student(network, encoder, context_limit(base.config, None))
