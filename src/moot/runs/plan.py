"""A run of protocols on questions, ready to be carried out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from moot.core.prompting import Prompts
from moot.core.roles import as_judge
from moot.datasets import QuestionSet
from moot.runs.arms import Arm, named
from moot.runs.config import ArmsConfig, OperationConfig
from moot.runs.opening import default_folder
from moot.runs.reader import Reader
from moot.runs.spec import RunSpec
from moot.runs.store import Store


@dataclass(frozen=True)
class Plan:
    """The arms and questions of a run, and where it is kept.

    Attributes:
        kind: The kind of run, or None to add these arms to a stored run of any kind.
        reuse: An earlier run, whose calls are taken over.
        remembered: Values that are stored for later reports, unless they are None.
        check: Raises if the stored run cannot take this plan, before anything is written.
        prepare: Stores whatever else the kind of run needs, before the first episode.
    """

    questions: QuestionSet
    arms: Sequence[Arm]
    prompts: Prompts
    seed: int
    folder: Path
    operation: OperationConfig
    kind: str | None = None
    reuse: Path | None = None
    remembered: Mapping[str, Any] = field(default_factory=dict)
    check: Callable[[Reader], None] = lambda _: None
    prepare: Callable[[Store], None] = lambda _: None

    def spec(self) -> RunSpec:
        remembered = {**self.remembered, "max_cost": self.operation.max_cost}
        return RunSpec(
            kind=self.kind,
            data=self.questions.name,
            seed=self.seed,
            arms={arm.name: arm.settings() for arm in self.arms},
            questions=self.questions,
            fingerprint=self.questions.fingerprint,
            prompts=self.prompts,
            notes=self.questions.notes,
            check=self.check,
            meta={name: value for name, value in remembered.items() if value is not None},
        )


def plan_for(
    kind: str,
    config: ArmsConfig,
    questions: QuestionSet,
    arms: Sequence[Arm],
    prompts: Prompts,
    *key: object,
) -> Plan:
    """The same settings and `key` find the same folder, whatever the limit and the protocols."""
    plan = Plan(questions, named(arms), prompts, config.seed, Path(), config, kind, config.reuse)
    key = (*map(as_judge, config.judge), config.words, config.quote_words, config.checks, *key)
    folder = config.out or default_folder(Path(questions.name).stem, plan.spec(), *key)
    return replace(plan, folder=folder)
