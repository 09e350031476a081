"""Edge-aware smoothing (*pooling*) of maps, by anisotropic diffusion.

A cell's result depends only on the cells within `radius`, and changes smoothly with them. So tiles
equal the whole image, and a shift or a flip changes little. Averaging over the regions of a
hierarchy would have neither property.
"""

from collections.abc import Sequence

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.compute.packs import PACK, full, read, scratch
from mottle.compute.threads import run_each
from mottle.compute.vectors import if_less, write
from mottle.features.grids import falling_exp

# In one round, cells mix with those at each of these distances in turn.
_SPANS = (16, 8, 4, 2, 1)
# A cell and its two partners count equally.
_SHARE = 1 / 3
# Smaller conductances are 0, since their products would be denormal, which is slow.
_LEAST_CONDUCTANCE = 1e-5
# With fewer cells than this, handing work to a thread costs more than it saves.
_CELLS_A_THREAD = 10_000


def radius(rounds: int) -> int:
    """How many cells away `pool` reads its maps and their edges."""
    return rounds * sum(_SPANS) + 2


def squared_steps(maps: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """(2, h, w): the squared distance from each cell of (d, h, w) to the next below and beside.

    It is negative unless both cells are `valid`.
    """
    steps = np.full((2, *valid.shape), -1, np.float32)
    _squared_steps(maps, valid, steps)
    return steps


def median_step(steps: Sequence[np.ndarray]) -> float:
    """The median distance between neighbours, from a sample of some images' `squared_steps`."""
    squares = np.hstack([each.ravel()[:: each.size // 4096 | 1] for each in steps])
    return float(np.median(np.append(squares[squares >= 0], 0))) ** 0.5


def pool(
    maps: np.ndarray, steps: np.ndarray, edge: float, rounds: int, kept: float, workers: int
) -> None:
    """In place: diffuse a grid's maps (d, h, w), but for the share `kept` of each value.

    Between neighbours, the conductance is `exp(−step / edge²)`, for the `squared_steps` of a
    guide. Only the steepest step across an edge counts, so each side keeps its part of the slope.
    """
    size, width = steps[0].size, steps.shape[2]
    # Rows are laid end to end, with margins. The conductance past a row's last cell is 0.
    start = -(-_SPANS[0] * width // PACK) * PACK
    stop = start + size
    length = stop + PACK + start  # The last pack may be ragged.
    conductances = scratch(2 * len(_SPANS), length)

    def conduct(axis: int) -> None:
        framed = scratch(1, length)
        framed[0, start:stop] = steps[axis].ravel()
        _conduct(framed, axis, (width, 1)[axis], edge**-2, start, stop, conductances)

    def diffuse(plane: np.ndarray) -> None:
        values = scratch(2, length)
        values[0, start:stop] = plane
        _diffuse(values, conductances, width, rounds, start, stop)
        values[0, start:stop] *= 1 - kept
        plane *= kept
        plane += values[0, start:stop]

    workers = min(workers, 1 + size // _CELLS_A_THREAD)
    run_each(conduct, range(2), workers)
    run_each(diffuse, list(maps.reshape(len(maps), size)), workers)


@kernel
def _squared_steps(maps: np.ndarray, valid: np.ndarray, steps: np.ndarray) -> None:
    rows, columns = valid.shape
    for y in range(rows):
        for axis in range(y == rows - 1, 2):
            line, other = steps[axis, y, : columns - axis], y + 1 - axis
            line[:] = 0
            for plane in maps:
                here, there = plane[y], plane[other, axis:]
                for x in range(len(line)):
                    line[x] += (there[x] - here[x]) ** 2
            first, second = valid[y], valid[other, axis:]
            for x in range(len(line)):
                line[x] = line[x] if first[x] & second[x] else np.float32(-1)


@helper
def _flushed(conductances: np.ndarray) -> np.ndarray:
    return if_less(conductances, _LEAST_CONDUCTANCE, 0, conductances)


@kernel
def _conduct(
    steps: np.ndarray, axis: int, pitch: int, scale: float, start: int, stop: int, out: np.ndarray
) -> None:
    """Row `2·level + axis` of `out`: the product of the conductances along each span."""
    row = len(out) - 2 + axis
    for at in range(start, stop, PACK):
        step = read(steps, 0, at)
        beside = max(read(steps, 0, at - pitch), read(steps, 0, at + pitch))
        steepness = max(step, full(0)) / max(max(beside, step), full(1e-20))
        steepness *= steepness
        cost = step * scale * (steepness * steepness)
        write(out, row, at, if_less(step, 0, 0, _flushed(falling_exp(0 - cost))))
    while row >= 2:
        for at in range(start, stop, PACK):
            write(out, row - 2, at, _flushed(read(out, row, at) * read(out, row, at + pitch)))
        row, pitch = row - 2, 2 * pitch


@kernel
def _diffuse(
    values: np.ndarray, conductances: np.ndarray, width: int, rounds: int, start: int, stop: int
) -> None:
    """Mix each cell with two others a span away: down into row 1 of `values`, then across back."""
    for turn in range(rounds * len(conductances)):
        row, axis = turn % len(conductances), turn % 2
        pitch = _SPANS[row // 2] * (1 if axis else width)
        for at in range(start, stop, PACK):
            own = read(values, axis, at)
            flow = read(conductances, row, at) * (read(values, axis, at + pitch) - own)
            flow += read(conductances, row, at - pitch) * (read(values, axis, at - pitch) - own)
            write(values, 1 - axis, at, own + flow * _SHARE)
