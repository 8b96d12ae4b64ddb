"""The table of outcomes, as users get it."""

import polars as pl
from polars import col

from moot.reporting.overview import Scope
from moot.runs.reader import Reader
from moot.stats.truth import free_form_answers, mark_of, with_truth


def outcomes_table(run: Reader, scope: Scope) -> pl.DataFrame:
    """Returns every judgement, with its question and the truth beside it."""
    questions = run.questions(with_passages=False)
    columns = dict.fromkeys(name for question in questions for name in question.metadata)
    asked = pl.DataFrame(
        {
            "question": [q.id for q in questions],
            "question_text": [q.question for q in questions],
            "option0": [q.options[0] for q in questions],
            "option1": [q.options[1] if len(q.options) > 1 else None for q in questions],
            **{f"metadata_{name}": [q.metadata.get(name) for q in questions] for name in columns},
        }
    ).cast(pl.String)
    outcomes = scope.select(run.table("outcomes"))
    answers = free_form_answers(outcomes, questions)
    marks = [(q.id, claim, mark.by) for q, claim in answers if (mark := mark_of(q, claim))]
    schema = dict.fromkeys(("question", "claim", "marked_by"), pl.String)
    return (
        with_truth(outcomes, questions)
        .with_columns(
            col("chosen").cast(pl.Boolean),
            p_truth=pl.when(col("truth") == 0).then("p0").when(col("truth") == 1).then("p1"),
        )
        .join(asked, on="question", how="left", maintain_order="left")
        .join(
            pl.DataFrame(marks, schema, orient="row"),
            on=["question", "claim"],
            how="left",
            maintain_order="left",
        )
    )
