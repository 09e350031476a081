"""Choose the contrast that stops edge-aware smoothing, and that at which a pixel is an outlier."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mottle.compute.products import matmul
from mottle.features.grids import flat
from mottle.features.pooling import median_step
from mottle.methods.refined.embedder import Embedder, Projected
from mottle.methods.refined.metric import Metric
from mottle.methods.refined.pairs import Pairs

# The edge threshold as a fraction of the embedding's standard deviation.
_EDGE_OF_SPREAD = 0.22
# Raises that threshold in noisy images: it multiplies the square of the noise's share.
_EDGE_OF_GRAIN = 2.2
# Caps the threshold in clean images, as a multiple of the median difference between neighbours.
_EDGE_OF_NOISE = 4.0
# The outlier threshold is the root sum of squares of three terms. This one multiplies the spread of
# colour within a class.
_OUTLIER_OF_SPREAD = 5.5
# The second term multiplies the edge threshold.
_OUTLIER_OF_EDGE = 2.0
# The third term multiplies texture's share of the variance.
_OUTLIER_OF_TEXTURE = 0.6
# The spread within a class is the lower quartile of differences between pixels 4 strides apart.
_STRIDE = 4


def fit_edges(metric: Metric, images: Sequence[Projected], rng: np.random.Generator) -> Embedder:
    """The metric's embedder, with its `edge` and `outliers` measured on these images."""
    embedder = metric.embedder
    noise = median_step([each.steps for each in images])
    limits = (
        math.hypot(_EDGE_OF_SPREAD, _EDGE_OF_GRAIN * metric.noise**2),
        _EDGE_OF_NOISE * noise + 1e-3,
    )
    edge = math.prod(limits) / math.hypot(*limits)

    sparse = np.s_[..., ::_STRIDE, ::_STRIDE]
    pixels = [(each.view.colors[sparse], each.view.valid[sparse]) for each in images]
    steps = matmul(embedder.color_axes[:, :-1], flat(Pairs.draw(pixels, 4, rng).steps))
    spreads = np.sort(np.abs(steps), axis=1)[:, steps.shape[1] // 4] * math.sqrt(len(steps))
    least = math.hypot(_OUTLIER_OF_EDGE * edge, _OUTLIER_OF_TEXTURE * metric.texture_share)
    outliers = np.hypot(_OUTLIER_OF_SPREAD * spreads, least)
    return replace(embedder, edge=edge, outliers=outliers.astype(np.float32))
