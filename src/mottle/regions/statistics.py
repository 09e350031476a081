"""Build the graph of a label image: sum the relief over regions and borders."""

import numpy as np

from mottle.compute import vectors
from mottle.compute.jit import helper, kernel
from mottle.compute.threads import run_each
from mottle.compute.vectors import reader, write
from mottle.regions import graph as column
from mottle.regions.cells import GRAIN
from mottle.regions.graph import GROUP, RegionGraph, group_borders, list_pairs
from mottle.regions.network import KINSHIP_CHANNELS
from mottle.regions.relief import Relief, steepness

_read_texture, _read_kinship = reader(GROUP), reader(KINSHIP_CHANNELS)


def build_graph(leaves: np.ndarray, relief: Relief, workers: int) -> tuple[RegionGraph, np.ndarray]:
    """The graph of labels 1..n, as regions 0..n−1, and their exact areas. Label 0 is left out."""
    jobs = (_describe_borders, _describe_regions)
    (ends, borders), (sums, areas) = run_each(lambda job: job(leaves, relief), jobs, workers)
    return RegionGraph(sums, ends, borders, ends), areas


def _describe_regions(leaves: np.ndarray, relief: Relief) -> tuple[np.ndarray, np.ndarray]:
    count = int(leaves.max()) + 1
    areas, spots = np.zeros(count, np.int64), np.zeros((count, 2), np.int32)
    _measure_areas(leaves, areas, spots)
    sums = np.zeros((count, column.N_SUMS), np.float32)
    kinship, texture = (
        maps.transpose(1, 2, 0).copy().reshape(maps.shape[1], -1)
        for maps in (relief.kinship, relief.texture)
    )
    _sum_samples(
        leaves, spots, relief.grid.cell, relief.cells, relief.gradient, relief.chances[0],
        kinship, relief.grid.texture_cell, texture, sums,
    )  # fmt: skip
    sums[:, column.AREA] = areas
    sums, areas = sums[1:], areas[1:]
    if relief.patches is not None:
        sums = np.hstack([sums, relief.patches.sum_over(leaves, areas)])
    return sums, areas


def _describe_borders(leaves: np.ndarray, relief: Relief) -> tuple[np.ndarray, np.ndarray]:
    pairs, spots = list_pairs(leaves)
    places, ends = group_borders(pairs)
    texture_steps = steepness(relief.texture, np.ones(GROUP, np.float32))
    borders = np.zeros((len(ends), column.N_BORDER_SUMS), np.float32)
    _sum_pairs(
        pairs, spots, places, relief.grid.cell, relief.cells, relief.smooth, relief.gradient,
        relief.chances, relief.grid.texture_cell, texture_steps, borders,
    )  # fmt: skip
    return ends, borders


@kernel
def _measure_areas(leaves: np.ndarray, areas: np.ndarray, spots: np.ndarray) -> None:
    """Count each label's pixels, and note where one of them lies."""
    for y in range(leaves.shape[0]):
        for x in range(leaves.shape[1]):
            leaf = np.uint32(leaves[y, x])
            areas[leaf] += 1
            spots[leaf, 0], spots[leaf, 1] = y, x


@helper
def _bin(position: np.float32) -> np.uint32:
    return np.uint32(min(max(position, np.float32(0)), np.float32(GROUP - 1)))


@helper
def _chroma_bin(chroma: np.float32) -> np.uint32:
    """Bins are narrow near grey, where most colours lie. Grey itself is in the middle of one."""
    return _bin(np.float32(7.5) + np.float32(10) * chroma / (abs(chroma) + np.float32(20)))


@helper
def _divide(position: int, cell: int) -> np.uint32:
    return np.uint32(position) // np.uint32(cell)


@kernel
def _sum_samples(
    leaves: np.ndarray,
    spots: np.ndarray,
    cell: int,
    cells: np.ndarray,
    gradient: np.ndarray,
    chance: np.ndarray,
    kinship: np.ndarray,
    texture_cell: int,
    texture: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sample the maps in the middle of each cell, then at the spot of any leaf that has none.

    In `kinship` and `texture`, each row holds one cell's vector after another.
    """
    height, width = leaves.shape
    for sample in range(gradient.size + len(spots)):
        if sample < gradient.size:
            row = _divide(sample, gradient.shape[1])
            y = min(row * cell + cell // 2, height - 1)
            x = min((sample - row * gradient.shape[1]) * cell + cell // 2, width - 1)
        elif sample > gradient.size and sums[sample - gradient.size, column.SAMPLES] == 0:
            y, x = spots[sample - gradient.size, 0], spots[sample - gradient.size, 1]
        else:
            continue
        leaf = np.uint32(leaves[y, x])
        total = sums[leaf]
        i, j = _divide(y, cell), _divide(x, cell)
        lightness, a, b, slope = cells[0, i, j], cells[1, i, j], cells[2, i, j], gradient[i, j]
        total[column.SAMPLES] += np.float32(1)
        total[column.L] += lightness
        total[column.A] += a
        total[column.B] += b
        total[column.GRAIN] += cells[GRAIN, i, j]
        total[column.GRADIENT] += slope
        total[column.CHANCE] += chance[i, j]
        total[column.L_SQUARED] += lightness * lightness
        total[column.AB_SQUARED] += a * a + b * b
        total[column.L_BINS + _bin(lightness * np.float32(GROUP / 100))] += np.float32(1)
        total[column.A_BINS + _chroma_bin(a)] += np.float32(1)
        total[column.B_BINS + _chroma_bin(b)] += np.float32(1)
        rank = np.float32(18) * slope / (slope + np.float32(12))
        total[column.GRADIENT_BINS + _bin(rank)] += np.float32(1)
        kin = _read_kinship(kinship, i >> 1, (j >> 1) * KINSHIP_CHANNELS)
        write(sums, leaf, column.KINSHIP, _read_kinship(sums, leaf, column.KINSHIP) + kin)
        total[column.KINSHIP_SQUARED] += vectors.total(kin * kin)
        cue = _read_texture(texture, _divide(y, texture_cell), _divide(x, texture_cell) * GROUP)
        write(sums, leaf, column.TEXTURE, _read_texture(sums, leaf, column.TEXTURE) + cue)
        total[column.TEXTURE_SQUARED] += vectors.total(cue * cue)


@kernel
def _sum_pairs(
    pairs: np.ndarray,
    spots: np.ndarray,
    places: np.ndarray,
    cell: int,
    cells: np.ndarray,
    smooth: np.ndarray,
    gradient: np.ndarray,
    chances: np.ndarray,
    texture_cell: int,
    texture_steps: np.ndarray,
    borders: np.ndarray,
) -> None:
    """Read the maps at the cells on either side of each pair of pixels."""
    for pair in range(len(places)):
        y, x, down = spots[pair, 0], spots[pair, 1], spots[pair, 2]
        after = _divide(y + down * (cell // 2), cell), _divide(x + (1 - down) * (cell // 2), cell)
        first, second = _step(after, down, -1, gradient), _step(after, down, 0, gradient)
        far_first, far_second = _step(after, down, -2, gradient), _step(after, down, 1, gradient)
        total = borders[np.uint32(places[pair])]
        on = max(chances[0, first[0], first[1]], chances[0, second[0], second[1]])
        total[column.LENGTH] += np.float32(1)
        total[column.ON] += on
        total[column.ON_ROOT] += np.sqrt(on)
        total[column.ON_SQUARED] += on * on
        total[column.NEAR] += max(chances[1, first[0], first[1]], chances[1, second[0], second[1]])
        total[column.SLOPE] += max(gradient[first], gradient[second])
        i, j = _divide(y, texture_cell), _divide(x, texture_cell)
        total[column.TEXTURE_STEP] += texture_steps[i, j]
        sign = np.float32(1 if pairs[pair, 0] < pairs[pair, 1] else -1)
        for plane in range(3):
            close = cells[plane, second[0], second[1]] - cells[plane, first[0], first[1]]
            far = (
                smooth[plane, far_second[0], far_second[1]]
                - smooth[plane, far_first[0], far_first[1]]
            )
            total[column.CLOSE_CONTRAST + plane] += sign * close
            total[column.FAR_CONTRAST + plane] += sign * far
            total[column.AB_STEP if plane else column.L_STEP] += abs(close)


@helper
def _step(start: tuple, down: int, steps: int, grid: np.ndarray) -> tuple:
    """The cell that is `steps` below or to the right of `start`, or the nearest in the grid."""
    row, place = start[0] + down * steps, start[1] + (1 - down) * steps
    return (
        np.uint64(min(max(row, 0), grid.shape[0] - 1)),
        np.uint64(min(max(place, 0), grid.shape[1] - 1)),
    )
