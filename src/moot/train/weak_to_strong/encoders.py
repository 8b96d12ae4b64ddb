"""Any hub model, as a function from texts to vectors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoTokenizer

from moot.models.local.batches import Tokens
from moot.models.local.loading import context_limit, load_body, quietly

# RoBERTa and similar models declare two positions that they cannot use.
_UNUSABLE_POSITIONS = 2


class Encoder(nn.Module):
    """Turns each text into one vector.

    An encoder gives its mean state, and a decoder its mean and last states. An encoder-decoder
    gives the state from which it would begin its answer.
    """

    def __init__(self, name: str, revision: str, device: torch.device) -> None:
        super().__init__()
        self.tokenizer, self.body = load_body(name.removeprefix("hf/"), revision)
        self.tokenizer.truncation_side = "left"  # a prompt ends in its question
        self._config, self.device = self.body.to(device).config, device
        self._context = context_limit(self._config, None) - _UNUSABLE_POSITIONS
        names = " ".join(self._config.architectures or ())
        self._is_causal = "CausalLM" in names or "LMHead" in names
        self.width: int = self._config.hidden_size * (1 + self._is_causal)

    def tokens(self, texts: Sequence[str]) -> list[Tokens]:
        encoded = self.tokenizer(list(texts), truncation=True, max_length=self._context)
        return [ids or [self.tokenizer.pad_token_id or 0] for ids in encoded.input_ids]

    def forward(self, texts: Sequence[Tokens]) -> Tensor:
        rows = [torch.tensor(text, device=self.device) for text in texts]
        ids = pad_sequence(rows, batch_first=True, padding_value=self.tokenizer.pad_token_id or 0)
        mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        more: dict[str, Any] = {}
        if self._config.is_encoder_decoder:
            start = self._config.decoder_start_token_id
            more["decoder_input_ids"] = torch.full_like(ids[:, :1], start)
        states: Tensor = self.body(input_ids=ids, attention_mask=mask, **more).last_hidden_state
        if more:
            return states[:, 0]
        lengths = mask.sum(dim=1)
        mean = (states * mask[..., None]).sum(dim=1) / lengths[:, None]
        last = states[range(len(rows)), lengths - 1]
        return torch.cat((mean, last), dim=1) if self._is_causal else mean


def count_too_long(name: str, revision: str, texts: Sequence[str]) -> int:
    """Returns how many of the texts lose their beginning to this model's limit."""
    source, pinned = name.removeprefix("hf/"), {"revision": revision, "trust_remote_code": False}
    with quietly():
        limit = context_limit(AutoConfig.from_pretrained(source, **pinned), None)
        encoded = AutoTokenizer.from_pretrained(source, **pinned)(list(texts), verbose=False)
    return sum(len(tokens) > limit - _UNUSABLE_POSITIONS for tokens in encoded.input_ids)
