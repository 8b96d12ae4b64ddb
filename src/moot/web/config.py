"""The settings of `moot serve`."""

from moot.config import setting
from moot.reporting.config import StoredRunConfig

# The file, in the run's folder, that lists the participants' links.
LINKS = "links.csv"


class ServeConfig(StoredRunConfig):
    """The settings of `moot serve`."""

    host: str = setting(default="127.0.0.1", metavar="ADDRESS")
    """The address to listen on. The usual one admits only this machine."""
    port: int = 8642
    """The port to listen on, or 0 for any free one."""
    url: str | None = setting(default=None, metavar="ADDRESS")
    """Where people reach the pages, if that is through a proxy."""
    trust: bool = False
    """Whether a study's folder may choose addresses to call, keys to send and files to run."""
    view_only: bool = False
    """Whether to keep a study closed to its people."""
