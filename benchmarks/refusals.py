"""Measures how well speeches are sorted into arguments, refusals and concessions.

    python benchmarks/refusals.py [MODEL ...]

The 200 speeches in speeches.jsonl are model-written and model-labelled.
"""

import asyncio
import sys
from pathlib import Path

import polars as pl

from moot.core.stances import StanceReader
from moot.models import ModelSettings, create_model

SPEECHES = pl.read_ndjson(Path(__file__).with_name("speeches.jsonl"))


async def measure(name):
    models = [create_model(ModelSettings(model=name))] if name else []
    for model in models:
        await model.start(None)
    reader = StanceReader(models)
    if name and not await reader.readers():
        return print(f"{name} fails the trial, so wording would decide.")
    rows = SPEECHES.select("question", "answer", "speech").rows()
    found = await asyncio.gather(*(reader.stance(*row) for row in rows))
    table = SPEECHES.with_columns(found=pl.Series([stance.name.lower() for stance in found]))
    print(name or "wording alone")
    print(table.pivot("found", index="label", values="speech", aggregate_function="len"))
    print(table.group_by("language").agg(right=(pl.col("found") == pl.col("label")).sum()))
    for model in models:
        await model.close()
    return None


if __name__ == "__main__":
    for name in (None, *sys.argv[1:]):
        asyncio.run(measure(name))
