"""--objects and --stack."""

from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile
from particles import balls, photograph, scattered

import mottle

TRUTH = balls((12, 40, 50), [(4, 14, 14), (7, 26, 34)], [8, 9], (2, 1, 1))


@pytest.fixture
def powders(command):
    Path("in").mkdir()
    for name, count in ("a", 5), ("=b", 9):
        truth = balls((120, 140), *scattered((120, 140), count, (6, 12), seed=count))
        PIL.Image.fromarray(photograph(truth)).save(f"in/{name}.png")


@pytest.fixture
def stack(command):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": 1}
    tifffile.imwrite(
        "stack.tif", photograph(TRUTH), imagej=True, resolution=(2, 2), metadata=metadata
    )


def test_a_batch_gives_one_table_and_its_sizes(command, powders):
    line = "segment in -k 2 --together --objects 2 -o out --file-pixel-size 0.5"
    assert "9 objects" in command(line).out
    table, sizes = pd.read_csv("out/objects.csv"), pd.read_csv("out/sizes.csv")
    assert table["stem"].value_counts().to_dict() == {"'=b": 9, "a": 5}
    assert sizes["count"].tolist() == [9, 5, 14]
    assert sizes["d50"].iloc[-1] == pytest.approx(table["diameter"].median())
    assert sizes["count_per_area"].iloc[-1] == pytest.approx(14 / (2 * 60 * 70))
    assert PIL.Image.open("out/sizes.png").size == PIL.Image.open("out/a.sizes.png").size
    again = command(f"{line} --json").json
    assert (again["kept"], again["images"][0]["sizes"]["count"]) == (2, 9)
    pd.testing.assert_frame_equal(pd.read_csv("out/objects.csv"), table)


def test_other_options_never_keep_old_objects(command, powders):
    command("segment in -k 2 --objects 2 -o out --save object_polygons")
    line = "segment in -k 2 --objects 2 -o out --min-object-size 300"
    assert "--overwrite" in command(line, status=1).errors[0]
    errors = command(f"{line} --overwrite").errors
    assert len(errors) == 2
    assert all("object_polygons.geojson is out of date" in each for each in errors)
    assert pd.read_csv("out/objects.csv")["pixels"].min() >= 300


def test_a_users_own_table_is_not_replaced(command, powders):
    Path("objects.csv").write_text("mine")
    command("segment in -k 2 --objects 2", status=1)
    command("segment in/a.png -k 2 --objects 2")
    assert Path("objects.csv").read_text() == "mine"
    command("segment in -k 2 --objects 2 -o out")
    Path("out/objects.csv").write_text("edited")
    assert "do not include" in command("segment in/a.png -k 2 --objects 2 -o out").errors[0]
    assert Path("out/objects.csv").read_text() == "edited"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--no-split", "needs --objects"),
        ("--objects 2 --volume", "--stack"),
        ("--objects 2 --columns girth", "no column"),
        ("--columns area", "--columns needs"),
        ("--save sizes", "--objects"),
        ("--together --objects pores", "no class 'pores'"),
        ("--stack --save viewer", "of a stack"),
    ],
)
def test_wrong_options(command, powders, options, cause):
    (error,) = command(f"segment in -k 2 {options}", status=1).errors
    assert cause in error


def test_a_stack(command, stack):
    assert "--stack" in command("segment stack.tif", status=1).errors[0]
    assert "2 objects" in command("segment stack.tif --stack -k 2 --objects 2").out
    assert np.mean((tifffile.imread("stack.classes.tif") == 2) == (TRUTH > 0)) > 0.99
    assert len(pd.read_csv("stack.slices.csv")) == 24
    assert pd.read_csv("stack.objects.csv")["volume_unit"].tolist() == ["µm³"] * 2
    assert command("segment stack.tif --stack -k 2 --objects 2 --json").json["kept"] == 1


def test_a_folder_of_slices_with_strokes_and_a_saved_model(command):
    for name in ("scan", "marks"):
        Path(name).mkdir()
    for number, page in enumerate(photograph(TRUTH)):
        PIL.Image.fromarray(page).save(f"scan/z{number}.png")
    marks = np.zeros(TRUTH.shape, np.uint8)
    marks[4, [2, 14, 30]] = np.where(TRUTH > 0, 1, 2)[4, [2, 14, 30]]
    PIL.Image.fromarray(marks[4]).save("marks/z4.png")
    tifffile.imwrite("marks.tif", marks)
    command("fit scan --stack --strokes marks -o a.mottle")
    command("fit scan --stack --strokes marks.tif -o b.mottle")
    assert mottle.load("a.mottle").fingerprint == mottle.load("b.mottle").fingerprint
    line = "segment scan --stack --model a.mottle --objects 1 -o scan"
    assert "--volume" in command(line, status=1).errors[0]
    command(f"{line} --volume")
    assert tifffile.imread("scan/scan.objects.tif").max() == 2
    assert command(f"{line} --volume --json").json["kept"] == 1


def test_pages_do_not_collide(command, stack):
    for _ in range(2):
        for option in ("--page 4", "--page 8", "--stack"):
            command(f"segment stack.tif -k 2 -o out --only --save classes {option}")
    names = {path.name for path in Path("out").glob("*.tif")}
    assert names == {"stack.classes.tif", "stack_page8.classes.tif", "stack_stack.classes.tif"}
    assert (
        np.mean((mottle.read_labels("out/stack_page8.classes.tif") == 2) == (TRUTH[7] > 0)) > 0.98
    )
