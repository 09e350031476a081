import numpy as np
import pytest
from skimage import color, data

from mottle.features.color import fit_color_scale
from mottle.io.inputs import as_image

CONVERSIONS = {
    "unit floats": lambda pixels: pixels / 255,
    "unit float32": lambda pixels: pixels.astype(np.float32) / 255,
    "floats to 255": lambda pixels: pixels.astype(float),
    "16 bits": lambda pixels: pixels.astype(np.uint16) * 257,
    "8 bits in 16": lambda pixels: pixels.astype(np.uint16),
    "int64": lambda pixels: pixels.astype(np.int64),
}


def planes(pixels, fitted_on=None, **options):
    image = as_image(pixels, **options)
    fitted = [image] if fitted_on is None else [as_image(each, **options) for each in fitted_on]
    return fit_color_scale(fitted).planes(image).values


def test_colours_become_lab():
    pixels = data.coffee()
    np.testing.assert_allclose(planes(pixels).transpose(1, 2, 0), color.rgb2lab(pixels), atol=0.01)


def test_grey_equals_three_equal_channels_and_has_no_chroma():
    grey = data.camera()
    np.testing.assert_array_equal(planes(grey), planes(np.dstack([grey] * 3)))
    assert not planes(grey)[1:].any()


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
@pytest.mark.parametrize("meaning", ["srgb", "bands"])
@pytest.mark.parametrize("dimming", [1, 5])
def test_the_dtype_changes_nothing(convert, meaning, dimming):
    pixels = data.coffee()[::4, ::4] // dimming
    expected = planes(pixels, color=meaning)
    np.testing.assert_array_equal(planes(convert(pixels), color=meaning), expected)
    np.testing.assert_allclose(planes(convert(pixels), [pixels], color=meaning), expected, atol=0.1)
    np.testing.assert_allclose(planes(pixels, [convert(pixels)], color=meaning), expected, atol=0.1)


def test_images_of_different_dtypes_share_one_scale():
    pixels = data.coffee()[::4, ::4]
    mixed = [convert(pixels) for convert in CONVERSIONS.values()]
    np.testing.assert_allclose(planes(pixels, mixed), planes(pixels), atol=0.1)


def test_hot_pixels_do_not_flatten_a_narrow_range():
    pixels = np.random.default_rng(0).integers(300, 700, (200, 200)).astype(np.uint16)
    pixels[::50, ::50] = 65535
    assert np.ptp(np.percentile(planes(pixels)[0], [5, 95])) > 40
