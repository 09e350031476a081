"""The sample files, each against an independent reader."""

import io
import re

import numpy as np
import PIL.Image
import PIL.ImageCms
import PIL.ImageOps
import pytest
import rasterio
from partitions import assert_same_partition

import mottle
from mottle.io.inputs import as_image

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

PAGES = {
    "gif/no_time_for_that_tiny.gif": 24,
    "tiff/multipage.tiff": 3,
    "tiff/skimage_multipage.tif": 2,
    "tiff/skimage_multipage_rgb.tif": 2,
    "webp/iss634.webp": 42,
}
EMPTY = "geotiff/all-nodata.tif"


@pytest.fixture(scope="module")
def formats(data):
    return data / "formats"


def single_pictures(formats, pattern="*/*"):
    names = (path.relative_to(formats).as_posix() for path in sorted(formats.glob(pattern)))
    return [formats / name for name in names if name not in (*PAGES, EMPTY, "seg/001.seg")]


def shown_by_pillow(path, page=1):
    with PIL.Image.open(path) as picture:
        picture.seek(page - 1)
        profile = picture.info.get("icc_profile")
        upright = PIL.ImageOps.exif_transpose(picture)
        if profile:
            srgb = PIL.ImageCms.createProfile("sRGB")
            upright = PIL.ImageCms.profileToProfile(upright, io.BytesIO(profile), srgb)
        return np.asarray(upright.convert("RGB" if upright.mode == "LAB" else "RGBA"), float)


def test_every_sample_is_segmented_and_masked_pixels_are_zero(formats):
    paths = [path for path in single_pictures(formats) if path.parent.name != "exif"]
    assert len(paths) == 117 - len(PAGES) - 1 - 8
    for path in paths:
        result = mottle.segment(path)
        valid = (
            np.ones(result.image.shape, bool) if result.image.mask is None else result.image.mask
        )
        np.testing.assert_array_equal(result.classes > 0, valid, path.name)
        np.testing.assert_array_equal(result.regions > 0, valid, path.name)


@pytest.mark.parametrize(
    "folder", ["bmp", "exif_small", "gif", "icc", "jpeg", "png", "tiff", "webp"]
)
def test_8_bit_files_have_the_colours_and_transparency_that_pillow_shows(formats, folder):
    # Pillow cannot undo premultiplied grey, and misses a 4-bit transparent key.
    beyond_pillow = {"minisblack-2c-8b-alpha.tiff", "tbbn0g04.png"}
    for path in single_pictures(formats, f"{folder}/*"):
        image = mottle.read_image(path)
        if image.pixels.dtype != np.uint8 or path.name in beyond_pillow:
            continue
        shown = shown_by_pillow(path)
        valid = shown[..., 3] > 0 if shown.shape[2] == 4 else np.ones(image.shape, bool)
        assert image.color == "srgb"
        assert valid.all() if image.mask is None else (image.mask == valid).all(), path.name
        assert np.abs(image.pixels - shown[..., :3])[valid].mean() < 0.5, path.name


def test_deep_files_keep_every_bit_that_gdal_reads(formats):
    compared = 0
    for path in single_pictures(formats, "[pt]*/*"):
        image = mottle.read_image(path)
        if image.pixels.dtype == np.uint8 or "RGBa" in path.name:
            continue
        with rasterio.open(path) as file:
            stored = np.moveaxis(file.read(), 0, 2)
        np.testing.assert_array_equal(image.pixels, stored[..., : image.pixels.shape[2]], path.name)
        compared += 1
    assert compared == 16


def test_maps_have_the_bands_mask_and_place_that_gdal_reads(formats):
    for path in [*single_pictures(formats, "geotiff/*"), formats / "domain/aerial_forest_osbs.tif"]:
        image = mottle.read_image(path)
        with rasterio.open(path) as file:
            order = (3, 2, 1) if path.name == "RGBA.uint16.tif" else None  # Stored as BGRA.
            stored, valid = np.moveaxis(file.read(order), 0, 2), file.dataset_mask() > 0
            assert image.georeference.transform == pytest.approx(file.transform[:6])
        tolerance = 2 if path.name == "goes.tif" else 0  # JPEG decoders differ.
        assert np.abs(image.pixels[valid] - stored[valid].astype(float)).mean() <= tolerance
        assert valid.all() if image.mask is None else (image.mask == valid).all(), path.name


@pytest.mark.parametrize("name", ["tbbn0g04", "tbwn0g16", "tbrn2c08", "tbbn3p08"])
def test_a_transparent_key_masks_the_background(formats, name):
    mask = mottle.read_image(formats / f"png/{name}.png").mask
    assert not mask[0, 0]
    assert mask[16, 16]


@pytest.mark.parametrize("name", PAGES)
def test_several_pages_are_named_and_can_be_picked(formats, name):
    with pytest.raises(mottle.MottleError, match=f"{PAGES[name]} pages.*--page"):
        mottle.segment(formats / name)
    with pytest.raises(mottle.MottleError, match=f"from 1 to {PAGES[name]}"):
        mottle.read_image(formats / name, page=PAGES[name] + 1)
    image = mottle.read_image(formats / name, page=PAGES[name])
    if image.pixels.dtype == np.uint8:
        assert (image.pixels == shown_by_pillow(formats / name, PAGES[name])[..., :3]).all()


def test_a_file_with_no_valid_pixel_says_so(formats):
    with pytest.raises(mottle.MottleError, match=re.escape(EMPTY) + ".*no valid pixel"):
        mottle.segment(formats / EMPTY)


def test_every_orientation_gives_the_upright_picture(formats):
    upright = mottle.read_image(formats / "exif/Portrait_1.jpg").pixels[::8, ::8].astype(int)
    for number in range(2, 9):
        image = mottle.read_image(formats / f"exif/Portrait_{number}.jpg")
        assert image.shape == (1800, 1200)
        assert np.abs(image.pixels[::8, ::8] - upright).mean() < 3


def test_ome_channels_are_bands(formats):
    image = mottle.read_image(formats / "ometiff/multi-channel.ome.tif")
    assert (image.pixels.shape, image.color) == ((167, 439, 3), "bands")


@pytest.mark.parametrize("band", range(6))
def test_each_of_six_bands_counts(formats, band):
    pixels = mottle.read_image(formats / "geotiff/L7_ETMs.tif").pixels[:128, :128]
    changed = pixels.copy()
    changed[..., band] = changed[::-1, :, band]
    first, second = (mottle.segment(each, 3, channel_axis=2) for each in (pixels, changed))
    assert np.abs(first.memberships - second.memberships).max() > 0.1


@pytest.mark.parametrize("name", ["16bit.MM.cropped.tif", "12in16bit.tif"])
def test_a_narrow_range_keeps_its_structure(formats, name):
    assert len(np.unique(mottle.segment(formats / "tiff" / name).classes)) > 1


@pytest.mark.parametrize("name", ["16bit.MM.cropped.tif", "12in16bit.tif"])
def test_a_narrow_range_gives_the_classes_of_any_other_narrow_range(formats, name):
    pixels = mottle.read_image(formats / "tiff" / name).pixels
    classes = mottle.segment(pixels, 2).classes
    assert np.unique(classes).tolist() == [1, 2]
    assert_same_partition(mottle.segment(pixels * 4 + 20_000, 2).classes, classes, 0.99)


def test_grey_and_three_equal_channels_give_the_same_partition(formats):
    grey = mottle.read_image(formats / "domain/texture_mosaic.jpg").pixels[..., 1]
    flat, stacked = mottle.segment(grey), mottle.segment(np.dstack([grey] * 3))
    assert_same_partition(flat.classes, stacked.classes)
    assert_same_partition(flat.regions, stacked.regions)


def test_no_sample_reads_when_cut_short(formats, tmp_path):
    for path in single_pictures(formats):
        content = path.read_bytes()
        for share in (0.3, 0.6):
            (tmp_path / path.name).write_bytes(content[: int(len(content) * share)])
            with pytest.raises(mottle.MottleError, match=f"{path.name}: .*(truncated|damaged)"):
                mottle.read_image(tmp_path / path.name)


def test_true_segmentations_read_as_labels(data):
    assert np.unique(mottle.read_labels(data / "formats/domain/texture_mosaic_truth.png")).size == 4
    for path in sorted((data / "aerial/truth").iterdir())[::5]:
        colors = shown_by_pillow(path)[::4, ::4, :3] @ (65536, 256, 1)
        assert_same_partition(mottle.read_labels(path)[::4, ::4], colors)


def test_the_array_of_each_transparent_sample_has_its_file_s_mask(formats):
    compared = 0
    for path in single_pictures(formats, "[pw]*/*"):
        with PIL.Image.open(path) as picture:
            array = np.array(picture) if picture.mode in ("RGBA", "LA") else None
        if array is not None and not array[..., -1].all():
            np.testing.assert_array_equal(as_image(array).mask, array[..., -1] > 0, path.name)
            compared += 1
    assert compared >= 5
