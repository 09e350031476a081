"""Select one object from a hierarchy, by a box around it and clicks on and off it."""

from typing import Any

import numpy as np

from mottle.compute.jit import kernel
from mottle.core.errors import MottleError
from mottle.regions.detail import Detail
from mottle.regions.hierarchy import Hierarchy

# A region with more than this share outside the box is background. More forgives a box that cuts
# into the object, and takes in more of what surrounds it.
_SPILL = 0.2
# A pixel just past the box counts as a strip this long, in sides of the box, so that a background
# spills out even where the image ends soon after.
_RIM = 0.1
# A click changes the region in which it lies deepest, for this power of the area changed.
_AREA_POWER = 0.4
# What that logarithm loses for each unit by which a region's level passes the default one.
_COARSENESS = 3.0

Box = tuple[int, int, int, int]
Point = tuple[int, int]


def select(
    hierarchy: Hierarchy, box: Any = None, inside: Any = None, outside: Any = None
) -> np.ndarray:
    """(H, W) bool: what the box encloses, or the first inside click's region, as clicks mend it."""
    leaves = hierarchy.leaves
    clicks = _check_clicks(inside, outside, leaves)
    within = [point for point, wanted in clicks.items() if wanted]
    bounds = (0, 0, len(leaves), leaves.shape[1])
    if box is not None:
        box = _check_box(box, leaves.shape)
        chosen = _enclosed(hierarchy, box)
        bounds = box if all(_holds(box, point) for point in within) else bounds
    elif within:
        regions = hierarchy.number_leaves(Detail())
        chosen = regions[1:] == regions[leaves[within[0]]]
    else:
        raise MottleError("give a box, or a point that is inside the object")
    top, left, bottom, right = bounds
    window = leaves[top:bottom, left:right].copy()
    clicks = {(y - top, x - left): clicks[y, x] for y, x in clicks if _holds(bounds, (y, x))}
    _obey(hierarchy, window, clicks, chosen, first_is_settled=box is None)
    selection = np.zeros(leaves.shape, bool)
    selection[top:bottom, left:right] = _paint(window, chosen, clicks)
    return selection


def _enclosed(hierarchy: Hierarchy, box: Box) -> np.ndarray:
    """The leaves whose regions spill out of the box only high up.

    High is the default level or, for a fainter object, that which maximises level × area kept.
    """
    top, left, bottom, right = box
    areas = _count_pixels(hierarchy.leaves[top:bottom, left:right], hierarchy)
    wider = hierarchy.leaves[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1]
    rim = _count_pixels(wider, hierarchy) - areas
    excess = (1 - _SPILL) * hierarchy.leaf_areas - areas + _RIM * np.sqrt(areas.sum()) * rim
    levels = np.zeros(len(hierarchy.parents))
    _find_spills(
        hierarchy.parents, hierarchy.heights, np.pad(excess, (0, len(hierarchy.links))), levels
    )
    levels = levels[: hierarchy.n_leaves]
    order = np.argsort(-levels)
    own_level = levels[order[np.argmax(levels[order] * areas[order].cumsum())]]
    return (levels >= min(own_level, hierarchy.level)) & (areas > 0)


def _holds(box: Box, point: Point) -> bool:
    top, left, bottom, right = box
    return top <= point[0] < bottom and left <= point[1] < right


def _count_pixels(window: np.ndarray, hierarchy: Hierarchy) -> np.ndarray:
    return np.bincount(window.ravel(), minlength=hierarchy.n_leaves + 1)[1:]


def _obey(
    hierarchy: Hierarchy,
    window: np.ndarray,
    clicks: dict[Point, bool],
    chosen: np.ndarray,
    first_is_settled: bool,
) -> None:
    """Change `chosen` for each click that it contradicts, but never undo an earlier one's leaf."""
    waiting, areas = list(clicks), _count_pixels(window, hierarchy)
    settled = [waiting.pop(0)] if first_is_settled else []
    while unmet := [point for point in waiting if chosen[window[point] - 1] != clicks[point]]:
        point, wanted = unmet[0], clicks[unmet[0]]
        ranks, heights = _ancestry(hierarchy, window[point] - 1)
        opposed = [ranks[window[other] - 1] for other in settled if clicks[other] != wanted]
        fits = _fit_of_regions(window, point, ranks, len(heights), areas * (chosen != wanted))
        fits -= _COARSENESS * np.maximum(heights - hierarchy.level, 0)
        chosen[ranks <= fits[: max(min(opposed, default=len(fits)), 1)].argmax()] = wanted
        waiting.remove(point)
        settled.append(point)


def _ancestry(hierarchy: Hierarchy, leaf: int) -> tuple[np.ndarray, np.ndarray]:
    """The first of a leaf's k ever larger regions to hold each leaf (or k), and their levels."""
    parents, nodes = hierarchy.parents, [leaf]
    while parents[nodes[-1]] != nodes[-1]:
        nodes.append(parents[nodes[-1]])
    ranks = np.full(len(parents), len(nodes))
    ranks[nodes] = range(len(nodes))
    _hand_down(parents, ranks)
    return ranks[: hierarchy.n_leaves], hierarchy.heights[nodes]


def _fit_of_regions(
    window: np.ndarray, point: Point, ranks: np.ndarray, count: int, changed: np.ndarray
) -> np.ndarray:
    """How well each of `count` regions explains a click: people aim at the middle of an error."""
    to_frame = min(*np.add(point, 1), *np.subtract(window.shape, point))
    nearest = np.full(count + 1, float(to_frame) ** 2)
    groups = np.insert(np.where(changed > 0, ranks, count), 0, count)
    _measure_distances(window, groups, *point, nearest)
    depths = np.sqrt(np.minimum.accumulate(nearest[::-1])[-2::-1])
    return np.log(depths) - _AREA_POWER * np.log(np.bincount(ranks, changed)[:count].cumsum())


def _paint(window: np.ndarray, chosen: np.ndarray, clicks: dict[Point, bool]) -> np.ndarray:
    """The chosen leaves. In one with clicks of both kinds, each pixel follows the nearest."""
    selection = np.insert(chosen, 0, False)[window]
    for leaf in {window[point] for point, wanted in clicks.items() if selection[point] != wanted}:
        points, pixels = [point for point in clicks if window[point] == leaf], window == leaf
        nearest = np.square(np.argwhere(pixels)[:, None] - points).sum(axis=2).argmin(axis=1)
        selection[pixels] = np.array([clicks[point] for point in points])[nearest]
    return selection


def _check_box(box: Any, shape: tuple[int, ...]) -> Box:
    """The part of the box that is in the image."""
    ends = _as_numbers(box)
    if ends.shape != (4,):
        raise MottleError(f"box must be four numbers (top, left, bottom, right), not {box!r}")
    top, left, bottom, right = map(int, np.rint(ends).clip(0, shape * 2))
    if top >= bottom or left >= right:
        raise MottleError(
            f"the box (top, left, bottom, right) = {box!r} holds no pixel "
            f"of the image's {shape[0]} rows and {shape[1]} columns"
        )
    return top, left, bottom, right


def _check_clicks(inside: Any, outside: Any, leaves: np.ndarray) -> dict[Point, bool]:
    """Whether each point is wanted, with those inside first."""
    clicks = dict.fromkeys(_check_points(inside, "inside", leaves), True)
    for point in _check_points(outside, "outside", leaves):
        if clicks.setdefault(point, False):
            raise MottleError(f"the point {point} is given as both inside and outside")
    return clicks


def _check_points(points: Any, name: str, leaves: np.ndarray) -> list[Point]:
    """A list of (row, column), or just one, at the nearest pixels."""
    places = np.rint(np.atleast_2d(_as_numbers(() if points is None else points)))
    if not places.size:
        return []
    if places.shape[1:] != (2,):
        raise MottleError(f"{name} must be a list of points (row, column), not {points!r}")
    found = [(int(row), int(column)) for row, column in places]
    for row, column in found:
        if not (0 <= row < leaves.shape[0] and 0 <= column < leaves.shape[1]):
            raise MottleError(
                f"the {name} point (row {row}, column {column}) is off "
                f"the image's {leaves.shape[0]} rows and {leaves.shape[1]} columns"
            )
        if name == "inside" and not leaves[row, column]:
            raise MottleError(f"the inside point (row {row}, column {column}) is masked")
    return [point for point in found if leaves[point]]


def _as_numbers(values: Any) -> np.ndarray:
    """As floats, or a lone NaN if they are anything but an array of finite numbers."""
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError):
        return np.array(np.nan)
    return numbers if np.isfinite(numbers).all() else np.array(np.nan)


@kernel
def _find_spills(
    parents: np.ndarray, heights: np.ndarray, excess: np.ndarray, levels: np.ndarray
) -> None:
    """The level at which each node's last region with no `excess`, summed over its leaves, ends."""
    for node in range(len(parents)):
        if parents[node] != node:
            excess[parents[node]] += excess[node]
    for node in range(len(parents) - 1, -1, -1):
        end = 1.0 if parents[node] == node else heights[parents[node]]
        levels[node] = max(levels[parents[node]], end if excess[node] <= 0 else 0.0)


@kernel
def _hand_down(parents: np.ndarray, ranks: np.ndarray) -> None:
    for node in range(len(parents) - 1, -1, -1):
        ranks[node] = min(ranks[node], ranks[parents[node]])


@kernel
def _measure_distances(
    window: np.ndarray, groups: np.ndarray, row: int, column: int, nearest: np.ndarray
) -> None:
    """Lower `nearest` to the squared distance from a point to each group of leaves."""
    for y in range(window.shape[0]):
        for x in range(window.shape[1]):
            group = groups[window[y, x]]
            nearest[group] = min(nearest[group], (y - row) ** 2 + (x - column) ** 2)
