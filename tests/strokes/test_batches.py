"""One model on many images, and on images in tiles."""

import dask
import dask.array as da
import numpy as np
import pytest
from strokes.drawn import phases, right, strokes_on

import mottle
from mottle import MottleError
from mottle.api import sampling

pytestmark = pytest.mark.filterwarnings("ignore::mottle.MottleWarning")


def exposed(seed, gain=1.0, offset=0, **options):
    return phases(np.array([70, 110]) * gain + offset, seed, noise=4 * gain, **options)


@pytest.mark.parametrize(("gain", "offset"), [(1, 45), (1, -35), (1.8, 0), (0.6, 20)])
@pytest.mark.parametrize("share", [-1, 0, 1])
def test_strokes_on_one_image_carry_to_another_exposure(gain, offset, share):
    image, truth = exposed(0)
    model = mottle.fit(image, strokes=strokes_on(truth))
    later, expected = exposed(1, gain, offset, shares=[0, share])
    assert right(model.segment(later).classes, expected) > 0.97


def test_a_batch_of_many_exposures_needs_strokes_on_one():
    batch = [exposed(seed, offset=offset) for seed, offset in enumerate([0, 40, 80, 20])]
    images, truths = zip(*batch, strict=True)
    strokes = [None, strokes_on(truths[1]), None, None]
    model, trainer = mottle.fit(iter(images), strokes=iter(strokes)), mottle.Trainer(images)
    for index, (image, truth) in enumerate(batch):
        classes = model.segment(image).classes
        assert right(classes, truth) > 0.97
        np.testing.assert_array_equal(trainer.segment(strokes, index=index).classes, classes)


@pytest.mark.parametrize("present", [[1, 2], [2, 3], [1, 3], [1], [3]])
@pytest.mark.parametrize("shares", [[0, 0, 0], [0, 0, -1], [-1, 0, 0]])
def test_an_image_that_lacks_a_class_is_not_taken_for_another_exposure(present, shares):
    levels = np.array([0, 50, 120, 190])
    image, truth = phases(levels[1:], shares=shares)
    model = mottle.fit(image, strokes=strokes_on(truth))
    later, kinds = phases(levels[present], seed=1)
    assert right(model.segment(later).classes, np.array([0, *present])[kinds]) > 0.97


@pytest.mark.parametrize("second", [[120, 190], [180, 250]])
def test_each_image_may_show_other_classes(second):
    levels = np.unique([0, 50, 120, *second])
    images, kinds = zip(phases([50, 120]), phases(second, seed=1), strict=True)
    truths = kinds[0], levels.searchsorted(second)[kinds[1] - 1]
    model = mottle.fit(images, strokes=list(map(strokes_on, truths)))
    for image, truth in zip(images, truths, strict=True):
        assert right(model.segment(image).classes, truth) > 0.96


def test_an_unmarked_image_may_hold_the_class_that_is_left_to_find():
    images, truths = zip(phases([50, 120]), phases([50, 120, 220], seed=1), strict=True)
    model = mottle.fit(images, 3, strokes=[strokes_on(truths[0]), None])
    assert right(model.segment(images[1]).classes, truths[1]) > 0.96


def test_strokes_and_images_must_pair_up():
    image, truth = exposed(0)
    with pytest.raises(MottleError, match="give a list of strokes"):
        mottle.fit([image, image], strokes=truth)
    with pytest.raises(MottleError, match="fewer strokes than images: give None"):
        mottle.fit([image, image], strokes=[truth])
    with pytest.raises(MottleError, match="mark no valid pixel"):
        mottle.fit([image, image], strokes=[None, None])


def test_marked_images_are_not_crowded_out_of_the_sample(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_PIXELS", 700**2)
    batch = [exposed(seed, offset=seed * 3) for seed in range(40)]
    marks = strokes_on(batch[-3][1])
    model = mottle.fit((image for image, _ in batch), strokes=[None] * 37 + [marks, None, None])
    assert model.stroke_table()["marked"].sum() == np.count_nonzero(marks)
    assert right(model.segment(batch[0][0]).classes, batch[0][1]) > 0.97


@pytest.mark.parametrize("is_masked", [False, True])
def test_tiles_equal_the_whole(is_masked, monkeypatch):
    monkeypatch.setattr("mottle.tiled.maps.TILE_SIDE", 300)
    image, truth = phases([(90, 80, 70), (100, 80, 70), (90, 90, 80)], shape=(301, 1403), noise=8)
    mask = np.hypot(*np.indices(truth.shape) % 400 - 150) > 60 if is_masked else None
    model = mottle.fit(image, strokes=strokes_on(truth))
    tiled, whole = (model.segment(each, mask=mask) for each in (da.from_array(image, 250), image))
    for name in ("memberships", "novelty", "embedding"):
        np.testing.assert_allclose(getattr(tiled, name).compute(), getattr(whole, name), atol=1e-4)


def test_a_scene_is_read_only_where_it_is_marked():
    image, truth = phases([50, 120, 190], shape=(512, 512))
    marks, read = strokes_on(truth), set()

    def block(block_id=None):
        read.add(block_id)
        return image

    chunks = ((512,) * 16,) * 2
    scene = da.map_blocks(block, chunks=chunks, dtype=np.uint8, meta=np.empty((0, 0), np.uint8))
    strokes = da.pad(da.from_array(marks.astype(np.uint8)), [(9 * 512, 6 * 512)] * 2)
    with dask.config.set(scheduler="synchronous"):
        model = mottle.fit(scene, strokes=strokes)
    assert read - {(0, 0)} <= {(y, x) for y in (8, 9, 10) for x in (8, 9, 10)}
    table = model.stroke_table()
    assert (table["marked"].sum(), table["missed"].sum()) == (np.count_nonzero(marks), 0)
    assert table["strokes"].tolist() == mottle.fit(image, strokes=marks).check.strokes.tolist()
    assert right(model.segment(image).classes, truth) > 0.97
