"""The server of `moot serve`: a run's viewer, and whatever the run's feature adds to it.

A feature that has a kind of run may have a module `pages`, with the function
`async def extend(site: Site, stack: AsyncExitStack)`. It is called before the first request, and
may add tabs to `site.viewer`, routes to `site.app`, and a service to `stack`.
"""

import re
import secrets
from contextlib import AsyncExitStack, closing

from fastapi import FastAPI

from moot.errors import InputError
from moot.features import features
from moot.web.config import ServeConfig
from moot.web.guards import MAX_FORM_BYTES
from moot.web.server import Server, new_application
from moot.web.viewer import Viewer


class Site(Server):
    """A run that is served. `url` is the researcher's, and `links` are the participants'."""

    def __init__(self, config: ServeConfig) -> None:
        if config.url and not re.match("https?://[^/]", config.url):
            raise InputError(f"`url` {config.url} should be like https://study.example.org.")
        self.config, self.run, self.links = config, config.run, dict[str, str]()
        token = secrets.token_urlsafe(18)
        self.app, self.viewer = new_application(MAX_FORM_BYTES), Viewer(self.run, token)
        super().__init__(config.host, config.port)
        self.base_url = (config.url or self._address).rstrip("/")
        self.url = f"{self.base_url}/r/{token}/"
        self._start()

    def __repr__(self) -> str:
        return f"<{self.run} at {self.url}>"

    @property
    def problems(self) -> list[str]:
        return self.viewer.problems() if self.viewer.problems else []

    async def _application(self, stack: AsyncExitStack) -> FastAPI:
        for feature in features():
            if feature.kind == self.viewer.kind and (feature.folder / "pages.py").exists():
                await feature.load("pages:extend")(self, stack)
        stack.enter_context(closing(self.viewer.refresher)).start()
        self.app.include_router(self.viewer.router)
        return self.app
