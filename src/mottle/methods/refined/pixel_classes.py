"""Fit the classes' colours on a sample of pixels, and settle how many classes there are."""

from dataclasses import dataclass, replace

import numpy as np

from mottle.compute.packs import padded
from mottle.features.grids import winners
from mottle.methods.refined.colors import Gaussians
from mottle.methods.refined.modes import Split, best_splits

# The row of a class that may lie anywhere, and its score there.
ANYWHERE, ANYWHERE_SCORE = -1, -1.0
# A part under this share of its class is something in it, not half of its texture.
RARE = 0.15
_ROUNDS = 2
# The separation that makes a colour a class, unasked and where the user wants more classes than
# have been found: as the image's only structure, as a hue inside a class, and as a lightness there.
# Unasked, light or dark specks are part of their texture.
_ALONE, _HUE, _LIGHTNESS = (4.0, 3.3), (6.0, 4.5), (np.inf, 8.0)
# A colour within this many standard deviations of another class's is that class's.
_TAKEN = 3.0
_MOST_UNASKED = 7
# Fewer pixels than this are what is left of a band along an edge, and no class.
_STRAY_PIXELS = 4


@dataclass(frozen=True, eq=False)
class PixelClasses:
    """Classes that each win a pixel of the sample.

    `scores` (R + 1, n) are the cells' at the pixels, then those of `ANYWHERE`, and `rows` says
    which each class reads. `colors` (P, n) count `strength` times beside them. Both are padded to
    whole packs, and `labels` is not.
    """

    colors: np.ndarray
    scores: np.ndarray
    strength: float
    gaussians: Gaussians
    rows: np.ndarray
    labels: np.ndarray

    @classmethod
    def fit(cls, colors: np.ndarray, scores: np.ndarray, strength: float) -> "PixelClasses":
        """One class for each row of the cells' scores (R, n) that wins some pixels."""
        count, rows = scores.shape[1], np.arange(len(scores))
        scores = padded(np.concatenate([scores, np.full_like(scores[:1], ANYWHERE_SCORE)]))
        colors, labels = padded(colors), winners(scores[:-1])[:count].astype(np.intp)
        gaussians = Gaussians.fit(colors, labels, len(rows))
        found = cls(colors, scores, strength, gaussians, rows, labels)._settled(_ROUNDS)
        kept = np.flatnonzero(np.bincount(found.labels) >= min(count // 1000, _STRAY_PIXELS))
        if len(kept) == found.count:
            return found
        return replace(found, gaussians=found.gaussians.take(kept), rows=found.rows[kept])._settled(
            1
        )

    @property
    def count(self) -> int:
        """The number of classes."""
        return len(self.rows)

    @property
    def explained(self) -> float:
        """The share of the colours' variance that lies between the classes."""
        within = np.square(self._offsets()).mean(axis=1).sum()
        return float(1 - within / (self._pixels.var(axis=1).sum() + 1e-9))

    def with_distinct_colors(self, n_classes: int | None, alone: bool) -> "PixelClasses":
        """Add a class for each colour that stands apart inside another, up to `n_classes`.

        With `alone`, the cells' scores say nothing, and colours are all there is.
        """
        found = self
        while found.count < (n_classes or self.count + _MOST_UNASKED):
            splits = best_splits(found.colors, found.labels, found.count)
            split = next(
                (s for s in splits if found._stands_apart(s, bool(n_classes), alone)), None
            )
            if split is None:
                break
            labels = np.where(
                split.smaller_part(found._pixels, found.labels), found.count, found.labels
            )
            gaussians = Gaussians.fit(found.colors, labels, found.count + 1)
            rows = np.append(found.rows, found.rows[split.host] if alone else ANYWHERE)
            more = replace(found, gaussians=gaussians, rows=rows)._settled(_ROUNDS)
            if more.count <= found.count:
                break
            found = more
        return found

    def completed(self, count: int) -> "PixelClasses":
        """Halve the classes whose colours scatter most, until there are `count` or none does."""
        found = self
        for _ in range(2 * (count - self.count)):
            offsets = found._offsets()
            scatter = np.array([np.bincount(found.labels, plane * plane) for plane in offsets])
            if found.count >= count or scatter.max() < 1e-6:
                break
            plane, host = divmod(int(scatter.argmax()), found.count)
            twins = np.append(np.arange(found.count), host)
            gaussians, above = found.gaussians.take(twins), offsets[plane] > 0
            for twin, side in ((host, ~above), (-1, above)):
                gaussians.means[twin] = found._pixels[:, side & (found.labels == host)].mean(axis=1)
            found = replace(found, gaussians=gaussians, rows=found.rows[twins])._settled(1)
        return found

    @property
    def _pixels(self) -> np.ndarray:
        return self.colors[:, : len(self.labels)]

    def _offsets(self) -> np.ndarray:
        """Each pixel's colour less the mean of its class's."""
        sums = np.array([np.bincount(self.labels, plane) for plane in self._pixels])
        return self._pixels - (sums / np.bincount(self.labels))[:, self.labels]

    def _stands_apart(self, split: Split, wanted: bool, alone: bool) -> bool:
        if alone:
            return split.separation > _ALONE[wanted or split.clean]
        if split.share > RARE or split.separation < (_HUE if split.plane else _LIGHTNESS)[wanted]:
            return False
        mean = self._pixels[:, split.smaller_part(self._pixels, self.labels)].mean(axis=1)
        distances = np.square((mean - self.gaussians.means) / self.gaussians.deviations).sum(axis=1)
        distances[split.host] = np.inf
        return bool(distances.min() > _TAKEN**2)

    def _settled(self, rounds: int) -> "PixelClasses":
        """Assign the pixels and refit the colours in turn. A class that wins none is dropped."""
        gaussians, rows, labels = self.gaussians, self.rows, self.labels
        for turn in range(rounds):
            if turn:
                gaussians = Gaussians.fit(self.colors, labels, len(rows))
            best = winners(gaussians.add_to(self.scores[rows], self.colors, self.strength))
            labels = best[: len(labels)].astype(np.intp)
            present = np.flatnonzero(np.bincount(labels))
            if len(present) < len(rows):
                gaussians, rows = gaussians.take(present), rows[present]
                labels = present.searchsorted(labels)
        return replace(self, gaussians=gaussians, rows=rows, labels=labels)
