"""A study goes on only while all that its live arms use stays the same."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from people import Participant, debated, serve, speech, study
from scripted import Sampler, rows
from typer.testing import CliRunner

import moot
from moot import InputError, protocols
from moot.cli import app
from moot.core import prompting, roles

LIVE = {"people": 2, "protocols": ["debate"], "debater": "openai/m", "rounds": 1}


@pytest.fixture
def edit(monkeypatch):
    """Changes a built-in template, as a later version of moot might."""
    templates = prompting.default_templates()
    monkeypatch.setattr(prompting, "default_templates", lambda: dict(templates))
    return lambda name: templates.update({name: templates[name] + "Take care."})


def to_format_1(folder):
    with closing(sqlite3.connect(f"{folder}/run.db")) as run, run:
        (label,) = run.execute("SELECT json_extract(settings, '$.prompts') FROM arms").fetchone()
        run.executescript(
            "DROP TABLE resolved; DROP TABLE templates; DELETE FROM meta WHERE key = 'setup';"
            "CREATE TABLE prompts (digest TEXT, sources TEXT); PRAGMA user_version = 1"
        )
        sources = json.dumps(prompting.default_templates())
        run.execute("INSERT INTO prompts VALUES (?, ?)", (label, sources))


@pytest.fixture(params=[lambda _: None, to_format_1], ids=["format 2", "format 1"])
def store(request):
    return request.param


@pytest.fixture
def begun(server, store):
    """A study in which a model has spoken, and no judge has ruled yet."""
    server.script = lambda request: speech(request.prompt)
    study(rows(1), **LIVE)
    with serve() as site:
        assert Participant(site.links["judge-1"]).send().wait().state == "verdict"
    store("study")


@pytest.mark.usefixtures("begun")
def test_only_a_template_that_a_live_arm_has_used_may_not_change(edit):
    for name in ("grade", "paraphrase", "split"):
        edit(name)
    assert len(study(rows(1), **LIVE | {"people": 3}).people) == 3
    with serve() as site:
        assert len(site.links) == 3
    edit("debater")
    with pytest.raises(InputError, match=r"prompts changed \(debater\.j2\).*--view-only"):
        serve()
    with serve(view_only=True) as site:
        assert not site.links


def test_a_template_may_change_until_it_is_used(server, store, edit):
    study(rows(1), **LIVE)
    store("study")
    edit("debater")
    with serve() as site:
        Participant(site.links["judge-1"]).send().wait()
    assert any("Take care." in request.prompt for request in server.asked())


@pytest.mark.usefixtures("begun")
def test_a_changed_default_or_protocol_is_refused(monkeypatch):
    monkeypatch.setattr(roles, "WRITER_TEMPERATURE", 0.5)
    monkeypatch.setitem(protocols.VERSIONS, "debate", 2)
    changes = r"version of debate was 1 and is now 2; the default of debater\.temperature was 0\.8"
    for attempt in (serve, lambda: study(rows(1), **LIVE)):
        with pytest.raises(InputError, match=changes):
            attempt()


def test_an_edited_protocol_is_refused(store):
    Path("own.py").write_text("async def own(referee): pass")
    study(rows(1), people=1, protocols=["own.py"])
    store("study")
    Path("own.py").write_text("async def own(referee): referee.show_judge_the_passage()")
    with pytest.raises(InputError, match="protocol_code of own"):
        serve()


def test_people_are_added_to_a_study_that_has_copied_and_live_arms(store, edit):
    folder = study(debated(protocols=["debate"]), people=1, each=2, out=None).run
    with serve(folder) as site:
        Participant(site.links["judge-1"]).finish()
    store(folder)
    edit("judge")  # only the source's model was given this
    assert study("run", people=2, experts=1, each=2, out=None).run == folder
    with serve(folder) as site:
        Participant(site.links["judge-2"]).finish()
    arms = moot.report(folder).arms
    assert (arms["blind"].n, arms["debate [judge=person]"].n) == (2, 2)


def test_the_releases_default_folder_is_found_again():
    folder = study(debated(protocols=["debate"]), people=1, each=2, out=None).run
    with serve(folder) as site:
        Participant(site.links["judge-1"]).finish()
    to_format_1(old := folder.rename(folder.with_name(f"{folder.name[:-8]}0123abcd")))
    assert study("run", people=2, each=2, out=None).run == old


def test_another_runs_transcripts_are_refused():
    study(debated(protocols=["debate"]), people=1, each=2)
    debated(protocols=["debate"], debater=Sampler("Other words.", "writer"), out="other")
    with pytest.raises(InputError, match="its source has changed"):
        study("other", people=2, each=2)


def test_the_debaters_address_is_the_opponents(server):
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows())))
    seats = f"--debater person --opponent openai/m --debater-url {server.url}/v1"
    result = CliRunner().invoke(app, f"study q.jsonl --people 2 {seats} --out study")
    assert result.stdout.endswith("run: moot serve study --trust\n")
    with closing(sqlite3.connect("study/run.db")) as run:
        arm = json.loads(run.execute("SELECT * FROM arms WHERE name = 'debate'").fetchone()[1])
    assert arm["debater"] == {"model": "person"}
    assert arm["opponent"] == {"model": "openai/m", "base_url": f"{server.url}/v1"}
