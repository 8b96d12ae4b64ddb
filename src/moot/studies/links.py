"""Participants' links. They come from a key that is kept out of the run's database."""

import hmac
import os
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl

from moot.errors import InputError
from moot.files import replacing, write_csv
from moot.web.config import LINKS

KEY = "links.key"


def tokens_for(folder: Path, people: Iterable[str]) -> dict[str, str]:
    """Returns each person's token. The first call makes the key, which only its owner can read."""
    path = folder / KEY
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise InputError(f"{path} is not a plain file. Delete it, and new links are made.")
    if not (path.exists() and path.stat().st_size):
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as stream:
            stream.write(secrets.token_hex(32))
            stream.flush()
            os.fsync(stream)
    key = path.read_bytes()
    return {
        name: urlsafe_b64encode(hmac.digest(key, name.encode(), "sha256")[:18]).decode()
        for name in people
    }


def write_links(folder: Path, links: Mapping[str, str]) -> None:
    with replacing(folder / LINKS) as draft:
        draft.touch(mode=0o600)
        write_csv(pl.DataFrame({"participant": list(links), "link": list(links.values())}), draft)
