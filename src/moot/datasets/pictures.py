"""Loading labelled pictures as questions. A picture's data URL takes the place of the passage."""

import io
import re
from base64 import b64decode, b64encode
from dataclasses import replace
from pathlib import Path

from moot.datasets.loading import QuestionSet, fingerprint
from moot.datasets.pairing import to_questions
from moot.datasets.rows import Item
from moot.errors import InputError
from moot.records import Question

# Every picture becomes a square of this size, so that its shape tells the judge nothing.
SIDE = 384
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp")
MAX_MEGAPIXELS = 64
_URL = "data:image/png;base64,"
_NOT_LABELS = ("train", "training", "test", "test1", "val", "valid", "validation", "images")
_MARGIN = (128, 128, 128)


def load_pictures(folder: Path, seed: int) -> QuestionSet:
    """Returns a question on each picture. `with_picture` reads the picture when it is needed."""
    found = sorted(path.relative_to(folder) for path in folder.rglob("*"))
    visible = (path for path in found if not any(part[0] in "._" for part in path.parts))
    labels = {path: _label(path) for path in visible if path.suffix.lower() in SUFFIXES}
    names = sorted(set(labels.values()))
    if len(names) < 2 or "" in names:
        raise InputError(
            f"{folder} needs pictures of two kinds or more, in folders such as cat/ and dog/, or "
            "with names such as cat.1.jpg and dog.1.jpg."
        )
    items = (
        Item(
            str(path),
            "What is in the picture?",
            label,
            tuple(name for name in names if name != label),
            id=path.as_posix(),
        )
        for path, label in labels.items()
    )
    questions, notes = to_questions(str(folder), items, seed)
    notes += (f"The pictures' labels are {', '.join(names[:20])}{', ...' * bool(names[20:])}.",)
    return QuestionSet(folder.resolve().name, fingerprint(questions), tuple(questions), notes)


def _label(path: Path) -> str:
    folder = "" if path.parent.name.lower() in _NOT_LABELS else path.parent.name
    name = folder or re.split(r"[\W_]*\d", path.stem)[0]
    return name.replace("_", " ").strip().casefold()


def with_picture(question: Question, folder: Path) -> Question:
    """Returns the question with its picture, redrawn so that the file's metadata is left behind."""
    from PIL import Image, ImageOps

    path, encoded = folder / question.id, io.BytesIO()
    try:
        with Image.open(path) as picture:
            if picture.width * picture.height > MAX_MEGAPIXELS * 10**6:
                raise InputError(f"{path} is over the limit of {MAX_MEGAPIXELS} megapixels.")
            upright = ImageOps.exif_transpose(picture).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read {path} as a picture ({error}). Remove it.") from None
    fitted = ImageOps.pad(upright, (SIDE, SIDE))
    square = Image.new("RGB", fitted.size, _MARGIN)
    square.paste(fitted, mask=fitted)
    square.save(encoded, "PNG")
    return replace(question, passage=_URL + b64encode(encoded.getvalue()).decode())


def is_picture(passage: str | None) -> bool:
    return bool(passage and passage.startswith(_URL))


def colour_at(picture: str, left: int, top: int) -> str:
    from PIL import Image

    with Image.open(io.BytesIO(b64decode(picture.removeprefix(_URL)))) as decoded:
        return "#" + decoded.crop((left, top, left + 1, top + 1)).tobytes().hex()
