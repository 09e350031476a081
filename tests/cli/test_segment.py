"""The options of `mottle segment`, `fit` and `model`."""

from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile

import mottle
from mottle import read_labels


def names_in(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


def test_it_writes_the_defaults_and_says_what_it_chose(command, pictures):
    pictures("a.jpg", "b.tif")
    printed = command("segment a.jpg b.tif -o out").out
    kinds = ("classes", "overlay", "regions")
    assert names_in("out") == [f"a.{k}.png" for k in kinds] + [f"b.{k}.tif" for k in kinds]
    result = mottle.segment("a.jpg")
    np.testing.assert_array_equal(read_labels("out/a.classes.png"), result.classes)
    np.testing.assert_array_equal(read_labels("out/a.regions.png"), result.regions)
    np.testing.assert_array_equal(PIL.Image.open("out/a.overlay.png"), result.overlay())
    assert f"window {result.model.window} (chosen), {result.regions.max()} region" in printed
    assert "out/a.overlay.png" in printed
    assert "Each image has its own classes" in printed


def test_save_adds_kinds_and_only_drops_the_defaults(command, pictures):
    pictures("a.png")
    command("segment a.png -o all --save all")
    assert len(names_in("all")) == 14
    command("segment a.png -o few --only --save table,classes --save stages --format tif")
    assert names_in("few") == ["a.classes.tif", "a.shares.csv", "a.stages.png", "a.table.csv"]


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("-k 3 --regions 7 --seed 4", {"n_classes": 3, "n_regions": 7, "rng": 4}),
        ("--region-size 200 --min-size 40", {"region_size": 200, "min_size": 40}),
        ("-k 4 --window 9 --color bands", {"n_classes": 4, "window": 9, "color": "bands"}),
        ("--set merge=formula --regions 9", {"method": {"merge": "formula"}, "n_regions": 9}),
        (
            "--method paper --set m=1.5 --set color-bins=3 --set filtering=none",
            {"method": {"m": 1.5, "color_bins": 3}},
        ),
    ],
)
def test_options_mean_what_they_mean_in_python(command, pictures, line, options):
    pictures("a.png")
    command(f"segment a.png --save memberships {line}")
    method = (mottle.Paper if "paper" in line else mottle.Refined)(**options.get("method", {}))
    result = mottle.segment("a.png", **options | {"method": method})
    np.testing.assert_array_equal(read_labels("a.regions.png"), result.regions)
    memberships = np.atleast_3d(tifffile.imread("a.memberships.tif"))
    np.testing.assert_array_equal(memberships, result.memberships)


def test_page_bands_crop_and_mask_choose_the_pixels(command, halves):
    tifffile.imwrite("a.tif", np.stack([0 * halves, halves]), photometric="rgb")
    mask = np.tri(64, dtype=bool)
    PIL.Image.fromarray(mask).save("mask.png")
    command("segment a.tif -k 2 --page 2 --bands 1,3 --crop 4,,-10, --mask mask.png")
    expected = mottle.segment(halves[4:-10, :, [0, 2]], 2, mask=mask[4:-10])
    np.testing.assert_array_equal(read_labels("a.classes.tif"), expected.classes)


def test_a_folder_of_masks_is_matched_by_stem(command, pictures):
    pictures("in/a.jpg", "in/b.jpg", "masks/a.png")
    PIL.Image.fromarray(np.tri(64, dtype=bool)).save("masks/a.png")
    assert "0 masks named b" in command("segment in --mask masks", 1).errors[0]
    np.testing.assert_array_equal(read_labels("a.classes.png") > 0, np.tri(64))


def test_outputs_line_up_with_the_upright_picture(command, halves):
    exif = PIL.Image.Exif()
    exif[274] = 6
    PIL.Image.fromarray(np.rot90(halves[:40])).save("a.jpg", exif=exif, quality=98, subsampling=0)
    command("segment a.jpg -k 2")
    classes, overlay = read_labels("a.classes.png"), np.asarray(PIL.Image.open("a.overlay.png"))
    assert classes.shape == (40, 64)
    assert np.mean((classes == classes[20, 8]) == (np.arange(64) < 32)) > 0.95
    assert np.median(np.abs(overlay - halves[:40].astype(int))) < 4


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("segment", 2, "IMAGES"),
        ("segment a.png --colour srgb", 2, "--colour"),
        ("segment a.png --classes two", 2, "--classes"),
        ("segment a.png --method best", 2, "best"),
        ("segment a.png --classes 0", 1, "--classes must be"),
        ("segment a.png --workers 0", 1, "--workers must be"),
        ("segment a.png --regions 3 --region-size 9", 1, "not both"),
        ("segment a.png --save masks", 1, "no output 'masks'"),
        ("segment a.png --only", 1, "needs --save"),
        ("segment a.png --simplify 2", 1, "needs --save polygons"),
        ("segment a.png --method paper --set mm=2", 1, "gradient_bins="),
        ("segment a.png --method paper --set m=much", 1, "m must be"),
        ("segment a.png --crop 1,2", 1, "TOP,LEFT,BOTTOM,RIGHT"),
        ("segment a.png --bands 1,,2", 1, "--bands takes"),
        ("segment a.png --page first", 1, "--page takes"),
        ("segment a.png --mask none.png", 1, "does not exist"),
        ("segment a.png --model a.png", 1, "a.png"),
        ("segment a.png --model m --classes 2", 1, "--model fixes the classes"),
        ("segment a.png -o a.png", 1, "is a file"),
        ("segment a.png -o a.png/b", 1, "a.png is a file"),
        ("segment none.png", 1, "none.png: No such file"),
        ("fit none.png -o m", 1, "none.png: No such file"),
        ("fit a.png -o a.png --overwrite", 1, "is an input"),
        ("model m --name 1=a", 1, "give -o"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(command, pictures, line, status, message):
    pictures("a.png")
    (error,) = command(line, status).errors
    assert message in error
    assert [path.name for path in Path().iterdir()] == ["a.png"]


def test_fit_name_join_and_apply(command, pictures):
    pictures("in/a.png", "in/b.png")
    fitted = command("fit in -k 4 -o m.mottle --json").json
    assert fitted["fingerprint"] == mottle.fit(["in/a.png", "in/b.png"], 4).fingerprint
    command("model m.mottle --join 1,2 --join 3,4 --name 2=stroma --name 4=tumour -o named.mottle")
    assert "tumour" in command("model named.mottle").out
    summary = command("segment in -o out --model named.mottle --save table,polygons --json").json
    expected = mottle.load("m.mottle").join([1, 2]).join([2, 3]).segment("in/b.png")
    np.testing.assert_array_equal(read_labels("out/b.classes.png"), expected.classes)
    assert summary["model"]["class_names"] == ["stroma", "tumour"]
    assert [row["class_name"] for row in summary["images"][0]["classes"]] == ["stroma", "tumour"]
    assert set(pd.read_csv("out/shares.csv")["class_name"]) == {"stroma", "tumour"}


def test_fit_replaces_another_model_only_when_asked(command, pictures):
    pictures("a.png")
    command("fit a.png -k 2 -o m")
    command("fit a.png -k 2 -o m")
    assert "--overwrite" in command("fit a.png -k 3 -o m", 1).errors[0]
    assert mottle.load("m").n_classes == 2
    command("fit a.png -k 3 -o m --overwrite")
    assert mottle.load("m").n_classes == 3


def test_a_mask_s_name_may_say_that_it_is_one(command, pictures):
    pictures("in/a.jpg", "in/b.jpg", "masks/b_mask.png")
    for name in ("a-labels", "b"):
        PIL.Image.fromarray(np.tri(64, dtype=bool)).save(f"masks/{name}.png")
    command("segment in --mask masks")
    for name in "ab":
        np.testing.assert_array_equal(read_labels(f"{name}.classes.png") > 0, np.tri(64))


def test_no_picture_in_a_folder_is_left_out_unseen(command, pictures, tmp_path):
    pictures("in/a.jpg", "in/slide.tif")
    (tmp_path / "in/slide.tif").rename(tmp_path / "in/slide.qptiff")
    (tmp_path / "in/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    run = command("segment in --json", 1)
    assert (run.json["written"], run.json["failed"]) == (2, 1)
    assert "phone.HEIC: not a PNG" in run.errors[0]


def test_a_model_never_replaces_a_picture(command, pictures):
    pictures("a.png", "b.png")
    assert "takes a model file" in command("fit --overwrite -o a.png b.png", 1).errors[0]
    assert mottle.read_image("a.png").shape == (64, 64)


def test_a_cut_is_one_of_the_hierarchy_that_the_other_options_build(command):
    image = str(Path(__file__).parents[2] / "examples" / "coffee.jpg")
    start = ["segment", image, "--crop", "0,0,200,300", "--region-size", "900", "--min-size", "20"]
    command([*start, "--cut", "90"])
    result = mottle.segment(mottle.read_image(image, crop=(0, 0, 200, 300)), region_size=900)
    expected = result.hierarchy.cut(90, min_size=20)
    np.testing.assert_array_equal(mottle.read_labels("coffee.regions.png"), expected)
    assert "other settings" in command([*start, "--cut", "91"], status=1).errors[0]
    assert "--cut" in command([*start, "--cut", "0"], status=1).errors[0]
