"""Arrays, masked arrays and PIL images, in every form that users have them."""

import numpy as np
import PIL.Image
import pytest
from partitions import assert_same_partition

import mottle
from mottle.io.inputs import as_image

FORMS = {
    "float64 in 0..1": lambda a: a / 255,
    "float32 in 0..255": lambda a: a.astype(np.float32),
    "long double": lambda a: a.astype(np.longdouble) / 255,
    "uint16": lambda a: a.astype(np.uint16) * 257,
    "big-endian": lambda a: (a.astype(np.uint16) * 257).astype(">u2"),
    "int64": lambda a: a.astype(np.int64),
    "lists": lambda a: a.tolist(),
    "Fortran order": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "opaque RGBA": lambda a: np.dstack([a, np.full(a.shape[:2], 255, np.uint8)]),
    "masked array with nothing masked": np.ma.array,
    "PIL": PIL.Image.fromarray,
    "Image": mottle.Image,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_an_array_does_not_change_the_partition(halves, form):
    expected, result = mottle.segment(halves, 3), mottle.segment(FORMS[form](halves), 3)
    np.testing.assert_array_equal(result.classes, expected.classes)
    np.testing.assert_array_equal(result.regions, expected.regions)


@pytest.mark.parametrize("dtype", ["?", "i1", ">i2", "u4", "u8", "f2", ">f4"])
def test_every_real_dtype_is_segmented(dtype):
    image = np.zeros((32, 32), dtype)
    image[:, 16:] = 100
    classes = mottle.segment(image, 2).classes
    assert classes[16, 8] != classes[16, 24]


@pytest.mark.parametrize("axis", [0, 1, 2, -1, -3])
def test_channel_axis_says_where_the_bands_are(axis):
    bands = np.arange(4 * 5 * 6).reshape(4, 5, 6)
    image = as_image(np.moveaxis(bands, 2, axis), channel_axis=axis)
    np.testing.assert_array_equal(image.pixels, bands)
    assert image.color == "bands"


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((20, 64, 64), "auto"),
        ((3, 64, 64), "auto"),
        ((2, 8, 8, 3), "auto"),
        ((8, 8, 3), None),
        ((8, 8), 0),
        ((8, 8, 3), 3),
        ((8, 8, 3), "last"),
    ],
)
def test_an_unclear_shape_names_channel_axis(shape, axis):
    with pytest.raises(mottle.MottleError, match="channel_axis"):
        mottle.segment(np.zeros(shape), channel_axis=axis)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (None, {}, "not NoneType"),
        (np.zeros((0, 5)), {}, "none empty"),
        (np.zeros((5, 5), complex), {}, "real numbers"),
        ([[1, 2], [3]], {}, "same length"),
        (np.full((5, 5), np.nan), {}, "no valid pixel"),
        (np.zeros((5, 5)), {"mask": np.zeros((5, 5), bool)}, "no valid pixel"),
        (np.zeros((5, 5)), {"mask": np.ones((5, 6), bool)}, "mask has shape"),
        (np.zeros((5, 5, 6)), {"channel_axis": 2, "color": "srgb"}, "6 bands"),
        (np.broadcast_to(0.0, (100_000, 100_000)), {}, "size limit"),
    ],
)
def test_unusable_input_names_the_cause(source, options, message):
    with pytest.raises(mottle.MottleError, match=message):
        as_image(source, **options)


def test_a_fourth_channel_is_a_band_unless_it_is_said_to_be_alpha(halves):
    fourth = np.zeros((64, 64), np.uint8)
    fourth[:32] = 255
    stack = np.dstack([halves, fourth])
    bands, rgba = as_image(stack), as_image(stack, color="srgb")
    assert (bands.color, bands.pixels.shape[2], bands.mask) == ("bands", 4, None)
    np.testing.assert_array_equal(rgba.pixels, halves)
    np.testing.assert_array_equal(rgba.mask, fourth > 0)


@pytest.mark.parametrize("wrap", [np.asarray, mottle.Image])
def test_editing_the_input_afterwards_changes_nothing(halves, wrap):
    mask = np.tri(64, dtype=bool)
    expected = mottle.segment(halves, 2, mask=mask)
    expected_overlay = expected.overlay()
    result = mottle.segment(wrap(halves), 2, mask=mask)
    halves[:], mask[:] = 0, True
    np.testing.assert_array_equal(result.regions, expected.regions)
    np.testing.assert_array_equal(result.overlay(), expected_overlay)


@pytest.mark.parametrize("method", ["refined", "paper"])
def test_every_way_of_masking_gives_the_same_result(halves, method, tmp_path):
    ring = abs(np.hypot(*np.ogrid[-31.5:32, -31.5:32]) - 20) < 9
    outside = np.broadcast_to(~ring[..., None], halves.shape)
    noise = np.random.default_rng(0).integers(0, 256, halves.shape, np.uint8)
    one_band_infinite = halves / 255
    one_band_infinite[~ring, 1] = np.inf
    PIL.Image.fromarray(ring).save(tmp_path / "mask.png")
    ways = [
        (np.where(outside, noise, halves), ring.astype(int)),
        (halves, tmp_path / "mask.png"),
        (np.ma.array(halves, mask=outside), None),
        (np.where(outside, np.nan, halves / 255), None),
        (one_band_infinite, None),
        (PIL.Image.fromarray(np.dstack([halves, ring * np.uint8(255)])), None),
    ]
    expected = mottle.segment(halves, 2, mask=ring, method=method)
    np.testing.assert_array_equal(expected.classes > 0, ring)
    for image, mask in ways:
        result = mottle.segment(image, 2, mask=mask, method=method)
        for name in ("classes", "regions", "memberships", "embedding"):
            np.testing.assert_array_equal(getattr(result, name), getattr(expected, name))


def test_a_ring_mask_adds_no_class_along_its_edge(halves):
    ring = abs(np.hypot(*np.ogrid[-31.5:32, -31.5:32]) - 20) < 9
    sides = np.where(np.arange(64) < 32, 1, 2) * ring
    assert_same_partition(mottle.segment(halves, mask=ring).classes, sides, 0.99)


def test_a_few_hot_pixels_do_not_flatten_a_narrow_range():
    rng = np.random.default_rng(0)
    sides = np.tile(np.arange(96) >= 48, (96, 1))
    image = (300 + 40 * sides + rng.normal(0, 3, sides.shape)).astype(np.uint16)
    image.flat[rng.choice(image.size, 6)] = 65535
    assert_same_partition(mottle.segment(image, 2).classes, sides, 0.97)


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "P", "PA", "RGBA", "CMYK", "YCbCr", "HSV", "I", "F"]
)
def test_a_pil_image_is_read_as_the_colours_that_it_shows(halves, mode):
    picture = PIL.Image.fromarray(halves).convert(mode)
    pixels = as_image(picture).pixels
    assert np.abs(pixels - np.asarray(picture.convert("RGB"), float)).max() <= 1
