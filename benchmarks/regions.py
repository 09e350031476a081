"""Score the default method's regions on photographs, mosaics, fields and particles.

python benchmarks/regions.py
"""

from functools import partial

import dask.array as da
import numpy as np
import PIL.Image
from bsds300 import DATA, figures, load, load_full_size, print_header, print_row
from skimage.measure import label

import mottle
import mottle.tiled.maps
from mottle.evaluation.files import read_maps
from mottle.metrics import Truths, score, summarize

pieces = partial(label, connectivity=1)


def regions(pixels, merge="learned", **options):
    return mottle.segment(pixels, method=mottle.Refined(merge=merge), **options).regions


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
    for merge in ("deep", "formula"):
        report(f'`merge="{merge}"`', [regions(image, merge) for image in images], truths)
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


def labelled(name, folder="truth", change=np.asarray):
    """A set's images, and their truths."""
    paths = sorted(DATA.glob(f"real/{name}/images/*"))
    truths = (mottle.read_labels(DATA / f"real/{name}/{folder}/{path.stem}.png") for path in paths)
    return paths, list(map(change, truths))


def rectangles(count=60):
    """Pictures of 3 to 15 flat rectangles, of any size and colour, and their connected pieces."""
    rng, images, truths = np.random.default_rng(1), [], []
    for _ in range(count):
        layout = np.zeros(shape := rng.integers(120, 520, 2), int)
        for number in range(1, (n_shapes := rng.integers(3, 16)) + 1):
            (top, left), (height, width) = rng.integers(0, shape - 10), rng.integers(8, shape // 2)
            layout[top : top + height, left : left + width] = number
        images.append(rng.integers(0, 256, (n_shapes + 1, 3)).astype(np.uint8)[layout])
        truths.append(pieces(layout + 1))
    return images, truths


def score_things():
    print_header("", "Default", "`deep`", "`formula`")

    def report_covering(name, images, truths, ignore=None, **options):
        cells = []
        for merge in ("learned", "deep", "formula"):
            found = (regions(image, merge, **options) for image in images)
            pairs = zip(found, truths, strict=True)
            mean = summarize(score(a[:, : b.shape[1]], b, ignore=ignore) for a, b in pairs)
            cells.append(f"{mean.covering:.2f} ({mean.n_regions:.0f})")
        print_row([name, *cells])

    for name in ("dsb2018", "emps", "superalloy"):
        report_covering(f"`{name}`", *labelled(name, "objects"))
    for name in ("camvid", "uhcs", "indian_pines"):
        report_covering(f"`{name}`", *labelled(name, change=pieces), ignore=0)
    for name in ("landsat", "fields"):
        report_covering(f"`{name}`", *labelled(name), ignore=0)
    (path,), truths = labelled("fields")
    land = mottle.read_image(path).pixels
    height, width, bands = land.shape
    ripples = np.random.default_rng(0).normal(0, 0.03 * land.std(), (height, 3 * width, bands))
    coast = np.hstack([land, np.percentile(land, 2, axis=(0, 1)) + ripples])
    for name, image in (("`fields`, `region_size=300`", land), ("The same, beside a sea", coast)):
        report_covering(name, [image], truths, ignore=0, color="bands", region_size=300)
    report_covering("Flat rectangles", *rectangles())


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
