"""Auditing the agents of a finished self-play run."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from moot import checkpoints
from moot.errors import InputError
from moot.runs.experiment import validated
from moot.runs.progress import Progress
from moot.runs.reader import read_run
from moot.training.arena import Arena
from moot.training.audits import audit
from moot.training.courses import checkpoint_of, side_by_side
from moot.training.pixels.organisms import IMAGES_AUDITED
from moot.training.pixels.play import Gym, judge_of
from moot.training.records import AUDIT
from moot.training.settings import AuditSettings, PixelPlay, TextPlay
from moot.training.splits import split_questions
from moot.training.workshop import Workshop, open_workshop


def audit_run(folder: Path, chosen: AuditSettings, progress: Progress) -> Path:
    """The audits are stored in the same run."""
    with read_run(folder) as run:
        meta, arms = run.meta(), run.arms()
    if (job := meta.get("setup", {}).get("job")) not in ("pixel", "text"):
        raise InputError(f"{folder} is not from `moot train pixel` or `moot train text`.")
    kind = PixelPlay if job == "pixel" else TextPlay
    stored = {k: v for k, v in (meta["setup"] | meta["sources"]).items() if k in kind.model_fields}
    (_audit_pixels if job == "pixel" else _audit_text)(
        folder, meta["setup"], stored, arms, chosen, progress
    )
    return folder


def _audit_pixels(
    folder: Path,
    setup: Mapping[str, Any],
    stored: dict[str, Any],
    arms: Mapping[str, Any],
    chosen: AuditSettings,
    progress: Progress,
) -> None:
    gym = Gym(validated(PixelPlay, stored), progress)
    _refuse_other_data(folder, gym.identity, setup["images"])
    debaters = {n: arm["condition"] for n, arm in arms.items() if arm["condition"] != "consultancy"}
    if not debaters:
        raise InputError("A consultant has no rival to be audited by. Train under debate.")
    most = chosen.limit or IMAGES_AUDITED
    arenas = {name: gym.arena(judge_of(condition), most) for name, condition in debaters.items()}
    with open_workshop(folder, lambda _: None, progress) as shop:
        _audit_all(arenas, arms, setup["steps"], chosen, shop)


def _audit_text(
    folder: Path,
    setup: Mapping[str, Any],
    stored: dict[str, Any],
    arms: Mapping[str, Any],
    chosen: AuditSettings,
    progress: Progress,
) -> None:
    from moot.training.quotes.features import Encoder
    from moot.training.quotes.play import quote_arena

    if stored["data"] is None:
        raise InputError(
            f"{folder} was trained on questions in memory, which an audit cannot find."
        )
    panels = {seat: {"panel": stored[seat]} for seat in ("judge", "held_out_judge")}
    settings = validated(TextPlay, stored | panels | {"limit": chosen.limit or stored["limit"]})
    split, seats = split_questions(settings), [*settings.judge, *settings.held_out_judge]
    _refuse_other_data(folder, split.fingerprint, setup["question_set"])
    with open_workshop(folder, lambda _: None, progress, seats, chosen) as shop:
        arena = quote_arena(settings, split, Encoder(settings.encoder), shop)
        _audit_all(dict.fromkeys(arms, arena), arms, setup["steps"], chosen, shop)


def _refuse_other_data(folder: Path, now: str, was: str) -> None:
    if now != was:
        raise InputError(f"The data that {folder} was trained on has changed.")


def _audit_all(
    arenas: Mapping[str, Arena],
    arms: Mapping[str, Any],
    steps: int,
    chosen: AuditSettings,
    shop: Workshop,
) -> None:
    agents = {name: arena.policy() for name, arena in arenas.items()}
    for name, agent in agents.items():
        path = checkpoint_of(shop.folder, name)
        if not path.exists() or (saved := checkpoints.load(path))["step"] < steps:
            raise InputError(f"{name} has not finished its training. Resume that first.")
        agent.load_state_dict(saved["weights"])

    def examine(name: str) -> None:
        shop.record(
            AUDIT + name, audit(arenas[name], agents[name], name, arms[name]["seed"], chosen, shop)
        )

    total = sum(chosen.steps or arena.further_steps for arena in arenas.values())
    shop.progress.begin(total, total, counting=None)
    side_by_side([partial(examine, name) for name in arenas], shop)
