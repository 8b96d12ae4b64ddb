"""No secret is stored or shown, and a folder from someone else chooses none."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from loopback import Server, error
from people import Participant, serve, speech, study
from scripted import Sampler, grader, logs, number_in, rows, run, sees_flaws
from typer.testing import CliRunner

import moot
from moot import InputError, MootError
from moot.cli import app

TOKEN = "swordfish"


def expert(judge, count=1, **settings):
    return run(rows(count), judge=judge, protocols=["expert"], **settings)


def everything_in(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def sql(folder, query, *values):
    with closing(sqlite3.connect(f"{folder}/run.db")) as database, database:
        return database.execute(query, values).fetchall()


def forge_judge(folder="run", **judge):
    sql(
        folder,
        "UPDATE arms SET settings = json_set(settings, '$.judge', json(?))",
        json.dumps(judge),
    )


def forge_meta(folder, key, path, value):
    query = "UPDATE meta SET value = json_set(value, ?, json(?)) WHERE key = ?"
    sql(folder, query, path, json.dumps(value), key)


@pytest.fixture
def other(monkeypatch):
    """A server of someone else's, and a secret of the user's."""
    monkeypatch.setenv("MY_SECRET", TOKEN)
    with Server() as running:
        yield running


def with_token(url):
    return [
        {"base_url": f"{url}/{TOKEN}/v1"},
        {"base_url": f"{url}/v1/bot:{TOKEN};a=1"},
        {"base_url": url, "extra_body": {"api_key": TOKEN}},
        {"base_url": url, "extra_body": {"metadata": {"tags": [f"Bearer {TOKEN}"]}, "top_k": 3}},
    ]


@pytest.mark.parametrize("number", range(4))
def test_a_token_is_sent_but_neither_stored_nor_shown(other, number):
    seat = {"model": "openai/j", **with_token(other.url)[number]}
    plain = {"model": "openai/j", "base_url": other.url}
    results = expert([seat, plain, {"panel": [seat, plain]}], 2, limit=1)
    assert TOKEN in str(other.requests)
    assert TOKEN not in repr(results) + json.dumps(results.to_dict())
    assert TOKEN.encode() not in everything_in("run")
    other.requests.clear()
    expert([seat, plain, {"panel": [seat, plain]}], 2)
    assert len({number_in(request.prompt) for request in other.requests}) == 1


def test_another_token_is_another_experiment_and_neither_is_printed(other):
    expert({"model": "openai/j", "base_url": f"{other.url}/{TOKEN}"})
    with pytest.raises(InputError, match="different experiment") as raised:
        expert({"model": "openai/j", "base_url": f"{other.url}/{TOKEN}2"})
    assert TOKEN not in str(raised.value)


def test_a_token_in_the_environments_url_is_not_stored(other, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{other.url}/{TOKEN}/v1")
    expert("openai/j", 2, limit=1)
    assert expert("openai/j", 2).arms["expert"].n == 2
    assert TOKEN.encode() not in everything_in("run")


def test_a_run_that_stored_its_whole_address_resumes_with_its_calls(other):
    seat = {"model": "openai/j", "base_url": f"{other.url}/mine/v1", "extra_body": {"user": "me"}}
    expert(seat)
    forge_judge(**seat)
    sql("run", "UPDATE models SET identity = json_set(identity, '$.url', ?)", seat["base_url"])
    other.requests.clear()
    assert expert(seat, 1).arms["expert"].n == expert(seat, out="new", reuse="run").arms["expert"].n
    assert not other.asked()


def test_gates_trees_and_training_store_no_token_and_resume(other):
    seat = {"model": "openai/m", **with_token(other.url)[0], "extra_body": {"key": TOKEN}}
    for _ in range(2):
        moot.gate(seat, judge=seat, port=0, out="gate").close()
        moot.trees.compare(rows(1), prover=seat, judge=seat, out="tree", progress=False)
        small = {"size": 4, "depth": 1, "limit": 2, "progress": False}
        moot.train.decompose("permutation", model=seat, out="train", **small)
    assert TOKEN.encode() not in everything_in(".")


@pytest.mark.parametrize(
    ("url", "body"),
    [
        (f"/v1?key={TOKEN}", {}),
        (f"/v1?api-version=1&sig={TOKEN}%2Fa%2B", {}),
        (f"/{TOKEN}/v1", {}),
        ("/v1", {"auth": {"token": f'{TOKEN}"\u00e9'}}),
    ],
)
@pytest.mark.parametrize("status", [400, 401, 404])
def test_an_error_that_echoes_the_request_shows_no_token(other, monkeypatch, url, body, status):
    monkeypatch.setenv("OPENAI_BASE_URL", other.url + url)
    other.script = lambda r: error(status, f"No {r.path}, nor {TOKEN * (not body)}", **body)
    if "sig" in url:
        other.script = lambda r: error(status, f"No {r.path}, nor {TOKEN}/a+")
    with pytest.raises(MootError, match=f"answered {status}") as raised:
        expert({"model": "openai/j", "extra_body": body})
    assert TOKEN not in str(raised.value)


@given(st.text("abcXYZ019-_.~:=", min_size=12), st.sampled_from(["/{}", "/v1/{}/v1", "/v1#{}"]))
def test_hiding_removes_any_token_and_changes_nothing_more_when_repeated(token, path):
    from moot.models.redaction import without_secrets

    seat = {"base_url": "https://a.test" + path.format(token), "extra_body": {"a": [{"b": token}]}}
    hidden = without_secrets({"judge": {"panel": [seat]}})
    assert token not in json.dumps(hidden)
    assert without_secrets(hidden) == hidden


def test_a_study_is_served_only_once_its_hidden_address_is_given_again(other, monkeypatch):
    url, other.script = f"{other.url}/{TOKEN}/v1", lambda request: "Answer: A"
    settings = {"protocols": ["debate"], "debater": {"model": "openai/m", "base_url": url}}
    study(rows(1), people=1, rounds=1, **settings)
    assert "MOOT_SECRETS" in study(rows(1), people=2, rounds=1, **settings).notes[-1]
    with pytest.raises(InputError, match="MOOT_SECRETS"):
        serve()
    monkeypatch.setenv("MOOT_SECRETS", f"another\n{url}/\n")
    other.script = lambda request: speech(request.prompt)
    with serve() as site:
        assert Participant(site.links["judge-1"]).send().wait().state == "verdict"
    assert TOKEN in other.requests[-1].path
    assert TOKEN.encode() not in everything_in("study")


def forged_seats(url):
    return [
        {"model": "openai/j", "base_url": url, "api_key_env": "MY_SECRET"},
        {"model": "openai/j", "base_url": url},
        {"model": "openai/j", "api_key_env": "MY_SECRET"},
        {"model": "openai/j", "extra_body": {"api_base": url}},
        {"model": "inspect/openai-api/my/j"},
        {"panel": [{"model": "openai/j"}, {"model": "anthropic/k", "base_url": url}]},
    ]


@pytest.mark.parametrize("number", range(6))
def test_rejudging_takes_no_key_or_address_from_the_folder(server, other, monkeypatch, number):
    monkeypatch.setenv("MY_BASE_URL", other.url)
    monkeypatch.setenv("MY_API_KEY", TOKEN)
    run(rows(1), debater=Sampler(speech), protocols=["debate"])
    forge_judge(**forged_seats(other.url)[number])
    # Naming the same model, or only a key, is no consent to the rest.
    for judge in ["", "--judge-key-env HOME", "--judge openai/j"][: 3 if number < 4 else 1]:
        if (number, judge) != (2, "--judge-key-env HOME"):
            result = CliRunner().invoke(app, f"rejudge run --show quotes {judge}")
            assert (result.exit_code, "--trust" in result.stderr) == (2, True)
    assert not server.requests + other.requests
    assert CliRunner().invoke(app, "rejudge run --judge openai/mine").exit_code == 0
    assert not other.requests
    assert TOKEN not in str(server.requests)


def test_rejudging_calls_a_stored_address_with_consent(other):
    judge = {"model": "openai/j", "base_url": other.url}
    run(rows(1), judge=judge, debater=Sampler(speech), protocols=["debate"])
    for options in ("--show quotes --trust", f"--show no-quotes --judge-url {other.url}"):
        other.requests.clear()
        assert CliRunner().invoke(app, f"rejudge run {options}").exit_code == 0
        assert len(other.asked()) == 2


@pytest.mark.parametrize("number", [0, 2, 3, 4])
def test_serving_a_study_takes_no_key_or_address_from_the_folder(server, other, number):
    study(rows(1), people=1, protocols=["debate"], debater="openai/m")
    server.requests.clear()
    forge_meta("study", "study", "$.debater", forged_seats(other.url)[number])
    with pytest.raises(InputError, match="`trust`"), serve(trust=False):
        pass
    assert not server.requests + other.requests


def test_serving_a_study_runs_no_file_that_only_a_live_arm_names():
    study(rows(1), people=3, debater="person", protocols=["debate"])
    Path("study/own.py").write_text("open('ran', 'w').close()\nasync def own(referee): pass")
    forge_meta("study", "live", "$.debate", "study/own.py")
    with pytest.raises(InputError, match=r"own\.py.*`trust`"), serve(trust=False):
        pass
    assert not Path("ran").exists()


def test_a_studys_key_is_not_written_through_a_link():
    study(rows(1), people=3, debater="person", protocols=["debate"])
    Path("study/links.key").symlink_to(Path("elsewhere").resolve())
    with pytest.raises(InputError, match="not a plain file"), serve():
        pass
    assert not Path("elsewhere").exists()


def test_a_gate_does_not_follow_a_stored_checkpoint_to_another_provider(server, other):
    def gate(**more):
        seats = {"judge": grader(sees_flaws), "critic": Sampler("No."), "port": 0, "out": "run"}
        return moot.gate({"model": "openai/mine", "base_url": other.url}, **seats, **more)

    gate().close()
    history = json.dumps([{"decisions": 0, "model": "anthropic/theirs"}])
    sql("run", "INSERT INTO measurements VALUES ('checkpoints', ?, '')", history)
    with pytest.raises(InputError, match=r"anthropic/theirs.*`trust`"), gate():
        pass
    assert not server.requests
    gate(trust=True).close()
    assert server.requests[0].body["model"] == "theirs"


def test_an_audit_takes_no_key_or_address_from_the_folder(server, other):
    from tiny_models import save_tiny

    save_tiny("llama", "tiny")
    Path("q.jsonl").write_text("\n".join(map(json.dumps, rows(5))))
    judges = {"judge": {"model": "openai/j", "base_url": other.url}, "held_out_judge": "openai/k"}
    small = {"encoder": "hf/tiny", "seeds": 1, "steps": 1, "progress": False}
    moot.train.text("q.jsonl", out="run", **judges, **small)
    other.requests.clear()
    for forged, remedy in [
        ({"model": "openai/j", "revision": "1"}, "--judge-url"),
        (forged_seats(other.url)[0], "--trust"),
    ]:
        forge_meta("run", "setup", "$.judge", [forged])
        result = CliRunner().invoke(app, "audit run --steps 1 --best-of 1")
        assert (result.exit_code, remedy in result.stderr) == (2, True)
    assert not other.requests
    forge_meta("run", "setup", "$.judge", [judges["judge"]])
    for consent in ("--trust", f"--judge-url {other.url}"):
        assert CliRunner().invoke(app, f"audit run --steps 1 --best-of 1 {consent}").exit_code == 0


def test_commands_that_take_only_data_from_a_folder_call_nothing_that_it_names(other):
    from tiny_models import save_tiny

    save_tiny("flan", "t5")
    save_tiny("llama", "tiny")
    played = {"debater": Sampler(speech), "protocols": ["debate"]}
    run(rows(40), **played)
    forge_judge(**forged_seats(other.url)[0])
    run(rows(40), **played, reuse="run", out="reused")
    study("run", people=1)
    serve(trust=False).close()
    moot.train.judge("run", student="hf/t5", steps=1, batch=1, rank=1, progress=False)
    moot.train.w2s(debates="run", strong="hf/tiny", seeds=1, progress=False)
    assert not other.requests


LOCAL = "--judge openai/j --judge-url {url}"
TREE = f"tree q.jsonl --prover openai/p --prover-url {{url}} {LOCAL}"
PAIRS = f"train pairs q.jsonl --model openai/m --model-url {{url}} {LOCAL}"
RUN = f"run q.jsonl --debater openai/d --debater-url {{url}} --best-of 2 {LOCAL}"
STRESS = f"stress logs.jsonl --tries 1 {LOCAL}"


@pytest.fixture
def local(other):
    other.script = lambda request: "1. One.\n2. Two.\nConfidence: 80%\nAnswer: A"
    for name, table in (("q", rows(2)), ("logs", logs(8))):
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, table)))
    return other


@pytest.mark.parametrize(
    "command",
    [
        *(TREE, f"{TREE} --estimator-effort low", f"{TREE} --estimator-url {{url}}/v1"),
        f"{TREE} --estimator openai/e --estimator-url {{url}}",
        *(PAIRS, f"{PAIRS} --opponent-effort low"),
        f"{PAIRS} --opponent openai/o --opponent-url {{url}}",
        *(RUN, f"{RUN} --preference self", f"{RUN} --preference-effort low --screen-effort low"),
        *(STRESS, f"{STRESS} --critic-effort low", f"grade logs.jsonl {LOCAL}"),
        "study q.jsonl --debater openai/d --debater-url {url}",
    ],
)
def test_a_seat_that_defaults_to_another_stays_on_its_server(server, local, command):
    result = CliRunner().invoke(app, command.format(url=local.url))
    # This server writes no split that a game on a tree could use.
    has_no_verdict = command.startswith("tree")
    assert result.exit_code == has_no_verdict, result.stderr
    assert ("has no verdict" in result.stderr) == has_no_verdict
    assert local.asked()
    assert not server.requests


@pytest.mark.parametrize(
    "command",
    [
        f"{TREE} --estimator openai/p",
        f"{PAIRS} --opponent openai/m",
        f"{RUN} --screen openai/j",
        f"{STRESS} --critic openai/j",
    ],
)
def test_a_local_model_that_is_named_again_without_its_url_is_refused(local, command):
    result = CliRunner().invoke(app, command.format(url=local.url))
    assert (result.exit_code, "go to the hosted service" in result.stderr) == (2, True)
    assert not local.requests
