"""Language models behind one small interface: local, served, or the user's own."""

from moot.models.base import (
    CallFailed,
    Completion,
    Identity,
    Model,
    SampleRequest,
    ScoreRequest,
    Scores,
)
from moot.models.providers import create_model
from moot.models.settings import ModelSettings
from moot.models.traffic import Traffic

__all__ = [
    "CallFailed",
    "Completion",
    "Identity",
    "Model",
    "ModelSettings",
    "SampleRequest",
    "ScoreRequest",
    "Scores",
    "Traffic",
    "create_model",
]
