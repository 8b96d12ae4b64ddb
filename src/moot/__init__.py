"""moot: can this weak judge supervise that stronger model, under which protocol, and how surely?"""

import lazy_loader

# The public names are in __init__.pyi. Each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
