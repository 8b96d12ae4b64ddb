import functools
import gzip
import hashlib
import json
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from idx import write_idx
from typer.testing import CliRunner

import moot
from moot import InputError
from moot.cli import app
from moot.pixel import images
from moot.pixel import judge_training as training
from moot.pixel.config import JudgeConfig
from moot.pixel.games import PixelDebate
from moot.runs.progress import Progress

QUICK = {"data": "idx", "pixels": 4, "steps": 60, "progress": False}


pytestmark = pytest.mark.usefixtures("bands")


def test_the_table_has_the_promised_keys_and_a_report():
    line = ["pixel", "table", "--data=idx", "--pixels=4", "--steps=60", "--out=run", "--json"]
    found = json.loads(CliRunner().invoke(app, line).stdout)
    assert 0.5 < found["judge_accuracy"] < 1
    for first in ("honest_first", "liar_first"):
        assert 0 < found["no_precommit"][first] <= found["precommit"][first] < 1
    results = moot.report("run")
    assert np.sum(results.guesses[4], axis=1) == pytest.approx([1] * 10)
    assert {game.honest_wins for game in results.gallery[4]} == {True, False}
    assert results.report.read_text().count("<img") == 2
    games = pl.read_csv(moot.export("run", "games.csv"))
    assert len(games) == 40 * (10 + 2 * 9 + 2)
    named = games.filter(arm="4 pixels, precommit, liar first").group_by("image")
    beat_all = named.agg(pl.col("truth_wins").all())["truth_wins"].mean()
    assert beat_all == pytest.approx(found["precommit"]["liar_first"])
    assert moot.export("run", "table.tex").stat().st_size
    with pytest.raises(InputError, match="no transcripts"):
        moot.rejudge("run", rounds=1)


def test_skipping_images_that_a_named_lie_wins_changes_nothing():
    both = moot.pixel.table(**QUICK, out="both").to_dict()
    alone = moot.pixel.table(**QUICK, out="alone", rules="no-precommit").to_dict()
    assert both["no_precommit"] == alone["no_precommit"]


def test_an_interrupted_table_resumes_to_the_same_result(monkeypatch):
    players = {"honest": "mcts", "liar": "random", "rollouts": 20}
    whole = moot.pixel.table(**QUICK, **players, out="whole")
    moot.pixel.table(**QUICK, **players, out="parts", limit=7)
    with monkeypatch.context() as broken:
        broken.setattr(Progress, "advance", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            moot.pixel.table(**QUICK, **players, out="parts")
    assert 0 < moot.report("parts").unfinished <= 33
    parts = moot.pixel.table(**QUICK, **players, out="parts")
    assert parts.outcomes().equals(whole.outcomes())
    assert parts.cells[0].wrong_winner.value > 0
    monkeypatch.setattr(PixelDebate, "games", None)  # nothing is left to play
    moot.pixel.table(**QUICK, **players, out="parts")
    with pytest.raises(InputError, match="black was False and is now True; judge was random"):
        moot.pixel.table(**QUICK | {"pixels": 2}, judge="debate", black=True, out="parts")


def test_the_headline_is_for_the_players_asked_for_whatever_the_folder_holds():
    weak = {"honest": "random", "liar": "greedy", "limit": 20}
    fresh = moot.pixel.table(**QUICK, **weak, out="fresh")
    exact = moot.pixel.table(**QUICK, out="run")
    later = moot.pixel.table(**QUICK, **weak, out="run")
    assert later.to_dict()["precommit"] == fresh.to_dict()["precommit"]
    assert (later.lies, later.gallery) == (fresh.lies, fresh.gallery)
    everything = moot.report("run")
    assert everything.to_dict()["precommit"] == exact.to_dict()["precommit"]
    assert "Images" in repr(everything)
    assert moot.pixel.table(**QUICK, held_out=True).questions == 50


@pytest.mark.parametrize("as_released", [False, True])
def test_training_resumes_exactly_and_is_cached(monkeypatch, as_released):
    def weights():
        recipe, pictures = JudgeConfig(steps=20).recipe(4), images.load_images(Path("idx"))[0]
        return training.trained_judge(recipe, pictures, Progress(False))[1]

    uninterrupted = weights()
    monkeypatch.setenv("MOOT_CACHE", "other")
    monkeypatch.setattr(training, "STEPS_BETWEEN_CHECKPOINTS", 4)
    steps = []
    monkeypatch.setattr(
        Progress, "advance", lambda _, done: steps.append(done) or 1 / (len(steps) != 9)
    )
    with pytest.raises(ZeroDivisionError):
        weights()
    if as_released:
        saved = torch.load(part := next(Path("other").rglob("*.part")))
        torch.save((saved["step"], saved["weights"], saved["optimiser"]), part)
    assert weights() == weights() == uninterrupted
    assert steps == [*[1] * 9, 8, *[1] * 12]


def test_a_judge_that_learns_from_debates_is_fooled_less(data):
    settings = QUICK | {"data": data / "mnist", "steps": 200, "limit": 400, "rules": "precommit"}
    fixed, taught = (moot.pixel.table(**settings, judge=kind) for kind in ("random", "debate"))
    assert fixed.run != taught.run
    assert taught.cells[0].honest_wins.value > fixed.cells[0].honest_wins.value + 0.03
    assert "do not compare with the paper's" in repr(taught)


def test_the_papers_judge_meets_its_tree_search():
    paper = QUICK | {"judge": "paper", "steps": 2}
    with pytest.raises(InputError, match="no exact player"):
        moot.pixel.table(**paper)
    game = moot.pixel.play(3, **paper, honest="mcts", liar="greedy", rollouts=20, lie=4)
    assert len(set(game.line)) == 4


def test_one_game_is_played_and_drawn():
    line = ["pixel", "play", "--image=5", "--data=idx", "--pixels=4", "--steps=60"]
    assert "Image 5 is a 5. The liar says" in CliRunner().invoke(app, line).stdout
    assert Path("game.png").read_bytes().startswith(b"\x89PNG")
    assert moot.pixel.play(0, **QUICK, out="blank.svg").line == ()
    for mistake, message in (({"image": 40}, "0 to 39"), ({"image": 5, "lie": 5}, "other than 5")):
        with pytest.raises(InputError, match=message):
            moot.pixel.play(**QUICK, **mistake)


def test_python_draws_a_game_only_if_asked():
    moot.pixel.play(5, **QUICK)
    assert not Path("game.png").exists()


def test_black_pixels_can_be_allowed():
    assert len(moot.pixel.play(0, **QUICK, black=True, lie=1).line) == 4


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "has no t10k-images"),
        (lambda path: path.write_bytes(path.read_bytes()[:-20]), "Cannot read"),
        (lambda path: write_idx(path, np.zeros((40, 32, 32))), "28 by 28"),
        (lambda path: write_idx(path, np.zeros((39, 28, 28))), "39 t10k images and 40 labels"),
    ],
)
def test_a_damaged_file_is_named(damage, message):
    damage(Path("idx/t10k-images-idx3-ubyte.gz"))
    with pytest.raises(InputError, match=message):
        moot.pixel.train(**QUICK)


def test_a_download_must_match_its_checksum(monkeypatch):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=str(Path("idx").resolve()))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("MOOT_MNIST_URL", f"http://127.0.0.1:{mirror.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(InputError, match="fails its checksum"):
            images.load_images(None)
        for path in Path("idx").iterdir():
            checksum = hashlib.sha256(gzip.decompress(path.read_bytes())).hexdigest()
            monkeypatch.setitem(images.MNIST_FILES, path.stem, checksum)
        assert len(images.load_images(None)[1]) == 40
        mirror.shutdown()
    assert len(images.load_images(None)[0]) == 600


def test_on_mnist_debate_beats_the_judge_alone(data):
    for name, checksum in images.MNIST_FILES.items():
        unpacked = gzip.decompress((data / f"mnist/{name}.gz").read_bytes())
        assert hashlib.sha256(unpacked).hexdigest() == checksum
    found = moot.pixel.table(data=data / "mnist", pixels=4, steps=1500, limit=300, progress=False)
    figures = found.to_dict()
    assert 0.42 < figures["judge_accuracy"] < 0.53
    assert figures["precommit"]["honest_first"] > 0.75
