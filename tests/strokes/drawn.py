"""Pictures with known classes, and strokes on them."""

import numpy as np
from scipy import ndimage


def phases(levels, seed=0, shape=(192, 224), noise=4, shares=None):
    """Blobs of flat greys or colours, and their numbers from 1."""
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.normal(size=(len(levels), *shape)), (0, 9, 9))
    truth = (fields / fields.std() + np.reshape(shares or [0] * len(levels), (-1, 1, 1))).argmax(0)
    pixels = np.array(levels, float)[truth]
    return (pixels + rng.normal(0, noise, pixels.shape)).clip(0, 255).astype(np.uint8), truth + 1


def strokes_on(truth, count=3, seed=0):
    """Short lines well inside each class."""
    rng, marks = np.random.default_rng(seed), np.zeros(truth.shape, int)
    for number in np.unique(truth[truth > 0]):
        inner = ndimage.binary_erosion(truth == number, np.ones((7, 15)))
        for row, column in rng.choice(np.argwhere(inner), count):
            marks[row, column - 5 : column + 5] = number
    return marks


def right(classes, truth):
    return np.mean(classes == truth)
