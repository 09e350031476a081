"""Superpixels beside SLIC and SEEDS on `bsds/val`: error, sizes and processor time on one thread.

python benchmarks/superpixels.py [--tune]

`--tune` prints the peers' best settings on `bsds/train`.
"""

import itertools
import sys
import time
from functools import partial

import cv2
import numpy as np
from bsds300 import load_full_size, print_header, print_row, timed
from skimage.segmentation import slic

import mottle

COUNTS = (200, 600, 1500)
cv2.setNumThreads(1)


def seeds(pixels, count, space="HSV", levels=4, prior=2, bins=5, iterations=4):
    """The defaults are quick, and the tuned settings more accurate."""
    height, width, _ = pixels.shape
    found = cv2.ximgproc.createSuperpixelSEEDS(width, height, 3, count, levels, prior, bins)
    found.iterate(cv2.cvtColor(pixels, getattr(cv2, f"COLOR_RGB2{space}")), iterations)
    return found.getLabels()


CHOICES = {
    slic: {
        "compactness": (7, 10, 14, 20),
        "sigma": (0, 0.5, 1, 1.5),
        "min_size_factor": (0.1, 0.3),
    },
    seeds: {
        "space": ("HSV", "Lab"),
        "levels": (3, 4),
        "prior": (2, 4),
        "bins": (5, 8, 12),
        "iterations": (10,),
    },
}
BEST = {
    (slic, 200): (10, 1.5, 0.1),
    (slic, 600): (10, 1, 0.1),
    (slic, 1500): (10, 1, 0.1),
    (seeds, 200): ("HSV", 4, 4, 12, 10),
    (seeds, 600): ("Lab", 4, 2, 12, 10),
    (seeds, 1500): ("Lab", 4, 2, 12, 10),
}


def with_settings(function, values):
    return partial(function, **dict(zip(CHOICES[function], values, strict=True)))


def error(labels, truths):
    """1 − achievable segmentation accuracy: the pixels outside their superpixel's main region."""
    overlap = truths.overlap(labels)
    most = np.zeros((overlap.n_truths, len(overlap.labels)))
    np.maximum.at(most, (overlap.entry_owners, overlap.rows), overlap.counts)
    return 1 - most.sum() / overlap.counts.sum()


def measure(function, asked, photographs):
    """The mean count and error, the median time, and the largest area over the mean."""
    rows = []
    for each in photographs:
        labels, ms = timed(partial(function, each.pixels, asked), clock=time.process_time)
        areas = np.unique(labels, return_counts=True)[1]
        rows.append((len(areas), error(labels, each.truths), ms, areas.max() / areas.mean()))
    counts, errors, times, largest = np.transpose(rows)
    return np.array([counts.mean(), errors.mean(), np.median(times), largest.max()])


def at_count(function, count, photographs):
    """Peers miss the count, so interpolate between the requests that fall on either side of it."""
    below = asked = count // 2
    while len(np.unique(function(photographs[0].pixels, asked))) < count:
        below, asked = asked, round(1.2 * asked)
    low, high = (np.log(measure(function, each, photographs)) for each in (below, asked))
    return np.exp(low + (high - low) * (np.log(count) - low[0]) / (high[0] - low[0]))


def tune():
    photographs = load_full_size("train", every=20)
    for (function, choices), count in itertools.product(CHOICES.items(), COUNTS):
        trials = list(itertools.product(*choices.values()))
        errors = [at_count(with_settings(function, each), count, photographs)[1] for each in trials]
        print(function.__name__, count, trials[np.argmin(errors)], flush=True)


def main():
    photographs = load_full_size("val")
    print_header("Count", "", "Error", "Largest / mean", "ms")
    for count in COUNTS:
        rows = {
            name: measure(partial(mottle.superpixels, merge=merge, workers=1), count, photographs)
            for name, merge in (("Mottle", "learned"), ('`merge="formula"`', "formula"))
        }
        for name, peer in (
            ("SLIC, tuned", with_settings(slic, BEST[slic, count])),
            ("SEEDS, tuned", with_settings(seeds, BEST[seeds, count])),
            ("SEEDS, with 5 bins and 4 iterations", seeds),
        ):
            rows[name] = at_count(peer, count, photographs)
        for name, (_, wrong, ms, largest) in rows.items():
            print_row([count, name, f"{wrong:.4f}", f"{largest:.1f}", f"{ms:.1f}"])


if __name__ == "__main__":
    tune() if "--tune" in sys.argv else main()
