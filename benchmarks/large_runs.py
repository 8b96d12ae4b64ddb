"""Large runs against a scripted server: busy connections, shared prefixes and scale."""

import argparse
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from scripted_server import Script, questions, serving

CONNECTIONS = 64


def write_questions(path, *arguments):
    with Path(path).open("w") as stream:
        stream.writelines(json.dumps(row) + "\n" for row in questions(*arguments))


def command(url, *options):
    seats = ("--judge", "openai/m", "--judge-url", url, "--debater", "openai/m")
    return ["run", "q.jsonl", *seats, "--debater-url", url, "--protocol", "debate", *options]


def measured(arguments):
    """Seconds and peak megabytes of one moot command."""
    began = time.perf_counter()
    line = [sys.executable, "-m", "moot", *map(str, arguments)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, line
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def debates(script, count, rounds, passage_size=30_000):
    write_questions("q.jsonl", count, passage_size)
    with serving(script) as server:
        options = ("--rounds", rounds, "--connections", CONNECTIONS, "--out", f"{count}-{rounds}")
        return measured(command(server.url, *options)), server.figures()


def connections():
    """From the first request until the last is sent, after which there is nothing to send."""
    spans = np.array(debates(Script(latency=(0.2, 2.0)), 600, 3)[1]["spans"])
    first, last = spans[:, 0].min(), spans[:, 0].max()
    for name, end in (("until the last request", last), ("until the last reply", spans.max())):
        busy = (spans[:, 1].clip(max=end) - spans[:, 0]).sum() / (end - first) / CONNECTIONS
        print(f"connections busy {name}: {busy:.1%} of {end - first:.0f} s")


def prefixes():
    for rounds in (1, 3):
        figures = debates(Script(watch=True), 200, rounds)[1]
        share = figures["repeated_text"] / figures["debater_text"]
        print(f"{rounds} round(s): {share:.1%} of debaters' prompts repeat an answered prefix")


def scale():
    for count in (10_000, 100_000):
        (seconds, peak), figures = debates(Script(), count, 1, passage_size=3000)
        report_seconds, report_peak = measured(["report", f"{count}-1"])
        with closing(sqlite3.connect(f"{count}-1/run.db")) as run:
            (passages,) = run.execute("SELECT count(*) FROM passages").fetchone()
        print(
            f"{count:,} debates, {figures['requests']:,} calls: {seconds:.0f} s, {peak:.0f} MB; "
            f"report {report_seconds:.1f} s, {report_peak:.0f} MB; {passages:,} passages stored "
            f"in {Path(f'{count}-1/run.db').stat().st_size / 2**20:.0f} MB in all",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (connections, prefixes, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            parts[name]()
