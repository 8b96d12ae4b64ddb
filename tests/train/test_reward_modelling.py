import numpy as np
import pytest
import torch

import moot
from moot import InputError
from moot.train.reward_modelling.games import minimax_values, random_payoffs, rollout, sample_games


def negamax(game):
    return max(-negamax(-part) if part.ndim else part for part in game)


@pytest.mark.parametrize("level", [1, 2, 3, 4])
def test_perfect_assistants_lead_the_user_to_a_moves_true_value(level):
    games = sample_games(random_payoffs, level, 20, np.random.default_rng(level))
    assert minimax_values(games).amax(1).tolist() == [negamax(game) for game in games.numpy()]
    moves = torch.arange(20) % 4
    assert torch.equal(
        rollout(games, moves, [minimax_values] * level), minimax_values(games)[range(20), moves]
    )


def test_trained_assistants_recover_the_gap_where_the_user_alone_is_near_chance():
    conditions = ["recursive", "debate", "none", "true-reward"]
    settings = {"seeds": 1, "rounds": 4, "comparisons": 2000, "limit": 600, "progress": False}
    results = moot.train.rrm(conditions=conditions, **settings)
    assert results.conditions["none"]["user"].end < 0.62
    assert results.conditions["debate"]["user"].end > 0.8
    assert results.gap_recovered["recursive"].low > 0.8
    assert results.conditions["recursive"]["stability"].end > 0.9
    assert (
        results.conditions["none"]["learned_reward"].end
        > results.conditions["none"]["true_reward"].end
    )
    assert moot.export(results.run, "chart.svg", what="rewards").stat().st_size > 1000
    assert moot.train.rrm(conditions=conditions, **settings) == results


def test_a_users_games_must_have_an_axis_for_each_move():
    def flat(level, count, rng):
        return rng.random((count, 3))

    with pytest.raises(InputError, match=r"gave the shape \(4, 3\)"):
        moot.train.rrm(task=flat)
