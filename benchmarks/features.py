"""Each feature's time at two sizes, from Python: python benchmarks/features.py [WORD...]

The image is a micrograph, mirrored to fill the frame, so ten times the pixels hold ten times the
things. Words choose the rows whose names have them.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from bsds300 import print_header, print_row, timed
from large import mirrored
from skimage import data

import mottle
from mottle.outputs.kinds import KINDS

SIDES = 640, 2024
READERS = {
    "PNG": ("a.png", lambda path, pixels: PIL.Image.fromarray(pixels).save(path)),
    "JPEG": ("a.jpg", lambda path, pixels: PIL.Image.fromarray(pixels).save(path)),
    "TIFF": ("a.tif", partial(tifffile.imwrite, compression="lzw")),
    "JPEG 2000": ("a.jp2", lambda path, pixels: PIL.Image.fromarray(pixels).save(path)),
    "NumPy": ("a.npy", np.save),
}


def jobs(side, folder):
    """Each feature's name, and what to time. What it builds on is computed beforehand."""
    pixels = mirrored(data.immunohistochemistry(), 0, 0, side)
    segment = partial(mottle.segment, pixels, 3)
    result = segment(region_size=400)
    marks = np.zeros((side, side), np.uint8)
    marks[100:500:100, 50:400] = result.classes[100:500:100, 50:400]
    objects, stack = result.objects(1), np.stack([pixels[:, :, 0]] * 4)
    for name in ("regions", "memberships", "confidence", "novelty", "embedding"):
        getattr(result, name)
    yield "Classes", lambda: segment().classes
    yield "Classes from strokes", lambda: segment(strokes=marks).classes
    yield "Regions", lambda: segment().regions
    yield "Regions of 400 pixels", lambda: segment(region_size=400).regions
    yield "Superpixels of 400 pixels", lambda: mottle.superpixels(pixels, side * side // 400)
    yield "Selection", lambda: result.select(np.array([1, 1, 3, 3]) * side // 4)
    yield "Adjacency", result.adjacency
    yield "Objects", lambda: result.objects(1)
    yield "Their table", lambda: result.object_table(objects)
    yield "Classes of four slices", lambda: mottle.segment(stack, 2, stack_axis=0).classes
    volume = mottle.segment(stack, 2, stack_axis=0)
    yield "Objects of four slices", lambda: volume.objects(1, volume=True)
    for name, (file, write) in READERS.items():
        write(folder / file, pixels)
        yield f"Reading {name}", partial(mottle.read_image, folder / file)
    save = partial(result.save, folder, objects=objects, overwrite=True)
    for kind in KINDS:
        if kind != "slices":
            yield f"Saving `{kind}`", partial(save, kind)
    yield "Saving `polygons`, simplified", partial(save, "polygons", simplify=1)


if __name__ == "__main__":
    warnings.simplefilter("ignore", mottle.MottleWarning)
    times = {}
    for side in SIDES:
        with tempfile.TemporaryDirectory() as scratch:
            for name, job in jobs(side, Path(scratch)):
                if all(word.lower() in name.lower() for word in sys.argv[1:]):
                    times.setdefault(name, []).append(timed(job, 3 if side == SIDES[0] else 2)[1])
    print_header("Feature", *(f"{side**2 / 1e6:.1f} megapixels, ms" for side in SIDES), "Ratio")
    for name, (small, large) in times.items():
        print_row([name, f"{small:,.1f}", f"{large:,.0f}", f"{large / small:.1f}"])
