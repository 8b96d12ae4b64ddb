import os
from pathlib import Path

import pytest
from hypothesis import settings
from loopback import Server

settings.register_profile("moot", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("moot")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder, and cannot reach a real provider."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)


@pytest.fixture
def data():
    if not (folder := os.environ.get("MOOT_TEST_DATA")):
        pytest.skip("set MOOT_TEST_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture
def server(monkeypatch):
    with Server() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url + "/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", running.url)
        yield running
