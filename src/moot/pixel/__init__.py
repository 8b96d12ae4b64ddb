"""Debate over an image, one pixel at a time. It needs the pixel extra."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
