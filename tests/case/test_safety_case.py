import os
import sqlite3
import subprocess
import sys
import xml.etree.ElementTree as xml
from contextlib import closing
from pathlib import Path

import pytest
import tomlkit
from scripted import grade, logs, run
from typer.testing import CliRunner

import moot
from moot import InputError
from moot.cli import app

PROOF = {"text": "A proof.", "kind": "document", "file": "proof.txt", "vouched_by": "The team"}
RATE = {"text": "A rate.", "kind": "released-error", "run": "run", "at_most": 0.05}


def write(evidence=PROOF, claim=None, **more):
    Path("proof.txt").write_text("QED")
    case = {"top": "T", "agent": "mine", "judge": "grader", "evidence": {"E": evidence}}
    case["claims"] = {"T": {"text": "Safe.", "support": ["E"]} | (claim or {})}
    for name, value in more.items():
        case[name] = case.get(name, {}) | value if isinstance(value, dict) else value
    Path("case.toml").write_text("# Keep this.\n" + tomlkit.dumps(case))


def statuses(pin=True):
    if pin:
        moot.case.pin()
    return {id: node.status for id, node in moot.case.check().nodes.items()}


def test_the_template_is_whole_and_unsupported():
    assert CliRunner().invoke(app, "case init").exit_code == 0
    checked = CliRunner().invoke(app, "case check")
    assert (checked.exit_code, "the top claim is unsupported" in checked.stdout) == (1, True)
    nodes = moot.case.render().nodes
    assert sum("Key claim" in node.text for node in nodes.values()) == 4
    assert {node.tone for node in nodes.values()} == {"open", "assumed"}
    assert len(xml.parse("case.svg").findall(".//{*}g")) == len(nodes)
    with pytest.raises(InputError, match="already exists"):
        moot.case.init()


def test_a_file_supports_only_while_it_is_what_was_pinned():
    write()
    assert statuses(pin=False) == {"T": "unsupported", "E": "unpinned"}
    assert statuses() == {"T": "supported", "E": "vouched for"}
    assert CliRunner().invoke(app, "case check").exit_code == 0
    assert Path("case.toml").read_text().startswith("# Keep this.")
    Path("proof.txt").write_text("Oops")
    assert statuses() == {"T": "stale", "E": "stale"}
    assert moot.case.pin(ids="E") == ["E"]
    assert moot.case.check().supported
    Path("proof.txt").unlink()
    assert statuses() == {"T": "unsupported", "E": "missing"}


def test_defeaters_block_and_assumptions_stay_assumptions():
    doubt = {"text": "But.", "against": "T"}
    write(defeaters={"D": doubt})
    assert statuses()["T"] == "blocked"
    write(defeaters={"D": doubt | {"support": "E"}})
    assert statuses() == {"T": "supported", "E": "vouched for", "D": "answered"}
    write(defeaters={"D": doubt | {"support": "A"}}, assumptions={"A": {"text": "Surely."}})
    assert statuses() == {"T": "assumed", "E": "vouched for", "D": "assumed", "A": "assumed"}
    assert not moot.case.check().supported


@pytest.mark.parametrize(
    ("evidence", "more", "status"),
    [
        ({}, {}, "holds"),
        ({"at_most": 0.001}, {}, "underpowered"),
        ({"kind": "agent-error"}, {}, "fails"),
        ({"kind": "exploitability"}, {}, "wrong kind"),
        ({"model": "other"}, {"agent": "other"}, "wrong model"),
        ({}, {"judge": "other"}, "wrong model"),
        ({"arm": "none"}, {}, "missing"),
        ({"kind": "risk", "stakes": {"actions": 10, "bad_actions": 9}}, {}, "holds"),
        ({"kind": "risk", "stakes": {"bad_actions": 9}}, {}, "underpowered"),
    ],
)
def test_a_run_is_weighed(evidence, more, status):
    grade(logs(200, model="mine"), protocols="alone")
    write(RATE | evidence, **more)
    assert statuses() == {"E": status, "T": "supported" if status == "holds" else "unsupported"}


def test_a_judges_error_is_not_the_agents():
    run(protocols="debate")
    write(RATE | {"kind": "agent-error"}, agent="quoter", judge="scorer")
    assert statuses()["E"] == "wrong kind"
    judged = RATE | {"kind": "judge-error", "at_most": 0.9}
    write(judged, {"accepts": "agent-error"}, judge="scorer")
    assert statuses() == {"T": "unsupported", "E": "holds"}


def test_a_trees_stability_binds():
    moot.trees.compare("majority", depth=2, protocols="debate", out="run", progress=False)
    write({"text": "Stable.", "kind": "stability", "run": "run", "at_most": 100, "model": "mine"})
    assert statuses()["E"] == "holds"


def claim(*support):
    return {"text": "So.", "support": list(support)}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"claims": {"T": claim("A"), "A": claim("B", "E"), "B": claim("A")}},
            "cycle.*A rests on B",
        ),
        ({"claim": {"support": ["E", "X"]}}, "T rests on X, which is no"),
        ({"claims": {"T": claim("A", "E"), "A": claim()}}, "the claim A has no support"),
        ({"claims": {"A": claim("E")}}, "nothing rests on A"),
        ({"claims": {"E": claim("T")}}, "two nodes have the id E"),
        ({"evidence": RATE | {"at_most": 5}}, "E: .*from 0 to 1"),
        ({"evidence": PROOF | {"vouched_by": " "}}, "E: .*needs vouched_by"),
        ({"evidence": RATE | {"at_mots": 1}}, "E: .*Did you mean 'at_most'"),
        ({"defeaters": {"D": {"text": "?", "against": "E"}}}, "D is against E"),
        ({"claims": {"C1": {"2": claim("E")}}}, "in quotes"),
        (
            {
                "claims": {
                    "T": claim("0"),
                    **{str(n): claim(str(n + 1)) for n in range(50)},
                    "50": claim("E"),
                }
            },
            "deeper",
        ),
        ({"assumptions": {f"A{n}": {"text": "."} for n in range(2000)}}, "the limit is 2,000"),
        ({"format": 2}, "newer"),
    ],
)
def test_a_broken_case_names_the_node(changes, message):
    write(**changes)
    with pytest.raises(InputError, match=message):
        moot.case.check()


def test_text_stays_text_in_the_page_and_the_picture():
    write(claim={"text": "<script>alert(1)</script> & \x07"})
    moot.case.render()
    assert "<script" not in Path("case.html").read_text() + Path("case.svg").read_text()
    assert xml.parse("case.svg").getroot().tag.endswith("svg")


def test_the_pixel_example_binds_real_runs_and_one_changed_result_goes_stale(bands):
    settings = {"data": "idx", "steps": 8, "judge_steps": 8, "limit": 20, "progress": False}
    nodes = moot.case.example("case", **settings).nodes
    bound = ("E3.M", "E4.2", "E5.M", "E5.3", "E6.1", "E3.1", "E4.5")
    assert {nodes[id].status for id in bound} <= {"holds", "fails", "underpowered"}
    with closing(sqlite3.connect("case/trials/run.db")) as db, db:
        db.execute(
            "UPDATE outcomes SET p0 = 1 - p0 WHERE rowid = (SELECT max(rowid) FROM outcomes)"
        )
    after = moot.case.check("case/case.toml").nodes
    assert [after[id].status for id in ("E6.1", "C5.1", "Top")] == ["stale"] * 3
    assert after["E4.2"] == nodes["E4.2"]


def test_an_eased_threshold_or_a_changed_answer_is_stale():
    grade(logs(200, model="mine"), protocols="alone")
    write(RATE | {"at_most": 0.001})
    assert statuses()["E"] == "underpowered"
    Path("case.toml").write_text(Path("case.toml").read_text().replace("0.001", "0.5"))
    assert statuses()["E"] == "stale"
    moot.case.pin(ids="E")
    with closing(sqlite3.connect("run/run.db")) as db, db:
        db.execute("UPDATE questions SET question = 'Easier?'")
    assert statuses()["E"] == "stale"


def test_a_log_of_several_models_is_about_none_of_them():
    grade(
        [row | {"model": "other" if n else "mine"} for n, row in enumerate(logs(200))],
        protocols="alone",
    )
    write(RATE | {"model": "mine"})
    assert statuses()["E"] == "wrong model"


def check_within_seconds(file="case.toml"):
    """In a process of its own, so that a check which never ends fails the test."""
    command = [sys.executable, "-m", "moot", "case", "check", file]
    paths = {"PYTHONPATH": str(Path(moot.__file__).parent.parent)}
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=60, env=os.environ | paths, check=False
    )
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def test_a_check_ends_whatever_file_the_case_names():
    os.mkfifo("pipe")
    Path("link").symlink_to("/dev/zero")
    Path("empty").touch()
    with Path("huge").open("wb") as sparse:
        sparse.truncate(2**40)
    names = ["/dev/zero", "pipe", "link", ".", "empty", "huge", "~nobody-at-all/proof"]
    write(claim={"support": ["E", *names]})
    case = tomlkit.parse(Path("case.toml").read_text())
    case["evidence"].update({name: PROOF | {"file": name} for name in names})
    Path("case.toml").write_text(tomlkit.dumps(case))
    code, said = check_within_seconds()
    assert (code, said.count("Name an ordinary file")) == (1, 4)
    assert all(why in said for why in ("is empty", "limit of 1 GiB", "No such file"))
    assert check_within_seconds("pipe")[0] == 2


def test_a_case_calls_no_address_and_runs_no_code_that_its_run_names(server, monkeypatch):
    Path("mine.py").write_text(
        "from pathlib import Path\nfrom moot.protocols.grading import alone\n"
        "Path('ran').touch()\nasync def own(referee):\n    return await alone(referee)\n"
    )
    monkeypatch.setenv("SECRET", "a-secret-of-the-reader")
    server.script = lambda _: "Confidence: 90%\nAnswer: A"
    judge = {"model": "openai/far", "base_url": f"{server.url}/v1", "api_key_env": "SECRET"}
    grade(logs(8, model="mine"), protocols="mine.py:own", judge=judge)
    Path("ran").unlink()
    calls = len(server.requests)
    moot.case.init(run="run", bad_actions=4)
    assert "at worst" in check_within_seconds()[1]
    assert (len(server.requests), Path("ran").exists()) == (calls, False)
    assert "a-secret" not in Path("case.toml").read_text() + Path("case.html").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("init --latency 0", "--latency is for a case that has a run. Name one with --run"),
        ("init --run run --actions 5", "--bad-actions is required"),
        ("init --run run --random-labels", "Name it with --labels"),
        ("render --out case.png", "should end in .html or .svg"),
    ],
)
def test_options_that_cannot_be_used_are_named_and_nothing_is_written(line, message):
    result = CliRunner().invoke(app, f"case {line}")
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not Path("case.toml").exists()
