"""Combine the images' figures: for the set, at its best level (ODS), and at each image's (OIS)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.core.words import counted
from mottle.evaluation.case import LEVEL_METRICS, Scored
from mottle.metrics import BoundaryScores, summarize_boundaries
from mottle.metrics.classes import Confusion, match_classes, score_confusion

_BEST = {"pri": np.argmax, "voi": np.argmin, "covering": np.argmax, "boundary_f": np.argmax}


@dataclass(frozen=True, eq=False)
class Report:
    """The scored images, which all have the same levels, and what those levels are called.

    `matching` gives the true class of each of ours, if the set has one matching.
    """

    images: list[Scored]
    levels: np.ndarray
    matching: dict[int, int] | None = None

    def matched_together(self) -> "Report":
        """With each image's class figures under the matching that is best for the whole set."""
        matching = match_classes(self._confusion())
        images = [
            replace(each, figures=each.figures | vars(score_confusion(each.confusion, matching)))
            for each in self.images
        ]
        return Report(images, self.levels, matching)

    def summary(self) -> dict[str, dict[str, float]]:
        """Rows of figures. As in the Berkeley benchmark, each metric picks its own best levels."""
        rows = {}
        if self.images[0].figures:
            rows["result"] = self._pool_rows([image.figures for image in self.images])
        if self.images[0].levels:
            rows |= {"ods": {}, "ods_level": {}, "ois": {}}
            for name, table in self._by_level().items():
                pooled = self._pool(name, table)
                best = _BEST[name](pooled)
                rows["ods"][name] = float(pooled[best])
                rows["ods_level"][name] = self.levels[best].item()
                own = table[np.arange(len(table)), _BEST[name](table, axis=1)]
                rows["ois"][name] = float(self._pool(name, own))
        if boundaries := self._boundaries():
            rows["result"] |= _boundary_figures(sum(boundaries, BoundaryScores()))
        if self.images[0].boundary_levels:
            found = summarize_boundaries(image.boundary_levels for image in self.images)
            level = np.interp(found.ods_index, range(len(self.levels)), self.levels)
            rows["ods"]["boundary_f"], rows["ois"]["boundary_f"] = found.ods, found.ois
            rows["ods_level"]["boundary_f"] = round(float(level), 3)
        rows["single_class"] = self._pool_rows([image.baseline for image in self.images])
        if self.matching is not None:
            summed = self._confusion()
            as_one: Confusion = Counter()
            for (_, true), count in summed.items():
                as_one[0, true] += count
            rows["result"] |= vars(score_confusion(summed, self.matching))
            rows["single_class"] |= vars(score_confusion(as_one, match_classes(as_one)))
        return rows

    def image_table(self) -> dict[str, np.ndarray]:
        """Columns with a row for each image."""
        figures = [image.figures for image in self.images]
        columns = {
            "image": np.array([image.name for image in self.images]),
            "truths": np.array([image.n_truths for image in self.images]),
            **{name: np.array([row[name] for row in figures]) for name in figures[0]},
        }
        columns |= _boundary_columns(self._boundaries())
        by_level = self._by_level()
        if self.images[0].boundary_levels:
            by_level["boundary_f"] = np.array(
                [[level.f for level in image.boundary_levels] for image in self.images]
            )
        for name, table in by_level.items():
            best = _BEST[name](table, axis=1)
            columns[f"best_{name}"] = table[np.arange(len(table)), best]
            columns[f"best_{name}_level"] = self.levels[best]
        return columns

    def level_table(self) -> dict[str, np.ndarray]:
        """Columns with a row for each level."""
        pooled = {name: self._pool(name, table) for name, table in self._by_level().items()}
        if self.images[0].boundary_levels:
            found = summarize_boundaries(image.boundary_levels for image in self.images)
            pooled |= _boundary_columns(found.curve)
        return {"level": self.levels, **pooled}

    def _boundaries(self) -> list[BoundaryScores]:
        return [image.boundary for image in self.images if image.boundary]

    def _confusion(self) -> Confusion:
        return sum((image.confusion for image in self.images), Counter())

    def _by_level(self) -> dict[str, np.ndarray]:
        names = self.images[0].levels
        return {name: np.array([image.levels[name] for image in self.images]) for name in names}

    def _pool_rows(self, rows: list[dict[str, float]]) -> dict[str, float]:
        return {
            name: float(self._pool(name, np.array([row[name] for row in rows]))) for name in rows[0]
        }

    def _pool(self, name: str, values: np.ndarray) -> np.ndarray:
        weights = [image.weight for image in self.images] if name == "covering" else None
        return np.average(values, axis=0, weights=weights)


def _boundary_figures(scores: BoundaryScores) -> dict[str, float]:
    return {f"boundary_{name}": getattr(scores, name) for name in ("precision", "recall", "f")}


def _boundary_columns(scores: Sequence[BoundaryScores]) -> dict[str, np.ndarray]:
    rows = [_boundary_figures(each) for each in scores]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]} if rows else {}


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
