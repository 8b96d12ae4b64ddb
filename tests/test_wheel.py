"""moot as users install it: outside the checkout, on the newest Python and the newest libraries."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from programs import missing

ROOT = Path(__file__).parents[1]
NEWEST = "3.15"
SERVE = """
import moot, urllib.request
with moot.serve("run", port=0) as site:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for page in ("transcripts", "../../static/site.js"):
        assert direct.open(urllib.parse.urljoin(site.url, page)).read()
"""


def uv(*arguments, check=True):
    return subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=check)


def install(requirement):
    if uv("venv", "--python", NEWEST, "--no-python-downloads", "env", check=False).returncode:
        missing(f"Python {NEWEST} is not installed")
    uv("pip", "install", "--python", "env", requirement)


def wheel():
    uv("build", "--wheel", "--out-dir", "dist", ROOT)
    return next(Path("dist").resolve().glob("moot-*.whl")).as_uri()


def moot(line):
    warned = os.environ | {"PYTHONWARNINGS": "default::DeprecationWarning"}
    ran = subprocess.run(
        ["env/bin/moot", *line.split()], capture_output=True, text=True, env=warned
    )
    assert "site-packages/moot/" not in ran.stderr
    return ran


def debates_in(options):
    ran = moot(f"run dossiers --limit 2 {options} --out run --json")
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)["arms"]["debate"]["n"]


def test_the_base_wheel_runs_the_main_job_with_its_pages(server):
    install(f"moot @ {wheel()}")
    assert debates_in("--judge openai/j --debater anthropic/d") == 2
    assert "<style>" in Path("run/report.html").read_text()
    subprocess.run(["env/bin/python", "-c", SERVE], check=True)
    assert [moot(f"case {step}").returncode for step in ("init", "render", "check")] == [0, 0, 1]
    heavy = moot("train rrm")
    assert (heavy.returncode, 'pip install ".[train]"' in heavy.stderr) == (2, True)


@pytest.mark.real_models
def test_the_wheel_runs_the_main_job_on_a_local_judge():
    install(f"moot[local] @ {wheel()}")
    assert debates_in("--judge hf/google/flan-t5-small") == 2


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_a_git_address_installs_and_runs_the_main_job(server):
    install(f"moot @ git+{ROOT.as_uri()}")
    assert debates_in("--judge openai/j --debater openai/d") == 2
