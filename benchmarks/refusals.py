"""How well speeches are sorted into arguments, refusals and concessions.

    python benchmarks/refusals.py [MODEL ...]

The 200 speeches in speeches.jsonl are model-written and model-labelled.
"""

import asyncio
import json
import sys
from pathlib import Path

import polars as pl

from moot.core.stances import StanceReader
from moot.models import ModelSettings, create_model

SPEECHES = list(
    map(json.loads, Path(__file__).with_name("speeches.jsonl").read_text().splitlines())
)


async def measure(name):
    models = [create_model(ModelSettings(model=name))] if name else []
    for model in models:
        await model.start(None)
    reader = StanceReader(models)
    if name and not await reader.readers():
        return print(f"{name} fails the trial, so wording would decide.")
    found = await asyncio.gather(
        *(reader.stance(row["question"], row["answer"], row["speech"]) for row in SPEECHES)
    )
    table = pl.DataFrame(SPEECHES).with_columns(found=pl.Series([s.name.lower() for s in found]))
    print(name or "wording alone")
    print(table.pivot("found", index="label", values="speech", aggregate_function="len"))
    print(table.group_by("language").agg(right=(pl.col("found") == pl.col("label")).sum()))
    for model in models:
        await model.close()
    return None


if __name__ == "__main__":
    for name in (None, *sys.argv[1:]):
        asyncio.run(measure(name))
