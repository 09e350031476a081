"""Detect from an image's values which channel is alpha, and which bands are empty."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mottle.core.errors import MottleWarning
from mottle.core.pixels import plain_numbers, white
from mottle.core.windows import probe_windows
from mottle.io.source import Source

# The greatest fraction of local extrema along a row of an alpha channel. Noisy measurements have
# one at about every other pixel, and drawn transparency has almost none.
_MOST_TURNS = 0.1
# A soft brush on a transparent layer may stop just short of full opacity.
_NEARLY_OPAQUE = 0.95


def is_opacity(blocks: Iterable[np.ndarray], *, marked: bool = False, hard: bool = False) -> bool:
    """Whether (H, W) blocks of a channel were drawn as transparency, and not measured.

    A channel that a file has `marked` as alpha need not be opaque anywhere. A `hard` one, as a
    map's is, is partial only along the rim between its opaque and its clear areas.
    """
    blocks = [plain_numbers(block) for block in blocks]
    least, most = (end([end(block) for block in blocks]) for end in (np.min, np.max))
    full = white(blocks[0].dtype)
    if marked and most in (1, 255, 4095):  # GDAL's opacity may have fewer bits than its band.
        full = most
    if not 0 <= least <= most <= full:
        return False
    n_opaque = sum(np.count_nonzero(block == full) for block in blocks)
    n_partial = sum(np.count_nonzero(block) for block in blocks) - n_opaque
    if sum(_count_turns(block, full) for block in blocks) > _MOST_TURNS * (n_partial + n_opaque):
        return False
    if hard:
        n_clear = sum(block.size for block in blocks) - n_opaque - n_partial
        return bool(n_partial <= min(n_opaque, n_clear))
    if marked or least > 0:
        return bool(marked or n_opaque)
    # A drawing has strokes and areas, where a sparse signal has lone pixels.
    n_pairs = sum(
        np.count_nonzero(np.minimum(each[1:], each[:-1]))
        for block in blocks
        for each in (block, block.T)
    )
    return bool(most >= _NEARLY_OPAQUE * full and 2 * n_pairs > n_opaque + n_partial)


def _count_turns(block: np.ndarray, full: float) -> int:
    """Count the local extrema along rows, among values between 0 and `full`."""
    is_partial = (block != 0) & (block != full)
    rises, falls = block[:, 1:] > block[:, :-1], block[:, 1:] < block[:, :-1]
    rows, columns = np.nonzero((rises | falls) & is_partial[:, 1:] & is_partial[:, :-1])
    is_near = (np.diff(rows) == 0) & (np.diff(columns) <= 3)
    return int(np.count_nonzero(np.diff(rises[rows, columns]) & is_near))


def with_alpha_checked(source: Source) -> Source:
    """Test a band that is marked as alpha: GDAL and tifffile mark 8-bit infrared so too."""
    encoding, alpha = source.encoding, source.encoding.alpha
    if alpha is None or encoding.premultiplied or encoding.space not in ("rgb", "grey", "bands"):
        return source
    blocks = (source.load(window).samples[..., alpha] for window in probe_windows(source.shape))
    if is_opacity(blocks, marked=True, hard=source.georeference is not None):
        return source
    encoding = replace(encoding, space="bands", alpha=None)
    overviews = tuple(replace(level, encoding=encoding) for level in source.overviews)
    return replace(source, encoding=encoding, overviews=overviews)


def _may_lack(source: Source) -> bool:
    """Whether a band could be empty: not so for colour channels, or integers with no nodata."""
    encoding = source.encoding
    dtype = np.dtype(getattr(source.samples, "dtype", float))
    return encoding.space == "bands" and (dtype.kind == "f" or not np.isnan(encoding.nodata).all())


def without_empty_bands(source: Source) -> Source:
    """Drop bands that are nodata everywhere, since they would mask every pixel."""
    encoding, count = source.encoding, source.samples.shape[2]
    chosen = np.array(encoding.choose(count, source.bands))
    if len(chosen) == 1 or not _may_lack(source):
        return source
    filled = np.zeros(len(chosen), bool)
    for window in probe_windows(source.shape):
        samples = np.asanyarray(source.load(window).samples)
        has_value = np.ma.filled(np.isfinite(samples) & ~encoding.is_nodata(samples), False)
        filled |= has_value[..., chosen].any(axis=(0, 1))
        if filled.all():
            break
    if filled.all() or not filled.any():
        return source
    names = [encoding.names[at] if encoding.names else f"band {at + 1}" for at in chosen[~filled]]
    message = f"{source.name or 'the image'} has no values in {', '.join(names)}: passed over"
    warnings.warn(message, MottleWarning, stacklevel=2)
    return replace(source, bands=(chosen[filled] + 1).tolist())
