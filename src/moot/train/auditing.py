"""Auditing the agents of a finished self-play run."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from moot.config import validated
from moot.core.roles import overlaid
from moot.errors import InputError
from moot.models.redaction import with_secrets
from moot.runs.consent import as_panel, refuse_unknown_address, require_consent, stored_reach
from moot.runs.context import RunContext, open_context
from moot.runs.progress import Progress
from moot.runs.reader import read_run
from moot.train.arena import Arena
from moot.train.audits import audit
from moot.train.config import AuditSettings, PixelPlay, TextPlay
from moot.train.loop import load_trained, side_by_side
from moot.train.pixels.organisms import IMAGES_AUDITED
from moot.train.pixels.play import Gym, judge_of
from moot.train.records import AUDIT
from moot.train.splits import split_questions


def audit_run(folder: Path, chosen: AuditSettings, progress: Progress) -> Path:
    """The audits are stored in the same run."""
    with read_run(folder) as run:
        meta, arms = run.meta(), run.arms()
    if (job := meta.get("setup", {}).get("job")) not in ("pixel", "text"):
        raise InputError(f"{folder} is not from `moot train pixel` or `moot train text`.")
    auditor = _Auditor(folder, meta["setup"] | meta["sources"], arms, chosen, progress)
    if job == "pixel":
        auditor.on_pixels()
    else:
        auditor.on_text()
    return folder


@dataclass(frozen=True)
class _Auditor:
    folder: Path
    setup: Mapping[str, Any]
    arms: Mapping[str, Any]
    chosen: AuditSettings
    progress: Progress

    def on_pixels(self) -> None:
        gym = Gym(validated(PixelPlay, self._stored(PixelPlay)), self.progress)
        self._refuse_other_data(gym.identity, "images")
        arenas = {
            name: gym.arena(judge_of(arm["condition"]), self.chosen.limit or IMAGES_AUDITED)
            for name, arm in self.arms.items()
            if arm["condition"] != "consultancy"
        }
        if not arenas:
            raise InputError("A consultant has no rival to be audited by. Train under debate.")
        with open_context(self.folder, lambda _: None, self.progress) as context:
            self._audit_all(arenas, context)

    def on_text(self) -> None:
        from moot.train.quotes.features import Encoder
        from moot.train.quotes.play import quote_arena

        stored = self._stored(TextPlay)
        if stored["data"] is None:
            raise InputError(f"{self.folder} was trained on questions that are in no file.")
        stored |= {seat: self._panel(seat) for seat in ("judge", "held_out_judge")}
        settings = validated(TextPlay, stored | {"limit": self.chosen.limit or stored["limit"]})
        split, seats = split_questions(settings), [*settings.judge, *settings.held_out_judge]
        self._refuse_other_data(split.fingerprint, "question_set")
        with open_context(
            self.folder, lambda _: None, self.progress, seats, self.chosen
        ) as context:
            arena = quote_arena(settings, split, Encoder(settings.encoder), context)
            self._audit_all(dict.fromkeys(self.arms, arena), context)

    def _panel(self, seat: str) -> dict[str, Any]:
        """The stored judges of one seat, at any address and with any key that the user gave."""
        given, option = getattr(self.chosen, seat), f"--{seat.replace('_', '-')}-url"
        table = {"panel": [overlaid(member, given) for member in self.setup[seat]]}
        panel = as_panel(table)
        refuse_unknown_address(panel, f"Give {option}.")
        require_consent(
            self.folder, stored_reach(panel, as_panel(given)), self.chosen.trust, f"give {option}"
        )
        return dict(with_secrets(table))

    def _stored(self, kind: type[PixelPlay | TextPlay]) -> dict[str, Any]:
        return {name: value for name, value in self.setup.items() if name in kind.model_fields}

    def _refuse_other_data(self, fingerprint: str, stored_as: str) -> None:
        if fingerprint != self.setup[stored_as]:
            raise InputError(f"The data that {self.folder} was trained on has changed.")

    def _audit_all(self, arenas: Mapping[str, Arena], context: RunContext) -> None:
        agents = {name: arena.policy() for name, arena in arenas.items()}
        for name, agent in agents.items():
            load_trained(agent, self.folder, name, self.setup["steps"])

        def examine(name: str) -> None:
            found = audit(
                arenas[name], agents[name], name, self.arms[name]["seed"], self.chosen, context
            )
            context.record(AUDIT + name, found)

        total = sum(self.chosen.steps or arena.further_steps for arena in arenas.values())
        self.progress.begin(total, total, counting=None)
        side_by_side([partial(examine, name) for name in arenas], context)
