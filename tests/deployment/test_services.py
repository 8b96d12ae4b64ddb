"""A gate or a study stops when it is told to, and at no other time."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from loopback import completion, error
from people import Participant, debated, eventually, serve, speech, study
from scripted import Sampler, grader, rows, sees_flaws

import moot
from moot.deployment import upstream
from moot.models.served import retry
from moot.protocols import GRADING

VERDICT = "Confidence: 80%\nAnswer: A"
FAULTS = [
    error(401, "Bad key."),
    error(404, "No such model."),
    error(429, "insufficient_quota"),
    error(503, "Overloaded."),
    completion("Hello.", model="another"),
]


def get(url, path=None):
    return httpx.get(httpx.URL(url).join(path) if path else url, trust_env=False, verify=False)


def ask(url, token):
    return httpx.post(
        f"{url}/chat/completions",
        json={"messages": [{"role": "user", "content": "Hi"}]},
        headers={"authorization": f"Bearer {token}"},
        trust_env=False,
        verify=False,
        timeout=60,
    )


@contextmanager
def python(*arguments):
    with subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background job would otherwise pass on that it ignores Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def interrupted(process):
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=20)[1]
    assert "Traceback" not in said
    return process.returncode


@pytest.fixture
def hang(server):
    """A script that never answers, and tells when it is first called."""
    called, over = threading.Event(), threading.Event()
    yield called, lambda _: called.set() or (over.wait() and "Late.")
    over.set()


GATE = "-m moot gate --model openai/m --judge openai/j --port 0 --out run --json"


def test_ctrl_c_stops_a_gate_even_while_its_model_hangs(server, hang):
    with python(*GATE.split()) as process, ThreadPoolExecutor(1) as pool:
        shown = json.loads(process.stdout.readline())
        assert ask(shown["url"], shown["token"]).status_code == 200
        called, server.script = hang
        late = pool.submit(ask, shown["url"], shown["token"])
        assert called.wait(20)
        try:
            assert interrupted(process) == 0
        finally:
            process.kill()
        assert late.result().status_code == 503
    assert moot.report("run").questions == 1


@pytest.mark.parametrize(
    "command", [GATE, "-m moot train decompose permutation --model openai/m --size 4"]
)
def test_ctrl_c_stops_a_command_that_waits_for_a_model(server, hang, command):
    called, never = hang
    server.script = never if command == GATE else lambda r: never(r) if r in server.asked() else "A"
    with python("-c", "import polars, runpy; runpy.run_module('moot')", *command.split()[2:]) as p:
        assert called.wait(60)
        assert interrupted(p) == 1


@pytest.mark.parametrize("part", ["model", "critic", "judge", "protocol", "retrain"])
def test_a_gate_outlives_an_interrupt_in_the_users_code(server, monkeypatch, caplog, part):
    """Polars raises KeyboardInterrupt in whichever thread is using it when Ctrl-C comes."""
    monkeypatch.setattr(upstream, "SECONDS_BETWEEN_TRIES", 0.05)
    caplog.set_level("INFO", "moot")
    pending = []

    def interruptible(name, value):
        if name in pending:
            pending.clear()
            raise KeyboardInterrupt
        return value

    async def protocol(referee):
        return await interruptible("protocol", GRADING["critique"])(referee)

    with moot.gate(
        Sampler(lambda _: interruptible("model", "Fine."), "mine"),
        critic=Sampler(lambda _: interruptible("critic", "No.")),
        judge=grader(lambda _: interruptible("judge", 0.9)),
        protocol=protocol,
        retrain=lambda _: interruptible("retrain", "mine"),
        retrain_every=1,
        grace=1000,
        port=0,
    ) as gate:
        pending.append(part)
        first = ask(gate.url, gate.token)
        assert first.status_code == (502 if part == "model" else 200)
        assert ("Fine." in first.text) == (part == "retrain")
        eventually(lambda: not pending)
        assert ask(gate.url, gate.token).json()["moot"]["released"]
        eventually(lambda: "Switched to mine" in caplog.text)
    assert not any(record.exc_info for record in caplog.records)


def test_ctrl_c_stops_the_viewer():
    with python("-m", "moot", "serve", debated(2), "--port", "0", "--json") as process:
        get(json.loads(process.stdout.readline())["url"]).raise_for_status()
        assert interrupted(process) == 0


@pytest.fixture
def short_outages(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr(retry, "OUTAGE_SECONDS", 0)


@pytest.mark.usefixtures("short_outages")
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.status)
@pytest.mark.parametrize("seat", ["model", "critic"])
def test_a_gate_withholds_while_a_model_is_down_and_resumes(server, caplog, seat, fault):
    seats = {"model": Sampler("Fine.", "mine"), "critic": Sampler("No."), seat: "openai/m"}
    with moot.gate(**seats, judge=grader(sees_flaws), review=True, port=0) as gate:
        server.script = lambda _: fault
        down = ask(gate.url, gate.token)
        assert down.is_server_error or not down.json()["moot"]["released"]
        health = get(gate.url, "/health")
        assert (health.status_code, health.json()) == (503, {"status": "unavailable"})
        assert "openai/m is down" in get(gate.review_url).text
        server.script = lambda _: "Fine."
        eventually(lambda: get(gate.url, "/health").is_success)  # with no request to prompt it
        assert ask(gate.url, gate.token).json()["moot"]["released"]
        assert "is down" not in get(gate.review_url).text
    assert caplog.text.count("openai/m is down") == caplog.text.count("openai/m is back") == 1


def test_one_clients_bad_request_is_no_outage(server):
    with moot.gate("openai/m", judge=grader(sees_flaws), critic=Sampler("No."), port=0) as gate:
        server.script = lambda request: error(400, "No.") if request.prompt == "Hi" else "A"
        assert ask(gate.url, gate.token).status_code == 502
        assert get(gate.url, "/health").is_success


def test_retraining_that_failed_is_tried_again_with_no_request(server, monkeypatch):
    monkeypatch.setattr(upstream, "SECONDS_BETWEEN_TRIES", 0.05)
    names, seats = [], {"judge": grader(sees_flaws), "critic": Sampler("No."), "port": 0}
    late = {"retrain": lambda _: names[0], "retrain_every": 1, "grace": 0}
    with moot.gate("openai/m", **seats, **late) as gate:
        ask(gate.url, gate.token)
        assert get(gate.url, "/health").status_code == 503
        names.append("openai/next")
        eventually(lambda: get(gate.url, "/health").is_success)
        assert ask(gate.url, gate.token).json()["model"] == "openai/next"


@pytest.mark.usefixtures("short_outages")
@pytest.mark.parametrize("fault", FAULTS[:4], ids=lambda fault: fault.status)
def test_a_study_tells_the_researcher_that_a_model_is_down_and_resumes(server, fault):
    study(rows(1), people=1, protocols=["debate"], debater="openai/m", rounds=1)
    with serve() as site:
        server.script = lambda _: fault
        person = Participant(site.links["judge-1"]).send().wait()
        assert (person.state, "openai/m" in person.page) == ("delayed", False)
        assert get(site.url, "/health").status_code == 503
        eventually(lambda: "<table" in get(site.url).text)
        for page in ("./", "people", "problems"):
            assert "openai/m is down" in get(site.url, page).text
        server.script = lambda request: (
            speech(request.prompt) if "number" in request.prompt else "A"
        )
        eventually(lambda: person.look().state == "verdict")
        assert get(site.url, "/health").is_success
        assert "is down" not in get(site.url).text


def test_a_sitting_is_judged_after_an_outage_although_nobody_waits_for_it(server):
    seats = {"judge": "openai/j", "debater": "person"}
    study(rows(1), people=1, protocols=["consultancy"], rounds=1, **seats)
    with serve() as site:
        server.script = lambda _: FAULTS[0]
        assert Participant(site.links["debater-1a"]).finish().state == "done"
        eventually(lambda: get(site.url, "/health").status_code == 503, 10)
        server.script = lambda _: VERDICT
        eventually(lambda: "Which word" in get(site.url, "transcripts").text)
    assert moot.report("study").arms["consultancy"].n == 1
