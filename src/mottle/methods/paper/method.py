"""The published method's settings, and how it is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mottle.clustering.cmeans import fuzzy_cmeans
from mottle.clustering.seeds import choose_seeds, fill_empty
from mottle.clustering.sweep import converge
from mottle.compute.packs import padded
from mottle.core.errors import MottleError, check_number, check_whole
from mottle.core.image import Planes
from mottle.embedding.coarse import MOST_NODES, CoarseEmbedding
from mottle.embedding.stress import distances_between
from mottle.features.window_histograms import MOST_WINDOW, HistogramBins
from mottle.methods.paper.classifier import (
    MOST_LEVEL,
    MOST_REACH,
    MOST_STEPS,
    Embedded,
    Embedder,
    PaperClassifier,
    PaperMaps,
)
from mottle.methods.paper.samples import fitted_places, sample_features, sample_pixels

# With at most this many distinct nodes, the grid may have missed small objects in a flat image.
_FEW_KINDS = 16
_MISSED_NODES = 128
_MOST_REFITS = 3
# The number of pixels on which fuzzy c-means is fitted.
_SAMPLE_PIXELS = 8192
# The sample grows to at least this many pixels for each class.
_PIXELS_PER_CLASS = 64
# With many classes, one start is as good as another.
_STARTS = 3
# The class count is chosen on this many of the sampled pixels.
_COUNTING_PIXELS = 2048
# The loose tolerance of fuzzy c-means while the count is chosen.
_COUNTING_TOL = 0.02
# The greatest automatic class count.
_MOST_CHOSEN = 16
# The default h, as a share of the window's area squared.
_FILTERING = 0.1
# The share of fitted pixels whose novelty is at most 1.
_USUAL_SHARE = 0.995
# The floor of the distance at which novelty is 1, as a fraction of the window's area. A flat image
# would otherwise give 0.
_LEAST_USUAL = 0.5


@dataclass(frozen=True, kw_only=True)
class Paper:
    """The method of Sivanand and Raj (2013), with the paper's symbol for each setting.

    The paper gives no values but for `level` and `n_components`. The others were tuned on the
    training images of BSDS300.

    Parameters
    ----------
    window : int
        Nw, the side of the histograms' window. `segment`'s own `window` comes before it.
    color_bins : int
        qc, the bins of A and of B; L has one fewer. An even count puts an edge on neutral grey.
    gradient_bins : int
        Ng, the bins of each of the four gradient histograms.
    gradient_max : float
        Gmax, the difference of L (on 0..255) that the gradient bins span.
    level : int
        p: the coarse level takes every 2ᵖ-th pixel. It is lowered for a tiny image.
    reach : int
        Ns: a pixel is interpolated from the square of `2·reach` by `2·reach` nodes around it.
    filtering : float, optional
        h, in squared counts: `w(s,t) ∝ exp(−‖I(s)−I(t)‖²/h)`. By default `0.1·Nw⁴`.
    n_components : int
        The dimensions of the embedding, at least 3.
    n_landmarks : int
        The nodes against which each pixel's stress is measured.
    fine_steps : int
        Steps of conjugate gradient at full resolution. With 0, pixels are only interpolated.
    m : float
        The fuzzifier, over 1.
    tol, max_iter
        ε: fuzzy c-means stops when no membership moves by `tol`, or after `max_iter` iterations.
    class_cost : float
        With no class count given, each class must lower the pixels' mean squared distance to their
        centres by this much, in units of `Nw⁴`. Lower it for more classes.
    min_share : float
        The least area of a region, as a share of the valid pixels, if no `min_size` is given.
    reducer : scikit-learn transformer, optional
        It takes the place of the MDS: a copy is fitted on the nodes, and pixels are interpolated.

    Examples
    --------
    >>> import mottle
    >>> image = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
    >>> mottle.segment(image, 3, method=mottle.Paper(window=5, m=1.5)).embedding.shape
    (40, 60, 3)
    """

    window: int = 5
    color_bins: int = 5
    gradient_bins: int = 10
    gradient_max: float = 200.0
    level: int = 4
    reach: int = 2
    filtering: float | None = None
    n_components: int = 3
    n_landmarks: int = 32
    fine_steps: int = 5
    m: float = 1.5
    tol: float = 1e-3
    max_iter: int = 300
    class_cost: float = 0.05
    min_share: float = 0.0075
    reducer: Any = None
    name: ClassVar[str] = "paper"
    merge: ClassVar[str] = "formula"
    most_window: ClassVar[int] = MOST_WINDOW

    def __post_init__(self) -> None:
        HistogramBins(self.window, self.color_bins, self.gradient_bins, self.gradient_max)
        check_whole("level", self.level, least=0, most=MOST_LEVEL)
        check_whole("reach", self.reach, most=MOST_REACH)
        if self.filtering is not None:
            check_number("filtering", self.filtering, least=1e-6, most=1e15)
        check_whole("n_components", self.n_components, least=3, most=64)
        check_whole("n_landmarks", self.n_landmarks, least=4, most=MOST_NODES)
        check_whole("fine_steps", self.fine_steps, least=0, most=MOST_STEPS)
        check_number("m", self.m, above=1)
        check_number("tol", self.tol, least=0)
        check_whole("max_iter", self.max_iter)
        check_number("class_cost", self.class_cost, least=0)
        check_number("min_share", self.min_share, least=0, most=1)
        methods = (getattr(self.reducer, name, None) for name in ("fit_transform", "get_params"))
        if self.reducer is not None and (isinstance(self.reducer, type) or not all(methods)):
            raise MottleError("reducer must be a scikit-learn transformer, such as PCA(3)")

    def fit(
        self,
        images: Sequence[Planes],
        n_classes: int | None,
        window: int | None,
        rng: np.random.Generator,
        workers: int,
    ) -> tuple[PaperClassifier, PaperMaps]:
        """Histograms, the coarse embedding, the fine one, then fuzzy c-means."""
        bins = self.bins(images[0], window)
        embedder, embedded = self._fit_embedding(bins, images, rng, workers)
        size = max(_SAMPLE_PIXELS, _PIXELS_PER_CLASS * (n_classes or 0))
        points, strangeness = sample_pixels(images, embedded, size, rng)
        count = n_classes or self._choose_count(points / bins.window**2, rng)
        centers = self._fit_centers(points, count, rng)
        if len(np.unique(centers, axis=0)) < count:  # The sample may have missed rare features.
            centers = self._fit_centers(sample_pixels(images, embedded, None, rng)[0], count, rng)
        rank = int(_USUAL_SHARE * len(strangeness))
        usual = max(float(np.partition(strangeness, rank)[rank]), _LEAST_USUAL * bins.window**2)
        classifier = PaperClassifier(embedder, centers, float(self.m), usual)
        return classifier, PaperMaps(classifier, images[0], workers, embedded[0])

    def bins(self, image: Planes, window: int | None = None) -> HistogramBins:
        """The layout of the features of images like this one."""
        return HistogramBins(
            int(window or self.window), self.color_bins, self.gradient_bins, self.gradient_max,
            image.color, len(image.values),
        )  # fmt: skip

    def _fit_embedding(
        self, bins: HistogramBins, images: Sequence[Planes], rng: np.random.Generator, workers: int
    ) -> tuple[Embedder, list[Embedded]]:
        """Steps 1 to 4. Where nodes are nearly all alike, pixels unlike any become nodes too."""
        coded = [(bins.encode(image, workers), image.mask) for image in images]
        filtering = float(self.filtering or _FILTERING * bins.window**4)
        steps = int(self.fine_steps) if self.reducer is None else 0
        level, places = fitted_places(images, self.level)
        features = sample_features(bins, coded, places, MOST_NODES, rng)
        for _ in range(_MOST_REFITS):
            coarse = CoarseEmbedding.fit(
                features, self.n_components, self.n_landmarks, rng, self.reducer
            )
            embedder = Embedder(bins, coarse, level, int(self.reach), filtering, steps)
            embedded = [embedder.embed(codes, mask, workers) for codes, mask in coded]
            if np.count_nonzero(coarse.shares) > min(self.n_landmarks - 1, _FEW_KINDS) or not steps:
                break
            places = [np.nonzero(each.strangeness > bins.window**2 / 100) for each in embedded]
            missed = sample_features(bins, coded, places, _MISSED_NODES, rng)
            if len(missed) == 0:
                break
            features = np.concatenate([np.unique(features, axis=0), missed])
        return embedder, embedded

    def _choose_count(self, points: np.ndarray, rng: np.random.Generator) -> int:
        """The K of least `residual + class_cost·K`. The search ends two counts past the best."""
        points = points[:: -(-len(points) // _COUNTING_PIXELS)]
        columns, weights = padded(points.T), padded(np.ones((1, len(points))))
        seeds = points[choose_seeds(columns, weights, _MOST_CHOSEN, rng)]
        costs: list[float] = []
        for count in range(1, len(seeds) + 1):
            centers = converge(
                columns, weights, seeds[:count], self.m, _COUNTING_TOL, self.max_iter
            )[0]
            gaps = distances_between(centers, columns)[:, : len(points)].min(axis=0)
            costs.append(float(np.square(gaps).mean()) + self.class_cost * count)
            if count - np.argmin(costs) > 2:
                break
        return int(np.argmin(costs)) + 1

    def _fit_centers(self, points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """Centres in order of their classes' sizes, none without a point if there are enough."""
        fitted = fuzzy_cmeans(
            points, count, m=self.m, tol=self.tol, max_iter=self.max_iter,
            n_init=_STARTS if count <= _MOST_CHOSEN else 1, rng=rng, workers=1,
        )  # fmt: skip
        centers, labels = fitted.centers.astype(np.float32), fitted.labels
        fill_empty(points, centers, labels)
        return centers[np.argsort(-np.bincount(labels, minlength=count), kind="stable")]
