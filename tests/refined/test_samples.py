"""The default method's classes on real images."""

import numpy as np
import pytest
from refined.pictures import accuracy

import mottle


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


def test_a_crop_keeps_the_classes_of_the_whole(data):
    pixels = mottle.read_image(data / "formats/domain/histology_he_lung.jpg").pixels
    whole = mottle.segment(pixels, 3)
    crop = whole.model.segment(pixels[203:703, 301:901]).classes
    assert np.mean(crop[50:-50, 50:-50] == whole.classes[253:653, 351:851]) > 0.99


@pytest.mark.parametrize(("count", "least"), [(5, 0.975), (None, 0.95)])
def test_outex(data, count, least):
    truth = mottle.read_labels(data / "outex/truth.png")
    paths = sorted(data.glob("outex/images/*"))
    assert np.mean([accuracy(mottle.segment(path, count).classes, truth) for path in paths]) > least


def test_aerial(data):
    scores = []
    for image in sorted(data.glob("aerial/images/*")):
        truth = mottle.read_labels(data / "aerial/truth" / f"{image.stem}.png")
        count = np.sum(np.unique(truth, return_counts=True)[1] > 0.05 * truth.size)
        scores.append(accuracy(mottle.segment(image, max(2, count)).classes, truth))
    assert np.mean(scores) > 0.78
