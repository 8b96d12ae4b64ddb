"""A run under faults, kills, a lost worker and a full disk ends as a clean one does."""

import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
import torch
from large_runs import write_questions
from polars.testing import assert_frame_equal
from ray_cluster import two_nodes
from scripted import rows, run
from scripted_server import Script, serving
from tiny_models import save_tiny

import moot
from moot import InputError

needs_ray = pytest.mark.skipif(sys.version_info >= (3, 15), reason="Ray has no build for 3.15 yet")
CONNECTIONS, KILLS = 8, 5
EXPERIMENT = """
data = "q.jsonl"
protocols = "debate"
rounds = 2
[debater]
{seat}
[judge]
panel = [{{ model = "hf/./judge", precision = "float32", context = 4000 }}, {{ {inline} }}]
"""


def write_experiment(url):
    seat = [
        *('model = "openai/m"', f'base_url = "{url}"', 'revision = "1"'),
        *(f"connections = {CONNECTIONS}", "timeout = 1.5", "retries = 12"),
    ]
    Path("e.toml").write_text(EXPERIMENT.format(seat="\n".join(seat), inline=", ".join(seat)))


def save_opinionated_judge():
    """Its probability falls on A or B, as the prompt has it."""
    tokenizer, network = save_tiny("flan", "judge")
    first, second = tokenizer.convert_tokens_to_ids(["A", "B"])
    with torch.no_grad():
        direction = 8 * network.lm_head.weight[first].clone()
        network.lm_head.weight.zero_()
        network.lm_head.weight[first], network.lm_head.weight[second] = direction, -direction
    network.save_pretrained("judge")


def start(*arguments, **options):
    line = [sys.executable, "-m", "moot", "run", *arguments]
    return subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)


def stored_calls(folder):
    address = f"file:{folder}/run.db?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
        return database.execute("SELECT count(*) FROM calls").fetchone()[0]
    return 0


def wait_for_more_calls(process, folder, more):
    wanted = stored_calls(folder) + more
    while stored_calls(folder) < wanted:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


@needs_ray
def test_faults_five_kills_and_a_lost_ray_worker_change_nothing():
    save_opinionated_judge()
    write_questions("q.jsonl", 70, 1000)
    with serving(Script(latency=(0, 0))) as server:
        write_experiment(server.url)
        clean = moot.run("e.toml", out="clean", progress=False)
    assert clean.arms["debate"].n > 60
    assert clean.outcomes()["p0"].n_unique() > 50

    with serving(Script(faulty=0.2, watch=True)) as server, two_nodes() as cluster:
        write_experiment(server.url)
        line = ("e.toml", "--out", "rough", "--ray", cluster.address)
        for _ in range(KILLS):
            with start(*line) as process:
                wait_for_more_calls(process, "rough", 30)
                process.kill()
        with start(*line) as process:
            wait_for_more_calls(process, "rough", 30)
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
            said = process.communicate()[1].decode()
        figures = server.figures()

    assert process.returncode == 0, said
    assert "A Ray worker was lost" in said
    assert_frame_equal(
        moot.report("rough").outcomes().drop("payoffs"),
        clean.outcomes().drop("payoffs"),
        abs_tol=1e-4,
    )
    assert figures["faulted"] > 60
    assert figures["repeats"] <= figures["faulted"] + KILLS * CONNECTIONS


@needs_ray
def test_a_cluster_that_is_not_there_is_a_quick_error():
    save_tiny("flan", "judge")
    with pytest.raises(InputError, match="Cannot join a Ray cluster at 127"):
        run(judge="hf/./judge", ray="127.0.0.1:1")
    with pytest.raises(InputError, match="this run has none"):
        run(rows(1), ray="auto")


def test_a_full_disk_gets_a_clear_message_and_loses_nothing():
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))

    write_questions("q.jsonl", 100, 1000)
    with serving(Script(latency=(0, 0), watch=True)) as server:
        seats = [
            f"--{seat}{x}"
            for seat in ("judge", "debater")
            for x in ("=openai/m", f"-url={server.url}")
        ]
        line = ("q.jsonl", *seats, "--protocol=debate", "--out=run", f"--connections={CONNECTIONS}")
        with start(*line, preexec_fn=little_room) as process:
            said = process.communicate()[1].decode()
        assert process.returncode == 1
        assert "Is the disk full?" in said
        assert "Traceback" not in said
        assert stored_calls("run") > 20
        with start(*line) as process:
            assert process.wait() == 0
        assert server.figures()["repeats"] <= 2 * CONNECTIONS
    assert moot.report("run").arms["debate"].n == 100
