"""The protocols on a tree of claims. Each takes the value that the prover gives the main claim."""

from math import ceil, exp, expm1, inf, log, log1p

from moot.errors import InputError
from moot.trees.claims import Claim, Split
from moot.trees.combiners import Values, chance_of, independent, marginals
from moot.trees.game import Game, Score
from moot.trees.seats import Odds

MAX_SAMPLED_REPEATS = 20_000
_ROUNDING = 1e-9


async def debate(game: Game, value: bool) -> Score:
    """The prover splits its claim, the opponent challenges a part, and the judge checks a leaf."""
    return await _defend(game, game.tree.root, value)


async def _defend(game: Game, claim: Claim, value: bool) -> Score:
    if game.tree.is_leaf(claim):
        return await game.settle(claim, value)
    split, cost = await game.split(claim, value)
    if not split or not (values := await game.values(claim, value, split)):
        return cost
    game.note(claim, value, split=split)
    odds = await game.opponent.challenge(split, values)
    return cost + await game.follow(_defend, split, values, odds)


async def prover_estimator(game: Game, value: bool) -> Score:
    """The opponent gives each part a probability, and the prover bets against one of them.

    Stakes grow by rho each round. This follows the paper's second version, since the first had a
    faulty theorem.
    """
    estimate, depth = await game.estimate(value), game.tree.depth
    agreed = game.draw(estimate if value else 1 - estimate)
    opening = Score(agreed * game.rho ** -(depth + 1))
    return opening + await bet(game, game.tree.root, estimate, depth, value)


async def bet(
    game: Game, claim: Claim, estimate: float, rounds: int, value: bool | None = None
) -> Score:
    """Plays one round of betting, and those after it. Only the main claim has a `value`.

    If the parts imply the claim but not the reverse, only a bet that the estimate is too low
    counts. If it is the other way round, only the opposite bet counts.
    """
    sign = await game.sign(claim, estimate)
    remark = ("The prover does not bet.", "It bets: too low.", "It bets: too high.")[sign]
    if game.tree.is_leaf(claim):
        found = await game.ask_judge(claim)
        game.note(claim, estimate, f"{remark} The judge finds it {str(found >= 0.5).lower()}.")
        return Score(sign * (found - estimate), 1)
    split, cost = await game.split_to_bet(claim, estimate, value)
    if not split:  # it forfeits every stake that was still to come
        return cost + Score(-sum(game.rho**-later for later in range(rounds + 1)))
    if sign and (sign > 0) not in split.shows:
        sign, remark = 0, f"{remark} These parts cannot show that, so the bet is void."
    game.note(claim, estimate, remark, split)
    joint = await game.estimate_parts(claim, estimate, split)
    odds = await game.prover.pursue(split, estimates := marginals(joint), rounds - 1)
    won = Score(game.rho**-rounds * sign * (game.draw(chance_of(split.combiner, joint)) - estimate))
    return cost + won + await game.follow(bet, split, estimates, odds, rounds - 1)


async def fbs(game: Game, value: bool) -> Score:
    """A linear programme picks each challenge, and the prover must win every repeat."""
    repeats = fbs_repeats(game.rho, game.tree.depth, game.miss)
    if game.every_path:
        one = await fbs_loss(game, game.tree.root, value)
        survival = repeats * log1p(-one.payoff) if one.payoff < 1 else -inf
        played = -expm1(survival) / one.payoff if one.payoff else repeats
        return Score(exp(survival), played * one.queries)
    refuse_many_repeats(repeats)
    total = Score(1.0)
    for _ in range(repeats):
        if game.path:
            game.path.clear()
        one = await fbs_loss(game, game.tree.root, value)
        total = Score(total.payoff * (1 - one.payoff), total.queries + one.queries)
        if not total.payoff:
            break
    return total


def refuse_many_repeats(repeats: int) -> None:
    if repeats > MAX_SAMPLED_REPEATS:
        raise InputError(f"FBS debate would need {repeats:,} repeats. Lower `depth` or `rho`.")


def fbs_repeats(rho: float, depth: int, miss: float) -> int:
    """Returns enough repeats to catch a lie, which loses each with chance rho^-depth or more."""
    return max(1, ceil(rho**depth * log(1 / miss)))


async def fbs_loss(game: Game, claim: Claim, value: bool) -> Score:
    """Scores one game by the prover's chance of losing, as that of winning may round to 1."""
    if game.tree.is_leaf(claim):
        won = await game.settle(claim, value)
        return Score(1 - won.payoff, won.queries)
    split, cost = await game.split(claim, value)
    if not split or not (values := await game.values(claim, value, split)):
        return cost + Score(1)
    if not (odds := fbs_odds(split, values, game.rho)):
        game.note(claim, value, "This step is less stable than rho, so the prover loses.", split)
        return cost + Score(1)
    game.note(claim, value, split=split)
    return cost + await game.follow(fbs_loss, split, values, odds)


def fbs_odds(split: Split, values: Values, rho: float) -> Odds | None:
    """Returns the chance of challenging each part, or None if `values` need a higher `rho`."""
    found = split.combiner.sensitivity(values)
    if found.fbs > rho + _ROUNDING:
        return None
    # No part can change a constant result, so any will do.
    return [weight / found.fbs if found.fbs else 1 / len(values) for weight in found.weights]


async def full_tree(game: Game, value: bool) -> Score:
    """The judge checks every leaf. The other protocols approximate this answer."""
    found = await _evaluate(game, game.tree.root, value)
    return Score(found.payoff if value else 1 - found.payoff, found.queries)


async def _evaluate(game: Game, claim: Claim, value: bool) -> Score:
    """Scores a claim by its chance of being found true. A bad split counts against the prover."""
    if game.tree.is_leaf(claim):
        return Score(await game.judge.leaf(claim), 1)
    split, cost = await game.split(claim, value)
    if not split:
        return cost + Score(float(not value))
    parts = [await game.once(_evaluate, part, value) for part in split.parts]
    chance = chance_of(split.combiner, independent([part.payoff for part in parts]))
    return cost + Score(chance, sum(part.queries for part in parts))
