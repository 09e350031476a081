"""One picture on the grid of another, and several files as the bands of one scene."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.georeference import Georeference
from mottle.core.windows import Window, bounded, squares
from mottle.io.encoding import Encoding
from mottle.io.source import Source

_BLOCK = 2048
_PROBES_ALONG = 64


class Aligned:
    """`source`, resampled onto another grid by nearest neighbour, and read by window.

    Windows are masked arrays. If the grid has no `place`, the source is stretched over it.
    """

    def __init__(self, source: Source, shape: tuple[int, int], place: Georeference | None) -> None:
        self.source, self.corner = source, source.read((slice(0, 1), slice(0, 1)))
        self.shape = *shape, self.corner.pixels.shape[2]
        self._grid = place or _unit_square(shape)
        self._own = (place and source.georeference) or _unit_square(source.shape)

    def overlaps(self) -> bool:
        """Whether the two overlap, as tested on a coarse grid of points over each."""
        pair = (self._grid, self.shape[:2]), (self._own, self.source.shape)
        for (first, shape), (second, other) in pair, pair[::-1]:
            shares = (np.indices((_PROBES_ALONG,) * 2).reshape(2, -1) + 0.5) / _PROBES_ALONG
            points = first.to_map(shares[0] * shape[0], shares[1] * shape[1])
            found = np.transpose(second.to_pixels(*points, first.crs, other))
            if ((found >= 0) & (found < other)).all(axis=1).any():
                return True
        return False

    def __getitem__(self, window: Window) -> np.ndarray:
        window = bounded(window, self.shape)
        shape = tuple(part.stop - part.start for part in window)
        values = np.zeros([*shape, self.shape[2]], self.corner.pixels.dtype)
        valid = np.zeros(shape, bool)
        for part in squares(shape, _BLOCK):
            rows, columns = self._find(
                *(np.r_[run] + whole.start + 0.5 for run, whole in zip(part, window, strict=True))
            )
            if (inside := (rows >= 0) & (columns >= 0)).any():
                spans = [_span(rows), _span(columns)]
                image = self.source.read((spans[0], spans[1]))
                picks = (rows - spans[0].start).clip(0), (columns - spans[1].start).clip(0)
                values[part] = image.pixels[picks]
                valid[part] = inside if image.mask is None else inside & image.mask[picks]
        return np.ma.array(values, mask=np.broadcast_to(~valid[..., None], values.shape))

    def _find(self, rows: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
        """The source's row and column under each point of a grid, or -1. They broadcast."""

        def under(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            grid = np.broadcast_arrays(rows[:, None], columns)
            points = self._grid.to_map(grid[0].ravel(), grid[1].ravel())
            found = self._own.to_pixels(*points, self._grid.crs, self.source.shape)
            return np.reshape(found, (2, *grid[0].shape))

        places = self._grid, self._own
        is_turned = any(p.transform[1] or p.transform[3] or p.control_points for p in places)
        if is_turned or self._grid.crs != self._own.crs:
            found = list(under(rows, columns))
        else:
            found = [under(rows, columns[:1])[0], under(rows[:1], columns)[1]]
        return [
            np.where((each >= 0) & (each < length), each, -1).astype(np.intp)
            for each, length in zip(found, self.source.shape, strict=True)
        ]


@dataclass(frozen=True)
class _Stacked:
    parts: tuple[Aligned, ...]
    shape: tuple[int, int, int]

    def __getitem__(self, window: Window) -> np.ndarray:
        return np.ma.concatenate([part[window] for part in self.parts], axis=2)


def stack_sources(sources: Sequence[Source]) -> Source:
    """Files of one band each as one picture, on the grid of the one with the most pixels."""
    finest = max(sources, key=lambda source: math.prod(source.shape))
    parts = tuple(Aligned(source, finest.shape, finest.georeference) for source in sources)
    for source, part in zip(sources, parts, strict=True):
        if part.shape[2] > 1:
            raise MottleError(f"{source.name} has {part.shape[2]} bands, so it cannot be one")
        if bool(source.georeference) != bool(finest.georeference) or not (
            part.overlaps() if source.georeference else in_proportion(source.shape, finest.shape)
        ):
            raise MottleError(f"{source.name} and {finest.name} do not show the same place")
    calibration = tuple((part.corner.calibration or ((1.0, 0.0),))[0] for part in parts)
    names = _distinct_words([Path(source.name).stem for source in sources])
    return Source(
        _Stacked(parts, (*finest.shape, len(parts))),
        Encoding("bands", names=names, calibration=calibration),
        pixel_size=finest.upright_pixel_size,
        georeference=finest.georeference,
        name=sources[0].name,
    )


def in_proportion(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Whether two shapes are one at two scales, if each side may have been rounded."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(sum(first), sum(second))


def _distinct_words(stems: Sequence[str]) -> tuple[str, ...]:
    """The parts of the names that differ, such as B02 and B11, to use as the bands' names."""
    words = [re.split(r"[-_. ]", stem) for stem in stems]
    common = set.intersection(*map(set, words))
    names = tuple("_".join(word for word in own if word not in common) for own in words)
    return names if all(names) and len(set(names)) == len(names) else ()


def _unit_square(shape: tuple[int, ...]) -> Georeference:
    return Georeference((1 / shape[1], 0, 0, 0, 1 / shape[0], 0))


def _span(indices: np.ndarray) -> slice:
    return slice(int(indices[indices >= 0].min()), int(indices.max()) + 1)
