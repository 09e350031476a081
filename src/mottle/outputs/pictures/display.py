"""Show any image, and its embedding, as 8-bit RGB."""

import numpy as np

from mottle.compute.limits import one_blas_thread
from mottle.core.image import Image
from mottle.core.pixels import sample_pixels, white

# The grey of masked pixels: dark, yet not the black of an image's own shadows.
MASKED = 32
# Percentiles that become black and white when values are stretched.
_ENDS = (0.5, 99.5)
# Pictures that span less of black to white are stretched. Cameras often fill only 12 or 14 of 16
# bits, while an 8-bit picture usually looks as its maker meant it to.
_LEAST_SPAN_8_BIT, _LEAST_SPAN = 0.125, 0.5
# The standard deviation of a detextured picture's channels: more is vivid, but clips more.
_DETEXTURED_CONTRAST = 48
_PRIMARIES = ("red", "green", "blue")


def display_pixels(image: Image) -> np.ndarray:
    """(H, W, 3) uint8. Ordinary pictures are unchanged; measurements get their contrast stretched.

    Two bands show as magenta and green, and three as red, green and blue. More are mixed in order
    from blue to red, as a spectrum is, unless three of them are named for those colours.
    """
    low, high = _black_and_white(image)
    if image.color == "srgb" and image.pixels.dtype == np.uint8 and (low[0], high[0]) == (0, 255):
        picture = image.pixels.repeat(3, axis=2) if len(low) == 1 else image.pixels.copy()
    else:
        picture = _mix(image.pixels, low, high, _band_colors(len(low), image.band_names))
    return hide(picture, image.mask)


@one_blas_thread()
def detextured(
    embedding: np.ndarray,
    picture: np.ndarray,
    mask: np.ndarray | None,
    fit_on: np.ndarray | None = None,
) -> np.ndarray:
    """The first three dimensions as colours, turned so as to be most like `picture`'s.

    One rotation and one scale serve all three, so differences in colour stay true to distances.
    They come from `fit_on`, if given, so that two embeddings in one space share their colours.
    """
    reference = embedding if fit_on is None else fit_on
    points = sample_pixels(reference[..., :3], mask).astype(np.float64)
    colors = sample_pixels(picture, mask).astype(np.float64)
    centre = points.mean(axis=0)
    left, _, right = np.linalg.svd((points - centre).T @ (colors - colors.mean(axis=0)))
    spread = (points - centre).std()
    turn = left @ right * (_DETEXTURED_CONTRAST / spread if spread > 1e-6 else 0)
    shown = embedding[..., :3] @ turn.astype(np.float32)
    shown += ((colors.mean(axis=0) + 128) / 2 - centre @ turn).astype(np.float32)
    return hide(shown.clip(0, 255, out=shown).astype(np.uint8), mask)


def hide(picture: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Paint over the masked pixels, in place."""
    if mask is not None:
        np.copyto(picture, MASKED, where=~mask[..., None])
    return picture


def _black_and_white(image: Image) -> np.ndarray:
    """(2, C). Colour channels share their ends, or hues would shift."""
    sample = sample_pixels(image.pixels, image.mask)
    channels, full = sample.shape[1], white(sample.dtype)
    if len(sample) == 0:
        return np.repeat([[0.0], [full]], channels, axis=1)
    if image.color == "bands":
        return _robust_ends(sample)
    if sample.dtype == np.uint8:
        span = np.ptp(sample)
        natural = span == 0 or span >= _LEAST_SPAN_8_BIT * full
        ends = (0, full) if natural else _robust_ends(sample.reshape(-1, 1))[:, 0]
    else:
        low, high = _robust_ends(sample.reshape(-1, 1))[:, 0]
        natural = low >= 0 and high <= full and not 0 < high - low < _LEAST_SPAN * full
        ends = (0, full) if natural else (low, high)
    return np.repeat(np.array(ends, np.float64)[:, None], channels, axis=1)


def _robust_ends(sample: np.ndarray) -> np.ndarray:
    ordered = np.sort(sample.T, axis=1).astype(np.float64)
    ends = ordered[:, [round(end / 100 * (len(sample) - 1)) for end in _ENDS]].T
    return np.where(ends[0] < ends[1], ends, ordered[:, [0, -1]].T)


def _band_colors(count: int, names: tuple[str, ...]) -> np.ndarray:
    """(C, 3): how much each band gives to red, green and blue."""
    if count <= 3:
        return np.array([[[1, 1, 1]], [[1, 0, 1], [0, 1, 0]], np.eye(3)][count - 1])
    weights = np.array([[name.lower() == color for color in _PRIMARIES] for name in names])
    if not (names and weights.any(axis=0).all()):
        weights = np.eye(3)[2 - np.arange(count) * 3 // count]
    return weights / weights.sum(axis=0)


def _mix(pixels: np.ndarray, low: np.ndarray, high: np.ndarray, colors: np.ndarray) -> np.ndarray:
    planes = np.full((3, *pixels.shape[:2]), 0.5, np.float32)
    for band, span in enumerate(np.where(high > low, high - low, 1)):
        with np.errstate(over="ignore", invalid="ignore"):  # Masked values may be anything.
            shade = ((pixels[..., band] - low[band]) * (255 / span)).astype(np.float32)
        np.fmin(np.fmax(shade, 0, out=shade), 255, out=shade)
        for primary in np.flatnonzero(colors[band]):
            planes[primary] += shade * np.float32(colors[band, primary])
    return np.dstack(list(planes.astype(np.uint8)))
