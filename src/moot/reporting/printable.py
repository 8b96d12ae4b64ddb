"""A result that shows itself as a table in a terminal or a notebook."""

import io
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import Console, RenderableType

from moot.reporting import terminal
from moot.reporting.document import Document


@dataclass(frozen=True, repr=False)
class Printable(ABC):
    @abstractmethod
    def _document(self) -> Document: ...

    def to_dict(self) -> dict[str, Any]:
        """Returns the figures as plain values, which are what the command line prints as JSON."""
        public = (each.name for each in fields(self) if not each.name.startswith("_"))
        return {name: to_jsonable_python(getattr(self, name)) for name in public}

    def __rich__(self) -> RenderableType:
        return terminal.render(self._document())

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=100, force_jupyter=False, color_system=None).print(self)
        return text.getvalue()

    def _repr_html_(self) -> str:
        from moot.reporting.page import summary_html  # Jinja is slow to load

        return summary_html(self._document())
