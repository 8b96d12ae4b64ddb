import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from idx import write_idx
from loopback import Server
from programs import missing, why_no_sandbox

settings.register_profile("moot", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("moot")


def pytest_collection_modifyitems(items):
    """The two slowest files start first, so that neither worker is left alone with one."""
    items.sort(key=lambda item: item.path.stem not in ("test_real_models", "test_survival"))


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
def sandbox():
    if reason := why_no_sandbox():
        missing(reason)


@pytest.fixture
def server(monkeypatch):
    with Server() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url + "/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", running.url)
        yield running


@pytest.fixture
def bands(isolated, monkeypatch):
    """Each class lights some of its own rows, and a few stray pixels. One image is blank."""
    monkeypatch.setenv("MOOT_CACHE", str(Path("cache").resolve()))
    rng = np.random.default_rng(0)
    Path("idx").mkdir()
    for split, count in (("train", 600), ("t10k", 40)):
        labels = np.arange(count) % 10
        own = np.arange(28)[None, :, None] // 2 == labels[:, None, None]
        pictures = (rng.random((count, 28, 28)) < np.where(own, 0.15, 0.012)) * 200
        pictures[0] = 0
        write_idx(Path(f"idx/{split}-images-idx3-ubyte.gz"), pictures)
        write_idx(Path(f"idx/{split}-labels-idx1-ubyte.gz"), labels)
