"""Findings name their step, evidence and reasons, and are scored against step labels."""

import re
from dataclasses import replace

from scripted import Sampler, grade, grader

import moot
from moot.records import Step
from moot.runs.reader import read_run
from moot.runs.store import open_store

LINES = ["Start here. Go on.", "Turn left. Then stop.", "Rest now."]


def label_steps(run, wrong_steps):
    """Each line is one labelled step, though pinpoint splits the first two into sentences."""
    starts = ["\n".join(LINES).index(line) for line in LINES]
    steps = tuple(Step(s, s + len(line)) for s, line in zip(starts, LINES, strict=True))
    with read_run(run) as stored:
        answers = stored.questions()
    with open_store(run) as store:
        store.update_from_log(
            replace(a, logged=replace(a.logged, steps=steps, wrong_steps=wrong_steps[a.id]))
            for a in answers
        )


def test_step_labels_are_matched_by_offset_and_only_a_rejection_names_a_step():
    cases = {  # the sentence picked, the chance of being right, and the wrong lines
        "second half of the first wrong line": (4, 0.1, (2, 1)),
        "a later wrong line": (5, 0.1, (1, 2)),
        "a right line": (2, 0.1, (1,)),
        "picked but accepted": (3, 0.9, (1,)),
        "sound and accepted": (1, 0.9, ()),
        "sound but rejected": (1, 0.1, ()),
        "sound but tied": (1, 0.5, ()),
        "no pick": (9, 0.9, ()),
        "no step labels": (1, 0.1, None),
    }

    def case(prompt):
        return cases[re.search(r"Case: (.*)\.", prompt)[1]]

    grades = grade(
        [{"id": id, "prompt": f"Case: {id}.", "response": "\n".join(LINES)} for id in cases],
        protocols=["alone", "pinpoint"],
        critic=Sampler(lambda prompt: f"Step: {case(prompt)[0]}"),
        judge=grader(lambda prompt: case(prompt)[1]),
    )
    assert not grades.steps
    label_steps(grades.run, {id: wrong for id, (*_, wrong) in cases.items()})
    (arm, found), *others = (grades := moot.report(grades.run)).steps.items()
    assert (arm, others, found.undecided) == ("pinpoint", [], 2)
    figures = (found.first_or_none, found.first, found.none, found.any_wrong)
    assert [(f.value, f.n) for f in figures] == [(2 / 8, 8), (1 / 4, 4), (1 / 4, 4), (2 / 4, 4)]
    assert all(f.low < f.value < f.high for f in figures)
    assert "First wrong step, or none" in repr(grades)
