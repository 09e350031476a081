"""Time the metrics, `mottle evaluate` and the viewer, at a usual size and at ten times it.

python benchmarks/outputs.py [metrics] [evaluate] [viewer]
"""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
from bsds300 import DATA, print_header, print_row, timed
from playwright.sync_api import sync_playwright
from skimage import data
from skimage.metrics import adapted_rand_error, variation_of_information

import mottle
from mottle.cli import run
from mottle.core.resize import resize_labels
from mottle.evaluation.files import read_maps
from mottle.outputs.viewer.page import viewer_html

TENFOLD = 10**0.5
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def least_seconds(job, *arguments, repeats=5):
    return timed(partial(job, *arguments), repeats)[1] / 1000


def print_table(headings, rows):
    print_header(*headings)
    for row in rows:
        print_row(row)
    print()


def metrics(_):
    def peer(labels, truths):
        for truth in truths:
            variation_of_information(labels, truth)
            adapted_rand_error(truth, labels)

    def row(name, labels, truths):
        ours = least_seconds(mottle.metrics.score, labels, truths)
        with_bde = least_seconds(lambda: mottle.metrics.score(labels, truths).bde, repeats=2)
        theirs = least_seconds(peer, labels, truths)
        milliseconds = (f"{1000 * each:.1f} ms" for each in (with_bde, ours, theirs))
        return name, *milliseconds, f"{theirs / ours:.1f}×"

    labels = read_maps(DATA / "metric-check/segs/2018.mat")[0]
    truths = read_maps(DATA / "metric-check/groundTruth/2018.mat")
    large, *large_truths = (resize_labels(each, round(481 * TENFOLD)) for each in (labels, *truths))
    rng = np.random.default_rng(0)
    cases = [
        ("A BSDS image", labels, truths),
        ("Ten times the pixels", large, large_truths),
        ("Noise of 64 labels", rng.integers(1, 65, labels.shape), truths),
        ("Noise of 100,000 labels", rng.integers(1, 100_001, labels.shape), truths),
    ]
    headings = ["Labels, against five truths", "With BDE", "Without", "scikit-image", "Ratio"]
    print_table(headings, (row(*case) for case in cases))


def evaluate(folder):
    def row(count):
        dataset = folder / str(count)
        for part in ("images", "groundTruth"):
            (dataset / part).mkdir(parents=True)
            for path in sorted((DATA / "bsds" / part / "val").iterdir())[:count]:
                shutil.copy(path, dataset / part)
        seconds = least_seconds(command, "evaluate", dataset, repeats=2)
        command("segment", dataset / "images", "-o", dataset / "out")
        scoring = least_seconds(
            command, "evaluate", dataset, "--labels", dataset / "out", repeats=2
        )
        return str(count), f"{seconds:.2f} s", f"{scoring:.2f} s"

    def command(*arguments):
        if run([*map(str, arguments), "--quiet"]):
            sys.exit("the command failed")

    print_table(["BSDS images", "Mottle, with 99 levels", "`--labels`"], map(row, (10, 100)))


def viewer(folder):
    def row(browser, name, pixels, options):
        result, path = mottle.segment(pixels, **options), folder / "page.html"
        path.write_text(viewer_html(result), encoding="utf-8")  # The first also segments.
        writing = least_seconds(viewer_html, result, repeats=1)
        page = browser.new_page(viewport={"width": 1280, "height": 780})

        def open_page():
            page.goto(path.as_uri())
            page.locator("#status[hidden]").wait_for(state="attached")
            page.evaluate(NEXT_FRAME)

        def step():
            page.keyboard.press("[")
            page.evaluate(NEXT_FRAME)

        opening, stepping = least_seconds(open_page, repeats=2), least_seconds(step)
        page.close()
        size = f"{path.stat().st_size / 1e6:.1f} MB"
        times = f"{writing:.2f} s", f"{opening:.2f} s", f"{1000 * stepping:.0f} ms"
        return name, f"{result.hierarchy.n_leaves:,}", size, *times

    def photograph(width):
        """Enlarged, with a sensor's noise so that it does not compress too well."""
        large = PIL.Image.fromarray(data.coffee()).resize((width, width * 3 // 4))
        noise = rng.integers(-8, 9, (large.height, large.width, 3), np.int16)
        return (np.asarray(large) + noise).clip(0, 255).astype(np.uint8)

    rng = np.random.default_rng(0)
    noise = rng.integers(0, 256, (1500, 2000, 3), np.uint8)
    cases = [
        ("1.2 megapixels", photograph(round(4000 / TENFOLD)), {}),
        ("12 megapixels", photograph(4000), {}),
        ("12 megapixels, 100,000 regions", photograph(4000), {"n_regions": 100_000}),
        ("3 megapixels of noise, 64 classes", noise, {"n_classes": 64, "region_size": 100}),
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        headings = ["Image", "Leaves", "File", "Writing", "Opening", "A step of the slider"]
        print_table(headings, (row(browser, *case) for case in cases))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (metrics, evaluate, viewer)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
