"""Opening a stored study to its participants."""

from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Any

from moot.core.prompting import Prompts
from moot.errors import InputError
from moot.models.redaction import with_secrets
from moot.runs.changes import changed_templates, changes
from moot.runs.consent import outside_reach, require_consent
from moot.runs.model_pool import ModelPool
from moot.runs.opening import start_run
from moot.runs.reader import Reader, read_run
from moot.runs.spec import RunSpec
from moot.studies.arms import live_arm, study_setup
from moot.studies.config import StudyConfig
from moot.studies.server import StudyServer


def needs_consent(meta: Mapping[str, Any]) -> list[str]:
    """Returns the files that serving a study would run, and the addresses and keys it would use."""
    files = [f"run {protocol}" for protocol in meta["live"].values() if ".py" in protocol]
    return [*files, *outside_reach(StudyConfig.from_meta(meta).seats())]


def refuse_changed_study(run: Reader, spec: RunSpec) -> None:
    """A live arm's templates count from their first use, since a person may have replied."""
    templates = (c for arm in run.meta()["live"] for c in changed_templates(run, arm, spec))
    if found := sorted({*changes(run, spec), *templates}):
        raise InputError(
            f"The study in {run.folder} would mix results if it went on: "
            f"{'; '.join(change.text for change in found)}. Finish it with the moot and the "
            "files that it began with, or set up a new one. "
            f"To read it, run `moot serve {run.folder} --view-only`."
        )


@asynccontextmanager
async def open_study(folder: Path, trust: bool) -> AsyncIterator[StudyServer]:
    """Checks a study, takes its lock, and starts its models."""
    with read_run(folder) as run:
        # The folder may have come from anyone, so consent comes before any of its code is loaded.
        require_consent(folder, needs_consent(meta := run.meta()), trust, "`view_only`")
        config, prompts = StudyConfig.from_meta(with_secrets(meta)), Prompts()
        live = [await live_arm(name, protocol, config) for name, protocol in meta["live"].items()]
        spec = RunSpec(
            kind="people",
            data=meta["data"],
            seed=config.seed,
            arms={},
            setup=study_setup(config, live),
            prompts=prompts,
            notes=meta["notes"],
        )
        refuse_changed_study(run, spec)
    pool = ModelPool([each.arm for each in live], prompts, config, service=True)
    async with start_run(folder, spec, pool) as (store, _):
        store.flush_every_commit()
        runners = {each.arm.name: pool.runner(each.arm, config.seed) for each in live}
        async with aclosing(StudyServer(store, runners, config.reading, pool.health)) as server:
            yield server
