import dask.array as da
import numpy as np
import pandas as pd
import pytest
import shapely
from particles import balls, matched, photograph, scattered
from skimage.measure import label

import mottle


@pytest.fixture(scope="module")
def truth():
    return balls((500, 600), *scattered((500, 600), 150, (6, 26), overlap=0.1))


@pytest.mark.parametrize("options", [{}, {"split": False}, {"min_size": 600, "keep_edge": False}])
def test_a_seam_cuts_no_object(truth, tile_side, options):
    tile_side(128)
    pixels, mask = photograph(truth), np.tri(*truth.shape, 400, bool)
    model = mottle.fit([pixels], 2)
    whole = model.segment(pixels, mask=mask)
    tiled = model.segment(da.from_array(pixels), mask=mask)
    lazy, expected = tiled.objects(2, **options), whole.objects(2, **options)
    found = lazy.compute()
    assert (
        found.max()
        == expected.max()
        == matched(found, expected)
        == label(found, connectivity=1).max()
    )
    tables = tiled.object_table(lazy, "all"), whole.object_table(found, "all")
    pd.testing.assert_frame_equal(*map(pd.DataFrame, tables), atol=1e-3)


def test_outputs_of_objects(truth, tile_side, tmp_path):
    pixels = np.pad(photograph(truth), [(0, 0), (1700, 0)], constant_values=60)
    tiled = mottle.segment(da.from_array(pixels), 2)
    paths = tiled.save(tmp_path, "objects,object_overlay,sizes,histogram,regions", objects=2)
    labels = mottle.read_labels(paths["objects"])
    assert matched(labels[:, 1700:], truth) >= 0.98 * truth.max()
    assert pd.read_csv(paths["sizes"])["count"][0] == labels.max()
    shapes = [
        shapely.geometry.shape(each["geometry"]) for each in tiled.object_polygons(2)["features"]
    ]
    assert sorted(shapely.area(shapes)) == sorted(np.bincount(labels.ravel())[1:])
    with pytest.raises(mottle.MottleError, match="lazy arrays"):
        tiled.object_table(labels)


def test_no_object_at_all(halves, tile_side):
    tile_side(16)
    tiled = mottle.fit([halves], 2).segment(da.from_array(halves[:, :20]))
    absent = 3 - int(tiled.classes.max())
    assert tiled.size_summary(absent)["count"] == 0
    assert tiled.object_polygons(absent, simplify=1)["features"] == []
