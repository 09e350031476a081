"""Classes on real micrographs, slides and scenes, beside two peers: python benchmarks/real.py."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
import PIL.Image
from bsds300 import DATA, print_header, print_row
from scipy import ndimage
from skimage.color import rgb2lab
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

import mottle
from mottle.metrics import score_classes, score_together

# Classes for each image of a batch, under one fit with the given count.
Classify = Callable[[Sequence[mottle.Image], int], list[np.ndarray]]

COUNTS = {
    "superalloy": 2, "isbi_em": 2, "monuseg": 3, "dsb2018": 2, "emps": 2, "sandstone": 4,
    "uhcs": 3, "wsss4luad": 3, "indian_pines": 16, "landsat": 5,
}  # fmt: skip
BATCHES = [name for name in COUNTS if name not in ("emps", "indian_pines", "landsat")]
PEER_BLURS = (0, 1, 2, 4)
SEEDS = range(5)


@cache
def load(name: str) -> tuple[list[mottle.Image], list[np.ndarray]]:
    """A set's images and truths."""
    images, truths = (sorted(DATA.glob(f"real/{name}/{part}/*")) for part in ("images", "truth"))
    return list(map(mottle.read_image, images)), list(map(mottle.read_labels, truths))


def alone(classify: Classify, name: str) -> float:
    """Mean IoU with a fit and a matching for each image."""
    pairs = zip(*load(name), strict=True)
    scores = [score_classes(classify([i], COUNTS[name])[0], truth, ignore=0) for i, truth in pairs]
    return float(np.mean([each.mean_iou for each in scores]))


def together(classify: Classify, name: str) -> float:
    """Mean IoU with one fit and one matching for the set."""
    images, truths = load(name)
    return score_together(classify(images, COUNTS[name]), truths, ignore=0).mean_iou


def by_mottle(images: Sequence[mottle.Image], count: int, rng: int = 0) -> list[np.ndarray]:
    """The default method."""
    model = mottle.fit(images, count, rng=rng)
    return [model.segment(image).classes for image in images]


def one_class(images: Sequence[mottle.Image], _: int) -> list[np.ndarray]:
    """What no segmentation scores."""
    return [np.ones(image.shape, int) for image in images]


def by_peer(
    cluster: Callable, sigma: float, standardize: bool, images: Sequence[mottle.Image], count: int
) -> list[np.ndarray]:
    """Cluster blurred Lab, grey or principal components, standardized in each image or not."""
    points = []
    for image in images:
        values = rgb2lab(image.pixels) if image.pixels.shape[2] == 3 else image.pixels
        values = ndimage.gaussian_filter(values.astype(np.float32), (sigma, sigma, 0))
        values = values.reshape(-1, values.shape[2])
        if image.color == "bands":
            values = PCA(8).fit_transform((values - values.mean(0)) / (values.std(0) + 1e-9))
        if standardize:
            values = (values - np.median(values, axis=0)) / np.linalg.norm(values.std(axis=0))
        points.append(values)
    everything = np.vstack(points)
    predict = cluster(everything[:: len(everything) // 20_000 | 1], count)
    return [predict(own).reshape(i.shape) + 1 for own, i in zip(points, images, strict=True)]


def kmeans(sample: np.ndarray, count: int) -> Callable:
    """The best of four starts."""
    return KMeans(count, n_init=4, random_state=0).fit(sample).predict


def multi_otsu(sample: np.ndarray, count: int) -> Callable:
    """The exact thresholds on the first plane, by dynamic programming, which 16 classes need."""
    sizes, edges = np.histogram(sample[:, 0], 256)
    totals, sums = (np.append(0, each.cumsum()) for each in (sizes, sizes * np.arange(256.0)))
    gains = (sums - sums[:, None]) ** 2 / np.maximum(totals - totals[:, None], 1)
    gains[np.tril_indices(257)] = -np.inf
    best, starts = gains[0], []
    for _ in range(count - 1):
        starts.append((best[:, None] + gains).argmax(axis=0))
        best = (best[:, None] + gains).max(axis=0)
    cuts = [256]
    for start in reversed(starts):
        cuts.append(start[cuts[-1]])
    return lambda points: np.digitize(points[:, 0], edges[cuts[:0:-1]])


def print_protocol(title: str, protocol: Callable, names: Sequence[str]) -> None:
    """Mottle, and each peer at the setting with its best mean."""

    def scores(classify: Classify) -> list[float]:
        return [protocol(classify, name) for name in names]

    seeds = np.array([scores(partial(by_mottle, rng=rng)) for rng in SEEDS])
    columns = {"Mottle": seeds[0], "Its worst seed": seeds.min(axis=0)}
    for label, cluster in (("k-means", kmeans), ("Multi-Otsu", multi_otsu)):
        settings = {
            f"{label}, σ = {sigma}{', standardized' * own}": scores(
                partial(by_peer, cluster, sigma, own)
            )
            for sigma in PEER_BLURS
            for own in range(1 + (protocol is together))
        }
        best = max(settings, key=lambda setting: np.mean(settings[setting]))
        columns[best] = settings[best]
    columns["One class"] = scores(one_class)
    print_header(title, *columns)
    table = np.array(list(columns.values())).T
    for name, row in zip([*names, "**Mean**"], [*table, table.mean(axis=0)], strict=True):
        print_row([name, *(f"{value:.3f}" for value in row)])


def disturbed(pixels: np.ndarray) -> Iterator[tuple[str, np.ndarray, int, tuple]]:
    """Each disturbance's name, pixels and seed, and the index that lines the first result up."""
    yield "Another seed", pixels, 1, np.s_[:, :]
    for name, index in (("One-pixel shift", np.s_[1:, 1:]), ("Flip", np.s_[:, ::-1])):
        yield name, pixels[index], 0, index
    if pixels.dtype == np.uint8:
        file = io.BytesIO()
        PIL.Image.fromarray(pixels.squeeze()).save(file, "JPEG", quality=95)
        yield "JPEG at quality 95", np.atleast_3d(PIL.Image.open(file)), 0, np.s_[:, :]


def steadiness(names: Sequence[str]) -> dict[str, list[tuple[bool, float]]]:
    """With the count left open, whether each trial kept it, and the share of pixels that agree."""
    trials: dict[str, list[tuple[bool, float]]] = {}
    for image in (image for name in names for image in load(name)[0]):
        first = mottle.segment(image.pixels, channel_axis=-1)
        for name, pixels, rng, index in disturbed(image.pixels):
            other = mottle.segment(pixels, channel_axis=-1, rng=rng)
            agreement = score_classes(other.classes, first.classes[index]).accuracy
            same = other.model.n_classes == first.model.n_classes
            trials.setdefault(name, []).append((same, agreement))
    return trials


def print_steadiness() -> None:
    """By disturbance, over all the images."""
    print_header("Disturbance", "Trials", "Count kept", "90% of pixels agree")
    for name, trials in steadiness(list(COUNTS)).items():
        same, agreement = np.transpose(trials)
        print_row([name, len(trials), f"{same.mean():.0%}", f"{np.mean(agreement >= 0.9):.0%}"])


if __name__ == "__main__":
    print_protocol("Alone", alone, list(COUNTS))
    print_protocol("Together", together, BATCHES)
    print_steadiness()
