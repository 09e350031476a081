"""The default method's classes on real images."""

import numpy as np
import pytest
from refined.pictures import accuracy, worst_iou

import mottle
from mottle.metrics import score_classes, score_together

# Each set's count, and the mean IoU of k-means alone and together, at its best blur.
REAL = {
    "superalloy": (2, 0.734, 0.745),
    "isbi_em": (2, 0.582, 0.573),
    "monuseg": (3, 0.508, 0.504),
    "dsb2018": (2, 0.900, 0.881),
    "emps": (2, 0.624, None),
    "sandstone": (4, 0.666, 0.761),
    "uhcs": (3, 0.230, 0.210),
    "wsss4luad": (3, 0.456, 0.432),
    "indian_pines": (16, 0.270, None),
    "landsat": (5, 0.572, None),
}


@pytest.mark.parametrize("rng", range(3))
@pytest.mark.parametrize(("name", "count"), [("texture_gravel.png", 1), ("texture_mosaic.jpg", 4)])
def test_the_count_is_found(data, name, count, rng):
    assert mottle.segment(data / "formats/domain" / name, rng=rng).model.n_classes == count


def test_a_given_count_is_exact(data):
    classes = mottle.segment(data / "formats/domain/histology_ihc_colon.png", 3).classes
    assert np.bincount(classes.ravel())[1:].min() > 1000
    assert classes.max() == 3


def test_the_pores_of_a_thin_section_are_a_class(data):
    result = mottle.segment(data / "formats/domain/rock_thin_section.png", 3)
    red, _, blue = np.moveaxis(result.image.pixels.astype(int), 2, 0)
    pores = result.classes == np.bincount(result.classes[blue - red > 60]).argmax()
    assert pores[blue - red > 60].mean() > 0.85
    assert pores[blue - red < 15].mean() < 0.1


@pytest.fixture
def lung(data):
    return mottle.segment(data / "formats/domain/histology_he_lung.jpg", 3)


def crop_agreement(whole, top, left):
    """Where a crop has the classes of the whole, away from its border, and how sure they are."""
    crop = whole.model.segment(whole.image.pixels[top : top + 500, left : left + 600]).classes
    inner = np.s_[top + 50 : top + 450, left + 50 : left + 550]
    return crop[50:-50, 50:-50] == whole.classes[inner], whole.confidence[inner]


def test_a_crop_on_the_grid_keeps_the_classes_of_the_whole(lung):
    assert crop_agreement(lung, 200, 304)[0].mean() > 0.99


def test_a_crop_off_the_grid_keeps_the_confident_classes(lung):
    same, confidence = crop_agreement(lung, 203, 301)
    assert same[confidence > 0.8].mean() > 0.99
    assert same.mean() > 0.95


@pytest.mark.xfail(strict=True, reason="walls a pixel or two thick fall into other cells")
def test_a_crop_off_the_grid_keeps_the_classes_of_the_whole(lung):
    assert crop_agreement(lung, 203, 301)[0].mean() > 0.99


@pytest.mark.parametrize(("count", "least"), [(5, 0.975), (None, 0.955)])
def test_outex(data, count, least):
    truth = mottle.read_labels(data / "outex/truth.png")
    paths = sorted(data.glob("outex/images/*"))
    assert np.mean([accuracy(mottle.segment(path, count).classes, truth) for path in paths]) > least


def test_aerial(data):
    scores = []
    for image in sorted(data.glob("aerial/images/*")):
        truth = mottle.read_labels(data / "aerial/truth" / f"{image.stem}.png")
        count = np.sum(np.unique(truth, return_counts=True)[1] > 0.05 * truth.size)
        scores.append(score_classes(mottle.segment(image, max(2, count)).classes, truth))
    assert np.mean([each.mean_iou for each in scores]) > 0.339
    assert np.mean([each.accuracy for each in scores]) > 0.754  # That of k-means.


def real_set(data, name):
    images, truths = (sorted(data.glob(f"real/{name}/{part}/*")) for part in ("images", "truth"))
    return list(map(mottle.read_image, images)), list(map(mottle.read_labels, truths))


def test_real_images_alone(data):
    means = {}
    for name, (count, _, _) in REAL.items():
        means[name] = np.mean([
            score_classes(mottle.segment(image, count).classes, truth, ignore=0).mean_iou
            for image, truth in zip(*real_set(data, name), strict=True)
        ])  # fmt: skip
        assert means[name] > REAL[name][1] - 0.03, name
    assert np.mean(list(means.values())) > 0.63


def test_real_images_together(data):
    means = []
    for name, (count, _, kmeans) in REAL.items():
        if kmeans:
            images, truths = real_set(data, name)
            model = mottle.fit(images, count)
            classes = (model.segment(image).classes for image in images)
            means.append(score_together(classes, truths, ignore=0).mean_iou)
            assert means[-1] > kmeans - 0.03, name
    assert np.mean(means) > 0.65


def test_a_seed_a_shift_or_a_flip_changes_little(data):
    kept, agreements = [], []
    for image in (image for name in REAL for image in real_set(data, name)[0]):
        first = mottle.segment(image.pixels, channel_axis=-1)
        for index, rng in ((np.s_[:], 1), (np.s_[1:, 1:], 0), (np.s_[:, ::-1], 0)):
            other = mottle.segment(image.pixels[index], channel_axis=-1, rng=rng)
            kept.append(other.model.n_classes == first.model.n_classes)
            agreements.append(accuracy(other.classes, first.classes[index]))
    assert np.mean(kept) > 0.85
    assert np.quantile(agreements, 0.1) > 0.9


@pytest.mark.parametrize(
    ("name", "count", "least"),
    [
        ("bars.png", 5, 0.7), ("bars.png", None, 0.7), ("three_tones.png", None, 0.65),
        ("spots.tif", 2, 0.7), ("spots.tif", None, 0.7), ("collar.tif", 4, 0.9),
        ("collar.tif", None, 0.9), ("round_slice.tif", 3, 0.85), ("lamellae.png", 2, 0.85),
    ],
)  # fmt: skip
def test_awkward_images(data, name, count, least):
    path = data / "awkward" / name
    classes, truth = (
        mottle.segment(path, count).classes,
        mottle.read_labels(path.with_suffix(".truth.png")),
    )
    assert worst_iou(classes[truth > 0], truth[truth > 0]) > least
