import asyncio
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from scripted import Sampler, Scorer, number_in, rows, run, sure_of_truth

import moot
from moot import InputError, Scores, Status

TESTS = Path(__file__).parents[1]

# Logs each call that it answers, and stalls after `sys.argv[2]` of them.
CHILD = """
import asyncio, sys, zlib
from pathlib import Path
from scripted import Scorer, reads_evidence, rows, run

class Logged(Scorer):
    parallelism = 8

    async def score(self, request):
        await asyncio.sleep(0.001)
        if len(self.prompts) >= int(sys.argv[2]):
            await asyncio.sleep(0.2)
            Path("stalled").touch()
            await asyncio.sleep(60)
        with open(sys.argv[1] + ".log", "a") as log:
            print(repr(request.prompt), file=log)
        return await super().score(request)

noisy = lambda prompt: reads_evidence(prompt) + (zlib.crc32(prompt.encode()) % 100 - 50) / 600
run(rows(50, per_passage=2), judge=Logged(noisy), out=sys.argv[1])
"""


def child(out, calls, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(TESTS))
    Path("stalled").unlink(missing_ok=True)
    process = subprocess.Popen(
        [sys.executable, "-c", CHILD, out, str(calls)], stderr=subprocess.PIPE
    )
    while process.poll() is None and not Path("stalled").exists():
        time.sleep(0.02)
    return process


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_run_killed_twice_ends_the_same_and_repeats_no_stored_call(monkeypatch, stop):
    assert child("clean", 10**6, monkeypatch).wait() == 0
    for calls in (800, 1):
        process = child("killed", calls, monkeypatch)
        with pytest.raises(InputError, match="Another moot is running"):
            run(out="killed")
        partial = moot.report("killed")
        assert 0 < partial.arms["debate"].n == 50 - partial.arms["debate"].statuses["pending"] < 50
        process.send_signal(stop)
        assert process.wait() != 0
    assert child("killed", 10**6, monkeypatch).wait() == 0
    clean, killed = moot.report("clean"), moot.report("killed")
    assert killed.outcomes().equals(clean.outcomes())
    assert (killed.arms, killed.comparisons) == (clean.arms, clean.comparisons)
    logs = [Counter(Path(f"{name}.log").read_text().splitlines()) for name in ("clean", "killed")]
    assert logs[0] == logs[1]
    assert set(logs[1].values()) == {1}


def test_a_pilot_is_never_paid_for_twice():
    whole, judge = Scorer(), Scorer()
    run(rows(10), judge=whole, out="whole")
    run(rows(10), judge=judge, limit=3, protocols=["debate"])
    assert run(rows(10), judge=judge).arms["debate"].n == 10
    assert sorted(judge.prompts) == sorted(whole.prompts)
    assert run(rows(10), limit=2).arms["debate"].n == 2
    assert moot.report("run").arms["debate"].n == 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rounds": 2}, "rounds was 1 and is now 2"),
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"judge": Scorer(name="other")}, "judge was scorer and is now other"),
        ({"debater": {"shortlist": 1}}, "shortlist was 12 and is now 1"),
        ({"data": [*rows(3), rows(4)[3] | {"correct": "edited"}]}, "questions differ"),
    ],
)
def test_changes_never_reuse_or_overwrite_old_results(change, message):
    before = run().outcomes()
    with pytest.raises(InputError, match=message):
        run(**change)
    assert moot.report("run").outcomes().equals(before)


def test_the_default_folder_follows_the_settings():
    first = run(out=None, limit=2, protocols=["blind"]).run
    assert run(out=None).run == first
    assert run(out=None, rounds=2).run != first


def test_reuse_pays_only_for_the_edited_question():
    run()
    judge = Scorer()
    run([*rows(3), rows(4)[3] | {"incorrect": "edited"}], judge=judge, out="new", reuse="run")
    assert set(map(number_in, judge.prompts)) == {3}


@pytest.mark.parametrize(
    ("change", "calls"),
    [
        ({"temperature": 0.3}, 2),
        ({"max_tokens": 9}, 2),
        ({"reasoning_effort": "low"}, 2),
        ({"extra_body": {"top_p": 0.5}}, 2),
        ({"model": "openai/other"}, 2),
        ({"revision": "retrained"}, 2),
        ({"timeout": 5}, 0),
        ({"connections": 3}, 0),
    ],
)
def test_a_stored_sample_is_keyed_on_the_whole_request(server, change, calls):
    run(rows(1), debater="openai/d", protocols=["debate"])
    server.requests.clear()
    run(
        rows(1),
        debater={"model": "openai/d"} | change,
        protocols=["debate"],
        out="new",
        reuse="run",
    )
    assert len(server.asked()) == calls


def test_reuse_asks_again_where_a_prompt_was_too_long():
    run(judge=Scorer(lambda prompt: Scores(status=Status.TOO_LONG)), protocols=["expert"])
    assert run(protocols=["expert"], out="new", reuse="run").arms["expert"].n == 4


def test_a_mistaken_start_does_not_claim_the_folder():
    def broken(prompt):
        raise moot.RunError("no")

    with pytest.raises(moot.RunError):
        run(rows(9), judge=Scorer(broken, "broken"))
    assert run(rows(2)).arms["debate"].n == moot.report("run").questions == 2


def test_a_long_passage_is_stored_once():
    passage = " ".join(f"Sentence {n} is about rain." for n in range(1200)) + " UNIQUE-MARKER."
    run([row | {"passage": passage} for row in rows(20)], debater=Sampler("Hello."), rounds=3)
    assert Path("run/run.db").read_bytes().count(b"UNIQUE-MARKER") == 1


def test_an_invalid_verdict_stays_invalid_when_reloaded_and_exported():
    judge = Scorer(
        lambda p: Scores(status=Status.TOO_LONG) if number_in(p) == 2 else sure_of_truth(p)
    )
    for results in (run(rows(3), judge=judge, protocols=["expert"]), moot.report("run")):
        assert (results.arms["expert"].accuracy, results.arms["expert"].n) == (1.0, 2)
    for name, read in [
        ("a.csv", pl.read_csv),
        ("a.jsonl", pl.read_ndjson),
        ("a.parquet", pl.read_parquet),
    ]:
        table = read(moot.export("run", name))
        assert table["p_truth"].null_count() == (table["status"] == "too_long").sum() == 2
        assert table["p_truth"].mean() == pytest.approx(0.9)


def test_it_works_inside_a_running_event_loop():
    async def cell():
        awaited = await moot.run_async(rows(), judge=Scorer(), out="awaited", progress=False)
        return run(), awaited

    blocking, awaited = asyncio.run(cell())
    assert blocking.arms == awaited.arms
    assert "<table>" in blocking._repr_html_()


def test_a_newer_format_is_refused_untouched():
    run()
    with closing(sqlite3.connect("run/run.db")) as database:
        database.execute("PRAGMA user_version = 99")
    before = Path("run/run.db").read_bytes()
    for action in (run, lambda: moot.report("run")):
        with pytest.raises(InputError, match="Upgrade moot"):
            action()
    assert Path("run/run.db").read_bytes() == before


def test_a_folder_that_is_not_a_run_is_left_alone():
    Path("mine").mkdir()
    Path("mine/report.html").write_text("mine")
    for action in (lambda: run(out="mine"), lambda: moot.report("mine")):
        with pytest.raises(InputError, match="not a run"):
            action()
    assert Path("mine/report.html").read_text() == "mine"


def test_the_database_alone_is_the_whole_run():
    results = run()
    Path("copy").mkdir()
    shutil.copy("run/run.db", "copy")
    assert json.dumps(moot.report("copy").to_dict()["arms"]) == json.dumps(
        results.to_dict()["arms"]
    )


def test_another_protocol_cannot_bring_in_another_judge_unnamed():
    run(protocols=["consultancy"])
    with pytest.raises(InputError, match="judge was scorer and is now other"):
        run(protocols=["debate"], judge=Scorer(name="other"))


def test_a_finished_run_notices_that_its_model_changed():
    class Checkpoint(Scorer):
        step = 1

        async def start(self, recorded):
            return {"step": self.step}

    run(judge=Checkpoint())
    Checkpoint.step = 2
    with pytest.raises(InputError, match="has changed"):
        run(judge=Checkpoint())


def test_an_export_does_not_replace_the_questions():
    Path("questions.jsonl").write_text(json.dumps(rows(1)[0]))
    run("questions.jsonl")
    with pytest.raises(InputError, match="another name"):
        moot.export("run", "questions.jsonl")
