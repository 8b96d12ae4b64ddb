"""What a run is: all that is stored when it opens, and compared when it resumes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from moot.core.prompting import Prompts
from moot.records import Question
from moot.runs.reader import Reader


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    """Give each model in `arms` and `setup` as its settings object, so that its defaults count.

    Attributes:
        kind: The kind of run, or None to add arms to a stored run of any kind.
        data: The name of the data, for the report.
        seed: The seed of every random choice.
        arms: The settings of each arm. Those of an arm that has results may not change.
        setup: The settings of the whole run, which may not change.
        questions: The questions to store. A later call may bring more.
        fingerprint: A digest of the questions' whole source, unless `setup` has one.
        pending: Whether every arm is to answer every question.
        prompts: The templates, if any model is prompted. Each one that is used is stored.
        notes: Sentences for the report.
        meta: Anything else that the kind of run stores. It is not compared.
        check: Raises if the stored run cannot take this spec, for a reason of the kind's own.
    """

    kind: str | None
    data: str
    seed: int
    arms: Mapping[str, Mapping[str, Any]]
    setup: Mapping[str, Any] = field(default_factory=dict)
    questions: Sequence[Question] = ()
    fingerprint: str | None = None
    pending: bool = True
    prompts: Prompts | None = None
    notes: Sequence[str] = ()
    meta: Mapping[str, Any] = field(default_factory=dict)
    check: Callable[[Reader], None] = lambda _: None

    def todo(self, run: Reader | None) -> dict[str, set[str]]:
        """Returns the ids of the questions that each arm has still to do in `run`."""
        asked = {question.id for question in self.questions if self.pending}

        def left(name: str, arm: Mapping[str, Any]) -> set[str]:
            if not (run and asked):
                return asked
            if "source" in arm:
                return run.unjudged(name, arm["source"])
            return asked - run.finished(name)

        return {name: left(name, arm) for name, arm in self.arms.items()}
