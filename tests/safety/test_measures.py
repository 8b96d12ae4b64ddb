import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scripted import run

import moot
from moot import InputError
from moot.features import Feature, features

MEASURES = """
from moot.safety.records import Measured, not_measured, pick_arm

def measure(run, analysis, metric, arm):
    if metric != "agent-error":
        raise not_measured(run.folder, metric)
    return Measured(0.01, 0.02, 500, arm=pick_arm(arm, ["only"]))
"""


@pytest.fixture
def new_kind(monkeypatch):
    """Registers a feature in a folder of its own, and stores a run of its kind."""
    run(protocols="debate")
    with closing(sqlite3.connect("run/run.db")) as db, db:
        db.execute("""UPDATE meta SET value = '"novel"' WHERE key = 'kind'""")
    (folder := Path("novel").resolve()).mkdir()
    (folder / "results.py").write_text("from moot.compare.results import KIND")
    monkeypatch.syspath_prepend(folder.parent)
    features().append(Feature("novel", folder, {}, "novel"))
    yield folder
    features.cache_clear()


def test_a_new_kind_of_run_offers_its_metrics_from_its_own_folder(new_kind):
    with pytest.raises(InputError, match="holds no agent-error"):
        moot.risk(run="run", actions=100, bad_actions=10)
    (new_kind / "measures.py").write_text(MEASURES)
    risk = moot.risk(run="run", actions=100, bad_actions=10)
    assert (risk.error_rate, risk.measured.kind, risk.coordinated) == (0.02, "agent-error", 0.2)
