"""Objects beside a watershed, and tables beside regionprops: python benchmarks/objects.py."""

import argparse
import itertools
import warnings
from functools import cache, partial

import numpy as np
from bsds300 import DATA, print_header, print_row, timed
from scipy import ndimage
from skimage import color, feature, filters, measure, segmentation

import mottle
from mottle.regions.pieces import connected_pieces

SETS = "dsb2018", "emps", "superalloy"
# The peer's blur, and the least distance between its seeds.
PEER_SETTINGS = list(itertools.product((0, 1, 2, 3), (3, 5, 7, 10, 15, 20, 30)))
PROPERTIES = (
    "area", "equivalent_diameter_area", "centroid", "inertia_tensor_eigvals", "orientation",
    "intensity_mean", "intensity_std", "perimeter", "solidity", "feret_diameter_max",
)  # fmt: skip


@cache
def load(name):
    """Each image of a set, with its true objects and its strokes."""
    paths = (
        sorted(DATA.glob(f"real/{name}/{part}/*")) for part in ("images", "objects", "strokes")
    )
    return [
        (mottle.read_image(image), mottle.read_labels(objects), strokes)
        for image, objects, strokes in zip(*paths, strict=True)
    ]


def score(found, truth):
    """F1 at an IoU over 0.5, and the median diameter as a share of the truth's."""
    base = int(truth.max()) + 1
    pairs, shared = np.unique(found.astype(np.int64) * base + truth, return_counts=True)
    ours, theirs = np.divmod(pairs, base)
    areas = [np.bincount(each.ravel()) for each in (found, truth)]
    matched = (ours > 0) & (theirs > 0) & (3 * shared > areas[0][ours] + areas[1][theirs])
    sizes = [each[1:][each[1:] > 0] for each in areas]
    ratio = np.median(sizes[0] ** 0.5) / np.median(sizes[1] ** 0.5) if len(sizes[0]) else 0
    return 2 * matched.sum() / sum(map(len, sizes)), ratio


def by_mottle(image, _, method="refined", **options):
    result = mottle.segment(image, 2, method=method)
    return [result.objects(number, **options) for number in (1, 2)]


def by_strokes(image, strokes):
    return [mottle.segment(image, strokes=strokes).objects(2)]


def by_peer(image, _, sigma, distance):
    """Otsu's threshold, filled holes, and a watershed from the peaks of the distance."""
    grey = color.rgb2gray(image.pixels) if image.pixels.shape[2] == 3 else image.pixels[..., 0]
    grey = filters.gaussian(grey, sigma)
    bright = grey > filters.threshold_otsu(grey)
    for inside in map(ndimage.binary_fill_holes, (bright, ~bright)):
        depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(inside), 1)
        peaks = feature.peak_local_max(depth, distance, exclude_border=False)
        seeds = np.zeros(inside.shape, int)
        seeds[*peaks.T] = np.arange(len(peaks)) + 1
        labels = segmentation.watershed(-depth, seeds, mask=inside)
        yield labels * (np.bincount(labels.ravel()) >= 20)[labels]


def run(find):
    """For each set, each image's `score` under its better class."""
    return [
        np.array(
            [
                max(score(own, truth) for own in find(image, marks))
                for image, truth, marks in load(name)
            ]
        )
        for name in SETS
    ]


def print_scores(title, scores):
    means, ratios = [own[:, 0].mean() for own in scores], np.vstack(scores[:2])[:, 1]
    figures = (f"{value:.3f}" for value in (*means[:2], np.mean(means[:2]), means[2]))
    print_row([title, *figures, f"{np.sum(abs(ratios - 1) <= 0.1)} of {len(ratios)}"])


def print_accuracy():
    print_header("F1 at IoU 0.5", *SETS[:2], "Their mean", SETS[2], "Median diameter within 10%")
    print_scores("Mottle", run(by_mottle))
    print_scores("Mottle, classes from strokes", run(by_strokes))
    print_scores(
        'Mottle, `merge="formula"`', run(partial(by_mottle, method=mottle.Refined(merge="formula")))
    )
    print_scores("Mottle, `split=False`", run(partial(by_mottle, split=False)))


def print_peer():
    print_header("F1 at IoU 0.5", *SETS[:2], "Their mean", SETS[2], "Median diameter within 10%")
    tried = [run(partial(by_peer, sigma=sigma, distance=gap)) for sigma, gap in PEER_SETTINGS]
    best = [max(own, key=lambda scores: scores[:, 0].mean()) for own in zip(*tried, strict=True)]
    print_scores("Otsu and a watershed, tuned for each set", best)


def print_speed():
    print_header("Objects", "Pixels", "`object_table`", "`regionprops_table`", "Ratio")
    rng = np.random.default_rng(0)
    for count, side in (1000, 1024), (100_000, 4096):
        seeds = np.zeros((side, side), np.int32)
        seeds.flat[rng.choice(seeds.size, count, replace=False)] = np.arange(count) + 1
        grown = segmentation.expand_labels(seeds, 0.4 * side / count**0.5)
        labels = connected_pieces(grown)[0]
        pixels = (rng.normal(60, 8, labels.shape) + 120 * (labels > 0)).astype(np.uint8)
        result = mottle.segment(pixels, 2)
        table, ours = timed(partial(result.object_table, labels), 3)
        theirs = timed(partial(measure.regionprops_table, labels, pixels, PROPERTIES))[1]
        times = f"{ours:,.0f} ms", f"{theirs:,.0f} ms", f"{theirs / ours:.0f}×"
        print_row([f"{len(table['object']):,}", f"{side} × {side}", *times])


if __name__ == "__main__":
    warnings.simplefilter("ignore", mottle.MottleWarning)
    parts = {"accuracy": print_accuracy, "peer": print_peer, "speed": print_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts)
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        parts[name]()
