"""What a TIFF's tags and its OME, ImageJ or instrument metadata say of a series."""

import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from mottle.core.errors import MottleError
from mottle.core.image import PixelSize
from mottle.core.units import MICROMETRE, from_density, from_lengths, micrometres, seconds
from mottle.io.encoding import RGB, Encoding, Space
from mottle.io.source import SOFTWARE

_SPACES: dict[int, tuple[Space, int]] = {
    PHOTOMETRIC.MINISBLACK: ("grey", 1),
    PHOTOMETRIC.MINISWHITE: ("inverted", 1),
    PHOTOMETRIC.PALETTE: ("palette", 1),
    PHOTOMETRIC.RGB: ("rgb", 3),
    PHOTOMETRIC.YCBCR: ("rgb", 3),  # The JPEG codecs give RGB.
    PHOTOMETRIC.SEPARATED: ("cmyk", 4),
    PHOTOMETRIC.CIELAB: ("cielab", 3),
    PHOTOMETRIC.ICCLAB: ("icclab", 3),
}
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)


def read_encoding(series: Any, count: int) -> Encoding:
    """The meaning of the `count` samples that each pixel of a tifffile series has."""
    page = series.keyframe
    if page.photometric not in _SPACES:
        raise MottleError(f"its colour space, {page.photometric!r}, is not supported")
    space, expected = _SPACES[page.photometric]
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
        space = "ycbcr"
    extras = page.extrasamples if count == page.samplesperpixel else ()
    opacities = [at for at, kind in enumerate(extras, count - len(extras)) if kind in _ALPHAS]
    alpha = opacities[0] if opacities else None
    # Microscopy software keeps a display table beside measurements; it is not their colour.
    has_table = series.kind in ("imagej", "ome") or page.software == SOFTWARE
    measured = has_table and space in ("palette", "inverted")
    if measured or count - (alpha is not None) != expected:
        space = "bands"
    return Encoding(
        space,
        alpha,
        premultiplied=EXTRASAMPLE.ASSOCALPHA in extras,
        palette=_palette(page.colormap) if space == "palette" else None,
        profile=page.iccprofile,
        names=_band_names(series, count),
        bits=int(np.max(page.bitspersample)),
    )


def read_scanned_rows(series: Any) -> int:
    """The rows above the banner that an electron microscope adds, or else all of them."""
    page, file = series.keyframe, series.parent
    size: Any = ()
    if page.is_fei:
        scan = file.fei_metadata.get("Image", {})
        size = scan.get("ResolutionX", page.imagewidth), scan.get("ResolutionY", page.imagelength)
    elif page.is_sem:
        size = re.findall(r"\d+", str(file.sem_metadata.get("dp_image_store", ("", ""))[1]))
    # Tags that were copied to a resized picture no longer describe it.
    is_current = len(size) == 2 and int(size[0]) == page.imagewidth and int(size[1]) > 0
    return int(size[1]) if is_current else page.imagelength


def read_pixel_size(series: Any) -> PixelSize | None:
    """The size of a pixel of a series that is not a map."""
    page, file = series.keyframe, series.parent
    if series.kind == "ome" and "PhysicalSizeX" in (pixels := _ome_pixels(series).attrib):
        y, x = (
            from_lengths(length, length, pixels.get(f"PhysicalSize{axis}Unit", MICROMETRE))
            for axis in "YX"
            for length in [float(pixels.get(f"PhysicalSize{axis}", pixels["PhysicalSizeX"]))]
        )
        return y and x and PixelSize(y.y, x.x, MICROMETRE)
    if found := re.search(r"\|MPP *= *(\d+)[.,]?(\d*)", page.description):  # A slide's excerpt.
        return from_lengths(side := float(f"{found[1]}.{found[2]}"), side, MICROMETRE)
    if page.is_fei and "PixelWidth" in (scan := file.fei_metadata.get("Scan", {})):
        return from_lengths(scan["PixelHeight"], scan["PixelWidth"], "m")
    if page.is_sem and (entry := file.sem_metadata.get("ap_image_pixel_size")):
        return from_lengths(entry[1], entry[1], entry[-1])
    if page.is_sem and len(entry := file.sem_metadata.get("ap_width", ())) == 3:
        return from_lengths(side := entry[1] / page.imagewidth, side, entry[2])
    unit = getattr(page.resolutionunit, "name", "").lower()
    y_unit = unit
    if file.is_imagej and "unit" in file.imagej_metadata:
        unit = str(file.imagej_metadata["unit"])
        y_unit = str(file.imagej_metadata.get("yunit", unit))
    fractions = [page.tags.valueof(name, (0, 1)) for name in ("YResolution", "XResolution")]
    down, across = (fraction[0] / (fraction[1] or np.inf) for fraction in fractions)
    down *= (micrometres(unit) or 1) / (micrometres(y_unit) or 1)
    return from_density(down, across, unit)


def read_steps(series: Any) -> tuple[float | None, float | None]:
    """The µm between a series' slices, and the seconds between its frames, where it gives them."""
    if series.kind == "ome":
        told = _ome_pixels(series).attrib
        depth = told.get("PhysicalSizeZ"), told.get("PhysicalSizeZUnit", MICROMETRE)
        time = told.get("TimeIncrement"), told.get("TimeIncrementUnit", "s")
    else:
        told = series.parent.imagej_metadata or {}
        # ImageJ leaves out a spacing of 1.
        depth = told.get("spacing", "1"), str(told.get("zunit", told.get("unit", "")))
        time = told.get("finterval"), str(told.get("tunit", "s"))
    return (
        float(depth[0] or 0) * (micrometres(depth[1]) or 0) or None,
        float(time[0] or 0) * (seconds(time[1]) or 0) or None,
    )


def _palette(colormap: np.ndarray) -> np.ndarray:
    """8-bit colours. The standard has 16-bit entries, but some writers store 8-bit ones."""
    return np.ascontiguousarray((colormap >> (8 if colormap.max() > 255 else 0)).T, np.uint8)


def _band_names(series: Any, count: int) -> tuple[str, ...]:
    names: dict[int, str] = {}
    if series.keyframe.photometric == PHOTOMETRIC.RGB and count == series.keyframe.samplesperpixel:
        names = dict(enumerate(RGB))
    if series.kind == "ome":
        channels = _ome_pixels(series).findall("{*}Channel")
        if len(channels) == count:
            # A stain may be called "Red", but that makes no picture of its channels.
            given = [channel.get("Name", "") for channel in channels]
            return tuple(
                f"{name} channel" if name.lower() in RGB else name or f"band {number}"
                for number, name in enumerate(given, 1)
            )
    return tuple(names.get(at, f"band {at + 1}") for at in range(count)) if names else ()


def _ome_pixels(series: Any) -> ElementTree.Element:
    found = ElementTree.fromstring(series.parent.ome_metadata).findall("{*}Image/{*}Pixels")
    return found[next(at for at, each in enumerate(series.parent.series) if each is series)]
