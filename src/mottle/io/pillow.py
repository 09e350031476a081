"""Read PNG, JPEG, WebP, BMP and GIF files, and PIL images."""

import contextlib
import importlib
import logging
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageFile

from mottle.core.errors import MottleError
from mottle.core.image import check_size
from mottle.core.units import from_density
from mottle.io.encoding import Encoding, Space
from mottle.io.stored import ORIENTATION_TAG, Header, Page, Stored, choose_page
from mottle.io.world import read_world_file

_PLUGINS = {b"\x89PNG": "Png", b"\xff\xd8": "Jpeg", b"RIFF": "WebP", b"BM": "Bmp", b"GIF8": "Gif"}
_SPACES: dict[str, Space] = {"RGB": "rgb", "RGBA": "rgb", "CMYK": "cmyk", "LAB": "cielab"}
_PLAIN_MODES = {
    "YCbCr": "RGB", "HSV": "RGB", "RGBX": "RGB", "RGBa": "RGBA", "La": "LA", "PA": "RGBA",
}  # fmt: skip
_overriding = threading.Lock()

# libpng remarks on valid files (every interlaced one, for a start); its errors are still raised.
logging.getLogger("imagecodecs").addFilter(lambda record: "PNG warning" not in record.getMessage())


def read_header(path: Path) -> Header:
    """What a file says before its pixels."""
    with _open(path) as picture:
        return Header(picture.height * picture.width, picture.info.get("Software", ""))


def read_file(path: Path, page: Page) -> Stored:
    """One frame of a file."""
    with _strictly(), _open(path) as picture:
        check_size(picture.height, picture.width, len(picture.getbands()))
        count = getattr(picture, "n_frames", 1)
        if page == "all" and count > 1:
            raise MottleError("only the pages of a TIFF file can be taken as bands")
        picture.seek(0 if page == "all" else choose_page(page, count))
        if picture.format == "PNG" and picture.mode != "P" and count == 1:
            # Pillow would cut 16-bit colour to 8 bits.
            stored = _describe(picture, imagecodecs.png_decode(path.read_bytes()))
        else:
            stored = from_pillow(picture)
    place = read_world_file(path)
    return replace(stored, georeference=place, pixel_size=None, orientation=1) if place else stored


def from_pillow(picture: Any) -> Stored:
    """The current frame of a PIL image."""
    check_size(picture.height, picture.width, len(picture.getbands()))
    picture.load()
    plain = picture.convert(_PLAIN_MODES[picture.mode]) if picture.mode in _PLAIN_MODES else picture
    stored = _describe(plain, np.array(plain))
    if plain.mode == "P":
        ramp = plain.crop((0, 0, 256, 1))
        ramp.frombytes(bytes(range(256)))
        colors = np.array(ramp.convert("RGBA" if plain.has_transparency_data else "RGB"))[0]
        return replace(stored, encoding=replace(stored.encoding, space="palette", palette=colors))
    if "transparency" in plain.info and stored.encoding.alpha is None:
        key = np.array(plain.info["transparency"]).astype(stored.samples.dtype)
        return replace(stored, mask=(stored.samples != key).any(axis=2))
    return stored


@contextlib.contextmanager
def _strictly() -> Iterator[None]:
    """Some libraries tell Pillow, for the whole process, to fill a truncated file with grey."""
    if not (PIL.ImageFile.LOAD_TRUNCATED_IMAGES or _overriding.locked()):
        yield
        return
    with _overriding:
        lenient, PIL.ImageFile.LOAD_TRUNCATED_IMAGES = PIL.ImageFile.LOAD_TRUNCATED_IMAGES, False
        try:
            yield
        finally:
            PIL.ImageFile.LOAD_TRUNCATED_IMAGES = lenient


def _open(path: Path) -> Any:
    """Open with the format's own plugin.

    `PIL.Image.open` would add a size limit of its own, and count a camera's previews as frames.
    """
    with path.open("rb") as file:
        start = file.read(4)
    for signature, name in _PLUGINS.items():
        if start.startswith(signature):
            plugin = importlib.import_module(f"PIL.{name}ImagePlugin")
            return getattr(plugin, f"{name}ImageFile")(path)
    raise MottleError("not a PNG, JPEG, TIFF, WebP, BMP or GIF image, or a damaged one")


def _describe(picture: Any, samples: np.ndarray) -> Stored:
    samples = np.atleast_3d(samples)
    count = samples.shape[2]
    space = _SPACES[picture.mode] if count > 2 else "grey"
    alpha = count - 1 if count in (2, 4) and space != "cmyk" else None
    across, down = picture.info.get("dpi", (0, 0))
    return Stored(
        samples,
        Encoding(space, alpha, profile=picture.info.get("icc_profile")),
        # The PNG plugin's own `getexif` would decode all the pixels again.
        orientation=PIL.Image.Image.getexif(picture).get(ORIENTATION_TAG, 1),
        pixel_size=from_density(float(down), float(across), "inch"),
        software=picture.info.get("Software", ""),
        lossy=picture.format in ("JPEG", "MPO"),
    )
