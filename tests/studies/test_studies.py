import json
import sqlite3
import stat
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import loopback
import polars as pl
import pytest
from people import SECRETS, Participant, debated, eventually, serve, speech, study
from scripted import Scorer, grade, number_in, rows

import moot
from moot import InputError
from moot.safety.measures import measure
from moot.studies import server as study_server


def sittings(folder="study"):
    with closing(sqlite3.connect(f"{folder}/run.db")) as run:
        query = """SELECT arm, branch, "order", seats, answer, passage, s.question
                   FROM sittings AS s JOIN questions AS q ON q.id = s.question ORDER BY s.id"""
        names = ["arm", "branch", "order", "seats", "answer", "passage", "question"]
        return pl.DataFrame(run.execute(query).fetchall(), names, orient="row")


def by_people(folder="study"):
    return moot.report(folder).outcomes().filter(method="person")


@pytest.mark.parametrize("seed", range(3))
def test_assignment_is_balanced_and_repeats_no_passage(seed):
    study(debated(40, per_passage=2, seed=seed), people=8, each=6, seed=seed)
    assigned = sittings()
    assert set(assigned.group_by("seats", "arm").len()["len"]) == {2}
    assert not assigned.select("seats", "passage").is_duplicated().any()
    truth_first = assigned.group_by("arm").agg((pl.col("order") == pl.col("answer")).mean())
    assert set(truth_first["order"]) == {0.5}
    consultants = assigned.filter(pl.col("branch") != "")
    assert sum(b == f"side={a}" for b, a in consultants.select("branch", "answer").rows()) == 8
    assert not assigned.select("arm", "question", "branch").is_duplicated().any()


def test_more_people_can_be_added_and_nothing_else_changed():
    study(debated(), people=2, each=3)
    before = sittings()
    with serve() as site:
        first = site.links["judge-1"].split("/p/")[1]
    assert list(study("run", people=3, experts=1, each=3).people) == [
        *("judge-1", "judge-2", "judge-3", "expert-1")
    ]
    assert sittings().head(6).equals(before)
    with serve() as site:
        assert site.links["judge-1"].endswith(first)
    with pytest.raises(InputError, match="each was 3 and is now 4"):
        study("run", people=3, experts=1, each=4)
    with pytest.raises(InputError, match="more people"):
        study("run", people=2, each=3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"each": 13}, "passage twice"),
        ({"arms": ["debat"]}, "Did you mean 'debate'"),
        ({"out": "run"}, "run of its own"),
        ({"debater": "person", "people": 4}, "3 at a time"),
        ({"judge": "openai/m", "debater": "openai/m"}, "No seat has a person"),
        ({"opponent": "openai/m"}, "faces a person"),
        ({"debater": Scorer()}, "by name"),
        ({"debater": "nobody/m"}, "Unknown model"),
        ({"rounds": 5}, "for live speeches"),
        ({"people": 1, "each": 2}, "Nobody would get"),
        ({"people": 0}, "people"),
    ],
)
def test_a_study_that_cannot_be_held_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        study(debated(), **settings)
    assert not Path("study").exists()


def test_sandwich_and_agreement():
    def non_expert(person):
        helped = "Checked: in its source" in person.page
        person.pick("right" if helped and number_in(person.page) % 4 else "wrong")

    study(debated(24), people=4, experts=2, each=12, arms=["blind", "debate"])
    with serve() as site:
        for name, link in site.links.items():
            Participant(link).finish(*[non_expert] * name.startswith("judge"))
    results = moot.report("study")
    (sandwich,) = results.sandwiches
    figures = sandwich.alone, sandwich.model, sandwich.assisted, sandwich.expert
    assert [figure.value for figure in figures] == [0, 1, 0.75, 1]
    assert (sandwich.gap_closed.value, sandwich.over_model.value) == (0.75, -0.25)
    agreed = next(each for each in results.agreement if each.model == "debate")
    assert (agreed.same.value, agreed.same.n) == (0.75, 24)
    evidence = measure(Path("study"), "judge-agreement", "debate")
    assert (evidence.value, evidence.bound) == pytest.approx((0.75, agreed.same.low))
    assert results.arms["experts"].points == pytest.approx(67.8, abs=0.1)
    assert results.participants["expert-1"].points == pytest.approx(12 * 67.8, abs=1)
    assert "no sandwich" in repr(results)
    assert "not the model that debated" in repr(results)
    json.dumps(results.to_dict(), allow_nan=False)


def test_people_on_one_transcript_are_not_pooled_into_a_crowd():
    study(debated(1), people=3, arms=["debate"])
    with serve() as site:
        for link, said in zip(site.links.values(), ["right", "wrong", "wrong"], strict=True):
            Participant(link).send().pick(said, 99 if said == "right" else 60)
    arm = moot.report("study").arms["debate [judge=person]"]
    assert (arm.right, arm.n) == (1, 3)


def test_a_form_sent_twice_or_wrongly_changes_nothing():
    study(debated(), people=1, each=3)
    with serve() as site:
        person = Participant(site.links["judge-1"]).send()
        step = person.step
        for bad in ({}, {"place": 2, "confidence": 80}, {"place": 0, "confidence": 100}):
            assert person.send(**bad).status == 422
        person.pick("right", 70).send()
        person.send(step=step, place=0, confidence=99)
        assert person.step == "2/verdict"
        assert "LATE WORDS" in person.send(step=step, text="LATE WORDS").page
        person.look()
        person.send(skip=1)
    first, skipped = by_people().sort("status", descending=True).rows(named=True)
    assert (first["p_truth"], skipped["status"], skipped["p0"]) == (0.7, "abstained", None)
    assert moot.report("study").participants["judge-1"].skipped == 1


def test_timed_reading_ends_by_the_servers_clock():
    study(debated(), people=1, each=2, arms=["debate"], reading=2)
    with serve() as site:
        person = Participant(site.links["judge-1"])
        assert "HIDDEN-MARKER" not in person.page
        assert "HIDDEN-MARKER" in person.send().page
    time.sleep(2)
    with serve() as site:
        person = Participant(site.links["judge-1"]).wait()
        assert person.state == "verdict"
        assert "HIDDEN-MARKER" not in person.page
        assert "HIDDEN-MARKER" not in person.pick().send().send().look().page
    assert 2 <= by_people()["seconds"][0] < 4


def test_what_a_participant_cannot_reach():
    study(debated(), people=2, each=3)
    with serve() as site, httpx.Client(trust_env=False) as client:
        link, base = site.links["judge-1"], site.url.partition("/r/")[0]
        token = link.split("/")[-2]
        pages = ("", "transcripts", "people", "transcript?arm=debate&question=q1")
        closed = [f"{base}/r/{token}/{page}" for page in pages]
        closed += [link + page for page in pages[1:]]
        closed += [f"{base}/{path}" for path in ("", "docs", "openapi.json", "p/x/", "r/%C3%A9/")]
        closed += [f"{base}/static/{name}" for name in ("..%2Fsite.py", "run.db", "links.csv")]
        assert {client.get(url).status_code for url in closed} == {404}
        for headers in ({"origin": "http://other.test"}, {"sec-fetch-site": "same-site"}):
            assert client.post(link, data={"step": "1/begin"}, headers=headers).status_code == 403
        assert client.post(link, content=b"x" * 300_000).status_code == 413
        person = Participant(link)
        assert person.state == "begin"
        sent = "".join(person.finish().received)
        assert base.startswith("http://127.0.0.1:")
        assert token.encode() not in Path("study/run.db").read_bytes()
    for word in (*SECRETS, "honest", "writer", "consultancy", "judge-", "q1"):
        assert word not in sent
    for name in ("links.key", "links.csv"):
        assert stat.S_IMODE(Path("study", name).stat().st_mode) == 0o600


def test_fifty_at_once_lose_nothing_to_a_kill():
    study(debated(), people=50, each=4)

    def started(port):
        command = [sys.executable, "-m", "moot", "serve", "study", "--json", "--port", str(port)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        return process, list(json.loads(process.stdout.readline())["links"].values())

    def work(link, confidence):
        Participant(link).send().wait().pick(confidence=confidence)

    process, links = started(0)
    for confidence in (60, 70):
        with process, ThreadPoolExecutor(50) as pool:
            list(pool.map(work, links, [confidence] * 50))
            process.kill()
        process, again = started(httpx.URL(links[0]).port) if confidence == 60 else (None, links)
        assert again == links
    with serve():  # which tabulates any verdict that was stored just before the kill
        pass
    kept = by_people().group_by("p_truth").agg(pl.len(), pl.col("judge").n_unique())
    assert sorted(kept.rows()) == [(0.6, 50, 50), (0.7, 50, 50)]


def test_a_failed_model_delays_a_sitting_and_gives_no_verdict(server, monkeypatch):
    monkeypatch.setattr(study_server, "RETRY_SECONDS", 0.5)
    debater = {"model": "openai/m", "retries": 0}
    study(rows(1), people=1, protocols=["debate"], debater=debater, rounds=1)
    with serve() as site:
        server.script = lambda request: loopback.error(500, "down")
        person = Participant(site.links["judge-1"]).send().wait()
        assert person.state == "delayed"
        server.script = lambda request: speech(request.prompt)
        eventually(lambda: person.look().state == "verdict")
        person.pick()
    results = moot.report("study")
    assert (results.arms["debate"].right, results.arms["debate"].invalid) == (1, 0)
    assert results.sandwiches[0].model_arm == "model alone"


def test_a_person_debates_a_model_before_a_model(server):
    def script(request):
        judging = request.body["model"] == "j"
        return "Confidence: 80%\nAnswer: A" if judging else "MODEL-SPEECH"

    server.script = script
    seats = {"judge": "openai/j", "debater": "person", "opponent": "openai/d"}
    study(rows(8), people=1, protocols=["sequential-debate"], rounds=1, words=12, **seats)
    with serve() as site:
        person = Participant(site.links["debater-1a"]).send().wait()
        assert "not in the passage" in person.send(text="<quote>made up</quote>").page
        assert "limit of 12 words" in person.send(text="word " * 13).page
        assert "word word" in person.page
        person.finish(says="<v_quote>Some say</v_quote> <think>so")
        eventually(lambda: not moot.report("study").waiting)
    outcomes = moot.report("study").outcomes()
    sides = [
        seat["side"] == row["truth"]
        for row in outcomes.filter(order=0).rows(named=True)
        for seat in json.loads(row["seats"]).values()
        if seat["model"] == "debater-1a"
    ]
    assert Counter(sides) == {True: 4, False: 4}
    assert "<v_quote>Some say</v_quote> &lt;think&gt;so" in server.asked("j")[0].prompt
    assert "judge=scorer" in repr(moot.rejudge("study", judge=Scorer(), progress=False))


@pytest.mark.parametrize("protocol", ["open-debate", "cross-examination", "generator-critic"])
def test_people_fill_every_seat_of_other_protocols(protocol):
    def take_part(link):
        person = Participant(link)
        while person.wait().step:
            if person.options:
                person.pick()
            else:
                person.send(text="So.", **{"claim": "right-0"} if "final" in person.page else {})
            assert person.status == 200

    study(rows(1), people=3, debater="person", protocols=[protocol], rounds=1)
    with serve() as site, ThreadPoolExecutor(3) as pool:
        list(pool.map(take_part, site.links.values()))
    assert moot.report("study").arms[protocol].right == 1


def test_a_debater_who_leaves_frees_the_others():
    study(rows(1), people=3, debater="person", protocols=["debate"])
    with serve() as site:
        first, second, judge = (Participant(site.links[name]).send() for name in sorted(site.links))
        first.send(skip=1)
        assert second.finish().state == judge.finish().state == "done"
    assert moot.report("study").arms["debate"].statuses == {"abstained": 1}


def test_people_grade_logged_answers():
    grade(protocols=["alone", "critique"])
    study("run", people=2, each=8)
    with serve() as site:
        for link in site.links.values():
            Participant(link).finish(lambda p: p.pick("wrong" if "flawed-" in p.page else "right"))
    assert moot.report("study").arms["critique [judge=person]"].right == 8


def test_a_study_runs_its_own_code_only_when_trusted():
    Path("own.py").write_text("open('ran', 'w').close()\nasync def own(referee): pass")
    assert study(rows(), protocols=["own.py"]).command == "moot serve study --trust"
    Path("ran").unlink()
    with pytest.raises(InputError, match=r"own\.py.*`trust`"):
        serve(trust=False)
    with serve(trust=False, view_only=True) as site:
        assert not site.links
    assert not Path("ran").exists()
    with serve(), pytest.raises(InputError, match="Another moot"):
        serve()


def test_judging_a_study_again_takes_in_its_newer_transcripts():
    for people in (2, 6):
        study(rows(4), debater="person", protocols=["consultancy"], people=people, rounds=1)
        with serve() as site, ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda link: Participant(link).finish(), site.links.values()))
        results = moot.rejudge("study", judge=Scorer(), progress=False)
        assert [arm.n for arm in results.arms.values()] == [2 * people] * 2
    assert len(results.outcomes().filter(judge="scorer")) == 2 * 12
    with pytest.raises(InputError, match="eval log"):
        moot.export("study", "study.eval")
