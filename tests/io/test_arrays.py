"""Arrays, masked arrays and PIL images, in every form that users have them."""

import numpy as np
import PIL.Image
import pytest
from partitions import assert_same_partition
from skimage import data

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


@pytest.mark.parametrize("repeat", [1, 2])
@pytest.mark.parametrize("gain", [0.5, 1, 1.6])
def test_a_measured_fourth_channel_is_a_band_unless_it_is_said_to_be_alpha(gain, repeat):
    measured = ((data.camera()[::2, ::2] - 40.0) * gain).clip(0, 255).astype(np.uint8)
    stack = np.dstack([data.astronaut()[::2, ::2], measured]).repeat(repeat, axis=1)
    bands, rgba = as_image(stack), as_image(stack, color="srgb")
    assert (bands.color, bands.pixels.shape[2], bands.mask) == ("bands", 4, None)
    np.testing.assert_array_equal(rgba.pixels, stack[..., :3])
    np.testing.assert_array_equal(rgba.mask, stack[..., 3] > 0)


@pytest.mark.parametrize("edge", [0.01, 1, 6, 30])
@pytest.mark.parametrize("channels", [1, 3])
def test_the_array_of_a_transparent_png_gives_what_the_file_gives(tmp_path, halves, edge, channels):
    opacity = ((29 - np.hypot(*np.ogrid[-32:32, -32:32])) / edge).clip(0, 1)
    stack = np.dstack([halves[..., :channels], np.rint(255 * opacity).astype(np.uint8)])
    PIL.Image.fromarray(stack).save(tmp_path / "a.png")
    expected = mottle.segment(tmp_path / "a.png", 2).classes
    assert not expected[0, 0]
    np.testing.assert_array_equal(mottle.segment(stack, 2).classes, expected)
    assert as_image(stack, color="bands").pixels.shape[2] == channels + 1


@pytest.mark.parametrize("kind", ["bfloat16", "float16", "float32", "uint8", "bool"])
def test_a_tensor_of_any_dtype_or_gradient(halves, kind):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(halves // 100 * 100).permute(2, 0, 1).to(getattr(torch, kind))
    tensor.requires_grad_(tensor.is_floating_point())
    mask = torch.ones(64, 64, requires_grad=True).tril(40)
    result = mottle.segment(tensor, 2, channel_axis=0, mask=mask)
    assert_same_partition(result.classes, np.tri(64, k=40) * (1 + np.arange(64) // 32))


def test_a_numpy_file_is_read_as_its_array(tmp_path, halves):
    np.save(tmp_path / "a.npy", halves)
    np.save(tmp_path / "cube.npy", cube := np.moveaxis(np.dstack([halves, halves]), 2, 0))
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    assert (mottle.read_image(tmp_path / "a.npy").pixels == halves).all()
    with pytest.raises(mottle.MottleError, match="channel_axis"):
        mottle.segment(tmp_path / "cube.npy")
    for image in (
        mottle.segment(tmp_path / "cube.npy", channel_axis=0).image,
        mottle.open_scene(tmp_path / "cube.npy", channel_axis=0).load(),
    ):
        np.testing.assert_array_equal(image.pixels, np.moveaxis(cube, 0, 2))
    with pytest.raises(mottle.MottleError, match="objects"):
        mottle.read_image(tmp_path / "objects.npy")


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
