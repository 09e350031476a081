"""Pixel sizes: in micrometres, or on a map in its own unit."""

import math

from mottle.core.georeference import Georeference
from mottle.core.image import PixelSize

MICROMETRE = "µm"
_MICROMETRES = {
    "pm": 1e-6, "å": 1e-4, "nm": 1e-3, "µm": 1.0, "μm": 1.0, "um": 1.0, "\\u00b5m": 1.0,
    "micron": 1.0, "microns": 1.0, "micrometer": 1.0, "mm": 1e3, "millimeter": 1e3, "cm": 1e4,
    "centimeter": 1e4, "in": 25400.0, "inch": 25400.0, "m": 1e6, "meter": 1e6, "km": 1e9,
    "picometer": 1e-6, "angstrom": 1e-4, "nanometer": 1e-3, "kilometer": 1e9,
    "\\u03bcm": 1.0, "\\u00c5": 1e-4, "\\u212b": 1e-4,  # As ImageJ escapes them.
}  # fmt: skip
_SECONDS = {
    "ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3, "s": 1.0, "sec": 1.0, "second": 1.0,
    "min": 60.0, "minute": 60.0, "h": 3600.0, "hr": 3600.0, "hour": 3600.0, "d": 86400.0,
    "day": 86400.0,
}  # fmt: skip
_MAP_UNITS = {"metre": "m", "foot": "ft", "US survey foot": "ft", "kilometre": "km"}
# Cameras and editors write a density for printing, which says nothing about the subject.
_LEAST_MEASURED_DPI = 1000
_PRINT_DPI = (72, 96, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600)


def micrometres(unit: str) -> float | None:
    """The length of a unit, or None if it is not a length."""
    return _MICROMETRES.get(unit.lower())


def seconds(unit: str) -> float | None:
    """The length of a unit of time, or None if it is not one."""
    return _SECONDS.get(unit.lower())


def from_lengths(y: float, x: float, unit: str) -> PixelSize | None:
    """A pixel's size from its sides, or None if they are not lengths."""
    factor = micrometres(unit)
    if factor is None or not (0 < y < math.inf and 0 < x < math.inf):
        return None
    return PixelSize(float(f"{y * factor:.9g}"), float(f"{x * factor:.9g}"), MICROMETRE)


def from_density(y: float, x: float, unit: str) -> PixelSize | None:
    """A pixel's size from pixels a unit, or None where that is only a density for printing."""
    size = from_lengths(1 / y, 1 / x, unit) if y > 0 and x > 0 else None
    if size is None or unit not in ("inch", "centimeter"):
        return size
    dpi = _MICROMETRES["inch"] / size.x
    if unit == "inch":
        return size if dpi >= _LEAST_MEASURED_DPI else None
    for_print = x == 1 or any(math.isclose(dpi, usual, rel_tol=0.02) for usual in _PRINT_DPI)
    return None if for_print else size


def in_micrometres(size: PixelSize | None) -> PixelSize | None:
    """The same size in micrometres, or None if it is not a length."""
    return size and from_lengths(size.y, size.x, size.unit)


def map_unit(place: Georeference) -> tuple[str, float] | None:
    """The unit that a map is measured in and how many make one of its own, if it names one."""
    name, size = place.unit
    if place.is_geographic:
        return "degree", round(math.degrees(size), 12)
    if name in _MAP_UNITS:
        return _MAP_UNITS[name], 1.0
    return None if name.lower() == "unknown" else ("m", size)


def map_pixel_size(place: Georeference | None) -> PixelSize | None:
    """A pixel's sides in `map_unit`."""
    if place is None or (unit := map_unit(place)) is None:
        return None
    a, b, _, d, e, _ = place.transform
    return PixelSize(math.hypot(b, e) * unit[1], math.hypot(a, d) * unit[1], unit[0])
