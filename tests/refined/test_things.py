"""Thin, rare, extreme and blurred things, each as a kind of drawn image."""

import numpy as np
import pytest
from refined.pictures import blobs, field, noisy, texture, worst_iou
from scipy import ndimage
from scipy.spatial import KDTree

import mottle

SEEDS = range(3)


def discs(side, count, radius, seed):
    centres = np.random.default_rng(seed).uniform(20, side - 20, (count, 2))
    return radius > KDTree(centres).query(np.indices((side, side)).T)[0].T


def grains(side, count, seed):
    centres = np.random.default_rng(seed).uniform(0, side, (count, 2))
    return KDTree(centres).query(np.indices((side, side)).T)[1].T


def normal(seed, deviation, *shape):
    return np.random.default_rng(seed + 100).normal(0, deviation, shape)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("count", [5, None])
def test_small_bars_of_strong_colours(count, seed):
    truth, rng = np.zeros((360, 480), int), np.random.default_rng(seed)
    for bar, (y, x) in enumerate(rng.integers(10, (330, 450), (28, 2))):
        height, width = rng.permutation([8, 24])
        truth[y : y + height, x : x + width] = bar % 4 + 1
    tints = np.array([(232, 230, 220), (25, 25, 25), (200, 30, 35), (30, 60, 160), (240, 200, 30)])
    result = mottle.segment(noisy(tints[truth], 3, seed), count)
    assert result.model.n_classes == 5
    assert worst_iou(result.classes, truth) > 0.9


@pytest.mark.parametrize("seed", SEEDS)
def test_three_tones_are_counted(seed):
    truth = np.random.default_rng(seed).choice(3, 250, p=(0.2, 0.25, 0.55))[grains(256, 250, seed)]
    image = ndimage.gaussian_filter(np.array([25.0, 125, 220])[truth], 0.7)
    result = mottle.segment(noisy(image - 60 * discs(256, 150, 1.5, seed) * (truth == 2), 8, seed))
    assert result.model.n_classes == 3
    assert worst_iou(result.classes, truth) > 0.75


@pytest.mark.parametrize("count", [2, None])
@pytest.mark.parametrize("spots", [1, 3, 8, 60])
@pytest.mark.parametrize(
    ("ground", "peak", "dtype"), [(100, 2000, "u2"), (20, 220, "u1"), (0.9, 0.1, "f4")]
)
def test_a_few_spots_have_their_true_size(spots, ground, peak, dtype, count):
    truth = discs(640, spots, 5, spots)
    image = ground + (peak - ground) * ndimage.gaussian_filter(truth * 1.0, 0.7)
    image += normal(spots, min(abs(peak - ground) / 60, 8), 640, 640)
    assert worst_iou(mottle.segment(image.clip(0).astype(dtype), count).classes, truth) > 0.85


@pytest.mark.parametrize("count", [4, None])
@pytest.mark.parametrize("fill", [-9999, 65535, -3.4e38])
def test_covers_stay_apart_inside_an_undeclared_fill(fill, count):
    covers = grains(256, 9, 0) % 3
    truth = np.where(np.abs(np.indices((256, 256)) - 128).sum(axis=0) > 150, 3, covers)
    image = np.where(truth == 3, fill, np.array([20, 85, 160])[covers] + normal(0, 6, 256, 256))
    assert worst_iou(mottle.segment(image.astype("f4"), count).classes, truth) > 0.95


@pytest.mark.parametrize("count", [2, None])
@pytest.mark.parametrize("kind", ["hot pixels", "debris"])
def test_extreme_values_do_not_flatten_the_phases(kind, count):
    truth = blobs(384, 8)
    image = 1000 + 60 * truth + normal(0, 8, 384, 384)
    extreme = normal(1, 1, 384, 384) > 3.2 if kind == "hot pixels" else discs(384, 4, 4, 0)
    classes = mottle.segment(np.where(extreme, 60_000, image).astype("u2"), count).classes
    assert worst_iou(classes[None, ~extreme], truth[None, ~extreme]) > 0.97


@pytest.mark.parametrize("count", [2, None])
@pytest.mark.parametrize("blur", [0.7, 1.5])
@pytest.mark.parametrize(("ground", "object_"), [(30, 200), (200, 30), (10, 70), (120, 150)])
def test_blurred_objects_have_their_true_area(ground, object_, blur, count):
    truth = discs(384, 25, 12, 0)
    image = noisy(ground + (object_ - ground) * ndimage.gaussian_filter(truth * 1.0, blur), 3)
    classes = mottle.segment(image, count).classes
    assert classes.max() == 2
    assert np.sum(classes == 1 + (object_ > ground)) == pytest.approx(truth.sum(), rel=0.05)


@pytest.mark.parametrize("count", [3, None])
def test_a_rare_phase_comes_before_the_blend_along_borders(count):
    truth = np.where(discs(384, 6, 14, 1), 2, blobs(384, 6))
    image = ndimage.gaussian_filter(np.array([60.0, 160, 235])[truth], 1.5)
    assert worst_iou(mottle.segment(noisy(image, 3), count).classes, truth) > 0.75


@pytest.mark.parametrize("width", [2, 4])
def test_cracks_survive_among_phases(width):
    cracks = ndimage.morphological_gradient(grains(384, 12, 0), width) > 0
    truth = np.where(cracks, 0, 1 + blobs(384, 10))
    image = noisy(np.array([20.0, 120, 180])[truth], 8)
    assert worst_iou(mottle.segment(image, 3).classes, truth) > 0.9


@pytest.mark.parametrize("seed", SEEDS)
def test_a_slice_that_dims_towards_its_rim(seed):
    radius = np.hypot(*np.indices((384, 384)) - 192) / 188
    truth = np.where(radius > 1, 0, 1 + (field(384, 4, seed) > -0.7))
    image = ndimage.gaussian_filter(np.array([0, 15_000.0, 25_000])[truth], 0.7) * (
        1 - 0.18 * radius**2
    )
    image = (image + normal(seed, 600, 384, 384)).clip(0) * (truth > 0)
    assert worst_iou(mottle.segment(image.astype("u2"), 3).classes, truth) > 0.85


@pytest.mark.parametrize("seed", SEEDS)
def test_stripes_at_all_angles_are_one_class_beside_smooth_grains(seed):
    layout, rng = grains(512, 30, seed), np.random.default_rng(seed)
    striped, angles = (np.arange(30) % 2)[layout], rng.uniform(0, np.pi, 30)[layout]
    y, x = np.indices(layout.shape)
    stripes = np.sin((y * np.sin(angles) + x * np.cos(angles)) * rng.uniform(0.7, 1, 30)[layout])
    classes = mottle.segment(noisy(130 + 50 * stripes * striped, 6), 2).classes
    assert worst_iou(classes, striped) > 0.85


@pytest.mark.parametrize("kind", ["noise", "clouds"])
@pytest.mark.parametrize(("width", "count"), [(50, 2), (50, None), (80, 2), (80, None), (130, 2)])
def test_a_glow_over_an_even_texture_is_the_subject(width, count, kind):
    glow = 100 * np.exp(-np.square(np.indices((384, 384)) - 192).sum(axis=0) / (2 * width**2))
    classes = mottle.segment(noisy(70 + glow + 10 * texture(kind, 384)), count).classes
    low, high = glow.min() + np.ptp(glow) * np.array([0.1, 0.9])
    assert np.mean(classes[glow > high] == classes.max()) > 0.95
    assert np.mean(classes[glow < low] < classes.max()) > 0.95
