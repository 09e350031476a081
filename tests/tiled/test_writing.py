import contextlib
import itertools
import json
from unittest.mock import Mock

import dask.array as da
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import rasterio
import shapely
import tifffile
from rasterio.features import rasterize
from tiled.scenes import patches, ring

import mottle
from mottle import MottleError, cli
from mottle.io.tiff import TiffRaster
from mottle.tiled import passes

SHAPE = (2101, 2310)
KINDS = "overlay,classes,regions,memberships,table,polygons,zarr"
TRANSFORM = rasterio.Affine(2, 0, 500_000, 0, -2, 4_000_000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scene")


@pytest.fixture(scope="module")
def source(folder):
    """A tiled GeoTIFF of four tiles, with nodata."""
    pixels = (
        patches(*SHAPE, 200) * (ring(*SHAPE) | (np.indices(SHAPE).min(axis=0) > 1400))[..., None]
    )
    with rasterio.open(
        folder / "scene.tif", "w", "GTiff", *SHAPE[::-1], 3, "EPSG:32633", TRANSFORM, "uint8",
        nodata=0, tiled=True,
    ) as file:  # fmt: skip
        file.write(pixels.transpose(2, 0, 1))
    return folder / "scene.tif"


@pytest.fixture(scope="module")
def model(source):
    return mottle.fit(patches(500, 500, 100), 4).rename(["a", "b", "c", "d"])


@pytest.fixture(scope="module")
def result(source, model):
    return model.segment(mottle.open_scene(source), region_size=20_000)


@pytest.fixture(scope="module")
def paths(result, folder):
    return result.save(folder / "out", KINDS)


@pytest.fixture(scope="module")
def whole(source, model):
    return model.segment(source)


@pytest.fixture(scope="module")
def regions(paths):
    return mottle.read_labels(paths["regions"])


def test_only_the_outputs_are_left(paths, folder):
    assert sorted((folder / "out").iterdir()) == sorted(paths.values())


def test_gdal_reads_tiled_labels_with_overviews(paths, whole, result):
    for kind, expected in ("classes", whole.classes), ("regions", result.regions.compute()):
        with rasterio.open(paths[kind]) as file:
            assert (file.crs, file.transform, file.nodata) == ("EPSG:32633", TRANSFORM, 0)
            assert (file.block_shapes, file.overviews(1)) == ([(512, 512)], [2, 4, 8])
            np.testing.assert_array_equal(file.read(1), expected)
        with rasterio.open(paths[kind], overview_level=2) as file:
            np.testing.assert_array_equal(file.read(1), expected[::8, ::8])


def test_memberships_keep_their_names_and_mask(paths, whole):
    with rasterio.open(paths["memberships"]) as file:
        assert file.descriptions == ("a", "b", "c", "d")
        np.testing.assert_allclose(file.read().transpose(1, 2, 0), whole.memberships, atol=1e-5)
        np.testing.assert_array_equal(file.read_masks(1) > 0, whole.image.mask)


def test_tables_equal_those_made_in_memory(paths, whole, regions):
    for kind, expected in ("table", whole.region_table(regions)), ("shares", whole.class_table()):
        found = pd.read_csv(paths[kind])
        pd.testing.assert_frame_equal(found, pd.DataFrame(expected), check_dtype=False, atol=1e-4)


def test_polygons_are_whole_valid_and_share_their_vertices(paths, regions):
    features = json.loads(paths["polygons"].read_text())["features"]
    numbers = [feature["properties"]["region"] for feature in features]
    assert sorted(numbers) == list(range(1, regions.max() + 1))
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features]
    assert shapely.is_valid(shapes).all()
    assert shapely.coverage_is_valid(shapes)
    placed = rasterio.warp.transform_geom("EPSG:4326", "EPSG:32633", shapes)
    painted = rasterize(zip(placed, numbers, strict=True), SHAPE, transform=TRANSFORM)
    np.testing.assert_array_equal(painted, regions)


def test_a_tiled_result_gives_the_tables_of_one_in_memory(result, whole, regions):
    pairs = [
        (result.region_table(), whole.region_table(regions)),
        (result.class_table(), whole.class_table()),
    ]
    for found, expected in pairs:
        pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected), atol=1e-4)


@pytest.mark.parametrize("simplify", [0, 2])
def test_a_tiled_result_gives_the_polygons_that_it_saves(result, simplify, tmp_path):
    path = result.save(tmp_path, "polygons", simplify=simplify)["polygons"]
    assert result.polygons(simplify=simplify) == json.loads(path.read_text())


@pytest.mark.parametrize("tint", [0, 0.3])
def test_a_tiled_result_gives_the_overlay_of_one_in_memory(result, whole, regions, tint):
    np.testing.assert_array_equal(result.overlay(tint=tint), whole.overlay(regions, tint=tint))


def test_a_tiled_results_methods_leave_no_file(model, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = model.segment(da.from_array(patches(200, 200)), n_regions=5)
    assert len(result.polygons()["features"]) == 5
    assert not list(tmp_path.iterdir())


def test_two_runs_may_save_the_same_outputs_at_once(model, tmp_path):
    result = model.segment(da.from_array(patches(200, 200)))
    targets = {"classes": tmp_path / "a.tif"}

    @contextlib.contextmanager
    def overtaken(title, total):
        yield lambda: result.write(targets)

    result.write(targets, progress=overtaken)
    np.testing.assert_array_equal(mottle.read_labels(targets["classes"]), result.classes)


def test_an_independent_reader_opens_the_ome_zarr(paths, whole, regions):
    from ome_zarr.io import parse_url
    from ome_zarr.reader import Reader

    image, _, *labels = Reader(parse_url(paths["zarr"]))()
    np.testing.assert_array_equal(image.data[0], whole.image.pixels.transpose(2, 0, 1))
    for node, expected in zip(labels, (whole.classes, regions), strict=True):
        assert len(node.data) == len(image.data) == 4
        np.testing.assert_array_equal(node.data[3], expected[::8, ::8])
    assert labels[0].metadata["properties"][2]["name"] == "b"
    again = mottle.open_scene(paths["zarr"]).corner
    assert (again.color, again.pixel_size.x) == ("srgb", 2e6)


def test_the_overlay_is_small_and_in_place(result, tmp_path, monkeypatch):
    monkeypatch.setattr("mottle.tiled.overview.MOST_SIDE", 800)
    with rasterio.open(result.save(tmp_path, "overlay")["overlay"]) as file:
        assert (file.shape, file.transform) == ((701, 770), TRANSFORM @ rasterio.Affine.scale(3))
        assert 0.005 < (file.read() == 255).all(axis=0).mean() < 0.2


def test_a_small_image_can_be_saved_as_ome_zarr_too(halves, tmp_path):
    result = mottle.segment(halves, 2)
    path = result.save(tmp_path, "zarr")["zarr"]
    np.testing.assert_array_equal(mottle.open_scene(path).load().pixels, halves)
    labels = mottle.open_scene(path / "labels/classes").load().pixels[..., 0]
    np.testing.assert_array_equal(labels, result.classes)


@pytest.fixture
def computed(monkeypatch):
    """The tiles that the model is applied to."""
    seen, sum_classes = [], passes.sum_classes

    def note(classes, n_classes, image, origin):
        seen.append(origin)
        return sum_classes(classes, n_classes, image, origin)

    monkeypatch.setattr(passes, "sum_classes", note)
    return seen


def interrupt(result, targets, step, after=1):
    @contextlib.contextmanager
    def progress(title, total):
        counts = itertools.count(1)

        def advance():
            if title == step and next(counts) == after:
                raise KeyboardInterrupt

        yield advance

    with pytest.raises(KeyboardInterrupt):
        result.write(targets, progress=progress)


@pytest.mark.parametrize(("step", "most_left"), [("Tiles", 2), ("Regions", 0)])
def test_an_interrupted_run_goes_on(result, paths, tmp_path, computed, step, most_left):
    targets = {kind: tmp_path / paths[kind].name for kind in ("classes", "regions", "table")}
    interrupt(result, targets, step, after=2)
    assert not list(tmp_path.glob("[!.]*"))
    computed.clear()
    result.write(targets)
    assert len(computed) <= most_left
    assert set(tmp_path.iterdir()) == set(targets.values())
    for kind, path in targets.items():
        assert path.read_bytes() == paths[kind].read_bytes()


def test_changed_pixels_or_settings_are_computed_again(model, tmp_path, computed):
    pixels, targets = (
        patches(100, 4300),
        {"classes": tmp_path / "a.tif", "regions": tmp_path / "b.tif"},
    )
    mask = np.ones(pixels.shape[:2], bool)
    interrupt(model.segment(da.from_array(pixels), mask=mask), targets, "Regions")
    mask = np.indices(mask.shape)[1] < 4000
    computed.clear()
    changed = model.segment(da.from_array(pixels), mask=mask)
    changed.write(targets)
    assert (0, 4096) in computed
    np.testing.assert_array_equal(mottle.read_labels(targets["classes"]), changed.classes)
    interrupt(changed, targets, "Regions")
    computed.clear()
    model.join([1, 2]).segment(da.from_array(pixels), mask=mask).write(targets)
    assert len(computed) == 3


def test_the_command_resumes_and_bounds_its_memory(tmp_path, monkeypatch, computed):
    """Small regions take more memory, so a picture that fits without them goes in tiles."""
    monkeypatch.setattr("mottle.api.memory.BUDGET", 100 * 300 * 2700)
    monkeypatch.setattr("mottle.api.memory._TILE_PIXELS", 1000)
    PIL.Image.fromarray(patches(300, 2700)).save(tmp_path / "a.png")
    line = ["segment", str(tmp_path / "a.png"), "-o", str(tmp_path), "--overwrite"]
    assert cli.run(line) == 0
    assert not computed
    line += ["--region-size", "200"]
    with monkeypatch.context() as patched:
        patched.setattr(passes, "_second_pass", Mock(side_effect=KeyboardInterrupt))
        assert cli.run(line) == 130
    assert cli.run(line) == 0
    assert len(computed) == 2
    for kind in ("classes", "regions", "overlay"):
        assert PIL.Image.open(tmp_path / f"a.{kind}.png").size == (2700, 300)


def test_what_cannot_be_saved_is_refused_before_any_work(result, tmp_path):
    with pytest.raises(MottleError, match="cannot save viewer"):
        result.save(tmp_path, "viewer")
    (tmp_path / "scene.labels.ome.zarr").mkdir()
    with pytest.raises(MottleError, match="not an earlier output"):
        result.save(tmp_path, "zarr", overwrite=True)


def test_the_command_takes_tiles_by_itself(source, model, regions, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("mottle.api.opening.LARGE_PIXELS", 10**6)
    model.save(tmp_path / "m")
    arguments = ["segment", source, "-o", tmp_path, "--model", tmp_path / "m", "--json"]
    for status in ("written", "kept"):
        assert cli.run([*map(str, arguments), "--region-size", "20000"]) == 0
        (summary,) = json.loads(capsys.readouterr().out)["images"]
        assert (summary["status"], summary["n_regions"]) == (status, regions.max())
    with tifffile.TiffFile(tmp_path / "scene.regions.tif") as file:
        assert file.pages.first.is_tiled
        np.testing.assert_array_equal(file.asarray(), regions)


def test_the_command_works_at_another_pixel_size(source, tmp_path):
    for command in (
        ["fit", "-o", tmp_path / "m"],
        ["segment", "-o", tmp_path, "--model", tmp_path / "m"],
    ):
        assert cli.run(list(map(str, [*command, source, "--pixel-size", 10]))) == 0
    with rasterio.open(tmp_path / "scene.classes.tif") as file:
        assert (file.shape, file.res) == ((420, 462), (10, 10))


def test_compressed_strips_are_decoded_once(model, tmp_path, monkeypatch):
    image = patches(120, 9000)
    tifffile.imwrite(tmp_path / "a.tif", image, compression="lzw", rowsperstrip=7)
    result = model.segment(mottle.open_scene(tmp_path / "a.tif", crop=(0, 0, -10, None)))
    rows, read = [], TiffRaster.__getitem__

    def counting(raster, window):
        rows.append(window[0].stop - window[0].start)
        return read(raster, window)

    monkeypatch.setattr(TiffRaster, "__getitem__", counting)
    found = tifffile.imread(result.save(tmp_path, "classes")["classes"])
    assert 110 <= sum(rows) <= 121
    np.testing.assert_array_equal(found, model.segment(image[:-10]).classes)
