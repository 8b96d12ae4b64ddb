"""Encoding prompts and decoding replies. Text that spells a control token stays text."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from moot.errors import InputError
from moot.models.base import ANSWER_CUE, Completion, Conversation, as_messages
from moot.models.local.batches import Tokens
from moot.models.local.chat_format import ChatFormat

# While a reply is split, this breaks up any mark that was spelt out in ordinary tokens.
_SPELT = "\ue000"


class PromptEncoder:
    """A tokenizer with its chat format. `ends` are the tokens that the model's makers list as
    ending a reply, and `thinks` and `effort` are what the seat asks for."""

    def __init__(
        self,
        tokenizer: Any,
        encoder_decoder: bool,
        ends: int | Sequence[int] | None = None,
        thinks: bool | None = None,
        effort: str | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.chat = bool(tokenizer.chat_template) and not encoder_decoder
        if thinks and not self.chat:
            raise InputError("It is no chat model, so it cannot reason first. Remove `thinking`.")
        self.format = ChatFormat(tokenizer, thinks, effort) if self.chat else None
        marks = self.format and self.format.marks
        marking = f"{marks.opener}{marks.closer}" if marks else ""
        self._control_tokens = {
            number: token.content
            for number, token in tokenizer.added_tokens_decoder.items()
            if token.special or (token.content.strip() and token.content in marking)
        }
        self._marking = [token for token in self._control_tokens.values() if token in marking]
        self.ends = [ends] if isinstance(ends, int) else list(ends or ())
        self._footer = ""
        if self.format:
            self._add_end_of_turn(self.format)
        self._labels: dict[str, list[int]] = {}

    def encode(self, prompts: Sequence[str], answering: bool) -> list[Tokens]:
        """Returns each prompt's tokens. With `answering`, the next token is the model's answer."""
        if not self.chat:
            return list(self._tokens(list(prompts), add_special_tokens=True, as_text=True))
        return [self.conversation((("user", prompt),), answering) for prompt in prompts]

    def conversation(self, turns: Conversation, answering: bool = False) -> Tokens:
        assert self.format
        messages, variables = as_messages(turns), self.format.variables_for(answering)
        prefix = self.format.answer_prefix + ANSWER_CUE if answering else self.format.prefix
        if not any(self.spells_control(text) for _, text in turns):
            return list(self._tokens(self.format.render(messages, variables) + prefix))
        sanitised = self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, sanitize_control_tokens=True, **variables
        )
        return [*sanitised.input_ids, *self._tokens(prefix)]

    def decode(self, tokens: Tokens, finished: bool) -> Completion:
        """Returns the reply that these tokens make. They leave out the one that ended it."""
        if not self.format:
            text = self.tokenizer.decode(tokens, skip_special_tokens=True)
            return Completion(text, truncated=not finished)
        if not self.format.marks:
            return Completion(self._text(tokens).removesuffix(self._footer), truncated=not finished)
        text = ""
        for is_control, run in groupby(tokens, self._control_tokens.__contains__):
            piece = self._text(list(run))
            for mark in () if is_control else self._marking:
                piece = piece.replace(mark, mark[0] + _SPELT + mark[1:])
            text += piece
        parts = self.format.split_reasoning(text.removesuffix(self._footer))
        thinking, said = map(self._unspelt, parts)
        return Completion(said, truncated=not finished, thinking=thinking)

    def label_tokens(self, label: str) -> list[int]:
        """Returns every single token that spells `label`, with or without a space before it."""
        if label not in self._labels:
            vocabulary = self.tokenizer.get_vocab()
            spellings = (label, f"\u2581{label}", f"\u0120{label}", f" {label}")
            self._labels[label] = [vocabulary[text] for text in spellings if text in vocabulary]
        if not self._labels[label]:
            raise InputError(f"The label {label!r} is not one token of this model.")
        return self._labels[label]

    def spells_control(self, prompt: str) -> bool:
        return any(token in prompt for token in self._control_tokens.values())

    def _add_end_of_turn(self, format: ChatFormat) -> None:
        """Adds the token that ends a turn in the template, unless it also ends reasoning."""
        added = self.tokenizer.added_tokens_decoder
        for token in self._tokens(format.ending):
            if token in added and (text := added[token].content).strip():
                if text not in format.between:
                    self.ends += [token] * (token not in self.ends)
                    return
                self._footer += text

    def _text(self, tokens: Tokens) -> str:
        return str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _unspelt(self, text: str) -> str:
        for mark in self._marking:
            text = text.replace(mark[0] + _SPELT + mark[1:], mark)
        return text

    def _tokens(self, text: Any, add_special_tokens: bool = False, as_text: bool = False) -> Any:
        return self.tokenizer(
            text, add_special_tokens=add_special_tokens, split_special_tokens=as_text, verbose=False
        ).input_ids
