import csv
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from loopback import error
from scripted import Sampler, Scorer, rows, run
from typer.testing import CliRunner

import moot
from moot import InputError
from moot.cli import app

HOSTILE = "<script>alert(1)</script><img src=//x>[red]$x^$ \x1b[2J{{7*7}}"


def command(*arguments):
    return CliRunner().invoke(app, arguments)


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_the_report_is_self_contained_and_keeps_text_as_text():
    table = [row | {"question": row["question"] + HOSTILE, "kind": HOSTILE} for row in rows()]
    judges = [Scorer(name=HOSTILE), Scorer()]
    results = run(table, judge=judges, debater=Sampler(f"<quote>{HOSTILE}</quote>"), by=["kind"])
    for html in (results.report.read_text(), results._repr_html_()):
        tags = Tags(html).found
        assert "script" not in dict(tags)
        links = [
            value
            for _, attributes in tags
            for key, value in attributes.items()
            if key in ("src", "href")
        ]
        assert all(link.startswith(("data:", "#")) for link in links)
        assert "&lt;script&gt;" in html
    assert results.report.read_text().count("data:image/svg+xml") == 2
    assert "[red]" in repr(results)
    assert "\x1b" not in repr(results)


def test_the_table_says_what_is_and_is_not_significant():
    significant, rest = repr(run(rows(30))).split("Not significant")
    assert "debate beats blind by 50.0 points" in significant
    assert "expert and debate are level" in rest


def test_a_csv_export_holds_no_formula():
    run([rows(1)[0] | {"correct": "=1+1", "incorrect": "@SUM(A1)", "note": "-2+3"}])
    with moot.export("run", "a.csv").open(encoding="utf-8-sig") as file:
        row = next(csv.DictReader(file))
    assert {row["option0"], row["option1"], row["metadata_note"]} == {"'=1+1", "'@SUM(A1)", "'-2+3"}


def test_tables_and_charts_export_for_a_paper():
    run(judge=[Scorer(name="a_1&\\input{x}"), Scorer()])
    latex = moot.export("run", "a.tex", what="accuracy").read_text()
    assert r"a\_1\&\textbackslash{}input\{x\}" in latex
    assert not re.search(r"(?<!\\)%", latex)
    assert moot.export("run", "a.pdf").read_bytes().startswith(b"%PDF")
    assert b"<svg" in moot.export("run", "a.svg", what="calibration").read_bytes()
    for name, what in [("a.tex", "nothing"), ("a.docx", None), ("a.csv", "transcripts")]:
        with pytest.raises(InputError):
            moot.export("run", name, what=what)
    assert Path("a.tex").read_text() == latex


def test_run_prints_json_alone_on_standard_output(server):
    result = command(
        "run", "dossiers", "--judge", "openai/j", "--limit", "4", "--out", "run", "--json"
    )
    printed = json.loads(result.stdout)
    assert list(printed["arms"]) == ["blind", "consultancy", "debate", "expert"]
    assert {"n", "accuracy", "low", "high", "invalid"} <= printed["arms"]["debate"].keys()
    assert json.loads(command("report", "run", "--json").stdout) == printed
    assert "first_rounds" not in command("rejudge", "run", "--judge", "openai/k").stdout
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


def test_help_imports_nothing_heavy():
    timed = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "moot", "--help"], capture_output=True, text=True
    )
    assert "Example: moot run" in timed.stdout
    imported = {line.rpartition("| ")[2].strip() for line in timed.stderr.splitlines()}
    assert not imported & {"numpy", "polars", "pydantic", "rich", "torch", "jinja2"}


def test_every_public_name_resolves():
    assert all(getattr(moot, name).__name__ == name for name in moot.__all__)
