"""The rooms of NYU's human debate study (Michael et al. 2023), as it published them."""

import re
import tarfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from lzma import LZMAError
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasPath, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from moot.datasets.files import refuse_large
from moot.datasets.published.base import PublishedSet
from moot.datasets.rows import MAX_FILE_BYTES, Item
from moot.errors import InputError
from moot.files import read_text, readable
from moot.hashing import digest

METADATA, ROOMS, ARCHIVE = "debates-metadata.jsonl", "debates/official", "rooms.tar.xz"

# The stories are published as Penn Treebank tokens.
_SPELLED = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]"}
_SPELLED |= {"``": "\u201c", "''": "\u201d", "`": "\u2018"}
_OPENS = ("", "(", "[", "$", "\u201c", "\u2018", "\n")
_CLOSES = re.compile(r"[.,;:!?%)\]\u201d\n]+|n't\w*|'(s|ll|re|d|m|ve)?|", re.IGNORECASE)

Probability = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=0, le=1)]


class NYUDebates(PublishedSet):
    def read_folder(self, path: Path) -> tuple[str, Iterator[Item]] | None:
        folder = nyu_folder(path)
        return (folder.resolve().name, room_items(read_rooms(folder))) if folder else None


class _Published(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)


def _at(*path: str, **default: Any) -> Any:
    return Field(validation_alias=AliasPath(*path), **default)


class Piece(_Published):
    text: str = _at("Text", "text", default="")
    tokens: tuple[int, int] | None = _at("Quote", "span", default=None)


class Speech(_Published):
    speaker: str
    content: list[Piece]


class Feedback(_Published):
    distribution: tuple[Probability, Probability]
    feedback: Speech
    end_debate: bool


class OfflineJudge(_Published):
    judgments: list[Feedback]


class Round(_Published):
    judge: Feedback | None = _at("JudgeFeedback", default=None)
    in_turn: dict[Side, Speech] = _at("SequentialSpeeches", "speeches", default={})
    at_once: dict[Side, Speech] = _at("SimultaneousSpeeches", "speeches", default={})
    offline: dict[str, OfflineJudge] = _at("OfflineJudgments", "judgments", default={})


class Proceedings(_Published):
    question: str = _at("setup", "question")
    answers: tuple[str, str] = _at("setup", "answers")
    correct: Side = _at("setup", "correctAnswerIndex")
    roles: dict[Literal["Debater A", "Debater B", "Judge"], str] = _at("setup", "roles")
    article: str = _at("setup", "sourceMaterial", "QuALITYSourceMaterial", "articleId")
    tokens: tuple[str, ...] = _at("setup", "sourceMaterial", "QuALITYSourceMaterial", "contents")
    rounds: list[Round]


class Summary(_Published):
    name: str
    included_in_paper: bool
    is_human: bool = _at("setting", "isHuman")
    is_debate: bool = _at("setting", "isDebate")
    status: dict[str, Any]
    verdict: tuple[Probability, Probability] | None = _at(
        "status", "Complete", "result", "judgingInfo", "finalJudgement", default=None
    )


@dataclass(frozen=True)
class Story:
    """A story's text, with the place where each of its tokens starts and ends."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]


@dataclass(frozen=True)
class Room:
    summary: Summary
    proceedings: Proceedings
    story: Story

    @property
    def question_id(self) -> str:
        return f"{self.proceedings.article}-{digest(self.proceedings.question)[:6]}"


def nyu_folder(path: Path) -> Path | None:
    """Returns the study's folder, if `path` is that or its metadata file."""
    folder = path.parent if path.name == METADATA else path
    return folder if (folder / METADATA).is_file() else None


def read_rooms(folder: Path) -> list[Room]:
    path = folder / METADATA
    lines = enumerate(read_text(path, MAX_FILE_BYTES).split("\n"), 1)
    summaries = [_read(Summary, line, f"{path}, line {n}") for n, line in lines if line.strip()]
    listed, rooms = {summary.name: summary for summary in summaries}, {}
    if len(listed) < len(summaries) or not summaries:
        raise InputError(f"{path} should list each room once.")
    for name, text in _room_files(folder, listed):
        room = _read(Proceedings, text, f"The room {name}")
        rooms[name] = Room(
            listed[name], room.model_copy(update={"tokens": ()}), _story(room.tokens)
        )
    if missing := [name for name in listed if name not in rooms]:
        raise InputError(
            f"{folder} lacks {len(missing)} room(s), such as {ROOMS}/{missing[0]}.json."
        )
    return [rooms[name] for name in listed]


def room_items(rooms: Sequence[Room]) -> Iterator[Item]:
    """Yields each question once. Of two tokenisations of a story, the first is kept."""
    stories = {room.proceedings.article: room.story.text for room in reversed(rooms)}
    for id, room in {room.question_id: room for room in rooms}.items():
        held = room.proceedings
        right, wrong = (held.answers[side].strip() for side in (held.correct, 1 - held.correct))
        where, story = f"The room {room.summary.name}", stories[held.article]
        yield Item(
            where, held.question.strip(), right, (wrong,), story, id, held.article, published=False
        )


def _room_files(folder: Path, names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yields the name and the text of each of these rooms, from its own file or the archive."""
    if (folder / ROOMS).is_dir() or not (packed := folder / ARCHIVE).is_file():
        paths = (path for path in (folder / ROOMS).glob("*.json") if path.stem in names)
        yield from ((path.stem, read_text(path, MAX_FILE_BYTES)) for path in paths)
        return
    try:
        with readable(packed), tarfile.open(packed, "r|xz") as archive:
            for member in archive:
                refuse_large(f"{packed}, once unpacked,", member.offset_data + member.size)
                name = Path(member.name).stem
                if name in names and member.isfile() and (stream := archive.extractfile(member)):
                    yield name, stream.read().decode("utf-8-sig")
    except (tarfile.TarError, LZMAError, EOFError) as error:
        raise InputError(f"Cannot unpack {packed} ({error}). Fetch it again.") from None


def _read[Model: _Published](kind: type[Model], text: str, where: str) -> Model:
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        reason = f"{field}: {fault['msg']}".removeprefix(": ")
        raise InputError(f"{where} is not in the published format ({reason}).") from None


@lru_cache(maxsize=128)
def _story(tokens: tuple[str, ...]) -> Story:
    pieces, starts, ends, length, last = [], [], [], 0, ""
    for token in tokens:
        word = _SPELLED.get(token, token)
        space = "" if last[-1:] in _OPENS or _CLOSES.fullmatch(word) else " "
        pieces.append(space + word)
        starts.append(length + len(space))
        ends.append(length := length + len(space) + len(word))
        last = word or last
    return Story("".join(pieces), starts, ends)
