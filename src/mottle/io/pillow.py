"""Read PNG, JPEG, WebP, BMP and GIF files, and PIL images."""

import importlib
import io
import threading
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
from mottle.io.sidecars import has_map_sidecar
from mottle.io.source import (
    EXTENT,
    ORIENTATION_TAG,
    PICTURE_SIGNATURES,
    Header,
    Page,
    Source,
    choose_page,
)

_SPACES: dict[str, Space] = {"RGB": "rgb", "RGBA": "rgb", "CMYK": "cmyk", "LAB": "cielab"}
_PLAIN_MODES = {
    "YCbCr": "RGB", "HSV": "RGB", "RGBX": "RGB", "RGBa": "RGBA", "La": "LA", "PA": "RGBA",
}  # fmt: skip
_RECENT_FRAMES = 16


class _File(io.BufferedReader):
    """A file wrapper that refuses a truncated image, whatever Pillow's global settings.

    Some libraries set `LOAD_TRUNCATED_IMAGES`, under which Pillow fills the missing part with grey.
    """

    is_decoding = False

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        # At the end of a file, Pillow 13 asks for no bytes.
        if self.is_decoding and PIL.ImageFile.LOAD_TRUNCATED_IMAGES and not (data or self.peek(1)):
            raise MottleError("the file is truncated")
        return data


def read_header(path: Path) -> Header:
    """What a file says before its pixels."""
    with path.open("rb") as file, _open(file) as picture:
        notes = (picture.info.get(key, "") for key in ("Software", EXTENT))
        return Header(picture.height * picture.width, *notes)


def open_file(path: Path, page: Page) -> Source:
    """One frame of a file, decoded: these formats cannot be read by window."""
    with _File(io.FileIO(path)) as file, _open(file) as picture:
        check_size(picture.height, picture.width, len(picture.getbands()))
        count = getattr(picture, "n_frames", 1)
        if page == "all" and count > 1:
            raise MottleError("only the pages of a TIFF file can be taken as bands")
        file.is_decoding = True
        picture.seek(0 if page == "all" else choose_page(page, count))
        if picture.format == "PNG" and picture.mode != "P" and count == 1:
            # Pillow would cut 16-bit colour to 8 bits.
            stored = _describe(picture, imagecodecs.png_decode(path.read_bytes()))
        else:
            stored = from_pillow(picture)
    if stored.lossy and _may_end_early(stored.samples, path, "progressive" in picture.info):
        from mottle.io.maps import check_decodes

        check_decodes(path)
    if has_map_sidecar(path):
        from mottle.io.maps import with_map_metadata

        return with_map_metadata(stored, path)
    return stored


class Frames:
    """The frames of an animation. Each may build on the last, so one decoder reads them in turn."""

    def __init__(self, path: Path) -> None:
        self._picture = _open(io.BufferedReader(io.BytesIO(path.read_bytes())))
        self._lock, self._recent = threading.Lock(), dict[int, Source]()

    def __len__(self) -> int:
        return getattr(self._picture, "n_frames", 1)

    def open(self, index: int) -> Source:
        """One frame, in its colours: a GIF has a palette only on its first."""
        with self._lock:
            if index not in self._recent:
                # Threads ask for frames slightly out of order, and seeking back restarts the
                # decoder.
                first = self._picture.tell() if self._picture.tell() <= index else 0
                for at in range(max(first, index - _RECENT_FRAMES + 1), index + 1):
                    self._picture.seek(at)
                    frame = self._picture
                    self._recent[at] = from_pillow(
                        frame.convert("RGBA") if frame.mode == "P" else frame
                    )
                self._recent = {
                    at: self._recent[at] for at in self._recent if 0 <= index - at < _RECENT_FRAMES
                }
            return self._recent[index]


def _may_end_early(samples: np.ndarray, path: Path, is_progressive: bool) -> bool:
    """Whether a JPEG may be truncated, and so is worth checking with GDAL, which is slow to load.

    Pillow hides libjpeg's warning. The signs are an end in middle grey, or a last scan that leaves
    the lowest bits for later.
    """
    if is_progressive:
        scan = path.read_bytes().rpartition(b"\xff\xda")[2]
        if int.from_bytes(scan[: int.from_bytes(scan[:2])][-1:]) & 0x0F:
            return True
    return bool(np.isin(samples[-1, -1], (127, 128)).all())


def from_pillow(picture: Any) -> Source:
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
        return replace(stored, mask=(stored.samples != key).any(axis=2, keepdims=True))
    return stored


def _open(file: io.BufferedReader) -> Any:
    """Open with the format's own plugin.

    `PIL.Image.open` would add a size limit of its own, and count a camera's previews as frames.
    """
    start = file.peek(4)
    name = next(name for key, name in PICTURE_SIGNATURES.items() if start.startswith(key))
    return getattr(importlib.import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(file)


def _describe(picture: Any, samples: np.ndarray) -> Source:
    samples = np.atleast_3d(samples)
    count = samples.shape[2]
    space = _SPACES[picture.mode] if count > 2 else "grey"
    alpha = count - 1 if count in (2, 4) and space != "cmyk" else None
    across, down = picture.info.get("dpi", (0, 0))
    return Source(
        samples,
        Encoding(space, alpha, profile=picture.info.get("icc_profile")),
        # The PNG plugin's own `getexif` would decode all the pixels again.
        orientation=PIL.Image.Image.getexif(picture).get(ORIENTATION_TAG, 1),
        pixel_size=from_density(float(down), float(across), "inch"),
        software=picture.info.get("Software", ""),
        lossy=picture.format in ("JPEG", "MPO"),
    )
