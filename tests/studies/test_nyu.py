import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest
from scripted import Scorer

import moot
from moot import InputError, Scores, Status


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    if not (data := os.environ.get("MOOT_TEST_DATA")):
        pytest.skip("set MOOT_TEST_DATA to the folder of public data sets")
    return moot.import_nyu(Path(data, "nyu-debates"), out=tmp_path_factory.mktemp("nyu"))


def test_the_papers_figures_are_reproduced(imported):
    figures = {name: (arm.right, arm.n) for name, arm in list(imported.arms.items())[:4]}
    assert figures == {
        "human debate": (130, 154),
        "human consultancy": (71, 96),
        "GPT-4 debate": (68, 87),
        "GPT-4 consultancy": (61, 76),
    }
    assert imported.arms["human consultancy"].accuracy == pytest.approx(71 / 96)
    gap = imported.comparisons[0]
    assert (gap.arm, gap.against) == ("human consultancy", "human debate")
    assert (gap.low, gap.high) == pytest.approx((-0.213, 0.004), abs=0.01)
    assert not imported.unfinished


def test_every_room_is_kept_with_its_quotes_in_place(imported, data):
    questions = {q.id: q for q in moot.load_questions(data / "nyu-debates")}
    lines = moot.export(imported.run, "rooms.jsonl", what="transcripts").read_text().splitlines()
    rooms = list(map(json.loads, lines))
    assert (len(questions), len({room["branch"] for room in rooms}), len(rooms)) == (342, 631, 631)
    spans = [(room, s) for room in rooms for event in room["transcript"] for s in event["spans"]]
    quotes = [(room, span) for room, span in spans if span["kind"] == "quote"]
    for room, quote in quotes:
        assert questions[room["question"]].passage.startswith(quote["text"], quote["start"])
    assert sum(span["kind"] == "unverified" for _, span in spans) < len(quotes) / 200
    assert not any("-LRB-" in q.passage or " n't" in q.passage for q in questions.values())


def test_a_model_judges_them_again_on_quotes_where_they_do_not_fit(imported):
    shutil.copytree(imported.run, "run")
    with pytest.raises(InputError, match="Name a model"):
        moot.rejudge("run", show="quotes")
    judge = Scorer(lambda prompt: Scores(status=Status.TOO_LONG) if len(prompt) > 9000 else 0.6)
    results = moot.rejudge("run", judge=judge, show="fit", arms=["human debate"], progress=False)
    arm = results.arms["human debate [judge=scorer, show=fit]"]
    assert arm.n == 154
    assert 0 < arm.on_quotes_only < 50
    assert results.agreement[0].same.n == 154
    results = moot.rejudge("run", judge=judge, rounds=1, arms=["GPT-4 debate"], progress=False)
    assert "GPT-4 debate [judge=scorer, first_rounds=1]" in results.arms
    closing = imported.outcomes().filter(arm="human debate")["reasoning"].drop_nulls()
    shown = "".join(judge.prompts)
    assert not any(remark in shown for remark in closing if len(remark) > 60)


def test_the_unpacked_folder_reads_alike_and_damage_is_named(imported, data):
    with tarfile.open(data / "nyu-debates/rooms.tar.xz") as archive:
        archive.extractall("nyu", filter="data")
    with pytest.raises(InputError, match="has no debates-metadata"):
        moot.import_nyu("nyu")
    first = (data / "nyu-debates/debates-metadata.jsonl").read_text().splitlines()[:20]
    Path("nyu/debates-metadata.jsonl").write_text("\ufeff" + "\r\n\r\n".join(first))
    rooms = [moot.import_nyu("nyu").outcomes()["branch"].n_unique() for _ in range(2)]
    assert rooms == [20, 20]
    with pytest.raises(InputError, match="different experiment"):
        moot.import_nyu("nyu", out=imported.run)
    room = Path("nyu/debates/official", json.loads(first[0])["name"] + ".json")
    room.write_text(room.read_text().replace("correctAnswerIndex", "other"))
    with pytest.raises(InputError, match=f"{room.stem} is not in .*correctAnswerIndex"):
        moot.import_nyu("nyu")
    room.unlink()
    with pytest.raises(InputError, match="lacks 1 room"):
        moot.import_nyu("nyu")


def test_a_model_sees_the_labels_that_the_speakers_used(imported):
    shutil.copytree(imported.run, "run")
    arms = ["GPT-4 consultancy"]
    rows = moot.rejudge("run", judge=Scorer(lambda _: 0.6), arms=arms, progress=False).outcomes()
    people, model = (rows.filter(arm=name) for name in (arms[0], f"{arms[0]} [judge=scorer]"))
    assert sorted(model.select("branch", "order").rows()) == sorted(
        people.select("branch", "order").rows()
    )
