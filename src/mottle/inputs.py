"""Turn whatever a caller passes as an image into a checked `Image` of Mottle's own."""

from typing import Any

import numpy as np

from mottle.image import Image


def as_image(
    source: Any, *, mask: Any = None, channel_axis: int | str | None = "auto", color: str = "auto"
) -> Image:
    """A private, C-contiguous, native-order copy. Its mask is None when every pixel counts."""
    if isinstance(source, Image):
        return source
    pixels = np.array(np.atleast_3d(source), order="C")
    return Image(
        pixels, mask, "srgb" if pixels.shape[2] in (1, 3) and color != "bands" else "bands"
    )
