"""The default method: richer features, a learned metric, and classes that follow edges."""

from mottle.methods.refined.method import Refined

__all__ = ["Refined"]
