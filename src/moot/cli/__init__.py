"""The command line, which is made from the commands that the features register."""

from moot.cli.groups import app

__all__ = ["app"]
