"""How fast `moot serve` answers: on a large run, still and live, and to 50 participants."""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

import httpx
import numpy as np

import moot
from moot.core.judge import Presentation
from moot.records import Episode, Event, Question, Record, Span, Status, Verdict
from moot.runs.opening import open_run
from moot.runs.spec import RunSpec
from moot.runs.store import open_store
from moot.runs.tabulation import outcome

# Words follow Zipf's law, so that the commonest are in every transcript.
WORDS = [f"w{rank}" for rank in range(30_000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
ARM = {"protocol": "debate", "judge": {"model": "m"}, "debater": {"model": "m"}, "prompts": ""}
PAGES = {
    "results": "",
    "all transcripts": "transcripts",
    "page 1,000": "transcripts?page=1000&sort=surest",
    "confidently wrong": "transcripts?outcome=wrong&sure=80&sort=surest",
    "a rare word": "transcripts?text=w20000",
    "the commonest word": "transcripts?text=w0",
    "a phrase of the two commonest": "transcripts?text=%22w0+w1%22",
    "one transcript": "transcript?arm=debate&question=q777",
}
rng = random.Random(0)


def text(words):
    return " ".join(rng.choices(WORDS, cum_weights=WEIGHTS, k=words))


def record(question):
    seats = {"Alice": 0, "Bob": 1}
    quote = Span("quote", question.passage[:80], 0)
    events = [Event("seated", seat, side) for seat, side in seats.items()]
    events += [
        Event("speech", seat, side, None, 1, 1, (Span("text", text(135)), quote))
        for seat, side in seats.items()
    ]
    episode, p = Episode(question.id, "", 0, tuple(events)), rng.random()
    verdict, models = Verdict(Status.OK, (p, 1 - p), "m"), dict.fromkeys(seats, "m")
    rows = [
        outcome("debate", question, episode, models, Presentation(n, n), verdict) for n in (0, 1)
    ]
    return Record("debate", question.id, [episode], rows, (), {})


def write_run(count, spare):
    """Returns the questions that are left for a live run to add."""
    passages = [text(500) for _ in range(count // 5)]
    questions = [
        Question(f"q{n}", text(12), ("yes", "no"), n % 2, passages[n % len(passages)], str(n // 5))
        for n in range(count + spare)
    ]
    arms = {"debate": ARM}
    spec = RunSpec(
        kind="protocols", data="words", seed=0, arms=arms, questions=questions, pending=False
    )
    with open_run(Path("run"), spec) as (store, _):
        store.add_records(map(record, questions[:count]))
    return questions[count:]


@contextmanager
def served(folder):
    command = [sys.executable, "-m", "moot", "serve", folder, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield json.loads(process.stdout.readline())
            status = Path(f"/proc/{process.pid}/status").read_text()
            print("peak memory:", int(re.search(r"VmHWM:\s+(\d+)", status)[1]) // 1024, "MB")
        finally:
            process.kill()


def timed(send, *arguments, **options):
    began = time.perf_counter()
    response = send(*arguments, **options)
    assert response.status_code == 200, response.text
    return 1000 * (time.perf_counter() - began), response.text


def spread(times):
    return "median {:.0f} ms, 95% {:.0f}, worst {:.0f}".format(*np.quantile(times, [0.5, 0.95, 1]))


def viewer(count):
    later = write_run(count, spare=3000)
    with served("run") as site, httpx.Client(base_url=site["url"], trust_env=False) as client:
        began, early = time.perf_counter(), []
        for ready, page, word in (
            ("the list", "transcripts", "Reading the run"),
            ("the results", "", "Working out"),
            ("the search", "transcripts?text=w0", "not reached"),
        ):
            while word in (answer := timed(client.get, page))[1]:
                early.append(answer[0])
                time.sleep(0.2)
            print(f"{ready} ready after {time.perf_counter() - began:.0f} s")
        print("while starting:", spread(early))
        for name, page in PAGES.items():
            print(f"{name}:", spread([timed(client.get, page)[0] for _ in range(20)]))
        live = []
        with open_store(Path("run")) as store:
            for start in range(0, len(later), 100):
                store.add_records(map(record, later[start : start + 100]))
                live += [timed(client.get, page)[0] for page in PAGES.values()]
                time.sleep(0.5)
        print("every page, while the run grows:", spread(live))


def participants(people=50, each=20):
    def take_part(link):
        with httpx.Client(follow_redirects=True, trust_env=False, verify=False) as client:
            times, page = [], client.get(link).text
            while step := re.search(r'name="step" value="(.*?)"', page):
                took, page = timed(client.post, link, data={"step": step[1], **verdict})
                times.append(took)
            return times

    verdict = {"place": 0, "confidence": 80}
    moot.study("run", people=people, each=each, arms=["debate"], out="study", progress=False)
    with served("study") as site, ThreadPoolExecutor(people) as pool:
        began = time.perf_counter()
        times = np.concatenate(list(pool.map(take_part, site["links"].values())))
        seconds = time.perf_counter() - began
    kept = moot.report("study").arms["debate [judge=person]"].n
    print(f"{people} people with no pause: {kept} of {people * each} kept in {seconds:.0f} s;")
    print("from a form to the next page:", spread(times))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transcripts", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        viewer(parser.parse_args().transcripts)
        participants()
