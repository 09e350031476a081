"""The files of GIS and slide users, through the command."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import rasterio.shutil
import tifffile

import mottle

PLACE = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)


def write_band(name, band):
    Path(name).parent.mkdir(exist_ok=True)
    layout = "GTiff", *band.shape[::-1], 1, "EPSG:32633", PLACE @ PLACE.scale(64 / len(band))
    with rasterio.open(name, "w", *layout, band.dtype) as file:
        file.write(band, 1)


def test_each_folder_of_bands_is_a_scene_and_resumes_on_all_of_them(command, halves):
    for scene in "ab":
        write_band(f"{scene}/B02.tif", halves[..., 0])
        write_band(f"{scene}/B11.tif", halves[::2, ::2, 2])
    line = "segment a b --as-bands -k 2 -o out --save table --json"
    assert command(line).json["written"] == 2
    assert {"mean_B02", "mean_B11"} <= set(pd.read_csv("out/a_B02.table.csv"))
    write_band("b/B11.tif", halves[::2, ::2, 1])
    assert [each["status"] for each in command(line, 1).json["images"]] == ["kept", "failed"]


def test_a_vrt_is_made_again_when_its_source_changes_and_a_png_keeps_its_place(command, halves):
    write_band("data/a.tif", halves[..., 0])
    rasterio.shutil.copy("data/a.tif", "a.vrt", "VRT")
    command("segment . -o out --format png")
    with rasterio.open("out/a.classes.png") as file:
        assert (file.crs, file.transform) == ("EPSG:32633", PLACE)
    write_band("data/a.tif", halves[..., 2])
    assert "another version" in command("segment a.vrt -o out --format png", 1).errors[0]


def test_a_folder_of_annotations_masks_a_folder_of_pictures(command, pictures):
    pictures("in/a.png")
    np.save("in/a_seg.npy", np.zeros(3))
    Path("marks").mkdir()
    square = {"type": "Polygon", "coordinates": [[[8, 4], [40, 4], [40, 20], [8, 20], [8, 4]]]}
    Path("marks/a.geojson").write_text(json.dumps(square))
    for _ in range(2):
        summary = command("segment in -r --mask marks -o in --save class_masks --json").json
    assert (len(summary["images"]), summary["kept"]) == (1, 1)
    classes = mottle.read_labels("in/a.classes.png")
    assert np.count_nonzero(classes) == np.count_nonzero(classes[4:20, 8:40]) == 16 * 32


def test_a_pipe_in_a_folder_is_an_error_and_the_rest_goes_on(command, pictures):
    pictures("in/a.png")
    os.mkfifo("in/b.png")
    run = command("segment in -o out --json", 1)
    assert (run.json["written"], run.errors) == (
        1,
        ["mottle: in/b.png: it is a pipe or a device, not a file"],
    )


def test_shares_name_their_units_and_say_when_those_differ(command, pictures, halves):
    pictures("in/a.png")
    tifffile.imwrite("in/b.tif", halves, resolution=(2e4, 2e4), resolutionunit="centimeter")
    (said,) = command("segment in -o out --together -k 2").errors
    assert "pixel and µm²" in said
    assert pd.read_csv("out/shares.csv")["area_unit"].tolist() == ["pixel"] * 2 + ["µm²"] * 2
    assert not command("segment in -o sized --together -k 2 --file-pixel-size 0.5").errors
    assert pd.read_csv("sized/shares.csv")["area"].sum() == 2 * 64 * 64 / 4


def test_a_cube_s_empty_bands_are_named_in_one_line(command, halves):
    np.save("cube.npy", np.insert(halves.T.astype(float), 1, np.nan, axis=0))
    run = command("segment cube.npy --channel-axis 0")
    assert run.errors == ["mottle: cube.npy has no values in band 2: passed over"]
