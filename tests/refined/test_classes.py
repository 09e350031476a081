"""What the default method's classes promise, on drawn images."""

import numpy as np
import pytest
from refined.pictures import accuracy, blobs, layout, lighting, noisy, patchwork, texture, vessels
from scipy import ndimage

import mottle
from mottle import MottleError, Refined

QUARTERS = ("columns", "rows", "noise", "clouds")


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize(
    "kinds",
    [("columns", "rows"), ("rising", "falling"), ("checks", "noise"), ("dots", "bars"), QUARTERS],
    ids="-".join,
)
def test_textures_of_one_mean_and_contrast_are_told_apart(kinds, given):
    image, truth = patchwork(kinds)
    result = mottle.segment(image, len(kinds) if given else None)
    assert result.model.n_classes == len(kinds)
    assert accuracy(result.classes, truth) > 0.96


@pytest.mark.parametrize("kind", ["columns", "rising", "checks", "noise", "clouds"])
def test_one_texture_is_one_class(kind):
    assert mottle.segment(noisy(128 + 35 * texture(kind, 256))).model.n_classes == 1


def test_the_window_follows_the_images_scale():
    image, truth = patchwork(QUARTERS)
    enlarged = mottle.segment(image.repeat(4, axis=0).repeat(4, axis=1))
    assert enlarged.model.window > mottle.segment(image).model.window
    assert accuracy(enlarged.classes[::4, ::4], truth) > 0.96


@pytest.mark.parametrize("window", [1, 11, 24, 50])
def test_a_given_window_is_kept(window, halves):
    result = mottle.segment(halves, 2, window=window)
    assert result.model.window == window
    assert accuracy(result.classes, np.indices((64, 64))[1] // 32) == 1


@pytest.mark.parametrize("count", [1, 2, 3, 7, 64])
def test_a_given_count_is_met_and_numbered_from_dark_to_light(count):
    image = noisy(130 + 90 * np.sin(np.arange(160) / 12) + 10 * texture("clouds", 160))
    classes = mottle.segment(image, count).classes
    assert np.unique(classes).tolist() == list(range(1, count + 1))
    if count < 10:
        assert np.all(np.diff([image[classes == k + 1].mean() for k in range(count)]) > 0)


@pytest.mark.parametrize("count", [2, None])
@pytest.mark.parametrize(("side", "width"), [(256, 1), (512, 3)])
def test_vessels_are_found_to_the_pixel(side, width, count):
    truth = vessels(side, width)
    image = noisy(np.where(truth[..., None], (160, 20, 30), (220, 180, 190)), 6)
    np.testing.assert_array_equal(mottle.segment(image, count).classes == 1, truth)


@pytest.mark.parametrize("count", [3, None])
def test_vessels_survive_across_textures(count):
    (grey, truth), lines = patchwork(("noise", "columns"), 512), vessels(512, 2)
    classes = mottle.segment(
        np.where(lines[..., None], np.uint8([200, 20, 30]), grey[..., None]), count
    ).classes
    assert np.mean(classes[lines] == np.median(classes[lines])) > 0.98
    assert accuracy(classes, np.where(lines, 2, truth)) > 0.97


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("count", [3, 4, 6])
def test_flat_grey_phases_are_exact(count, given):
    truth = np.arange(count).repeat(41)[None].repeat(64, axis=0)
    image = noisy(np.linspace(40, 220, count)[truth], 2)
    classes = mottle.segment(image, count if given else None).classes
    np.testing.assert_array_equal(classes, truth + 1)


def test_borders_lie_on_the_edges_between_colours():
    truth = blobs(256, 14)
    tints = np.where(truth[..., None], (150, 90, 80), (90, 130, 150))
    image = noisy(tints + 15 * texture("clouds", 256)[..., None])
    assert accuracy(mottle.segment(image).classes, truth) > 0.999


@pytest.mark.parametrize("light", ["ramp", "vignette"])
def test_uneven_light_is_not_a_class(light):
    gain, phases = lighting(light, 384), blobs(384, 8)
    textures, truth = patchwork(("noise", "rising"), 384)
    for ground in (np.full(gain.shape, 120), 120 + 25 * texture("clouds", 384)):
        assert mottle.segment(noisy(ground * gain)).model.n_classes == 1
    assert accuracy(mottle.segment(noisy(textures * gain)).classes, truth) > 0.97
    assert accuracy(mottle.segment(noisy(np.where(phases, 105, 150) * gain)).classes, phases) > 0.97


@pytest.mark.parametrize(("weight", "part"), [(0, 2), (0.1, 2), (0.5, 3), (0.9, 1), (1, 1)])
def test_colour_is_weighed_against_texture(weight, part):
    quarters = layout(256, 4)
    grain = np.where(quarters & 1, texture("columns", 256), texture("rows", 256))
    tints = np.where(quarters[..., None] & 2, (170, 110, 100), (90, 130, 170))
    image = noisy(tints + 25 * grain[..., None], 3)
    classes = mottle.segment(image, method=Refined(texture_weight=weight)).classes
    assert accuracy(classes, quarters & part) > 0.96


@pytest.mark.parametrize(("bands", "band"), [(2, 1), (6, 0), (6, 5), (13, 7), (40, 39)])
@pytest.mark.parametrize("clue", ["level", "texture"])
def test_every_band_counts(bands, band, clue):
    truth = layout(128, 2)
    image = np.random.default_rng(0).normal(100, 10, (128, 128, bands))
    stripes = np.where(truth, texture("columns", 128), texture("rows", 128))
    image[..., band] += 25 * truth if clue == "level" else 20 * stripes
    assert accuracy(mottle.segment(image, 2, channel_axis=-1).classes, truth) > 0.95


@pytest.mark.parametrize("shape", ["ring", "specks"])
def test_a_masks_edge_makes_no_class(shape):
    image, truth = patchwork(QUARTERS)
    radius = np.hypot(*(np.indices(truth.shape) - 128))
    mask = (radius > 30) & (radius < 120) if shape == "ring" else texture("noise", 256) > -1.3
    result = mottle.segment(image, mask=mask)
    assert result.model.n_classes == 4
    assert accuracy(result.classes[None, mask], truth[None, mask]) > 0.96
    for name in ("classes", "memberships", "confidence", "novelty", "embedding"):
        assert not getattr(result, name)[~mask].any()


def test_memberships_sum_to_one_and_are_low_where_classes_are_wrong():
    image, truth = patchwork(("noise", "clouds"))
    result = mottle.segment(image, 2)
    np.testing.assert_allclose(result.memberships.sum(axis=2), 1, atol=1e-5)
    np.testing.assert_array_equal(result.memberships.argmax(axis=2) + 1, result.classes)
    np.testing.assert_array_equal(result.memberships.max(axis=2), result.confidence)
    wrong = (result.classes == result.classes[128, 128]) != truth
    assert (
        wrong[result.confidence < 0.8].mean() > 0.1 > 0.005 > wrong[result.confidence > 0.95].mean()
    )


def test_the_embedding_has_the_dimensions_that_the_image_needs(halves):
    assert mottle.segment(noisy(np.full((128, 128), 90))).embedding.shape[2] == 3
    image, truth = patchwork(QUARTERS)
    embedding = mottle.segment(image).embedding
    assert embedding.shape[2] >= 3
    centres = np.array([np.median(embedding[truth == k, :3], axis=0) for k in range(4)])
    nearest = np.square(embedding[..., None, :3] - centres).sum(axis=3).argmin(axis=2)
    assert np.mean(nearest == truth) > 0.93


def test_a_model_of_single_textures_finds_them_in_a_patchwork_and_flags_a_new_one():
    model = mottle.fit([noisy(128 + 35 * texture(kind, 128)) for kind in QUARTERS[:3]])
    assert model.n_classes == 3
    image, truth = patchwork(QUARTERS)
    result, known = model.segment(image), truth < 3
    assert accuracy(result.classes[None, known], truth[None, known]) > 0.96
    assert np.mean(result.novelty[~known] > 1) > 0.95
    assert np.mean(result.novelty[:100, :100] > 1) < 0.05


def test_colour_is_new_to_a_model_fitted_on_grey():
    grey = np.dstack([noisy(128 + 20 * texture("noise", 64))] * 3)
    model = mottle.fit(grey)
    assert (
        model.segment(grey).novelty.max()
        < 1
        < model.segment(grey // np.uint8([1, 1, 2])).novelty.min()
    )


def lit_phases(side):
    return noisy(np.where(blobs(side, 7), 100, 150) * lighting("ramp", side), 12)


@pytest.mark.parametrize(
    ("draw", "window"),
    [(lambda side: patchwork(QUARTERS, side)[0], w) for w in (None, 6, 22, 44, 64)]
    + [(lit_phases, None)],
)
def test_applying_looks_no_further_than_the_halo(draw, window):
    image, mask = draw(480)[:, :477], ~blobs(480, 5, 0.03)[:, :477]
    fitted = mottle.segment(image, mask=mask, window=window)
    np.testing.assert_array_equal(fitted.model.segment(image, mask=mask).classes, fitted.classes)
    image, mask = draw(1600)[:, :1597], ~blobs(1600, 5, 0.03)[:, :1597]
    whole, classifier = fitted.model.segment(image, mask=mask), fitted.model.classifier
    start, halo = 3 * classifier.alignment, classifier.halo
    part = whole.model.segment(image[start:, start:-7], mask=mask[start:, start:-7])
    for name in ("memberships", "novelty", "embedding"):
        expected = getattr(whole, name)[start + halo :, start + halo : -7 - halo]
        assert expected.size
        np.testing.assert_allclose(getattr(part, name)[halo:, halo:-halo], expected, 1e-4, 1e-5)


@pytest.mark.parametrize(
    ("image", "count", "found"),
    [
        (np.full((40, 50), 7), None, 1),
        (np.full((40, 50), 7), 3, 1),
        ([[9]], 2, 1),
        ([[0, 80], [160, 255]], 4, 4),
        ([[30] * 32 + [220] * 32], None, 2),
        ([[30]] * 32 + [[220]] * 32, None, 2),
        ([[30] * 29 + [220] * 35] * 64, None, 2),
    ],
    ids=["constant", "constant of 3", "1×1", "2×2", "row", "column", "two flat"],
)
def test_degenerate_images(image, count, found):
    result = mottle.segment(np.array(image, np.uint8), count)
    assert len(np.unique(result.classes)) == found
    assert result.memberships.shape[2] == (count or found)
    np.testing.assert_allclose(result.memberships.sum(axis=2), 1, atol=1e-5)
    assert np.isfinite(result.embedding).all()
    assert result.novelty.max() <= 1


@pytest.mark.parametrize(
    "options", [{"texture_weight": 1.5}, {"texture_weight": "all"}, {"merge": 1}]
)
def test_a_wrong_setting_is_named(options):
    with pytest.raises(MottleError, match=next(iter(options))):
        Refined(**options)


@pytest.mark.parametrize("count", [2, None])
@pytest.mark.parametrize("light", ["ramp", "vignette"])
def test_uneven_light_leaves_the_phases_of_a_faint_micrograph(data, light, count):
    image = mottle.read_image(data / "formats/domain/metallography_superalloy_sem.tif").pixels
    lit = (image[..., 0] * lighting(light, len(image))).astype(np.uint8)
    assert accuracy(mottle.segment(lit, count).classes, mottle.segment(image, 2).classes) > 0.9


def test_phases_that_blend_do_not_depend_on_the_seed():
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(400, 400)), 6)
    image = noisy(128 + 25 * field / field.std(), 4)
    first, *others = (mottle.segment(image, 2, rng=seed).classes for seed in range(4))
    assert min(accuracy(classes, first) for classes in others) > 0.97


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_two_fine_phases_are_found_at_every_size(size):
    truth = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(400, 400)), size) > 0
    assert accuracy(mottle.segment(noisy(110 + 50 * truth, 6), 2).classes, truth) > 0.99
