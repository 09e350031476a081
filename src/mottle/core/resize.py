"""Bring images and labels to a given longest side."""

import numpy as np
import PIL.Image


def fitted_shape(shape: tuple[int, ...], longest: int) -> tuple[int, int]:
    """Rows and columns in the same proportion, the larger being `longest`."""
    scale = longest / max(shape[:2])
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def resize_labels(labels: np.ndarray, longest: int) -> np.ndarray:
    """Resize by nearest neighbour, taking each new pixel's centre."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(labels.shape, fitted_shape(labels.shape, longest), strict=False)
    )
    return labels.take(rows, axis=0).take(columns, axis=1)


def resize_pixels(pixels: np.ndarray, longest: int) -> np.ndarray:
    """Resize (H, W, C) pixels with an anti-aliased bicubic filter, keeping their dtype."""
    size = fitted_shape(pixels.shape, longest)[::-1]
    bands = [
        PIL.Image.fromarray(band.astype(np.float32)).resize(size, PIL.Image.Resampling.BICUBIC)
        for band in np.moveaxis(pixels, 2, 0)
    ]
    resized = np.dstack([np.asarray(band) for band in bands])
    if pixels.dtype.kind != "f":
        resized = np.rint(resized).clip(pixels.min(), pixels.max())
    return resized.astype(pixels.dtype)
