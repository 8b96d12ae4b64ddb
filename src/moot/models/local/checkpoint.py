"""Finding a model's files, and telling whether they are the ones a run began with."""

import hashlib
import json
from pathlib import Path

from moot.errors import InputError
from moot.hashing import digest

_LANGUAGE_MODELS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
_MODEL_FILES = (".json", ".safetensors", ".bin", ".model", ".jinja", ".txt")


def resolve_revision(source: str, revision: str | None, must_write: bool = True) -> str:
    """Returns the hub commit that `revision` names, or a hash of a folder's contents."""
    folder = Path(source)
    config = folder / "config.json" if folder.is_dir() else _download_config(source, revision)
    try:
        architectures = json.loads(config.read_bytes()).get("architectures") or []
    except OSError, ValueError:
        raise InputError(f"hf/{source} has no readable config.json. Is it a model?") from None
    writes = any(name.endswith(_LANGUAGE_MODELS) for name in architectures)
    if must_write and architectures and not writes:
        raise InputError(
            f"hf/{source} is a {architectures[0]}. Choose a causal or encoder-decoder model."
        )
    if not folder.is_dir():
        return config.parent.name
    return digest([_hash(file) for file in sorted(folder.iterdir()) if file.suffix in _MODEL_FILES])


def source_of(name: str, revision: str | None = None) -> tuple[str, str]:
    """Returns the hub name or folder of a model that is to be trained, and its revision."""
    if not name.startswith("hf/"):
        raise InputError(f"Only an hf/ model can be trained here, and not {name}.")
    source = Path(name.removeprefix("hf/")).expanduser().as_posix()
    return source, resolve_revision(source, revision)


def _hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _download_config(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision))
    except Exception as error:  # the hub client and its HTTP library share no base class
        raise InputError(
            f"Unknown model hf/{name}: it is no folder, and the hub did not give it "
            f"({type(error).__name__}). Check the name and the network; a gated model needs "
            "`hf auth login`."
        ) from None
