"""The grid of square cells on which regions are found, and the image averaged on it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.threads import run_bands
from mottle.core.errors import MottleError
from mottle.core.image import Planes
from mottle.features.grids import side_near
from mottle.features.texture import CELL
from mottle.regions.detail import Detail

# A frame is seen on about this many cells. More find finer things, and cost time in proportion.
FRAME_CELLS = 36_000
# The side of a superpixel, in cells. Smaller ones follow thin things; larger ones merge faster.
SPACING = 5
# A region of a wanted size spans at least this many cells and superpixels, where pixels allow.
_REGION_CELLS = 150
_REGION_SUPERPIXELS = 4
# Even a thumbnail has about this many superpixels.
_FRAME_SUPERPIXELS = 400
# A mask that keeps less than this of a large image does not make the grid any finer.
_LEAST_VALID_SHARE = 1 / 64
# The merge cost treats regions of a wanted size as if this many of them filled a photograph.
_REGIONS_IN_FRAME = 20
# Each takes about 2 kB while merging.
MOST_SUPERPIXELS = 4_000_000

LIGHTNESS, GREEN_RED, BLUE_YELLOW, GRAIN = range(4)


@dataclass(frozen=True)
class Grid:
    """Pixels along a cell, cells along a superpixel, and the area that sizes are judged against.

    `is_sized` is set when the caller named the size of things, which may be a texture's grains.
    """

    cell: int
    spacing: int
    frame_area: float
    is_sized: bool = False

    @property
    def texture_cell(self) -> int:
        """Pixels along a cell of the texture cue: the nearest of 4, 8, 16… to `cell`."""
        return side_near(self.cell, CELL)

    @classmethod
    def choose(cls, area: int, detail: Detail, extent: int = 0) -> "Grid":
        """The grid for `area` valid pixels of `extent`: relative, unless sizes are given."""
        size = detail.region_size or area / (detail.n_regions or 1)
        cell = max(1, min(frame_cell(area, extent), int(math.sqrt(size / _REGION_CELLS))))
        side = min(math.sqrt(size / _REGION_SUPERPIXELS), math.sqrt(area / _FRAME_SUPERPIXELS))
        spacing = max(1, min(SPACING, round(side / cell)))
        if detail.region_size is None:
            return cls(cell, spacing, area)
        return cls(cell, spacing, min(area, size * _REGIONS_IN_FRAME), is_sized=True).made_odd()

    def made_odd(self, most_cell: int | None = None) -> "Grid":
        """The grid for tiles, which a named size uses in memory too, so that the two agree.

        Borders lean to the edges of cells and blocks. Odd sides put those on seams only by chance.
        """
        cell = min(self.cell | 1, most_cell or self.cell | 1)
        return replace(
            self, cell=cell, spacing=min(self.spacing * self.cell // cell, self.spacing) | 1
        )

    def checked(self, area: int) -> "Grid":
        """Itself, if the superpixels of `area` pixels fit in memory."""
        if area > MOST_SUPERPIXELS * (self.cell * self.spacing) ** 2:
            raise MottleError(
                f"regions this small need over {MOST_SUPERPIXELS:,} superpixels: "
                "ask for larger ones, or segment a part of the image"
            )
        return self


def count_pixels(planes: Planes) -> tuple[int, int]:
    """The valid pixels, and all."""
    extent = planes.values[0].size
    return extent if planes.mask is None else int(np.count_nonzero(planes.mask)), extent


def frame_cell(area: int, extent: int) -> int:
    """The side of the cells on which a frame is seen, with `area` valid pixels of `extent`."""
    return _on_ladder(math.sqrt(max(area, extent * _LEAST_VALID_SHARE) / FRAME_CELLS))


def _on_ladder(side: float) -> int:
    """The nearest of 1, 2, 3, 4, 6, 8, 12…, so that doubling an image exactly doubles its cells."""
    octave = 2 ** math.floor(math.log2(side))
    nearest = min(octave, 1.5 * octave, 2 * octave, key=lambda rung: abs(math.log(rung / side)))
    return math.ceil(nearest)


def average_cells(lab: np.ndarray, mask: np.ndarray | None, cell: int, workers: int) -> np.ndarray:
    """(4, h, w): each cell's mean L, a and b, and its grain, the standard deviation of L.

    `lab` is 0 where masked. A cell with no valid pixel copies one that has some.
    """
    _, height, width = lab.shape
    rows, columns = -(-height // cell), -(-width // cell)
    sums = np.empty((5, rows, columns), np.float32)
    valid = np.ones((1, width), np.bool_) if mask is None else mask
    run_bands(
        _sum_cells, lab, valid, cell, sums, rows=rows, row_cost=cell * width // 4, workers=workers
    )
    counts = sums[-1]
    cells = sums[:-1] / np.maximum(counts, 1)
    cells[GRAIN] = np.sqrt(np.maximum(cells[GRAIN] - cells[LIGHTNESS] ** 2, 0))
    if mask is not None:
        filled = counts > 0
        cells = np.take_along_axis(cells, _nearest_true(filled)[None], axis=2)
        cells = cells.take(_nearest_true(filled.any(axis=1)[None])[0], axis=1)
    return cells


def _nearest_true(flags: np.ndarray) -> np.ndarray:
    """For each entry, the column of the nearest True in its row, if there is one."""
    width = flags.shape[1]
    columns = np.arange(width)
    before = np.maximum.accumulate(np.where(flags, columns, -2 * width), axis=1)
    after = np.minimum.accumulate(np.where(flags, columns, 3 * width)[:, ::-1], axis=1)[:, ::-1]
    return np.where(columns - before <= after - columns, before, after).clip(0, width - 1)


@kernel
def _sum_cells(
    lab: np.ndarray, valid: np.ndarray, cell: int, sums: np.ndarray, start: int, stop: int
) -> None:
    """Sum L, a, b, L² and `valid`, whose last row stands for any rows that it lacks."""
    _, height, width = lab.shape
    line = np.empty(sums.shape[2] * cell, np.float32)
    for row in range(start, stop):
        for plane in range(5):
            for x in range(len(line)):
                line[x] = 0
            for y in range(row * cell, min((row + 1) * cell, height)):
                values, flags = lab[plane % 3, y], valid[min(y, len(valid) - 1)]
                if plane < 3:
                    for x in range(width):
                        line[x] += values[x]
                elif plane == 3:
                    for x in range(width):
                        line[x] += values[x] * values[x]
                else:
                    for x in range(width):
                        line[x] += np.float32(flags[x])
            out = sums[plane, row]
            for column in range(len(out)):
                out[column] = line[np.uint64(column * cell)]
            for offset in range(1, cell):
                for column in range(len(out)):
                    out[column] += line[np.uint64(column * cell + offset)]
