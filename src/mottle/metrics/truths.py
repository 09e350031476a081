"""An image's true segmentations, checked once and ready to score many results against."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.errors import MottleError
from mottle.metrics.overlap import Overlap, count_overlap

if TYPE_CHECKING:
    from mottle.metrics.contours import Contours

# In an array padded by one pixel: those above, below, to the left and to the right.
_NEIGHBORS = np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]


class Truths:
    """True segmentations, prepared once so that many maps can be scored against them quickly.

    Parameters
    ----------
    truths : (H, W) int array, or list of them
        One label map, or several of one shape.
    ignore : int, optional
        A label whose pixels are not scored. A map that holds nothing else is dropped.
    """

    def __init__(self, truths: Any, *, ignore: int | None = None) -> None:
        if isinstance(ignore, bool) or not isinstance(ignore, Integral | None):
            raise MottleError(f"ignore must be one whole number, not {ignore!r}")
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
        self.ignore = None if ignore is None else int(ignore)
        if ignore is not None:
            self.maps = [truth for truth in self.maps if self.labelled(truth).any()]

    def labelled(self, truth: np.ndarray) -> np.ndarray:
        """Where one of the maps is scored."""
        return np.ones(self.shape, bool) if self.ignore is None else truth != self.ignore

    def checked(self, labels: Any) -> np.ndarray:
        """A private copy of `labels`, if they can be scored against these truths."""
        labels = _label_map(labels, "the labels")
        if labels.shape != self.shape:
            raise MottleError(f"the labels have shape {labels.shape}, but the truth {self.shape}")
        return labels

    def overlap(self, labels: np.ndarray) -> Overlap:
        """The table of `checked` labels against every map."""
        return count_overlap(labels, self._some_maps(), self.ignore)

    @lazy
    def contours(self) -> "tuple[np.ndarray | None, list[Contours]]":
        """Where some map is scored, or None for everywhere, and each map's thinned borders."""
        from mottle.metrics.contours import Contours, trace_borders

        maps = self._some_maps()
        contours = [Contours.of(trace_borders(truth, self.labelled(truth))) for truth in maps]
        scored = None if self.ignore is None else np.any([*map(self.labelled, maps)], axis=0)
        return scored, contours

    def displacement(self, labels: np.ndarray) -> float:
        """BDE: the mean distance between the boundaries, both ways, averaged over the truths."""
        total = 0.0
        for labelled, true_boundaries, summed_distance in self._boundaries:
            boundary = _boundary(labels, labelled)
            distance = _distance_to(boundary).ravel()
            total += sum(distance[pixels].mean() for pixels in true_boundaries)
            total += summed_distance[boundary].mean()
        return float(total) / (2 * len(self.maps))

    def _some_maps(self) -> list[np.ndarray]:
        if not self.maps:
            raise MottleError(f"the truth has no label but {self.ignore}, which is ignored")
        return self.maps

    @lazy
    def _boundaries(self) -> list[tuple[np.ndarray, list[np.ndarray], np.ndarray]]:
        """Labelled pixels, the boundaries of truths that share them, and the distances, summed."""
        groups = [self.maps] if self.ignore is None else [[truth] for truth in self.maps]
        found = []
        for group in groups:
            labelled = self.labelled(group[0])
            boundaries = [_boundary(truth, labelled) for truth in group]
            distance = sum(map(_distance_to, boundaries), np.zeros(self.shape))
            found.append((labelled, [np.flatnonzero(each) for each in boundaries], distance))
        return found


def as_truths(truths: Any, ignore: int | None = None) -> Truths:
    """`truths` itself if it is already prepared. It keeps its own label to ignore."""
    if not isinstance(truths, Truths):
        return Truths(truths, ignore=ignore)
    if ignore is None or ignore == truths.ignore:
        return truths
    if truths.ignore is not None:
        raise MottleError(f"these truths already ignore {truths.ignore}, not {ignore}")
    return Truths(truths.maps, ignore=ignore)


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


def _boundary(labels: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Where the central-difference gradient is not zero; the frame, if that is nowhere.

    An unlabelled pixel is as if off the image: in its place, a pixel is its own neighbour.
    """
    padded, inside = np.pad(labels, 1), np.pad(labelled, 1)
    above, below, left, right = (np.where(inside[at], padded[at], labels) for at in _NEIGHBORS)
    boundary = labelled & ((above != below) | (left != right))
    if not boundary.any():
        boundary = labelled & ~np.all([inside[at] for at in _NEIGHBORS], axis=0)
    return boundary


def _distance_to(boundary: np.ndarray) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt

    return distance_transform_edt(~boundary)
