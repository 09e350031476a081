import tracemalloc
import weakref

import numpy as np
import pytest

from mottle import MottleError
from mottle.api import sampling
from mottle.core.image import Image, PixelSize
from mottle.core.windows import spread_windows


def flat(value, shape=(100, 100), bands=1, **meaning):
    return Image(np.full((*shape, bands), value, np.uint16), **meaning)


def sample_images(images):
    return [crop.image for crop in sampling.sample_images((each, None) for each in images)]


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_PIXELS", 40_000)
    monkeypatch.setattr(sampling, "CROP_SIDE", 25)


@pytest.mark.parametrize("shape", [(1, 1), (100, 37), (1, 5000), (333, 2)])
def test_windows_cover_each_pixel_once(shape):
    visits = np.zeros(shape, int)
    for window in spread_windows(shape, 20):
        visits[window] += 1
    assert (visits == 1).all()


def test_the_first_windows_reach_every_part():
    windows = list(spread_windows((40_000, 40_000), 384))[:110]
    parts = {(rows.start // 10_000, columns.start // 10_000) for rows, columns in windows}
    assert len(parts) == 16


def test_images_that_fit_are_used_whole(small_budget):
    images = [flat(n) for n in range(4)]
    assert sample_images(iter(images)) == images


def test_images_give_equal_shares_of_a_bounded_sample(small_budget):
    crops = sample_images(flat(n) for n in range(8))
    assert np.bincount([crop.pixels[0, 0, 0] for crop in crops]).tolist() == [8] * 8


def test_a_long_series_is_sampled_from_end_to_end(small_budget):
    sources = [crop.pixels[0, 0, 0] for crop in sample_images(flat(n) for n in range(1000))]
    assert len(set(sources)) == 64
    assert np.diff([0, *sorted(sources), 1000]).max() < 40


def test_many_bands_take_no_more_memory(small_budget):
    crops = sample_images(flat(n, bands=32, color="bands") for n in range(8))
    assert sum(crop.pixels.size for crop in crops) == 4 * 40_000


def test_images_are_freed_as_they_are_sampled(small_budget):
    alive = weakref.WeakSet()

    def images():
        for n in range(50):
            assert len(alive) <= 1
            alive.add(image := flat(n, (1000, 1000)))
            yield image

    tracemalloc.start()
    sample_images(images())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 2_000_000


def test_a_small_valid_patch_is_found(small_budget):
    mask = np.zeros((1000, 1000), bool)
    mask[700:710, 310:330] = True
    crops = sample_images([flat(1, mask.shape, mask=mask)])
    assert sum(crop.mask.sum() for crop in crops) == 200


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (flat(0, bands=1), "image 2 has 1 band, but an earlier image has 3"),
        (flat(0, bands=3, color="bands", name="b.tif"), "b.tif holds separate bands"),
        (flat(0, bands=3, pixel_size=PixelSize(1, 1, "µm")), "pixels of 1 µm, .* has 0.5 µm"),
    ],
)
def test_unlike_images_are_refused(second, message):
    with pytest.raises(MottleError, match=message):
        sample_images([flat(0, bands=3, pixel_size=PixelSize(0.5, 0.5, "µm")), second])


def test_an_image_of_unknown_pixel_size_hides_no_mismatch():
    sized = [flat(0, pixel_size=PixelSize(size, size, "m")) for size in (10, 30)]
    with pytest.raises(MottleError, match="image 3 has pixels of 30 m"):
        sample_images([flat(0), *sized])


def test_each_crop_knows_its_image():
    sample = sampling.sample_images((flat(n), None) for n in range(8))
    assert all(crop.image.pixels[0, 0, 0] == crop.source for crop in sample)
    assert {crop.source for crop in sample} == set(range(8))
