"""Combine the images' figures: for the set, at its best level (ODS), and at each image's (OIS)."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from mottle.core.words import counted
from mottle.evaluation.case import LEVEL_METRICS, Scored

_BEST = {"pri": np.argmax, "voi": np.argmin, "covering": np.argmax}


@dataclass(frozen=True, eq=False)
class Report:
    """The scored images, which all have the same levels, and what those levels are called."""

    images: list[Scored]
    levels: np.ndarray

    def summary(self) -> dict[str, dict[str, float]]:
        """Rows of figures. As in the Berkeley benchmark, each metric picks its own best levels."""
        rows = {}
        if self.images[0].figures:
            figures = self._figures()
            rows["result"] = {name: float(self._pool(name, figures[name])) for name in figures}
        if self.images[0].levels:
            rows |= {"ods": {}, "ods_level": {}, "ois": {}}
            for name, table in self._by_level().items():
                pooled = self._pool(name, table)
                best = _BEST[name](pooled)
                rows["ods"][name] = float(pooled[best])
                rows["ods_level"][name] = self.levels[best].item()
                own = table[np.arange(len(table)), _BEST[name](table, axis=1)]
                rows["ois"][name] = float(self._pool(name, own))
        return rows

    def image_table(self) -> dict[str, np.ndarray]:
        """Columns with a row for each image."""
        columns = {
            "image": np.array([image.name for image in self.images]),
            "truths": np.array([image.n_truths for image in self.images]),
            **self._figures(),
        }
        for name, table in self._by_level().items():
            best = _BEST[name](table, axis=1)
            columns[f"best_{name}"] = table[np.arange(len(table)), best]
            columns[f"best_{name}_level"] = self.levels[best]
        return columns

    def level_table(self) -> dict[str, np.ndarray]:
        """Columns with a row for each level."""
        pooled = {name: self._pool(name, table) for name, table in self._by_level().items()}
        return {"level": self.levels, **pooled}

    def _figures(self) -> dict[str, np.ndarray]:
        names = self.images[0].figures
        return {name: np.array([image.figures[name] for image in self.images]) for name in names}

    def _by_level(self) -> dict[str, np.ndarray]:
        names = self.images[0].levels
        return {name: np.array([image.levels[name] for image in self.images]) for name in names}

    def _pool(self, name: str, values: np.ndarray) -> np.ndarray:
        weights = [image.weight for image in self.images] if name == "covering" else None
        return np.average(values, axis=0, weights=weights)


def with_usual_levels(images: list[Scored]) -> tuple[list[Scored], list[str]]:
    """The images with the commonest number of levels, and a line for each of the others."""
    counts = [count_levels(image) for image in images]
    usual = Counter(counts).most_common(1)[0][0] if counts else 0
    kept = [image for image, count in zip(images, counts, strict=True) if count == usual]
    return kept, [
        f"{image.name}: it has {counted(count, 'level')}, where most have {usual}"
        for image, count in zip(images, counts, strict=True)
        if count != usual
    ]


def count_levels(image: Scored) -> int:
    """1 for a flat map."""
    return len(image.levels[LEVEL_METRICS[0]]) if image.levels else 1
