"""A run resumes unless something that it used has changed."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scripted import Sampler, Scorer, rows, run

import moot
from moot import InputError, protocols
from moot.core import prompting, roles


@pytest.fixture
def edit(monkeypatch):
    """Changes a built-in template, as a later version of moot might."""
    templates = prompting.default_templates()
    monkeypatch.setattr(prompting, "default_templates", lambda: dict(templates))
    return lambda name: templates.update({name: templates[name] + "Take care."})


def query(sql, folder="run"):
    with closing(sqlite3.connect(f"{folder}/run.db")) as database, database:
        return database.execute(sql).fetchall()


def debate(**settings):
    return run(**{"protocols": ["blind", "debate"], "debater": Sampler("Yes.")} | settings)


def test_an_arm_stores_only_the_templates_that_it_used():
    debate()
    stored = query("SELECT arm, name FROM templates")
    assert {name for arm, name in stored if arm == "blind"} == {"judge", "_record", "_verdict"}
    assert ("debate", "debater") in stored
    assert not {name for _, name in stored} & {"judge_bare", "grade", "critique", "split"}


@pytest.mark.parametrize("out", ["run", None])
def test_editing_unused_templates_stops_nothing(edit, out):
    first = debate(limit=2, out=out)
    for name in ("judge_bare", "grade", "paraphrase", "critique", "split"):
        edit(name)
    results = debate(out=out, protocols=["blind", "debate", "consultancy"], judge=(j := Scorer()))
    assert results.run == first.run
    assert len(results.comparisons) == 3
    asked = len(j.prompts)
    debate(out="fresh", protocols=["blind", "debate", "consultancy"], judge=(j := Scorer()))
    assert asked < len(j.prompts)


@pytest.mark.parametrize("name", ["judge", "_verdict", "debater", "_brief"])
def test_editing_a_used_template_is_refused_and_reuse_keeps_the_rest(edit, name):
    first = debate(limit=2, out=None)
    edit(name)
    with pytest.raises(InputError, match=rf"prompts changed \({name}.j2\).*`reuse`"):
        debate(out=None)
    debate(limit=2, out="new", reuse=first.run, debater=(debater := Sampler("Yes.")))
    assert bool(debater.requests) == (name in ("debater", "_brief"))


def test_an_arm_under_an_edited_template_is_not_compared_with_an_older_one(edit):
    debate(protocols="debate", rounds=[1, 2])
    edit("debater")
    debate(protocols="consultancy", rounds=[1, 2])
    pairs = {(each.arm[:6], each.against[:6]) for each in moot.report("run").comparisons}
    assert pairs == {("debate", "debate"), ("consul", "consul")}


def test_a_changed_default_is_refused(monkeypatch):
    judge = {"model": Sampler("Answer: A"), "method": "votes"}
    run(judge=judge, protocols="blind", limit=2)
    monkeypatch.setitem(roles.JUDGE_SAMPLES, "votes", 7)
    with pytest.raises(
        InputError, match=r"the default of judge\.samples\.votes was 5 and is now 7"
    ):
        run(judge=judge, protocols="blind")


def test_a_run_from_under_another_default_resumes_once_its_value_is_given():
    run(protocols="blind", limit=2)
    query("UPDATE resolved SET settings = json_set(settings, '$.judge.attempts', 3)")
    with pytest.raises(InputError, match=r"the default of judge\.attempts was 3 and is now 2"):
        run(protocols="blind")
    assert run(protocols="blind", judge={"model": Scorer(), "attempts": 3}).arms["blind"].n == 4


def test_a_setting_that_is_newer_than_the_run_counts_only_if_it_is_given():
    run(protocols="blind", limit=2)
    query("UPDATE resolved SET settings = json_remove(settings, '$.judge.attempts')")
    with pytest.raises(InputError, match="attempts was unset and is now 3"):
        run(protocols="blind", judge={"model": Scorer(), "attempts": 3})
    assert run(protocols="blind").arms["blind"].n == 4


def test_a_new_version_of_a_protocol_is_refused(monkeypatch):
    debate(limit=2)
    monkeypatch.setitem(protocols.VERSIONS, "consultancy", 2)
    debate(limit=3)
    monkeypatch.setitem(protocols.VERSIONS, "debate", 2)
    with pytest.raises(InputError, match="from version 1 to 2"):
        debate()


def test_a_folder_holds_one_kind_of_run():
    run()
    with pytest.raises(InputError, match="another kind"):
        moot.trees.compare("majority", depth=2, games=1, out="run", progress=False)


def test_rejudging_keeps_a_users_template_that_no_arm_had_used():
    Path("prompts").mkdir()
    Path("prompts/judge_bare.j2").write_text("Bare: {{ question }}")
    run(rows(1), protocols="blind", prompts="prompts")
    bare = Scorer(lambda _: 0.5, "bare")
    bare.chat = False
    moot.rejudge("run", judge=bare, progress=False)
    assert bare.prompts[0] == "Bare: Which word is number 0?"
