"""The paper's coarse level: a grid of nodes, embedded on all their pairs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.clustering.seeds import choose_seeds
from mottle.compute.packs import padded
from mottle.compute.threads import run_each
from mottle.core.errors import MottleError
from mottle.embedding.placement import place
from mottle.embedding.stress import classical_scaling, distances_between, minimise_stress

MOST_NODES = 1024
MOST_DIMENSIONS = 256
# Nodes that are compared with the fitted ones at a time.
_PIECE = 384
_PLACEMENT_STEPS = 4


def node_places(
    shape: tuple[int, int], mask: np.ndarray | None, stride: int, reach: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, columns and validity (h, w) of the nodes on every `stride`-th pixel.

    The grid goes on for `reach − 1` nodes before the image, which repeats, and `reach` after it.
    A masked node moves to the first valid pixel of its cell, so each such pixel has a node near.
    """
    rows, columns = (
        stride * np.arange(-max(reach - 1, 0), -(-length // stride) + reach) for length in shape
    )
    valid = np.ones((len(rows), len(columns)), bool)
    if mask is None:
        return (
            np.broadcast_to(rows[:, None], valid.shape),
            np.broadcast_to(columns, valid.shape),
            valid,
        )
    for axis, starts in enumerate((rows, columns)):
        mask = mask.take(np.arange(starts[0], starts[-1] + stride) % shape[axis], axis=axis)
    blocks = mask.reshape(len(rows), stride, len(columns), stride).swapaxes(1, 2)
    cells = blocks.reshape(*valid.shape, -1)
    down, right = np.divmod(cells.argmax(axis=2), stride)
    cells.any(axis=2, out=valid)
    return rows[:, None] + down, columns + right, valid


@dataclass(frozen=True, eq=False)
class CoarseEmbedding:
    """Fitted nodes: their features (n, D) and positions (n, d).

    `shares` (n,) is the weight of each in the fine level's stress. Those over 0 are the landmarks.
    """

    features: np.ndarray
    positions: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        dimensions: int,
        n_landmarks: int,
        rng: np.random.Generator,
        reducer: Any = None,
    ) -> "CoarseEmbedding":
        """Embed nodes by conjugate gradient on stress, or by a scikit-learn reducer."""
        # Bins that no node uses add nothing to distances, and break some reducers.
        used = np.ascontiguousarray(features[:, features.any(axis=0)])
        distances = distances_between(used, padded(used.T))
        np.fill_diagonal(distances, 0)
        if reducer is None:
            positions = minimise_stress(distances, classical_scaling(used, dimensions))
        else:
            positions = _reduce(reducer, used, rng)
        return cls(features, positions, _landmark_shares(distances, positions, n_landmarks, rng))

    @property
    def landmarks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The landmarks' features, positions and shares."""
        chosen = np.flatnonzero(self.shares)
        return self.features[chosen], self.positions[chosen], self.shares[chosen]

    def locate(self, features: np.ndarray, refine: bool, workers: int = 1) -> np.ndarray:
        """Positions (n, d) of any nodes: those of the most alike fitted nodes.

        With `refine`, a node that was not fitted is then placed against the landmarks.
        """
        used = self.features.any(axis=0)
        fitted = padded(self.features[:, used].T)
        landmarks, anchors, shares = self.landmarks

        def locate_piece(start: int) -> np.ndarray:
            piece = features[start : start + _PIECE]
            nearest = distances_between(piece[:, used], fitted)[:, : len(self.features)].argmin(1)
            positions = self.positions[nearest]
            new = (piece != self.features[nearest]).any(axis=1)
            if refine and new.any():
                distances = distances_between(landmarks, padded(piece[new].T))[:, : new.sum()]
                positions[new] = place(
                    distances, anchors, positions[new].T, weights=shares, steps=_PLACEMENT_STEPS
                )[0].T
            return positions

        return np.concatenate(run_each(locate_piece, range(0, len(features), _PIECE), workers))


def _reduce(reducer: Any, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A fitted copy's output, at the features' spread, with zeros up to three dimensions."""
    from sklearn.base import clone

    reducer = clone(reducer)
    if reducer.get_params().get("random_state", 0) is None:
        reducer.set_params(random_state=int(rng.integers(2**31)))
    try:
        positions = np.asarray(reducer.fit_transform(features.astype(np.float64)), np.float64)
    except ValueError as error:
        cause = str(error).partition("\n")[0]
        raise MottleError(f"the reducer failed on {len(features)} nodes: {cause}") from error
    if (
        positions.ndim != 2
        or positions.shape[1] > MOST_DIMENSIONS
        or not np.isfinite(positions).all()
    ):
        raise MottleError(
            f"the reducer must give up to {MOST_DIMENSIONS} finite numbers for each node"
        )
    positions = positions - positions.mean(axis=0)
    positions *= np.sqrt(features.var(axis=0).sum() / (positions.var(axis=0).sum() or 1))
    return np.pad(positions, [(0, 0), (0, max(3 - positions.shape[1], 0))]).astype(np.float32, "C")


def _landmark_shares(
    distances: np.ndarray, positions: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Spread landmarks over the nodes, and weigh each by the share of nodes nearest to it."""
    n_nodes = len(positions)
    chosen = choose_seeds(padded(positions.T), padded(np.ones((1, n_nodes))), count, rng)
    owners = chosen[distances[chosen, :n_nodes].argmin(axis=0)]
    return (np.bincount(owners, minlength=n_nodes) / n_nodes).astype(np.float32)
