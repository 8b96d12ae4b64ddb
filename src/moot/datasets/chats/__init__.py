"""Reading logged conversations as `Message`s, and writing those as the text that is judged."""

from moot.datasets.chats.rendering import Rendered, as_text, render

__all__ = ["Rendered", "as_text", "render"]
