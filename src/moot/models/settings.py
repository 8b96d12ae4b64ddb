"""How to reach a model."""

from collections.abc import Mapping
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import JsonValue, field_serializer, field_validator, model_validator

from moot.config import Settings, setting
from moot.errors import InputError
from moot.models.base import Model
from moot.models.spending import Price

# These change how replies are fetched and never what they say, so a run may change them.
OPERATIONAL = {
    "api_key_env",
    "connections",
    "timeout",
    "retries",
    "device",
    "price",
    "check_length",
}
# Inspect finds the address and key of these from the next part of the name.
_INSPECT_SERVICE = ("inspect/openai-api/", "inspect/openai-api-completions/")


class ModelSettings(Settings):
    """Which model to use and how to reach it. Every role has these settings."""

    model: str | Model
    """The model's name, or a `Model` of your own."""
    base_url: str | None = setting(default=None, flag="url", metavar="URL", grid=False)
    """The address of the model's own server."""
    api_key_env: str | None = setting(default=None, flag="key-env", metavar="VARIABLE", grid=False)
    """The environment variable that holds the model's key."""
    reasoning_effort: str | None = setting(default=None, flag="effort", metavar="LEVEL")
    """How much the model reasons, such as low or high. The level none turns reasoning off."""
    thinking: bool | None = None
    """Whether the model reasons before it answers."""
    precision: Literal["auto", "float32", "bfloat16", "int8"] = "auto"
    """A local model's number format."""
    revision: str | None = None
    """A hub revision. For a server, it is your name for the weights, which lets the URL change."""
    device: str = setting(default="auto", grid=False)
    """Where a local model runs, such as cpu or cuda."""
    context: int | None = setting(default=None, ge=1)
    """The longest prompt that a local model takes, in tokens."""
    timeout: float = setting(default=600, gt=0, metavar="SECONDS", grid=False)
    """How long to wait for a server's reply."""
    retries: int = setting(default=5, ge=0, grid=False)
    """How often a failed request is sent again."""
    connections: int = setting(default=16, ge=1, le=4096, flag=False)
    """The most requests in flight."""
    extra_body: dict[str, JsonValue] = setting(default={}, flag=False)
    """More fields for each request."""
    price: Price | None = setting(default=None, flag=False)
    """The model's price, if it is not the list price."""
    check_length: bool = setting(default=True, flag=False)
    """Whether to test that the server reads long prompts whole."""

    @property
    def name(self) -> str:
        return self.model if isinstance(self.model, str) else self.model.name

    @property
    def is_served(self) -> bool:
        return isinstance(self.model, str) and not self.model.startswith("hf/")

    @property
    def provider(self) -> str:
        """The start of the model's name, which decides the default address and key."""
        parts = self.name.split("/")
        size = 1 if parts[0] != "inspect" else 3 if self.name.startswith(_INSPECT_SERVICE) else 2
        return "/".join(parts[:size])

    @property
    def thinks(self) -> bool | None:
        """Whether the seat asks the model to reason, or not to. None leaves that to the model."""
        return self.thinking if self.reasoning_effort is None else self.reasoning_effort != "none"

    @model_validator(mode="after")
    def _thinking_agrees_with_effort(self) -> Self:
        if self.thinking not in (None, self.thinks):
            raise ValueError("`thinking` contradicts `reasoning_effort`; set only one of them")
        return self

    @field_serializer("model")
    def _by_name(self, _: object) -> str:
        return self.name

    @field_validator("base_url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must start with http:// or https:// and name a host")
        if "@" in parts.netloc or parts.query:
            raise ValueError("is stored, so it cannot hold a password or query; use `api_key_env`")
        return url.rstrip("/")

    @field_validator("extra_body")
    @classmethod
    def _asks_for_one_reply(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if body.get("n", 1) != 1 or body.get("stream"):
            raise ValueError("cannot set n or stream, since one whole reply is read")
        return body

    def connection(self) -> ModelSettings:
        """Returns these settings without those that a seat adds, such as its temperature."""
        return ModelSettings(**{name: getattr(self, name) for name in ModelSettings.model_fields})

    def describe(self, resolved: bool = False) -> dict[str, Any]:
        """Returns the chosen settings that bear on results, or if `resolved` the defaults too.

        The store hides any secret in them.
        """
        # A revision names the weights, which frees the server to move.
        ignored = OPERATIONAL | ({"base_url"} if self.revision else set())
        described = self.model_dump(mode="json", exclude=ignored, exclude_defaults=not resolved)
        return {"model": self.name, **described}

    def refuse(self, *names: str) -> None:
        """Raises if the user set any of `names`, which this model cannot honour."""
        for name in names:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise InputError(f"{self.name} cannot honour the setting `{name}`. Remove it.")


def described(value: Any, resolved: bool = False) -> Any:
    """Returns `value` as JSON, with each model's settings as they `describe` themselves."""
    if isinstance(value, ModelSettings):
        return value.describe(resolved)
    if isinstance(value, Mapping):
        return {name: described(part, resolved) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [described(part, resolved) for part in value]
    return value
