"""Following a run in the background, so that no page waits for the work."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from moot.errors import InputError
from moot.reporting.kinds import kind_named
from moot.reporting.overview import Overview, Scope
from moot.runs.reader import read_run
from moot.web.catalogue import Catalogue

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5
# After making the report, rest this many times as long, to leave a live run its processor.
REST = 3


class Follower:
    """`results` is the report's page and its version, once there is one. It is made again when
    the run has changed and someone has asked for it."""

    def __init__(self, folder: Path, listed: bool, page: Callable[[Overview, str], str]) -> None:
        self._folder, self._listed, self._page = folder, listed, page
        self.catalogue = Catalogue(folder)
        self.results: tuple[str, str] | None = None
        self.is_empty = False
        self._wanted, self._stop = True, threading.Event()
        self._due = 0.0
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def want_results(self) -> None:
        self._wanted = True

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self.catalogue.close()

    def _follow(self) -> None:
        while not self._stop.is_set():
            try:
                if self._listed:
                    self.catalogue.read_rulings()
                if self._wanted and time.monotonic() > self._due:
                    self._report()
                if self._listed and self.catalogue.index_more():
                    continue
            except KeyboardInterrupt:
                # Polars raises this in whichever thread is using it. Only the main one may stop.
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
