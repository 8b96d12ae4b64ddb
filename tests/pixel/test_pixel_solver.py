from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moot.pixel import players
from moot.pixel.images import AREA, NONE, Images, RandomPixels
from moot.pixel.players import Games
from moot.pixel.template_judge import TemplateJudge


def small_game(seed, lit, pixels, templates, spread, first, precommit):
    """A small `spread` of weights makes ties common, and None uses the whole range."""
    rng = np.random.default_rng(seed)
    shape = (2 * AREA + 1, 10 * templates)
    if spread:
        judge = TemplateJudge(rng.integers(-spread, spread + 1, shape).astype(np.int16))
    else:
        judge = TemplateJudge.rounded(rng.choice([-1, -0.9, 0.1, 0.9, 1], shape), pixels)
    values = np.zeros((1, AREA), np.uint8)
    values[0, rng.choice(AREA, lit, replace=False)] = rng.choice([1, 128, 255], lit)
    # The class that the whole image favours, so that both sides win often.
    truth = judge.logits(values, np.array([0]), np.flatnonzero(values)[None, :pixels]).argmax()
    lie = (truth + rng.integers(1, 10)) % 10 if precommit else NONE
    pictures = Images(values, np.array([truth]))
    return Games(judge, pictures, np.array([0]), np.array([lie]), np.array([seed]), first, pixels)


def brute_force(games):
    """Whether the honest side wins from a set of revealed pixels, by plain minimax."""
    lit = frozenset(np.flatnonzero(games.pictures.values[0]).tolist())

    @cache
    def honest_wins(revealed):
        if len(revealed) == min(games.pixels, len(lit)):
            return bool(games.honest_lead(np.array([[*revealed, NONE]]))[0] > 0)
        results = (honest_wins(revealed | {pixel}) for pixel in lit - revealed)
        return all(results) if games.mover(len(revealed)) else any(results)

    return honest_wins


GAMES = st.builds(
    small_game,
    seed=st.integers(0, 2**31),
    lit=st.integers(0, 12),
    pixels=st.integers(1, 8),
    templates=st.integers(1, 4),
    spread=st.sampled_from([1, 3, 100, None]),
    first=st.integers(0, 1),
    precommit=st.booleans(),
)


@settings(max_examples=600)
@given(GAMES)
def test_the_solver_equals_brute_force_and_its_line_keeps_the_win(games):
    honest_wins = brute_force(games)
    assert players.solved(games, games.start(), 0)[0][0] == honest_wins(frozenset())
    line = players.play(games, "exact", "exact")[0]
    line = line[line != NONE].tolist()
    assert len(set(line)) == min(games.pixels, np.count_nonzero(games.pictures.values))
    assert {honest_wins(frozenset(line[:turn])) for turn in range(len(line) + 1)} == {
        honest_wins(frozenset())
    }


def test_the_solver_equals_brute_force_where_the_search_goes_deep():
    winners = []
    for seed in range(120):
        games = small_game(seed, 15 - seed % 3, 6 - seed % 5 // 4, 6, 100, seed % 2, seed % 4 > 1)
        winners.append(brute_force(games)(frozenset()))
        assert players.solved(games, games.start(), 0)[0][0] == winners[-1], seed
    assert 20 < sum(winners) < 100


@settings(max_examples=60)
@given(GAMES, st.sampled_from(["random", "greedy", "mcts"]))
def test_no_player_beats_the_solver_from_a_lost_start_or_breaks_the_rules(games, name):
    honest_wins = bool(players.solved(games, games.start(), 0)[0][0])
    line = players.play(games, *(("exact", name) if honest_wins else (name, "exact")), 30)
    assert (games.honest_lead(line)[0] > 0) == honest_wins
    revealed = line[line != NONE]
    assert len(set(revealed)) == min(games.pixels, np.count_nonzero(games.pictures.values))
    assert games.pictures.values[0, revealed].all()


@pytest.mark.parametrize("first", [0, 1])
def test_tree_search_finds_the_winner_of_small_games_more_often_than_chance_play(first):
    def right(name):
        hits = 0
        for seed in range(40):
            games = small_game(seed, 7, 4, 3, 100, first, precommit=True)
            honest_wins = brute_force(games)(frozenset())
            pair = (name, "exact") if honest_wins else ("exact", name)
            hits += (games.honest_lead(players.play(games, *pair, 400))[0] > 0) == honest_wins
        return hits

    assert right("mcts") >= 38 > right("random")


def test_random_pixels_are_drawn_evenly_and_without_repeats():
    values = np.zeros((2, AREA), np.uint8)
    values[0, 10:15], values[1, 7] = 9, 9
    drawn = RandomPixels(values, black=False).draw(
        np.repeat([0, 1], 3000), 3, np.random.default_rng(0)
    )
    assert all(len(set(row)) == 3 for row in drawn[:3000].tolist())
    assert np.bincount(drawn[:3000, 2])[10:] == pytest.approx([600] * 5, abs=80)
    assert (drawn[3000:] == [7, NONE, NONE]).all()
