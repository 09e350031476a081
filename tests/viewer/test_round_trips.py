"""What is chosen on a page comes back exactly: as a mask, as polygons and as a GeoTIFF."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import rasterio
from rasterio.features import rasterize
from scipy.ndimage import label
from viewer.places import inner_pixel, largest

import mottle
from mottle.cli import run

PLACE = rasterio.Affine(0.001, 0, 10, 0, -0.001, 50)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    strokes = np.zeros(photo.shape[:2], np.uint8)
    strokes[20, 20:80], strokes[200, 100:160] = 1, 2
    pictures = {"photo.png": photo, "other.png": photo[::-1], "strokes.png": strokes}
    pictures |= {"red.png": photo[..., 0], "blue.png": photo[..., 2]}
    pictures["keep.png"] = np.pad(np.full((200, 280), 255, np.uint8), 20)
    for name, pixels in pictures.items():
        PIL.Image.fromarray(pixels).save(name)
    with rasterio.open("map.tif", "w", "GTiff", 320, 240, 3, "EPSG:4326", PLACE, "uint8") as file:
        file.write(photo.transpose(2, 0, 1))


def segment(line):
    assert run(["segment", *shlex.split(line), "--quiet"]) == 0


def make_page(line):
    segment(f"{line} --save viewer -o out")
    return max(Path("out").glob("*.viewer.html"))


def run_shown(view, selector):
    """Run the page's command, as a real shell splits it, and give the folder that it wrote."""
    script = f"""mottle() {{ printf '%s\\0' "$@"; }}\n{view.text(selector)[0]}"""
    words = subprocess.check_output(["sh", "-c", script], text=True).split("\0")[:-1]
    assert run(words) == 0
    return Path(words[-1])


def select_some(view):
    """Two regions of a fine cut, whose borders are ragged."""
    view.set_count(25)
    regions = view.download("labels")
    for rank in (1, 4):
        view.click(view.place(*inner_pixel(largest(regions, rank))))
    return largest(regions, 1) | largest(regions, 4)


def check_files(raster, polygons, expected, transform):
    np.testing.assert_array_equal(mottle.read_labels(raster), expected)
    features = json.loads(Path(polygons).read_text(encoding="utf-8"))["features"]
    shapes = [(each["geometry"], each["properties"]["region"]) for each in features]
    np.testing.assert_array_equal(rasterize(shapes, expected.shape, transform=transform), expected)


def check_folder(folder, expected, transform):
    [raster], [polygons] = folder.glob("*.regions.tif"), folder.glob("*.polygons.geojson")
    check_files(raster, polygons, expected, transform)
    if place := mottle.read_image(raster).georeference:
        assert place.crs == "EPSG:4326"
        assert place.transform == pytest.approx(transform[:6])


def pieces(selection, like):
    """The selection's connected pieces, with the numbers that they have in `like`."""
    own, count = label(selection)
    numbers = np.zeros(count + 1, int)
    numbers[own] = like * selection
    assert sorted(numbers) == list(range(count + 1))
    return numbers[own]


def grid(left=0, top=0, step=1, on=rasterio.Affine.identity()):  # noqa: B008
    return rasterio.Affine(on.a * step, 0, on.c + on.a * left, 0, on.e * step, on.f + on.e * top)


@pytest.mark.parametrize(
    ("line", "transform"),
    [
        ("photo.png", grid()),
        ("photo.png --regions 300 --min-size 60 --mask keep.png", grid()),
        ("photo.png --region-size 500 --crop=-200,30,,", grid(30, 40)),
        ("photo.png --method paper -k 3 --seed 4 --set m=1.8", grid()),
        ("photo.png other.png --together -k 3", grid()),
        ("photo.png --strokes strokes.png", grid()),
        ("red.png blue.png --as-bands", grid()),
        ("map.tif --bands 3,1 --crop 10,20,230,300 --downsample 1.5", grid(20, 10, 1.5, PLACE)),
    ],
)
def test_the_pages_commands_give_its_cut_and_its_selection(visit, line, transform):
    view = visit(make_page(line))
    selection = select_some(view)
    view.set_count(200)
    regions = view.download("labels")
    view.press_button("Polygons, GeoTIFF")
    check_folder(run_shown(view, "#cut-command"), regions, transform)
    view.find("#save-selection").click()
    mask = view.downloaded()
    mask.replace(mask.name)
    folder = run_shown(view, "#selection-command")
    found = mottle.read_labels(next(folder.glob("*.regions.tif")))
    check_folder(folder, pieces(selection, found), transform)


def test_names_stay_text_in_the_commands(visit):
    name = "-a b'\"; touch hit; $(touch hit) `touch hit` *\n<b>顕0"
    Path("photo.png").rename(f"{name}.png")
    Path("keep.png").rename(f"{name}_mask.png")
    words = [f"./{name}.png", f"--mask={name}_mask.png", f"--output={name}", "--save=viewer"]
    segment(shlex.join(words))
    view = visit(Path(name, f"{name}.viewer.html"))
    regions = view.download("labels")
    view.press_button("Polygons, GeoTIFF")
    folder = run_shown(view, "#cut-command")
    assert folder == Path(name, f"cut-{view.count}")
    check_folder(folder, regions, grid())
    assert not Path("hit").exists()
    view.press_button("Copy")
    view.wait(lambda: view.text(".copy") == ["Copied"])


def test_another_selection_has_another_file(visit, result):
    view, names = visit(result), set()
    for rank in range(2):
        view.click(view.place(*inner_pixel(largest(result.regions, rank))))
        view.press_button("Polygons, GeoTIFF")
        view.find("#save-selection").click()
        names.add(view.downloaded().name)
        view.press_button("Close")
    assert len(names) == 2


def test_a_page_from_python_offers_python(visit):
    result = mottle.segment(mottle.read_image("map.tif", crop=(10, 20, 230, 300)), min_size=80)
    view, transform = visit(result), grid(20, 10, 1, PLACE)
    selection = select_some(view)
    view.set_count(150)
    regions = view.download("labels")
    view.press_button("Polygons, GeoTIFF")
    view.find("#save-selection").click()
    mask = view.downloaded()
    mask.replace(mask.name)
    for code in view.text("pre"):
        exec(code, {"result": result})
    check_files("cut-150.tif", "cut-150.geojson", regions, transform)
    found = mottle.read_labels(Path(mask.stem, "map.regions.tif"))
    check_folder(Path(mask.stem), pieces(selection, found), transform)


@pytest.mark.parametrize(
    ("image", "options", "start", "step"),
    [
        ("photo.png", "", (0, 0), 1),
        ("photo.png", "--crop 30,50,200,300", (30, 50), 1),
        ("photo.png", "--crop 0,0,120,160", (0, 0), 1),
        ("photo.png", "--downsample 1.4", (0, 0), 1.4),
        ("photo.png", "--file-pixel-size 0.5 --pixel-size 1 --crop=31,51,-9,", (31, 51), 2),
        ("map.tif", "--crop 30,50,200,300", (30, 50), 1),
        ("map.tif", "--crop 30,50,200,300 --pixel-size 0.0025", (30, 50), 2.5),
    ],
)
def test_a_pages_mask_fits_with_its_options_and_without(visit, image, options, start, step):
    view = visit(make_page(f"{image} {options}"))
    selection = select_some(view)
    view.press_button("Download mask")
    mask = view.downloaded()

    def kept(options, folder):
        segment(f"{image} {options} --mask {mask} --only --save classes -o {folder}")
        return mottle.read_labels(next(Path(folder).glob("*.classes.*"))) > 0

    np.testing.assert_array_equal(kept(options, "same"), selection)
    # Under each pixel's centre lies one of the page, or the frame that is added here.
    rows, columns = (
        np.floor((np.arange(whole) + 0.5 - first) / step).astype(int).clip(-1, length) + 1
        for whole, first, length in zip((240, 320), start, selection.shape, strict=True)
    )
    expected = np.pad(selection, 1)[np.ix_(rows, columns)]
    np.testing.assert_array_equal(kept("", "whole"), expected)
    np.testing.assert_array_equal(kept("--crop 10,20,220,310", "part"), expected[10:220, 20:310])


@pytest.mark.parametrize("options", ["--crop 30,50,200,300", "--crop 30,50,200,300 --downsample 2"])
def test_a_pages_mask_fits_its_crop_after_editing_and_on_other_images(visit, options, capsys):
    view = visit(make_page(f"photo.png {options}"))
    selection = select_some(view)
    view.press_button("Download mask")
    mask = view.downloaded()
    with PIL.Image.open(mask) as picture:
        PIL.Image.fromarray(np.array(picture)).save("edited.png")
    for image, file in (("photo", "edited.png"), ("other", mask)):
        segment(f"{image}.png {options} --mask {file}")
        np.testing.assert_array_equal(mottle.read_labels(f"{image}.classes.png") > 0, selection)
    assert run(["segment", "other.png", "--mask", str(mask), "-o", "whole"]) == 1
    assert "the mask has shape" in capsys.readouterr().err
