"""Measure how large a step must be to stop the pooling."""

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

# A step is an edge if it is this share of the embedding's spread,
_EDGE_OF_SPREAD = 0.22
# or more where much of that spread is grain,
_EDGE_OF_GRAIN = 2.2
# or, in a clean image, this many times the median step.
_EDGE_OF_NOISE = 4.0
# A pixel stands out from its region at this many times the spread of colour inside a class,
_OUTLIER_OF_SPREAD = 5.5
# this many times an edge,
_OUTLIER_OF_EDGE = 2.0
# and this many times texture's share of the variance.
_OUTLIER_OF_TEXTURE = 0.6
# That spread is the lower quartile of the steps between pixels that lie 4 strides apart.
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
