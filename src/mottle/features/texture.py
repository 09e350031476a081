"""Describe each cell of 4×4 pixels by its mean colour and the energies of small filters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.compute.packs import PACK, full, read, whole_packs
from mottle.compute.products import matmul
from mottle.compute.threads import BAND_PIXELS, run_bands
from mottle.compute.vectors import root, write
from mottle.core.errors import MottleError
from mottle.core.image import Planes
from mottle.core.state import State, up_to
from mottle.features.components import principal_axes
from mottle.features.grids import blur, flat, grid_shape, halve, local_means
from mottle.features.scale_state import MOST_BANDS

CELL = 4
# How far past a cell its features look: the filters, then the filling of masked pixels.
REACH = 8 + 12
MOST_PLANES = 16
_MARGIN = 8
# First and second differences in four directions, two saddles, bright spots and dark spots.
_ENERGIES = 12
LEVELS = 3
# Energies well under this, in units of L, are noise and not texture.
_QUIET = 0.5
# The weights of lightness, and of a, b or a further band, relative to a unit of log energy.
_LIGHTNESS_UNIT, _CHROMA_UNIT = 0.1, 0.15


def color_unit(plane: int) -> float:
    """What a plane's mean is multiplied by to make its feature."""
    return _CHROMA_UNIT if plane else _LIGHTNESS_UNIT


@dataclass(frozen=True, eq=False)
class Describer:
    """The recipe of the features.

    `mix` (P, C) turns an image's planes into those that are described: L, a and b, L alone for
    grey, or the principal components of bands. The first gets every filter at three scales; the
    others get first differences at one.
    """

    mix: np.ndarray
    mixed: bool

    def to_state(self) -> dict[str, Any]:
        """Its named values, for the model file."""
        return {"describer.mix": self.mix, "describer.mixed": self.mixed}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The describer whose `to_state` gave these values."""
        mix = state.array("describer.mix", up_to(MOST_PLANES), up_to(MOST_BANDS))
        if len(mix) > mix.shape[1]:
            raise MottleError("describer.mix has more planes than bands")
        return cls(mix, state.choice("describer.mixed", False, True))

    @property
    def n_planes(self) -> int:
        """The number of planes, and so of colour features. These come first."""
        return len(self.mix)

    @property
    def size(self) -> int:
        """The number of features."""
        return self.n_planes + LEVELS * _ENERGIES + (self.n_planes - 1) * self._directions

    @property
    def _directions(self) -> int:
        return 4 if self.mixed else 2

    def colors(self, planes: Planes) -> np.ndarray:
        """The described planes (P, H, W)."""
        if len(planes.values) != self.mix.shape[1]:
            raise MottleError("the image's bands are not those of the fitted features")
        if not self.mixed:
            return planes.values[: self.n_planes]
        return matmul(self.mix, flat(planes.values)).reshape(-1, *planes.shape)

    def describe(
        self, colors: np.ndarray, mask: np.ndarray | None, cell: int, workers: int
    ) -> np.ndarray:
        """The grid (D + 1, h, w) of features times the share of valid pixels, and that share.

        A `cell` above 4 holds the means of its 4×4 cells' features.
        """
        height, width = colors.shape[1:]
        rows, columns = -(-height // cell), -(-width // cell)
        out = np.zeros((self.size + 1, *grid_shape(rows, columns)), np.float32)
        if mask is not None:
            colors = _fill_masked(colors, mask, workers)

        def run(start: int, stop: int) -> None:
            top, bottom = start * cell, min(stop * cell, height)
            if cell == CELL:
                self._describe_rows(colors, mask, top, bottom, out, start)
                return
            shape = grid_shape(-(-(bottom - top) // CELL), -(-width // CELL))
            band = np.zeros((len(out), *shape), np.float32)
            self._describe_rows(colors, mask, top, bottom, band, 0)
            for _ in range((cell // CELL).bit_length() - 1):
                band = halve(band)
            out[:, start:stop] = band[:, : stop - start]

        # Bands are at least 80 pixels and two cells tall, which pays for their margins.
        cost = min(cell * width // 2, BAND_PIXELS // max(2, 80 // cell))
        run_bands(run, rows=rows, row_cost=cost, workers=workers)
        return out

    def _describe_rows(
        self,
        colors: np.ndarray,
        mask: np.ndarray | None,
        top: int,
        bottom: int,
        out: np.ndarray,
        first_row: int,
    ) -> None:
        rows, columns = -(-(bottom - top) // CELL), -(-colors.shape[2] // CELL)
        fine = _framed(colors, top, rows, columns)
        half = halve(fine)
        inside = np.s_[:, 2 : 2 + rows, 2 : 2 + columns]
        band = out[:, first_row : first_row + rows, :columns]
        means = halve(half)[inside]
        np.multiply(means[0], _LIGHTNESS_UNIT, out=band[0])
        np.multiply(means[1:], _CHROMA_UNIT, out=band[1 : self.n_planes])
        shares = np.ones((rows, columns), np.float32)
        if mask is not None:
            shares[:] = halve(halve(_framed(mask[None], top, rows, columns)))[inside][0]
        jobs = [(fine[0], 1, 4, _ENERGIES), (half[0], 1, 2, _ENERGIES)]
        jobs.append((blur(half[:1], 0.74)[0], 2, 2, _ENERGIES))
        jobs += [(plane, 1, 2, self._directions) for plane in half[1:]]
        sums = np.zeros((2, _ENERGIES, whole_packs(CELL * columns)), np.float32)
        gains = 1 / np.maximum(shares, 0.5)  # Filled pixels have no texture to add.
        feature = self.n_planes
        for plane, step, side, count in jobs:
            _energies(plane, step, side, gains, sums, out[feature : feature + count], first_row)
            feature += count
        energies = band[self.n_planes : -1]
        _repeat_inner(energies, colors.shape[1], top)
        _repeat_inner(energies.swapaxes(1, 2), colors.shape[2], 0)
        band[-1] = shares
        if mask is not None:
            band[:-1] *= shares


def fit_describer(images: Sequence[Planes]) -> Describer:
    """Choose the planes to describe."""
    count = len(images[0].values)
    if images[0].color == "srgb":
        tinted = any(i.values[1:, ::16].any() or i.values[1:].any() for i in images)
        return Describer(np.eye(3 if tinted else 1, count, dtype=np.float32), mixed=False)
    sample = np.concatenate([_cell_colors(each, 4096 // len(images)) for each in images], axis=1)
    return Describer(principal_axes(sample, MOST_PLANES), mixed=True)


def _cell_colors(image: Planes, count: int) -> np.ndarray:
    """The mean bands (C, n) of some cells, in which structure stands above the pixels' noise."""
    height, width = image.shape
    valid = np.ones((height, width), bool) if image.mask is None else image.mask
    places = np.flatnonzero(valid)
    y, x = np.divmod(places[:: max(1, len(places) // max(count // 4, 64)) | 1], width)
    offsets = np.arange(-1, 2)
    rows = (y + offsets.repeat(3)[:, None]).clip(0, height - 1)
    columns = (x + np.tile(offsets, 3)[:, None]).clip(0, width - 1)
    return image.values[:, rows, columns].sum(axis=1) / valid[rows, columns].sum(0, np.float32)


def _fill_masked(colors: np.ndarray, mask: np.ndarray, workers: int) -> np.ndarray:
    """Fill masked pixels with their valid neighbours' mean, so the mask's edge has no texture."""
    weighted = np.concatenate([colors, mask[None]], dtype=np.float32)
    means = local_means(halve(halve(weighted, workers), workers), 0.8, workers)
    height, width = mask.shape
    hidden, lines = ~mask, means.repeat(CELL, axis=2)[..., :width]
    for row in range(min(CELL, height)):
        rows = weighted[:-1, row::CELL]
        np.copyto(rows, lines[:, : rows.shape[1]], where=hidden[row::CELL])
    return weighted[:-1]


def _repeat_inner(energies: np.ndarray, length: int, start: int) -> None:
    """Replace the energies of the cells at both ends of axis 1 with their inner neighbours'.

    Their own come partly from mirrored padding, in which a slanted texture slants the other way.
    The image is `length` pixels long, and these cells begin at pixel `start`.
    """
    if length < 4 * CELL:
        return
    if start == 0:
        energies[:, 0] = energies[:, 1]
    last = (length - start) // CELL - 2
    if last + 1 < energies.shape[1]:
        energies[:, last + 1 :] = energies[:, last, None]


def _framed(planes: np.ndarray, top: int, rows: int, columns: int) -> np.ndarray:
    """The pixels of some cells from row `top`, with mirrored padding at the image's borders."""
    height, width = planes.shape[1:]
    stride = 2 * whole_packs(2 * columns) + 4 * _MARGIN
    out = np.zeros((len(planes), CELL * rows + 2 * _MARGIN, stride), np.float32)
    first, last = max(top - _MARGIN, 0), min(top + CELL * rows + _MARGIN, height)
    shift = _MARGIN - top
    out[:, first + shift : last + shift, _MARGIN : _MARGIN + width] = planes[:, first:last]
    _mirror(out, first + shift, last + shift, _MARGIN + width, CELL * columns + 2 * _MARGIN)
    return out


@helper
def _reflect(place: int, start: int, stop: int) -> int:
    period = max(2 * (stop - start - 1), 1)
    offset = (place - start) % period
    return start + min(offset, period - offset)


@kernel
def _mirror(planes: np.ndarray, top: int, bottom: int, right: int, width: int) -> None:
    """Fill the first `width` columns from rows `top` to `bottom`, columns `_MARGIN` to `right`."""
    for plane in planes:
        for edge in range(_MARGIN + width - right):
            x = edge if edge < _MARGIN else edge - _MARGIN + right
            source = _reflect(x, _MARGIN, right)
            for y in range(top, bottom):
                plane[y, x] = plane[y, source]
        for y in range(len(plane)):
            if not top <= y < bottom:
                source = _reflect(y, top, bottom)
                for x in range(width):
                    plane[y, x] = plane[source, x]


@helper
def _size(values: np.ndarray) -> np.ndarray:
    return max(values, 0 - values)


@helper
def _add(sums: np.ndarray, row: int, at: int, kept: float, values: np.ndarray) -> None:
    write(sums, row, at, read(sums, row, at) * kept + values)


@kernel
def _energies(
    plane: np.ndarray,
    step: int,
    side: int,
    gains: np.ndarray,
    room: np.ndarray,
    out: np.ndarray,
    first_row: int,
) -> None:
    """`8·(gain·mean|response| + _QUIET)^⅛`, which is nearly its log, over cells of `side`².

    The filters read the pixels that lie `step` apart. `plane` has a margin of two cells.
    """
    rows, columns = gains.shape
    sums, cells = room[0], room[1]
    for row in range(rows):
        for at in range(0, columns * side, PACK):
            x = at + 2 * side
            for line in range(side):
                y, kept = (row + 2) * side + line, min(line, 1)
                left, right = read(plane, y, x - step), read(plane, y, x + step)
                up, down = read(plane, y - step, x), read(plane, y + step, x)
                _add(sums, 0, at, kept, _size(right - left))
                _add(sums, 1, at, kept, _size(down - up))
                if len(out) == 2:
                    continue
                twice = read(plane, y, x) * 2
                across, along = left + right - twice, up + down - twice
                _add(sums, 4, at, kept, _size(across))
                _add(sums, 5, at, kept, _size(along))
                _add(sums, 8, at, kept, _size(across - along))
                _add(sums, 9, at, kept, max(across + along, full(0)))
                _add(sums, 10, at, kept, max(0 - across - along, full(0)))
                saddle = full(0)
                for diagonal in range(2):
                    shift = step * (1 - 2 * diagonal)
                    up, down = read(plane, y - step, x - shift), read(plane, y + step, x + shift)
                    _add(sums, 2 + diagonal, at, kept, _size(down - up))
                    _add(sums, 6 + diagonal, at, kept, _size(up + down - twice))
                    saddle = up + down - saddle
                _add(sums, 11, at, kept, _size(saddle))
        gain, area = gains[row], np.float32(1 / side**2)
        for energy in range(len(out)):
            source, means = sums[energy], cells[energy]
            if side == 2:
                for x in range(columns):
                    means[x] = (source[2 * x] + source[2 * x + 1]) * gain[x]
            else:
                for x in range(columns):
                    pair = source[4 * x] + source[4 * x + 1]
                    means[x] = (pair + (source[4 * x + 2] + source[4 * x + 3])) * gain[x]
        for energy in range(len(out)):
            for at in range(0, columns, PACK):
                mean = read(cells, energy, at) * area
                write(sums, energy, at, root(root(root(mean + _QUIET))) * 8 - 8)
        for energy in range(len(out)):
            source, target = sums[energy], out[energy, first_row + row]
            for x in range(columns):
                target[x] = source[x]
