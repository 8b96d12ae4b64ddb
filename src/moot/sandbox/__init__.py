"""Running untrusted code, under bubblewrap and never otherwise."""

from moot.sandbox.box import Caps, Ran, Sandbox, require_sandbox

__all__ = ["Caps", "Ran", "Sandbox", "require_sandbox"]
