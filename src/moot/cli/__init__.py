"""The command line: parse, call the library, show."""

from moot.cli.commands import app

__all__ = ["app"]
