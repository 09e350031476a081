"""The boundary F-measure beside pyEdgeEval's, on cuts of Mottle's hierarchies.

pip install --no-deps pyEdgeEval && python benchmarks/boundaries.py
"""

import time

import numpy as np
from bsds300 import load_full_size, print_header, print_row, timed
from pyEdgeEval._lib import correspond_pixels
from skimage.morphology import thin

import mottle
from mottle.metrics import BoundaryScores, score_boundaries, summarize_boundaries

LEVELS = (0.15, 0.25, 0.35, 0.5, 0.7)


def lines(labels):
    padded = np.pad(labels, ((0, 1), (0, 1)), "edge")
    return thin(
        np.any([labels != padded[1:, :-1], labels != padded[:-1, 1:], labels != padded[1:, 1:]], 0)
    )


def peer(labels, true_lines):
    ours = lines(labels)
    matches = np.array([correspond_pixels(ours, true, 0.0075)[:2] for true in true_lines]) > 0
    return BoundaryScores(
        matches[:, 0].any(axis=0).sum(), ours.sum(), matches[:, 1].sum(), np.sum(true_lines)
    )


def main():
    photographs = load_full_size("val", every=5)
    hierarchies = [mottle.segment(each.pixels).hierarchy for each in photographs]
    cuts = [[hierarchy.cut(level=level) for level in LEVELS] for hierarchy in hierarchies]
    score_boundaries(cuts[0][0], cuts[0][1])
    print_header("", "ODS", "OIS", *(f"F at {level}" for level in LEVELS), "ms a cut")
    for name, function, truths in (
        ("Mottle", score_boundaries, [each.truths for each in photographs]),
        ("pyEdgeEval", peer, [list(map(lines, each.truths.maps)) for each in photographs]),
    ):

        def score_all(function=function, truths=truths):
            pairs = zip(cuts, truths, strict=True)
            return summarize_boundaries([function(cut, true) for cut in own] for own, true in pairs)

        found, ms = timed(score_all, clock=time.process_time)
        figures = [found.ods, found.ois, *(level.f for level in found.curve)]
        print_row([name, *(f"{f:.4f}" for f in figures), f"{ms / len(cuts) / len(LEVELS):.1f}"])


if __name__ == "__main__":
    main()
