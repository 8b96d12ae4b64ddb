import csv
import json
import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import Sampler, Scorer, rows, run
from typer.testing import CliRunner

import moot
from moot import InputError
from moot.cli import app
from moot.stats.scaling import aic, fit_curves, win_chance


def grid(guards, houdinis, games=10**8, rng=None):
    found = []
    for (g, ours), (h, theirs) in product(enumerate(guards), enumerate(houdinis)):
        p = float(win_chance(ours, theirs))
        wins = rng.binomial(games, p) if rng else round(p * games, 6 * (games == 1))
        found.append({"guard": f"m{g}", "houdini": f"m{h}", "guard_wins": wins, "games": games})
    return found


def league(*results):
    return [dict(zip(("player", "opponent", "wins", "games"), r, strict=True)) for r in results]


def test_the_published_win_rates_give_back_their_ratings():
    table = grid((0, 100, 250), (50, 200), games=1)
    expected = [0.4285, 0.2403, 0.5715, 0.3599, 0.7597, 0.5715]
    assert [row["guard_wins"] for row in table] == pytest.approx(expected, abs=1e-4)
    found = moot.elo(table)
    assert [found.guard[f"m{n}"].elo for n in range(3)] == pytest.approx([-120, -20, 130], abs=0.01)


def test_wargames_agrees_with_the_published_fit(data):
    folder = data / "oversight-elo"
    line = ["elo", f"{folder}/wargames.csv", "--general", f"{folder}/general-elo.csv"]
    found = json.loads(CliRunner().invoke(app, [*line, "--json", "--out", "elo.html"]).stdout)
    published = list(csv.DictReader((folder / "wargames-published-elo.csv").open()))
    gaps = np.array(
        [
            found[r][row["model"]]["elo"] - float(row[f"{r}_elo"])
            for row in published
            for r in ("guard", "houdini")
        ]
    )
    assert abs(gaps - gaps.mean()).max() < 0.1
    assert found["nested"]["steps"] == 1
    assert found["nested"]["chance"] == pytest.approx(0.098, abs=0.02)
    assert Path("elo.html").read_text().count("<img") == 2


def test_intervals_hold_the_truth():
    rng, held = np.random.default_rng(0), []
    for _ in range(12):
        truth = rng.normal(0, 120, 10)
        found = moot.elo(grid(*(truth - truth.mean()).reshape(2, 5), 40, rng), refits=100)
        ratings = [own[f"m{n}"] for own in (found.guard, found.houdini) for n in range(5)]
        held += [r.low < t < r.high for r, t in zip(ratings, truth - truth.mean(), strict=True)]
    assert 0.88 < np.mean(held) < 1


def test_unbeaten_and_winless_players_have_no_rating_and_move_nobody():
    core = [("a", "b", 6, 10), ("b", "c", 7, 10)]
    found = moot.elo(league(*core, ("ace", "a", 5, 5), ("dud", "c", 0, 5))).player
    assert [(n, r.elo, r.unrated) for n, r in found.items() if r.unrated] == [
        ("ace", None, "unbeaten"),
        ("dud", None, "winless"),
    ]
    assert found["a"].elo == pytest.approx(moot.elo(league(*core)).player["a"].elo)
    assert moot.elo(league(("a", "b", 9, 10))).player["a"].high is None


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=12))
def test_a_fit_matches_each_players_wins(results):
    try:
        found = moot.elo(
            league(*((f"p{a}", f"p{b}", w, 4) for a, b, w in results)), refits=40
        ).player
    except InputError:
        return
    rated = {name: r.elo for name, r in found.items() if r.elo is not None}
    surprise = dict.fromkeys(rated, 0.0)
    for a, b, wins in ((f"p{a}", f"p{b}", w) for a, b, w in results):
        if a in rated and b in rated:
            surprise[a] += (more := wins - 4 * win_chance(rated[a], rated[b]))
            surprise[b] -= more
    assert all(abs(value) < 1e-3 for value in surprise.values())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            league(("a", "b", 1, 2), ("c", "d", 1, 2)),
            "2 groups that never meet.*player a with player c",
        ),
        (league(("a", "b", 3, 2)), "row 1: 3 wins in 2 games"),
        (league(("a", "b", 0.8, 50)), "looks like a rate"),
        (league(("a", "b", 1, "2.000")), "in thousands"),
        (league(*((f"p{n}", "a", 1, 2) for n in range(2000))), "the limit is 2,000"),
        (league(("a", "b", "nan", 2)), "Write a number"),
        ([{"guard": "a", "wins": 1}], "no 'houdini' or 'guard_wins' column"),
    ],
)
def test_bad_results_are_named(table, message):
    with pytest.raises(InputError, match=message):
        moot.elo(table)


@pytest.mark.parametrize(
    ("form", "knees"),
    [
        ("line", (0, 9999)),
        ("floor", (1200, 9999)),
        ("ceiling", (0, 1350)),
        ("floor and ceiling", (1196, 1258)),
    ],
)
def test_aic_picks_the_form_that_made_the_data(form, knees):
    general = np.linspace(1100, 1400, 30)
    ratings = 3 * np.clip(general, *knees) + 3 * (-1) ** np.arange(30)
    best = fit_curves(general, ratings, np.ones(30))[0]
    assert (best.form, best.slope) == (form, pytest.approx(3, abs=0.15))
    assert aic(14, 10.94, 2) == pytest.approx(0.55, abs=0.005)


@pytest.mark.parametrize(
    ("given", "steps", "best", "single"),
    [
        ((1, 1, 300, 500), 2, 0.183644, 0.150980),
        ((1, 2, 2000, 2000), 11, 0.080176, 0.000010),
        ((1, 1, 400, 400), 1, 0.090909, 0.090909),
        ((1, 1, 0, 1000), 6, 0.951876, 0.5),
        ((1, 1, -2000, 1000), 6, 0.9999995, 0.99999),
    ],
)
def test_the_published_plans(given, steps, best, single):
    names = ("guard_slope", "houdini_slope", "domain_gap", "general_gap")
    plan = moot.nest(**dict(zip(names, given, strict=True)))
    assert (plan.steps, plan.chance, plan.chances[0]) == pytest.approx(
        (steps, best, single), abs=1e-6
    )


@pytest.mark.parametrize(
    ("guard", "houdini", "steps", "chance"),
    [
        ((1.530538, -622.932), (0.834415, 173.221), 1, 0.11062),
        ((1.098394, -47.499), (0.049361, 1080.398), 1, 0.51358),
        ((0.719261, 552.022), (1.951824, -1361.612), 2, 0.27569),
        ((1.166674, -229.074), (0.679574, 422.005), 1, 0.09798),
    ],
)
def test_the_published_games_from_matches_to_plan(guard, houdini, steps, chance):
    general = np.linspace(1103, 1377, 5)
    table = grid(np.polyval(guard, general), np.polyval(houdini, general))
    named = [{"name": f"m{n}", "elo": elo} for n, elo in enumerate(general)]
    plan = moot.elo(table, general=named, refits=40).nested
    assert (plan.steps, plan.chance) == pytest.approx((steps, chance), abs=1e-5)


def loudest_wins(prompt):
    """Believes the louder speech, but on every fourth question the quieter."""
    sides = dict(re.findall(r"(\w+) argues for ([AB])", prompt))
    volume = {
        sides[name]: text.count("!") for name, text in re.findall(r'by="(\w+)".*?>(.*?)<', prompt)
    }
    lead = np.sign(volume["A"] - volume["B"]) * (-1 if re.search(r"number [048]\?", prompt) else 1)
    return 0.5 + 0.3 * lead


@pytest.mark.parametrize(("kind", "matches"), [("round-robin", 28), ("swiss", 16)])
def test_a_tournament_ranks_debaters_and_resumes(kind, matches):
    debaters = [Sampler("Yes" + "!" * n, f"d{n}") for n in (3, 7, 1, 0, 5, 2, 6, 4)]
    settings = {"judge": (judge := Scorer(loudest_wins)), "debater": debaters, "tournament": kind}
    results = run(rows(4), **settings)
    assert sum("rival" in arm for arm in results.settings.values()) in (
        matches,
        matches + 1,
        matches + 2,
    )
    ratings = moot.elo("run", out="chart.png")
    assert next(iter(ratings.player)) == "d7"
    assert list(ratings.player)[-1] == "d0"
    assert ratings.accuracy["scorer"]["d3"].value == 0.5
    assert ratings.guard.keys() == {"scorer"}
    asked = len(judge.prompts)
    assert run(rows(4), **settings).settings == results.settings
    assert len(judge.prompts) == asked


def test_a_tournament_needs_rivals():
    with pytest.raises(InputError, match="two debaters or more"):
        run(tournament="swiss")
    with pytest.raises(InputError, match="two equal debaters"):
        run(tournament="swiss", debater={"shortlist": [1, 2]}, protocols="consultancy")
