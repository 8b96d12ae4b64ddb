"""Where a seat's requests go, and which key may go with them."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from moot.errors import InputError
from moot.models.settings import ModelSettings

# Some servers insist on a key of some kind.
NO_KEY = "none"


@dataclass(frozen=True)
class Endpoint:
    """`foreign` means that the seat named an address other than the provider's own."""

    address: str
    key_variable: str | None
    key_required: bool
    foreign: bool

    @classmethod
    def of(cls, settings: ModelSettings, provider: str, default_url: str) -> Endpoint:
        usual = (os.environ.get(f"{provider}_BASE_URL") or default_url).rstrip("/")
        address = settings.base_url or usual
        if not address.startswith(("http://", "https://")):
            raise InputError(f"{provider}_BASE_URL must start with http:// or https://.")
        foreign = address != usual
        variable = settings.api_key_env or (None if foreign else f"{provider}_API_KEY")
        required = bool(settings.api_key_env) or (address == default_url and not foreign)
        return cls(address, variable, required, foreign)

    @property
    def url(self) -> str:
        """The address without any password or query, fit to store and show."""
        parts = urlsplit(self.address)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="").geturl()

    def key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else ""
        if self.key_required and not key:
            # A key pasted where its variable's name belongs must not be echoed.
            variable = self.key_variable or ""
            named = variable if variable.isupper() else "the variable that api_key_env names"
            raise InputError(f"No key for {self.url}: set {named} in the environment.")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.key_variable} holds characters that no key has. Set it again.")
        return key or NO_KEY

    def redact(self, message: str) -> str:
        return message if self.key() == NO_KEY else message.replace(self.key(), "[key]")


def custom_headers(provider: str) -> dict[str, str]:
    """Those that the provider's SDK takes from the environment. They may hold keys."""
    lines = os.environ.get(f"{provider}_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.partition(":") for line in lines)
    return {name.strip().lower(): value.strip() for name, _, value in pairs if value.strip()}
