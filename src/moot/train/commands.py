"""The commands of self-play and its audits. Each imports its work late, so that help is quick."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from moot.command import command
from moot.config import JobConfig
from moot.errors import InputError, require_extra
from moot.train.config import AuditCommandConfig, AuditConfig, TextPlayConfig
from moot.train.pixels.config import OnlineConfig, OrganismsConfig, PixelPlayConfig

if TYPE_CHECKING:
    from moot.runs.progress import Progress
    from moot.train.results import TrainingResults


def require_training(*modules: str) -> None:
    require_extra("train", "This training", *modules)


def reported[C: JobConfig](job: Callable[[C, Progress], Path], config: C) -> TrainingResults:
    """Runs a job that returns its folder, and reports on that folder."""
    from moot.runs.progress import Progress
    from moot.train.results import TrainingResults

    with Progress(config.progress) as progress:
        folder = job(config, progress)
    return TrainingResults.of(folder)


@command(PixelPlayConfig, resumable=True)
def pixel(config: PixelPlayConfig) -> TrainingResults:
    """Train an agent by self-play in the pixel game, with no labels. Run it again to resume."""
    require_training("numba", "torch")
    from moot.train.pixels.play import train_on_pixels

    return reported(train_on_pixels, config)


@command(OnlineConfig, resumable=True)
def online(config: OnlineConfig) -> TrainingResults:
    """Keep training on a stream of images whose distribution shifts. Run it again to resume."""
    require_training("numba", "torch")
    from moot.train.pixels.online import train_online

    return reported(train_online, config)


@command(TextPlayConfig, resumable=True)
def text(config: TextPlayConfig) -> TrainingResults:
    """Teach a small policy what to claim and what to quote, by self-play with no labels.

    Run it again to resume.
    """
    require_training("torch", "transformers")
    from moot.train.quotes.play import train_on_text

    return reported(train_on_text, config)


@command(AuditConfig)
def audit(config: AuditConfig) -> TrainingResults:
    """Look for signs that the agents of a self-play run could do better than they do."""
    require_training("numba", "torch")
    from moot.train.auditing import audit_run

    return reported(audit_run, config)


@command(OrganismsConfig)
def organisms(config: OrganismsConfig) -> TrainingResults:
    """Train agents that hold back on a hidden trigger, and honest twins, and audit them all."""
    require_training("numba", "torch")
    from moot.train.pixels.organisms import audit_organisms

    return reported(audit_organisms, config)


@command(AuditCommandConfig, resumable=True)
def audit_or_organisms(config: AuditCommandConfig) -> TrainingResults:
    """Look for signs that a trained agent holds back.

    With the word organisms as `run`, this tests the audits on agents that do.
    """
    given = config.model_dump(exclude_unset=True)
    if str(config.run) != "organisms":
        if unused := sorted(given.keys() - AuditConfig.model_fields.keys()):
            raise InputError(f"`{unused[0]}` is for `moot audit organisms`. Leave it out.")
        return audit(**given)
    # The `judge` of this command is an address, and that of the organisms is not.
    shared = OrganismsConfig.model_fields.keys() - {"judge"}
    if given.keys() - shared - {"run"}:
        raise InputError("Organisms have no judge on a server. Leave out the options for one.")
    return organisms(**config.model_dump(include=shared, exclude_unset=True))
