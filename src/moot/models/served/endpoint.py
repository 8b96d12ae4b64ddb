"""Where a seat's requests go, and which key may go with them."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from moot.errors import InputError
from moot.models.redaction import body_secrets, public_url, redacted, url_secrets
from moot.models.settings import ModelSettings

# Some servers insist on a key of some kind.
NO_KEY = "none"


@dataclass(frozen=True)
class Endpoint:
    """A server's address and credentials.

    Attributes:
        foreign: Whether the seat named an address other than the provider's own.
        secrets: Whatever else is sent that a message about an error must not repeat.
    """

    address: str = field(repr=False)
    key_variable: str | None
    key_required: bool
    foreign: bool
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, settings: ModelSettings, provider: str, default_url: str) -> Endpoint:
        usual = (os.environ.get(f"{provider}_BASE_URL") or default_url).rstrip("/")
        address = settings.base_url or usual
        if not address.startswith(("http://", "https://")):
            raise InputError(f"{provider}_BASE_URL must start with http:// or https://.")
        foreign = address != usual
        variable = settings.api_key_env or (None if foreign else f"{provider}_API_KEY")
        required = bool(settings.api_key_env) or (address == default_url and not foreign)
        headers = (word for value in custom_headers(provider).values() for word in value.split())
        secrets = (*body_secrets(settings.extra_body), *headers)
        return cls(address, variable, required, foreign, secrets)

    @property
    def url(self) -> str:
        """The address as it is stored and shown."""
        return public_url(self.location)

    @property
    def location(self) -> str:
        """The address without any password or query. Its path may still hold a token."""
        parts = urlsplit(self.address)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()

    def key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if self.key_required and not key:
            # A key pasted where its variable's name belongs must not be echoed.
            variable = self.key_variable or ""
            named = variable if variable.isupper() else "the variable that `api_key_env` names"
            raise InputError(f"No key for {self.url}: set {named} in the environment.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variable} holds characters that no key has. Set it again.")
        return key or NO_KEY

    def redact(self, message: str) -> str:
        keyless = message if self.key() == NO_KEY else message.replace(self.key(), "[key]")
        return redacted(keyless, (*url_secrets(self.address), *self.secrets))


def custom_headers(provider: str) -> dict[str, str]:
    """Returns the headers that the provider's SDK reads from the environment. Some are keys."""
    lines = os.environ.get(f"{provider}_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.partition(":") for line in lines)
    return {name.strip().lower(): value.strip() for name, _, value in pairs if value.strip()}
