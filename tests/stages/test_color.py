import dask.array as da
import numpy as np
import pytest
from skimage import color, data

import mottle
from mottle import MottleError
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
    with pytest.raises(MottleError, match="values up to"):
        planes(pixels, mixed)  # Floats in 0..1 and in 0..255 could as well be dark and bright.
    np.testing.assert_allclose(planes(pixels, mixed[:2] + mixed[3:]), planes(pixels), atol=0.1)
    np.testing.assert_allclose(planes(pixels, [pixels, *mixed]), planes(pixels), atol=0.1)


def field(share, seed=0):
    """Bright squares that cover this share of a nearly black field."""
    rng = np.random.default_rng(seed)
    is_bright = (rng.random((32, 32)) < share).repeat(8, axis=0).repeat(8, axis=1)
    return (is_bright * 200 + rng.integers(3, size=is_bright.shape)).astype(np.uint8)


@pytest.mark.parametrize("convert", CONVERSIONS.values(), ids=CONVERSIONS)
@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
def test_brightness_does_not_decide_how_another_dtype_is_read(convert, wrap, monkeypatch):
    monkeypatch.setattr("mottle.tiled.maps.TILE_SIDE", 64)
    model, dark = mottle.fit([field(0.6)], 2), field(0.003)
    assert 0 < (dark > 100).mean() < 0.01
    expected = model.segment(dark).classes
    np.testing.assert_array_equal(model.segment(wrap(convert(dark))).classes, expected)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize(
    "pair",
    [
        (field(0.5) / 255, field(0.5).astype(np.float32)),
        (field(0.5), field(0.5) * np.uint16(16)),
        (field(0.5) / 255, field(0.5) * np.uint16(16)),
    ],
    ids=["floats to 1 and to 255", "8 and 12 bits", "floats and 12 bits"],
)
def test_a_range_that_can_be_read_in_two_ways_is_refused(pair, wrap, tmp_path):
    for fitted, other in pair, pair[::-1]:
        mottle.fit([fitted], 2).save(tmp_path / "a.mottle")
        with pytest.raises(MottleError, match=f"{other.dtype} values up to .* {fitted.dtype}"):
            np.asarray(mottle.load(tmp_path / "a.mottle").segment(wrap(other)).classes)


@pytest.mark.parametrize("factor", [1, 16])
def test_few_bits_in_16_agree_with_their_floats(factor):
    pixels = data.camera()[::4, ::4] * np.uint16(factor)
    for floats in pixels / 65535, pixels.astype(np.float32):
        np.testing.assert_allclose(planes(floats, [pixels]), planes(pixels), atol=0.1)
        np.testing.assert_allclose(planes(pixels, [floats]), planes(floats), atol=0.1)


def test_hot_pixels_do_not_flatten_a_narrow_range():
    pixels = np.random.default_rng(0).integers(300, 700, (200, 200)).astype(np.uint16)
    pixels[::50, ::50] = 65535
    assert np.ptp(np.percentile(planes(pixels)[0], [5, 95])) > 40
