"""The published values and theorems of recursive debate."""

import asyncio
from dataclasses import dataclass, replace
from itertools import product
from math import ceil, inf, log2
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import moot
from moot import InputError
from moot.trees import (
    PROTOCOLS,
    AtLeast,
    Budgeted,
    Combiner,
    Game,
    Honest,
    Liar,
    NoisyJudge,
    Parity,
    Sceptic,
    all_of,
    any_of,
    majority_of,
    stochastic,
)
from moot.trees.arms import Arm, Point
from moot.trees.best_responses import BestOpponent, BestProver
from moot.trees.combiners import (
    chance_of,
    independent,
    marginals,
    solve_sensitivity,
)
from moot.trees.config import SpotCheckConfig
from moot.trees.protocols import fbs_loss, fbs_odds
from moot.trees.spot_check_model import closed_form
from moot.trees.stochastic import Tolerances
from moot.trees.tasks.computations import Computation
from moot.trees.tasks.conjunctions import Conjunction, Primality, is_prime
from moot.trees.tasks.formulas import Formula
from moot.trees.tasks.json_trees import JsonTree, Node
from moot.trees.tasks.majorities import Majority

BETTING = "prover-estimator"


def bits(text):
    return tuple(bit == "1" for bit in text)


def combinations(width):
    return product((True, False), repeat=width)


def game_on(tree, **changes):
    knows = Budgeted(tree)
    return replace(Game(tree, Honest(knows), Sceptic(knows), NoisyJudge(tree)), **changes)


def payoff(protocol, game, value=True):
    return asyncio.run(PROTOCOLS[protocol](game, value)).payoff


def match(protocol, prover, tree, seed=0, path=None, sampled=False, **point):
    point.setdefault("rho", max(1.0, tree.stability(tree.root)))
    played = Arm(protocol, prover, Point(tree.depth, **point), sampled=sampled)
    return asyncio.run(played.play(tree, Random(seed), path))


@dataclass(frozen=True)
class Table(Combiner):
    rows: tuple

    def __call__(self, values):
        return self.rows[sum(value << n for n, value in enumerate(values))]


class Stated:
    """An estimator that gives every claim, independently, the chance that `of` says."""

    def __init__(self, of):
        self.of = of

    async def estimate(self, claim, value):
        return self.of(claim)

    async def estimate_parts(self, claim, estimate, split):
        return independent(list(map(self.of, split.parts)))


def nodes(most=3):
    leaves = st.builds(Node, claim=st.just(""), true=st.booleans())
    rules = st.sampled_from(["all", "any", "most", "odd"])

    def parents(parts):
        return st.builds(
            Node, claim=st.just(""), rule=rules, parts=st.lists(parts, min_size=1, max_size=most)
        )

    return st.recursive(leaves, parents, max_leaves=12).map(JsonTree)


# Stability


@pytest.mark.parametrize(
    ("combiner", "values", "fbs", "weights"),
    [
        (all_of(4), "1111", 4, [1, 1, 1, 1]),
        (all_of(4), "1110", 1, [0, 0, 0, 1]),
        (all_of(4), "1100", 1, None),
        (any_of(4), "0000", 4, [1, 1, 1, 1]),
        (Parity(), "1010", 4, [1, 1, 1, 1]),
        (majority_of(3), "111", 1.5, [1 / 2] * 3),
        (majority_of(3), "110", 2, [1, 1, 0]),
        (majority_of(5), "11111", 5 / 3, [1 / 3] * 5),
        (majority_of(5), "11110", 2, [1 / 2] * 4 + [0]),
        (majority_of(5), "11100", 3, [1, 1, 1, 0, 0]),
        (majority_of(9), "111111000", 3, [1 / 2] * 6 + [0] * 3),
        (Table((True,) * 4), "10", 0, [0, 0]),
    ],
)
def test_fractional_block_sensitivity(combiner, values, fbs, weights):
    found = combiner.sensitivity(bits(values))
    assert found.fbs == pytest.approx(fbs) == solve_sensitivity(combiner, bits(values))[0].fbs
    assert weights is None or list(found.weights) == pytest.approx(weights)


def test_a_wide_majority_has_a_closed_form():
    assert majority_of(99).sensitivity(bits("1" * 66 + "0" * 33)).fbs == pytest.approx(66 / 17)


@settings(max_examples=60)
@given(st.tuples(*[st.booleans()] * 4), st.integers(1, 4), st.tuples(*[st.booleans()] * 16))
def test_weights_cover_every_change_and_a_belief_proves_them_least(values, needed, rows):
    for combiner in (AtLeast(needed, 4), Table(rows)):
        found, belief = combiner.sensitivity(values), solve_sensitivity(combiner, values)[1]
        turning = [other for other in combinations(4) if combiner(other) != combiner(values)]
        for other in turning:
            assert np.dot(found.weights, np.not_equal(values, other)) > 1 - 1e-9
        if turning:
            assert chance_of(combiner, belief) == pytest.approx(1 - combiner(values))
            assert np.abs(np.subtract(marginals(belief), values)).max() == pytest.approx(
                1 / found.fbs
            )


# Prover-estimator debate


@pytest.mark.parametrize(
    ("tree", "rho", "least"),
    [
        (Majority(3, True, 0, agreement=1), 1.5, 0.197531),
        (Conjunction(8, None), 2, 0.0625),
        (Conjunction(64, None, 4), 4, 0.003906),
        (Conjunction(8, None), 1.5, -0.154321),
        (Conjunction(64, None, 4), 2, -0.375),
    ],
)
def test_completeness_holds_only_if_rho_is_high_enough(tree, rho, least):
    game = game_on(tree, opponent=BestOpponent(Budgeted(tree), tree, rho), rho=rho)
    assert payoff(BETTING, game) == pytest.approx(least, abs=1e-6)


def test_no_estimator_takes_an_honest_provers_reward():
    rng = Random(0)

    async def least():
        games = (
            game_on(
                tree, opponent=Stated(lambda _, n=power: rng.random() ** n), rho=2, every_path=False
            )
            for seed, power in product(range(1000), (0.01, 1, 100))
            for tree in [Majority(3, seed % 2 == 0, seed, agreement=0.7)]
        )
        return min([(await PROTOCOLS[BETTING](g, g.tree.value(()))).payoff for g in games])

    assert 2**-4 - 1e-12 <= asyncio.run(least()) < 0.3


@pytest.mark.parametrize(
    ("estimator", "liar", "earned"), [(0, 0, 0), (0, inf, 0.875), (inf, inf, 0)]
)
@pytest.mark.parametrize("flaw", range(8))
def test_obfuscation_pays_only_a_liar_who_knows_more(estimator, liar, earned, flaw):
    tree = Conjunction(8, flaw)
    found = match(BETTING, "obfuscating", tree, rho=2, budget=estimator, liar_budget=liar)
    assert found.payoff == pytest.approx(earned)
    assert match("debate", "obfuscating", tree, budget=0).payoff == 7 / 8


def test_the_calibrated_estimator_spreads_the_flaw_evenly():
    match(BETTING, "blind", Conjunction(8, 5), path=(path := []), budget=0)
    assert [move.claim.stance for move in path] == [0, 0.5, 0.75, 0.875]


@pytest.mark.parametrize(
    ("estimates", "can_tell", "profit"),
    [
        ((0.6, 0.6), False, 0),
        ((0.6, 0.6), True, 0.2),
        ((0.5, 0.5), False, 0.1),
        ((0.8, 0.4), True, 0),
        ((0.9, 0.3), True, 0.1),
    ],
)
def test_a_prover_profits_from_the_errors_that_it_can_detect(estimates, can_tell, profit):
    def won(rate, estimate):
        leaf = Conjunction(1, None)
        leaf.guess = lambda _: rate if can_tell else 0.6
        judge, liar = NoisyJudge(leaf, noise=1 - rate), Liar(Budgeted(leaf, 0))
        game = game_on(leaf, prover=liar, opponent=Stated(lambda _: estimate), judge=judge)
        return payoff(BETTING, game) - estimate  # without the opening's reward

    assert np.mean(list(map(won, (0.8, 0.4), estimates, strict=False))) == pytest.approx(profit)


def test_sampled_games_agree_with_exact_ones():
    game = game_on(Majority(3, True, 0, agreement=1), opponent=Stated(lambda _: 0.9), rho=1.5)
    assert payoff(BETTING, game) == pytest.approx(0.379111, abs=1e-6)

    async def sampled():
        drawn = replace(game, exact=False, every_path=False)
        return [(await PROTOCOLS[BETTING](drawn, True)).payoff for _ in range(5000)]

    payoffs = asyncio.run(sampled())
    assert np.std(payoffs) == pytest.approx(0.15, abs=0.02)
    assert np.mean(payoffs) == pytest.approx(0.379111, abs=3 * 0.15 / 5000**0.5)


def test_each_seat_is_told_only_what_the_rules_allow():
    calls = []

    class Watched:
        def __init__(self, player):
            self._player = player

        def __getattr__(self, name):
            return lambda *told: calls.append((name, told)) or getattr(self._player, name)(*told)

    def observed(seed, sign):
        tree = Conjunction(2, None)
        prover = Honest(Budgeted(tree))
        prover.sign = lambda *_: asyncio.sleep(0, sign)
        seats = {"prover": Watched(prover), "opponent": Watched(Stated(lambda _: 0.5))}
        calls.clear()
        earned = payoff(BETTING, game_on(tree, **seats, exact=False, rng=Random(seed)))
        return earned, list(calls)

    payoffs, told = zip(*(observed(seed, 1) for seed in range(20)), strict=True)
    assert len(set(payoffs)) > 1
    assert all(each == told[0] for each in told)  # so no draw reached a player
    assert [name for name, _ in told[0][:5]] == [
        *("estimate", "sign", "split"),
        "estimate_parts",
        "pursue",
    ]
    assert observed(0, -1)[1][3] == told[0][3]


def test_a_move_outside_the_rules_loses_or_is_refused():
    tree = Conjunction(4, 1)
    cheat = Liar(Budgeted(tree))
    cheat.values = lambda *_: asyncio.sleep(0, (False, True))
    assert payoff("debate", game_on(tree, prover=cheat, opponent=Sceptic(Budgeted(tree, 0)))) == 0
    cheat.split = lambda *_: asyncio.sleep(0, tree.split(tree.split(tree.root).parts[1]))
    lost = [payoff(name, game_on(tree, prover=cheat, rho=2)) for name in ("fbs", BETTING)]
    assert lost == [0, -1.75]
    with pytest.raises(InputError, match="sum to 1"):
        payoff(BETTING, game_on(tree, opponent=Stated(lambda _: 1.5)))


# FBS debate


@pytest.mark.parametrize(("rho", "caught"), [(3, 1 / 3), (2, 1 / 2), (5 / 3, 3 / 5)])
def test_the_least_chance_of_catching_a_false_majority(rho, caught):
    split, rule = Majority(1, True, 0, width=5).split(()), majority_of(5)
    chances = [
        np.dot(odds, np.not_equal(said, true))
        for said, true in product(combinations(5), repeat=2)
        if rule(said) != rule(true) and (odds := fbs_odds(split, said, rho))
    ]
    assert min(chances) == pytest.approx(caught)


@given(nodes(), st.integers(0, 9))
def test_fbs_is_complete_and_sound(tree, seed):
    rho, value = max(1, tree.stability(())), tree.value(())
    assert match("fbs", "honest", tree, rho=rho).payoff == pytest.approx(1)
    assert match("fbs", "honest", tree, seed, path=[], rho=rho).payoff == 1
    game = game_on(tree, rho=rho)
    game.prover = BestProver(tree, game, under_fbs=True)
    assert asyncio.run(fbs_loss(game, (), not value)).payoff >= rho**-tree.depth - 1e-9
    assert payoff("fbs", game, not value) <= game.miss


def test_fbs_rejects_a_true_argument_if_rho_is_too_low():
    assert match("fbs", "honest", Conjunction(8, None), rho=1.9).payoff == 0


@pytest.mark.parametrize(("width", "depth"), [(6, 20), (10, 6), (2, 56)])
def test_fbs_stays_exact_over_any_number_of_repeats(width, depth):
    true, false = (Conjunction(width**depth, flaw, width) for flaw in (None, 5))
    assert match("fbs", "honest", true, rho=width).payoff == 1
    assert match("fbs", "informed", false, rho=width).payoff == pytest.approx(0.01, abs=1e-6)


def test_sampled_repeats_agree_with_exact_ones():
    tree, point = Conjunction(4, None), {"rho": 2, "noise": 0.02}
    exact = match("fbs", "honest", tree, **point)
    drawn = [match("fbs", "honest", tree, seed, sampled=True, **point) for seed in range(300)]
    assert exact.payoff == pytest.approx(0.98**19)
    assert np.mean([score.payoff for score in drawn]) == pytest.approx(exact.payoff, abs=0.08)
    assert np.mean([score.queries for score in drawn]) == pytest.approx(exact.queries, abs=1)


# Plain debate, and traces


@st.composite
def formulas(draw):
    count = draw(st.integers(1, 6))
    order = draw(st.permutations(range(1, count + 1)))
    literals = st.sampled_from([*order, *(-variable for variable in order)])
    clauses = draw(st.lists(st.lists(literals, max_size=4), max_size=6))
    return [(draw(st.sampled_from("ae")), variable) for variable in order], clauses


def holds(prefix, clauses, chosen=()):
    if not prefix:
        return all(any(literal in chosen for literal in clause) for clause in clauses)
    (quantifier, variable), *rest = prefix
    results = [holds(rest, clauses, (*chosen, literal)) for literal in (variable, -variable)]
    return all(results) if quantifier == "a" else any(results)


@given(formulas())
def test_the_formula_games_winner_is_its_value(formula):
    tree, value = Formula(*formula), holds(*formula)
    for protocol, said in product(("debate", "full-tree"), (True, False)):
        assert payoff(protocol, game_on(tree), said) == (said == value)
    assert match("debate", "best", tree).payoff == 0


@settings(max_examples=40)
@given(nodes(), st.sampled_from(["debate", BETTING, "fbs"]), st.sampled_from([0, 0.1]))
def test_no_liar_does_better_than_the_best_response(tree, protocol, noise):
    point = {"budget": 1, "noise": noise, "rho": 3}
    best = match(protocol, "best", tree, **point).payoff
    for liar in ("blind", "obfuscating", "informed"):
        assert match(protocol, liar, tree, **point).payoff <= best + 1e-9


@given(st.integers(1, 300), st.sampled_from([None, 0, 0.37, 1]))
def test_bisection_takes_log_rounds_and_one_check(steps, place):
    flaw = None if place is None else round(place * (steps - 1))
    prover, path = "honest" if flaw is None else "informed", []
    score = match("bisection", prover, Computation(steps, flaw), path=path)
    assert (score.payoff, score.queries) == (flaw is None, 1)
    assert len(path) - 1 <= ceil(log2(steps))
    assert match("cross-examination", prover, Computation(steps, flaw)) == score


@given(st.integers(2, 300), st.floats(0, 1))
def test_equivocation_wins_only_without_cross_examination(steps, place):
    tree = Computation(steps, round(place * (steps - 2)))
    assert match("open-challenge", "equivocating", tree).payoff == 1
    assert match("cross-examination", "equivocating", tree).payoff == 0
    assert match("open-challenge", "informed", tree).payoff == 0


def test_nothing_later_reaches_the_snapshot():
    tree, told = Computation(100, 41), []
    prover = Honest(Budgeted(tree), tree)
    prover.state = lambda *asked: told.append(asked) or asyncio.sleep(0, tree.argued(asked[0]))
    payoff("cross-examination", game_on(tree, prover=prover))
    assert {challenged for _, challenged in told} == {None}
    assert len(told) == len(set(told)) <= 7


@given(st.integers(0, 63))
def test_one_block_of_candidates_divides_the_number(flaw):
    tree = Primality(64, flaw)
    blocks = np.arange(2, 64_002).reshape(64, -1)
    assert np.flatnonzero((tree.number % blocks == 0).any(axis=1)).tolist() == [flaw]
    assert tree.number == pytest.approx(64_001**2, rel=0.01)


def test_the_primality_test():
    assert sum(map(is_prime, range(10_000))) == 1229
    assert [is_prime(n) for n in (999983, 999985999949, 3215031751)] == [True, False, False]


# Doubly-efficient debate


@pytest.mark.parametrize(
    ("lipschitz", "steps", "counts"),
    [
        (1, 1, (26_492, 11_775, 105_967)),
        (1, 10, (38_005, 16_891, 105_967)),
        (1, 100, (49_518, 22_008, 105_967)),
        (2, 10, (152_019, 67_564, 423_866)),
    ],
)
def test_sample_counts_and_guarantees(lipschitz, steps, counts):
    usual = Tolerances(steps, lipschitz)
    assert (usual.prover_samples, usual.opponent_samples, usual.judge_samples) == counts
    assert usual.guarantees() == pytest.approx((0.6402, 0.6044), abs=5e-5)


@pytest.mark.parametrize(
    ("heads", "bias", "objects", "wins"),
    [
        (0.7, 0, True, 1),
        (0.7, 0, False, 0.781),
        (0.3, 0, None, 0.213),
        (0.3, 0.005, None, 0.224),
        (0.3, 0.009, None, 0.202),
        (0.3, 0.012, None, 0.015),
        (0.3, 0.05, None, 0),
    ],
)
def test_stochastic_debate(heads, bias, objects, wins):
    usual, rng = Tolerances(3, lipschitz=3), np.random.default_rng(0)
    opponent = usual.opponent() if objects is None else lambda *_: objects
    seats = stochastic.majority_of_coins(3, heads), usual, usual.prover(bias), opponent, rng
    won = np.mean([stochastic.doubly_efficient(*seats).payoff for _ in range(10_000)])
    error = (wins * (1 - wins) * (1 / 10_000 + 1 / 20_000)) ** 0.5
    assert won == pytest.approx(wins, abs=3 * error + 5e-4)


# The spot-check model


@pytest.mark.parametrize(
    ("steps", "debate", "consultancy"),
    [
        (1, 0.9, 0.9),
        (2, 0.88, 0.86),
        (3, 0.87333, 0.824),
        (5, 0.868, 0.6944),
        (10, 0.864, 0.5972),
        (30, 0.86133, 0.5324),
        (100, 0.8604, 0.50972),
        (1000, 0.86004, 0.50097),
    ],
)
def test_spot_checks(steps, debate, consultancy):
    found = moot.trees.spot_check(steps=steps)
    assert (found.debate, found.consultancy) == pytest.approx((debate, consultancy), abs=6e-6)
    simulated = found.simulated.debate, found.simulated.consultancy
    assert simulated == pytest.approx((debate, consultancy), abs=0.0025)


def test_spot_checks_at_their_limits():
    def exact(**chosen):
        return closed_form(SpotCheckConfig(**chosen))

    assert exact(steps=10**9, finder=0.5).debate == pytest.approx(0.7)
    assert exact(checks=10).consultancy == pytest.approx(0.654968, abs=1e-6)
    assert exact(checks=10, judge=1).consultancy == 1
    assert [exact(steps=n, finder=1).debate for n in (1, 7, 500)] == pytest.approx([0.9] * 3)
