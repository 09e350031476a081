"""The kinds of layer that can be painted on."""

import numpy as np
import PIL.Image
import pytest
import tifffile

import mottle
from mottle.cli import run

pytest.importorskip("napari")


@pytest.mark.parametrize(
    ("arrange", "options", "channels"),
    [
        (lambda rgb: rgb[..., 0] // 2 + rgb[..., 1] // 4, {}, "Grey"),
        (lambda rgb: rgb, {}, "Colour"),
        (lambda rgb: rgb * np.uint16(9), {"channel_axis": 2}, "3 layers"),
        (lambda rgb: rgb.transpose(2, 0, 1), {}, "3 channels, along axis 0"),
        (lambda rgb: np.dstack([rgb, rgb[..., :2]]), {}, "5 channels, along axis 2"),
    ],
    ids=["grey", "rgb", "layers", "channels first", "channels last"],
)
def test_channels(start, stripes, arrange, options, channels):
    user, pixels = start(), arrange(stripes)
    user.add(pixels, **options)
    user.pick(user.panel.image.channels, channels)
    user.paint_stripes(3, 1, 2)
    first = (
        (slice(None),) * (axis or 0) + (0,)
        if (axis := user.studio.canvas.channels.axis) in (0, 2)
        else ...
    )
    marks, classes = user.strokes.data[first], user.shown()[first]
    assert classes[60, 30::60].tolist() == [3, 1, 2]
    kind = {"Grey": {}, "Colour": {}}.get(
        channels, {"color": "bands", "channel_axis": 2 if axis is None else axis}
    )
    np.testing.assert_array_equal(classes, mottle.segment(pixels, strokes=marks, **kind).classes)


def test_slices_share_one_model(start, stripes):
    user = start()
    user.add(np.stack([stripes, stripes[:, ::-1], np.roll(stripes, 60, axis=1)]), scale=(5, 1, 1))
    user.viewer.dims.set_current_step(0, 0)
    user.paint_stripes(1, 2)
    user.viewer.dims.set_current_step(0, 1)
    user.paint_stripes(3)
    assert user.across() == [3, 2, 1]
    assert user.strokes.data.max(axis=(1, 2)).tolist() == [2, 3, 0]
    user.viewer.dims.set_current_step(0, 2)
    assert user.across() == [3, 1, 2]
    assert user.viewer.layers["Classes"].get_value((10, 60, 30), world=True) == 3


def test_layers_lie_on_the_image_wherever_it_is_moved(start, stripes):
    user = start()
    image = user.add(stripes, scale=(0.5, 0.25), translate=(100, -40), units="um")
    user.paint_stripes(1, 2, 3)
    user.click(user.panel.image.segment)
    user.click(user.panel.image.shown["Doubt"])
    assert user.studio.found.model.pixel_size == mottle.PixelSize(0.5, 0.25, "µm")
    for change in ({}, {"translate": (7, 9)}, {"scale": (2, 2)}, {"rotate": 30}):
        for name, value in change.items():
            setattr(image, name, value)
        assert user.across() == [1, 2, 3]
        assert len(user.viewer.layers) == 5
        for layer in user.viewer.layers:
            np.testing.assert_allclose(layer.data_to_world((11, 17)), image.data_to_world((11, 17)))


def test_a_file_that_napari_opened_is_read_as_the_command_reads_it(start, stripes):
    user, opacity = start(), np.full((120, 180), 255, np.uint8)
    opacity[:10] = 0
    PIL.Image.fromarray(np.dstack([stripes, opacity])).save("clear.png")
    user.viewer.open("clear.png", plugin="napari")
    user.settle()
    user.paint_stripes(1, 2, 3)
    expected = mottle.segment("clear.png", strokes=user.strokes.data).classes
    assert not expected[:10].any()
    np.testing.assert_array_equal(user.shown(), expected)


def test_a_file_that_cannot_be_read_is_a_plain_error(start, tmp_path, stripes):
    user = start()
    (tmp_path / "bad.png").write_bytes(b"\x89PNG and no more")
    PIL.Image.fromarray(stripes).save("good.png")
    user.click(user.panel.image.open, "bad.png", "good.png")
    [error] = user.errors()
    assert error.startswith("Mottle: bad.png: ")
    assert user.panel.image.images.currentText() == "good.png"


def test_a_huge_pyramid_is_read_only_where_it_is_looked_at(start, stripes):
    import dask.array as da

    read = set()

    def level(step):
        def block(block_id):
            read.add((step, *block_id[:2]))
            rows, columns = ((np.arange(1024) + 1024 * at) * step for at in block_id[:2])
            return stripes[np.ix_(rows % 120, columns % 180)]

        chunks = *[(1024,) * (64 // step)] * 2, (3,)
        return da.map_blocks(block, chunks=chunks, meta=np.empty((0, 0, 0), np.uint8))

    user, (row, column) = start(), (30_000, 180 * 200)
    user.add([level(step) for step in (1, 4, 16, 64)], multiscale=True, rgb=True)
    user.look_at(row, column, zoom=1.5)
    for number, offset in (1, 30), (2, 90), (3, -30):
        user.paint(number, (row - 30, column + offset), (row + 30, column + offset))
    for away in (0, 180 * 100):
        user.look_at(row, column + away, zoom=1.5)
        classes = user.viewer.layers["Classes"]
        points = [(row + 100, column + away + offset) for offset in (-150, -90, 150)]
        assert [classes.get_value(point, world=True) for point in points] == [1, 2, 3]
    assert not user.strokes.data.any()
    user.look_at(row, column, zoom=1.5)
    assert user.strokes.get_value((row, column + 90), world=True) == 2
    assert sum(step == 1 for step, *_ in read) < 64 * 64 / 50


def test_a_slide_has_the_commands_classes(start, stripes):
    pixels = np.tile(stripes.repeat(4, axis=1), (36, 6, 1))
    with tifffile.TiffWriter("slide.tif") as file:
        size = {"resolution": (20_000, 20_000), "resolutionunit": "centimeter"}
        file.write(pixels, tile=(256, 256), subifds=1, **size)
        file.write(pixels[::4, ::4], tile=(256, 256), subfiletype=1)
    user = start("slide.tif")
    user.look_at(1400, 1800, zoom=0.4)
    for number, column in (1, 1560), (2, 1800), (3, 2040):
        user.paint(number, (1200, column), (1600, column))
    assert "1/2 of full resolution" in user.panel.image.place.text()
    user.look_at(2000, 2500, zoom=1)
    user.click(user.panel.files.apply, ".", "out")
    whole = mottle.read_labels("out/slide.classes.tif")
    assert whole.shape == (2160, 2160)
    np.testing.assert_array_equal(user.shown(), whole[user.studio.canvas.window])
    assert user.viewer.layers["Classes"].get_value((1000, 2520 / 2), world=True) == 2
    user.click(user.panel.files.save_strokes, ".")
    again = "segment slide.tif --strokes slide.strokes.tif --downsample 2 --only --save classes"
    assert run([*again.split(), "-o", "again"]) == 0
    assert np.mean(mottle.read_labels("again/slide.classes.tif") == whole) > 0.99


def test_turning_to_an_image_that_was_never_drawn_does_not_crash_opengl(start, stripes):
    PIL.Image.fromarray(stripes).save("a.png")
    tifffile.imwrite("b.tif", stripes[..., 0].astype(np.float32))
    user = start("a.png", "b.tif")
    user.click(user.panel.image.segment)
    user.window.repaint()
    user.choose("b.tif")
    assert len(user.errors()) == 1
    user.click(user.panel.image.segment)
    np.testing.assert_array_equal(user.shown(), mottle.segment("b.tif").classes)
