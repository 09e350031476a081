"""Tables, against scikit-image's measurements and against geometry."""

import csv

import numpy as np
import pandas as pd
import pytest
from skimage.measure import regionprops

import mottle
from mottle.measure.tables import RegionSums, class_table, region_table, sum_classes, sum_regions


def measure(regions, **metadata):
    image = mottle.Image(np.zeros((*regions.shape, 1)), **metadata)
    ones = np.ones(regions.shape, int)
    return region_table(sum_regions(regions, image.pixels, ones, ones, 1, image), image, ["a"])


def test_the_region_table_agrees_with_regionprops(halves):
    result = mottle.segment(halves, 3, mask=np.tri(64, k=30, dtype=bool), n_regions=12)
    table, measured = pd.DataFrame(result.region_table()), regionprops(result.regions, halves)
    assert len(table) == len(measured) == result.regions.max()
    for (_, row), region in zip(table.iterrows(), measured, strict=True):
        inside = result.regions == region.label
        spread = np.array(region.inertia_tensor_eigvals) + 1 / 12
        votes = np.bincount(result.classes[inside])
        expected = {
            "region": region.label,
            "area": region.area,
            "diameter": region.equivalent_diameter_area,
            "centroid_row": region.centroid[0],
            "centroid_column": region.centroid[1],
            "aspect_ratio": (spread[0] / spread[1]) ** 0.5,
            "mean_red": region.intensity_mean[0],
            "mean_blue": region.intensity_mean[2],
            "class": votes.argmax(),
            "class_share": votes.max() / region.area,
            "confidence": result.confidence[inside].mean(),
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("regions", "aspect_ratio", "orientation"),
    [
        (np.ones((1, 1), int), 1, 0),
        (np.ones((2, 10), int), 5, 0),
        (np.ones((9, 3), int), 3, 90),
        (np.eye(5, dtype=int)[::-1], 7, 45),
        (np.eye(5, dtype=int), 7, -45),
    ],
)
def test_shapes_worked_out_on_paper(regions, aspect_ratio, orientation):
    table = measure(regions)
    assert table["aspect_ratio"][0] == pytest.approx(aspect_ratio)
    assert table["orientation"][0] == pytest.approx(orientation)


def test_measurements_are_physical_on_oblong_pixels():
    table = measure(np.ones((4, 8), int), pixel_size=mottle.PixelSize(2, 0.5, "µm"))
    names = ["area", "unit", "aspect_ratio", "orientation", "centroid_x", "centroid_y"]
    assert [table[name][0] for name in names] == [32, "µm", pytest.approx(2), 90, 2, 4]


def test_a_map_in_degrees_is_measured_in_metres():
    place = {
        "georeference": mottle.Georeference((1, 0, 0, 0, -1, 90)),
        "pixel_size": mottle.PixelSize(1, 1, "degree"),
    }
    cell = np.zeros((180, 360), int)
    cell[29, 10] = 1  # From 60° to 61° north: 54.9 km by 111.4 km.
    table = measure(cell, **place)
    assert (table["unit"][0], table["centroid_x"][0], table["centroid_y"][0]) == ("m", 10.5, 60.5)
    assert table["area"][0] == pytest.approx(54.96e3 * 111.42e3, rel=2e-3)
    tropics = np.where(abs(np.arange(180) - 89.5) < 30, 1, 2)[:, None].repeat(360, axis=1)
    globe = mottle.Image(cell[..., None], **place)
    shares = class_table(sum_classes(tropics, 2, globe), globe, ["a", "b"])
    assert shares["area"].sum() == pytest.approx(510.07e12, rel=1e-3)
    assert shares["share"] == pytest.approx([0.5, 0.5], abs=0.005)


def test_sums_of_blocks_add_up_to_the_whole(halves):
    regions, classes = np.random.default_rng(0).integers(1, 4, (2, 64, 64))
    maps = regions, halves, classes, halves[..., 0] / 255
    image = mottle.Image(halves)
    whole = sum_regions(*maps, 3, image)
    parts = [
        sum_regions(*(each[:, x : x + 32] for each in maps), 3, image, (0, x)) for x in (0, 32)
    ]
    added = RegionSums(
        *(np.add(*pair) for pair in zip(*map(dict.values, map(vars, parts)), strict=True))
    )
    np.testing.assert_allclose(added.totals, whole.totals)
    np.testing.assert_array_equal(added.class_counts, whole.class_counts)


def test_class_shares_are_of_the_valid_pixels_and_list_absent_classes(halves):
    mask = np.zeros((64, 64), bool)
    mask[:, :16] = True
    table = mottle.fit([halves], 2).segment(halves, mask=mask).class_table()
    assert sorted(zip(table["pixels"], table["share"], strict=True)) == [(0, 0), (1024, 1)]


def test_another_cut_is_measured_and_other_labels_are_refused(halves):
    result = mottle.segment(halves, 2)
    assert len(result.region_table(result.hierarchy.cut(2))["region"]) == 2
    split = np.tile(np.arange(64) % 2 + 1, (64, 1))
    for labels in (np.ones((3, 3), int), np.full((64, 64), 7), -split, split):
        with pytest.raises(mottle.MottleError, match=r"hierarchy\.cut"):
            result.polygons(labels)


def test_names_stay_text_in_a_spreadsheet(tmp_path, halves):
    result = mottle.fit([halves], 2).rename(["=HYPERLINK(1)", 'ткань, "b"']).segment(halves)
    for path in result.save(tmp_path, "table").values():
        with path.open(encoding="utf-8-sig", newline="") as file:
            names = {row["class_name"] for row in csv.DictReader(file)}
        assert names == {"'=HYPERLINK(1)", 'ткань, "b"'}
    written = pd.read_csv(tmp_path / "image.table.csv").drop(columns="class_name")
    expected = pd.DataFrame(result.region_table()).drop(columns="class_name")
    pd.testing.assert_frame_equal(written, expected, check_dtype=False)
