"""Keeping secrets out of what is stored or shown.

A token can look like anything, so a URL's path and the text in `extra_body` are hidden unless
they are known to be ordinary. A short hash stands in, so that a change is still noticed.
"""

import json
import os
import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote, unquote_plus, urlsplit

from moot.errors import InputError
from moot.hashing import digest

SECRETS_VARIABLE = "MOOT_SECRETS"
# Blanking anything shorter would garble a message.
SHORTEST_SECRET = 4

_HIDDEN = re.compile(r"\[hidden-[0-9a-f]{8}\]")
_ORDINARY_SEGMENT = re.compile(
    r"|v\d{1,2}((alpha|beta)\d?)?|api|openai|anthropic|inference|engines|compat|compatible-mode"
    r"|serving-endpoints|paas|ollama|vllm|litellm|llm|proxy|gateway"
)
# The segment after one of these names a resource, as on Azure and Vertex AI.
_COLLECTIONS = {"deployments", "projects", "locations", "endpoints", "models"}
# The fields whose text is a choice among a service's own words, or a stop sequence.
_ORDINARY_FIELDS = {
    *("type", "effort", "reasoning_effort", "reasoning_format", "summary", "display", "verbosity"),
    *("thinking_level", "service_tier", "speed", "inference_geo", "prompt_cache_retention"),
    *("sort", "order", "only", "ignore", "quantizations", "data_collection", "transforms"),
    *("stop", "stop_sequences", "guided_choice", "truncation", "samplers", "keep_alive"),
}
_QUERY_VALUE = re.compile(r"""(?<=[?&])([\w.-]+=)[^\s&"'\\<>]+""")


def _hidden(text: str) -> str:
    return text if _HIDDEN.fullmatch(text) else f"[hidden-{digest(text)[:8]}]"


def _with_url_secrets(url: str, change: Callable[[str], str]) -> str:
    parts = urlsplit(url)
    segments = parts.path.split("/")
    changed = (
        segment
        if _ORDINARY_SEGMENT.fullmatch(segment) or {before, segment} & _COLLECTIONS
        else change(segment)
        for before, segment in zip(["", *segments], segments, strict=False)
    )
    fragment = parts.fragment and change(parts.fragment)
    return parts._replace(path="/".join(changed), fragment=fragment).geturl()


def _with_body_secrets(value: Any, change: Callable[[str], object], field: str = "") -> Any:
    if isinstance(value, Mapping):
        return {name: _with_body_secrets(each, change, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_body_secrets(each, change, field) for each in value]
    is_secret = isinstance(value, str) and value and field not in _ORDINARY_FIELDS
    return change(value) if is_secret else value


def public_url(url: str) -> str:
    return _with_url_secrets(url, _hidden)


def body_secrets(body: Mapping[str, Any]) -> list[str]:
    """Returns the text in an `extra_body` that is not known to be ordinary."""
    found: list[str] = []
    _with_body_secrets(body, found.append)
    return found


def url_secrets(url: str) -> list[str]:
    """Returns the parts of a URL that may be credentials, as a server would receive them."""
    parts = urlsplit(url)
    public = public_url(url)
    found = [each for each in (*parts.path.split("/"), parts.fragment) if each not in public]
    found += [pair.partition("=")[2] or pair for pair in parts.query.split("&")]
    if parts.username is not None:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        found += [parts.password or parts.username, b64encode(login.encode()).decode()]
    return found


def _with_seat_secrets(value: Any, url: Callable[[str], str], text: Callable[[str], str]) -> Any:
    if isinstance(value, list | tuple):
        return [_with_seat_secrets(each, url, text) for each in value]
    if not isinstance(value, Mapping):
        return value
    changed = {}
    for name, each in value.items():
        if name == "base_url" and isinstance(each, str):
            changed[name] = url(each)
        elif name == "extra_body":
            changed[name] = _with_body_secrets(each, text)
        else:
            changed[name] = _with_seat_secrets(each, url, text)
    return changed


def without_secrets(settings: Any) -> Any:
    """Returns JSON-like `settings` with secrets hidden. Applying this twice changes nothing."""
    return _with_seat_secrets(settings, public_url, _hidden)


def with_secrets(stored: Any) -> Any:
    """Returns stored settings, with what was hidden restored from the lines of `MOOT_SECRETS`."""
    whole = os.environ.get(SECRETS_VARIABLE, "")
    given = [line.strip() for line in whole.splitlines()]

    def restored(value: str, known: Mapping[str, str], what: str) -> str:
        if not _HIDDEN.search(value):
            return value
        if value not in known:
            raise InputError(
                f"The run does not store {what} {value} whole, since it may hold a secret. Set "
                f"{SECRETS_VARIABLE} to the whole of it, with one such value on each line."
            )
        return known[value]

    # A URL is matched whole, so that a folder cannot move a token to another host.
    urls = {public_url(url): url for line in given if (url := line.rstrip("/")).startswith("http")}
    texts = {_hidden(text): text for text in (*given, whole)}  # one text may have several lines
    return _with_seat_secrets(
        stored,
        lambda url: restored(url, urls, "the address"),
        lambda text: restored(text, texts, "the extra_body text"),
    )


def redacted(message: str, secrets: Iterable[str]) -> str:
    """Blanks each secret, however a URL or JSON would spell it, and the values of any query."""
    plain = {form for each in secrets for form in (each, unquote(each), unquote_plus(each))}
    spellings = {
        spelling
        for each in plain
        if len(each) >= SHORTEST_SECRET
        for escaped in [json.dumps(each)[1:-1]]
        for spelling in (each, quote(each), quote(each, ""), escaped, escaped.replace("/", r"\/"))
    }
    for spelling in sorted(spellings, key=len, reverse=True):
        message = message.replace(spelling, "[hidden]")
    return _QUERY_VALUE.sub(r"\1[hidden]", message)
