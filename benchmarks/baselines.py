"""Other methods from libraries, with the settings that `table1.py --tune` finds on `train`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from skimage.color import rgb2lab
from skimage.segmentation import felzenszwalb, slic
from sklearn.cluster import spectral_clustering

from mottle.regions.pieces import absorb_small

cv2.setNumThreads(1)


@dataclass(frozen=True)
class Baseline:
    """A function of pixels and settings, the values to try for each setting, and the best."""

    function: Callable[..., np.ndarray]
    choices: dict[str, tuple[float, ...]]
    best: tuple[float, ...]

    def at(self, values: tuple[float, ...]) -> Callable[[np.ndarray], np.ndarray]:
        """The function with its settings filled in."""
        return partial(self.function, **dict(zip(self.choices, values, strict=True)))


def neighbours(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of every pair of 4-adjacent pixels."""
    return (
        np.concatenate([values[:-1].ravel(), values[:, :-1].ravel()]),
        np.concatenate([values[1:].ravel(), values[:, 1:].ravel()]),
    )


@lru_cache(1000)
def find_modes(pixels: bytes, shape: tuple[int, ...], space: int, color: float) -> np.ndarray:
    """The slow part of mean shift, kept for tuning. The table sees each image only once."""
    lab = cv2.cvtColor(np.frombuffer(pixels, np.uint8).reshape(shape), cv2.COLOR_RGB2Lab)
    return cv2.pyrMeanShiftFiltering(lab, space, color, maxLevel=0).reshape(-1, 3)


def mean_shift(
    pixels: np.ndarray, space: int, color: float, fuse: float, min_size: int
) -> np.ndarray:
    """OpenCV's filter in Lab, then Comaniciu and Meer's steps: fuse near modes, drop small ones."""
    modes = find_modes(pixels.tobytes(), pixels.shape, space, color).astype(np.int32)
    first, second = neighbours(np.arange(len(modes)).reshape(pixels.shape[:2]))
    near = np.square(modes[first] - modes[second]).sum(axis=1) <= fuse**2
    links = sparse.coo_array((near[near], (first[near], second[near])), (len(modes),) * 2)
    labels = connected_components(links, directed=False)[1].reshape(pixels.shape[:2])
    return absorb_small(labels + 1, min_size)[0]


def normalized_cuts(
    pixels: np.ndarray, superpixels: int, sigma: float, floor: float, count: int
) -> np.ndarray:
    """scikit-learn's multiclass cuts (Yu and Shi), on SLIC superpixels linked by colour."""
    lab = rgb2lab(pixels)
    labels = slic(pixels, superpixels, start_label=0)
    areas = np.bincount(labels.ravel())
    means = np.stack([np.bincount(labels.ravel(), lab[..., c].ravel()) / areas for c in range(3)])
    first, second = neighbours(labels)
    first, second = first[first != second], second[first != second]
    likeness = np.exp(-np.square(means[:, first] - means[:, second]).sum(axis=0) / sigma**2) + floor
    graph = sparse.coo_array((likeness, (first, second)), (len(areas),) * 2).toarray()
    count = min(count, len(areas) - 2)
    groups = spectral_clustering(
        graph + graph.T, n_clusters=count, assign_labels="discretize", random_state=0
    )
    return groups[labels]


def opencv_graph(pixels: np.ndarray, k: float, sigma: float, min_size: int) -> np.ndarray:
    """OpenCV's Felzenszwalb and Huttenlocher."""
    return cv2.ximgproc.segmentation.createGraphSegmentation(sigma, k, min_size).processImage(
        pixels
    )


_SIGMAS = (0.3, 0.5, 0.8, 1.2, 1.7)
_MIN_SIZES = (50, 100, 200, 400, 700, 1000, 1500, 2200)
_SCALES = (50, 100, 150, 200, 300, 400, 500, 700, 1000)

BASELINES = {
    "Mean shift": Baseline(
        mean_shift,
        {
            "space": (3, 5, 8, 12, 18),
            "color": (8, 12, 16, 22, 30),
            "fuse": (1, 2, 3, 4, 6, 8),
            "min_size": _MIN_SIZES,
        },
        (12, 22, 6, 200),
    ),
    "Normalized cuts": Baseline(
        normalized_cuts,
        {
            "superpixels": (300, 600, 1000, 1500),
            "sigma": (1.5, 2, 3, 4.5, 7),
            "floor": (1e-7, 1e-6, 1e-5, 1e-4, 1e-3),
            "count": (6, 8, 11, 15, 20, 27),
        },
        (1500, 3, 1e-5, 8),
    ),
    "Felzenszwalb, scikit-image": Baseline(
        felzenszwalb, {"scale": _SCALES, "sigma": _SIGMAS, "min_size": _MIN_SIZES}, (400, 0.8, 700)
    ),
    "Felzenszwalb, OpenCV": Baseline(
        opencv_graph, {"k": _SCALES, "sigma": _SIGMAS, "min_size": _MIN_SIZES}, (500, 0.8, 700)
    ),
}
