"""The default method's class accuracy, as Markdown tables: python benchmarks/classes.py."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from bsds300 import DATA, print_header, print_row
from mosaics import mosaics
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage.color import rgb2lab
from sklearn.cluster import KMeans

import mottle
from mottle.metrics import score_classes

Example = tuple[np.ndarray, np.ndarray]

SEEDS = range(5)
# The method's constants were tuned on mosaics of other seeds.
MOSAIC_SEED = 1
PEER_BLURS = (1, 2, 4, 8, 16, 32)
CONFIDENCES = (0.6, 0.7, 0.8, 0.9, 0.97)


def outex() -> list[Example]:
    """The 50 grey mosaics of five textures."""
    truth = mottle.read_labels(DATA / "outex/truth.png")
    return [(mottle.read_image(path).pixels, truth) for path in sorted(DATA.glob("outex/images/*"))]


def aerial() -> list[Example]:
    """The 27 aerial views."""
    images, truths = (sorted(DATA.glob(f"aerial/{part}/*")) for part in ("images", "truth"))
    pairs = zip(images, truths, strict=True)
    return [(mottle.read_image(image).pixels, mottle.read_labels(truth)) for image, truth in pairs]


def large_classes(truth: np.ndarray) -> int:
    """The count that is given for an aerial view: its classes over 5%, and at least 2."""
    return max(2, int(np.sum(np.unique(truth, return_counts=True)[1] > 0.05 * truth.size)))


def mean_scores(labels: Iterable[np.ndarray], examples: list[Example]) -> np.ndarray:
    """Accuracy and mean intersection-over-union, averaged over the examples."""
    scores = [score_classes(each, truth) for each, (_, truth) in zip(labels, examples, strict=True)]
    return np.mean([(each.accuracy, each.mean_iou) for each in scores], axis=0)


def classify(examples: list[Example], count: Callable, rng: int = 0) -> Iterator[np.ndarray]:
    """Each example's classes, with the count that `count` gives for its truth."""
    return (mottle.segment(image, count(truth), rng=rng).classes for image, truth in examples)


def blurred_kmeans(image: np.ndarray, count: int, sigma: float) -> np.ndarray:
    """The peer: k-means on blurred Lab, the best of four starts."""
    points = ndimage.gaussian_filter(rgb2lab(image).astype(np.float32), (sigma, sigma, 0))
    kmeans = KMeans(count, n_init=4, random_state=0).fit(points[::8, ::8].reshape(-1, 3))
    return kmeans.predict(points.reshape(-1, 3)).reshape(image.shape[:2])


def print_sets(textures: list[Example], views: list[Example]) -> None:
    """The figures at the default seed, and their range over seeds."""
    print_header("Set", "Method", "Accuracy", "Mean IoU", "Both, over five seeds")
    for name, examples, count in (
        ("Outex, five classes given", textures, lambda _: 5),
        ("Outex, nothing given", textures, lambda _: None),
        ("Aerial, count given", views, large_classes),
    ):
        runs = np.array([mean_scores(classify(examples, count, rng), examples) for rng in SEEDS])
        spread = "; ".join(f"{each.min():.3f} to {each.max():.3f}" for each in runs.T)
        print_row([name, "Mottle", *(f"{value:.3f}" for value in runs[0]), spread])
    peers = {
        f"k-means on Lab, blurred by σ = {sigma}": mean_scores(
            (blurred_kmeans(image, large_classes(truth), sigma) for image, truth in views), views
        )
        for sigma in PEER_BLURS
    }
    best = {max(peers, key=lambda name: peers[name][column]): None for column in range(2)}
    peers["One class"] = mean_scores((np.ones_like(truth) for _, truth in views), views)
    for name in [*best, "One class"]:
        print_row(["Aerial, count given", name, *(f"{value:.3f}" for value in peers[name]), ""])


def print_mosaics() -> None:
    """Generated mosaics, with the count given and with nothing given."""
    print_header("Textures", "Scale", "Images", "Count given", "Nothing given", "Count within one")
    for name, count, options in (
        ("2 to 12 drawn, grey", 22, {}),
        ("2 to 12 drawn, colour", 22, {"color": True}),
        ("2 to 5 from Outex, grey", 12, {"photographs": DATA}),
        ("2 to 12 photographed, colour", 11, {"color": True, "photographs": DATA}),
    ):
        for scale in (0.5, 1, 2):
            examples = list(mosaics(count, scale=scale, seed=MOSAIC_SEED, **options))
            given = mean_scores(classify(examples, lambda truth: int(truth.max()) + 1), examples)
            chosen = list(classify(examples, lambda _: None))
            pairs = zip(chosen, examples, strict=True)
            near = np.mean(
                [abs(each.max() - 1 - int(truth.max())) <= 1 for each, (_, truth) in pairs]
            )
            unaided = mean_scores(chosen, examples)
            print_row([name, scale, count, f"{given[0]:.3f}", f"{unaided[0]:.3f}", f"{near:.0%}"])


def tally_confidence(examples: list[Example], count: Callable) -> np.ndarray:
    """For each band of confidence, the pixels that are wrong and those that are right."""
    tally = np.zeros((len(CONFIDENCES) + 1, 2))
    for image, truth in examples:
        result = mottle.segment(image, count(truth))
        classes, truth = result.classes.ravel(), np.unique(truth, return_inverse=True)[1].ravel()
        table = np.zeros((classes.max() + 1, truth.max() + 1))
        np.add.at(table, (classes, truth), 1)
        matched = np.zeros(table.shape, np.intp)
        matched[linear_sum_assignment(table, maximize=True)] = 1
        bands = np.digitize(result.confidence.ravel(), CONFIDENCES)
        np.add.at(tally, (bands, matched[classes, truth]), 1)
    return tally


def print_confidence(textures: list[Example], views: list[Example]) -> None:
    """Accuracy by the largest membership, with the count given."""
    tallies = tally_confidence(textures, lambda _: 5), tally_confidence(views, large_classes)
    print_header("Confidence", "Outex: pixels", "Right", "Aerial: pixels", "Right")
    for band, (low, high) in enumerate(zip((0, *CONFIDENCES), (*CONFIDENCES, 1), strict=True)):
        cells = [f"{low} to {high}"]
        for tally in tallies:
            size = tally[band].sum()
            cells += [f"{size / tally.sum():.1%}", f"{tally[band, 1] / max(size, 1):.1%}"]
        print_row(cells)


if __name__ == "__main__":
    sets = outex(), aerial()
    print_sets(*sets)
    print_confidence(*sets)
    print_mosaics()
