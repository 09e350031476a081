"""Find a batch's reference exposure, and decide whether its images need correcting to it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.image import Planes
from mottle.features.texture import fit_describer
from mottle.methods.refined.correction import Correction
from mottle.methods.refined.exposure import Exposure, Levels
from mottle.methods.strokes.marks import Points
from mottle.methods.strokes.tones import shift_of

# An image that needs a larger gain probably lacks a phase, and is not corrected.
_MOST_GAIN = 3.0
# Exposures differ if their variance between images is this many times that within one.
_DISTINCT = 2.0
# A shift under this fraction of the contrast at edges is too small to be due to a missing phase.
_SLIGHT = 0.3


class Batch:
    """The fitted `crops`, and `probes`: crops of each source image for estimating its exposure."""

    def __init__(self, crops: Sequence[Planes], probes: Mapping[int, Sequence[Planes]]) -> None:
        self._crops, self._probes = crops, probes
        self.is_lone = len(probes) < 2
        self.plain = Correction(fit_describer(crops))

    @lazy
    def levels(self) -> dict[int, Levels | None]:
        """The exposure levels of each source image."""
        return {at: self.plain.measure(own, grainy=True) for at, own in self._probes.items()}

    @lazy
    def exposure(self) -> Exposure | None:
        """The reference exposure: the median of the images' levels."""
        wholes = [each.whole for each in self.levels.values() if each]
        if not wholes:
            return None
        usual = np.median(wholes, axis=0).astype(np.float32)
        return Exposure(usual, np.ones_like(usual), math.log(_MOST_GAIN), usual[:0])

    def shift(self, marked: Points) -> float:
        """The largest colour shift that correction would cause, or 0 if none should be made."""
        if self.is_lone or not (exposure := self.exposure):
            return 0.0
        return self._shift if self._shift and self._agrees_with(exposure, marked) else 0.0

    @lazy
    def _shift(self) -> float:
        images, exposure = [each for each in self.levels.values() if each], self.exposure
        if len(images) < 2 or not exposure:
            return 0.0
        lines = ((exposure.line(each), each.values) for each in images)
        shift = max((shift_of(line, own) for line, own in lines if line is not None), default=0.0)
        between = np.var([each.whole[0] for each in images], axis=0, ddof=1).sum()
        is_distinct = between > _DISTINCT * np.mean([each.scatter.sum() for each in images])
        if is_distinct and shift < _slight(exposure):
            return shift
        clear = map(self.plain.measure, self._probes.values())
        return shift if Exposure.fit(clear, None, gains=True) else 0.0

    def _agrees_with(self, exposure: Exposure, marked: Points) -> bool:
        """Whether correction keeps a class that is marked in several images as consistent.

        False if no class is marked in two images: they may then differ in content, not exposure.
        """
        sources = np.array([crop.source for crop in self._crops])[marked.crops]
        if len(np.unique(sources)) < 2:
            return True
        values = np.empty((len(self._crops[0].values), len(sources)), np.float32)
        for crop in np.unique(marked.crops):
            own = marked.crops == crop
            values[:, own] = self._crops[crop].values[:, marked.rows[own], marked.columns[own]]
        colors: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
        for number, source in np.unique([marked.numbers, sources], axis=1).T:
            own = (marked.numbers == number) & (sources == source)
            color = self.plain.describer.mix @ values[:, own].mean(axis=1)
            line = exposure.line(self.levels.get(source))
            corrected = color if line is None else color * line[0] + line[1]
            colors.setdefault(number, []).append((color, corrected))
        shared = [np.var(each, axis=0).sum(axis=1) for each in colors.values() if len(each) > 1]
        if not shared:
            return False
        before, after = np.sqrt(np.mean(shared, axis=0))
        return bool(after < before + _slight(exposure))


def _slight(exposure: Exposure) -> float:
    return _SLIGHT * math.exp(exposure.levels[1, 0])
