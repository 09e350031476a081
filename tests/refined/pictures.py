"""Small drawn images whose classes are known."""

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from mottle.metrics import score_classes


def accuracy(classes, truth):
    return score_classes(classes, np.asarray(truth, int)).accuracy


def worst_iou(classes, truth):
    """That of the worst true class, under the best one-to-one matching."""
    table = contingency_matrix(np.ravel(truth), np.ravel(classes))
    table = np.pad(table, ((0, 0), (0, len(table))))
    rows, columns = linear_sum_assignment(table, maximize=True)
    shared = table[rows, columns]
    return np.min(shared / (table.sum(axis=1)[rows] + table.sum(axis=0)[columns] - shared))


def field(side, size, seed):
    """Smooth heights of variance 1."""
    heights = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), size)
    return (heights - heights.mean()) / heights.std()


def noisy(values, deviation=4, seed=0):
    noise = np.random.default_rng(seed).normal(0, deviation, np.shape(values))
    return np.clip(values + noise, 0, 255).astype(np.uint8)


def texture(kind, side):
    """A pattern of mean 0 and variance 1."""
    y, x = np.mgrid[:side, :side]
    noise = np.random.default_rng(1).normal(size=(side, side))
    pattern = {
        "columns": np.sin(x * np.pi / 4),
        "rows": np.sin(y * np.pi / 4),
        "rising": np.sin((x + y) * 0.57),
        "falling": np.sin((x - y) * 0.57),
        "bars": x // 3 % 2,
        "checks": (x // 4 + y // 4) % 2,
        "dots": (x % 10 - 5) ** 2 + (y % 10 - 5) ** 2 < 6,
        "noise": noise,
        "clouds": ndimage.gaussian_filter(noise, 2),
    }[kind].astype(float)
    return (pattern - pattern.mean()) / pattern.std()


def layout(side, count):
    """A disc on a ground, or four quarters."""
    y, x = np.mgrid[:side, :side] - side / 2
    return (np.hypot(y, x) < 0.3 * side) * 1 if count == 2 else (x >= 0) + 2 * (y >= 0)


def patchwork(kinds, side=256):
    """Grey textures of one mean and one contrast, and their truth."""
    truth = layout(side, len(kinds))
    return noisy(128 + 35 * np.choose(truth, [texture(kind, side) for kind in kinds])), truth


def blobs(side, size, share=0.4):
    field = ndimage.gaussian_filter(np.random.default_rng(2).normal(size=(side, side)), size)
    return field < np.quantile(field, share)


def vessels(side, width):
    y, x = np.mgrid[:side, :side]
    return ((y + 20 * np.sin(x / 30)) % 90 < width) | ((x + y // 5) % 140 < width)


def lighting(kind, side):
    y, x = np.mgrid[:side, :side] / side - 0.5
    return 1 + 0.8 * x if kind == "ramp" else 1.25 - 1.3 * (x * x + y * y)
