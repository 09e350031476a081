"""How much memory segmenting an image takes, so that the command can choose tiles in time."""

from collections.abc import Collection
from dataclasses import dataclass

from mottle.regions.cells import Grid
from mottle.regions.detail import Detail

# What images in progress may take together. With the libraries, a process stays under 3 GB.
BUDGET = 2_400_000_000
# A tile with its halo.
_TILE_PIXELS = 2400**2
# Peak bytes a pixel, as measured: for classes, for each band, and for a picture's worth of bands.
_CLASSES, _EACH_BAND, _PAST_THREE_BANDS = 50, 12, 130
_OBJECTS, _EACH_VALUE = 70, 5
_EACH_CELL, _EACH_SUPERPIXEL = 95, 500
_EMBEDDING_VALUES, _USUAL_CLASSES = 8, 16


@dataclass(frozen=True)
class Workload:
    """What is asked of each image. `needs` are those of the kinds of output."""

    detail: Detail
    needs: Collection[str]
    n_classes: int | None

    def bytes_for(self, pixels: int, bands: int) -> float:
        """The peak for an image in memory."""
        each: float = _CLASSES + _EACH_BAND * bands + _PAST_THREE_BANDS * (bands > 3)
        values = {"memberships": self.n_classes or _USUAL_CLASSES, "embedding": _EMBEDDING_VALUES}
        values |= {"confidence": 1, "novelty": 1}
        each += _EACH_VALUE * sum(count for name, count in values.items() if name in self.needs)
        if any(need.startswith("objects") for need in self.needs):
            each += _OBJECTS
        if any(need.startswith("regions") for need in self.needs):
            grid = Grid.choose(max(pixels, 1), self.detail)
            each += (_EACH_CELL + _EACH_SUPERPIXEL / grid.spacing**2) / grid.cell**2
        return each * pixels

    def fits(self, pixels: int, bands: int) -> bool:
        """Whether it is within the budget, or so small that tiles would save nothing."""
        return pixels <= _TILE_PIXELS or self.bytes_for(pixels, bands) <= BUDGET

    def tiles_at_once(self, pixels: int, bands: int) -> int:
        """How many of a scene's tiles are within the budget."""
        return max(1, int(BUDGET / (self.bytes_for(pixels, bands) * _TILE_PIXELS / pixels)))
