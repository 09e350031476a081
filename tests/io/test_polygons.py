"""Polygons, checked by GEOS and GDAL."""

import json

import numpy as np
import pytest
import rasterio
import rasterio.features
import rasterio.warp
import shapely
import shapely.geometry

import mottle
from mottle.measure.outlines import trace_outlines
from mottle.regions.pieces import connected_pieces

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def noise(values, seed=0):
    """Pieces of every awkward kind: with holes, and touching themselves at corners."""
    return connected_pieces(np.random.default_rng(seed).choice(values, (40, 50)))[0]


LAYOUTS = {
    "one pixel": np.ones((1, 1), np.int32),
    "checkerboard": connected_pieces(np.indices((9, 8)).sum(axis=0) % 2 + 1)[0],
    "hole that touches the outside": np.array([[1, 1, 0], [1, 2, 1], [1, 1, 1]]),
    "noise": noise([1, 2, 3]),
    "sieve": noise([1, 1, 2]),
    "masked noise": noise([0, 1, 1, 1, 2]),
}


def shapes_of(collection):
    return [shapely.geometry.shape(feature["geometry"]) for feature in collection["features"]]


def burn(shapes, shape, **options):
    return rasterio.features.rasterize(
        zip(shapes, range(1, len(shapes) + 1), strict=True), shape, **options
    )


def test_a_ring_worked_out_on_paper():
    outlines = trace_outlines(np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]]))
    shell, hole = [[0, 0], [3, 0], [3, 3], [0, 3], [0, 0]], [[1, 2], [2, 2], [2, 1], [1, 1], [1, 2]]
    assert outlines.points.tolist() == shell + hole
    assert (outlines.rings.tolist(), outlines.polygons.tolist()) == ([0, 5, 10], [0, 2])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_outlines_are_valid_and_exact(layout):
    regions = LAYOUTS[layout]
    shapes = trace_outlines(regions).shapes()
    assert shapely.is_valid(shapes).all()
    assert shapely.coverage_is_valid(shapes)
    np.testing.assert_array_equal(shapely.area(shapes), np.bincount(regions.ravel())[1:])
    np.testing.assert_array_equal(burn(shapes, regions.shape), regions)


@pytest.mark.parametrize("tolerance", [1, 5])
@pytest.mark.parametrize("layout", ["noise", "sieve", "masked noise"])
def test_simplified_outlines_stay_valid_and_leave_no_gap(layout, tolerance):
    exact = trace_outlines(LAYOUTS[layout])
    simple = exact.simplified(tolerance)
    assert len(simple.points) < len(exact.points)
    assert shapely.is_valid(simple.shapes()).all()
    assert shapely.coverage_is_valid(simple.shapes())
    assert shapely.union_all(simple.shapes()).equals(shapely.union_all(exact.shapes()))


def test_plain_polygons_have_what_qupath_reads(tmp_path, halves):
    image = mottle.Image(halves, pixel_size=mottle.PixelSize(0.5, 0.5, "µm")).crop(4, 8, 64, 64)
    result = mottle.fit([image], 2).rename(["</b>", "ткань"]).segment(image, n_regions=2)
    written = json.loads(result.save(tmp_path, "polygons")["polygons"].read_text())
    assert written == result.polygons()
    assert shapely.union_all(shapes_of(written)).bounds == (8, 4, 64, 64)
    properties = [feature["properties"] for feature in written["features"]]
    assert {each["classification"]["name"] for each in properties} == {"</b>", "ткань"}
    assert {each["objectType"] for each in properties} == {"annotation"}
    assert sum(each["measurements"]["area"] for each in properties) == 60 * 56 / 4
    assert all(isinstance(v, int | float) for v in properties[0]["measurements"].values())


def assert_placed(source, directory, crs_written):
    """GDAL burns the polygons back onto the input's grid, and gets the regions."""
    result = mottle.segment(source, 3, n_regions=30)
    written = json.loads(result.save(directory, "polygons")["polygons"].read_text())
    shapes = shapes_of(written)
    assert shapely.is_valid(shapes).all()
    assert shapely.coverage_is_valid(shapes)
    assert all(shape.exterior.is_ccw for shape in shapely.get_parts(shapes))
    assert ("crs" in written) == crs_written
    with rasterio.open(source) as file:
        if file.crs:
            crs = written["crs"]["properties"]["name"] if crs_written else "EPSG:4326"
            shapes = rasterio.warp.transform_geom(crs, file.crs, shapes)
        np.testing.assert_array_equal(
            burn(shapes, file.shape, transform=file.transform), result.regions
        )


@pytest.mark.parametrize("name", ["rgb1", "L7_ETMs", "rotated", "goes"])
def test_gdal_places_polygons_on_their_pixels(data, tmp_path, name):
    assert_placed(data / f"formats/geotiff/{name}.tif", tmp_path, crs_written=name == "goes")


@pytest.mark.parametrize(
    ("crs", "transform", "crs_written"),
    [
        ("EPSG:4326", (0.01, 0, 10, 0, -0.01, 50), False),
        ("EPSG:32633", (30, 0, 500_000, 0, 30, 4_000_000), False),
        ("EPSG:32660", (5000, 0, 700_000, 0, -5000, 1_000_000), False),
        ("EPSG:3031", (1000, 0, -32_000, 0, -1000, 32_000), True),
    ],
    ids=["degrees", "south up", "date line", "pole"],
)
def test_awkward_places_on_the_globe(tmp_path, halves, crs, transform, crs_written):
    place = {"crs": crs, "transform": rasterio.Affine(*transform)}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 64, 64, 3, dtype="uint8", **place) as file:
        file.write(np.moveaxis(halves, 2, 0))
    assert_placed(tmp_path / "a.tif", tmp_path, crs_written)
