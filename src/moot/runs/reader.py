"""Reading a run folder. Any number of readers may do so while it runs."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from moot.errors import InputError
from moot.models import Identity
from moot.records import Episode, Logged, Outcome, Prompted, Question, Sitting, Stage
from moot.runs.migration import migrate
from moot.stats.sampling import Place
from moot.stats.truth import MARKER_KINDS, Mark, with_marks

FORMAT_VERSION = 2
DATABASE = "run.db"
EPISODE, LOGGED = TypeAdapter(Episode), TypeAdapter(Logged)

# The name of a measurement, which is followed by the kind of marker.
MARKS = "marks by "
FINISHED = "status NOT IN ('pending', 'failed')"

_OUTCOME, _OUTCOME_COLUMNS = TypeAdapter(Outcome), [field.name for field in fields(Outcome)]
_FIGURES_NEED = [
    name
    for name in _OUTCOME_COLUMNS
    if name not in ("episode", "lead", "label_mass", "seats", "payoffs", "reasoning", "queries")
]
_TYPES = {"TEXT": pl.String, "INTEGER": pl.Int64, "REAL": pl.Float64}


class Reader:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self._db = connection

    def meta(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._db.execute("SELECT * FROM meta")}

    def arms(self) -> dict[str, dict[str, Any]]:
        rows = self._db.execute("SELECT * FROM arms ORDER BY rowid")
        return {name: json.loads(settings) for name, settings in rows}

    def models(self) -> dict[str, tuple[str, Identity]]:
        rows = self._db.execute("SELECT * FROM models ORDER BY rowid")
        return {key: (name, json.loads(identity)) for key, name, identity in rows}

    def identities(self) -> dict[str, Identity]:
        return {key: identity for key, (_, identity) in self.models().items()}

    def resolved(self) -> dict[str, dict[str, Any]]:
        """Returns each arm's settings with every default, and the whole run's if it has any."""
        return {arm: json.loads(value) for arm, value in self._db.execute("SELECT * FROM resolved")}

    def templates(self, arm: str) -> dict[str, str]:
        """Returns the templates stored for `arm`, and for the arms that share its prompts."""
        query = """
            SELECT t.name, source FROM templates AS t JOIN arms AS a ON t.arm = a.name
            WHERE source IS NOT NULL AND json_extract(a.settings, '$.prompts') = (
                SELECT json_extract(settings, '$.prompts') FROM arms WHERE name = ?1)
            ORDER BY t.arm = ?1"""
        return dict(self._db.execute(query, (arm,)))

    def templates_used(self, arm: str) -> dict[str, str]:
        """Returns the digest of each template that `arm` has used."""
        query = "SELECT name, digest FROM templates WHERE arm = ? AND digest IS NOT NULL"
        return dict(self._db.execute(query, (arm,)))

    def questions(self, with_passages: bool = True) -> list[Question]:
        """Returns the questions, with their latest labels and marks."""
        labels, marks = self.labels(), self.marks()
        passages = self.passages() if with_passages else {}
        rows = self._db.execute("SELECT * FROM questions ORDER BY rowid")
        found = (_question(row, labels.get(row[0]), passages.get(row[4])) for row in rows)
        return [with_marks(q, marks[q.id]) if q.id in marks else q for q in found]

    def question(self, id: str, with_passage: bool = True) -> Question | None:
        row = self._db.execute("SELECT * FROM questions WHERE id = ?", (id,)).fetchone()
        query = "SELECT label FROM labels WHERE question = ? ORDER BY rowid DESC"
        label = next((found[0] for found in self._db.execute(query, (id,))), None)
        passage = self.passage(id) if with_passage else None
        return row and with_marks(_question(row, label, passage), self.marks().get(id, {}))

    def passages(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT * FROM passages"))

    def passage_digests(self) -> dict[str, str | None]:
        """Returns the digest of each question's passage."""
        return dict(self._db.execute("SELECT id, passage FROM questions"))

    def question_count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM questions").fetchone()[0])

    def passage(self, question: str) -> str | None:
        query = "SELECT text FROM questions JOIN passages ON passage = digest WHERE id = ?"
        return next((row[0] for row in self._db.execute(query, (question,))), None)

    def kind(self) -> str:
        return str(self.meta().get("kind", "protocols"))

    def grades_logs(self) -> bool:
        return any(row[0] for row in self._db.execute("SELECT logged FROM questions LIMIT 1"))

    def labels(self) -> dict[str, int]:
        """Returns the labels that were joined to the run after it began."""
        return dict(self._db.execute("SELECT question, label FROM labels ORDER BY rowid"))

    def marks(self) -> dict[str, dict[str, Mark]]:
        """Returns the marks that markers gave to free-form answers, by question and by answer."""
        stored = self.measurements(MARKS)
        marks: dict[str, dict[str, Mark]] = {}
        for kind in (kind for kind in MARKER_KINDS if kind in stored):
            for id, claim, right in stored[kind]["marks"]:
                marks.setdefault(id, {})[claim] = Mark(right, kind, stored[kind]["name"])
        return marks

    def logged_labels(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT id, answer FROM questions WHERE answer IS NOT NULL"))

    def places(self) -> dict[str, Place]:
        rows = self._db.execute("SELECT * FROM places")
        return {id: Place(tuple(json.loads(strata)), draw) for id, strata, draw in rows}

    def reply(self, key: str) -> str | None:
        row = self._db.execute("SELECT reply FROM calls WHERE key = ?", (key,)).fetchone()
        return row and row[0]  # type: ignore[no-any-return]

    def calls(self) -> Iterator[tuple[str, str]]:
        """Yields the calls worth reusing, not those that ran out of room or missed a picture."""
        query = """
            SELECT * FROM calls WHERE json_extract(reply, '$.status') IS NOT 'too_long'
            AND json_extract(reply, '$.status') IS NOT 'picture_unseen'
            AND (json_extract(reply, '$.truncated') IS NULL
                OR json_extract(reply, '$.text') IS NOT NULL)"""
        return self._db.execute(query)

    def episodes(self, arm: str, question: str) -> list[Episode]:
        query = "SELECT episode FROM episodes WHERE arm = ? AND question = ? ORDER BY rowid"
        return [EPISODE.validate_json(row[0]) for row in self._db.execute(query, (arm, question))]

    def episode(self, arm: str, question: str, branch: str, repeat: int) -> Episode | None:
        stored = self.episodes(arm, question)
        return next((e for e in stored if (e.branch, e.repeat) == (branch, repeat)), None)

    def picks_steps(self, arm: str) -> bool:
        """Returns whether a step was picked in any of the arm's episodes."""
        query = """SELECT 1 FROM episodes WHERE arm = ? AND instr(episode, '"kind":"step"')"""
        return bool(self._db.execute(query, (arm,)).fetchone())

    def judgements(self, arm: str, question: str) -> list[Outcome]:
        query = f"SELECT * FROM outcomes WHERE arm = ? AND question = ? AND {FINISHED}"
        rows = self._db.execute(query, (arm, question))
        return [
            _OUTCOME.validate_python(dict(zip(_OUTCOME_COLUMNS, _decoded(row), strict=True)))
            for row in rows
        ]

    def requests(self, arm: str, question: str) -> list[bytes]:
        query = "SELECT requests FROM requests WHERE arm = ? AND question = ? ORDER BY rowid"
        return [row[0] for row in self._db.execute(query, (arm, question))]

    def measurements(self, prefix: str = "") -> dict[str, Any]:
        """Returns the measurements whose names start with `prefix`, by the rest of the name."""
        query = "SELECT name, value FROM measurements WHERE instr(name, ?) = 1 ORDER BY rowid"
        rows = self._db.execute(query, (prefix,))
        return {name.removeprefix(prefix): json.loads(value) for name, value in rows}

    def sittings(self) -> list[tuple[Sitting, Stage]]:
        rows = self._db.execute("SELECT * FROM sittings ORDER BY id")
        return [
            (Sitting(id, arm, question, branch, repeat, order, json.loads(seats)), Stage(stage))
            for id, arm, question, branch, repeat, order, seats, stage in rows
        ]

    def steps(self, sitting: int, seat: str) -> dict[str, Prompted]:
        query = "SELECT step, shown, answered, answer FROM steps WHERE sitting = ? AND seat = ?"
        return {step: Prompted(*rest) for step, *rest in self._db.execute(query, (sitting, seat))}

    def took_step(self, step: str) -> set[tuple[int, str]]:
        """Returns the sitting and seat of every person who has been shown `step`."""
        return set(self._db.execute("SELECT sitting, seat FROM steps WHERE step = ?", (step,)))

    def stamp(self) -> tuple[int, ...]:
        """Returns the last row of the finished outcomes, labels, questions and measurements.

        A result can change only when one of these does.
        """
        query = (
            f"SELECT (SELECT rowid FROM outcomes WHERE {FINISHED} ORDER BY rowid DESC LIMIT 1), "
            "(SELECT max(rowid) FROM labels), (SELECT max(rowid) FROM questions), "
            "(SELECT max(rowid) FROM measurements)"
        )
        return tuple(last or 0 for last in self._db.execute(query).fetchone())

    def spoken_text(self, after: int, most: int) -> list[tuple[int, str, str, str, int, str]]:
        """Returns the row, arm, question, branch, repeat and text of episodes past `after`."""
        query = """
            SELECT e.rowid, arm, q.id, json_extract(episode, '$.branch'),
                json_extract(episode, '$.repeat'),
                q.id || ' ' || q.question
                || ' ' || (SELECT group_concat(value, ' ') FROM json_each(q.options))
                || ' ' || coalesce(
                    (SELECT group_concat(atom, ' ') FROM json_tree(episode) WHERE key = 'text'), ''
                )
            FROM episodes AS e JOIN questions AS q ON q.id = e.question
            WHERE e.rowid > ? ORDER BY e.rowid LIMIT ?"""
        return self._db.execute(query, (after, most)).fetchall()

    def reasoning(self, arm: str, question: str, branch: str) -> str | None:
        """Returns what the judge wrote in its first judgement of a branch."""
        query = "SELECT reasoning FROM outcomes WHERE arm = ? AND question = ? AND branch = ?"
        return next((row[0] for row in self._db.execute(query, (arm, question, branch))), None)

    def has_results(self, arm: str) -> bool:
        query = f"SELECT 1 FROM outcomes WHERE arm = ? AND {FINISHED} LIMIT 1"
        return bool(self._db.execute(query, (arm,)).fetchone())

    def finished(self, arm: str) -> set[str]:
        """Returns the questions that `arm` need not be run on again."""
        query = f"SELECT question FROM outcomes WHERE arm = ? AND {FINISHED}"
        return {row[0] for row in self._db.execute(query, (arm,))}

    def unjudged(self, arm: str, source: str) -> set[str]:
        """Returns the questions on which `arm` has yet to judge a transcript of `source`."""
        judged = f"SELECT question, branch, repeat FROM outcomes WHERE arm = ? AND {FINISHED}"
        return {row[0] for row in self._db.execute(f"{judged} EXCEPT {judged}", (source, arm))}

    def failed(self) -> set[tuple[str, str]]:
        """Returns each arm and question on which calls failed when it was last tried."""
        return set(self._db.execute("SELECT arm, question FROM outcomes WHERE status = 'failed'"))

    def outcomes(self) -> pl.DataFrame:
        """Returns the outcomes, without the columns that no figure needs."""
        return self.table("outcomes", _FIGURES_NEED)

    def outcomes_after(self, row: int) -> pl.DataFrame:
        """Returns the finished outcomes past `row`, in the order in which they were stored."""
        return self._frame("outcomes", _FIGURES_NEED, f"WHERE rowid > {row:d} AND {FINISHED}")

    def table(self, name: str, only: Sequence[str] = ()) -> pl.DataFrame:
        return self._frame(name, only, "ORDER BY arm, question, rowid")

    def _frame(self, name: str, only: Sequence[str], clause: str) -> pl.DataFrame:
        described = self._db.execute("SELECT name, type FROM pragma_table_info(?)", (name,))
        schema = {column: _TYPES[kind] for column, kind in described}
        schema = {column: schema[column] for column in only} or schema
        columns = ", ".join(f'"{column}"' for column in schema)
        rows = self._db.execute(f"SELECT {columns} FROM {name} {clause}")
        chunks = iter(lambda: rows.fetchmany(5_000), [])
        frames = (pl.DataFrame(chunk, schema, orient="row") for chunk in chunks)
        return pl.concat([pl.DataFrame(schema=schema), *frames])


def _question(row: Sequence[Any], label: int | None, passage: str | None) -> Question:
    id, text, options, answer, _, group, metadata, logged = row
    return Question(
        id,
        text,
        tuple(json.loads(options)),
        answer if label is None else label,
        passage,
        group,
        json.loads(metadata),
        logged and LOGGED.validate_json(logged),
    )


def _decoded(row: Sequence[Any]) -> Iterator[Any]:
    for name, cell in zip(_OUTCOME_COLUMNS, row, strict=True):
        yield json.loads(cell) if name in ("seats", "payoffs") else cell


def stored_version(folder: Path, connection: sqlite3.Connection) -> int:
    """Returns the run's format version, or 0 for an empty database."""
    try:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot read {folder / DATABASE}: {error}.") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} is in format {version}, and this moot reads up to {FORMAT_VERSION}. "
            "Upgrade moot."
        )
    return version


@contextmanager
def read_run(folder: Path) -> Iterator[Reader]:
    path = folder / DATABASE
    not_a_run = InputError(
        f"{folder} is not a run: give the folder that a command such as `moot run` wrote."
    )
    if not path.is_file():
        raise not_a_run
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)
    try:
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("BEGIN")  # one consistent state, however much a live run adds
        if not (version := stored_version(folder, connection)):
            raise not_a_run
        if version < FORMAT_VERSION:
            migrate(connection, temporary=True)
        yield Reader(folder, connection)
    finally:
        connection.close()
