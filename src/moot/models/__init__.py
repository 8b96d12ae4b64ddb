"""Language models behind one small interface: local, served, or the user's own."""

import lazy_loader

# The names are in __init__.pyi, so that a command's help loads no provider.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
