"""Sample pairs of nearby cells. Their differences (*steps*) estimate an image's noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mottle.features.grids import flat
from mottle.features.places import spread

# Maps (D, h, w) on cells, and each cell's share of valid pixels.
Grid = tuple[np.ndarray, np.ndarray]

_COUNT = 1536
# Each image of a batch gives at least this many.
_LEAST_EACH = 512


@dataclass(frozen=True, eq=False)
class Pairs:
    """Sampled cells' `values` (D, n), and their `steps` (D, 2, n) down and to the right.

    `places` holds, for each image, the cells' rows and columns (2, m) as fractions of its grid.
    """

    values: np.ndarray
    steps: np.ndarray
    places: list[np.ndarray]

    @classmethod
    def draw(
        cls,
        grids: Sequence[Grid],
        lag: int,
        rng: np.random.Generator,
        count: int = _COUNT,
    ) -> Self:
        """Sample cells `lag` apart, evenly from each grid. An axis with no pair has steps of 0."""
        found, places = [], []
        for maps, shares in grids:
            paired = valid = shares >= shares.max() * 0.75
            offsets = [0]
            for axis, pitch in enumerate((valid.shape[1], 1)):
                ahead = np.roll(valid, -lag, axis)
                ahead.swapaxes(0, axis)[-lag:] = False
                both = paired & ahead
                offsets.append(lag * pitch * both.any())
                paired = both if offsets[-1] else paired
            own = spread(paired, max(count // len(grids), min(count, _LEAST_EACH)), rng)
            found.append(flat(maps).take(own + np.c_[offsets], axis=1))
            places.append(np.divmod(own, valid.shape[1]) / np.c_[list(valid.shape)])
        cells = np.concatenate(found, axis=2)
        return cls(cells[:, 0].copy(), cells[:, 1:] - cells[:, :1], places)

    @property
    def clarity(self) -> float:
        """The ratio of the values' variance to the noise variance: 1 for white noise."""
        noise = np.sqrt(np.square(self.steps).sum(axis=0)).mean() ** 2 * np.pi / 4
        return float(self.values.var(axis=1).sum() / (noise + 1e-12))

    def by_image(self, points: np.ndarray) -> list[np.ndarray]:
        """Split per-cell values (d, n) into one array for each image."""
        return np.split(points, np.cumsum([each.shape[1] for each in self.places])[:-1], axis=1)

    def centred(self, axes: np.ndarray) -> np.ndarray:
        """The affine map (k, D + 1) along some axes that takes the mean of the values to 0."""
        return np.c_[axes, -axes @ self.values.mean(axis=1)].astype(np.float32, order="C")
