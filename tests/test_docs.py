"""The docs' commands exist, their quick ones run, and their links lead somewhere."""

import inspect
import re
import shlex
from pathlib import Path

import polars as pl
import pytest
from scripted import logs, rows
from typer.main import get_command
from typer.testing import CliRunner

import moot
from moot.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need no download and no other command's output, with a scripted server for openai/.
QUICK = re.compile(
    r"moot (questions|risk --actions|nest|spot-check|tree$|case (init|pin|render)$|summarise|stress"
    r"|grade logs.csv --judge openai|run questions.csv --judge openai.* --debater openai/gpt)"
)


def commands_in(text):
    blocks = "".join(re.findall(r"(?s)```sh\n(.*?)```", text)).replace("\\\n", " ")
    lines = (shlex.split(line, comments=True) for line in blocks.splitlines())
    return [words for words in lines if words[:1] == ["moot"]]


def every_command(command=None):
    yield (command := command or get_command(app))
    for each in getattr(command, "commands", {}).values():
        yield from every_command(each)


def parse(words):
    command, rest = get_command(app), words[1:]
    while hasattr(command, "commands"):
        command = command.commands[rest.pop(0)]
    command.make_context(words[1], rest)


def test_every_command_has_json_and_an_example_that_parses():
    for command in every_command():
        parse(shlex.split(re.search("Example: (.*)", command.help)[1]))
        assert hasattr(command, "commands") or any("--json" in p.opts for p in command.params)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_parse_and_its_quick_ones_run(page, server):
    pl.DataFrame(rows(2)).write_csv("questions.csv")
    pl.DataFrame(logs(8)).write_csv("logs.csv")
    Path("book.txt").write_text("Captain Ahab hunts a whale. " * 9)
    for words in commands_in(page.read_text()):
        parse(words)
        if QUICK.match(" ".join(words)):
            priced = ["--price", "openai/gpt-6-luna=1,1"] * ("--max-cost" in words)
            result = CliRunner().invoke(app, words[1:] + priced)
            assert result.exit_code == 0, (words, result.output)


def test_the_sample_case_is_a_case():
    sample = re.search(r"(?s)```toml\n(.*?)```", (ROOT / "docs/safety-case.md").read_text())[1]
    Path("case.toml").write_text(sample)
    assert "the top claim is unsupported" in CliRunner().invoke(app, "case check").stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]


def test_every_public_function_shows_its_signature():
    modules = (moot, moot.case, moot.pixel, moot.train, moot.trees)
    public = [getattr(module, name) for module in modules for name in dir(module) if name[0] != "_"]
    assert all(inspect.signature(each) for each in public if inspect.isfunction(each))
