"""Minimum accuracies on pictures that need no data: scikit-image's, and mosaics of them."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import data, filters, segmentation

import mottle
from mottle.metrics import score, score_classes, summarize

SIDE = 384


def mosaic(sources, seed):
    """The pictures side by side, in patches with wavy borders, and the truth from 1."""
    rng = np.random.default_rng(seed)
    warp = ndimage.gaussian_filter(rng.normal(size=(SIDE, SIDE, 2)), (30, 30, 0))
    places = np.moveaxis(np.indices((SIDE, SIDE)), 0, 2) + 15 * warp / warp.std()
    angles = rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, len(sources), endpoint=False)
    truth = KDTree(SIDE / 2 + 100 * np.c_[np.sin(angles), np.cos(angles)]).query(places)[1]
    return np.array([each[:SIDE, :SIDE] for each in sources])[
        truth, *np.indices(truth.shape)
    ], truth + 1


@pytest.fixture(scope="module")
def textures():
    """Brick, grass and gravel with the same mean and contrast, so only texture tells them apart."""
    sources = [np.float32(each) for each in (data.brick(), data.grass(), data.gravel())]
    even = [(128 + 40 * (each - each.mean()) / each.std()).clip(0, 255) for each in sources]
    return [mosaic(np.uint8(even), seed) for seed in range(4)]


@pytest.fixture(scope="module")
def coins():
    """The coins, and their labels from a marker-controlled watershed of the gradient."""
    image = data.coins()
    markers = np.select([image < 30, image > 150], [1, 2])
    inside = segmentation.watershed(filters.sobel(image), markers) == 2
    labels = ndimage.label(ndimage.binary_opening(ndimage.binary_fill_holes(inside), iterations=3))[
        0
    ]
    assert labels.max() == 24
    return image, labels


def strokes(truth):
    """Three short lines well inside each class."""
    rng, marks = np.random.default_rng(0), np.zeros_like(truth)
    for number in np.unique(truth):
        inner = ndimage.minimum_filter(truth == number, (7, 31), mode="constant")
        for row, column in rng.choice(np.argwhere(inner), 3):
            marks[row, column - 12 : column + 12] = number
    return marks


def mean_iou(pairs):
    return np.mean([score_classes(classes, truth).mean_iou for classes, truth in pairs])


def test_classes_of_textures(textures):
    assert mean_iou((mottle.segment(image, 3).classes, truth) for image, truth in textures) > 0.95


def test_one_model_for_all_the_textures(textures):
    model = mottle.fit([image for image, _ in textures[:2]], 3)
    assert mean_iou((model.segment(image).classes, truth) for image, truth in textures[2:]) > 0.95


def test_classes_of_coins(coins):
    image, labels = coins
    assert mean_iou([(mottle.segment(image, 2).classes, np.sign(labels))]) > 0.80


def test_strokes_on_textures(textures):
    found = [(mottle.segment(image, strokes=strokes(t)).classes, t) for image, t in textures]
    assert mean_iou(found) > 0.89


def test_strokes_carry_to_other_textures(textures):
    (first, truth), *others = textures
    model = mottle.fit([first], strokes=[strokes(truth)])
    assert mean_iou((model.segment(image).classes, truth) for image, truth in others) > 0.91


def test_strokes_on_coins(coins):
    image, labels = coins
    truth = np.sign(labels) + 1
    assert mean_iou([(mottle.segment(image, strokes=strokes(truth)).classes, truth)]) > 0.87


def test_regions_of_textures(textures):
    found = [score(mottle.segment(image).regions, truth) for image, truth in textures]
    assert summarize(found).covering > 0.85


@pytest.mark.parametrize("merge", ["learned", "formula"])
def test_regions_of_coins(coins, merge):
    image, labels = coins
    regions = mottle.segment(image, method=mottle.Refined(merge=merge)).regions
    assert score(regions, labels).covering > 0.96
