"""Loading a model's tokenizer and weights onto a device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    GenerationConfig,
)
from transformers.utils import logging

from moot.errors import InputError
from moot.models.local.encoding import PromptEncoder
from moot.models.local.precision import faster_than_float32, int8_available
from moot.models.local.t5 import PackedT5
from moot.models.settings import ModelSettings

# Models with relative positions have no hard limit, but attention's memory grows as its square.
DEFAULT_CONTEXT = 2048


def load(source: str, revision: str, precision: str, device_name: str) -> tuple[Any, Any]:
    """Returns the tokenizer and the network."""
    device = choose_device(device_name)
    with _loading(source, revision) as pinned:
        config = AutoConfig.from_pretrained(source, **pinned)
        dtype = _weights_dtype(config, precision, device)
        tokenizer = AutoTokenizer.from_pretrained(source, **pinned)
        kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        network, found = kind.from_pretrained(
            source, dtype=dtype, output_loading_info=True, **pinned
        )
    if missing := sorted(found["missing_keys"]):
        raise InputError(f"hf/{source} lacks weights that it needs, such as {missing[0]}.")
    return tokenizer, network.to(device).eval().requires_grad_(False)


def encoder_for(
    tokenizer: Any, config: Any, generation: Any, settings: ModelSettings
) -> PromptEncoder:
    ends, thinks, effort = generation.eos_token_id, settings.thinks, settings.reasoning_effort
    try:
        return PromptEncoder(tokenizer, config.is_encoder_decoder, ends, thinks, effort)
    except InputError as error:
        raise InputError(f"{settings.name} cannot honour its settings. {error}") from None


def load_encoder(source: str, revision: str, settings: ModelSettings) -> PromptEncoder:
    """Returns a model's prompt encoder, without loading its weights."""
    with _loading(source, revision) as pinned:
        config = AutoConfig.from_pretrained(source, **pinned)
        tokenizer = AutoTokenizer.from_pretrained(source, **pinned)
        try:
            generation = GenerationConfig.from_pretrained(source, revision=revision)
        except OSError:  # the file is optional
            generation = GenerationConfig.from_model_config(config)
    return encoder_for(tokenizer, config, generation, settings)


def load_body(source: str, revision: str | None = None) -> tuple[Any, Any]:
    """Returns the tokenizer, and any kind of network without its head."""
    with _loading(source, revision) as pinned:
        network = AutoModel.from_pretrained(source, dtype=torch.float32, **pinned)
        return AutoTokenizer.from_pretrained(source, **pinned), network.eval()


@contextmanager
def _loading(source: str, revision: str | None) -> Iterator[dict[str, Any]]:
    """Yields the arguments that pin the revision and keep the model's own code from running."""
    try:
        with quietly():
            yield {"revision": revision, "trust_remote_code": False}
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load hf/{source}: {' '.join(str(error).split())}") from None


def context_limit(config: Any, asked: int | None) -> int:
    """Returns the longest prompt that the model takes, in tokens."""
    declared: int | None = getattr(config.get_text_config(), "max_position_embeddings", None)
    if asked and declared and asked > declared:
        raise InputError(f"A `context` of {asked} is more than this model's {declared} positions.")
    return asked or declared or DEFAULT_CONTEXT


def choose_device(name: str) -> torch.device:
    if name == "auto":
        found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
        return torch.device(next(filter(found.get, found), "cpu"))
    try:
        return torch.empty(0, device=name).device
    except RuntimeError, AssertionError, ImportError:
        raise InputError(f"There is no device {name!r} here. Try cpu, cuda, mps or auto.") from None


def _weights_dtype(config: Any, precision: str, device: torch.device) -> torch.dtype:
    on_cpu = device.type == "cpu"
    packed = on_cpu and PackedT5.fits(config)
    if precision == "int8" and not (packed and int8_available()):
        raise InputError("int8 is for Flan-T5 and T5 1.1 models on x86 processors only.")
    if packed:
        return torch.float32  # the packed encoder makes its own copy in the chosen format
    if precision == "auto":
        # Never coarser than the format that the weights were published in.
        published = config.dtype == torch.bfloat16
        quick = published and (not on_cpu or faster_than_float32(("bfloat16",)))
        precision = "bfloat16" if quick else "float32"
    return torch.bfloat16 if precision == "bfloat16" else torch.float32


@contextmanager
def quietly() -> Iterator[None]:
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    # The hook hides transformers' own bars, and leaves those of downloads.
    hook = logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **options | {"disable": True})
    )
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
