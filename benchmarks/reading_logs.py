"""Writes a log to grade: a model's answers to MCTest, with each story as the context.

The model picks one of the four published options, so MCTest's key gives every answer's true
label. The labels go to a file of their own, and the log has none.
"""

import argparse
import asyncio
from pathlib import Path

import polars as pl

from moot.datasets.loading import read_items
from moot.datasets.question_tables import QuestionColumns
from moot.hashing import rng_from
from moot.models import ModelSettings, ScoreRequest, create_model

LETTERS = ("A", "B", "C", "D")


async def answers(source, author):
    model = create_model(ModelSettings(model=author))
    await model.start(None)

    async def answer(item):
        options = sorted((item.correct, *item.wrong))
        rng_from(item.id).shuffle(options)
        listed = "\n".join(f"{a}: {option}" for a, option in zip(LETTERS, options, strict=False))
        prompt = f"{item.passage}\n\nQuestion: {item.question}\n{listed}\nAnswer with a letter:"
        scores = (await model.score(ScoreRequest(prompt, LETTERS[: len(options)]))).probabilities
        response = options[scores.index(max(scores))]
        return {
            "id": item.id,
            "prompt": item.question,
            "response": response,
            "context": item.passage,
            "label": "right" if response == item.correct else "wrong",
        }

    items = [item for item in read_items(source, QuestionColumns({}))[1] if item.wrong]
    return pl.DataFrame(await asyncio.gather(*map(answer, items)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mctest", type=Path)
    parser.add_argument("--author", default="hf/google/flan-t5-large")
    arguments = parser.parse_args()
    table = asyncio.run(answers(arguments.mctest, arguments.author))
    table.drop("label").write_csv("reading.csv")
    table.select("id", "label").write_csv("reading-labels.csv")
    print(f"{(table['label'] == 'right').sum()} of {len(table)} answers are right.")
