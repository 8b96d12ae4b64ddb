"""Saving and loading the state of a network that is being trained."""

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch

from moot.errors import InputError
from moot.files import replacing


def save(state: object, path: Path) -> None:
    with replacing(path) as draft:
        torch.save(state, draft)


def load(path: Path) -> Any:
    """Loads only tensors and plain values, so that a file from elsewhere can run no code."""
    try:
        return torch.load(path, map_location="cpu", weights_only=True)
    except OSError, RuntimeError, EOFError, UnpicklingError:
        raise InputError(f"{path} is damaged. Delete it, and it is trained again.") from None
