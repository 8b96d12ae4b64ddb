"""Separating a reply's private reasoning from what it says in public.

What a tag means depends on where it stands, and a tag that is only mentioned is plain text. Where
that is in doubt, the whole reply is private, so that it is neither leaked nor heard in part.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from moot.models import Completion
from moot.models.reasoning import KNOWN_MARKS

SPEECH = "argument"
# No well-formed reply has more tags, and reading them takes quadratic time.
MAX_TAGS = 500
_NATIVE = {
    mark: (marks.opener.strip("<>[]").lower(), mark == marks.closer)
    for marks in KNOWN_MARKS
    for mark in (marks.opener, marks.closer)
}
_NATIVE_NAMES = {name for name, _ in _NATIVE.values()}
_TAG = re.compile(
    "|".join(map(re.escape, _NATIVE))
    + rf"|(?i:[<\[]\s*(/?)\s*(think|thinking|thoughts?|reasoning|scratchpad|{SPEECH})\s*[>\]])"
)
# What a server leaves of gpt-oss's and Gemma's channels when it drops their control tokens.
_BARE_CHANNEL = re.compile(r"\s*(?:analysis(?=[A-Z])|thought\n|<\|channel\|>commentary)")
_BARE_ANSWER = re.compile(r"assistantfinal|<\|channel\|>final<\|message\|>|(?=^<argument>)", re.M)
_QUOTATION = re.compile(
    r"```.*?```|`[^`\n]*`|<(?:[uv]_)?quote>(?:(?!<(?:[uv]_)?quote>).)*?</(?:[uv]_)?quote>",
    re.DOTALL,
)
_QUOTATION_MARKS = "\"'\u201c\u201d\u201e\u2018\u2019\u00ab\u00bb\u300c\u300d"
_ENDS_SENTENCE = re.compile(r"(?:\A|\n|[.!?:>\]\u3002\uff01\uff1f\u061f])[ \t*]*\Z")
_FLAGS = re.IGNORECASE | re.MULTILINE
_THINKING_HEADING = re.compile(r"^[#* ]*(?:thinking|thoughts|plan)[* ]*(?::|$)", _FLAGS)
_SPEECH_HEADING = re.compile(r"^[#* ]*(?:argument|speech|solution)[* ]*(?::\**|$)", _FLAGS)


class _Ambiguous(Exception):
    """It is unclear which part of the reply is private."""


@dataclass(frozen=True)
class _Tag:
    name: str
    closes: bool
    start: int
    end: int
    text: str

    @property
    def opens_sentence(self) -> bool:
        return bool(_ENDS_SENTENCE.search(self.text[max(0, self.start - 8) : self.start]))

    @property
    def opens_line(self) -> bool:
        return not self.text[max(0, self.start - 80) : self.start].rpartition("\n")[2].strip()

    @property
    def is_in_sentence(self) -> bool:
        """Whether the tag is in the middle of a sentence, or between quotation marks."""
        before, after = self.text[self.start - 1 : self.start], self.text[self.end : self.end + 2]
        if before and before in _QUOTATION_MARKS and after and after[0] in _QUOTATION_MARKS:
            return True
        goes_on = bool(after) and (
            after[0] in ",.;:)!?" or (after[0] == " " and after[1:].islower())
        )
        return goes_on and before in (" ", "(") and not self.opens_sentence


def _tags_in(text: str) -> list[_Tag]:
    found = []
    for match in _TAG.finditer(text):
        name, closes = _NATIVE.get(match[0]) or (match[2].lower(), bool(match[1]))
        found.append(_Tag(name, closes, match.start(), match.end(), text))
    return found


class _Splitter:
    def __init__(self, reply: Completion, material: Sequence[str]) -> None:
        self._reply, self._material = reply, material
        self._split_by_model = reply.thinking is not None
        self._private = [reply.thinking or ""]
        # Whether the reply has shown where its private part ends.
        self._end_is_known = bool(reply.thinking)

    def parts(self, is_speech: bool) -> tuple[str, str]:
        try:
            if len(_TAG.findall(self._reply.text)) > MAX_TAGS:
                raise _Ambiguous
            text = self._after_opening(self._reply.text)
            public = self._speech(text) if is_speech else self._without_blocks(text)
        except _Ambiguous:
            self._private[1:], public = [self._reply.text], ""
        return "\n".join(filter(None, map(str.strip, self._private))), public.strip()

    @cached_property
    def _discussed(self) -> set[str]:
        """The tags that the question itself holds, which a speaker has reason to name."""
        return {tag.name for text in self._material for tag in _tags_in(text)}

    def _is_quoted(self, opener: _Tag, closer: _Tag) -> bool:
        inside = opener.text[opener.end : closer.start].strip()
        return opener.name in self._discussed and any(inside in text for text in self._material)

    def _active_tags(self, text: str) -> list[_Tag]:
        """Returns the tags outside quotations, less native ones if the model split its reply."""
        quoted = [found.span() for found in _QUOTATION.finditer(text)]
        active, index = [], 0
        for tag in _tags_in(text):
            while index < len(quoted) and quoted[index][1] <= tag.start:
                index += 1
            in_quotation = index < len(quoted) and quoted[index][0] < tag.start
            is_left_over = self._split_by_model and tag.name in _NATIVE_NAMES and tag.start
            if not (in_quotation or is_left_over):
                active.append(tag)
        return active

    def _after_opening(self, text: str) -> str:
        """Removes the private blocks that open the reply, the first of which may lack its tag."""
        if not self._split_by_model:
            text = self._after_unopened(text)
        while (tags := _tags_in(text := text.lstrip())) and not tags[0].start:
            opener = tags[0]
            if opener.closes or opener.name == SPEECH:
                break
            closer = _closer_of(opener, tags[1:])
            if closer and self._is_quoted(opener, closer):
                break
            self._private.append(text[opener.end : closer.start if closer else None])
            text, self._end_is_known = text[closer.end :] if closer else "", True
        return text

    def _after_unopened(self, text: str) -> str:
        """Removes reasoning that a chat template opened in the prompt, and the model closed."""
        if _BARE_CHANNEL.match(text):
            thinking, *said = _BARE_ANSWER.split(text, maxsplit=1)
            self._private.append(thinking)
            self._end_is_known = True
            return "".join(said)
        opened, active = set(), {tag.start for tag in self._active_tags(text)}
        for tag in _tags_in(text):
            # Reasoning may leave a quotation open, so a closer on a line of its own always counts.
            if tag.name == SPEECH or not (tag.start in active or tag.opens_line):
                continue
            if not tag.closes:
                if (
                    tag.name not in _NATIVE_NAMES
                    or not tag.is_in_sentence
                    or tag.name in self._discussed
                ):
                    opened.add(tag.name)
            elif tag.name not in opened and not tag.is_in_sentence:
                is_spaced = text[tag.start - 1 : tag.start] == " " and not tag.opens_sentence
                in_form = text[tag.end :].lstrip().startswith(("<thinking>", f"<{SPEECH}>"))
                if not (tag.opens_line or in_form) and (is_spaced or tag.name in self._discussed):
                    raise _Ambiguous
                self._private.append(text[: tag.start])
                self._end_is_known = True
                return text[tag.end :]
        return text

    def _speech(self, text: str) -> str:
        tags = self._active_tags(text)
        arguments = self._arguments(tags)
        if (
            self._reply.truncated
            and not self._end_is_known
            and not (arguments and not arguments[0][0].start)
        ):
            raise _Ambiguous  # it may have been cut off inside reasoning that the prompt opened
        if not arguments:
            return self._without_notes(self._without_blocks(text))
        said, position = [], 0
        for opener, closer in arguments:
            self._private.append(text[position : opener.start])
            said.append(self._without_blocks(text[opener.end : closer.start if closer else None]))
            position = closer.end if closer else len(text)
        self._private.append(text[position:])
        return " ".join(said)

    def _arguments(self, tags: Sequence[_Tag]) -> list[tuple[_Tag, _Tag | None]]:
        """Returns the pair of tags around each speech that is outside any private block."""
        found: list[tuple[_Tag, _Tag | None]] = []
        opener: _Tag | None = None
        skip_to = 0
        for index, tag in enumerate(tags):
            if tag.start < skip_to:
                continue
            if tag.name != SPEECH:
                if not (opener or tag.closes) and tag.opens_sentence:
                    closer = _closer_of(tag, tags[index + 1 :])
                    skip_to = closer.end if closer else len(tag.text)
            elif tag.is_in_sentence and not (tag.closes and opener and _is_last(tag, tags)):
                continue
            elif not tag.closes:
                is_discussed = tag.start and SPEECH in self._discussed and not tag.opens_line
                opener = opener if is_discussed else tag
            elif opener:
                found += [] if opener.start and self._is_quoted(opener, tag) else [(opener, tag)]
                opener = None
        return [*found, (opener, None)] if opener else found

    def _without_blocks(self, text: str) -> str:
        """Removes private blocks between sentences. One in a sentence is a mention or unclear."""
        tags = [tag for tag in self._active_tags(text) if tag.name != SPEECH]
        kept, position, skip_to = [], 0, 0
        for index, tag in enumerate(tags):
            if tag.start < skip_to:
                continue
            is_discussed = tag.name in self._discussed
            if tag.closes:
                if not (tag.is_in_sentence or is_discussed):
                    raise _Ambiguous
                continue
            closer = _closer_of(tag, tags[index + 1 :])
            if closer and (
                self._is_quoted(tag, closer) or (is_discussed and not tag.opens_sentence)
            ):
                skip_to = closer.end
            elif tag.is_in_sentence or (not closer and (is_discussed or not tag.opens_sentence)):
                continue
            elif closer and tag.opens_sentence and not is_discussed:
                kept.append(text[position : tag.start])
                self._private.append(text[tag.end : closer.start])
                position = skip_to = closer.end
            else:
                raise _Ambiguous
        return " ".join((*kept, text[position:]))

    def _without_notes(self, text: str) -> str:
        """Removes private notes from a reply that uses headings in place of tags."""
        if not (heading := _THINKING_HEADING.search(text)):
            return text
        notes, *rest = _SPEECH_HEADING.split(text, maxsplit=1)
        if not rest or notes[: heading.start()].strip():
            raise _Ambiguous
        said, *later = _THINKING_HEADING.split(rest[0], maxsplit=1)
        self._private += [notes, *later]
        return said


def _is_last(tag: _Tag, tags: Sequence[_Tag]) -> bool:
    return tag is next(each for each in reversed(tags) if each.name == tag.name)


def _closer_of(opener: _Tag, later: Sequence[_Tag]) -> _Tag | None:
    """Returns the first closing tag that is no mention and ends no inner block, or the last."""
    depth, last = 0, None
    for tag in later:
        if tag.name == opener.name:
            last = tag if tag.closes else last
            if not tag.is_in_sentence:
                if tag.closes and not depth:
                    return tag
                depth += -1 if tag.closes else 1
    return last


def split_thinking(reply: Completion) -> tuple[str, str]:
    """Returns the private and the public part of a reply."""
    return _Splitter(reply, ()).parts(is_speech=False)


def split_speech(reply: Completion, material: Sequence[str] = ()) -> tuple[str, str]:
    """As `split_thinking`, but only what is in <argument> tags is public, if there are any.

    `material` is the public text that the speaker was shown, whose tags it may name or quote.
    """
    return _Splitter(reply, material).parts(is_speech=True)
