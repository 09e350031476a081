"""The hierarchy at full size, with what the page needs to describe any region of any cut."""

import numpy as np

from mottle.compute.jit import kernel
from mottle.metrics.overlap import run_starts
from mottle.outputs.viewer.urls import array_url
from mottle.regions.hierarchy import Hierarchy

_BLOCK_PIXELS = 1 << 16


def pack_hierarchy(
    hierarchy: Hierarchy, min_size: int | None, picture: np.ndarray, memberships: np.ndarray
) -> dict[str, str]:
    """The arrays that `regions.js` reads. Those about leaves start with a row for masked pixels."""
    leaves = hierarchy.leaves.ravel()
    starts = np.flatnonzero(run_starts(leaves))
    areas = np.append(0, hierarchy.leaf_areas)
    numbers = {
        "runLeaves": leaves[starts],
        "runLengths": np.diff(starts, append=len(leaves)),
        "areas": areas,
        "links": hierarchy.links,
        "splits": hierarchy.splits(min_size),
    }
    means = {
        "colors": _leaf_means(leaves, areas, picture),
        "memberships": _leaf_means(leaves, areas, memberships) * 255,
    }
    return {name: array_url(values, "<u4") for name, values in numbers.items()} | {
        name: array_url(np.rint(values), "u1") for name, values in means.items()
    }


def _leaf_means(leaves: np.ndarray, areas: np.ndarray, channels: np.ndarray) -> np.ndarray:
    values = channels.reshape(len(leaves), -1)
    sums = np.zeros((len(areas), values.shape[1]))
    for start in range(0, len(leaves), _BLOCK_PIXELS):
        block = slice(start, start + _BLOCK_PIXELS)
        _add_rows(leaves[block], np.require(values[block], np.float32, ["C", "W"]), sums)
    sums[0] = 0
    return sums / np.maximum(areas, 1)[:, None]


@kernel
def _add_rows(leaves: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for pixel in range(len(leaves)):
        for channel in range(values.shape[1]):
            sums[leaves[pixel], channel] += values[pixel, channel]
