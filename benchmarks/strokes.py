"""Classes from strokes, beside ilastik's recipe: python benchmarks/strokes.py [TABLE...].

The tables are own, carried, counts, confidence, rest and speed. Another, convpaint, is printed only
if it is named, and needs napari-convpaint.
"""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

import numpy as np
from bsds300 import DATA, print_header, print_row, timed
from classes import outex
from real import COUNTS, load
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier

import mottle

# From marked images to what gives the classes of an image.
Learn = Callable[[Sequence[mottle.Image], Sequence[np.ndarray]], Callable]

SETS = (
    "superalloy", "isbi_em", "monuseg", "dsb2018", "emps", "sandstone", "uhcs", "wsss4luad", "ebc",
    "indian_pines",
)  # fmt: skip
CARRIED = [name for name in SETS if name not in ("emps", "indian_pines")]
SEEDS = range(3)
STROKE_COUNTS = (1, 3, 10)


@cache
def given_strokes(name: str) -> list[np.ndarray]:
    """Those that come with a set: three in each class."""
    return list(map(mottle.read_labels, sorted(DATA.glob(f"real/{name}/strokes/*"))))


def draw_strokes(truth: np.ndarray, count: int, seed: int, length: int = 60) -> np.ndarray:
    """So many thin, winding lines inside each class that has 0.5% of the image or is alone."""
    rng, marks = np.random.default_rng(seed), np.zeros(truth.shape, int)
    for number in np.unique(truth[truth > 0]):
        if length > 20 and np.mean(truth == number) < 0.005:
            continue
        depth = ndimage.distance_transform_edt(truth == number)
        inner = np.pad(depth >= min(3, np.median(depth[depth > 0])), 1)
        for place in rng.choice(np.argwhere(inner), count).astype(float):
            heading = rng.uniform(0, 2 * np.pi)
            for _ in range(length):
                marks[*np.rint(place - 1).astype(int)] = number
                turns = heading + rng.normal(0, np.linspace(0.2, 3, 12))
                steps = place + np.c_[np.sin(turns), np.cos(turns)]
                if not len(open_ways := np.flatnonzero(inner[*np.rint(steps).astype(int).T])):
                    break
                place, heading = steps[open_ways[0]], turns[open_ways[0]]
    return marks


def mean_iou(classes: Iterable[np.ndarray], truths: Iterable[np.ndarray]) -> float:
    """Over the true classes, on the summed table, with no matching."""
    pairs = [(c[t > 0], t[t > 0]) for c, t in zip(classes, truths, strict=True)]
    ours, true = np.hstack(pairs)
    areas = [(ours == number, true == number) for number in np.unique(true)]
    return float(np.mean([np.sum(a & b) / np.sum(a | b) for a, b in areas]))


def by_mottle(images, strokes, rng: int = 0) -> Callable:
    """`mottle.fit`."""
    model = mottle.fit(images, strokes=strokes, rng=rng)
    return lambda image: model.segment(image).classes


def components(pixels: np.ndarray, count: int) -> np.ndarray:
    """The first principal components of a cube, or any other image as it is."""
    if pixels.shape[2] <= count:
        return pixels
    bands = pixels.reshape(-1, pixels.shape[2]).astype(float)
    return PCA(count).fit_transform(bands / bands.std(axis=0)).reshape(*pixels.shape[:2], -1)


def forest_features(pixels: np.ndarray) -> np.ndarray:
    """ilastik's filters at five scales."""
    return multiscale_basic_features(
        components(pixels, 8), channel_axis=-1, sigma_min=0.7, sigma_max=16, num_sigma=5
    )


def by_forest(images, strokes) -> Callable:
    """100 trees, on all cores."""
    known = {id(image): forest_features(image.pixels) for image in images}
    marked = [features[own > 0] for features, own in zip(known.values(), strokes, strict=True)]
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0)
    forest.fit(np.vstack(marked), np.hstack([own[own > 0] for own in strokes]))

    def classify(image):
        features = known[id(image)] if id(image) in known else forest_features(image.pixels)
        return forest.predict(features.reshape(-1, features.shape[2])).reshape(image.shape)

    return classify


def by_convpaint(name: str, images, strokes) -> Callable:
    """One of Convpaint's standard models. A cube is cut to three principal components."""
    from napari_convpaint import ConvpaintModel

    def channels(image):
        pixels = components(image.pixels, 3)
        return np.moveaxis(pixels, 2, 0) if pixels.shape[2] > 1 else pixels[..., 0]

    model = ConvpaintModel(name)
    mode = {1: "single", 3: "rgb"}.get(images[0].pixels.shape[2], "multi")
    model.set_params(channel_mode=mode)
    model.train(list(map(channels, images)), list(strokes))
    return lambda image: model.segment(channels(image))


def each_alone(learn: Learn, images, truths, strokes) -> float:
    """Each image with its own strokes."""
    cases = zip(images, truths, strokes, strict=True)
    return float(np.mean([mean_iou([learn([i], [s])(i)], [truth]) for i, truth, s in cases]))


def own(learn: Learn, name: str, count: int | None = None) -> float:
    """With the set's strokes, or with `count` new ones in each class."""
    (images, truths), length = load(name), 12 if name == "indian_pines" else 60
    drawn = (draw_strokes(truth, count, seed, length) for seed, truth in enumerate(truths))
    return each_alone(learn, images, truths, drawn if count else given_strokes(name))


def carried(learn: Learn, name: str) -> float:
    """From the first two images to the others."""
    images, truths = load(name)
    return mean_iou(map(learn(images[:2], given_strokes(name)[:2]), images[2:]), truths[2:])


def on_outex(learn: Learn, every: int = 1) -> float:
    """With three strokes in each texture."""
    pixels, truths = zip(*outex()[::every], strict=True)
    truths = [np.searchsorted(np.unique(truth), truth) + 1 for truth in truths]
    strokes = [draw_strokes(truth, 3, seed) for seed, truth in enumerate(truths)]
    return each_alone(learn, list(map(mottle.Image, pixels)), truths, strokes)


def print_scores(title: str, columns: dict[str, list[float]], names: Sequence[str]) -> None:
    """A row for each set, and their mean."""
    print_header(title, *columns)
    table = np.array(list(columns.values())).T
    for name, row in zip([*names, "**Mean**"], [*table, table.mean(axis=0)], strict=True):
        print_row([name, *(f"{value:.3f}" for value in row)])


def print_protocol(title: str, protocol: Callable, names: Sequence[str]) -> None:
    """Mottle with several seeds, and the forest."""
    seeds = [[protocol(partial(by_mottle, rng=rng), name) for name in names] for rng in SEEDS]
    forest = [protocol(by_forest, name) for name in names]
    columns = {"Mottle": seeds[0], "Its worst seed": np.min(seeds, axis=0), "Forest": forest}
    print_scores(title, columns, names)


def print_own() -> None:
    """The ten sets, and Outex."""
    print_protocol("Own strokes", own, SETS)
    print_row(["Outex", f"{on_outex(by_mottle):.3f}", "", f"{on_outex(by_forest):.3f}"])


def print_convpaint() -> None:
    """Its default model, and its larger one."""
    for title, protocol, names in ("Own strokes", own, SETS), ("Carried", carried, CARRIED):
        models = {model: partial(by_convpaint, model) for model in ("vgg", "vgg-m")}
        columns = {key: [protocol(each, name) for name in names] for key, each in models.items()}
        print_scores(title, columns, names)
    image, marks = load("isbi_em")[0][0], given_strokes("isbi_em")[0]
    learners = by_mottle, partial(by_convpaint, "vgg")
    ours, theirs = (timed(lambda f=f: f([image], [marks])(image), 3)[1] for f in learners)
    print(f"\n512×512: {theirs:.0f} ms, against {ours:.0f} ms for Mottle's fit and segment")


def print_counts() -> None:
    """With fewer and with more strokes."""
    print_header("Strokes in each class", *STROKE_COUNTS)
    for label, learn in ("Mottle", by_mottle), ("Forest", by_forest):
        means = (np.mean([own(learn, name, count) for name in SETS]) for count in STROKE_COUNTS)
        print_row([label, *(f"{mean:.3f}" for mean in means)])


def print_confidence() -> None:
    """How often pixels of a confidence are right, and left-out accuracy beside new strokes'."""
    pixels, strokes = [], []
    for name in SETS:
        for image, truth, marks in zip(*load(name), given_strokes(name), strict=True):
            result, fresh = mottle.segment(image, strokes=marks), draw_strokes(truth, 3, 0)
            chosen = np.random.default_rng(0).choice(np.flatnonzero(truth), 10_000)
            pixels.append([result.confidence.take(chosen), (result.classes == truth).take(chosen)])
            for number, accuracy in enumerate(result.model.stroke_table()["accuracy"], 1):
                if np.isfinite(accuracy) and (fresh == number).any():
                    strokes.append([accuracy, np.mean(result.classes[fresh == number] == number)])
    confidence, is_right = np.hstack(pixels)
    print_header("Confidence", "Share of pixels", "Right")
    for low, high in (0, 0.6), (0.6, 0.8), (0.8, 0.95), (0.95, 1):
        within = (confidence > low) & (confidence <= high)
        print_row([f"{low} to {high}", f"{within.mean():.0%}", f"{is_right[within].mean():.0%}"])
    left_out, fresh = np.mean(strokes, axis=0)
    print(f"\nAccuracy on left-out strokes {left_out:.2f}, and on new ones {fresh:.2f}")


def print_rest() -> None:
    """One stroke and the count, beside the cluster that the stroke lies in: that class's IoU."""
    names, rows = [name for name in SETS[:-1] if name in COUNTS], []
    for name in names:
        scores = []
        for seed, (image, truth) in enumerate(zip(*load(name), strict=True)):
            marks, plain = draw_strokes(truth, 1, seed), mottle.segment(image, COUNTS[name]).classes
            for number in np.unique(marks)[1:]:
                steered = mottle.segment(image, COUNTS[name], strokes=marks == number).classes == 1
                cluster, true = (
                    plain == np.bincount(plain[marks == number]).argmax(),
                    truth == number,
                )
                found = [each & (truth > 0) for each in (steered, cluster)]
                scores.append([np.sum(each & true) / np.sum(each | true) for each in found])
        rows.append(np.mean(scores, axis=0))
    print_scores(
        "One stroke", dict(zip(["Mottle", "Its cluster"], np.transpose(rows), strict=True)), names
    )


def print_speed() -> None:
    """From pixels and strokes to classes, and after one more stroke."""

    def first(image, marks):
        return mottle.segment(image.pixels, strokes=marks).classes

    print_header("512×512", "Forest, ms", "Mottle, ms", "Ratio")
    for name in "superalloy", "isbi_em", "monuseg":
        cases = list(zip(load(name)[0], given_strokes(name), strict=True))[:4]
        jobs = (lambda image, marks: by_forest([image], [marks])(image)), first
        theirs, ours = np.mean([[timed(partial(j, *c), 3)[1] for j in jobs] for c in cases], axis=0)
        print_row([name, f"{theirs:.0f}", f"{ours:.1f}", f"{theirs / ours:.0f}×"])
    print_header("Image", "First call, ms", "After one more stroke, ms")
    for name, repeats in ("superalloy", 2), ("monuseg", 2), ("monuseg", 7):
        pixels, marks = load(name)[0][0].pixels, given_strokes(name)[0]
        image = mottle.Image(np.tile(pixels, (repeats, repeats, 1)))
        marks = np.pad(marks, (0, 512 * (repeats - 1)))
        trainer, more = mottle.Trainer(image), marks.copy()
        trainer.fit(marks)
        more[600, 600:660] = 1
        jobs = partial(first, image, marks), lambda t=trainer, m=more: t.segment(m).classes
        size = f"{name}, {marks.size / 1e6:.0f} MP"
        print_row([size, *(f"{timed(job, 3)[1]:.0f}" for job in jobs)])


TABLES = {
    "own": print_own,
    "carried": partial(print_protocol, "Carried strokes", carried, CARRIED),
    "counts": print_counts,
    "confidence": print_confidence,
    "rest": print_rest,
    "speed": print_speed,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", mottle.MottleWarning)
    for table in sys.argv[1:] or TABLES:
        (TABLES | {"convpaint": print_convpaint})[table]()
