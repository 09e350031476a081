"""The overlay, polygons and masks of classes, in memory and in tiles."""

import dask.array as da
import numpy as np
import pytest
import shapely
from rasterio.features import rasterize
from tiled.scenes import patches, ring

import mottle

IMAGE, MASK = patches(300, 260, 50), ring(300, 260)


@pytest.fixture(scope="module")
def model():
    return mottle.fit([IMAGE], 4).rename({2: "../b c"})


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_class_polygons_cover_what_the_shares_measure(model, wrap, tile_side):
    tile_side(64)
    whole, result = (model.segment(each, mask=MASK) for each in (IMAGE, wrap(IMAGE)))
    features = result.class_polygons()["features"]
    shapes = [shapely.geometry.shape(each["geometry"]) for each in features]
    rows = [each["properties"]["measurements"] for each in features]
    numbers = [row["class"] for row in rows]
    assert len(features) == len(whole.class_polygons()["features"])
    assert shapely.is_valid(shapes).all()
    assert [row["area"] for row in rows] == shapely.area(shapes).tolist()
    np.testing.assert_array_equal(
        rasterize(zip(shapes, numbers, strict=True), MASK.shape), whole.classes
    )
    areas = np.bincount(numbers, shapely.area(shapes))[1:]
    np.testing.assert_array_equal(areas, result.class_table()["area"])
    assert "regions" not in vars(whole)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_masks_and_the_overlay_of_classes(model, wrap, tmp_path):
    whole, result = (model.segment(each, mask=MASK) for each in (IMAGE, wrap(IMAGE)))
    for overwrite in (False, True):
        paths = result.save(tmp_path, "class_masks,class_overlay", overwrite=overwrite)
    files = sorted(paths["class_masks"].iterdir())
    assert [path.stem for path in files] == ["class_1", "class_2_b_c", "class_3", "class_4"]
    for number, path in enumerate(files, 1):
        np.testing.assert_array_equal(mottle.read_labels(path), 255 * (whole.classes == number))
    shown = mottle.read_image(paths["class_overlay"]).pixels
    np.testing.assert_array_equal(shown, result.class_overlay())
    colors = model.class_colors[whole.classes]
    is_washed = np.abs(shown - (0.65 * IMAGE + 0.35 * colors)).max(axis=2) < 2
    assert is_washed[MASK].mean() > 0.7
    assert (is_washed | (shown == colors).all(axis=2))[MASK].all()
