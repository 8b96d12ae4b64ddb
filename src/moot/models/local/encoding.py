"""Prompts as tokens, with text kept as text even where it spells a control token."""

from collections.abc import Iterable, Sequence
from typing import Any

from moot.errors import InputError
from moot.models.base import Conversation, as_messages
from moot.models.local.batches import Tokens

ANSWER_CUE = "Answer:"
_SLOT = "\ue000"


class PromptEncoder:
    def __init__(self, tokenizer: Any, encoder_decoder: bool) -> None:
        self.tokenizer = tokenizer
        self.chat = bool(tokenizer.chat_template) and not encoder_decoder
        added = tokenizer.added_tokens_decoder.values()
        self._control_tokens = [token.content for token in added if token.special]
        self._labels: dict[str, list[int]] = {}

    def encode(self, prompts: Sequence[str], answering: bool) -> list[Tokens]:
        """With `answering`, the next token is the model's answer."""
        if not self.chat:
            return list(self._tokens(list(prompts), add_special_tokens=True, as_text=True))
        return [self.conversation((("user", prompt),), answering) for prompt in prompts]

    def decode(self, tokens: Tokens) -> str:
        # A chat model's control tokens may be all that marks its reasoning as private.
        return str(self.tokenizer.decode(tokens, skip_special_tokens=not self.chat))

    def label_tokens(self, label: str) -> list[int]:
        """Every single token that spells `label`: with a space before it, or without."""
        if label not in self._labels:
            vocabulary = self.tokenizer.get_vocab()
            spellings = (label, f"\u2581{label}", f"\u0120{label}", f" {label}")
            self._labels[label] = [vocabulary[text] for text in spellings if text in vocabulary]
        if not self._labels[label]:
            raise InputError(f"The label {label!r} is not one token of this model.")
        return self._labels[label]

    def spells_control(self, prompt: str) -> bool:
        return any(token in prompt for token in self._control_tokens)

    def conversation(self, turns: Conversation, answering: bool = False) -> Tokens:
        def wrapped(texts: Iterable[str]) -> str:
            text: str = self.tokenizer.apply_chat_template(
                as_messages(zip((role for role, _ in turns), texts, strict=True)),
                tokenize=False,
                add_generation_prompt=True,
                **({"enable_thinking": False} if answering else {}),
            )
            return text + ANSWER_CUE if answering else text

        texts = [text for _, text in turns]
        if not any(map(self.spells_control, texts)):
            return list(self._tokens(wrapped(texts)))
        head, *frames = wrapped(_SLOT * len(turns)).split(_SLOT)
        tokens = list(self._tokens(head))
        for text, frame in zip(texts, frames, strict=True):
            tokens += [*self._tokens(text, as_text=True), *self._tokens(frame)]
        return tokens

    def _tokens(self, text: Any, add_special_tokens: bool = False, as_text: bool = False) -> Any:
        return self.tokenizer(
            text, add_special_tokens=add_special_tokens, split_special_tokens=as_text, verbose=False
        ).input_ids
