"""Finding the rows that come with an image or a recording. Models are shown text alone."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from moot.datasets.columns import Columns
from moot.datasets.rows import Row
from moot.errors import InputError

# The cell that stands for a picture in a workbook.
EMBEDDED = "<image>"

_SUFFIX = r"\.(?:png|jpe?g|gif|webp|bmp|tiff?|svg|heic|avif|wav|mp3|flac|ogg|m4a|mp4|webm|mov)"
_FILE = re.compile(rf"[^\n#]{{1,2000}}{_SUFFIX}(?:[?#]\S*|['\"]\])?", re.IGNORECASE)
# A data URL, or the start of a PNG, JPEG, GIF or WebP file in Base64.
_ENCODED = re.compile(r"data:(?:image|audio|video)/|(?:iVBORw0KGg|/9j/|R0lGOD|UklGR)[\w+/]{16}")
_NAMED = re.compile(r"(?:^|_)(?:image|img|picture|photo|figure|screenshot|audio|video)s?(?:$|_|\d)")
# How data sets mark an image's place. The bare tag in `docker run <image>` is no such mark.
_PLACEHOLDER = re.compile(
    r"[<\[]\|?(?:image|img|audio|video)[ _]?\d+\|?[>\]]|<\|image\|>|\A<image>|^<image>$"
    r"|\[(?:input_|output_)?(?:image|audio|video|file|document)(?:_url)?, not shown\]",  # in a chat
    re.IGNORECASE | re.MULTILINE,
)
_INLINE = re.compile(
    rf"!\[[^\[\]\n]*\]\([^()\s]+\)|<img\s[^<>]*src=\W?(?:data:image/|[^\s<>]*{_SUFFIX})",
    re.IGNORECASE,
)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def image_columns(row: Row, layout: Columns, texts: Collection[str]) -> list[str]:
    """Returns the columns that hold an image in this row. In `texts`, a file's name is text."""
    named = layout.columns.get("image") and layout.column("image")
    return [
        name
        for name, cell in row.cells.items()
        if _is_image(cell, name, name in texts) or (name == named and row.text(name))
    ]


def _is_image(cell: Any, name: str, is_text: bool) -> bool:
    match cell:
        case str():
            if (cell := cell.strip()) == EMBEDDED or _ENCODED.match(cell):
                return True
            if is_text or "." not in cell:
                return False
            if _NAMED.search(name):
                return cell.startswith(("http://", "https://")) or bool(_FILE.fullmatch(cell))
            return " " not in cell and "source" not in name and bool(_FILE.fullmatch(cell))
        case bytes():
            return bool(cell)
        case list() | tuple():
            return any(
                _is_image(each, name, is_text) for each in cell if not isinstance(each, list)
            )
        case Mapping():  # as the hub stores one
            keys = ("bytes", "path", "src", "url")
            return any(_is_image(cell.get(key), name, is_text) for key in keys)
    # Pillow's images, and the hub's decoders of sound and film.
    return type(cell).__module__.startswith(("PIL.", "torchcodec.", "datasets.features."))


def refers_to_image(text: str, inline: bool = False) -> bool:
    """Returns whether `text`, outside code, has a placeholder for an image. With `inline`, an
    image in Markdown or HTML counts too."""
    if "<" not in text and "[" not in text:
        return False
    text = _CODE.sub("", text)
    marks = (found[0] for found in _PLACEHOLDER.finditer(text))
    # `x[img1]` indexes an array, where `[Image 1]` marks a place.
    placed = any(mark[0] == "<" or " " in mark for mark in marks)
    return placed or (inline and bool(_INLINE.search(text)))


def without_images(row: Row, columns: Collection[str]) -> Row:
    """Returns the row without the images in `columns`. A file's name is kept as text."""
    if not columns:
        return row
    cells = {
        name: cell
        for name, cell in row.cells.items()
        if name not in columns or (isinstance(cell, str) and not _ENCODED.match(cell))
    }
    return Row(row.where, cells)


def text_alone(
    rows: Iterable[Row], layout: Columns, texts: Collection[str], asked: Collection[str]
) -> tuple[list[Row], int]:
    """Returns the rows without images, and how many had one, if the user allows dropping them."""
    kept, count = [], 0
    for row in rows:
        columns = image_columns(row, layout, texts)
        if found := columns or [name for name in asked if refers_to_image(row.text(name))]:
            if not layout.ignores_images:
                raise InputError(
                    f"{row.where}: {found[0]!r} holds or refers to an image or a recording, and "
                    f"models are shown text alone. If the text is enough, pass `columns` image=''."
                )
            count += 1
        kept.append(without_images(row, columns))
    return kept, count


def unshown(count: int, total: int, what: str) -> tuple[str, ...]:
    """Returns a note that some rows lost an image, if any did."""
    note = f"{count} of {total} {what} came with an image or a recording that no model is shown."
    return (note,) * bool(count)
