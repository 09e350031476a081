"""Selection from a box and clicks beside OpenCV's GrabCut: mean IoU, and time on one thread.

python benchmarks/selection.py

Each click goes to the point that lies deepest within an error.
"""

import time
from functools import partial

import cv2
import numpy as np
from bsds300 import DATA, print_header, print_row, timed
from scipy.ndimage import distance_transform_edt

import mottle
from mottle.regions.selection import select

CLICKS = 5
# GrabCut learns too little from one pixel, so its clicks are discs of this radius.
BRUSH = 5
cv2.setNumThreads(1)


def load():
    folder = DATA / "real" / "grabcut"
    for path in sorted(folder.glob("images/*")):
        left, top, right, bottom = np.loadtxt(folder / "boxes" / f"{path.stem}.txt", int).tolist()
        truth = mottle.read_labels(folder / "truth" / f"{path.stem}.png") == 2
        yield mottle.read_image(path).pixels, truth, (top, left, bottom, right)


def with_margin(truth, share):
    """The object's own box, grown by a share of its sides."""
    points = np.argwhere(truth)
    first, last = points.min(axis=0), points.max(axis=0) + 1
    margin = share * (last - first)
    return np.rint([*first - margin, *last + margin]).clip(0, truth.shape * 2).astype(int).tolist()


def ours(pixels, box):
    return partial(select, mottle.segment(pixels, workers=1).hierarchy, box)


def grabcut(pixels, box, iterations):
    top, left, bottom, right = box
    marks = np.full(pixels.shape[:2], cv2.GC_BGD, np.uint8)
    marks[top:bottom, left:right] = cv2.GC_PR_FGD
    marks[0, 0] = cv2.GC_BGD  # It needs some background, even if the box is the whole image.
    cv2.setRNGSeed(0)

    def run(inside, outside):
        for points, mark in ((inside, cv2.GC_FGD), (outside, cv2.GC_BGD)):
            for row, column in points:
                cv2.circle(marks, (column, row), BRUSH, mark, -1)
        cv2.grabCut(pixels, marks, None, None, None, iterations, cv2.GC_INIT_WITH_MASK)
        return np.isin(marks, (cv2.GC_FGD, cv2.GC_PR_FGD))

    return run


def correct(method, pixels, truth, box, clicks):
    """The IoU before any click and after each."""
    run, inside, outside = method(pixels, box), [], []
    selection = run(inside, outside) if box else np.zeros_like(truth)
    scores = []
    while True:
        scores.append((selection & truth).sum() / (selection | truth).sum())
        if len(scores) > clicks:
            return scores
        errors = (truth & ~selection, selection & ~truth)
        depths = np.array([distance_transform_edt(np.pad(each, 1))[1:-1, 1:-1] for each in errors])
        kind, *point = map(int, np.unravel_index(depths.argmax(), depths.shape))
        (inside, outside)[kind].append(point)
        selection = run(inside, outside)


def main():
    cases = list(load())
    margins = (-0.03, 0.1)
    titles = (f"Box with {margin:+.0%} margins" for margin in margins)
    print_header("", "Box", "1 click", "3 clicks", "5 clicks", *titles, "ms for the box")
    for name, method in (
        ("Mottle", ours),
        *((f"GrabCut, {n} iterations", partial(grabcut, iterations=n)) for n in (5, 15)),
    ):
        scores = np.mean([correct(method, *case, CLICKS) for case in cases], axis=0)[[0, 1, 3, 5]]
        others = [
            np.mean(
                [correct(method, im, true, with_margin(true, share), 0) for im, true, _ in cases]
            )
            for share in margins
        ]
        times = [
            timed(partial(correct, method, *case, 0), 1, time.process_time)[1] for case in cases
        ]
        print_row([name, *(f"{iou:.3f}" for iou in [*scores, *others]), f"{np.median(times):.0f}"])
    scores = np.mean([correct(ours, *case[:2], None, CLICKS) for case in cases], axis=0)
    print_row(["Mottle, with no box", "", *(f"{iou:.3f}" for iou in scores[[1, 3, 5]]), "", "", ""])


if __name__ == "__main__":
    main()
