"""Time the command as a whole process beside a scikit-image script, and its slower outputs.

python benchmarks/command.py [--repeats N] [--part process|outputs]
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from bsds300 import image_paths, print_header, print_row, timed

import mottle
from mottle.core.palette import palette
from mottle.io.csv import write_csv
from mottle.io.geojson import write_geojson
from mottle.measure.columns import Columns
from mottle.measure.outlines import Polygons, trace_outlines
from mottle.measure.shapes import HALO
from mottle.measure.sums import find_rim, sum_labels
from mottle.measure.tables import Measures, label_table
from mottle.regions.pieces import connected_pieces

N_CLASSES = 64
PEER = """
import sys
from pathlib import Path
from skimage import io, segmentation, util

folder = Path(sys.argv[1])
for path in map(Path, sys.argv[2:]):
    image = io.imread(path)
    labels = segmentation.felzenszwalb(image, scale=300, sigma=0.8, min_size=500)
    overlay = util.img_as_ubyte(segmentation.mark_boundaries(image, labels))
    io.imsave(folder / f"{path.stem}.labels.png", labels.astype("uint8"), check_contrast=False)
    io.imsave(folder / f"{path.stem}.overlay.png", overlay, check_contrast=False)
"""


def fastest(jobs, repeats):
    """Each job's least time in seconds. Jobs take turns, and each run gets an empty folder."""
    times = np.empty((repeats, len(jobs)))
    for repeat, column in np.ndindex(times.shape):
        with tempfile.TemporaryDirectory() as folder:
            times[repeat, column] = timed(partial(jobs[column], Path(folder)))[1] / 1000
    return times.min(axis=0)


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


def time_processes(repeats):
    compileall.compile_dir(Path(mottle.__file__).parent, quiet=1)  # As pip does.
    photos = image_paths("val")
    print_header("Whole process", "Mottle", "scikit-image script", "Times as fast")
    for title, paths, count in ("One photograph", photos[:1], 4), ("100 photographs", photos, 1):
        jobs = [
            lambda folder, paths=paths: python("-m", "mottle", "segment", *paths, "-o", folder),
            lambda folder, paths=paths: python("-c", PEER, folder, *paths),
        ]
        fastest(jobs[:1], 1)  # Compile.
        ours, theirs = fastest(jobs, count * repeats)
        print_row([title, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}"])
    starts = {"mottle --help": ("-m", "mottle", "--help"), "import mottle": ("-c", "import mottle")}
    for title, arguments in starts.items():
        (seconds,) = fastest([lambda _, arguments=arguments: python(*arguments)], 4 * repeats)
        print_row([f"`{title}`", f"{seconds:.2f} s", "", ""])


def layouts(side):
    rows, columns = np.indices((side, side))
    speckles = np.random.default_rng(0).random((side, side))
    yield "Squares of 32 pixels", (rows // 32 + columns // 32) % 2 + 1
    yield "Noise", (speckles * 3).astype(int) + 1
    yield "One region full of holes", (rows % 2) * (columns % 2) + 1
    yield "Checkerboard", (rows + columns) % 2 + 1


def time_layout(labels, repeats):
    """The region count, and the seconds to write the table, polygons and simplified polygons."""
    regions, count = connected_pieces(labels)
    image = mottle.Image(np.zeros((*labels.shape, 3), np.uint8))
    maps = {
        "pixels": image.pixels,
        "classes": regions % N_CLASSES + 1,
        "confidence": np.ones(labels.shape, np.float32),
        "rim": find_rim(labels.shape, None),
    }
    names = [f"class {number}" for number in range(N_CLASSES)]

    def measure():
        sums = sum_labels(regions, maps, maps.get, N_CLASSES, image)
        blocks = [(np.pad(regions, HALO), (0, 0))]
        return label_table("region", Measures(sums, lambda: blocks, image, names), Columns())

    def polygons(folder, tolerance):
        outlines = trace_outlines(regions).simplified(tolerance)
        write_geojson(folder / "a.geojson", Polygons([outlines], measure(), image), palette())

    jobs = [
        lambda folder: write_csv(folder / "a.csv", measure()),
        lambda folder: polygons(folder, 0),
        lambda folder: polygons(folder, 1),
    ]
    return count, fastest(jobs, repeats)


def time_outputs(repeats):
    print_header("Content", "Regions", "Table", "Polygons", "Simplified")
    time_layout(np.ones((2, 2), int), 1)  # Compile.
    for (title, small), (_, large) in zip(layouts(200), layouts(632), strict=True):
        (_, before), (count, after) = time_layout(small, repeats), time_layout(large, repeats)
        cells = (f"{1000 * b:.0f} ms ({b / a:.0f}×)" for a, b in zip(before, after, strict=True))
        print_row([title, f"{count:,}", *cells])
    print("\n632×632 pixels and 64 classes. In brackets, the growth from a tenth of the pixels.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--part", choices=["process", "outputs"])
    options = parser.parse_args()
    for part, run in {"process": time_processes, "outputs": time_outputs}.items():
        if options.part in (None, part):
            run(options.repeats)
