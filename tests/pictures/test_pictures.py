import io

import numpy as np
import PIL.Image
import pytest

import mottle
from mottle.core.image import Image
from mottle.core.palette import palette
from mottle.outputs.pictures.display import MASKED, detextured, display_pixels
from mottle.outputs.pictures.overlay import draw_overlay
from mottle.outputs.pictures.preview import Preview
from mottle.outputs.pictures.stages import stages_picture

RAMP = np.tile(np.linspace(0, 1, 256), (8, 1))[..., None]


def test_outlines_are_white_with_a_shadow_and_leave_the_rest_alone():
    picture, regions = np.full((4, 5, 3), 100, np.uint8), np.ones((4, 5), int)
    regions[2:, 3:] = 2
    assert draw_overlay(picture, regions)[..., 0].tolist() == [
        [100, 100, 100, 100, 100],
        [100, 100, 100, 255, 255],
        [100, 100, 255, 50, 50],
        [100, 100, 255, 50, 100],
    ]
    assert (picture == 100).all()


@pytest.mark.parametrize("tint", [0.3, 1])
def test_the_tint_mixes_in_each_class_but_0(tint):
    classes = np.arange(256)[None]
    picture = np.random.default_rng(0).integers(0, 256, (1, 256, 3), np.uint8)
    expected = np.where(classes[..., None], (1 - tint) * picture + tint * palette(), picture)
    np.testing.assert_allclose(
        draw_overlay(picture, 0 * classes, classes, tint), expected, atol=1.5
    )


def test_outlines_thicken_on_large_pictures_unless_regions_are_small():
    picture, columns = np.zeros((4, 3600, 3), np.uint8), np.tile(np.arange(3600), (4, 1))
    for size, width in [(1800, 4), (10, 1)]:
        assert np.count_nonzero(draw_overlay(picture, columns // size)[0, :size, 0]) == width


def test_an_ordinary_picture_shows_as_it_is_in_any_dtype(halves):
    for pixels in (halves, halves * np.uint16(257), halves / 255):
        np.testing.assert_array_equal(display_pixels(Image(pixels)), halves)


@pytest.mark.parametrize("color", ["srgb", "bands"])
@pytest.mark.parametrize(
    "pixels", [(291 + 400 * RAMP).astype(np.uint16), (30 * RAMP).astype(np.uint8), RAMP * 1e6 - 5e5]
)
def test_narrow_measurements_are_stretched(pixels, color):
    np.testing.assert_allclose(
        display_pixels(Image(pixels, color=color)), 255 * RAMP.repeat(3, 2), atol=12
    )


@pytest.mark.parametrize("count", [2, 3, 4, 7])
def test_every_band_shows(count):
    for band in range(count):
        pixels = RAMP * (np.arange(count) == band)
        assert np.ptp(display_pixels(Image(pixels, color="bands"))) >= 85


def test_bands_named_for_colours_show_in_them():
    image = Image(RAMP * [0, 0, 1, 0], color="bands", band_names=("Blue", "Green", "Red", "NIR"))
    assert display_pixels(image)[0, -1].tolist() == [255, 0, 0]


def test_masked_values_change_nothing():
    mask = RAMP[..., 0] > 0.3
    first, second = (
        display_pixels(Image(np.where(mask[..., None], RAMP, fill), mask, "bands"))
        for fill in (np.nan, -1e300)
    )
    np.testing.assert_array_equal(first, second)
    assert (first[~mask] == MASKED).all()


def test_detextured_colours_resemble_the_picture_however_the_embedding_is_turned(halves):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    shown = detextured((halves @ turn * 9).astype(np.float32), halves, None)
    assert (shown[:, :32].argmax(axis=2) == 0).all()
    assert (shown[:, 32:].argmax(axis=2) == 2).all()


@pytest.mark.parametrize("method", ["refined", "paper"])
@pytest.mark.parametrize(
    "kind", ["colour", "16-bit grey", "six bands", "masked", "one pixel", "row"]
)
def test_every_picture_of_every_kind_of_image(halves, method, kind):
    pixels, options = {
        "colour": (halves, {}),
        "16-bit grey": (halves[..., 0] + np.uint16(300), {}),
        "six bands": (np.dstack([halves, halves]), {"channel_axis": 2}),
        "masked": (halves, {"mask": np.tri(64, dtype=bool)}),
        "one pixel": (halves[:1, :1], {}),
        "row": (halves[:1], {}),
    }[kind]
    result = mottle.segment(pixels, method=method, **options)
    overlay = result.overlay(tint=0.2)
    assert (overlay.shape, overlay.dtype) == ((*pixels.shape[:2], 3), np.uint8)
    assert (overlay == 255).all(axis=2).any() == (len(np.unique(result.regions)) > 1)
    for figure in (stages_picture(result), PIL.Image.open(io.BytesIO(result._repr_png_()))):
        assert (np.asarray(figure) == palette()[1]).all(axis=2).any() or kind == "row"


def test_a_point_has_one_colour_in_the_coarse_and_the_fine_embedding(halves):
    preview = Preview(mottle.segment(halves, 2, method="paper"), 64, 64)
    mirrored = preview.colored(preview._embedding[:, ::-1])
    np.testing.assert_allclose(mirrored[:, ::-1], preview.detextured, atol=1)


def test_plot_has_four_panels_and_keeps_names_as_text(halves):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    names = ["_red", r"$\nothing$"]
    figure = mottle.fit(halves, 2).rename(names).segment(halves, n_regions=2).plot()
    figure.canvas.draw()
    titles = [axis.get_title() for axis in figure.axes]
    assert titles == ["2 regions", "2 classes", "Detextured image", "Confidence"]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == names
    pyplot.close(figure)


def test_repr_is_short_and_computes_nothing(halves):
    result = mottle.segment(halves, 2, n_regions=1)
    assert repr(result) == "<Result 64 × 64, 2 classes>"
    assert result.regions.max() == 1
    assert repr(result) == "<Result 64 × 64, 2 classes, 1 region>"


def test_bad_arguments_are_named(halves):
    result = mottle.segment(halves, 2)
    with pytest.raises(mottle.MottleError, match="regions"):
        result.overlay(np.ones((3, 3), int))
    with pytest.raises(mottle.MottleError, match="tint"):
        result.overlay(tint=2)
