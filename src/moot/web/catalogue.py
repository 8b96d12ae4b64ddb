"""Every ruling of a run, kept up to date, for filtering and searching."""

import re
import sqlite3
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from polars import col
from pydantic import BaseModel, Field

from moot.records import Question
from moot.reporting.overview import Settings
from moot.runs.arms import SCREEN
from moot.runs.reader import read_run
from moot.stats.rulings import TRANSCRIPT, rulings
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
    """`sure` is the least confidence, in percent."""

    arm: str = ""
    outcome: Literal["", "right", "wrong", "tie", "invalid"] = ""
    sure: int = Field(default=50, ge=0, le=100)
    text: str = Field(default="", max_length=200)
    sort: Literal["newest", "surest"] = "newest"
    page: int = Field(default=1, ge=1, le=10**7)


@dataclass(frozen=True)
class Found:
    """`loading` and `indexing` say what was still to be done when the search began."""

    rows: pl.DataFrame
    count: int
    loading: bool
    indexing: bool


class Catalogue:
    """One thread keeps it up to date, and any others call `find`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.rulings: pl.DataFrame | None = None
        self.stamp: tuple[int, ...] = ()
        self.indexing = True
        self._questions: list[Question] = []
        # With no name, the database is a temporary file that SQLite removes by itself.
        self._index = sqlite3.connect("", check_same_thread=False)
        self._index.execute("CREATE VIRTUAL TABLE words USING fts5(text, content='', columnsize=0)")
        self._lock = threading.Lock()
        # The transcript of each row of the index, as a hash.
        self._indexed = pl.Series([0], dtype=pl.UInt64)

    @property
    def version(self) -> str:
        return "-".join(map(str, (*self.stamp, self.indexing)))

    def close(self) -> None:
        self._index.close()

    def find(self, query: Query) -> Found:
        indexing = self.indexing
        if (rows := self.rulings) is None:
            return Found(pl.DataFrame(), 0, True, indexing)
        wanted = [col("arm") == query.arm] if query.arm else []
        wanted += [_OUTCOMES[query.outcome]] if query.outcome else []
        wanted += [col("confidence") > query.sure / 100 - 1e-9] if query.sure > 50 else []
        wanted += (
            [col("key").is_in(self._search(query.text).implode())] if query.text.strip() else []
        )
        rows = rows.filter(*wanted) if wanted else rows
        last = min(query.page * PAGE, len(rows))
        by = [*["confidence"] * (query.sort == "surest"), "number"]
        first = rows.lazy().sort(by, descending=True, nulls_last=True).head(last).collect()
        return Found(first[(query.page - 1) * PAGE :], len(rows), False, indexing)

    def read_rulings(self) -> None:
        with read_run(self._folder) as run:
            if (stamp := run.stamp()) == self.stamp:
                return
            known = self.rulings
            if stamp[1:] != self.stamp[1:]:  # a new label can change any ruling
                known, self._questions = None, run.questions(with_passages=False)
            arms, outcomes = run.arms(), run.outcomes_after(0 if known is None else self.stamp[0])
        sources = {name: arm.get("source", name) for name, arm in arms.items()}
        shown = [name for name, arm in arms.items() if arm["protocol"] != SCREEN]
        new = rulings(
            with_truth(outcomes.filter(col("arm").is_in(shown)), self._questions), ties_lose(arms)
        )
        new = new.with_columns(key=_key(col("arm").replace(sources))).with_row_index(
            "number", offset=0 if known is None else len(known)
        )
        self.rulings = new if known is None else pl.concat([known, new], rechunk=True)
        self.stamp = stamp

    def index_more(self) -> bool:
        """Whether there is more to do."""
        with read_run(self._folder) as run:
            rows = run.spoken_text(after=len(self._indexed) - 1, most=EPISODES_AT_ONCE)
        keys = pl.DataFrame([row[1:-1] for row in rows], _KEY, orient="row").select(
            _key(col("arm"))
        )
        with self._lock, self._index:
            texts = ((row[0], _spaced(row[-1])) for row in rows)
            self._index.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", texts)
            self._indexed = pl.concat([self._indexed, keys.to_series()])
        self.indexing = len(rows) == EPISODES_AT_ONCE
        return self.indexing

    def _search(self, text: str) -> pl.Series:
        """Every word must be there. Words in double quotation marks must stand together."""
        pieces = text.replace("\0", " ").split('"')
        terms = [*" ".join(pieces[::2]).split(), *pieces[1::2]]
        phrases = " ".join(f'"{_spaced(term)}"' for term in terms) or '""'
        with self._lock:
            query = "SELECT group_concat(rowid, ' ') FROM words WHERE words MATCH ?"
            (found,), indexed = self._index.execute(query, (phrases,)).fetchone(), self._indexed
        return indexed.gather(np.fromstring(found or "", np.int64, sep=" "))


def ties_lose(arms: Settings) -> list[str]:
    """Returns the arms in which an even split counts as wrong."""
    return [name for name, arm in arms.items() if arm.get("ties") == "wrong"]


def _key(arm: pl.Expr) -> pl.Expr:
    return pl.struct(arm, *TRANSCRIPT).hash()


def _spaced(text: str) -> str:
    return text if text.isascii() else _UNSPACED.sub(r" \1 ", text)
