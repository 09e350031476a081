"""A model's own colours reach every output that shows its classes."""

import json
from dataclasses import replace

import dask.array as da
import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile

import mottle
from mottle.outputs.pictures.preview import Preview

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.fixture
def model(halves):
    return replace(mottle.fit([halves], 2), colors=("#ff0000", ""))


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_files_have_the_model_s_colours_and_keep_their_numbers(tmp_path, halves, model, wrap):
    result, colors = model.segment(wrap(halves)), model.class_colors
    classes = np.asarray(result.classes)
    options = {"format": "tif"} if wrap is np.asarray else {}
    paths = result.save(tmp_path, "classes,polygons,zarr", **options)
    with rasterio.open(paths["classes"]) as file:
        assert [file.colormap(1)[n][:3] for n in (1, 2)] == [(255, 0, 0), tuple(colors[2])]
    np.testing.assert_array_equal(PIL.Image.open(paths["classes"]).convert("RGB"), colors[classes])
    np.testing.assert_array_equal(mottle.read_labels(paths["classes"]), classes)
    for feature in json.loads(paths["polygons"].read_text())["features"]:
        own = feature["properties"]
        assert own["classification"]["color"] == colors[own["class"]].tolist()
    label = json.loads((paths["zarr"] / "labels/classes/.zattrs").read_text())["image-label"]
    assert label["colors"][0]["rgba"] == [255, 0, 0, 255]
    assert (result.overlay(tint=1) == colors[classes]).all(axis=2).mean() > 0.8


def test_pictures_have_the_model_s_colours(tmp_path, halves, model):
    result = model.segment(halves)
    shown, paths = model.class_colors[result.classes], result.save(tmp_path, "classes,viewer")
    np.testing.assert_array_equal(PIL.Image.open(paths["classes"]).convert("RGB"), shown)
    np.testing.assert_array_equal(mottle.read_labels(paths["classes"]), result.classes)
    np.testing.assert_array_equal(Preview(result, 64, 64).classes, shown)
    assert '"color": "#ff0000"' in paths["viewer"].read_text(encoding="utf-8")


def test_a_16_bit_label_tiff_has_a_distinct_colour_for_each_label(tmp_path):
    labels = np.arange(1000).reshape(25, 40)
    mottle.write_labels(tmp_path / "a.tif", labels)
    with rasterio.open(tmp_path / "a.tif") as file:
        assert file.colorinterp[0].name == "palette"
        assert len({*map(file.colormap(1).get, range(1000))}) == 1000
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), labels)
