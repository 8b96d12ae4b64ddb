"""The command that serves a run. It imports its work late, so that help is quick."""

from typing import TYPE_CHECKING

from moot.command import Output, command
from moot.web.config import LINKS, ServeConfig

if TYPE_CHECKING:
    from moot.web.site import Site


def _addresses(site: Site, _: ServeConfig) -> Output:
    text = f"Your pages, which show the answers: {site.url}"
    if site.links:
        text += f"\n{len(site.links)} links for participants: {site.run / LINKS}"
    return Output(text, {"url": site.url, "links": site.links}, service=site)


@command(ServeConfig, show=_addresses)
def serve(config: ServeConfig) -> Site:
    """Read a run in the browser, and open its study if it is one.

    From Python, the site runs in the background until it is closed.
    """
    from moot.web.site import Site

    return Site(config)
