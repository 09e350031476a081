"""The hierarchy and the objects at full size, with what the page needs to describe any of them."""

import numpy as np

from mottle.compute.jit import kernel
from mottle.measure.ground import Ground
from mottle.metrics.overlap import run_starts
from mottle.outputs.products import Objects, WholeResult
from mottle.outputs.viewer.urls import pack_array

Arrays = dict[str, tuple[str, str]]

_BLOCK_PIXELS = 1 << 16


def pack_hierarchy(result: WholeResult, picture: np.ndarray) -> Arrays:
    """The arrays that `regions.js` reads. Those about leaves start with a row for masked pixels."""
    hierarchy = result.hierarchy
    leaves, areas = hierarchy.leaves.ravel(), np.append(0, hierarchy.leaf_areas)
    # On a map, pixels may differ in area. Where they do not, these take no room in the file.
    on_ground = Ground.of(result.image).areas(hierarchy.leaves, areas[1:], (0, 0))
    means = {
        "colors": _leaf_means(leaves, areas, picture),
        "memberships": _leaf_means(leaves, areas, result.memberships) * 255,
        "confidences": _leaf_means(leaves, areas, result.confidence) * 255,
    }
    return {
        **_pack_runs(leaves),
        "areas": pack_array(areas, "Uint32"),
        "pixelAreas": pack_array(np.append(0, on_ground / areas[1:]), "Float32"),
        "links": pack_array(hierarchy.links, "Uint32"),
        "splits": pack_array(hierarchy.splits(result.detail.min_size), "Uint32"),
        **{name: pack_array(np.rint(values), "Uint8") for name, values in means.items()},
    }


def pack_objects(objects: Objects) -> Arrays:
    """The arrays that `objects.js` reads. Those about objects start with a row for none."""
    return _pack_runs(objects.labels.ravel()) | {
        f"{name}s": pack_array(np.append(0, objects.table[name]), "Float32")
        for name in ("area", "diameter")
    }


def _pack_runs(labels: np.ndarray) -> Arrays:
    starts = np.flatnonzero(run_starts(labels))
    return {
        "runLabels": pack_array(labels[starts], "Uint32"),
        "runLengths": pack_array(np.diff(starts, append=len(labels)), "Uint32"),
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
