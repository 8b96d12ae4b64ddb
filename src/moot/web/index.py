"""An index of a run's rulings and transcripts, for filtering and searching."""

import re
import sqlite3
import threading
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from polars import col
from pydantic import BaseModel, Field

from moot.records import Question
from moot.runs.arms import SCREEN
from moot.runs.reader import read_run
from moot.stats.rulings import TRANSCRIPT, arms_where_ties_lose, rulings
from moot.stats.truth import with_truth

PAGE = 50
# Searches wait for the batch that is being indexed.
EPISODES_AT_ONCE = 200

# These scripts have no spaces, so each character is indexed as a word.
_UNSPACED = re.compile("([\u0e00-\u0e7f\u3040-\u9fff])")
_OUTCOMES = {
    "right": col("correct") == 1,
    "wrong": (col("correct") == 0) & ~col("tie"),
    "tie": col("tie"),
    "invalid": col("status") != "ok",
}
_KEY = {"arm": pl.String, "question": pl.String, "branch": pl.String, "repeat": pl.Int64}


class Query(BaseModel):
    """The filters of the list of transcripts. `sure` is the least confidence, in percent."""

    arm: str = ""
    outcome: Literal["", "right", "wrong", "tie", "invalid"] = ""
    sure: int = Field(default=50, ge=0, le=100)
    text: str = Field(default="", max_length=200)
    sort: Literal["newest", "surest"] = "newest"
    page: int = Field(default=1, ge=1, le=10**7)


@dataclass(frozen=True)
class Matches:
    """One page of the `count` matches. `loading` and `indexing` say what was not yet read."""

    rows: pl.DataFrame
    count: int
    loading: bool
    indexing: bool

    @property
    def pages(self) -> int:
        return ceil(self.count / PAGE)


class TranscriptIndex:
    """One thread updates the index, and any others call `find`.

    An update takes effect whole or not at all, since Ctrl-C can interrupt any call to Polars.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.rulings: pl.DataFrame | None = None
        self.stamp: tuple[int, ...] = ()
        self.indexing = True
        self._questions: list[Question] = []
        # With no name, the database is a temporary file that SQLite removes by itself.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute("CREATE VIRTUAL TABLE words USING fts5(text, content='', columnsize=0)")
        self._lock = threading.Lock()
        # For each row of the word index, this holds the hash of its transcript's address.
        self._indexed = pl.Series([0], dtype=pl.UInt64)

    @property
    def version(self) -> str:
        return "-".join(map(str, (*self.stamp, self.indexing)))

    def close(self) -> None:
        self._db.close()

    def find(self, query: Query) -> Matches:
        indexing = self.indexing
        if (rows := self.rulings) is None:
            return Matches(pl.DataFrame(), 0, True, indexing)
        filters = [col("arm") == query.arm] if query.arm else []
        filters += [_OUTCOMES[query.outcome]] if query.outcome else []
        filters += [col("confidence") > query.sure / 100 - 1e-9] if query.sure > 50 else []
        filters += (
            [col("key").is_in(self._search(query.text).implode())] if query.text.strip() else []
        )
        rows = rows.filter(*filters) if filters else rows
        last = min(query.page * PAGE, len(rows))
        by = [*["confidence"] * (query.sort == "surest"), "number"]
        first = rows.lazy().sort(by, descending=True, nulls_last=True).head(last).collect()
        return Matches(first[(query.page - 1) * PAGE :], len(rows), False, indexing)

    def read_rulings(self) -> None:
        """Takes in the rulings that are new since the last call."""
        with read_run(self._folder) as run:
            if (stamp := run.stamp()) == self.stamp:
                return
            known, questions = self.rulings, self._questions
            if stamp[1:] != self.stamp[1:]:  # a new label can change any ruling
                known, questions = None, run.questions(with_passages=False)
            arms, outcomes = run.arms(), run.outcomes_after(0 if known is None else self.stamp[0])
        sources = {name: arm.get("source", name) for name, arm in arms.items()}
        shown = [name for name, arm in arms.items() if arm["protocol"] != SCREEN]
        new = rulings(
            with_truth(outcomes.filter(col("arm").is_in(shown)), questions),
            arms_where_ties_lose(arms),
        )
        new = new.with_columns(key=_key(col("arm").replace(sources))).with_row_index(
            "number", offset=0 if known is None else len(known)
        )
        self.rulings = new if known is None else pl.concat([known, new], rechunk=True)
        self.stamp, self._questions = stamp, questions

    def add_text(self) -> bool:
        """Indexes the words of the next batch of episodes, and returns whether more are left."""
        with read_run(self._folder) as run:
            rows = run.spoken_text(after=len(self._indexed) - 1, most=EPISODES_AT_ONCE)
        keys = pl.DataFrame([row[1:-1] for row in rows], _KEY, orient="row").select(
            _key(col("arm"))
        )
        with self._lock, self._db:
            texts = ((row[0], _spaced(row[-1])) for row in rows)
            self._db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", texts)
            self._indexed = pl.concat([self._indexed, keys.to_series()])
        self.indexing = len(rows) == EPISODES_AT_ONCE
        return self.indexing

    def _search(self, text: str) -> pl.Series:
        """Returns the transcripts with every word of `text`, and with every quoted phrase."""
        pieces = text.replace("\0", " ").split('"')
        terms = [*" ".join(pieces[::2]).split(), *pieces[1::2]]
        phrases = " ".join(f'"{_spaced(term)}"' for term in terms) or '""'
        with self._lock:
            query = "SELECT group_concat(rowid, ' ') FROM words WHERE words MATCH ?"
            (found,), indexed = self._db.execute(query, (phrases,)).fetchone(), self._indexed
        return indexed.gather(np.fromstring(found or "", np.int64, sep=" "))


def _key(arm: pl.Expr) -> pl.Expr:
    return pl.struct(arm, *TRANSCRIPT).hash()


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", text)
