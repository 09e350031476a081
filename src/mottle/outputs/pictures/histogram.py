"""Draw the size distribution of objects."""

from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from mottle.core.units import MICROMETRE
from mottle.core.words import counted
from mottle.measure.sizes import read_sizes, size_summary, weights_of

_WIDTH, _HEIGHT, _FONT_SIZE = 560, 420, 15
_LEFT, _TOP, _RIGHT, _BOTTOM = 64, 64, _WIDTH - 24, _HEIGHT - 60
_INK, _GRID, _BARS, _MARKS = "#222", "#e4e4e4", "#4a90c4", "#c8501e"
# Diameters that span more than this factor get a logarithmic axis.
_MOST_LINEAR_SPAN = 30
_UNIT_WORDS = {MICROMETRE: "micrometres", "pixel": "pixels"}  # Pillow's font has no µ.


def size_histogram(table: Any) -> np.ndarray:
    """A picture of the objects' equivalent diameters, by number and by area.

    Parameters
    ----------
    table : dict of columns or DataFrame
        As for `size_summary`.

    Returns
    -------
    (420, 1120, 3) uint8 array
        Two histograms, with D10, D50 and D90 marked.

    Examples
    --------
    >>> import mottle
    >>> mottle.size_histogram({"diameter": [2, 2, 4, 10]}).shape
    (420, 1120, 3)
    """
    (diameters, unit, measure), summary = read_sizes(table), size_summary(table)
    label = f"Equivalent diameter ({_UNIT_WORDS.get(unit, unit)})".removesuffix(" ()")
    panels = [
        _panel(
            f"{counted(len(diameters), 'object')}, by {name}",
            label,
            diameters,
            weights,
            {f"D{share}": summary[f"d{share}{ending}"] for share in (10, 50, 90)},
        )
        for name, ending, weights in (
            ("number", "", np.ones_like(diameters)),
            (measure, f"_{measure}", weights_of(diameters, measure)),
        )
    ]
    return np.hstack(panels)


def _panel(
    title: str, label: str, diameters: np.ndarray, weights: np.ndarray, marks: dict[str, float]
) -> np.ndarray:
    picture = PIL.Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    pen, font = PIL.ImageDraw.Draw(picture), PIL.ImageFont.load_default(_FONT_SIZE)
    middle = (_LEFT + _RIGHT) / 2
    pen.text((middle, 18), title, _INK, font, "mm")
    pen.text((middle, _HEIGHT - 18), label, _INK, font, "mm")
    if len(diameters):
        axis = _Axis(diameters)
        n_bins = int(np.clip(2 * np.sqrt(len(diameters)), 10, 50))
        sums, edges = np.histogram(axis.place(diameters), n_bins, (_LEFT, _RIGHT), weights=weights)
        ticks = _round_steps(100 * sums.max() / sums.sum())
        scale = (_BOTTOM - _TOP) / ticks[-1]
        for tick in ticks:
            pen.line((_LEFT, y := _BOTTOM - tick * scale, _RIGHT, y), _GRID)
            pen.text((_LEFT - 8, y), f"{tick:g}%", _INK, font, "rm")
        for left, right, share in zip(edges, edges[1:], 100 * sums / sums.sum(), strict=False):
            pen.rectangle((left + 1, _BOTTOM - share * scale, right - 1, _BOTTOM), _BARS)
        for tick in axis.ticks:
            pen.line((x := axis.place(tick), _BOTTOM, x, _BOTTOM + 5), _INK)
            pen.text((x, _BOTTOM + 16), f"{tick:g}", _INK, font, "mm")
        for x in map(axis.place, marks.values()):
            pen.line((x, _TOP, x, _BOTTOM), _MARKS, 2)
        told = "     ".join(f"{name} {value:.4g}" for name, value in marks.items())
        pen.text((middle, 42), told, _MARKS, font, "mm")
    pen.line((_LEFT, _BOTTOM, _RIGHT, _BOTTOM), _INK)
    return np.asarray(picture)


class _Axis:
    """Round `ticks` from under the least diameter to over the greatest."""

    def __init__(self, diameters: np.ndarray) -> None:
        least, most = diameters.min(), diameters.max()
        self._is_log = most > _MOST_LINEAR_SPAN * least
        self.ticks = _round_steps(most * 1.001)
        if self._is_log:
            powers = np.arange(np.floor(np.log10(least)), np.log10(most) + 1)
            ticks = np.outer(10**powers, (1, 2, 5)).ravel()
            self.ticks = ticks[
                ticks.searchsorted(least, "right") - 1 : ticks.searchsorted(most) + 1
            ]

    def place(self, values: Any) -> Any:
        """The picture's columns for some diameters."""
        scale = np.log if self._is_log else np.asarray
        return np.interp(scale(values), scale(self.ticks[[0, -1]]), (_LEFT, _RIGHT))


def _round_steps(most: float) -> np.ndarray:
    """From 0 to at least `most`, in at most eight steps of 1, 2 or 5 times a power of ten."""
    steps = 10 ** np.floor(np.log10(most / 8)) * np.array([1, 2, 5, 10])
    step = steps[steps.searchsorted(most / 8)]
    return step * np.arange(np.ceil(most / step) + 1)
