"""Fit the classes' colours on a sample of pixels, and settle the count of classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.compute.packs import padded
from mottle.features.enlarge import read_at
from mottle.features.grids import flat, winners
from mottle.features.window_choice import spread
from mottle.refined._t import T
from mottle.refined.colors import ColorModel
from mottle.refined.modes import Split, best_splits
from mottle.refined.pyramid import Pyramid
from mottle.refined.retouch import LIGHT_CELL, Retouch, denoise_at, find_light

_PIXELS = 3072
# The row of a class that may lie anywhere.
ANYWHERE = -1


class PixelSample:
    """Valid pixels from all over the images: `colors` is (P, n)."""

    def __init__(self, pyramid: Pyramid, n_classes: int | None, rng: np.random.Generator) -> None:
        self._pyramid = pyramid
        count = math.ceil(max(_PIXELS, 128 * (n_classes or 0)) / len(pyramid.images))
        self._places, colors = [], []
        for image, planes in zip(pyramid.images, pyramid.colors, strict=True):
            places = spread(math.prod(image.shape) if image.mask is None else image.mask, count, rng)
            self._places.append(np.divmod(places, image.shape[1]))
            colors.append(flat(planes).take(places, axis=1))
        self.colors = np.concatenate(colors, axis=1)

    def read(self, grids: Sequence[np.ndarray], cell: int) -> np.ndarray:
        """The values (K, n) at the pixels of each image's maps."""
        each = zip(grids, self._pyramid.images, self._places, strict=True)
        return np.concatenate([read_at(g, cell, i.shape, *places) for g, i, places in each], axis=1)

    def clearest(self, cell: int, thorough: bool) -> tuple[Retouch, np.ndarray, Split | None]:
        """The retouching under which the pixels part most clearly in two, its colours and the split."""
        pyramid, side = self._pyramid, max(cell, LIGHT_CELL)
        alone = np.zeros(self.colors.shape[1], np.intp)

        def attempt(retouch: Retouch, pixels: np.ndarray, light: np.ndarray | None) -> tuple:
            if light is not None:
                pixels = pixels.copy()
                retouch.even_out(pixels[0], light)
            split = next(iter(best_splits(pixels, alone, 1)), None)
            clarity = split.separation if split else 0
            return clarity / (T.evenb if retouch.light_range else 1) / (T.better if retouch.denoise else 1), retouch, pixels, split, light

        tried = [attempt(Retouch(), self.colors, None)]
        for power in (1, T.power, -T.power):
            light = self.read([find_light(grid, cell, power) for grid in pyramid.grids(cell)], side)[0]
            low, high = float(light.min()), float(light.max())
            tried.append(attempt(Retouch(False, power, (low + high) / 2, (high - low) / 2), self.colors, light))
        if thorough:
            each = zip(pyramid.colors, pyramid.images, self._places, strict=True)
            calm = np.concatenate([denoise_at(c, i.mask, *places) for c, i, places in each], axis=1)
            tried += [attempt(replace(t[1], denoise=True), calm, t[4]) for t in tried]
        return max(tried, key=lambda t: t[0])[1:4]


@dataclass(frozen=True, eq=False)
class PixelClasses:
    """Classes that each win a pixel of the sample.

    `scores` (R + 1, n) are the cells' at the pixels, then those of `ANYWHERE`, and `rows` says
    which each class reads. `labels` (n,) are the pixels' classes.
    """

    colors: np.ndarray
    scores: np.ndarray
    model: ColorModel
    rows: np.ndarray
    labels: np.ndarray

    @classmethod
    def fit(cls, colors: np.ndarray, scores: np.ndarray, strength: float) -> "PixelClasses":
        """One class for each row of the cells' scores (R, n)."""
        count, rows = scores.shape[1], np.arange(len(scores))
        scores = padded(np.concatenate([scores, np.full_like(scores[:1], -T.anyw)]))
        labels = winners(scores[:-1])[:count].astype(np.intp)
        colors = padded(colors)
        return cls(colors, scores, ColorModel.fit(colors, labels, len(rows), strength), rows, labels)._settle(T.em)

    @property
    def count(self) -> int:
        """The number of classes."""
        return len(self.rows)

    @property
    def explained(self) -> float:
        """The share of the colours' variance that lies between the classes."""
        colors = self.colors[:, : len(self.labels)]
        return float(1 - np.square(colors - self.model.means.T[:, self.labels]).sum() / (colors.var(axis=1).sum() * len(self.labels) + 1e-9))

    def with_distinct_colors(self, most: int, wanted: bool, plain: bool) -> "PixelClasses":
        """Add a class, up to `most` in all, for each colour that stands apart inside another."""
        found = self
        while found.count < most:
            colors = found.colors[:, : len(found.labels)]
            splits = best_splits(found.colors, found.labels, found.count)
            split = next((s for s in splits if found._stands_apart(s, wanted, plain)), None)
            if split is None:
                break
            labels = np.where(split.smaller_part(colors, found.labels), found.count, found.labels)
            model = ColorModel.fit(found.colors, labels, found.count + 1, found.model.strength)
            row = found.rows[split.host] if plain else ANYWHERE
            more = replace(found, model=model, rows=np.append(found.rows, row), labels=labels)
            more = more._settle(T.em)
            if more.count <= found.count:
                break
            found = more
        return found

    def completed(self, count: int) -> "PixelClasses":
        """Halve the classes whose colours scatter most, until there are `count` or none does."""
        found = self
        for _ in range(2 * (count - self.count)):
            colors, labels = found.colors[:, : len(found.labels)], found.labels
            sizes = np.bincount(labels)
            offsets = colors - np.stack([np.bincount(labels, c) / sizes for c in colors])[:, labels]
            scatter = np.stack([np.bincount(labels, plane * plane) for plane in offsets])
            if found.count >= count or scatter.max() < 1e-6:
                break
            plane, host = divmod(int(scatter.argmax()), found.count)
            twins = np.append(np.arange(found.count), host)
            model = found.model.take(twins)
            for index, side in ((host, offsets[plane] <= 0), (-1, offsets[plane] > 0)):
                model.means[index] = colors[:, side & (labels == host)].mean(axis=1)
            found = replace(found, model=model, rows=found.rows[twins])._settle(1)
        return found

    def _stands_apart(self, split: Split, wanted: bool, plain: bool) -> bool:
        if plain:
            return split.separation > (T.dplainw if wanted else T.dplain)
        rare = split.share < T.rare and (wanted or split.plane > 0)
        if not rare or split.separation < (T.dwant if wanted else T.dauto):
            return False
        mean = self.colors[:, : len(self.labels)][:, split.smaller_part(self.colors, self.labels)].mean(axis=1)
        distances = np.square((mean - self.model.means) / self.model.deviations).sum(axis=1)
        distances[split.host] = np.inf
        return bool(distances.min() > T.dother**2)

    def _settle(self, rounds: int) -> "PixelClasses":
        """Assign the pixels and refit the colours in turn. A class that wins none is dropped."""
        model, rows, labels = self.model, self.rows, self.labels
        for turn in range(rounds):
            if turn:
                model = ColorModel.fit(self.colors, labels, len(rows), model.strength)
            best = winners(model.add_to(self.scores[rows], self.colors))
            labels = best[: len(labels)].astype(np.intp)
            present = np.flatnonzero(np.bincount(labels))
            if len(present) < len(rows):
                model, rows, labels = model.take(present), rows[present], present.searchsorted(labels)
        return replace(self, model=model, rows=rows, labels=labels)
