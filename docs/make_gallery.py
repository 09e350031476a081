"""Make the pictures under docs/images. Their sources and terms are in index.md.

Name some, as in `make_gallery.py hero tissue`, to make only those. A tutorial's picture is drawn
from the results of the tutorial's own code.
"""

import contextlib
import io
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
import rasterio.features
from scipy import ndimage
from skimage import data

import mottle
from mottle.cli import run
from mottle.core.palette import palette
from mottle.core.resize import resize_labels
from mottle.outputs.pictures.overlay import draw_overlay
from mottle.outputs.pictures.preview import Preview
from mottle.outputs.pictures.sheet import draw_sheet, resize_picture

DOCS = Path(__file__).resolve().parent
EXAMPLES = DOCS.parent / "examples"
COFFEE = EXAMPLES / "coffee.jpg"


def hero():
    """Four kinds of image above what Mottle finds in them, with no option but one count."""
    side, given = 280, {"Textures": 3}
    images = {
        "Photograph": (data.astronaut(), "regions"),
        "Textures": (mosaic(), "classes"),
        "Tissue": (data.immunohistochemistry(), "classes"),
        "Land and sea": (rgb(EXAMPLES / "nile.tif")[:, 30:330], "regions"),
    }
    above, below = [], []
    for name, (image, kind) in images.items():
        result = mottle.segment(image, given.get(name))
        preview = Preview(result, side, side)
        if kind == "regions":
            picture, count = (
                draw_overlay(preview.mean_colors, preview.regions),
                result.regions.max(),
            )
        else:
            picture, count = washed(preview.original, preview.classes), result.model.n_classes
        above.append((name, preview.original))
        below.append((f"{count} {kind}" + ", count given" * (name in given), picture))
    return draw_sheet([above, below])


def particles():
    follow("particles")
    rows = []
    for name in "ab":
        field = with_strokes(rgb(f"coins/{name}.png"), PIL.Image.open(f"marks/{name}.png"), 3)
        rows.append([(f"{name}.png, with the strokes of step 3", field)])
        for title, folder in (("No labels", "first"), ("With strokes", "second")):
            count = mottle.read_labels(f"{folder}/{name}.objects.png").max()
            overlay = rgb(f"{folder}/{name}.object_overlay.png")
            rows[-1].append((f"{title}: {count} objects", overlay))
    return draw_sheet(rows)


def tissue():
    made, above, below = follow("tissue"), [], []
    for name in "abcd":
        result = made["model"].segment(f"fields/{name}.png")
        field, shares = result.image.pixels, result.class_table()["share"]
        sheet = made["sheets"].get(name, np.zeros(field.shape[:2], np.uint8))
        above.append((f"{name}.png", with_strokes(field, sheet)))
        title = ", ".join(f"{share:.0%}" for share in shares)
        below.append((title, washed(field, palette()[result.classes])))
    return draw_sheet([above, below])


def land_cover():
    made = follow("land-cover")
    image, number = made["result"].image, made["result"].model.class_number
    shapes = [(f["geometry"], number(f["properties"]["cover"])) for f in made["shapes"]["features"]]
    transform = rasterio.Affine(*image.georeference.transform)
    marks = rasterio.features.rasterize(shapes, image.shape, transform=transform)
    colors = np.uint8([(0, 0, 0), (240, 210, 120), (190, 90, 40), (40, 170, 60), (70, 160, 240)])
    marked = np.where(marks[..., None], colors[marks], image.pixels)
    panels = [("Desert, steppe, vegetation and water, marked", marked)]
    for title, folder in (("From the rectangles", "land"), ("With the lines too", "land2")):
        classes = mottle.read_labels(f"{folder}/nile.classes.tif")
        panels.append((title, washed(image.pixels, colors[classes])))
    return draw_sheet([panels])


def regions():
    made = follow("regions")
    small = resize_picture(made["result"].image.pixels, 480)
    coarse, finer, superpixels = (
        (f"{made[name].max()} {noun}", draw_overlay(small, resize_labels(made[name], 480)))
        for name, noun in (("regions", "regions"), ("finer", "regions"), ("labels", "superpixels"))
    )
    selected = ("A box and one click", resize_picture(made["cutout"], 480))
    return draw_sheet([[coarse, finer], [selected, superpixels]])


def viewer():
    from playwright.sync_api import sync_playwright

    result = mottle.segment(COFFEE, n_regions=16)
    result.save("page", ["viewer"])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 780})
        page.goto(Path("page/coffee.viewer.html").resolve().as_uri())
        page.locator("#status").wait_for(state="hidden")
        page.mouse.move(720, 400)
        page.locator("#tip").wait_for()
        return rgb(io.BytesIO(page.screenshot()))


def plugin():
    sys.path.append(str(DOCS.parent / "tests" / "plugin"))
    from screen import start_screen
    from user import User

    start_screen(Path.cwd())
    PIL.Image.fromarray(data.coins()).save("coins.png")
    user = User("coins.png")
    lines = {
        "cloth": [(12, 20, 16, 150), (90, 230, 92, 360), (228, 30, 228, 160), (295, 200, 295, 360)],
        "coin": [
            (45, 35, 63, 55),
            (115, 260, 130, 282),
            (252, 162, 272, 184),
            (260, 350, 275, 366),
        ],
    }
    for number, (name, own) in enumerate(lines.items(), 1):
        user.name_class(number, name)
        for line in own:
            user.paint(number, line[:2], line[2:])
    user.pick(user.panel.objects.classes, "coin")
    user.screen.grabFramebuffer()
    user.settle()
    picture = user.viewer.screenshot(canvas_only=False, flash=False)[..., :3]
    user.close()
    return picture


def follow(tutorial):
    """Run a tutorial's code and commands, and return the names that its code defines."""
    page, made = (DOCS / f"tutorials/{tutorial}.md").read_text(encoding="utf-8"), {}
    for kind, code in re.findall(r"^```(python|sh)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if kind == "python":
            exec(code, made)
        elif run(shlex.split(code)[1:]):
            raise SystemExit(f"failed: {code}")
    return made


def with_strokes(picture, sheet, width=5):
    marks = ndimage.grey_dilation(np.array(sheet), width)
    return np.where(marks[..., None], palette()[marks], picture)


def mosaic():
    """Three textures of one brightness, with curved borders."""
    y, x = np.mgrid[:512, :512]
    layout = np.where(np.hypot(y - 230, x - 290) < 140, 2, y + 50 * np.sin(x / 70) > 300)
    textures = [np.float32(each) for each in (data.brick(), data.grass(), data.gravel())]
    even = [(each - each.mean()) / each.std() * 42 + 128 for each in textures]
    return np.choose(layout, even).clip(0, 255).astype(np.uint8)


def washed(picture, colors):
    """Class colours, shaded by the picture so that its detail still shows."""
    grey = picture.mean(axis=2, keepdims=True)
    return (0.75 * colors + 0.25 * grey + 0.2 * (grey - grey.mean())).clip(0, 255).astype(np.uint8)


def rgb(file):
    return np.array(PIL.Image.open(file).convert("RGB"))


if __name__ == "__main__":
    (DOCS / "images").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(EXAMPLES, "examples")
        for draw in (hero, particles, tissue, land_cover, regions, viewer, plugin):
            if sys.argv[1:] and draw.__name__ not in sys.argv:
                continue
            path = DOCS / f"images/{draw.__name__}.jpg"
            PIL.Image.fromarray(draw()).save(path, quality=76, optimize=True)
            print(f"{path}: {path.stat().st_size // 1000} kB")
