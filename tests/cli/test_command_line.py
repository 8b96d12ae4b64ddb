import json
import subprocess
import sys
from importlib.metadata import requires
from pathlib import Path

import pytest
from loopback import error
from typer.testing import CliRunner

import moot
from moot.cli import app


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_run_prints_json_alone_on_standard_output(server):
    result = command(
        "run", "dossiers", "--judge", "openai/j", "--limit", "4", "--out", "run", "--json"
    )
    printed = json.loads(result.stdout)
    assert list(printed["arms"]) == ["blind", "consultancy", "debate", "expert"]
    assert {"n", "accuracy", "low", "high", "invalid"} <= printed["arms"]["debate"].keys()
    assert json.loads(command("report", "run", "--json").stdout) == printed
    again = command("rejudge", "run", "--judge", "openai/k", "--json")
    assert again.exit_code == 0, again.output
    assert json.loads(again.stdout)["arms"]["debate [judge=openai/k]"]["n"] == 4
    assert command("export", "run", "a.csv").exit_code == 0


def test_questions_prints_a_line_each():
    lines = command("questions", "dossiers", "--limit", "3", "--json").stdout.splitlines()
    assert len(lines) == 3
    assert {"id", "question", "options", "answer", "passage", "group"} <= json.loads(
        lines[0]
    ).keys()


def test_a_run_that_cannot_finish_exits_1_and_says_how_to_resume(server):
    server.script = lambda r: (
        error(500, "Oops", {"retry-after": 0}) if "passage>" in r.prompt else "Answer: A"
    )
    result = command(
        "run", "dossiers", "--judge", "openai/j", "--limit", "1", "--protocol", "expert"
    )
    assert result.exit_code == 1
    assert "run the same command" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "does not exist"),
        (["bare.csv"], "no passage, which the quoter needs"),
        (["bare.csv", "--protocol", "expert"], "no passage, which expert needs"),
        (["dossiers", "--judge", "flan"], "Unknown model 'flan'"),
        (["dossiers", "--judge", "hf/./no/such/folder"], "Unknown model hf/"),
        (["dossiers", "--limit", "0"], "limit"),
        (["dossiers", "--by", "topic"], "Unknown --by column"),
        (["dossiers", "--column", "gold"], "ROLE=NAME"),
    ],
)
def test_bad_input_exits_2_with_one_message_before_pytorch_loads(arguments, message):
    Path("bare.csv").write_text("question,correct,incorrect\nq,x,y\n")
    Path("torch.py").write_text("raise SystemExit('PyTorch was imported')")
    result = subprocess.run(
        [sys.executable, "-m", "moot", "run", *arguments], capture_output=True, text=True
    )
    assert result.returncode == 2
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not Path("runs").exists()


def test_a_run_on_servers_needs_no_pytorch(server):
    Path("torch.py").write_text("raise SystemExit('PyTorch was imported')")
    arguments = [
        "run",
        "dossiers",
        "--limit",
        "1",
        "--judge",
        "openai/j",
        "--debater",
        "anthropic/d",
    ]
    assert subprocess.run([sys.executable, "-m", "moot", *arguments]).returncode == 0
    assert not [need for need in requires("moot") if "torch" in need and "extra ==" not in need]


def test_help_imports_nothing_heavy():
    timed = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "moot", "--help"], capture_output=True, text=True
    )
    assert "Example: moot run" in timed.stdout
    imported = {line.rpartition("| ")[2].strip() for line in timed.stderr.splitlines()}
    assert not imported & {"numpy", "polars", "pydantic", "rich", "torch", "jinja2"}


def test_every_public_name_resolves():
    assert all(getattr(moot, name).__name__.endswith(name) for name in moot.__all__)
