"""Pictures and arrays as `data:` URLs."""

import base64
import io
import zlib

import numpy as np
import PIL.Image

from mottle.io.png import encode_png

_JPEG_QUALITY = 88


def png_url(pixels: np.ndarray, palette: np.ndarray | None = None) -> str:
    """RGB pixels, or indices into a palette, kept exactly."""
    return _url("image/png", encode_png(pixels.astype(np.uint8, copy=False), palette=palette))


def jpeg_url(picture: np.ndarray) -> str:
    """RGB pixels, kept small."""
    file = io.BytesIO()
    PIL.Image.fromarray(picture).save(file, "JPEG", quality=_JPEG_QUALITY)
    return _url("image/jpeg", file.getvalue())


def pack_array(values: np.ndarray, kind: str) -> tuple[str, str]:
    """The kind of a JavaScript array, such as "Uint32", and the URL of its bytes, deflated."""
    content = values.astype(np.dtype(kind.lower()).newbyteorder("<")).tobytes()
    return kind, _url("application/octet-stream", zlib.compress(content, 3))


def _url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
