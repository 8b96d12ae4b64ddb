"""Reading each pair as a question whose options are the two responses."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from moot.datasets import QuestionSet
from moot.datasets.chats.messages import MessageReader
from moot.datasets.images import text_alone, unshown
from moot.datasets.loading import fingerprint
from moot.datasets.logged_work import listed
from moot.datasets.logs import MAX_METADATA_CHARACTERS, MIN_GROUPS
from moot.datasets.rows import Row, keys_of
from moot.errors import InputError
from moot.hashing import digest
from moot.preferences.columns import RANKED, PairColumns, PairTable
from moot.preferences.conversations import as_texts
from moot.preferences.winners import TIE, winners
from moot.records import Question

# These keys of a pair's metadata have spaces, which no key of a user's column has.
ROW, LISTED_FIRST, TIED = "row in log", "option listed first", "labelled tie"
MODELS = ("option0 model", "option1 model")


def read_pairs(table: PairTable, seed: int, skip_empty: bool) -> QuestionSet:
    """Returns every pair. Neither its id nor its options' order depends on the log's order."""
    layout, sides = table.layout, [table.layout.column(role) for role in table.layout.required()]
    reader = MessageReader()
    rows = [as_texts(row, layout, reader) for row in table.rows]
    rows, imaged = text_alone(rows, layout, layout.names(), [layout.column("prompt")])
    whole = {n: row for n, row in enumerate(rows, 1) if all(map(row.text, sides))}
    if (empty := len(rows) - len(whole)) and not (skip_empty and whole):
        first = next(row for row in rows if not all(map(row.text, sides)))
        raise InputError(
            f"{first.where}: a response is empty ({empty} of {len(rows)} pairs lack one). "
            "Fill them in, or leave those pairs out with `skip_empty`."
        )
    pairs = tuple(_pairs(whole, layout, seed))
    notes = (f"Left out {empty} of {len(rows)} pairs that lack a response.",) * bool(empty)
    notes += unshown(imaged, len(rows), "pairs")
    if reader.unread:
        notes += (f"These parts of the chats reach no model: {listed(reader.unread)}.",)
    if unread := [key for key in keys_of(rows) if key not in layout.names()]:
        notes += (f"No model is shown these columns: {', '.join(unread)}.",)
    unlabelled = [replace(pair, answer=None) for pair in pairs]  # labels may come later
    return QuestionSet(table.name, fingerprint(unlabelled), pairs, notes)


def _pairs(numbered: dict[int, Row], layout: PairColumns, seed: int) -> Iterator[Question]:
    rows = list(numbered.values())
    sides, used = [layout.column(role) for role in layout.required()], layout.names()
    prompt, context, own_id, group = map(layout.column, ("prompt", "context", "id", "group"))
    models = [layout.column(role) for role in ("model_a", "model_b")]
    labels = [0] * len(rows) if layout.required() == RANKED else winners(rows, layout)
    by_context = len({row.text(context) for row in rows}) >= MIN_GROUPS
    by_prompt = len({row.text(prompt) for row in rows}) >= MIN_GROUPS
    copies: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for number, row, label in zip(numbered, rows, labels, strict=True):
        asked, passage = row.required(prompt), row.text(context)
        texts = [row.indented(side) for side in sides]
        content = digest(asked, passage, sorted(texts))
        first = int(digest(seed, content, texts[0]) > digest(seed, content, texts[1]))
        id = row.text(own_id) or f"p{content[:12]}"
        copies[id] += 1
        if copies[id] > 1 and row.text(own_id):
            raise InputError(
                f"{row.where}: duplicate id {id!r}. Give each pair its own id, or have moot make "
                "them with `columns` id=''."
            )
        others = row.others(*used).items()
        metadata = {name: text for name, text in others if len(text) <= MAX_METADATA_CHARACTERS}
        metadata |= {ROW: str(number), LISTED_FIRST: str(first)}
        metadata |= {TIED: "yes"} if label == TIE else {}
        for place, (model, side) in enumerate(zip(models, sides, strict=True)):
            name = row.required(model) if model else side
            metadata[MODELS[place ^ first]] = spellings.setdefault(name.casefold(), name)
        shared = passage if passage and by_context else (asked, passage) if by_prompt else content
        yield Question(
            id if copies[id] == 1 else f"{id}-{copies[id]}",
            asked,
            (texts[first], texts[1 - first]),
            None if label is None or label == TIE else label ^ first,
            passage or None,
            row.text(group) or digest(shared)[:12],
            metadata,
        )
