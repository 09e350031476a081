"""Images for the tests of tiles."""

import numpy as np

COLORS = np.array([(200, 70, 60), (60, 70, 190), (70, 160, 80), (150, 150, 150)], np.int16)


def patches(height, width, size=90, seed=0):
    """Noisy patches of four kinds, with wavy borders."""
    rng = np.random.default_rng(seed)
    rows, columns = np.ogrid[:height, :width]
    kinds = rng.integers(4, size=(height // size + 3, width // size + 3))
    down = (rows + (size * (1 + np.sin(columns / size * 2) / 3)).astype(int)) // size
    across = (columns + (size * (1 + np.sin(rows / size * 3) / 3)).astype(int)) // size
    kind = kinds[down, across]
    noise = rng.integers(-6, 7, (height, width), np.int16) * np.where(kind == 3, 8, 1)
    return (COLORS[kind] + noise[..., None]).astype(np.uint8)


def ring(height, width):
    """A mask with a hole, which leaves the corners empty."""
    rows, columns = np.ogrid[:height, :width]
    radius = np.hypot(rows / height - 0.5, columns / width - 0.5)
    return (radius > 0.1) & (radius < 0.45)


def seam_ratio(regions, side):
    """How often borders lie on the edges of tiles, against other rows and columns."""
    on, off = [], []
    for labels in (regions, regions.T):
        shares = (labels[1:] != labels[:-1]).mean(axis=1)
        is_seam = np.arange(1, len(labels)) % side == 0
        on, off = [*on, *shares[is_seam]], [*off, *shares[~is_seam]]
    return np.mean(on) / np.mean(off)
