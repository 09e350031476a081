"""Shapes from GIS tools and QuPath, against GDAL's own reprojection and burning."""

import json

import numpy as np
import pyogrio.raw
import pytest
import rasterio.features
import rasterio.warp
import shapely
from shapely.geometry import mapping

import mottle
from mottle import MottleError
from mottle.core.windows import WHOLE, squares
from mottle.io.vectors import Burned, read_features

PLACE = rasterio.Affine(10, 2, 500_000, 1, -10, 4_000_000)
SHAPE = shapely.Polygon([(5.2, 3.1), (50.3, 9.4), (30.1, 40.7)], [[(25, 15), (33, 15), (30, 25)]])
PICTURE = mottle.Image(np.zeros((48, 64, 1), np.uint8))


def burn(path, image):
    return Burned(((each.geometry, 1) for each in read_features(path, image)), image.shape)[WHOLE]


def write_shapes(path, shapes, crs=None, **options):
    numbers = [np.arange(len(shapes))]
    kind = shapes[0].geom_type
    pyogrio.raw.write(
        path, shapely.to_wkb(shapes), numbers, ["number"], geometry_type=kind, crs=crs, **options
    )


def on_map(shape, crs):
    placed = shapely.affinity.affine_transform(shape, PLACE.to_shapely())
    return shapely.geometry.shape(rasterio.warp.transform_geom("EPSG:32633", crs, placed))


@pytest.fixture
def scene(tmp_path):
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 64, 48, 1, "EPSG:32633", PLACE, "uint8"):
        pass
    return mottle.read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326", "EPSG:3857"])
@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "shp"])
def test_shapes_in_any_crs_fall_on_their_pixels(tmp_path, scene, crs, suffix):
    write_shapes(path := tmp_path / f"a.{suffix}", [on_map(SHAPE, crs)], crs)
    expected = rasterio.features.rasterize([SHAPE], scene.shape)
    np.testing.assert_array_equal(burn(path, scene), expected)
    np.testing.assert_array_equal(burn(path, scene.crop(7, 9, 40, 60)), expected[7:40, 9:60])
    assert read_features(path, scene)[0].fields == {"number": 0}


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32633"])
def test_geojson_with_no_crs_is_in_degrees_if_it_can_be(tmp_path, scene, crs):
    (path := tmp_path / "a.json").write_text(json.dumps(mapping(on_map(SHAPE, crs))))
    assert read_features(path, scene)[0].geometry.hausdorff_distance(SHAPE) < 1e-3


@pytest.mark.parametrize("is_map", [False, True])
def test_qupath_s_annotations_are_in_the_finest_pixels(tmp_path, scene, is_map):
    fields = {"objectType": "annotation", "classification": {"name": "Tumor", "color": [200, 0, 0]}}
    features = [{"type": "Feature", "geometry": mapping(SHAPE), "properties": fields}]
    (path := tmp_path / "a.geojson").write_text(json.dumps(features))
    place = scene.georeference if is_map else None
    level = mottle.Image(PICTURE.pixels, georeference=place, origin=(4, 8), step=(2, 2))
    (feature,) = read_features(path, level)
    assert feature.fields == fields
    assert feature.geometry.bounds == pytest.approx((-1.4, -0.45, 21.15, 18.35))


def test_lines_and_points_always_mark_pixels_and_windows_equal_the_whole():
    along_border = shapely.LineString([(-9, 10), (64, 10)])
    slanted = shapely.MultiLineString([[(0.3, 47.2), (63.1, 20.9)], [(3, 30), (3, 30)]])
    mixed = shapely.GeometryCollection([shapely.MultiPoint([(64, 48), (7, 2), (99, 0)])])
    burned = Burned([(SHAPE, 1), (along_border, 2), (slanted, 3), (mixed, 300)], (48, 64))
    whole = burned[WHOLE]
    assert (whole[10] == 2).all()
    assert (whole == 3).any(axis=0).all()
    assert whole[30, 3] == 3
    assert np.argwhere(whole == 300).tolist() == [[2, 7], [47, 63]]
    for window in squares(whole.shape, 7):
        np.testing.assert_array_equal(burned[window], whole[window])
    assert Burned([(SHAPE, 1)], (10**6, 10**6))[slice(0, 48), slice(0, 64)].any()


def test_real_training_polygons_give_their_data_set_s_truth(data):
    image = mottle.read_image(data / "real/landsat/images/1999.tif")
    truth = mottle.read_labels(data / "real/landsat/truth/1999.png")
    np.testing.assert_array_equal(burn(data / "real/landsat/vector/training.shp", image), truth > 0)


def test_shapes_that_cannot_be_placed_are_refused(tmp_path, scene):
    write_shapes(tmp_path / "far.gpkg", [on_map(SHAPE, "EPSG:32633")], "EPSG:32634")
    write_shapes(tmp_path / "bare.shp", [on_map(SHAPE, "EPSG:4326")], "EPSG:4326")
    (tmp_path / "bare.prj").unlink()
    for layer in "ab":
        write_shapes(tmp_path / "two.gpkg", [SHAPE], "EPSG:32633", layer=layer)
    (tmp_path / "empty.json").write_text('{"type": "FeatureCollection", "features": []}')
    (tmp_path / "other.json").write_text('{"shapes": []}')
    (tmp_path / "cut.geojson").write_text('{"type": "Feat')
    for name, image, message in [
        ("far.gpkg", scene, "outside a.tif$"),
        ("far.gpkg", PICTURE, "no georeference"),
        ("bare.shp", scene, "names no CRS"),
        ("two.gpkg", scene, "one layer of shapes, not a, b"),
        ("empty.json", scene, "no shape"),
        ("other.json", scene, "not GeoJSON"),
        ("cut.geojson", scene, "truncated"),
        ("missing.shp", scene, "No such file"),
    ]:
        with pytest.raises(MottleError, match=f"{name}: .*{message}"):
            read_features(tmp_path / name, image)
