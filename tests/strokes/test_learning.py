import pickle
import warnings

import numpy as np
import pytest
from strokes.drawn import phases, right, strokes_on

import mottle
from mottle import MottleError, MottleWarning

pytestmark = pytest.mark.filterwarnings("error::mottle.MottleWarning")

IMAGE, TRUTH = phases([50, 120, 190])
MARKS = strokes_on(TRUTH)


@pytest.fixture(scope="module")
def result():
    return mottle.segment(IMAGE, strokes=MARKS)


def test_classes_have_their_strokes_numbers(result):
    assert right(result.classes, TRUTH) > 0.98
    turned = mottle.segment(IMAGE, strokes=np.array([0, 3, 1, 2])[MARKS])
    assert right(turned.classes, np.array([0, 3, 1, 2])[TRUTH]) > 0.98


def test_the_maps_agree(result):
    np.testing.assert_allclose(result.memberships.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_array_equal(result.memberships.argmax(axis=2) + 1, result.classes)
    np.testing.assert_array_equal(result.memberships.max(axis=2), result.confidence)
    assert result.embedding.shape == (*TRUTH.shape, 8)
    assert result.coarse_embedding.shape == (96, 112, 8)
    assert result.regions.min() == 1


def test_numbers_may_have_gaps():
    numbers = np.array([0, 2, 5, 9])
    result = mottle.segment(IMAGE, strokes=numbers[MARKS])
    assert right(result.classes, numbers[TRUTH]) > 0.98
    assert result.memberships.shape[2] == result.model.n_classes == 9
    np.testing.assert_array_equal(result.memberships.argmax(axis=2) + 1, result.classes)


def test_two_looks_can_be_one_class():
    numbers = np.array([0, 1, 2, 1])
    assert right(mottle.segment(IMAGE, strokes=numbers[MARKS]).classes, numbers[TRUTH]) > 0.96


def test_textures_of_one_grey_are_told_apart():
    rows, columns = np.indices((256, 256))
    truth = (rows > 128) + 2 * (columns > 100) + 1
    rng = np.random.default_rng(0)
    looks = [np.sin(rows), np.sin(columns), np.sin(rows + columns), rng.normal(0, 0.7, rows.shape)]
    image = 128 + 40 * np.choose(truth - 1, looks) + rng.normal(0, 8, rows.shape)
    result = mottle.segment(image.clip(0, 255).astype(np.uint8), strokes=strokes_on(truth))
    assert right(result.classes, truth) > 0.95


def test_lines_of_two_pixels_are_found_and_widen_by_less_than_one():
    rows, columns = np.indices((200, 200))
    truth = ((columns + rows // 5) % 37 < 2) + 1
    image = (200 - 60 * truth + np.random.default_rng(0).normal(0, 5, rows.shape)).astype(np.uint8)
    marks = strokes_on(truth == 1) + 2 * (truth == 2) * (rows < 40) * (columns < 100)
    found = mottle.segment(image, strokes=marks).classes == 2
    assert found[truth == 2].mean() > 0.99
    assert found.sum() < 1.4 * (truth == 2).sum()


def test_a_model_gives_the_fit_on_its_image_and_on_crops(result):
    np.testing.assert_array_equal(result.model.segment(IMAGE).classes, result.classes)
    crop = result.model.segment(IMAGE[21:150, 33:170]).classes
    assert right(crop[8:-8, 8:-8], result.classes[29:142, 41:162]) > 0.99


def test_workers_and_pickling_change_nothing(result):
    alone = mottle.segment(IMAGE, strokes=MARKS, workers=1)
    assert alone.model.fingerprint == result.model.fingerprint
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(alone)).memberships, result.memberships)


def test_masked_pixels_and_their_marks_count_for_nothing():
    mask = np.hypot(*np.indices(TRUTH.shape) - 100) > 45
    marks = strokes_on(TRUTH * mask)
    first = mottle.segment(IMAGE, strokes=marks, mask=mask)
    second = mottle.segment(np.where(mask, IMAGE, 255), strokes=np.where(mask, marks, 2), mask=mask)
    np.testing.assert_array_equal(first.memberships, second.memberships)
    assert right(first.classes, TRUTH * mask) > 0.98
    for name in ("classes", "confidence", "novelty", "embedding"):
        assert not getattr(first, name)[~mask].any()


def test_what_the_fit_never_saw_is_novel():
    image, truth = phases([(200, 60, 60), (60, 60, 200)])
    model = mottle.fit(image, strokes=strokes_on(truth))
    later = phases([(200, 60, 60), (60, 60, 200)], seed=1)[0]
    later[60:110, 60:110] = (40, 200, 40)
    result = model.segment(later)
    assert (result.novelty[70:100, 70:100] > 1).all()
    assert np.mean(result.novelty[150:] > 1) < 0.05


def test_a_look_with_no_stroke_gets_low_confidence():
    image, truth = phases([(200, 60, 60), (60, 60, 200), (60, 200, 60)])
    confidence = mottle.segment(image, strokes=strokes_on(truth * (truth < 3))).confidence
    assert np.median(confidence[truth == 3]) < 0.85 < 0.95 < np.median(confidence[truth < 3])


def test_the_table_shows_where_to_draw_more():
    image, truth = phases([50, 120, 190, 190], shape=(320, 320))
    marks = strokes_on(truth * (truth > 1), 6) + strokes_on(truth == 1, 1)
    with warnings.catch_warnings(action="ignore"):
        model = mottle.fit(image, strokes=marks)
    table = model.stroke_table()
    assert table["marked"].tolist() == np.bincount(marks.ravel())[1:].tolist()
    assert table["strokes"][0] == 1
    assert np.isnan(table["accuracy"][0])
    assert table["accuracy"][1] > 0.95
    assert table["accuracy"][2:].mean() < 0.8
    assert table["confused_with"][2:].tolist() == [4, 3]
    joined = model.join([3, 4], "bright").stroke_table()
    assert (joined["name"][2], joined["marked"][2]) == ("bright", table["marked"][2:].sum())
    assert joined["accuracy"][2] > 0.95


def test_strokes_are_counted_even_if_slanted_or_side_by_side():
    marks = np.zeros(TRUTH.shape, int)
    steps = np.arange(60)
    marks[steps, steps], marks[steps, steps + 1], marks[150 - steps, 100 + steps] = 1, 2, 1
    assert mottle.Trainer(IMAGE).fit(marks).stroke_table()["strokes"].tolist() == [2, 1]


def test_missed_marks_are_counted_and_told():
    marks = TRUTH.copy()
    marks[::40, ::40] = marks[::40, ::40] % 3 + 1
    with pytest.warns(MottleWarning, match="marked pixels end in another class") as told:
        result = mottle.segment(IMAGE, strokes=marks)
    missed = result.classes != marks
    assert str(told[0].message).startswith(f"{missed.sum()} of {marks.size} ")
    expected = np.bincount(marks[missed], minlength=4)[1:]
    np.testing.assert_array_equal(result.model.stroke_table()["missed"], expected)
    assert right(result.classes, TRUTH) > 0.985
    assert np.isfinite(result.model.stroke_table()["accuracy"]).all()


def test_only_a_model_from_strokes_has_their_table():
    with pytest.raises(MottleError, match="not fitted on strokes"):
        mottle.fit(IMAGE, 2).stroke_table()


@pytest.mark.parametrize(("marked", "expected"), [(1, [1, 2, 3]), (2, [2, 1, 3]), (3, [2, 3, 1])])
def test_one_stroke_and_a_count_are_enough(marked, expected):
    result = mottle.segment(IMAGE, 3, strokes=strokes_on(marked == TRUTH, 1))
    assert right(result.classes, np.array([0, *expected])[TRUTH]) > 0.97
    assert result.model.stroke_table()["strokes"].tolist() == [1, 0, 0]


def test_a_stroke_finds_what_clustering_passes_over():
    image, truth = phases([50, 110, 190], shares=[0, 0, -2.2])
    assert (mottle.segment(image, 2).classes[truth > 1] == 2).mean() > 0.95
    found = mottle.segment(image, 2, strokes=strokes_on(truth == 3, 1) * 2).classes
    assert right(found, (truth == 3) + 1) > 0.97


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (1, 40), (33, 3), (64, 64)])
@pytest.mark.parametrize("step", [0, 200])
@pytest.mark.parametrize("count", [None, 4])
def test_tiny_and_flat_images_give_a_sane_result(shape, step, count):
    image, marks = np.zeros(shape, np.uint8), np.zeros(shape, int)
    image.flat[image.size // 2 :], marks.flat[[0, -1]] = step, (1, 2)
    result = mottle.Trainer(image).segment(marks, count)
    np.testing.assert_allclose(result.memberships.sum(axis=2), 1, atol=1e-5)
    assert np.isfinite(result.novelty).all()
    if step and image.size > 4:
        assert right(result.classes, image // step + 1) > 0.9


def test_a_trainer_gives_what_segment_gives_and_describes_the_image_once(result, monkeypatch):
    trainer = mottle.Trainer(IMAGE)
    assert trainer.fit(MARKS % 3).n_classes == 2
    monkeypatch.setattr("mottle.methods.strokes.features.Features.__init__", None)
    again = trainer.segment(MARKS)
    assert again.model.fingerprint == result.model.fingerprint
    np.testing.assert_array_equal(again.memberships, result.memberships)


@pytest.mark.parametrize(
    ("strokes", "options", "message"),
    [
        (MARKS[1:], {}, r"shape \(191, 224\), but the image has shape \(192, 224\)"),
        (0 * MARKS, {}, "mark no valid pixel"),
        (MARKS, {"mask": MARKS == 0}, "mark no valid pixel"),
        (MARKS == 2, {}, "only one class on valid pixels: mark another, or give a count"),
        (MARKS == 2, {"n_classes": 1}, "only one class"),
        (MARKS, {"n_classes": 2}, "class 3, past the count of 2"),
        (MARKS - 1, {}, "0 where unmarked .* not -1"),
        (MARKS * 100, {}, "from 1 to 255, not 300"),
        (MARKS / 2, {}, "not [01].5"),
        (MARKS.astype(str), {}, "must be whole numbers"),
        (7, {}, r"shape \(\)"),
        ([MARKS, MARKS], {}, "more strokes than images"),
        (MARKS, {"method": "paper"}, "need the default method"),
        (MARKS, {"window": 16}, "only for classes with no strokes"),
        (MARKS, {"stroke_field": "kind"}, "these strokes are pixels"),
        (None, {"stroke_field": "kind"}, "stroke_field needs strokes"),
        ("absent.png", {}, "absent.png does not exist"),
    ],
)
def test_bad_strokes_are_refused(strokes, options, message):
    with pytest.raises(MottleError, match=message):
        mottle.segment(IMAGE, strokes=strokes, **options)


def test_a_flat_image_has_no_other_class_to_find():
    result = mottle.segment(np.zeros((20, 20)), 3, strokes=2 * np.eye(20, dtype=int))
    assert (result.classes == 2).all()
    assert (result.confidence == 1).all()
