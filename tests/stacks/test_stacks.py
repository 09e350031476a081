"""Stacks in memory and in Dask: their classes, tables and objects."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from particles import balls, matched, photograph, scattered

import mottle
from mottle import MottleError

SHAPE = 40, 90, 110


@pytest.fixture(scope="module")
def spheres():
    centres, radii = scattered(SHAPE, 25, (5, 11), overlap=0.08)
    return balls(SHAPE, centres, radii)


@pytest.fixture(scope="module")
def volume(spheres):
    return photograph(spheres)


@pytest.fixture(scope="module")
def result(volume):
    return mottle.segment(volume, 2, stack_axis=0)


def test_one_model_serves_every_slice(result, spheres, volume):
    assert np.mean((result.classes == 2) == (spheres > 0)) > 0.99
    np.testing.assert_array_equal(result[7].classes, result.classes[7])
    assert result.memberships.shape == (*SHAPE, 2)
    model = mottle.fit(volume, 2, stack_axis=0)
    assert model.fingerprint == result.model.fingerprint
    np.testing.assert_array_equal(
        model.segment(volume, stack_axis=0, workers=1).classes, result.classes
    )


@pytest.mark.parametrize(
    ("arrange", "axes"),
    [
        (lambda v: np.moveaxis(v, 0, 2), {"stack_axis": -1}),
        (lambda v: v[:, None], {"stack_axis": 0, "channel_axis": 1}),
        (lambda v: np.moveaxis(v, 0, 1)[None], {"stack_axis": 2, "channel_axis": 0}),
        (list, {"stack_axis": 0}),
    ],
)
def test_any_order_of_axes(result, volume, arrange, axes):
    np.testing.assert_array_equal(
        mottle.segment(arrange(volume), 2, **axes).classes, result.classes
    )


def test_shares_by_slice_and_in_all(result):
    by_slice = pd.DataFrame(result.slice_table()).query("`class` == 2")
    assert by_slice["slice"].tolist() == list(range(1, 41))
    np.testing.assert_allclose(by_slice["share"], (result.classes == 2).mean(axis=(1, 2)))
    assert result.class_table()["share"][1] == pytest.approx((result.classes == 2).mean())


def test_touching_spheres_are_counted_and_measured(spheres, volume):
    stack = mottle.open_stack(volume, file_pixel_size=0.5, slice_spacing=0.5)
    result = mottle.segment(stack, 2)
    objects = result.objects(2, volume=True)
    assert objects.max() == matched(objects, spheres) == spheres.max()
    assert result.objects(2, volume=True, split=False).max() < spheres.max()
    table = result.object_table(objects)
    np.testing.assert_allclose(table["volume"], np.bincount(objects.ravel())[1:] / 8)
    true_sizes = np.cbrt(np.bincount(spheres.ravel())[1:] * 6 / np.pi) / 2
    np.testing.assert_allclose(np.sort(table["diameter"]), np.sort(true_sizes), rtol=0.04)
    assert table["centroid_slice"][3] == pytest.approx(np.nonzero(objects == 4)[0].mean())
    assert (table["volume_unit"][0], table["unit"][0]) == ("µm³", "µm")
    assert result.size_summary(objects)["count_per_volume"] == objects.max() / (volume.size / 8)


@pytest.mark.parametrize("direction", [(1, 0, 0), (0, 1, 0), (0.6, 0, 0.8), (0.8, 0.42, 0.42)])
@pytest.mark.parametrize("spacing", [1, 3])
def test_spheres_are_split_whichever_way_they_touch(direction, spacing):
    centres = 35 + np.outer([-1, 1], direction) * 13.3
    truth = balls((70 // spacing, 70, 70), centres / (spacing, 1, 1), [14, 14], (spacing, 1, 1))
    objects = mottle.segment(photograph(truth), 2, stack_axis=0).objects(2, volume=True)
    assert objects.max() == matched(objects, truth) == 2


def test_a_slanting_fibre_stays_whole_and_touches_the_edge():
    z, y, x = np.indices((30, 60, 90))
    truth = np.int32(np.hypot(y - 30, x - 15 - 2 * z) < 7)
    result = mottle.segment(photograph(truth), 2, stack_axis=0)
    objects = result.objects(2, volume=True)
    assert result.object_table(objects)["touches_edge"].tolist() == [True]
    assert not result.objects(2, volume=True, keep_edge=False).any()
    with pytest.raises(MottleError, match="no perimeter"):
        result.object_table(objects, "perimeter")


def test_the_frames_of_a_series_keep_their_objects_apart(result):
    objects = result.objects(2, volume=False)
    table = result.object_table(objects)
    for number in (1, objects.max()):
        assert np.unique(np.nonzero(objects == number)[0]) + 1 == [table["slice"][number - 1]]
    assert np.sum(table["slice"] == 21) == result[20].objects(2).max()
    with pytest.raises(MottleError, match="volume=True"):
        result.objects(2)


def test_an_unknown_spacing_is_not_guessed(volume):
    result = mottle.segment(mottle.open_stack(volume, file_pixel_size=0.5), 2)
    with pytest.warns(mottle.MottleWarning, match="slice_spacing"):
        table = result.object_table(result.objects(2, volume=True))
    assert table["volume_unit"][0] == "voxel"
    np.testing.assert_array_equal(table["volume"], table["pixels"])


def test_strokes_on_a_few_slices(spheres, volume):
    marks = np.zeros(SHAPE, np.uint8)
    marks[[11, 23], ::15] = np.where(spheres > 0, 1, 2)[[11, 23], ::15]
    classes = mottle.segment(volume, strokes=marks, stack_axis=0).classes
    assert np.mean((classes == 1) == (spheres > 0)) > 0.99
    some = mottle.segment(volume, strokes={11: marks[11], 23: marks[23]}, stack_axis=0)
    np.testing.assert_array_equal(some.classes, classes)
    for wrong, cause in (
        (marks[11], "which slice"),
        (marks[1:], "39 slices"),
        ({40: marks[0]}, "no slice 40"),
    ):
        with pytest.raises(MottleError, match=cause):
            mottle.segment(volume, strokes=wrong, stack_axis=0)


def test_masks_of_one_slice_or_of_all(volume, tmp_path):
    disc = balls(SHAPE[1:], [(45, 55)], [40]) > 0
    assert ((mottle.segment(volume, 2, stack_axis=0, mask=disc).classes > 0) == disc).all()
    ball = balls(SHAPE, [(20, 45, 55)], [17]) > 0  # Some slices have no valid pixel.
    result = mottle.segment(volume, 2, stack_axis=0, mask=ball)
    np.testing.assert_array_equal(result.classes > 0, ball)
    for is_volume in (True, False):
        objects = result.objects(2, volume=is_volume)
        result.save(tmp_path, "all", objects=objects, overwrite=True)


@pytest.mark.parametrize("chunks", [(1, -1, -1), (16, 32, 64)])
def test_a_dask_stack_stays_lazy(result, volume, chunks):
    read = []

    def note(block, block_id=None):
        read.append(block_id[0])
        return block

    source = da.from_array(volume, chunks).map_blocks(note, meta=volume[:0, :0, :0])
    lazy = result.model.segment(source, stack_axis=0)
    classes, objects = lazy.classes, lazy.objects(2, volume=True)
    read.clear()
    np.testing.assert_array_equal(classes[35].compute(), result.classes[35])
    assert set(read) == {35 // chunks[0]}
    np.testing.assert_array_equal(objects.compute(), result.objects(2, volume=True))
    assert lazy.size_summary(objects)["count"] == objects.max().compute()


def test_an_undeclared_stack_names_the_option(volume):
    for stack in (volume, volume[..., None]):
        with pytest.raises(MottleError, match="stack_axis"):
            mottle.segment(stack)
    with pytest.raises(MottleError, match="needs channel_axis"):
        mottle.segment(volume[:, None], stack_axis=0)
    for stack, axis in (volume[0], 0), (volume, 3), (volume, "z"):
        with pytest.raises(MottleError, match="stack_axis"):
            mottle.segment(stack, stack_axis=axis)


@pytest.mark.parametrize(("gain", "offset"), [(0.5, 0), (1, 70), (0.88, 0), (0.7, 50)])
def test_drift_does_not_move_the_classes(gain, offset):
    truth = balls((60, 120, 120), *scattered((60, 120, 120), 30, (6, 14)))
    truth[-6:] = 0
    ramp = np.linspace(0, 1, 60)[:, None, None]
    steady = photograph(truth)
    drifting = (steady * (1 + (gain - 1) * ramp) + offset * ramp).round().clip(0, 255)
    before, after = (
        mottle.segment(v.astype(np.uint8), 2, stack_axis=0).classes for v in (steady, drifting)
    )
    assert (before == after).mean(axis=(1, 2)).min() > 0.995
