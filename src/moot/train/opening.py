"""The folder and the spec of a training run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from moot.core.prompting import Prompts
from moot.runs.config import setup_of
from moot.runs.opening import default_folder
from moot.runs.spec import RunSpec
from moot.train.config import TrainingConfig

# More seeds, conditions or models extend a run. Data and tasks count by their contents instead.
_FREE = (
    *("seeds", "conditions", "every", "weak", "strong", "losses", "device"),
    *("data", "train", "run", "test", "debates", "task"),
)


def plan_training(
    job: str,
    data: str,
    config: TrainingConfig,
    arms: Mapping[str, Mapping[str, Any]],
    prompts: Prompts | None = None,
    kind: str = "training",
    **identity: Any,
) -> tuple[Path, RunSpec]:
    """`identity` adds to the settings that may not change, such as a digest of the data."""
    sources = {name: _findable(getattr(config, name, None)) for name in ("data", "test")}
    spec = RunSpec(
        kind=kind,
        data=data,
        seed=config.seed,
        arms=arms,
        setup={"job": job, **setup_of(config, *_FREE), **identity},
        prompts=prompts,
        meta={"sources": sources},
    )
    return config.out or default_folder(f"train-{job}", spec), spec


def _findable(source: Any) -> str | None:
    """Returns the source in a form that an audit can find from any working folder."""
    if not isinstance(source, str | Path):
        return None
    path = Path(source).expanduser()
    return str(path.resolve() if path.exists() else source)
