"""Put the alternatives that the paper names in place of its MDS and its fuzzy c-means.

python benchmarks/reducers.py

Every row has the same features, and for each image the class count that the method chose.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from bsds300 import Photograph, figures, load, print_header, print_row, run
from scipy.spatial.distance import cdist
from sklearn import base, cluster, decomposition, manifold, preprocessing
from threadpoolctl import threadpool_limits

import mottle
from mottle.embedding.placement import triangulate
from mottle.embedding.stress import classical_scaling
from mottle.regions.pieces import absorb_small

PAPER = mottle.Paper()
# Neighbours in the graphs of the manifold methods: the best of 10, 30 and 90 on a quarter of train.
NEIGHBOURS = {"LLE": 90, "Isomap": 10, "Laplacian eigenmaps": 90}
SAMPLE = 8192


class TriangulatedMDS(base.TransformerMixin, base.BaseEstimator):
    """De Silva and Tenenbaum's landmark MDS: classical scaling of a few, then triangulation."""

    def fit_transform(self, points: np.ndarray, y: None = None) -> np.ndarray:
        """Three coordinates for each point."""
        landmarks = np.random.default_rng(0).permutation(points)[: PAPER.n_landmarks]
        return triangulate(cdist(landmarks, points), classical_scaling(landmarks, 3)).T


def reducers(neighbours: dict[str, int]) -> dict[str, base.BaseEstimator]:
    """What is fitted on the nodes."""
    return {
        "PCA": decomposition.PCA(3),
        "ICA": decomposition.FastICA(3),
        "Kernel PCA": decomposition.KernelPCA(3, kernel="rbf", gamma=0.1 / PAPER.window**4),
        "LLE": manifold.LocallyLinearEmbedding(
            n_components=3, n_neighbors=neighbours["LLE"], eigen_solver="dense"
        ),
        "Isomap": manifold.Isomap(
            n_components=3, n_neighbors=neighbours["Isomap"], eigen_solver="dense"
        ),
        "Laplacian eigenmaps": manifold.SpectralEmbedding(
            3, n_neighbors=neighbours["Laplacian eigenmaps"]
        ),
        "Classical MDS": manifold.ClassicalMDS(3),
        "Landmark MDS": TriangulatedMDS(),
        "No reduction": preprocessing.FunctionTransformer(),
    }


def with_method(method: mottle.Paper, pixels: np.ndarray, count: int) -> np.ndarray:
    """The regions that `segment` gives."""
    return mottle.segment(pixels, count, method=method, workers=1).regions


def with_k_means(pixels: np.ndarray, count: int) -> np.ndarray:
    """The method's embedding, clustered by scikit-learn's k-means."""
    points = mottle.segment(pixels, 1, method=PAPER, workers=1).embedding.reshape(-1, 3)
    k_means = cluster.KMeans(count, n_init=3, random_state=0).fit(sample_of(points))
    return pieces(k_means.predict(points), pixels)


def on_every_pixel(reducer: base.BaseEstimator, pixels: np.ndarray, count: int) -> np.ndarray:
    """Fuzzy c-means on each pixel's own histogram, through a reducer that needs no nodes."""
    points = mottle.window_histograms(pixels, PAPER)
    points = points[:, points.any(axis=0)]
    points = base.clone(reducer).fit(sample_of(points)).transform(points)
    centers = mottle.fuzzy_cmeans(sample_of(points), count, m=PAPER.m, n_init=3, workers=1).centers
    return pieces(mottle.fuzzy_memberships(points, centers, workers=1).argmax(axis=1), pixels)


def sample_of(points: np.ndarray) -> np.ndarray:
    """As many points as the method clusters."""
    return points[np.random.default_rng(0).integers(len(points), size=SAMPLE)]


def pieces(labels: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The regions of flat labels that count from 0."""
    least = round(PAPER.min_share * labels.size)
    return absorb_small(labels.reshape(pixels.shape[:2]) + 1, least)[0]


def print_table(
    rows: dict[str, Callable[[np.ndarray, int], np.ndarray]], photographs: list[Photograph]
) -> None:
    """Scores and times, and each row's PRI less the first row's, with its standard error."""
    counts = {each: mottle.fit(each.pixels, method=PAPER).n_classes for each in photographs}
    print_header("", "PRI ↑", "VoI ↓", "GCE ↓", "BDE ↓", "PRI, less the method's", "ms")
    first = None
    for name, segment in rows.items():
        scores, time = run(lambda each, own=segment: own(each.pixels, counts[each]), photographs)
        pri = np.array([each.pri for each in scores])
        first = pri if first is None else first
        gain = f"{np.mean(pri - first):+.4f} ± {np.std(pri - first) / len(pri) ** 0.5:.4f}"
        print_row([name, *figures(scores), "" if pri is first else gain, f"{time:.0f}"])


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--split", default="*", help="train or val; by default both")
    options = parser.parse_args()
    threadpool_limits(1)
    warnings.simplefilter("ignore")  # Equal nodes split the graphs of the manifold methods.
    rows = {
        "The method": partial(with_method, PAPER),
        "k-means in place of fuzzy c-means": with_k_means,
        "PCA of every pixel": partial(on_every_pixel, decomposition.PCA(3)),
        "No reduction, every pixel": partial(on_every_pixel, preprocessing.FunctionTransformer()),
        "The MDS, interpolated": partial(with_method, mottle.Paper(fine_steps=0)),
    }
    for name, reducer in reducers(NEIGHBOURS).items():
        rows[f"{name}, interpolated"] = partial(with_method, mottle.Paper(reducer=reducer))
    print_table(rows, load(options.split))


if __name__ == "__main__":
    main()
