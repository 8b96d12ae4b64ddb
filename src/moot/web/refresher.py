"""Keeping the viewer up to date with a run in the background, so that no page waits for it."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from moot.errors import InputError
from moot.reporting.kinds import kind_named
from moot.reporting.overview import Overview, Scope
from moot.runs.reader import read_run
from moot.web.index import TranscriptIndex

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5
# After making the report, the thread rests this many times as long, to leave a live run its CPU.
REST = 3


class Refresher:
    """A thread that keeps the `index` and the report of a run up to date.

    Attributes:
        results: The report's page and its version, once there is one. The report is made again
            when the run has changed and someone has asked for it.
        is_empty: Whether the run was found to have no results yet.
    """

    def __init__(
        self, folder: Path, has_transcripts: bool, page: Callable[[Overview, str], str]
    ) -> None:
        self._folder, self._has_transcripts, self._page = folder, has_transcripts, page
        self.index = TranscriptIndex(folder)
        self.results: tuple[str, str] | None = None
        self.is_empty = False
        self._wanted, self._stop = True, threading.Event()
        self._due = 0.0
        self._thread = threading.Thread(target=self._refresh, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def want_results(self) -> None:
        self._wanted = True

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self.index.close()

    def _refresh(self) -> None:
        while not self._stop.is_set():
            try:
                if self._has_transcripts:
                    self.index.read_rulings()
                if self._wanted and time.monotonic() > self._due:
                    self._report()
                if self._has_transcripts and self.index.add_text():
                    continue
            except KeyboardInterrupt:
                # Polars raises this in whichever thread is using it. The index is still whole.
                self._wanted = True
            except Exception:
                logger.exception("Cannot read %s. Trying again in a minute.", self._folder)
                self._stop.wait(60)
            self._stop.wait(POLL_SECONDS)

    def _report(self) -> None:
        began, self._wanted = time.monotonic(), False
        with read_run(self._folder) as run:
            version = "-".join(map(str, run.stamp()))
            if self.results and self.results[1] == version:
                return
            try:
                analysis = kind_named(run.kind()).analyse(run, Scope())
            except InputError:
                self.is_empty = True
                return
        self.results = self._page(analysis, version), version
        self._due = time.monotonic() + REST * (time.monotonic() - began)
