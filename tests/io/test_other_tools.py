"""What ImageJ, QuPath, GDAL and electron microscopes say in their own ways."""

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile

import mottle
from mottle import MottleError, PixelSize, read_image

PLACE = rasterio.Affine(10, 2, 500_000, 1, -10, 4_000_000)
GREY = np.arange(64 * 64, dtype=np.uint8).reshape(64, 64)
MARKED = np.tri(64, k=-20, dtype=np.uint8)


def zeiss(text):
    entries = f"0\r\n0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = {text}\r\n".encode("latin-1")
    return {"extratags": [(34118, "B", len(entries), entries, True)]}


def imagej(**units):
    return {"imagej": True, "resolution": (2, 2), "metadata": units}


FEI = (34682, "s", 0, "[Scan]\r\nPixelWidth=2.5e-008\r\nPixelHeight=5e-008\r\n", True)


@pytest.mark.parametrize(
    ("options", "y", "x"),
    [
        ({"extratags": [FEI]}, 0.05, 0.025),
        (zeiss("2.5 nm"), 0.0025, 0.0025),
        (zeiss("1.5 µm"), 1.5, 1.5),
        (imagej(unit="um", yunit="nm"), 0.0005, 0.5),
        (imagej(unit="\\u00C5"), 0.00005, 0.00005),
    ],
)
def test_pixel_sizes_of_instruments(tmp_path, options, y, x):
    tifffile.imwrite(tmp_path / "a.tif", GREY, **options)
    assert read_image(tmp_path / "a.tif").pixel_size == PixelSize(y, x, "µm")


@pytest.mark.parametrize(("crs", "unit"), [("EPSG:32633+5773", "m"), ("EPSG:2263", "ft")])
def test_a_unit_that_is_left_to_the_crs(tmp_path, crs, unit):
    place, path = rasterio.Affine(10, 0, 500_000, 0, -10, 400_000), tmp_path / "a.tif"
    with rasterio.open(path, "w", "GTiff", 64, 64, 1, crs, place, "uint8", geotiff_version="1.1"):
        pass
    assert read_image(path).pixel_size == PixelSize(10, 10, unit)


@pytest.mark.parametrize("nodata", [float(np.finfo("f4").min), -9999.0, np.nan])
def test_tiles_left_out_of_a_sparse_file_are_nodata(tmp_path, nodata):
    path, options = tmp_path / "a.tif", {"tiled": True, "sparse_ok": True, "nodata": nodata}
    with rasterio.open(path, "w", "GTiff", 512, 512, 1, None, PLACE, "float32", **options) as file:
        file.write(GREY.astype("f4"), 1, window=((0, 64), (0, 64)))
    for image in (read_image(path), mottle.open_scene(path).load()):
        assert image.mask.sum() == image.mask[:64, :64].sum() == GREY.size


@pytest.mark.parametrize(
    ("value", "palette", "expected"),
    [
        (1, [255, 255, 255, 200, 0, 0], MARKED),
        (255, np.repeat(np.arange(256)[::-1], 3).tolist(), MARKED),
        (1, [255, 255, 255, 0, 0, 0], 1 - MARKED),
    ],
    ids=["QuPath", "ImageJ", "black and white, from an optimiser"],
)
def test_masks_whose_palette_shows_0_as_white(tmp_path, value, palette, expected):
    picture = PIL.Image.fromarray(MARKED * value)
    picture.putpalette(palette)
    picture.save(tmp_path / "mask.png")
    result = mottle.segment(GREY, mask=tmp_path / "mask.png")
    np.testing.assert_array_equal(result.image.mask, expected)


def test_imagej_s_inverting_table_changes_no_value(tmp_path):
    path = tmp_path / "mask.tif"
    tifffile.imwrite(path, MARKED * 255, imagej=True, photometric="miniswhite")
    image = read_image(path, mask=path)
    np.testing.assert_array_equal(image.pixels[..., 0], MARKED * 255)
    np.testing.assert_array_equal(image.mask, MARKED)


@pytest.mark.parametrize(
    ("name", "world"),
    [("a.png", "a.pgw"), ("a.JPG", "a.JGW"), ("a.tif", "a.tfw"), ("a.bmp", "a.wld")],
)
def test_a_world_file_places_the_outputs_where_gdal_places_the_input(tmp_path, name, world):
    PIL.Image.fromarray(GREY).save(tmp_path / name)
    (tmp_path / world).write_text("10\r\n1\r\n2\r\n-10\r\n500006\r\n3999995.5\r\n")
    saved = mottle.segment(tmp_path / name).save(tmp_path / "out", ["classes", "polygons"])
    with rasterio.open(tmp_path / name) as source, rasterio.open(saved["classes"]) as output:
        assert source.transform == output.transform == PLACE
    (tmp_path / world).write_text("10\n1\n")
    with pytest.raises(MottleError, match=f"{world}, does not hold six numbers"):
        read_image(tmp_path / name)


def test_one_fit_refuses_the_same_stains_in_another_order(tmp_path):
    paths = tmp_path / "a.ome.tif", tmp_path / "b.ome.tif"
    for path, names in zip(paths, (["DAPI", "GFP"], ["GFP", "DAPI"]), strict=True):
        metadata = {"axes": "CYX", "Channel": {"Name": names}}
        tifffile.imwrite(path, np.stack([GREY, MARKED]), metadata=metadata)
    with pytest.raises(MottleError, match="in the order GFP, DAPI"):
        mottle.fit(paths)
    assert mottle.fit([paths[0], read_image(paths[1], bands=[2, 1])], 2).n_classes == 2


@pytest.mark.parametrize("maker", ["FEI", "Zeiss"])
@pytest.mark.parametrize(("width", "rows"), [(64, 56), (128, 64)], ids=["as saved", "resized"])
def test_a_microscope_s_banner_is_masked(tmp_path, maker, width, rows):
    options = zeiss(f"2 nm\r\nDP_IMAGE_STORE\r\nStore resolution = {width} * 56")
    if maker == "FEI":
        text = f"[Image]\r\nResolutionX={width}\r\nResolutionY=56\r\n"
        options = {"extratags": [(34682, "s", 0, text, True)]}
    tifffile.imwrite(path := tmp_path / "a.tif", GREY, **options)
    for source in (path, mottle.open_scene(path)):
        classes = np.asarray(mottle.segment(source, 2).classes)
        assert classes[:rows].all()
        assert not classes[rows:].any()


def test_a_zeiss_field_width_gives_the_pixel_size(tmp_path):
    entries = "0\r\n0\r\nAP_WIDTH\r\nWidth = 32.00 µm\r\n".encode("latin-1")
    tifffile.imwrite(
        tmp_path / "a.tif", GREY, extratags=[(34118, "B", len(entries), entries, True)]
    )
    assert read_image(tmp_path / "a.tif").pixel_size == PixelSize(0.5, 0.5, "µm")


def test_a_bare_number_is_no_pixel_size():
    with pytest.raises(MottleError, match="PixelSize"):
        mottle.segment(mottle.Image(GREY, pixel_size=0.5))
