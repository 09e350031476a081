"""One model for many images: a material keeps its class, and true differences stay."""

import dask.array as da
import numpy as np
import pytest
from particles import balls, photograph, scattered
from refined.pictures import accuracy, field, noisy, patchwork, texture
from scipy import ndimage
from skimage import data as pictures

import mottle

SHARES = np.arange(0, 0.91, 0.1)
# The phases' size, the noise, and the blur of the edges.
KINDS = [(6, 4, 0), (6, 12, 0), (5, 8, 1), (14, 8, 1), (8, 25, 0)]


def two_phases(seed, share, size=6, noise=6, blur=0.7, gain=1, offset=0, side=256):
    """An image, and where its brighter phase is."""
    heights = field(side, size, seed)
    truth = heights < np.quantile(heights, share) if share < 1 else np.isfinite(heights)
    image = ndimage.gaussian_filter(100 + 50.0 * truth, blur)
    return noisy(image * gain + offset, noise, seed), truth


def exposed(seed, share, *kind):
    gain, offset = np.random.default_rng(seed).uniform((0.7, -25), (1.3, 25))
    return two_phases(seed, share, *kind, gain=gain, offset=offset)


def worst_share(model, batch):
    return max(abs(np.mean(model.segment(i).classes == 2) - truth.mean()) for i, truth in batch)


def reloaded(model, tmp_path):
    model.save(tmp_path / "model.mottle")
    return mottle.load(tmp_path / "model.mottle")


@pytest.mark.parametrize("kind", KINDS)
def test_true_shares_stay_at_one_exposure(kind, tmp_path):
    batch = [two_phases(seed, share, *kind) for seed, share in enumerate(SHARES)]
    model = reloaded(mottle.fit([image for image, _ in batch], 2), tmp_path)
    later = [two_phases(50, share, *kind) for share in (0, 0.02, 0.5, 0.97, 1)]
    assert worst_share(model, batch + later) < 0.02


@pytest.mark.parametrize("count", [2, None])
@pytest.mark.parametrize("kind", KINDS)
def test_a_phase_keeps_its_class_at_any_gain_and_offset(kind, count, tmp_path):
    batch = [exposed(seed, 0.2 + 0.08 * seed, *kind) for seed in range(8)]
    model = reloaded(mottle.fit([image for image, _ in batch], count), tmp_path)
    later = [exposed(50 + seed, share, *kind) for seed, share in enumerate((0.1, 0.5, 0.9))]
    blank = [two_phases(7, share, *kind) for share in (0, 1)]
    assert model.n_classes == 2
    assert worst_share(model, batch + later + blank) < 0.02


def test_a_tissue_keeps_its_class_under_any_stain():
    tints = np.array([(90, 50, 130), (205, 130, 170), (225, 215, 225)])
    batch = []
    for seed in range(7):
        truth = np.digitize(field(256, 5, seed), (-0.5, 0.8))
        gains = np.random.default_rng(seed).uniform(0.65, 1.1, 3)
        batch.append((noisy(tints[truth] * gains, 5, seed), truth + 1))
    model = mottle.fit([image for image, _ in batch[:5]], 3)
    assert min(np.mean(model.segment(image).classes == truth) for image, truth in batch) > 0.95


def test_a_missing_phase_is_no_exposure():
    batch = []
    for seed, phases in enumerate([(1, 2, 3), (1, 2, 2), (2, 3, 3), (1, 2, 3), (1, 3, 3)]):
        truth = np.array(phases)[np.digitize(field(256, 6, seed), (-0.45, 0.45))]
        batch.append((noisy(60 * truth, 6, seed), truth))
    model = mottle.fit([image for image, _ in batch], 3)
    assert min(np.mean(model.segment(image).classes == truth) for image, truth in batch) > 0.97


@pytest.mark.parametrize("phases", [(1, 2, 2), (2, 3, 3), (1, 2, 3)])
def test_a_model_that_corrects_exposure_leaves_alone_an_image_that_lacks_a_phase(phases, tmp_path):
    def picture(seed, phases, gain):
        truth = np.array(phases)[np.digitize(field(256, 6, seed), (-0.45, 0.45))]
        return noisy(60 * gain * truth, 4, seed), truth

    model = mottle.fit(
        [picture(n, (1, 2, 3), gain)[0] for n, gain in enumerate((0.75, 1, 1.25))], 3
    )
    assert model.classifier.correction.exposure
    image, truth = picture(7, phases, 1)
    assert np.mean(reloaded(model, tmp_path).segment(image).classes == truth) > 0.97


def test_images_of_one_texture_each_are_not_evened_out():
    kinds = ("clouds", 100, 12), ("clouds", 150, 35), ("noise", 128, 25)
    images = [noisy(mean + spread * texture(kind, 192)) for kind, mean, spread in kinds]
    model = mottle.fit(images, 3)
    classes = [model.segment(image).classes for image in images]
    assert accuracy(np.hstack(classes), np.arange(3).repeat(192)[None].repeat(192, axis=0)) > 0.99


def test_noise_that_differs_between_images_is_no_class():
    batch = [two_phases(seed, 0.5, noise=noise) for seed, noise in enumerate((2, 4, 8, 14) * 2)]
    assert worst_share(mottle.fit([image for image, _ in batch], 2), batch) < 0.02


def test_crops_of_one_image_share_its_exposure(monkeypatch):
    monkeypatch.setattr("mottle.api.sampling.SAMPLE_PIXELS", 400_000)
    monkeypatch.setattr("mottle.api.sampling.CROP_SIDE", 128)
    batch = [exposed(seed, 0.5) for seed in range(10)]
    assert worst_share(mottle.fit([image for image, _ in batch], 2), batch) < 0.02
    halves = np.hstack(
        [two_phases(0, 0.5, side=512)[0], two_phases(1, 0.5, side=512, offset=60)[0]]
    )
    assert mottle.fit(halves, 4).classifier.correction.exposure is None


def test_tiles_equal_the_whole_image_under_a_free_exposure(monkeypatch):
    monkeypatch.setattr("mottle.tiled.maps.TILE_SIDE", 512)
    model = mottle.fit([exposed(seed, 0.5)[0] for seed in range(6)], 2)
    image, truth = two_phases(9, 0.3, gain=0.75, offset=-20, side=1300)
    tiled = model.segment(da.from_array(image, 500))
    assert tiled.model.fingerprint == model.fingerprint
    np.testing.assert_array_equal(tiled.memberships.compute(), model.segment(image).memberships)
    assert np.mean((tiled.classes.compute() == 2) == truth) > 0.98


def test_another_exposure_is_novel_to_a_model_that_saw_only_one():
    model = mottle.fit([two_phases(seed, 0.5)[0] for seed in range(3)], 2)
    assert np.mean(model.segment(two_phases(5, 0.5)[0]).novelty > 1) < 0.02
    assert np.mean(model.segment(two_phases(5, 0.5, offset=30)[0]).novelty > 1) > 0.3


def test_textures_keep_their_classes_at_any_exposure():
    image, truth = patchwork(("noise", "clouds"))
    batch = [
        noisy((image - 128.0) * gain + level, 1)
        for gain, level in [(1, 128), (0.5, 80), (0.7, 160), (1.2, 120)]
    ]
    model = mottle.fit(batch, 2)
    classes = np.hstack([model.segment(each).classes for each in batch])
    assert accuracy(classes, np.tile(truth, 4)) > 0.95


@pytest.mark.parametrize("side", [64, 128])
def test_tiles_of_one_photograph_are_at_one_exposure(side):
    photograph = pictures.astronaut()
    corners = np.ndindex(4, 4)
    tiles = [photograph[128 * y :, 128 * x :][:side, :side] for y, x in corners]
    assert mottle.fit(tiles, 4).classifier.correction.exposure is None


def test_a_model_of_a_batch_that_drifts_in_texture_is_saved_whole(data, tmp_path):
    paths = sorted(data.glob("real/uhcs/images/*"))
    model = mottle.fit(paths, 3)
    assert model.classifier.embedder.drift is not None
    results = [each.segment(paths[6]) for each in (model, reloaded(model, tmp_path))]
    np.testing.assert_array_equal(*(each.memberships for each in results))
    assert np.bincount(results[0].classes.ravel()).max() < 0.9 * results[0].classes.size


def test_blank_fields_beside_crowded_ones_are_not_another_material():
    shape = 90, 110
    truths = [balls(shape, *scattered(shape, n, (4, 9), seed=n)) for n in (0, 0, 1, 28, 30, 32)]
    images = [photograph(truth, seed=at) for at, truth in enumerate(truths)]
    model = mottle.fit(images, 2)
    for image, truth in zip(images, truths, strict=True):
        assert np.mean((model.segment(image).classes == 2) == (truth > 0)) > 0.98
