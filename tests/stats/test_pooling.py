"""A gate decides with the functions of numbers, and is measured with the expressions."""

from math import log

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from moot.records import Outcome, Status
from moot.stats.pooling import by_debate, each_debate, passes, pooled_verdicts

# Pairs such as 0.2 and 0.8 cancel but for rounding, and so make ties at each threshold.
CHANCES = st.sampled_from([0.0, 1e-15, 0.1, 0.2, 0.5, 0.8, 0.9, 1.0]) | st.floats(0, 1)
FAULTS = st.sampled_from([status for status in Status if status is not Status.OK])
JUDGEMENTS = st.lists(
    st.tuples(
        st.sampled_from(["gate", "triage"]),
        st.sampled_from(["q1", "q2"]),
        st.integers(0, 2),
        st.integers(0, 7).flatmap(lambda n: FAULTS if n == 7 else CHANCES),
        st.sampled_from(["", "first=1", "rubric_point=1", "rubric_point=12,first=1"]),
    ),
    min_size=1,
    max_size=16,
)


def outcome(arm, question, repeat, said, branch=""):
    verdict = {"status": said} if isinstance(said, Status) else {"p0": said, "p1": 1 - said}
    return Outcome.of_game(arm, question, question, repeat=repeat, branch=branch, **verdict)


def table(outcomes):
    schema = {"arm": str, "question": str, "repeat": int, "status": str, "p0": float, "p1": float}
    schema["branch"] = str
    return pl.DataFrame([{name: getattr(o, name) for name in schema} for o in outcomes], schema)


def one_answer(*debates):
    return [("gate", "q1", repeat, said) for repeat, each in enumerate(debates) for said in each]


@given(JUDGEMENTS, st.sampled_from([0.5, 0.8, 0.9]))
@example(one_answer([0.2, 0.8], [0.9]), 0.5)
@example(one_answer([0.8, 0.8]), 0.8)
@example(one_answer([1.0, Status.REFUSED], [Status.FAILED], [0.9]), 0.5)
def test_numbers_and_tables_pool_alike(judgements, threshold):
    outcomes = [outcome(*each) for each in judgements]
    debates, verdicts = by_debate(table(outcomes)), pooled_verdicts(table(outcomes))
    assert len(verdicts) == len({(o.arm, o.question) for o in outcomes})
    verdicts = verdicts.with_columns(released=passes(pl.col("log_odds"), threshold))
    for verdict in verdicts.iter_rows(named=True):
        arm, question = verdict["arm"], verdict["question"]
        found = each_debate(o for o in outcomes if (o.arm, o.question) == (arm, question))
        assert debates.filter(arm=arm, question=question).select("status", "log_odds").rows() == [
            (each, None) if isinstance(each, Status) else ("ok", pytest.approx(each, abs=1e-12))
            for each in found
        ]
        if faults := [each for each in found if isinstance(each, Status)]:
            assert verdict["status"] == faults[0]
            assert verdict["released"] is verdict["accepted"] is verdict["p_accept"] is None
        else:
            assert verdict["released"] == all(passes(each, threshold) for each in found)
            assert (verdict["accepted"] == 1) == all(map(passes, found))
            assert (verdict["accepted"] == 0) == any(passes(-each) for each in found)


def test_a_tie_is_half_a_win_and_does_not_pass():
    outcomes = [outcome(*each) for each in one_answer([0.2, 0.8])]
    assert pooled_verdicts(table(outcomes))["accepted"].item() == 0.5
    assert not passes(*each_debate(outcomes))
    assert not passes(log(0.8) - log(0.2), 0.8)
