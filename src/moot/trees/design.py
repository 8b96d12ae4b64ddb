"""The design of a comparison: an arm for every protocol and prover, at every point of a sweep."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from moot.errors import InputError, unknown
from moot.runs.config import setup_of
from moot.runs.opening import default_folder
from moot.runs.spec import RunSpec
from moot.trees.arms import Arm, Point
from moot.trees.config import TreeConfig
from moot.trees.records import HONEST

# With more repeats than this, FBS debate is worked out exactly even where others are sampled.
MAX_REPEATS_PLAYED = 200
_WITH_RHO = ("prover-estimator", "fbs")


def points(baseline: Point, factors: Mapping[str, list[Any]]) -> Iterator[Point]:
    """Yields the baseline with each factor's first value, and then varies one factor at a time."""
    baseline = replace(baseline, **{name: values[0] for name, values in factors.items() if values})
    yield baseline
    for name, values in factors.items():
        for value in values[1:]:
            if value != values[0]:
                yield replace(baseline, varies=name, **{name: value})


def arms_at(
    sweep: Iterable[Point], allowed: Sequence[str], liars: Sequence[str], config: TreeConfig
) -> list[Arm]:
    protocols = [name.lower().replace("_", "-") for name in config.protocols] or allowed
    if unsuited := [name for name in protocols if name not in allowed]:
        raise unknown("protocol for this task:", unsuited[0], allowed)
    for name, users in (("rho", _WITH_RHO), ("miss", ("fbs",))):
        if set(users).isdisjoint(protocols):
            refuse_unused(config, [name], ", ".join(protocols))
    arms = []
    for point, protocol, prover in product(sweep, protocols, (HONEST, *liars)):
        if point.varies != "rho" or protocol in _WITH_RHO:
            arm = Arm(protocol, prover, point, config.opponent, config.miss, config.sampled)
            is_exact = protocol == "full-tree" or arm.repeats > MAX_REPEATS_PLAYED
            arms.append(replace(arm, sampled=False) if is_exact else arm)
    return list(dict.fromkeys(arms))


def plan_run(
    name: str, config: TreeConfig, identity: Mapping[str, Any], **fields: Any
) -> tuple[Path, RunSpec]:
    """Returns the run's folder, and a spec with these `fields`. More games extend a run.

    `identity` adds to the settings that may not change, such as a digest of the tree.
    """
    setup = setup_of(config, "task", "games", "prover", "estimator", "judge")
    setup |= {"task": name, **identity}
    spec = RunSpec(kind="trees", data=name, seed=config.seed, setup=setup, **fields)
    return config.out or default_folder(f"tree-{Path(name).stem}", spec), spec


def refuse_unused(config: TreeConfig, names: Iterable[str], subject: str) -> None:
    for name in names:
        if getattr(config, name) != TreeConfig.model_fields[name].default:
            raise InputError(f"{subject} has no use for `{name}`. Leave it out.")
