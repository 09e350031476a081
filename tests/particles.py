"""Pictures and volumes of particles whose sizes are known."""

import numpy as np
from scipy import ndimage


def balls(shape, centres, radii, steps=1):
    """Discs or spheres from 1. Where two overlap, each point goes to the one it lies deeper in."""
    labels, depth = np.zeros(shape, np.int32), np.zeros(shape)
    grid = np.ogrid[tuple(map(slice, shape))]
    steps = np.broadcast_to(steps, len(shape))
    for number, (centre, radius) in enumerate(zip(centres, radii, strict=True), 1):
        gaps = (((own - at) * step) ** 2 for own, at, step in zip(grid, centre, steps, strict=True))
        inward = radius - np.sqrt(sum(gaps))
        labels[inward > depth] = number
        depth = np.maximum(depth, inward)
    return labels


def scattered(shape, count, radii, seed=0, overlap=-0.3):
    """Centres and radii. Two may overlap by this share of their radii, or else keep that gap."""
    rng, centres, sizes = np.random.default_rng(seed), [], []
    for _ in range(100 * count):
        size = rng.uniform(*radii)
        centre = rng.uniform(size + 2, np.subtract(shape, size + 3))
        gaps = np.linalg.norm(np.reshape(centres, (-1, len(shape))) - centre, axis=1)
        if len(sizes) < count and (gaps > (1 - overlap) * np.add(sizes, size)).all():
            centres.append(centre)
            sizes.append(size)
    return centres, sizes


def photograph(labels, noise=6, seed=0):
    """Bright particles on a dark ground, a little blurred within each slice."""
    sigma = [0] * (labels.ndim - 2) + [0.7, 0.7]
    shades = ndimage.gaussian_filter(60 + 110.0 * (labels > 0), sigma)
    return np.random.default_rng(seed).normal(shades, noise).clip(0, 255).astype(np.uint8)


def matched(found, truth):
    """The number of true objects that have a found one with an IoU over 0.5."""
    pairs, shared = np.unique(found.astype(int) << 32 | truth, return_counts=True)
    pairs = np.array([pairs >> 32, pairs & 0xFFFFFFFF])
    areas = np.bincount(found.ravel())[pairs[0]] + np.bincount(truth.ravel())[pairs[1]]
    return int(np.sum(pairs.all(axis=0) & (3 * shared > areas)))
