"""Score the default method's regions on photographs, enlarged photographs and texture mosaics.

python benchmarks/regions.py
"""

import numpy as np
import PIL.Image
from bsds300 import DATA, figures, image_paths, load, print_header, print_row

import mottle
from mottle.evaluation.files import read_maps
from mottle.metrics import Truths, score, summarize


def regions(pixels, merge="learned"):
    return mottle.segment(pixels, method=mottle.Refined(merge=merge)).regions


def enlarged_regions(pixels):
    """The regions of the image at four times its size, brought back for scoring."""
    height, width = pixels.shape[:2]
    large = PIL.Image.fromarray(pixels).resize(
        (4 * width, 4 * height), PIL.Image.Resampling.BICUBIC
    )
    return regions(np.asarray(large))[2::4, 2::4]


def report(name, maps, truths):
    scores = [score(*pair) for pair in zip(maps, truths, strict=True)]
    mean = summarize(scores)
    print_row([name, *figures(scores), f"{mean.covering:.3f}", f"{mean.n_regions:.1f}"])


def main():
    paths = image_paths("val")
    images = [mottle.read_image(path).pixels for path in paths]
    truths = [Truths(read_maps(DATA / f"bsds/groundTruth/val/{path.stem}.mat")) for path in paths]
    print_header("", "PRI", "VoI", "GCE", "BDE", "Covering", "Regions")
    default = [regions(image) for image in images]
    report("Default", default, truths)
    report('`merge="formula"`', [regions(image, "formula") for image in images], truths)
    greys = [PIL.Image.fromarray(image).convert("L") for image in images]
    report("Default, in grey", map(regions, greys), truths)
    enlarged = [enlarged_regions(image) for image in images]
    report("Default, enlarged four times", enlarged, truths)
    report("The same, against the unenlarged result", enlarged, default)
    small = load("val")
    report(
        "Default, longest side 320", [regions(p.pixels) for p in small], [p.truths for p in small]
    )
    mosaics = sorted(DATA.glob("outex/images/*.png"))
    layout = Truths(read_maps(DATA / "outex/truth.png"))
    report("Default, Outex mosaics", map(regions, mosaics), [layout] * len(mosaics))


if __name__ == "__main__":
    main()
