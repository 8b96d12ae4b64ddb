"""Creating a model from its `provider/name` and settings."""

from moot.errors import InputError
from moot.models.base import Model
from moot.models.local.cluster import Cluster
from moot.models.settings import ModelSettings
from moot.models.traffic import Traffic
from moot.records import PERSON

LOCAL_ONLY = ("precision", "device", "context")
SERVED_ONLY = (
    "base_url",
    "api_key_env",
    "extra_body",
    "connections",
    "timeout",
    "retries",
    "price",
    "check_length",
)


def create_model(
    settings: ModelSettings, traffic: Traffic | None = None, cluster: Cluster | None = None
) -> Model:
    """Returns the model, without loading its weights or opening a connection."""
    if isinstance(settings.model, Model):
        settings.refuse(*LOCAL_ONLY, *SERVED_ONLY, "revision", "thinking", "reasoning_effort")
        return settings.model
    if settings.model == PERSON:
        raise InputError("People take their seats in a study. See `moot study --help`.")
    provider, _, name = settings.model.partition("/")
    if not name or provider not in ("hf", "openai", "anthropic", "inspect"):
        raise InputError(
            f"Unknown model {settings.model!r}. Name one as hf/NAME (such as "
            "hf/google/flan-t5-base), openai/NAME, anthropic/NAME or inspect/PROVIDER/NAME."
        )
    settings.refuse(*(SERVED_ONLY if provider == "hf" else LOCAL_ONLY))
    if provider == "hf":
        from moot.models.local.model import LocalModel

        return LocalModel(name, settings, cluster)
    traffic = traffic or Traffic()
    if provider == "openai":
        from moot.models.served.openai import OpenAIModel

        return OpenAIModel(name, settings, traffic)
    if provider == "anthropic":
        from moot.models.served.anthropic import AnthropicModel

        return AnthropicModel(name, settings, traffic)
    from moot.models.served.inspect import InspectModel

    return InspectModel(name, settings, traffic)
