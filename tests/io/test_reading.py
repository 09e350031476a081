"""Files as cameras, microscopes and GIS tools write them, made here."""

import struct
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageFile
import pytest
import rasterio
import tifffile
from rasterio.control import GroundControlPoint

import mottle
from mottle import PixelSize, read_image
from mottle.core.pixels import white

PLACE = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)


@pytest.fixture
def stack():
    return np.random.default_rng(0).integers(1, 4000, (2, 5, 3, 20, 24), np.uint16)  # TZCYX


def write_map(path, bands, **options):
    count, height, width = bands.shape
    options = {"crs": "EPSG:32633", "transform": PLACE, **options}
    return rasterio.open(path, "w", "GTiff", width, height, count, dtype=bands.dtype, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"ome": True},
        {"ome": True, "compression": "lzw"},
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"imagej": True, "byteorder": ">", "compression": "zlib"},
        {"compression": "zstd", "tile": (16, 16)},
    ],
)
def test_a_page_of_a_hyperstack_has_all_its_channels(tmp_path, stack, options):
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, stack, photometric="minisblack", metadata={"axes": "TZCYX"}, **options)
    with pytest.raises(mottle.MottleError, match="10 pages"):
        read_image(path)
    image = read_image(path, page=8)
    np.testing.assert_array_equal(image.pixels, np.moveaxis(stack[1, 2], 0, 2))
    assert image.color == "bands"


def test_plain_pages_can_be_taken_as_bands(tmp_path, stack):
    tifffile.imwrite(tmp_path / "a.tif", stack[0, :, 0], metadata=None)
    image = read_image(tmp_path / "a.tif", page="all", bands=[5, 1])
    np.testing.assert_array_equal(image.pixels, np.dstack(stack[0, [4, 0], 0]))
    assert image.band_names == ("band 5", "band 1")


@pytest.mark.parametrize("shape", [(20, 24, 1), (1, 20, 24), (1, 1, 20, 24, 3)])
def test_axes_of_length_one_are_not_pages(tmp_path, shape):
    values = np.arange(np.prod(shape), dtype=np.uint16).reshape(shape)
    tifffile.imwrite(tmp_path / "a.tif", values)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, values.reshape(20, 24, -1))


def test_a_stack_cut_off_after_its_first_page_is_not_one_page(tmp_path, stack):
    path = tmp_path / "a.tif"
    with tifffile.TiffWriter(path) as file:
        for page in stack[0, :, 0]:
            file.write(page, metadata=None)
    with tifffile.TiffFile(path) as file:
        second = file.pages[1].offset
    path.write_bytes(path.read_bytes()[:second])
    with pytest.raises(mottle.MottleError, match="truncated"):
        read_image(path)


def test_a_slides_side_pictures_are_not_pages(tmp_path, halves):
    with tifffile.TiffWriter(tmp_path / "a.svs") as file:
        head = "Aperio Image Library v12\n"
        file.write(halves, tile=(32, 32), description=head + "64x64|MPP = 0.4990", metadata=None)
        file.write(halves[::4, ::4], description=head + "64x64 -> 16x16", metadata=None)
        file.write(halves[:8], description=head + "label 64x8", subfiletype=1, metadata=None)
    image = read_image(tmp_path / "a.svs")
    np.testing.assert_array_equal(image.pixels, halves)
    assert image.pixel_size == PixelSize(0.499, 0.499, "µm")


def test_a_cameras_preview_frame_is_not_a_page(tmp_path, halves):
    picture = PIL.Image.fromarray(halves)
    picture.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[picture.reduce(2)])
    assert read_image(tmp_path / "a.jpg").shape == (64, 64)


def test_a_file_is_read_by_its_content_not_its_name(tmp_path, halves):
    PIL.Image.fromarray(halves).save(tmp_path / "a.tif", "PNG")
    PIL.Image.fromarray(halves).save(tmp_path / "a.png", "TIFF")
    for name in ("a.tif", "a.png"):
        np.testing.assert_array_equal(read_image(tmp_path / name).pixels, halves)


def test_imagejs_display_table_does_not_replace_measurements(tmp_path, halves):
    table = np.random.default_rng(0).integers(0, 65536, (3, 256), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", halves[..., 0], imagej=True, colormap=table)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, halves[..., :1])


@pytest.mark.parametrize("bits", [2, 4, 12])
def test_white_is_zero_at_any_depth(tmp_path, bits):
    values = (np.arange(64).reshape(8, 8) % 2**bits).astype(np.uint8 if bits < 8 else np.uint16)
    for name in ("miniswhite", "minisblack"):
        stored = 2**bits - 1 - values if name == "miniswhite" else values
        with write_map(
            tmp_path / f"{name}.tif", stored[None], nbits=bits, photometric=name
        ) as file:
            file.write(stored, 1)
    first, second = (read_image(path).pixels for path in tmp_path.glob("*.tif"))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "P"])
def test_tiff_colour_spaces_give_the_colours_shown(tmp_path, halves, mode):
    picture = PIL.Image.fromarray(halves).convert(mode)
    picture.save(tmp_path / "a.tif")
    shown = np.asarray(picture.convert("RGB"), int)
    assert np.abs(read_image(tmp_path / "a.tif").pixels - shown).max() <= 2


@pytest.mark.parametrize(
    "stored",
    [
        np.array([136, 80, 67], np.uint8),
        np.array([34891, 20503, 17204], np.uint16),
        np.array([17445, 20503, 17204], np.int16),
        np.array([53.24, 80.09, 67.2], np.float32),
    ],
)
def test_lab_is_decoded_at_every_depth(tmp_path, stored):
    tifffile.imwrite(tmp_path / "a.tif", np.tile(stored, (5, 5, 1)), photometric="cielab")
    pixels = read_image(tmp_path / "a.tif").pixels
    assert pixels[0, 0] / white(pixels.dtype) == pytest.approx([1, 0, 0], abs=0.06)


def test_a_profile_is_applied_at_16_bits(tmp_path, halves):
    deep, srgb, wide = halves * np.uint16(257), *map(imagecodecs.cms_profile, ("srgb", "adobergb"))
    stored = imagecodecs.cms_transform(deep, srgb, wide, colorspace="rgb", outcolorspace="rgb")
    tifffile.imwrite(tmp_path / "a.tif", stored, iccprofile=wide)
    assert np.abs(stored - deep.astype(int)).mean() > 1000
    assert np.abs(read_image(tmp_path / "a.tif").pixels - deep.astype(int)).mean() < 50


def test_premultiplied_colours_are_restored(tmp_path, halves):
    alpha = np.linspace(0, 1, 64)[:, None, None].repeat(64, axis=1)
    stored = np.rint(np.dstack([halves * alpha, 255 * alpha]) * 257).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", extrasamples=["assocalpha"])
    image = read_image(tmp_path / "a.tif")
    assert not image.mask[0].any()
    assert np.abs(image.pixels[1:] / 257 - halves[1:]).max() < 0.5


def test_a_band_marked_as_alpha_can_be_asked_for_as_a_band(tmp_path, halves):
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([halves, np.tri(64, dtype=np.uint8)]))
    image = read_image(tmp_path / "a.tif", bands=[1, 2, 3, 4])
    assert (image.pixels.shape[2], image.color, image.mask) == (4, "bands", None)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"resolution": (20_000, 40_000), "resolutionunit": "centimeter"}, (0.25, 0.5)),
        ({"resolution": (50_800, 50_800), "resolutionunit": "inch"}, (0.5, 0.5)),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um"}}, (0.5, 0.5)),
        ({"imagej": True, "resolution": (0.5, 0.5), "metadata": {"unit": "nm"}}, (0.002, 0.002)),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25}}, (0.25, 0.5)),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({"resolution": (28.35, 28.35), "resolutionunit": "centimeter"}, None),
        ({}, None),
    ],
)
def test_pixel_size_is_read_but_a_print_density_is_not(tmp_path, halves, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", halves, **options)
    assert read_image(tmp_path / "a.tif").pixel_size == (expected and PixelSize(*expected, "µm"))


def test_a_crop_keeps_its_place_and_its_part_of_the_mask(tmp_path, stack):
    with write_map(tmp_path / "a.tif", stack[0, 0]) as file:
        file.write(stack[0, 0])
    mask = np.tri(20, 24, dtype=bool)
    image = read_image(tmp_path / "a.tif", crop=(2, 3, -4, None), mask=mask, bands=[2])
    np.testing.assert_array_equal(image.pixels[..., 0], stack[0, 0, 1, 2:-4, 3:])
    np.testing.assert_array_equal(image.mask, mask[2:-4, 3:])
    assert image.georeference.transform == (10, 0, 500_030, 0, -10, 3_999_980)


@pytest.mark.parametrize("kind", ["points for pixels", "control points", "degrees", "feet"])
def test_other_georeferences_survive_a_round_trip(tmp_path, stack, kind):
    corners = [(0, 0), (0, 24), (20, 0), (20, 24)]
    points = [GroundControlPoint(row, column, *(PLACE * (column, row))) for row, column in corners]
    options = {
        "control points": {"transform": None, "gcps": points},
        "degrees": {"crs": "EPSG:4326", "transform": rasterio.Affine(0.1, 0, 5, 0, -0.1, 50)},
        "feet": {"crs": "EPSG:2263"},
    }.get(kind, {})
    with write_map(tmp_path / "a.tif", stack[0, 0], **options) as file:
        file.write(stack[0, 0])
        file.update_tags(AREA_OR_POINT="Point" if kind == "points for pixels" else "Area")
    image = read_image(tmp_path / "a.tif")
    assert image.pixel_size.unit == {"degrees": "degree", "feet": "ft"}.get(kind, "m")
    mottle.write_labels(tmp_path / "b.tif", np.ones(image.shape, int), like=image)
    with rasterio.open(tmp_path / "a.tif") as before, rasterio.open(tmp_path / "b.tif") as after:
        assert (after.crs, after.transform, after.gcps[1]) == (
            before.crs,
            before.transform,
            before.gcps[1],
        )
        places = [[(p.row, p.col, p.x, p.y) for p in each.gcps[0]] for each in (before, after)]
    assert places[0] == places[1]


@pytest.mark.parametrize("style", ["bits", "zero and one", "jpeg", "transparent sheet", "palette"])
def test_mask_files_as_editors_save_them(tmp_path, halves, style):
    valid = np.hypot(*np.ogrid[-32:32, -32:32]) < 20
    full = valid * np.uint8(255)
    picture = {
        "bits": PIL.Image.fromarray(valid),
        "zero and one": PIL.Image.fromarray(valid.astype(np.uint8)),
        "jpeg": PIL.Image.fromarray(full),
        "transparent sheet": PIL.Image.fromarray(np.dstack([0 * halves, full])),
        "palette": PIL.Image.fromarray(np.dstack([full, 0 * full, 0 * full])).quantize(2),
    }[style]
    path = tmp_path / ("mask.jpg" if style == "jpeg" else "mask.png")
    picture.save(path)
    np.testing.assert_array_equal(mottle.segment(halves, mask=path).classes > 0, valid)


@pytest.mark.parametrize("side", [12_800, 100_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), np.uint8), metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(side)
    tracemalloc.start()
    try:
        for name in ("a.png", "a.tif"):
            with pytest.raises(mottle.MottleError, match="size limit of 160,000,000"):
                read_image(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("missing.png", {}, "No such file"),
        ("", {}, "Is a directory"),
        ("empty.png", {}, "not a PNG"),
        ("a.avif", {}, "not a PNG"),
        ("a.png", {"page": 0}, "page must be"),
        ("a.png", {"bands": [0]}, "from 1 to 3"),
        ("a.png", {"bands": 2}, "list of numbers"),
        ("a.png", {"crop": (0, 0, 65, 10)}, "outside the image"),
        ("a.png", {"crop": (-70, 0, 10, 10)}, "outside the image"),
        ("a.png", {"crop": (5, 5, 5, 10)}, "empty"),
        ("a.png", {"crop": (1, 2)}, "top, left, bottom, right"),
    ],
)
def test_an_unusable_file_or_option_gets_one_line(tmp_path, halves, name, options, message):
    PIL.Image.fromarray(halves).save(tmp_path / "a.png")
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(halves))
    (tmp_path / "empty.png").touch()
    with pytest.raises(mottle.MottleError, match=message) as caught:
        read_image(tmp_path / name, **options)
    assert str(caught.value).startswith(str(tmp_path / name))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("suffix", ["jpg", "gif", "bmp"])
def test_a_truncated_file_is_refused_even_if_pillow_was_told_to_be_lenient(
    tmp_path, halves, monkeypatch, suffix
):
    path = tmp_path / f"a.{suffix}"
    PIL.Image.fromarray(halves).save(path, quality=98)
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert read_image(path).shape == (64, 64)
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(mottle.MottleError, match="truncated"):
        read_image(path)
    assert PIL.ImageFile.LOAD_TRUNCATED_IMAGES


def test_an_srgb_profile_changes_no_value(tmp_path, halves):
    deep = halves * np.uint16(200)
    tifffile.imwrite(tmp_path / "a.tif", deep, iccprofile=imagecodecs.cms_profile("srgb"))
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").pixels, deep)


@pytest.mark.parametrize(("share", "progressive"), [(0.3, False), (0.9, False), (0.3, True)])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_jpeg_cut_short_before_its_end_marker_is_refused(tmp_path, share, progressive, mode):
    pixels = np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)
    pixels[-40:] = 128
    PIL.Image.fromarray(pixels).convert(mode).save(
        path := tmp_path / "a.jpg", progressive=progressive
    )
    assert (read_image(path).pixels[-1] == 128).all()
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)] + b"\xff\xd9")
    with pytest.raises(mottle.MottleError, match="truncated"):
        read_image(path)


@pytest.mark.parametrize("layout", [{"tile": (16, 16)}, {"rowsperstrip": 8}])
def test_a_tiff_with_too_few_tiles_for_its_header_is_refused(tmp_path, halves, layout):
    tifffile.imwrite(
        path := tmp_path / "a.tif", halves, compression="zlib", metadata=None, **layout
    )
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].tags["ImageLength"].overwrite(128)
    for read in (read_image, mottle.open_scene):
        with pytest.raises(mottle.MottleError, match="too few"):
            read(path)
