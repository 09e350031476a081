"""Particles: what is split, what stays whole, and what is left out."""

import numpy as np
import pandas as pd
import pytest
import shapely
from particles import balls, matched, photograph, scattered
from skimage.measure import label

import mottle
from mottle import MottleError
from mottle.measure.basins import join_chips

METHODS = pytest.mark.parametrize("merge", ["learned", "formula"])
ROWS, COLUMNS = np.mgrid[-80:80, -100:100]


def find(truth, merge="learned", **options):
    result = mottle.segment(photograph(truth), 2, method=mottle.Refined(merge=merge))
    return result.objects(2, **options)


@METHODS
@pytest.mark.parametrize("radius", [8, 15, 40, 110])
def test_touching_discs_of_any_size_are_split(merge, radius):
    places = np.array([(2, 2), (2, 3.7), (3.6, 4.3), (2, 7)]) * radius
    truth = balls((6 * radius, 9 * radius), places, [radius] * 4)
    found = find(truth, merge)
    assert found.max() == matched(found, truth) == label(found, connectivity=1).max() == 4
    assert find(truth, merge, split=False).max() == 2


@METHODS
@pytest.mark.parametrize(
    "shape",
    [
        np.hypot(ROWS / 12, COLUMNS / 80) < 1,
        (abs(ROWS) < 20) & (abs(COLUMNS) < 60),
        (abs(ROWS - COLUMNS / 3) < 4) & (abs(COLUMNS) < 90),
        (abs(ROWS - 20 * np.sin(COLUMNS / 25)) < 4 * np.hypot(1, 0.8 * np.cos(COLUMNS / 25)))
        & (abs(COLUMNS) < 90),
        np.hypot(ROWS, COLUMNS) < 40 + 11 * np.cos(5 * np.arctan2(ROWS, COLUMNS)),
        (np.minimum(abs(ROWS), abs(COLUMNS)) < 9) & (np.maximum(abs(ROWS), abs(COLUMNS)) < 50),
        abs(np.hypot(ROWS, COLUMNS) - 40) < 7,
    ],
    ids=["needle", "plate", "fibre", "worm", "lobes", "cross", "ring"],
)
def test_long_and_lobed_particles_stay_whole(merge, shape):
    found = find(shape.astype(int), merge)
    assert found.max() == matched(found, shape.astype(int)) == 1


def test_a_chip_goes_back_to_its_particle_and_a_satellite_does_not():
    labels = balls((80, 100), [(40, 40), (40, 76)], [30, 7])
    labels[(labels == 1) & (np.arange(100) < 15)] = 3
    np.testing.assert_array_equal(join_chips(labels), np.where(labels == 3, 1, labels))


def test_sizes_of_many_particles_are_the_true_ones():
    centres, radii = scattered((400, 500), 120, (5, 16), overlap=0.1)
    truth = balls((400, 500), centres, radii)
    image = mottle.Image(photograph(truth), pixel_size=mottle.PixelSize(0.5, 0.5, "µm"))
    result = mottle.segment(image, 2)
    objects = result.objects(2)
    assert matched(objects, truth) >= 0.98 * max(truth.max(), objects.max())
    assert (result.classes[objects > 0] == 2).all()
    summary = result.size_summary(objects)
    assert summary["count_per_area"] == objects.max() / (200 * 250)
    true_sizes = np.percentile(radii, [10, 50, 90])
    assert [summary[key] for key in ("d10", "d50", "d90")] == pytest.approx(true_sizes, rel=0.03)
    assert summary == result.size_summary(2) == result.size_summary("class 2")
    assert summary == mottle.size_summary(pd.DataFrame(result.object_table(objects)), 200 * 250)


def test_the_least_size_and_the_edge():
    truth = balls((90, 160), [(45, 3), (45, 45), (45, 80), (45, 125)], [12, 4, 12, 12])
    mask = np.indices(truth.shape)[1] < 130
    result = mottle.segment(photograph(truth), 2, mask=mask)
    table = result.object_table(2)
    by_place = np.argsort(table["centroid_column"])
    assert table["touches_edge"][by_place].tolist() == [True, False, False, True]
    assert set(truth[result.objects(2, keep_edge=False) > 0]) - {0} == {2, 3}
    assert set(truth[result.objects(2, min_size=100) > 0]) - {0} == {1, 3, 4}


def test_percentiles_by_number_and_by_area():
    summary = mottle.size_summary({"diameter": [1] * 8 + [2, 4], "unit": ["µm"] * 10})
    assert [summary[key] for key in ("d50", "d10_area", "d50_area")] == [1, 1, 4]
    with pytest.raises(MottleError, match="different units"):
        mottle.size_summary({"diameter": [1, 2], "unit": ["µm", "pixel"]})


@pytest.mark.parametrize("diameters", [[], [3], [3, 3], [0.002, 0.01, 40], np.arange(1, 1000)])
def test_any_sizes_are_drawn(diameters):
    picture = mottle.size_histogram({"diameter": diameters})
    assert (picture == (0x4A, 0x90, 0xC4)).all(axis=2).any() == bool(len(diameters))


def test_objects_have_polygons_overlays_and_files(tmp_path):
    truth = balls((80, 120), [(40, 30), (40, 56), (30, 100)], [15, 15, 9])
    result = mottle.segment(photograph(truth), 2)
    objects = result.objects(2)
    features = result.object_polygons(objects)["features"]
    areas = [shapely.geometry.shape(each["geometry"]).area for each in features]
    assert areas == np.bincount(objects.ravel())[1:].tolist()
    assert {type(value) for value in features[0]["properties"]["measurements"].values()} == {
        int,
        float,
    }
    overlay = result.object_overlay(objects)
    assert (
        len({tuple(overlay[at] - result.image.pixels[at]) for at in [(40, 30), (40, 56), (5, 5)]})
        == 3
    )
    paths = result.save(tmp_path, objects=objects, columns="feret")
    np.testing.assert_array_equal(mottle.read_labels(paths["objects"]), objects)
    assert list(pd.read_csv(paths["object_table"]))[1:] == [
        "diameter",
        "area_unit",
        "unit",
        "feret_max",
        "feret_min",
    ]
    assert pd.read_csv(paths["sizes"])["count"].tolist() == [3]
    assert (
        "3 objects of class 2" in result.save(tmp_path, "viewer", objects=2)["viewer"].read_text()
    )


def test_a_class_with_no_object_gives_empty_outputs(tmp_path, halves):
    result = mottle.fit([halves], 2).segment(halves[:, :20])
    absent = 3 - int(result.classes.max())
    assert not result.objects(absent).any()
    assert result.size_summary(absent)["d50"] is None
    assert result.object_polygons(absent, simplify=1)["features"] == []
    paths = result.save(tmp_path, "all,object_geopackage", objects=absent)
    assert pd.read_csv(paths["object_table"]).empty


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2)])
def test_tiny_images(shape):
    result = mottle.segment(np.zeros(shape, np.uint8), 1)
    assert result.objects(1, min_size=1, split=False).tolist() == np.ones(shape).tolist()
    assert result.objects(1, min_size=1).shape == shape


def test_bad_arguments_are_named(halves, tmp_path):
    result = mottle.segment(halves, 2)
    for call, cause in [
        (lambda: result.objects(3), "no class 3"),
        (lambda: result.object_table(None), "objects must be a class"),
        (lambda: result.objects(True), "no class True"),
        (lambda: result.objects(1, min_size=-1), "min_size"),
        (lambda: result.objects(1, split="no"), "split"),
        (lambda: result.object_table(np.ones((2, 2), int)), "objects must be"),
        (lambda: result.save(tmp_path, "sizes"), "--objects"),
    ]:
        with pytest.raises(MottleError, match=cause):
            call()


@pytest.mark.parametrize(("name", "floor"), [("dsb2018", 0.84), ("emps", 0.78)])
def test_accuracy_on_real_micrographs(data, name, floor):
    scores = []
    for path in sorted((data / "real" / name / "images").iterdir()):
        truth = mottle.read_labels(next(path.parents[1].glob(f"objects/{path.stem}.*")))
        result, count = mottle.segment(path, 2), len(np.unique(truth)) - 1
        found = (result.objects(number) for number in (1, 2))
        scores.append(max(2 * matched(own, truth) / (own.max() + count) for own in found))
    assert np.mean(scores) > floor
