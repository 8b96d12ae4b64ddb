"""On Ctrl-C, Polars raises KeyboardInterrupt in whichever thread is using it. Only the main thread
may stop a server, since a notebook goes on after an interrupt."""

import threading
import traceback
from pathlib import Path

import httpx
import polars as pl
import pytest
from people import Participant, debated, eventually, serve, study
from scripted import Scorer, rows

import moot
from moot.web import index, refresher


@pytest.fixture
def interrupted(monkeypatch):
    """Interrupts the first call to Polars from each line of moot.web, outside the main thread."""
    lines = set()

    def once_a_line(function):
        def call(*arguments, **keywords):
            own = [f for f in traceback.extract_stack() if Path(f.filename).match("moot/web/*")]
            is_main = threading.current_thread() is threading.main_thread()
            if own and not is_main and (line := (own[-1].name, own[-1].lineno)) not in lines:
                lines.add(line)
                raise KeyboardInterrupt
            return function(*arguments, **keywords)

        return call

    monkeypatch.setattr(pl.DataFrame, "lazy", once_a_line(pl.DataFrame.lazy))
    monkeypatch.setattr(pl, "concat", once_a_line(pl.concat))
    monkeypatch.setattr(refresher, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(index, "EPISODES_AT_ONCE", 3)
    return lines


def test_the_viewer_loses_and_repeats_nothing(interrupted, caplog):
    def shows(words, page, **query):
        response = client.get(page, params=query)
        statuses.add(response.status_code)
        return words in response.text

    statuses = set()
    folder = debated(4, protocols=["debate"])
    with serve(folder) as site, httpx.Client(base_url=site.url, trust_env=False) as client:
        eventually(lambda: shows("<table", ""))
        eventually(lambda: shows("4 transcripts", "transcripts", text="word"))
        moot.rejudge(folder, judge=Scorer(name="other"), progress=False)
        eventually(lambda: shows("8 transcripts", "transcripts", text="word"))
        for number in range(4):
            assert shows("2 transcripts", "transcripts", text=f'"is number {number}"')
    assert statuses == {200, 503}
    assert {name for name, _ in interrupted} >= {"read_rulings", "add_text", "_report", "find"}
    assert not caplog.records


PROTOCOL = """
import asyncio, os

async def work():
    if os.path.exists("interrupt"):
        os.remove("interrupt")
        raise KeyboardInterrupt

async def own(referee):
    await asyncio.create_task(work())
"""


def test_a_study_goes_on(caplog):
    Path("own.py").write_text(PROTOCOL)
    study(rows(1), people=1, protocols=["own.py"])
    with serve() as site:
        Path("interrupt").touch()
        assert Participant(site.links["judge-1"]).finish().state == "done"
    assert not Path("interrupt").exists()
    assert moot.report("study").arms["own"].right == 1
    assert not caplog.records
