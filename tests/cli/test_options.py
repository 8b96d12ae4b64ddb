"""Options, TOML keys, keywords and help all come from one config."""

import ast
import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import moot
from moot.cli import app


def commands(group=None, words=()):
    for name, each in (group or get_command(app)).commands.items():
        if hasattr(each, "commands"):
            yield from commands(each, (*words, name))
        else:
            yield " ".join((*words, name)), each


COMMANDS = dict(commands())
PUBLIC = {
    f"{module.__name__}.{name}": value
    for module in (moot, moot.case, moot.pixel, moot.train, moot.trees)
    for name in module.__all__
    if inspect.isfunction(value := getattr(module, name))
}


def invoke(line, *more):
    return CliRunner().invoke(app, [*line.split(), *more], catch_exceptions=False)


def arms_of(options):
    result = invoke(f"run dossiers --limit 1 --protocol debate --dry-run --json {options}")
    assert result.exit_code == 0, result.output
    return list(json.loads(result.stdout)["arms"])


@pytest.mark.parametrize(
    ("options", "varied"),
    [
        ("--judge openai/a --judge openai/b", ["judge=openai/a", "judge=openai/b"]),
        ("--judge openai/a --rounds 1 --rounds 2", ["rounds=1", "rounds=2"]),
        ("--judge openai/a --debater openai/d --best-of 1 --best-of 2", ["best_of=1", "best_of=2"]),
        (
            "--judge openai/a --judge-effort low --judge-effort high",
            ["judge.reasoning_effort=low", "judge.reasoning_effort=high"],
        ),
    ],
)
def test_a_repeated_option_makes_a_grid(server, options, varied):
    assert arms_of(options) == [f"debate [{each}]" for each in varied]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--column incorrect=A --column Incorrect=B", "--column gives Incorrect more than once"),
        ("--price m=1,1 --price m=2,2", "--price gives m more than once"),
        ("--price m=1", "should be IN,OUT"),
        ("--judge-url http://a --judge-url http://b", "--judge-url was given more than once"),
        ("--judge-thinking --no-judge-thinking", "was given more than once"),
        ("--judge openai/a --judge anthropic/b --judge-key-env K", "one key to several providers"),
        ("--judge openai/a --judge openai/b --screen-effort low", "Name it with --screen"),
        ("--judge-url ftp://a", "--judge-url: must start with http"),
        ("--rounds many", "--rounds: Input should be a valid integer"),
    ],
)
def test_options_that_conflict_are_refused(options, message):
    result = invoke(f"run dossiers {options}")
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_no_command_keeps_only_the_last_of_two_values(name):
    """An option either refuses a second value, or has a setting that holds several."""
    shown = " ".join(invoke(name, "--help").stdout.split())
    flags = [flag for each in COMMANDS[name].params for flag in each.opts if flag[:2] == "--"]
    assert len(flags) == len(set(flags))
    valued = [each for each in COMMANDS[name].params if each.opts[0] in flags and not each.is_flag]
    assert all(each.multiple for each in valued)
    single = re.findall(r"(--[\w-]+) [A-Z]+\b(?:(?! --|Repeatable).)*(?= --)", shown)
    for flag in single[:3] if "Options of" not in shown else ["--config"]:
        result = invoke(name, flag, "1", flag, "2")
        assert (result.exit_code, result.stderr.split()[1]) == (2, flag)


def test_any_command_takes_its_settings_from_a_file_beside_its_paths():
    Path("study").mkdir()
    Path("study/logs.csv").write_text("prompt,response\nWhy?,Because.\n")
    settings = 'logs = "logs.csv"\nout = "graded"\nprotocols = ["alone"]\nlimit = 0\n'
    Path("study/grade.toml").write_text(settings + '[judge]\nmodel = "openai/j"\n')
    assert "grade.toml: limit: Input" in invoke("grade --config study/grade.toml").stderr
    assert invoke("grade --config study/grade.toml --limit 1 --dry-run").exit_code == 0
    Path("risk.toml").write_text("actions = 100\nerror_rate = 0.01\nbad_actions = 3")
    given = moot.risk(actions=100, error_rate=0.01, bad_actions=2)
    assert moot.risk(config="risk.toml", bad_actions=2).to_dict() == given.to_dict()


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_function_spells_out_its_keywords(name):
    function = PUBLIC[name]
    parameters = inspect.signature(function).parameters.values()
    assert all(each.kind is not each.VAR_KEYWORD for each in parameters)
    if hasattr(function, "command"):
        for each in parameters:
            assert re.search(rf"\n    {each.name}: \S", function.__doc__), each.name


def test_the_help_of_every_command_imports_nothing_heavy():
    script = f"""
import sys
from typer.testing import CliRunner
from moot.cli import app
for name in {list(COMMANDS)}:
    assert CliRunner().invoke(app, [*name.split(), "--help"]).exit_code == 0, name
    heavy = {{"numpy", "polars", "scipy", "torch", "jinja2", "fastapi", "aiohttp"}}
    assert not heavy & sys.modules.keys(), (name, heavy & sys.modules.keys())
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert not result.returncode, result.stderr


def test_no_error_of_the_library_names_a_flag():
    found = []
    for path in Path(moot.__file__).parent.rglob("*.py"):
        raised = (n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.Raise))
        texts = (n.value for r in raised for n in ast.walk(r) if isinstance(n, ast.Constant))
        # A whole command may be quoted, and may go on after a value that is filled in.
        prose = (re.sub(r"`[^`]*`|^ --.*", "", text) for text in texts if isinstance(text, str))
        if path.parent.name not in ("cli", "inspection"):
            found += [(path.name, text) for text in prose if re.search(r"(?<![\w-])--\w", text)]
    assert not found
