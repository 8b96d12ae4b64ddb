"""Content hashes, and the seeds drawn from them. Stored runs depend on these never changing."""

import hashlib
import json
import random


def digest(*parts: object) -> str:
    """Returns 128 bits, in hex, that identify JSON-like `parts`."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def text_digest(text: str) -> str:
    """Returns a digest of a long text, without copying it into JSON first."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def seed_from(*parts: object) -> int:
    """Returns a seed that fits the signed 32 bits which every model server accepts."""
    return int(digest(*parts), 16) % 2**31


def rng_from(*parts: object) -> random.Random:
    return random.Random(int(digest(*parts), 16))
