"""Reading the rows of a data set on the Hugging Face hub."""

from pathlib import Path

from moot.datasets.rows import Row, number_records
from moot.errors import InputError, require_extra


def is_hub_name(data: object) -> bool:
    return str(data).startswith("hf/") and not Path(str(data)).is_file()


def read_hub(name: str, subset: str | None, split: str | None) -> list[Row]:
    name = name.removeprefix("hf/")
    require_extra("hub", f"Reading hf/{name}", "datasets")
    from datasets import load_dataset

    try:
        splits = load_dataset(name, subset)
    except Exception as error:  # datasets and its HTTP client share no base class
        reason = " ".join(str(error).split())
        raise InputError(f"Cannot load hf/{name}: {reason} Check the name and `subset`.") from None
    split = split or next((s for s in ("test", "validation") if s in splits), next(iter(splits)))
    if split not in splits:
        raise InputError(f"hf/{name} has no split {split!r}. Pass `split` {' or '.join(splits)}.")
    return number_records(f"hf/{name} ({split})", "row", enumerate(splits[split], 1))
