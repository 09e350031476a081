"""Write PNG files fast: one fixed filter and libdeflate, where Pillow tries five on every row."""

import struct
from collections.abc import Mapping

import imagecodecs
import numpy as np

from mottle.core.image import PixelSize
from mottle.core.units import in_micrometres
from mottle.io.source import SOFTWARE

_GREY, _RGB, _PALETTE, _RGBA = 0, 2, 3, 6
_UP_FILTER = 2
_LONGEST_CHUNK = 1 << 30


def encode_png(
    pixels: np.ndarray,
    *,
    palette: np.ndarray | None = None,
    pixel_size: PixelSize | None = None,
    notes: Mapping[str, str] | None = None,
) -> bytes:
    """A PNG of uint8 grey, RGB or RGBA pixels, or of indices into an (N, 3) `palette`."""
    height, width, channels = np.atleast_3d(pixels).shape
    rows = pixels.reshape(height, -1)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0] = _UP_FILTER
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    data = imagecodecs.deflate_encode(filtered.data, level=1)  # type: ignore[arg-type]

    kind = {1: _GREY, 3: _RGB, 4: _RGBA}[channels] if palette is None else _PALETTE
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, kind, 0, 0, 0))]
    if palette is not None:
        chunks.append((b"PLTE", palette.tobytes()))
    if size := in_micrometres(pixel_size):
        per_metre = round(1e6 / size.x), round(1e6 / size.y)
        if min(per_metre) >= 1000 and max(per_metre) < 2**31:  # Coarser ones would round badly.
            chunks.append((b"pHYs", struct.pack(">IIB", *per_metre, 1)))
    chunks.append((b"tEXt", f"Software\0{SOFTWARE}".encode()))
    chunks += [(b"iTXt", f"{key}\0\0\0\0\0{text}".encode()) for key, text in (notes or {}).items()]
    starts = range(0, len(data), _LONGEST_CHUNK)
    chunks += [(b"IDAT", bytes(data[start : start + _LONGEST_CHUNK])) for start in starts]
    return b"".join(
        [b"\x89PNG\r\n\x1a\n", *(_chunk(*each) for each in chunks), _chunk(b"IEND", b"")]
    )


def _chunk(name: bytes, content: bytes) -> bytes:
    body = name + content
    return (
        struct.pack(">I", len(content)) + body + struct.pack(">I", imagecodecs.deflate_crc32(body))
    )
