import csv
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from scripted import Sampler, Scorer, rows, run

import moot
from moot import InputError

HOSTILE = "<script>alert(1)</script><img src=//x>[red]$x^$ \x1b[2J{{7*7}}"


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
