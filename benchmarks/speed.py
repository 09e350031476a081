"""Time the default method beside OpenCV's graph segmentation, the fastest peer.

python benchmarks/speed.py [peer] [stages] [growth]
"""

import subprocess
import sys
from functools import partial

import numpy as np
from bsds300 import image_paths, print_header, print_row, timed

import mottle
from mottle.features.color import fit_color_scale
from mottle.io.inputs import as_image
from mottle.regions.cells import Grid
from mottle.regions.costs import MergeCost, load_weights
from mottle.regions.detail import Detail
from mottle.regions.merging import merge
from mottle.regions.relief import survey
from mottle.regions.statistics import build_graph
from mottle.regions.superpixels import find_superpixels

OUTPUTS = ("regions", "classes")
PEAK = """
import mottle, speed
getattr(mottle.segment(speed.collage(3000, 4000)), "{}")
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


def photographs():
    return [mottle.read_image(path).pixels for path in image_paths("val")]


def collage(height, width):
    """Photographs side by side: a large image with detail at every pixel."""
    tiles = [each[:320, :320] for each in photographs()]
    rows, columns = -(-height // 320), -(-width // 320)
    grid = [[tiles[(y * columns + x) % len(tiles)] for x in range(columns)] for y in range(rows)]
    return np.vstack([np.hstack(row) for row in grid])[:height, :width].copy()


def read(output, segment, image, **options):
    return getattr(segment(image, **options), output)


def compare(name, images, variant, *, outputs=OUTPUTS, segment=mottle.segment, **options):
    """Mean times, taking turns with the peer on each image so that both meet the same machine."""
    import cv2

    peer = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 300, 500)
    times = []
    for image in images:
        jobs = [partial(read, output, segment, variant(image), **options) for output in outputs]
        times.append([timed(job, 3)[1] for job in (partial(peer.processImage, image), *jobs)])
    theirs, *ours = np.mean(times, axis=0)
    cells = {
        out: f"{each:.3g} ({theirs / each:.1f}×)" for out, each in zip(outputs, ours, strict=True)
    }
    print_row([name, f"{theirs:.4g}", *(cells.get(output, "") for output in OUTPUTS)])


def six_bands(image):
    return np.dstack([image, np.sqrt(image * 255.0)[..., ::-1] * (1, 0.7, 0.4)]).astype(np.uint8)


def masked(image):
    y, x = np.indices(image.shape[:2]) / np.reshape(image.shape[:2], (2, 1, 1)) - 0.5
    return mottle.Image(image, np.hypot(y, x) < 0.5)


def time_peer():
    images = photographs()
    some, same = images[::4], np.asarray
    print_header("Input", "OpenCV, ms", "`.regions`, ms", "`.classes`, ms")
    compare("BSDS photographs", images, same)
    compare("The same, `workers=1`", images, same, workers=1)
    compare("Grey", some, lambda image: image[..., 1].copy())
    compare("16 bits", some, lambda image: image * np.uint16(257))
    compare("Six bands", some, six_bands, channel_axis=-1)
    compare("Masked", some, masked)
    deep = mottle.Refined(merge="deep")
    compare('`merge="deep"`', some, same, outputs=["regions"], method=deep)
    patches = [image[100:164, 100:164].copy() for image in some]
    apply = mottle.fit(patches, 5).segment
    compare("`Model.segment`, 64×64", patches, same, outputs=["classes"], segment=apply)
    compare("12 megapixels", [collage(3000, 4000)], same)
    if sys.platform == "linux":
        runs = [[sys.executable, "-c", PEAK.format(output)] for output in OUTPUTS]
        peaks = [int(subprocess.check_output(run, cwd=sys.path[0])) >> 10 for run in runs]
        print_row(["Its peak memory, whole process", "", *(f"{peak} MB" for peak in peaks)])


def stage_times(pixels):
    """Each stage's time in ms on one thread, and that of copying the arrays it reads."""
    times = {}

    def stage(name, job, *inputs):
        result, spent = timed(job, 5)
        times[name] = spent, timed(lambda: [each.copy() for each in inputs], 5)[1]
        return result

    image, weights = as_image(pixels), load_weights("learned")
    grid = Grid.choose(pixels[..., 0].size, Detail())
    planes = stage("Lab", lambda: fit_color_scale([image]).planes(image), pixels)
    lab = planes.values

    def fit():
        maps = mottle.Refined().fit([planes], None, None, np.random.default_rng(0), 1)[1]
        return maps.classes

    stage("Features, embedding and classes", fit, lab)
    relief = stage(
        "Cells, texture and the border network", lambda: survey(planes, grid, weights, 1), lab
    )
    leaves = stage("Superpixels", lambda: find_superpixels(relief, 1), lab)
    graph, _ = stage("Region statistics", lambda: build_graph(leaves, relief, 1), leaves)
    merging = partial(merge, graph, MergeCost(grid, weights), grid.frame_area)
    stage("Merging", merging, graph.sums, graph.borders)
    stage("A cut", mottle.segment(pixels, workers=1).hierarchy.cut, leaves)
    return times


def time_stages():
    tables = [stage_times(pixels) for pixels in photographs()[::5]]
    print_header("Stage", "ms", "Copying its input, ms")
    for name in tables[0]:
        spent, copying = np.mean([table[name] for table in tables], axis=0)
        print_row([name, f"{spent:.2f}", f"{copying:.3f}"])


def time_growth():
    def noise(height, width):
        return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)

    def checkerboard(height, width):
        return (np.indices((height, width)).sum(axis=0) % 2 * 255).astype(np.uint8)

    def jobs(image, n_classes):
        model = mottle.fit([image], n_classes)
        return {
            "`fit`": lambda: mottle.fit([image], n_classes),
            "`Model.segment().classes`": lambda: model.segment(image).classes,
            "`.regions` of 15 pixels": lambda: model.segment(image, region_size=15).regions,
        }

    print_header("Content", "Work", "0.15 megapixels, ms", "1.5 megapixels, ms", "Ratio")
    for name, make, n_classes in [
        ("Photographs", collage, None),
        ("Noise, 64 classes", noise, 64),
        ("A checkerboard", checkerboard, None),
    ]:
        small, large = (jobs(make(*shape), n_classes) for shape in [(320, 480), (1012, 1518)])
        for work in small:
            times = [timed(each[work], 3)[1] for each in (small, large)]
            print_row([name, work, *(f"{each:.1f}" for each in (*times, times[1] / times[0]))])


if __name__ == "__main__":
    parts = {"peer": time_peer, "stages": time_stages, "growth": time_growth}
    for part in sys.argv[1:] or parts:
        parts[part]()
