"""The published method: window histograms, two-level metric MDS and fuzzy c-means."""

from mottle.methods.paper.classifier import Embedder, PaperClassifier, PaperMaps
from mottle.methods.paper.method import Paper

__all__ = ["Embedder", "Paper", "PaperClassifier", "PaperMaps"]
