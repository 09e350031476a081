"""The default method: richer features, a learned metric, and classes that follow edges."""

from mottle.refined.method import Refined

__all__ = ["Refined"]
