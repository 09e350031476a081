"""An image's true segmentations, checked once and ready to score many results against."""

from typing import Any

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.errors import MottleError


class Truths:
    """One label map, or several of one shape. It keeps the distance maps that BDE needs."""

    def __init__(self, truths: Any) -> None:
        if not isinstance(truths, list | tuple):
            truths = np.atleast_1d(truths)
        if len(truths) == 0:
            raise MottleError("there is no truth to score against")
        several = np.ndim(truths[0]) > 1
        self.maps = [_label_map(each, "a truth") for each in (truths if several else [truths])]
        self.shape = self.maps[0].shape
        for truth in self.maps:
            if truth.shape != self.shape:
                raise MottleError(f"the truths differ in shape: {self.shape} and {truth.shape}")

    def checked(self, labels: Any) -> np.ndarray:
        """A private copy of `labels`, if they can be scored against these truths."""
        labels = _label_map(labels, "the labels")
        if labels.shape != self.shape:
            raise MottleError(f"the labels have shape {labels.shape}, but the truth {self.shape}")
        return labels

    def displacement(self, labels: np.ndarray) -> float:
        """BDE: the mean distance between the boundaries, both ways, averaged over the truths."""
        boundary = _boundary(labels)
        true_boundaries, mean_distance = self._boundaries
        distance = _distance_to(boundary).ravel()
        from_truths = np.mean([distance[pixels].mean() for pixels in true_boundaries])
        return float(mean_distance[boundary].mean() + from_truths) / 2

    @lazy
    def _boundaries(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Each truth's boundary pixels, and every pixel's distance to them, averaged."""
        pixels, total = [], np.zeros(self.shape)
        for boundary in map(_boundary, self.maps):
            pixels.append(np.flatnonzero(boundary))
            total += _distance_to(boundary)
        return pixels, total / len(pixels)


def as_truths(truths: Any) -> Truths:
    """`truths` itself if it is already prepared."""
    return truths if isinstance(truths, Truths) else Truths(truths)


def _label_map(source: Any, role: str) -> np.ndarray:
    labels = np.array(source, order="C")
    if labels.ndim != 2 or labels.size == 0:
        raise MottleError(f"{role} must be a 2-D map of labels, not of shape {labels.shape}")
    if labels.dtype.kind == "b":
        return labels.view(np.uint8)
    # MATLAB keeps labels as doubles.
    whole = labels.dtype.kind == "f" and np.all(np.isfinite(labels) & (labels == np.rint(labels)))
    if not (whole or labels.dtype.kind in "iu"):
        raise MottleError(f"{role} must hold whole numbers, not these {labels.dtype} values")
    return labels


def _boundary(labels: np.ndarray) -> np.ndarray:
    """Where the central-difference gradient is not zero; the frame, if that is nowhere."""
    padded = np.pad(labels, 1, mode="edge")
    boundary = (padded[2:, 1:-1] != padded[:-2, 1:-1]) | (padded[1:-1, 2:] != padded[1:-1, :-2])
    if not boundary.any():
        boundary[[0, -1]] = boundary[:, [0, -1]] = True
    return boundary


def _distance_to(boundary: np.ndarray) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt

    return distance_transform_edt(~boundary)
