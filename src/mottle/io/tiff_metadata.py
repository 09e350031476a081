"""What a TIFF's tags and its GDAL, OME, ImageJ or instrument metadata say of a series."""

import html
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from mottle.core.errors import MottleError
from mottle.core.image import PixelSize
from mottle.core.units import MICROMETRE, from_density, from_lengths, micrometres
from mottle.io.encoding import RGB, Encoding, Space
from mottle.io.geotags import GDAL_METADATA_TAG, GDAL_NODATA_TAG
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
        nodata=read_nodata(page),
        names=_band_names(series, count),
        bits=int(np.max(page.bitspersample)),
    )


def read_nodata(page: Any) -> float | None:
    """The value that GDAL's tag sets aside for no data."""
    text = page.tags.valueof(GDAL_NODATA_TAG)
    return float(text.replace(",", ".")) if text else None


def read_pixel_size(series: Any) -> PixelSize | None:
    """The size of a pixel of a series that is not a map."""
    page, file = series.keyframe, series.parent
    if series.kind == "ome" and "PhysicalSizeX" in (pixels := _ome_pixels(series).attrib):
        y, x = (
            from_lengths(side, side, pixels.get(f"PhysicalSize{axis}Unit", MICROMETRE))
            for axis in "YX"
            for side in [float(pixels.get(f"PhysicalSize{axis}", pixels["PhysicalSizeX"]))]
        )
        return y and x and PixelSize(y.y, x.x, MICROMETRE)
    if page.is_svs and (found := re.search(r"\|MPP *= *([\d.]+)", page.description)):
        return from_lengths(float(found[1]), float(found[1]), MICROMETRE)
    if page.is_fei and "PixelWidth" in (scan := file.fei_metadata.get("Scan", {})):
        return from_lengths(scan["PixelHeight"], scan["PixelWidth"], "m")
    if page.is_sem and (entry := file.sem_metadata.get("ap_image_pixel_size")):
        return from_lengths(entry[1], entry[1], entry[-1])
    unit = getattr(page.resolutionunit, "name", "").lower()
    y_unit = unit
    if file.is_imagej and "unit" in file.imagej_metadata:
        unit = str(file.imagej_metadata["unit"])
        y_unit = str(file.imagej_metadata.get("yunit", unit))
    fractions = [page.tags.valueof(name, (0, 1)) for name in ("YResolution", "XResolution")]
    down, across = (fraction[0] / (fraction[1] or np.inf) for fraction in fractions)
    down *= (micrometres(unit) or 1) / (micrometres(y_unit) or 1)
    return from_density(down, across, unit)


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
    elif text := series.keyframe.tags.valueof(GDAL_METADATA_TAG):
        items = ElementTree.fromstring(text)
        for role in ("colorinterp", "description"):
            for item in items.iterfind(f"Item[@role='{role}'][@sample]"):
                if item.text and (role == "description" or item.text.lower() in RGB):
                    names[int(item.attrib["sample"])] = html.unescape(item.text)
    return tuple(names.get(at, f"band {at + 1}") for at in range(count)) if names else ()


def _ome_pixels(series: Any) -> ElementTree.Element:
    found = ElementTree.fromstring(series.parent.ome_metadata).findall("{*}Image/{*}Pixels")
    return found[next(at for at, each in enumerate(series.parent.series) if each is series)]
