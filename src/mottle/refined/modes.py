"""Find colours that stand apart inside a class: pores, vessels or nuclei too small for a window."""

from dataclasses import dataclass

import numpy as np

from mottle.refined._t import T

_BINS = 48
_LEAST_PIXELS = 6


@dataclass(frozen=True, eq=False)
class Split:
    """A threshold on one plane that parts a class's pixels.

    `separation` is the distance between the parts in their standard deviations: 2.7 for the
    halves of a Gaussian, and 3.5 for those of a ramp. `moved` (n,) marks the smaller part.
    """

    host: int
    plane: int
    separation: float
    share: float
    moved: np.ndarray


def best_splits(colors: np.ndarray, labels: np.ndarray) -> list[Split]:
    """For pixels (P, n) in classes (−1 for none), each class's best split, the clearest first."""
    count, planes = int(labels.max()) + 1, np.arange(len(colors))[:, None]
    low, high = colors.min(axis=1, keepdims=True), colors.max(axis=1, keepdims=True)
    widths = np.maximum(high - low, 1e-3) / (_BINS - 1)
    bins = ((colors - low) / widths + 0.5).astype(np.intp)
    keys = ((labels + 1) * len(colors) + planes) * _BINS + bins
    counts = np.bincount(keys.ravel(), minlength=(count + 1) * len(colors) * _BINS)
    counts = counts.reshape(count + 1, len(colors), _BINS)[1:]
    below = (counts * np.arange(_BINS) ** np.arange(3.0)[:, None, None, None]).cumsum(axis=3)
    sizes, sums, squares = np.stack([below, below[..., -1:] - below], axis=1)
    means = sums / np.maximum(sizes, 1)
    variances = squares / np.maximum(sizes, 1) - means**2 + (T.msig / widths) ** 2 + 1 / 12
    separations = (means[1] - means[0]) / np.sqrt(variances.mean(axis=0))
    # The threshold is Kittler and Illingworth's, of least error between two Gaussians.
    shares = np.maximum(sizes, 1e-9) / np.maximum(sizes.sum(axis=0), 1)
    errors = (shares * np.log(np.sqrt(variances) / shares)).sum(axis=0)
    whole = 0.5 * np.log(variances[0, ..., -1:])
    gains = np.maximum(whole - errors, 0)
    between = shares[0] * shares[1] * ((means[1] - means[0]) * widths) ** 2
    between /= between.max() + 1e-9
    heights = counts + 2.0
    heights[..., 1:] += counts[..., :-1]
    heights[..., :-1] += counts[..., 1:]
    peaks = np.minimum(
        np.maximum.accumulate(heights, axis=2), np.maximum.accumulate(heights[..., ::-1], axis=2)[..., ::-1]
    )
    dips = heights < T.valley * peaks
    merits = (gains * (separations > T.mleast) * dips + 1e-3 * between) * (sizes.min(axis=0) >= _LEAST_PIXELS)
    splits = []
    for host, merit in enumerate(merits):
        plane, edge = divmod(int(merit.argmax()), _BINS)
        if merit[plane, edge] > 0:
            lower = shares[0, host, plane, edge]
            moved = (labels == host) & ((bins[plane] <= edge) == (lower < 0.5))
            separation = float(separations[host, plane, edge])
            separation = separation if dips[host, plane, edge] else min(separation, T.mleast)
            splits.append(Split(host, plane, separation, min(lower, 1 - lower), moved))
    return sorted(splits, key=lambda split: -split.separation)
