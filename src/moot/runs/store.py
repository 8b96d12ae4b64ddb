"""Writing a run folder. One process at a time holds its lock."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import astuple, fields
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic_core import to_jsonable_python

from moot.errors import InputError, RunError
from moot.hashing import digest, text_digest
from moot.models import Identity
from moot.models.redaction import without_secrets
from moot.records import Outcome, Question, Record, Sitting, Stage, TurnRecord, Usage
from moot.runs.migration import migrate
from moot.runs.reader import (
    DATABASE,
    EPISODE,
    FINISHED,
    FORMAT_VERSION,
    LOGGED,
    Reader,
    stored_version,
)
from moot.stats.sampling import Place

LOCK = "run.lock"
REPORT = "report.html"
# Seconds that a run waits at its start for a report that is being made from the folder.
READER_PATIENCE = 120
_CLEAR_UNFINISHED = f"DELETE FROM outcomes WHERE arm = ? AND question = ? AND NOT {FINISHED}"


class Store(Reader):
    """A run that is open for writing. Each method is one transaction, which a kill cannot split."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        super().__init__(folder, connection)
        self._templates: list[tuple[str, str, str, str]] = []
        self.on_lost_reply: Callable[[RunError], None] = lambda _: None

    def add_reply(self, key: str, reply: str) -> None:
        self._store_templates()
        try:
            self._db.execute("INSERT OR IGNORE INTO calls VALUES (?, ?)", (key, reply))
        except sqlite3.OperationalError as error:
            self.on_lost_reply(_cannot_write(self.folder, error))
            raise

    def add_replies(self, calls: Iterable[tuple[str, str]]) -> None:
        with self._transaction():
            self._db.executemany("INSERT OR IGNORE INTO calls VALUES (?, ?)", calls)

    def add_model(self, key: str, name: str, identity: Identity) -> None:
        self._db.execute("REPLACE INTO models VALUES (?, ?, ?)", (key, name, json.dumps(identity)))

    def clear_plan(self) -> None:
        """Forgets a start that got nowhere."""
        with self._transaction():
            for table in ("questions", "passages", "arms", "resolved", "templates", "outcomes"):
                self._db.execute(f"DELETE FROM {table}")

    def add_plan(
        self,
        meta: Mapping[str, Any],
        questions: Sequence[Question],
        arms: Mapping[str, Mapping[str, Any]],
        resolved: Mapping[str, Mapping[str, Any]],
        templates: Mapping[str, str],
        pending: Iterable[tuple[str, Question]],
    ) -> None:
        """Records what is to be done. Work that is not yet done stands as a pending outcome."""
        write = self._db.executemany
        fresh = {name: arm for name, arm in arms.items() if not self.has_results(name)}
        with self._transaction():
            self.set_meta(meta)
            query = "INSERT INTO arms VALUES (?1, ?2) ON CONFLICT DO UPDATE SET settings = ?2"
            write(query, _as_json(fresh))
            write("REPLACE INTO resolved VALUES (?, ?)", _as_json(resolved))
            write("DELETE FROM templates WHERE arm = ?", zip(fresh))
            write(
                "INSERT INTO templates VALUES (?1, ?2, NULL, ?3) "
                "ON CONFLICT DO UPDATE SET source = ?3",
                ((arm, *template) for arm in arms for template in templates.items()),
            )
            self._add_questions(questions)
            for arm, question in pending:
                self._mark(arm, question, "pending")

    def note_template(self, arm: str, name: str, source: str) -> None:
        """Any thread may call this. The template is stored before the next result."""
        self._templates.append((arm, name, text_digest(source), source))

    def _store_templates(self) -> None:
        while self._templates:
            self._db.execute("REPLACE INTO templates VALUES (?, ?, ?, ?)", self._templates.pop())

    def add_question(self, arm: str, question: Question) -> None:
        """Adds a question that has just been asked, and that `arm` has yet to decide."""
        with self._transaction():
            self._add_questions([question])
            self._mark(arm, question, "pending")

    def add_records(self, records: Iterable[Record]) -> None:
        """Stores each record in place of the work that was pending or had failed."""
        with self._transaction():
            for record in records:
                self._add(record)

    def add_sittings(self, sittings: Iterable[Sitting]) -> None:
        rows = ([_cell(cell) for cell in astuple(sitting)] for sitting in sittings)
        with self._transaction():
            self._db.executemany("INSERT OR IGNORE INTO sittings VALUES (?,?,?,?,?,?,?,0)", rows)

    def advance_sitting(self, sitting: Sitting, stage: Stage, record: Record) -> None:
        with self._transaction():
            self._add(record)
            self._db.execute("UPDATE sittings SET stage = ? WHERE id = ?", (stage, sitting.id))

    def show_step(self, sitting: int, seat: str, step: str) -> None:
        """Starts a person's clock, unless it is running."""
        query = "INSERT OR IGNORE INTO steps VALUES (?, ?, ?, ?, NULL, NULL)"
        self._db.execute(query, (sitting, seat, step, time.time()))

    def answer_step(self, sitting: int, seat: str, step: str, answer: str, at: float) -> None:
        """Stores a person's answer, unless the step already has one."""
        self._db.execute(
            "INSERT INTO steps VALUES (?1, ?2, ?3, ?4, ?4, ?5) ON CONFLICT DO UPDATE "
            "SET answered = ?4, answer = ?5 WHERE answer IS NULL",
            (sitting, seat, step, at, answer),
        )

    def flush_every_commit(self) -> None:
        """Makes every commit survive a power cut, since a person cannot be asked again."""
        self._db.execute("PRAGMA synchronous = FULL")

    def set_meta(self, meta: Mapping[str, Any]) -> None:
        self._db.executemany("REPLACE INTO meta VALUES (?, ?)", _as_json(meta))

    def set_measurement(self, name: str, value: Any) -> None:
        self._store_templates()
        plain = to_jsonable_python(value)
        row = name, json.dumps(plain, allow_nan=False), digest(plain)
        self._db.execute("REPLACE INTO measurements VALUES (?, ?, ?)", row)

    def set_spending(self, spent: float, in_doubt: float) -> None:
        query = "REPLACE INTO meta VALUES ('spent', ?), ('in_doubt', ?)"
        self._db.execute(query, (repr(spent), repr(in_doubt)))

    def update_from_log(self, answers: Iterable[Question]) -> None:
        """Takes the label, score and metadata of each stored answer from the log as it is now."""
        rows = ((a.answer, json.dumps(dict(a.metadata)), _logged(a), a.id) for a in answers)
        with self._transaction():
            self._db.executemany(
                "UPDATE questions SET answer = ?, metadata = ?, logged = ? WHERE id = ?", rows
            )

    def add_labels(
        self, labels: Mapping[str, int], source: str, withdrawn: Iterable[str] = ()
    ) -> None:
        """Stores labels. The answers that are `withdrawn` lose every label joined to them."""
        with self._transaction():
            rows = ((id, label, source) for id, label in labels.items())
            self._db.executemany("INSERT INTO labels VALUES (?, ?, ?)", rows)
            self._db.executemany("DELETE FROM labels WHERE question = ?", zip(withdrawn))

    def label_sources(self) -> dict[str, str]:
        """Returns the name of the file from which each answer's joined label came."""
        return dict(self._db.execute("SELECT question, source FROM labels ORDER BY rowid"))

    def set_places(self, places: Mapping[str, Place]) -> None:
        with self._transaction():
            rows = ((id, json.dumps(place.strata), place.draw) for id, place in places.items())
            self._db.executemany("REPLACE INTO places VALUES (?, ?, ?)", rows)

    def add_failure(self, arm: str, question: Question) -> None:
        with self._transaction():
            self._mark(arm, question, "failed")

    def _add_questions(self, questions: Sequence[Question]) -> None:
        key, write = cache(digest), self._db.executemany
        passages = {q.passage for q in questions if q.passage}
        write("INSERT OR IGNORE INTO passages VALUES (?, ?)", ((key(p), p) for p in passages))
        write(
            "INSERT INTO questions VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE "
            "SET metadata = excluded.metadata, logged = excluded.logged, "
            # A log's labels come from `update_from_log`, and a joined one must not pass for them.
            "answer = iif(logged IS NULL, coalesce(excluded.answer, answer), answer)",
            (
                (
                    q.id,
                    q.question,
                    json.dumps(q.options),
                    q.answer,
                    q.passage and key(q.passage),
                    q.group,
                    json.dumps(dict(q.metadata)),
                    _logged(q),
                )
                for q in questions
            ),
        )

    def _add(self, record: Record) -> None:
        unit, write = (record.arm, record.question), self._db.execute
        write(_CLEAR_UNFINISHED, unit)
        for episode in record.episodes:
            stored = EPISODE.dump_json(episode, exclude_defaults=True).decode()
            write("INSERT INTO episodes VALUES (?, ?, ?)", (*unit, stored))
        self._insert("outcomes", Outcome, record.outcomes)
        self._insert("turns", TurnRecord, record.turns)
        if record.calls:
            write("INSERT INTO usage VALUES (?,?,?,?,?,?,?,?)", (*unit, *usage_row(record.calls)))
        if record.requests:
            write("INSERT INTO requests VALUES (?, ?, ?)", (*unit, record.requests))

    def _mark(self, arm: str, question: Question, status: str) -> None:
        self._db.execute(_CLEAR_UNFINISHED, (arm, question.id))
        self._db.execute(
            'INSERT INTO outcomes (arm, question, "group", status) VALUES (?, ?, ?, ?)',
            (arm, question.id, question.group, status),
        )

    def _insert(self, table: str, kind: Any, records: Iterable[Any]) -> None:
        names = [field.name for field in fields(kind)]
        rows = ([_cell(getattr(record, name)) for name in names] for record in records)
        self._db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})", rows)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._store_templates()
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield


def usage_row(calls: Mapping[str, Usage]) -> tuple[float | None, ...]:
    used = calls.values()
    costs = [call.cost for call in used if call.cost is not None]
    return (
        len(used),
        *(sum(getattr(call, kind) for call in used) for kind in ("input", "cached", "output")),
        sum(costs) if len(costs) == len(used) else None,
        int(any(call.estimated for call in used)),
    )


def _as_json(settings: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [(name, json.dumps(without_secrets(value))) for name, value in settings.items()]


def _logged(answer: Question) -> str | None:
    logged = answer.logged
    return LOGGED.dump_json(logged, exclude_defaults=True).decode() if logged else None


def _cell(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, dict) else value


@contextmanager
def open_store(folder: Path, lock: str = LOCK) -> Iterator[Store]:
    """Locks `folder` for writing. If it is new and nothing is planned in it, no trace is left."""
    path = folder / DATABASE
    if (folder / REPORT).exists() and not path.exists():
        raise InputError(f"{folder} is not a run, and has a {REPORT} of its own. Change `out`.")
    with ExitStack() as stack:
        try:
            created = [parent for parent in (folder, *folder.parents) if not parent.exists()]
            folder.mkdir(parents=True, exist_ok=True)
            stack.callback(_remove_if_empty, created)
            stack.enter_context(FileLock(folder / lock, timeout=0))
        except Timeout:
            raise InputError(
                f"Another moot is running in {folder}. Wait, or change `out`."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error.strerror}. Change `out`.") from None
        try:
            connection = sqlite3.connect(path, timeout=READER_PATIENCE, isolation_level=None)
            stack.enter_context(closing(connection))
            _prepare(folder, connection)
            store = Store(folder, connection)
            try:
                yield store
            finally:
                _close(store, connection, bool(created))
        except sqlite3.OperationalError as error:
            raise _cannot_write(folder, error) from None


def _cannot_write(folder: Path, error: sqlite3.OperationalError) -> RunError:
    return RunError(f"Cannot write to {folder / DATABASE}: {error}. Is the disk full?")


def _prepare(folder: Path, connection: sqlite3.Connection) -> None:
    version = stored_version(folder, connection)
    # With these two, a commit costs no disk flush and still survives any kill of the process.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    if not version:
        schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
        connection.executescript(
            f"BEGIN; {schema}\nPRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
        )
    elif version < FORMAT_VERSION:
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            if stored_version(folder, connection) == version:  # another lock's holder may be first
                migrate(connection, temporary=False)


def _close(store: Store, connection: sqlite3.Connection, is_new: bool) -> None:
    # One plain file can be copied, and read from a read-only disk. A live reader may prevent it.
    with suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA busy_timeout = 0")
        connection.execute("PRAGMA journal_mode = DELETE")
    if is_new and not store.arms():
        connection.close()
        (store.folder / DATABASE).unlink()


def _remove_if_empty(folders: Sequence[Path]) -> None:
    if folders and not (folders[0] / DATABASE).exists():
        (folders[0] / LOCK).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in folders:
                folder.rmdir()
