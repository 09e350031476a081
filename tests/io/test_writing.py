"""Raster outputs, read back by Mottle, Pillow and GDAL."""

import json
import resource
import signal

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile

import mottle
from mottle.core.palette import label_colors
from mottle.outputs.kinds import KINDS

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

RASTERS = "overlay,classes,regions,memberships,confidence,novelty,embedding"
NAMES = ("=1+1", '<b>"ткань" & 组织')


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("count", [0, 1, 255, 256, 65_536, 300_000])
def test_labels_read_back_exactly(tmp_path, suffix, count):
    labels = np.arange(600 * 501).reshape(600, 501) % (count + 1)
    mottle.write_labels(tmp_path / f"a{suffix}", labels)
    np.testing.assert_array_equal(mottle.read_labels(tmp_path / f"a{suffix}"), labels)
    if suffix == ".tif" or count < 256:
        np.testing.assert_array_equal(PIL.Image.open(tmp_path / f"a{suffix}"), labels)


@pytest.mark.parametrize("count", [2, 255, 5000])
def test_a_label_png_shows_a_distinct_colour_for_each_label(tmp_path, count):
    mottle.write_labels(tmp_path / "a.png", np.arange(count + 1)[None])
    shown = np.asarray(PIL.Image.open(tmp_path / "a.png").convert("RGB"))[0]
    np.testing.assert_array_equal(shown, label_colors(count))
    assert len(np.unique(shown, axis=0)) == count + 1
    assert not shown[0].any()
    assert np.mean(shown[1:].max(axis=1) > 48) > 0.99


def test_other_tools_labels_are_read(tmp_path):
    labels = np.array([[0, 1], [2, 2]], np.uint8)
    colors = np.array([(0, 0, 0), (0, 200, 0), (200, 0, 0)], np.uint8)
    PIL.Image.fromarray(colors[labels]).save(tmp_path / "colors.png")
    PIL.Image.fromarray(labels).convert("RGBA").save(tmp_path / "grey.png")
    PIL.Image.fromarray(labels.astype(np.uint16)).save(tmp_path / "deep.png")
    tifffile.imwrite(tmp_path / "floats.tif", labels.astype(np.float32))
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(mottle.read_labels(path), labels, path.name)
    tifffile.imwrite(tmp_path / "fractions.tif", labels / 3)
    with pytest.raises(mottle.MottleError, match="whole numbers"):
        mottle.read_labels(tmp_path / "fractions.tif")


@pytest.mark.parametrize("name", ["rgb1", "rotated", "goes", "L7_ETMs", "float_raster_with_nodata"])
def test_gdal_finds_every_raster_where_the_input_lies(data, tmp_path, name):
    source = data / f"formats/geotiff/{name}.tif"
    result = mottle.segment(source, 3)
    with rasterio.open(source) as file:
        crs, transform, valid = file.crs, file.transform, file.dataset_mask() > 0
    for kind, path in result.save(tmp_path, RASTERS).items():
        expected = result.overlay() if kind == "overlay" else np.atleast_3d(getattr(result, kind))
        with rasterio.open(path) as file:
            assert (file.crs, file.transform) == (crs, transform)
            np.testing.assert_array_equal(file.dataset_mask() > 0, valid)
            np.testing.assert_array_equal(np.moveaxis(file.read(), 0, 2), expected)
            assert file.nodata == (0 if kind in ("classes", "regions") else None)
        np.testing.assert_array_equal(np.atleast_3d(tifffile.imread(path)), expected)


@pytest.mark.parametrize("raster", [None, "png"])
def test_pixel_size_reaches_every_raster(tmp_path, halves, raster):
    tifffile.imwrite(tmp_path / "a.tif", halves, resolution=(2e4, 2e4), resolutionunit="centimeter")
    paths = mottle.segment(tmp_path / "a.tif", 2).save(tmp_path, RASTERS, format=raster)
    assert paths["classes"].name == f"a.classes.{raster or 'tif'}"
    for path in paths.values():
        assert mottle.read_image(path).pixel_size == mottle.PixelSize(0.5, 0.5, "µm")
    assert PIL.Image.open(paths["regions"]).info["dpi"] == pytest.approx((50_800, 50_800))


def test_class_names_reach_the_rasters_as_text(tmp_path, halves):
    result = mottle.fit([halves], 2).rename(NAMES).segment(halves)
    with rasterio.open(result.save(tmp_path, "memberships")["memberships"]) as file:
        assert file.descriptions == NAMES
    with rasterio.open(result.save(tmp_path, "classes", format="tif")["classes"]) as file:
        assert (file.tags()["CLASS_1"], file.tags()["CLASS_2"]) == NAMES
    notes = PIL.Image.open(result.save(tmp_path, "classes")["classes"]).info
    assert tuple(json.loads(notes["Class names"])) == NAMES
    assert mottle.read_image(tmp_path / "image.memberships.tif").band_names == NAMES


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (3, 3), (4, 4)])
def test_every_kind_is_written_for_a_tiny_image(tmp_path, shape):
    result = mottle.segment(np.arange(np.prod(shape), dtype=np.uint8).reshape(shape) * 15)
    paths = result.save(tmp_path, "all", objects=1, format="tif")
    geopackages = {f"{start}geopackage" for start in ("", "class_", "object_")}
    assert set(paths) == set(KINDS) - {"zarr", "class_masks", "slices", *geopackages}
    np.testing.assert_array_equal(mottle.read_labels(paths["regions"]), result.regions)
    np.testing.assert_array_equal(
        mottle.read_image(paths["memberships"]).pixels, result.memberships
    )


def test_save_replaces_nothing_unasked(tmp_path, halves):
    (tmp_path / "image.regions.png").write_text("mine")
    result = mottle.segment(halves, 2)
    with pytest.raises(mottle.MottleError, match="overwrite=True"):
        result.save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    result.save(tmp_path, overwrite=True)
    np.testing.assert_array_equal(
        mottle.read_labels(tmp_path / "image.regions.png"), result.regions
    )


@pytest.mark.parametrize("kind", ["overlay", "memberships", "polygons", "table"])
def test_a_full_disk_leaves_the_earlier_file_and_nothing_else(tmp_path, halves, kind):
    result = mottle.segment(halves, 2)
    path = result.save(tmp_path, kind)[kind]
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before[path]) // 2, limits[1]))
    try:
        with pytest.raises(mottle.MottleError, match=f"cannot write .*{path.name}"):
            result.save(tmp_path, kind, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_a_colour_has_one_number_in_every_file(tmp_path):
    colors = np.array([[(0, 0, 0), (155, 155, 155), (0, 0, 155), (200, 9, 0)]], np.uint8)
    numbers = np.array([[0, 155, 0x100009B, 0x1C80900]])
    for part in np.s_[:, :], np.s_[:, :2], np.s_[:, 3:]:
        picture = PIL.Image.fromarray(colors[part])
        for name, saved in {"rgb.png": picture, "palette.png": picture.quantize(4)}.items():
            saved.save(tmp_path / name)
            assert (
                mottle.read_labels(tmp_path / name, by_color=True).tolist()
                == numbers[part].tolist()
            )
    mottle.write_labels(tmp_path / "own.png", np.array([[1, 2]]))
    assert mottle.read_labels(tmp_path / "own.png", by_color=True).tolist() == [[1, 2]]
