"""The built wheel, outside the checkout, with nothing beside it but its base dependencies."""

import json
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import Distribution, distribution
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
SERVE = """
import moot, urllib.request
with moot.serve("run", port=0) as site:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for page in ("transcripts", "../../static/site.js"):
        assert direct.open(urllib.parse.urljoin(site.url, page)).read()
"""


def needed_by(package, extras=()):
    for need in map(Requirement, package.requires or ()):
        if not need.marker or any(need.marker.evaluate({"extra": e}) for e in ("", *extras)):
            yield need.name
            yield from needed_by(distribution(need.name), need.extras)


def install_base():
    """The dependencies are linked in from this environment, which saves downloading them."""
    venv.create("env", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", ROOT], check=True)
    wheel = next(Path().glob("moot-*.whl"))
    subprocess.run([*pip, "--python", "env", "install", "--no-deps", wheel], check=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": Path("env").resolve()}))
    for found in map(distribution, set(needed_by(Distribution.at(next(packages.glob("moot-*")))))):
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(found.locate_file(top))


def moot(line):
    return subprocess.run(["env/bin/moot", *line.split()], capture_output=True, text=True)


def test_the_base_install_runs_the_main_job_with_its_pages(server):
    install_base()
    ran = moot("run dossiers --limit 2 --judge openai/j --debater openai/d --out run --json")
    assert json.loads(ran.stdout)["arms"]["debate"]["n"] == 2, ran.stderr
    assert "<style>" in Path("run/report.html").read_text()
    subprocess.run(["env/bin/python", "-c", SERVE], check=True)
    assert [moot(f"case {step}").returncode for step in ("init", "render", "check")] == [0, 0, 1]
    heavy = moot("train rrm")
    assert (heavy.returncode, 'pip install ".[train]"' in heavy.stderr) == (2, True)
