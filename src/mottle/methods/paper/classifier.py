"""What the published method fits, and how it is applied to an image."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from mottle.clustering.sweep import memberships_of
from mottle.compute.lazy import lazy
from mottle.compute.packs import padded
from mottle.compute.threads import run_each
from mottle.core.errors import MottleError
from mottle.core.image import Planes
from mottle.core.state import State, up_to
from mottle.embedding.coarse import MOST_DIMENSIONS, MOST_NODES, CoarseEmbedding, node_places
from mottle.embedding.fine import NodeGrid, embed_pixels
from mottle.features.grids import winners
from mottle.features.window_histograms import HistogramBins

MOST_LEVEL = 7
MOST_REACH = 8
MOST_STEPS = 100
# Numbers in the nodes' features that are held at a time.
_GRID_VALUES = 1 << 22
# Pixels whose memberships one thread holds at a time.
_PIECE = 1 << 15


@dataclass(frozen=True, eq=False)
class Embedder:
    """The fitted map from an image to its detextured image: steps 1 to 4 of the method."""

    bins: HistogramBins
    coarse: CoarseEmbedding
    level: int
    reach: int
    filtering: float
    fine_steps: int

    @property
    def stride(self) -> int:
        """Pixels from one node to the next."""
        return 2**self.level

    def grids(self, codes: np.ndarray, mask: np.ndarray | None, workers: int) -> Iterator[NodeGrid]:
        """Step 2: an image's nodes with their positions, for one band of rows after another."""
        stride, height = self.stride, codes.shape[1]
        rows, columns, valid = node_places(codes.shape[1:], mask, stride, self.reach)
        step = _GRID_VALUES // (valid.shape[1] * self.bins.size) + 1
        for first in range(0, math.ceil(height / stride), step):
            band = slice(first, first + step + 2 * self.reach - 1)
            features = self.bins.histograms(codes, rows[band], columns[band])
            positions = self.coarse.locate(features, self.fine_steps > 0, workers)
            shape = (*valid[band].shape, -1)
            pixel_rows = range(height)[first * stride : (first + step) * stride]
            yield NodeGrid(
                features.reshape(shape), positions.reshape(shape), valid[band],
                stride, self.reach, pixel_rows,
            )  # fmt: skip

    def embed(self, codes: np.ndarray, mask: np.ndarray | None, workers: int) -> "Embedded":
        """Steps 2 to 4, for the codes that `bins` gave."""
        out = np.empty((self.coarse.positions.shape[1] + 1, *codes.shape[1:]), np.float32)
        coarse, inside = [], slice(self.reach - 1, -self.reach)
        for grid in self.grids(codes, mask, workers):
            embed_pixels(
                codes, self.bins.window, grid, self.coarse.landmarks,
                self.filtering, self.fine_steps, out, workers,
            )  # fmt: skip
            coarse.append((grid.positions * grid.valid[..., None])[inside, inside])
        if mask is not None:
            np.copyto(out, 0, where=~mask)
        return Embedded(np.concatenate(coarse), out[:-1], out[-1])


@dataclass(frozen=True, eq=False)
class Embedded:
    """Positions of nodes (h, w, d) and pixels (d, H, W), and pixels' distances to a landmark."""

    coarse: np.ndarray
    positions: np.ndarray
    strangeness: np.ndarray


@dataclass(frozen=True, eq=False)
class PaperClassifier:
    """An embedding, and class centres (K, d) in it, the largest class first.

    `usual_distance` is how far from the nearest landmark nearly all fitted pixels were.
    """

    recipe: ClassVar[str] = "paper"
    embedder: Embedder
    centers: np.ndarray
    m: float
    usual_distance: float

    def to_state(self) -> dict[str, Any]:
        """The named values that a model file stores."""
        embedder, bins, nodes = self.embedder, self.embedder.bins, self.embedder.coarse
        return {
            "bins.window": bins.window,
            "bins.color_bins": bins.color_bins,
            "bins.gradient_bins": bins.gradient_bins,
            "bins.gradient_max": bins.gradient_max,
            "bins.color": bins.color,
            "bins.n_planes": bins.n_planes,
            "nodes.features": nodes.features,
            "nodes.positions": nodes.positions,
            "nodes.shares": nodes.shares,
            "level": embedder.level,
            "reach": embedder.reach,
            "filtering": embedder.filtering,
            "fine_steps": embedder.fine_steps,
            "centers": self.centers,
            "m": self.m,
            "usual_distance": self.usual_distance,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The classifier whose `to_state` gave these values."""
        bins = HistogramBins(
            state.whole("bins.window"),
            state.whole("bins.color_bins"),
            state.whole("bins.gradient_bins"),
            state.number("bins.gradient_max"),
            state.choice("bins.color", "srgb", "bands"),
            state.whole("bins.n_planes"),
        )
        shares = state.array("nodes.shares", up_to(MOST_NODES), least=0)
        if abs(shares.sum() - 1) > 1e-3:
            raise MottleError("nodes.shares must sum to 1")
        positions = state.array("nodes.positions", len(shares), range(3, MOST_DIMENSIONS + 1))
        features = state.array("nodes.features", len(shares), bins.size)
        embedder = Embedder(
            bins,
            CoarseEmbedding(features, positions, shares),
            state.whole("level", least=0, most=MOST_LEVEL),
            state.whole("reach", most=MOST_REACH),
            state.number("filtering", least=1e-6, most=1e15),
            state.whole("fine_steps", least=0, most=MOST_STEPS),
        )
        return cls(
            embedder,
            state.array("centers", up_to(255), positions.shape[1]),
            state.number("m", above=1),
            state.number("usual_distance", least=1e-3, most=1e15),
        )

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.centers)

    @property
    def window(self) -> int:
        """The side of the histograms' window, in pixels."""
        return self.embedder.bins.window

    @property
    def halo(self) -> int:
        """The distance to the farthest node, plus its shift under a mask, window and gradient."""
        return (self.embedder.reach + 1) * self.embedder.stride + self.window // 2 + 1

    @property
    def alignment(self) -> int:
        """The nodes' stride."""
        return self.embedder.stride

    def adapted(self, probes: Iterable[Planes]) -> Self:
        """Return itself: this classifier does not correct exposure."""
        return self

    def apply(self, planes: Planes, workers: int) -> "PaperMaps":
        """Classify an image."""
        return PaperMaps(self, planes, workers)


class PaperMaps:
    """The `ClassMaps` of the published method, and its `coarse_embedding`."""

    def __init__(
        self,
        classifier: PaperClassifier,
        planes: Planes,
        workers: int,
        embedded: Embedded | None = None,
    ) -> None:
        self._classifier = classifier
        self._planes = planes
        self._workers = workers
        self._known = embedded

    @lazy
    def classes(self) -> np.ndarray:
        """(H, W) int32: the argmax of `memberships`, plus 1."""
        classes = np.empty(self._planes.shape, np.int32)
        flat = classes.reshape(-1)

        def classify(piece: slice) -> None:
            shares = self._memberships_of(self._columns[:, piece])
            flat[piece] = winners(padded(shares))[: shares.shape[1]] + 1

        run_each(classify, self._pieces, self._workers)
        return self._masked(classes)

    @lazy
    def memberships(self) -> np.ndarray:
        """(H, W, K) float32, summing to 1."""
        flat = np.empty((self._columns.shape[1], self._classifier.n_classes), np.float32)

        def fill(piece: slice) -> None:
            flat[piece] = self._memberships_of(self._columns[:, piece]).T

        run_each(fill, self._pieces, self._workers)
        return self._masked(flat.reshape(*self._planes.shape, -1))

    @lazy
    def confidence(self) -> np.ndarray:
        """(H, W) float32: the largest membership."""
        return self.memberships.max(axis=2)

    @lazy
    def embedding(self) -> np.ndarray:
        """(H, W, d) float32: the detextured image, in units of histogram counts."""
        return np.stack(list(self._embedded.positions), axis=2)

    @lazy
    def coarse_embedding(self) -> np.ndarray:
        """(⌈H/stride⌉, ⌈W/stride⌉, d) float32: the nodes' positions, and 0 for masked cells."""
        return self._embedded.coarse.copy()

    @lazy
    def novelty(self) -> np.ndarray:
        """(H, W) float32: over 1 where a pixel is unlike anything in the fit."""
        return self._embedded.strangeness / np.float32(self._classifier.usual_distance)

    @lazy
    def _embedded(self) -> Embedded:
        embedder, planes, workers = self._classifier.embedder, self._planes, self._workers
        return self._known or embedder.embed(
            embedder.bins.encode(planes, workers), planes.mask, workers
        )

    @property
    def _columns(self) -> np.ndarray:
        return self._embedded.positions.reshape(len(self._embedded.positions), -1)

    @property
    def _pieces(self) -> list[slice]:
        return [slice(start, start + _PIECE) for start in range(0, self._columns.shape[1], _PIECE)]

    def _memberships_of(self, columns: np.ndarray) -> np.ndarray:
        return memberships_of(columns, self._classifier.centers, self._classifier.m)

    def _masked(self, values: np.ndarray) -> np.ndarray:
        if self._planes.mask is not None:
            values[~self._planes.mask] = 0
        return values
