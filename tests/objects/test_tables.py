"""Tables, against scikit-image's measurements and against geometry."""

import csv

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from skimage.measure import regionprops, regionprops_table

import mottle
from mottle.measure.columns import Columns
from mottle.measure.shapes import HALO
from mottle.measure.sums import add_sums, sum_classes, sum_labels
from mottle.measure.tables import Measures, class_table, label_table
from mottle.regions.pieces import connected_pieces

SHAPES = Columns.check(
    "area,centroid,aspect_ratio,orientation,perimeter,circularity,solidity,feret"
)


def measure(regions, **metadata):
    image = mottle.Image(np.zeros((*regions.shape, 1)), **metadata)
    blocks = [(np.pad(regions.astype(np.int32), HALO), (0, 0))]
    measures = Measures(sum_labels(regions, (), None, 0, image), lambda: blocks, image, ())
    return label_table("region", measures, SHAPES)


def blobs(seed, blur):
    noise = np.random.default_rng(seed).random((70, 90))
    return connected_pieces(np.digitize(ndimage.gaussian_filter(noise, blur), [0.49, 0.52]))[0]


@pytest.mark.parametrize("blur", [0.5, 1.5, 4])
@pytest.mark.parametrize("spacing", [(1, 1), (0.25, 0.25), (2, 0.5)])
def test_shapes_agree_with_regionprops(blur, spacing):
    labels = blobs(0, blur)
    table = measure(labels, pixel_size=mottle.PixelSize(*spacing, "µm"))
    names = {"area": "area", "solidity": "solidity", "feret_max": "feret_diameter_max"}
    if spacing[0] == spacing[1]:  # It has no perimeter for oblong pixels.
        names["perimeter"] = "perimeter"
    expected = regionprops_table(labels, properties=names.values(), spacing=spacing)
    for ours, theirs in names.items():
        np.testing.assert_allclose(table[ours], expected[theirs], rtol=1e-9, err_msg=ours)


def test_widths_and_perimeters_worked_out_on_paper():
    table = measure(np.ones((4, 30), int), pixel_size=mottle.PixelSize(2, 0.5, "µm"))
    assert table["feret_min"][0] == pytest.approx(8)
    assert table["perimeter"][0] == pytest.approx(2 * (3 * 2 + 29 * 0.5))
    rows, columns = np.mgrid[-60:61, -60:61]
    bar = (abs(rows + columns) < 10 * 2**0.5) & (abs(rows - columns) < 50 * 2**0.5)
    assert measure(bar.astype(int))["feret_min"][0] == pytest.approx(20, abs=0.8)
    # A circle on the slide, in pixels that are twice as high as wide.
    disc = measure(
        np.int32(np.hypot(2 * rows, columns) < 55), pixel_size=mottle.PixelSize(2, 1, "µm")
    )
    assert [disc["feret_min"][0], disc["feret_max"][0]] == pytest.approx([110, 110], abs=4)
    assert disc["circularity"][0] > 0.8


def test_only_the_chosen_columns_are_computed(halves):
    result = mottle.segment(halves, 2)
    table = result.region_table(columns=["diameter", "feret_min", "mean_red"])
    assert list(table) == ["region", "diameter", "area_unit", "unit", "mean_red", "feret_min"]
    assert not {"classes", "confidence", "embedding", "_fitted"} & set(vars(result))
    assert "embedding_1" not in result.region_table()
    means = result.region_table(columns="all")["embedding_2"]
    assert means[0] == pytest.approx(result.embedding[result.regions == 1, 1].mean(), abs=1e-3)
    for wrong in ("girth", "mean_purple", 7):
        with pytest.raises(mottle.MottleError, match="no column"):
            result.region_table(columns=wrong)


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
            "std_green": region.intensity_std[1],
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
    maps, image = {"pixels": halves, "classes": classes}, mottle.Image(halves)

    def sums(part):
        own = {name: values[:, part] for name, values in maps.items()}
        return sum_labels(regions[:, part], maps, own.get, 3, image, (0, part.start))

    added = add_sums([(sums(slice(x, x + 32)), np.arange(4)) for x in (0, 32)], 3)
    for name, whole in sums(slice(0, 64)).items():
        np.testing.assert_allclose(added[name], whole)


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
