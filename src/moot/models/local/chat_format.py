"""Learning from a model's chat template and parser how it marks reasoning and ends its turn.

The template is asked to write out a made-up turn, and the marks are read from around its parts.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from jinja2 import TemplateError

from moot.errors import InputError
from moot.models.reasoning import KNOWN_MARKS, Marks

_ASKED, _THOUGHT, _SAID = "moot-asked", "moot-thought", "moot-said"
_QUESTION = {"role": "user", "content": _ASKED}
# Templates differ in what they call a message's reasoning, and the switch for it.
_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_ON, _OFF = ({"enable_thinking": on, "thinking": on} for on in (True, False))
_LAST_TAG = re.compile(r"[<\[][^<>\[\]]+[>\]](?=\s*\Z)")


class ChatFormat:
    """A model's chat format, with the reasoning that a seat asks for or else the template's own.

    Attributes:
        ending: What the template writes after an answer.
        between: What it writes between the reasoning and the answer, if it writes both.
        prefix: What is added to a prompt if the template has no way to turn reasoning off.
        reasons: Whether the model is known to reason with these settings.
        may_reason: Whether it reasons, or has marks for reasoning and no switch.
    """

    def __init__(
        self, tokenizer: Any, thinks: bool | None = None, effort: str | None = None
    ) -> None:
        self._tokenizer = tokenizer
        self.variables: dict[str, Any] = {None: {}, True: _ON, False: _OFF}[thinks].copy()
        plain = self._after_question(_OFF, {"content": _SAID})
        self.ending = plain.partition(_SAID)[2].strip()
        self._reasoned = self._after_question(
            _ON, {"content": _SAID, **dict.fromkeys(_REASONING_FIELDS, _THOUGHT)}
        )
        self.between = self._reasoned.partition(_THOUGHT)[2].partition(_SAID)[0].strip()
        self.marks = next(self._marks(plain), None)
        self.answer_prefix = self._answer_prefix(plain)
        if thinks and effort:
            self._choose_effort(effort)
        self.prefix = self.answer_prefix if thinks is False else ""
        opening = self._after_question(self.variables) + self.prefix
        self.begins_reasoning = self._leaves_open(opening)
        on, off, used = (self.render([_QUESTION], each) for each in (_ON, _OFF, self.variables))
        self.reasons = self.begins_reasoning or (on != off and used != off)
        self.may_reason = self.reasons or bool(self.marks and on == off and thinks is None)
        if thinks and not self.reasons:
            raise InputError("Its template has no way to turn reasoning on. Remove `thinking`.")

    def render(self, messages: Sequence[Mapping[str, str]], variables: Mapping[str, Any]) -> str:
        """Returns the messages as the model reads them, by default up to the start of its turn."""
        variables = {"add_generation_prompt": True, **variables}
        return str(self._tokenizer.apply_chat_template(messages, tokenize=False, **variables))

    def variables_for(self, answering: bool) -> Mapping[str, Any]:
        return _OFF if answering else self.variables

    def split_reasoning(self, reply: str) -> tuple[str, str]:
        """Returns the reasoning and the answer. Reasoning that is never closed takes all."""
        assert self.marks
        before, closed, said = reply.rpartition(self.marks.closer)
        if not closed and self.begins_reasoning:
            before, said = reply, ""
        said, _, unclosed = said.partition(self.marks.opener)
        # A channel's header and footer lie outside its text.
        before = before.removesuffix(self.between.removesuffix(self.marks.closer))
        pieces = (piece.strip() for piece in (*before.split(self.marks.opener), unclosed))
        return "\n".join(filter(None, pieces)), said.strip()

    def as_message(self, thinking: str | None, said: str) -> dict[str, str]:
        """Returns an assistant's message that the template writes out with its reasoning."""
        if not (thinking and self.marks):
            return {"role": "assistant", "content": said}
        if self.between:
            fields = dict.fromkeys(_REASONING_FIELDS, thinking)
            return {"role": "assistant", "content": said, **fields}
        inline = f"{self.marks.opener}\n{thinking}\n{self.marks.closer}\n{said}"
        return {"role": "assistant", "content": inline}

    def _after_question(self, variables: Mapping[str, Any], *answer: Mapping[str, str]) -> str:
        """Returns what the template writes after a question, or "" if it refuses the turn."""
        turns = [_QUESTION, *({"role": "assistant", **fields} for fields in answer)]
        with suppress(TemplateError, TypeError):
            text = self.render(turns, {"add_generation_prompt": not answer, **variables})
            return text.rpartition(_ASKED)[2]
        return ""

    def _marks(self, plain: str) -> Iterator[Marks]:
        """Yields the marks that each source suggests, from the surest source to the least sure."""
        opening = self._after_question(_ON).rstrip()
        before = self._reasoned.partition(_THOUGHT)[0]
        last_tag = "".join(_LAST_TAG.findall(opening))
        if self.between and before.startswith(opening):
            opener = before.removeprefix(opening).strip() or last_tag
            header = plain.partition(_SAID)[0].removeprefix(opening).strip()
            channels = header not in ("", self.between) and self.between.endswith(header)
            yield Marks(opener, header if channels else self.between, channels)

        tokens = self._tokenizer.get_added_vocab()
        fields = (getattr(self._tokenizer, "response_template", None) or {}).get("fields", {})
        for field in (fields[name] for name in _REASONING_FIELDS if "open" in fields.get(name, ())):
            pattern = field.get("close_pattern") or re.escape(str(field.get("close")))
            closers = (token for token in tokens if re.fullmatch(pattern, token))
            yield from (Marks(str(field["open"]).strip(), closer) for closer in closers)

        source = self._tokenizer.get_chat_template()
        switched_off = self._after_question(_OFF)
        closed_empty = re.findall(r"(<([\w:]+)>)\s*</\2>\s*\Z", switched_off)
        for tag in filter(None, (*(found for found, _ in closed_empty), last_tag)):
            closer = f"{tag[0]}/{tag[1:]}"
            in_every_answer = closer in plain.replace(switched_off, "")
            if (closer in source or closer in tokens) and not in_every_answer:
                yield Marks(tag, closer)
        for known in KNOWN_MARKS:
            if known.closer in source or known.closer in tokens or known.opener == last_tag:
                yield known

    def _leaves_open(self, opening: str) -> bool:
        if self.marks and self.marks.channels:
            return not opening.endswith(self.marks.closer)
        return bool(self.marks and opening.rstrip().endswith(self.marks.opener))

    def _answer_prefix(self, plain: str) -> str:
        """Returns what must follow a prompt with reasoning off, for the answer to come next."""
        opening = self._after_question(_OFF)
        if not (self.marks and self._leaves_open(opening)):
            return ""
        before = plain.partition(_SAID)[0]
        if before.startswith(opening):
            return before.removeprefix(opening)
        return f"\n{self.marks.closer}\n\n"

    def _choose_effort(self, effort: str) -> None:
        def rendered(level: str) -> str:
            with suppress(TemplateError):
                return self.render([_QUESTION], _ON | {"reasoning_effort": level})
            return ""

        if not rendered(effort) or len({rendered(e) for e in (effort, "low", "high", "max")}) == 1:
            raise InputError(f"Its template takes no effort of {effort!r}. Set `thinking` instead.")
        self.variables["reasoning_effort"] = effort
