"""Score the default method's regions on photographs, mosaics, fields and particles.

python benchmarks/regions.py
"""

import dask.array as da
import numpy as np
import PIL.Image
from bsds300 import DATA, figures, load, load_full_size, print_header, print_row

import mottle
import mottle.tiled.maps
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


def score_photographs():
    photographs = load_full_size("val")
    images, truths = [p.pixels for p in photographs], [p.truths for p in photographs]
    print_header("", "PRI", "VoI", "GCE", "BDE", "Covering", "Regions")
    default = [regions(image) for image in images]
    report("Default", default, truths)
    for name, axes in (("mirrored", 1), ("upside down", 0), ("turned round", (0, 1))):
        flipped = (np.flip(regions(np.flip(image, axes)), axes) for image in images)
        report(f"Default, {name}", flipped, truths)
    cropped = (regions(image[1:, 1:]) for image in images)
    report("Less a row and a column, against the whole", cropped, [r[1:, 1:] for r in default])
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


def score_things():
    print_header("", "Covering", "Regions")

    def report_covering(name, pairs, ignore=None):
        mean = summarize(score(*pair, ignore=ignore) for pair in pairs)
        print_row([name, f"{mean.covering:.2f}", f"{mean.n_regions:.0f}"])

    for name in ("dsb2018", "emps", "superalloy"):
        paths = sorted(DATA.glob(f"real/{name}/images/*"))
        objects = (read_maps(DATA / f"real/{name}/objects/{path.stem}.png") for path in paths)
        report_covering(f"`{name}`", zip(map(regions, paths), objects, strict=True))
    land = mottle.read_image(DATA / "real/fields/images/denmark.tif").pixels
    truth = read_maps(DATA / "real/fields/truth/denmark.png")
    height, width, bands = land.shape
    ripples = np.random.default_rng(0).normal(0, 0.03 * land.std(), (height, 3 * width, bands))
    coast = np.hstack([land, np.percentile(land, 2, axis=(0, 1)) + ripples])
    for name, image, size in (
        ("`fields`", land, None),
        ("`fields`, `region_size=300`", land, 300),
        ("The same, beside three times its width of sea", coast, 300),
    ):
        found = mottle.segment(image, color="bands", region_size=size).regions
        report_covering(name, [(found[:, :width], truth)], ignore=0)


def score_tiles():
    """Tiles of 256 pixels have eight times the seams of real ones."""
    mottle.tiled.maps.TILE_SIDE = 256
    names = ("histology_he_lung.jpg", "histology_ihc_cytokeratin.jpg", "rock_thin_section.png")
    images = [mottle.read_image(DATA / "formats/domain" / name).pixels for name in names]
    print_header("`region_size`", "Covering by tiles", "By the image less a row and a column")
    for size in (None, 500, 3000):
        rows = []
        for image in images:
            whole, tiled, cropped = (
                np.asarray(mottle.segment(each, region_size=size).regions)
                for each in (image, da.from_array(image), image[1:, 1:])
            )
            rows.append([score(tiled, whole).covering, score(cropped, whole[1:, 1:]).covering])
        print_row([size, *(f"{min(each):.2f}–{max(each):.2f}" for each in np.transpose(rows))])


if __name__ == "__main__":
    score_photographs()
    score_things()
    score_tiles()
