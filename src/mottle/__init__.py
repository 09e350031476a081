"""Mottle segments colour and textured images with no labels from its user."""

import lazy_loader

# Names load on first use, so that `import mottle` starts no compiler.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
