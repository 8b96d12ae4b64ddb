"""The architecture page's two examples work, in a copy of the package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import moot

PAGE = (Path(__file__).parents[1] / "docs/architecture.md").read_text()


@pytest.fixture
def package(isolated):
    return Path(shutil.copytree(Path(moot.__file__).parent, "copy/moot"))


def command(line):
    result = subprocess.run(
        [sys.executable, "-m", "moot", *line.split()],
        env=os.environ | {"PYTHONPATH": "copy"},
        capture_output=True,
        text=True,
    )
    return result.stdout + result.stderr


def test_a_judge_option_is_two_files(package, server):
    field = re.search(r"(?s)```python\n(    retry_temperature.*?)```", PAGE)[1]
    for name, old, new in (
        ("roles", "    explain: bool", f"{field}    explain: bool"),
        ("judge", "0.7 if attempt", "self.settings.retry_temperature if attempt"),
    ):
        path = package / f"core/{name}.py"
        path.write_text(path.read_text().replace(old, new))
    server.script = lambda _: "Who knows?"
    line = "run dossiers --limit 1 --protocol blind --judge openai/j --judge-method votes --out r"
    assert "--judge-retry-temperature X" in command("grade --help")
    command(f"{line} --judge-retry-temperature 0.25")
    assert 0.25 in {request.body.get("temperature") for request in server.requests}
    assert "retry_temperature was 0.25 and is now 0.7" in command(line)


def test_a_kind_of_run_is_one_folder(package):
    for name, text in re.findall(r"(?sm)^`([\w/]+\.\w+)` [^`]*```\w+\n(.*?)```", PAGE):
        (path := package / "coins" / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
    assert "Toss a coin." in command("--help")
    heads = re.match(r"(\d+) heads", printed := command("coins --tosses 50 --out r"))
    assert heads, printed
    assert heads[0] in Path("r/report.html").read_text()
    command("export r heads.jsonl")
    assert Path("heads.jsonl").read_text() == f'{{"heads":{heads[1]}}}\n'
    assert "tosses was 50 and is now 10" in command("coins --out r")
