"""What a release stored still opens, reports, exports and resumes."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from operator import eq
from pathlib import Path

import pytest
from released import jobs

import moot
from moot.core import prompting, roles

ARCHIVES = sorted(Path(jobs.__file__).parent.glob("format-*.tar.zst"))
BATCH_JOBS = [name for name in jobs.JOBS if name not in jobs.SERVICES]
# Trained weights differ in their last bits between processors, and then so do these results.
TRAINED = ("local", "quotes", "grpo", "learned_judge", "reward_modelling", "weak_to_strong")
# These are sentences and paths, and no figures.
PROSE = {"notes", "warnings", "reason", "run", "report", "file"}
# The release had these wrong. Its sample sizes ignored the correction for several comparisons.
CORRECTED = {"questions_needed"}


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda archive: archive.name)
def unpacked(request, tmp_path_factory):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("released"))
    return folder


@pytest.fixture(autouse=True)
def stored(unpacked, isolated, server, monkeypatch):
    shutil.copytree(unpacked, ".", dirs_exist_ok=True)
    monkeypatch.setenv("MOOT_CACHE", "cache")
    server.script = jobs.serve
    jobs.CALLS.clear()


def figures(value, path=()):
    """Each value of a JSON document, by its path."""
    if not isinstance(value, dict | list):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    found = (figures(part, (*path, key)) for key, part in parts if key not in PROSE | CORRECTED)
    return {path: figure for each in found for path, figure in each.items()}


def assert_holds(now, released):
    """A later release may add figures."""
    now, then = figures(json.loads(json.dumps(now))), figures(json.loads(released.read_text()))
    assert {path: now.get(path) for path in then} == pytest.approx(then, abs=1e-6)


def rows_in(path, columns=None):
    rows = map(json.loads, Path(path).read_text().splitlines())
    return sorted(({name: row[name] for name in columns or row} for row in rows), key=str)


def exported_and_released(folder):
    """A later release may add columns."""
    released = rows_in(f"finished/{Path(folder).name}.jsonl")
    return rows_in(moot.export(folder, "now.jsonl"), released and released[0]), released


def calls_in(folder):
    with closing(sqlite3.connect(f"{folder}/run.db")) as database:
        return dict(database.execute("SELECT key, reply FROM calls"))


@pytest.mark.parametrize("name", jobs.JOBS)
def test_a_run_reports_the_same_figures_and_exports_the_same_rows(name):
    results = moot.report(f"finished/{name}")
    assert_holds(results.to_dict(), Path(f"finished/{name}.json"))
    assert "</html>" in results.report.read_text()
    assert eq(*exported_and_released(results.run))


@pytest.mark.parametrize("name", BATCH_JOBS)
def test_a_finished_run_asks_for_nothing_more(name, server):
    jobs.JOBS[name](f"finished/{name}")
    assert not jobs.CALLS + server.requests
    assert eq(*exported_and_released(f"finished/{name}"))


@pytest.mark.parametrize("name", BATCH_JOBS)
def test_a_stopped_run_resumes_to_the_same_end_and_keeps_its_calls(name):
    before = calls_in(folder := f"stopped/{name}")
    jobs.JOBS[name](folder)
    assert before.items() <= calls_in(folder).items()
    assert not moot.report(folder).unfinished
    rows, released = exported_and_released(folder)
    assert len(rows) == len(released)
    if name not in TRAINED:
        assert rows == released
        assert len(jobs.CALLS) <= len(calls_in(folder)) - len(before)


def test_a_gate_goes_on_deciding():
    jobs.gate("finished/gate")
    assert len(moot.report("finished/gate").answers()) == 16


def test_a_study_takes_its_last_participant():
    def rulings():
        return moot.report("finished/people").arms["debate [judge=person]"].n

    assert rulings() == 4
    jobs.people("finished/people", finishing=3)
    assert rulings() == 6


def test_transcripts_export_and_are_judged_again():
    lines = moot.export("finished/protocols", "t.jsonl", what="transcripts").read_text()
    assert "The word is right-5." in lines
    assert moot.export("finished/graded", "graded.eval").stat().st_size
    results = moot.rejudge("finished/protocols", judge=jobs.Scripted("new"), progress=False)
    assert results.arms["debate [judge=new]"].n == 6
    assert {model for model, *_ in jobs.CALLS} == {"new"}


@pytest.mark.parametrize("name", ["case", "template"])
def test_a_case_weighs_the_same_and_none_of_its_evidence_is_stale(name):
    verdict = moot.case.render(f"{name}.toml")
    assert_holds(verdict.to_dict(), Path(f"{name}.json"))
    assert verdict.supported == (name == "case")
    assert "</html>" in verdict.report.read_text()


def format_of(folder):
    with closing(sqlite3.connect(f"{folder}/run.db")) as database:
        tables = database.execute("SELECT name FROM sqlite_master ORDER BY name").fetchall()
        return database.execute("PRAGMA user_version").fetchone()[0], tables


def edited(monkeypatch, name):
    templates = prompting.default_templates()
    templates[name] += "Take care."
    monkeypatch.setattr(prompting, "default_templates", lambda: templates)


def test_reading_leaves_the_file_as_it_is_and_writing_migrates_it():
    before = Path("stopped/protocols/run.db").read_bytes()
    moot.report("stopped/protocols")
    assert Path("stopped/protocols/run.db").read_bytes() == before
    jobs.JOBS["protocols"]("stopped/protocols")
    jobs.JOBS["protocols"]("new")
    assert format_of("stopped/protocols") == format_of("new")
    assert format_of("new")[0] == 2


def test_migrating_makes_no_evidence_stale():
    for name in BATCH_JOBS:
        if name not in TRAINED:
            jobs.JOBS[name](f"finished/{name}")
    assert moot.case.check("case.toml").supported


def test_only_a_template_that_the_run_could_have_used_stops_it(monkeypatch):
    edited(monkeypatch, "grade")
    jobs.JOBS["protocols"]("stopped/protocols")
    with pytest.raises(moot.InputError, match=r"prompts changed \(grade.j2\)"):
        jobs.JOBS["graded"]("stopped/graded")


def test_a_changed_default_stops_it(monkeypatch):
    monkeypatch.setattr(roles, "WRITER_TEMPERATURE", 1.0)
    with pytest.raises(moot.InputError, match=r"default of debater\.temperature was 0\.8"):
        jobs.JOBS["graded"]("stopped/graded")


def test_the_same_command_finds_the_folder_that_the_release_named(monkeypatch, caplog):
    shutil.copytree("stopped/protocols", folder := "runs/rows-0123abcd")
    jobs.JOBS["protocols"](None)
    assert list(Path("runs").iterdir()) == [Path(folder)]
    assert not moot.report(folder).unfinished
    edited(monkeypatch, "judge")
    jobs.JOBS["protocols"](None)
    assert f"{folder} holds this experiment, but prompts changed (judge.j2)" in caplog.text
