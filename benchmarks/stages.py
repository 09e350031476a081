"""Time the published method, fuzzy c-means and the MDS beside their peers.

python benchmarks/stages.py [paper] [stress] [cmeans] [mds] [--large]

fuzzy-c-means pins NumPy 1 but runs on NumPy 2: `pip install --no-deps fuzzy-c-means`.
"""

import argparse
from functools import partial

import numpy as np
from bsds300 import image_paths, print_header, print_row, timed
from scipy.spatial.distance import cdist, pdist
from sklearn import datasets, manifold

import mottle
from mottle.estimators import LandmarkMDS

N_CLUSTERS = 6
# Points, dimensions and m.
CLUSTERINGS = [
    (10_000, 3, 2.0), (10_000, 3, 1.5), (10_000, 64, 1.5), (150_000, 3, 2.0), (150_000, 3, 1.5),
    (100_000, 16, 2.0), (100_000, 64, 1.5),
]  # fmt: skip
LARGE_CLUSTERINGS = [(1_000_000, 64, 1.5), (10_000_000, 3, 2.0)]
# The peers stop when the root of the summed squared changes of all memberships is below this.
PEER_ERROR = 0.005


def photographs(count: int) -> list[np.ndarray]:
    """The first images of val, at full size."""
    return [mottle.read_image(path).pixels for path in image_paths("val")[:count]]


def random_places(image: np.ndarray, count: int) -> np.ndarray:
    """Rows and columns of distinct pixels."""
    pixels = np.random.default_rng(0).choice(image[..., 0].size, count, replace=False)
    return np.stack(np.divmod(pixels, image.shape[1]), axis=1)


def stress(points: np.ndarray, positions: np.ndarray) -> float:
    """Stress-1 over all pairs."""
    wanted = pdist(points)
    return float(np.linalg.norm(pdist(positions) - wanted) / np.linalg.norm(wanted))


def full_mds(points: np.ndarray, dimensions: int) -> np.ndarray:
    """scikit-learn's MDS from its classical start, which is its best."""
    return manifold.MDS(dimensions, init="classical_mds").fit_transform(points.astype(np.float64))


def time_paper() -> None:
    """The whole method, to regions, on full-size images."""
    from skimage.segmentation import felzenszwalb

    jobs = {
        "scikit-image `felzenszwalb(300, 0.8, 500)`": lambda x: felzenszwalb(x, 300, 0.8, 500),
        '`method="paper"`': lambda x: mottle.segment(x, method="paper").regions,
        "the same, `workers=1`": lambda x: mottle.segment(x, method="paper", workers=1).regions,
    }
    images = photographs(20)
    times = np.mean([[timed(partial(job, x), 3)[1] for job in jobs.values()] for x in images], 0)
    print_header("", "ms", "Times as fast")
    for name, each in zip(jobs, times, strict=True):
        print_row([name, f"{each:.1f}", f"{times[0] / each:.1f}"])


def compare_stress() -> None:
    """The method's embedding on 2,000 pixels, beside MDS on just those pixels."""
    stresses = []
    for image in photographs(10):
        places = random_places(image, 2000)
        features = mottle.window_histograms(image, at=places)
        embeddings = [
            mottle.segment(image, method=method).embedding[*places.T]
            for method in (mottle.Paper(), mottle.Paper(fine_steps=0))
        ]
        stresses.append([stress(features, each) for each in (full_mds(features, 3), *embeddings)])
    table = np.array(stresses)
    print_header("", "Stress-1", "Mean ratio")
    names = ("scikit-learn's MDS of those pixels", "The method", "Interpolation only")
    for name, column in zip(names, table.T, strict=True):
        print_row([name, f"{column.mean():.4f}", f"{(column / table[:, 0]).mean():.3f}"])


def objective(points: np.ndarray, centers: np.ndarray, m: float) -> float:
    """Fuzzy c-means' objective, with the best memberships for the centres."""
    return float(((cdist(points, centers) ** (2 / (1 - m))).sum(axis=1) ** (1 - m)).sum())


def time_cmeans(cases: list[tuple[int, int, float]]) -> None:
    """Overlapping Gaussian clusters."""
    import fcmeans
    import skfuzzy

    def scikit_fuzzy(points: np.ndarray, m: float) -> np.ndarray:
        return skfuzzy.cmeans(points.T, N_CLUSTERS, m, PEER_ERROR, 300, seed=0)[0]

    def fuzzy_c_means(points: np.ndarray, m: float) -> np.ndarray:
        model = fcmeans.FCM(n_clusters=N_CLUSTERS, m=m, error=PEER_ERROR, random_state=0)
        model.fit(points)
        return model.centers

    print_header(
        "Points", "Dimensions", "m", "ms", "scikit-fuzzy", "fuzzy-c-means",
        "Times as fast", "Objective, over the peers' best",
    )  # fmt: skip
    for count, dimensions, m in cases:
        points = datasets.make_blobs(
            count, dimensions, centers=N_CLUSTERS, cluster_std=3, random_state=0
        )[0]
        ours, own_time = timed(partial(mottle.fuzzy_cmeans, points, N_CLUSTERS, m=m), 5)
        peers = [timed(partial(peer, points, m)) for peer in (scikit_fuzzy, fuzzy_c_means)]
        least = min(objective(points, centers, m) for centers, _ in peers)
        times = [each for _, each in peers]
        print_row(
            [
                f"{count:,}", dimensions, m, f"{own_time:.1f}", *(f"{each:.0f}" for each in times),
                f"{min(times) / own_time:.0f}", f"{objective(points, ours.centers, m) / least:.5f}",
            ]
        )  # fmt: skip


def time_mds() -> None:
    """The estimator on 5,000 points."""
    image = photographs(1)[0]
    cases = {
        "A photograph's histograms": (
            mottle.window_histograms(image, at=random_places(image, 5000)),
            3,
        ),
        "Ten clusters in 20 dimensions": (
            datasets.make_blobs(5000, 20, centers=10, random_state=0)[0],
            2,
        ),
    }
    print_header("Points", "ms", "scikit-learn", "Times as fast", "Stress, over scikit-learn's")
    for name, (points, dimensions) in cases.items():
        estimator = LandmarkMDS(dimensions, random_state=0)
        ours, own_time = timed(partial(estimator.fit_transform, points), 5)
        theirs, peer_time = timed(partial(full_mds, points, dimensions))
        ratio = stress(points, ours) / stress(points, theirs)
        print_row(
            [
                name,
                f"{own_time:.0f}",
                f"{peer_time:.0f}",
                f"{peer_time / own_time:.0f}",
                f"{ratio:.3f}",
            ]
        )


def main() -> None:
    """Print the tables that were asked for."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help="any of paper, stress, cmeans and mds")
    parser.add_argument("--large", action="store_true", help="cluster up to 10 million points")
    options = parser.parse_args()
    cases = CLUSTERINGS + LARGE_CLUSTERINGS if options.large else CLUSTERINGS
    parts = {
        "paper": time_paper,
        "stress": compare_stress,
        "cmeans": partial(time_cmeans, cases),
        "mds": time_mds,
    }
    for name in options.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
