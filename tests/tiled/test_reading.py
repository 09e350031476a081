import json

import numpy as np
import pytest
import tifffile
import zarr
from tiled.scenes import patches

import mottle
from mottle import MottleError
from mottle.core.image import PixelSize
from mottle.core.windows import split

IMAGE = patches(400, 560)


def in_pieces(scene, side=150):
    rows, columns = (split(slice(0, length), side) for length in scene.shape)
    return scene.gather([scene.read_runs(rows, columns)]).compute()[0]


def assert_same_image(found, expected):
    valid = [
        np.ones(each.shape, bool) if each.mask is None else each.mask for each in (found, expected)
    ]
    np.testing.assert_array_equal(*valid)
    np.testing.assert_array_equal(found.pixels[valid[0]], expected.pixels[valid[0]])
    for name in ("color", "pixel_size", "georeference", "band_names", "name", "origin"):
        assert getattr(found, name) == getattr(expected, name)


def test_every_sample_tiff_reads_in_pieces_as_it_does_whole(data):
    compared = 0
    for path in sorted((data / "formats").rglob("*.tif*")):
        if path.name != "all-nodata.tif":
            expected = mottle.read_image(path, page=1)
            side = max(expected.shape) // 3 + 1
            assert_same_image(in_pieces(mottle.open_scene(path, page=1), side), expected)
            compared += 1
    assert compared >= 39


@pytest.mark.parametrize("orientation", range(1, 9))
def test_options_and_orientation_act_as_in_memory(orientation, tmp_path):
    path, tags = tmp_path / "a.tif", [(274, "H", 1, orientation)]
    tifffile.imwrite(path, IMAGE, tile=(64, 96), compression="lzw", extratags=tags)
    mask = np.indices(mottle.read_image(path).shape).sum(axis=0) % 7 > 0
    options = {"bands": [3, 1], "crop": (10, 33, -60, None), "mask": mask}
    found = in_pieces(mottle.open_scene(path, **options))
    assert_same_image(found, mottle.read_image(path, **options))


@pytest.mark.parametrize("layout", [{}, {"compression": "zlib"}, {"tile": (128, 128)}])
@pytest.mark.parametrize("page", [2, "all"])
def test_pages_and_channels_are_picked(layout, page, tmp_path):
    stack = np.random.default_rng(0).integers(4000, size=(3, 2, 200, 300), dtype=np.uint16)
    path = tmp_path / "a.ome.tif"
    tifffile.imwrite(path, stack, metadata={"axes": "ZCYX"}, **layout)
    assert_same_image(
        in_pieces(mottle.open_scene(path, page=page)), mottle.read_image(path, page=page)
    )
    with pytest.raises(MottleError, match="3 pages"):
        mottle.open_scene(path)


@pytest.mark.parametrize(
    ("axes", "shape", "layout"),
    [
        ("YXS", (70, 90, 3), {"rowsperstrip": 1}),
        ("YXS", (70, 90, 3), {"rowsperstrip": 16, "byteorder": ">"}),
        ("YXC", (70, 90, 7), {}),
        ("YXC", (70, 90, 1), {}),
        ("CYX", (5, 70, 90), {"planarconfig": "separate", "rowsperstrip": 8}),
        ("ZYX", (5, 70, 90), {"planarconfig": "separate", "tile": (32, 48)}),
        ("ZYX", (5, 70, 90), {"volumetric": True, "tile": (2, 32, 48)}),
        ("CZYX", (2, 5, 70, 90), {}),
    ],
)
def test_a_compressed_layout_reads_in_pieces_as_it_was_written(axes, shape, layout, tmp_path):
    values = np.random.default_rng(0).integers(4000, size=shape, dtype=np.uint16)
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, values, metadata={"axes": axes}, compression="zlib", **layout)
    page = 5 if "Z" in axes else None
    values = values.take(4, axes.index("Z")) if page else values
    expected = np.atleast_3d(np.moveaxis(values, 0, 2) if axes[0] == "C" else values)
    np.testing.assert_array_equal(
        in_pieces(mottle.open_scene(path, page=page), 37).pixels, expected
    )


@pytest.fixture
def slide(tmp_path):
    """Laid out as Aperio's. Its second level is inverted, so that tests can tell which was read."""
    header = "Aperio Image Library v10\n560x400 (128x128) |AppMag = 20|MPP = 0.5000"
    options = {"photometric": "rgb", "metadata": None}
    with tifffile.TiffWriter(tmp_path / "slide.svs") as file:
        file.write(IMAGE, tile=(128, 128), description=header, **options)
        file.write(IMAGE[::8, ::8], description="Aperio\n560x400 -> 70x50", **options)
        file.write(~IMAGE[::4, ::4], tile=(128, 128), description="Aperio\n-> 140x100", **options)
        for kind, name in (1, "label"), (9, "macro"):
            file.write(
                IMAGE[:30, :30], subfiletype=kind, description=f"Aperio\n{name} 30x30", **options
            )
    return tmp_path / "slide.svs"


def block_means(values, side):
    return values.reshape(len(values) // side, side, -1, side, 3).mean(axis=(1, 3))


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (None, IMAGE),
        (1, block_means(IMAGE, 2)),
        (1.25, block_means(IMAGE.repeat(2, axis=0).repeat(2, axis=1), 5)),
        (2, ~IMAGE[::4, ::4]),
        (4, block_means(~IMAGE[::4, ::4], 2)),
    ],
    ids=["native", "halved", "fractional", "level", "level halved"],
)
def test_a_pixel_size_comes_from_the_nearest_finer_level(wanted, expected, slide):
    scene = mottle.open_scene(slide, pixel_size=wanted)
    image = in_pieces(scene, 37)
    assert image.pixel_size == PixelSize(wanted or 0.5, wanted or 0.5, "µm")
    np.testing.assert_allclose(image.pixels, expected, atol=0.501)
    np.testing.assert_array_equal(image.pixels, scene.load().pixels)


def test_a_resampled_map_stays_in_place_and_nodata_reaches_nothing(data):
    path = data / "formats/geotiff/rgb1.tif"
    whole, coarse = mottle.read_image(path), mottle.open_scene(path, pixel_size=1000).load()
    a, _, left, _, e, top = coarse.georeference.transform
    assert (a, e, left, top) == pytest.approx((1000, -1000, *whole.georeference.transform[2::3]))
    rows, columns = ((index + 0.5) * 1000 / 300.04 for index in np.nonzero(coarse.mask))
    assert whole.mask[rows.astype(int), columns.astype(int)].all()
    assert coarse.mask.mean() == pytest.approx(whole.mask.mean(), abs=0.03)


def test_impossible_requests_are_refused(slide, tmp_path):
    with pytest.raises(MottleError, match=r"its pixels are 0\.5 µm"):
        mottle.open_scene(slide, pixel_size=0.25)
    with pytest.raises(MottleError, match="not in proportion"):
        mottle.open_scene(slide, mask=np.ones((100, 100)))
    tifffile.imwrite(path := tmp_path / "plain.tif", IMAGE, tile=(64, 64))
    with pytest.raises(MottleError, match="does not give its pixel size"):
        mottle.open_scene(path, pixel_size=1)
    path.write_bytes(path.read_bytes()[:-9000])
    with pytest.raises(MottleError, match="truncated"):
        mottle.open_scene(path)


def test_a_coarse_mask_is_stretched(slide):
    mask = np.random.default_rng(0).random((50, 70)) < 0.5
    found = in_pieces(mottle.open_scene(slide, mask=mask)).mask
    np.testing.assert_array_equal(found, mask.repeat(8, axis=0).repeat(8, axis=1))


@pytest.mark.parametrize("glass", [(243, 243, 245), (212, 208, 215)])
@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(257)])
def test_glass_and_dust_are_left_out(glass, factor, tmp_path):
    radius = np.hypot(*(np.indices((400, 560)) - 200))
    image = np.where(radius[..., None] < 120, (200, 140, 190), glass)
    image[300:304, 480:484] = 30
    image = (image + np.random.default_rng(0).normal(0, 2, image.shape)).astype(np.uint8) * factor
    tifffile.imwrite(tmp_path / "a.tif", image, tile=(64, 64))
    scene = mottle.open_scene(tmp_path / "a.tif", tissue=True)
    mask = in_pieces(scene, 77).mask
    assert mask[radius < 120].all()
    assert not mask[radius > 140].any()
    np.testing.assert_array_equal(mask, scene.load().mask)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
@pytest.mark.parametrize(("names", "color"), [([], "srgb"), (["DAPI", "GFP", "Cy5"], "bands")])
def test_ome_zarr_is_read_by_its_metadata(version, names, color, tmp_path):
    group = zarr.open_group(tmp_path / "a.ome.zarr", zarr_format=2 if version == "0.4" else 3)
    datasets = []
    for step in (1, 2):
        level = IMAGE[::step, ::step].transpose(2, 0, 1)[None, :, None]
        group.create_array(f"s{step}", data=level, chunks=(1, 1, 1, 128, 128))
        scale = {"type": "scale", "scale": [1, 1, 1, 250 * step, 250 * step]}
        datasets.append({"path": f"s{step}", "coordinateTransformations": [scale]})
    axes = [{"name": "t", "type": "time"}, {"name": "stain", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer"} for name in "zyx"]
    metadata = {"multiscales": [{"axes": axes, "datasets": datasets}]}
    metadata["omero"] = {"channels": [{"label": name} for name in names]}
    group.attrs.update(metadata if version == "0.4" else {"ome": {"version": version, **metadata}})
    image = in_pieces(mottle.open_scene(tmp_path / "a.ome.zarr", pixel_size=0.5))
    np.testing.assert_array_equal(image.pixels, IMAGE[::2, ::2])
    assert (image.color, image.band_names) == (color, tuple(names))
    assert image.pixel_size == PixelSize(0.5, 0.5, "µm")


@pytest.mark.parametrize("size", [0.5, 1, 1.25, 2, 4])
@pytest.mark.parametrize("in_memory", [True, False])
def test_tables_and_polygons_lie_on_the_slide_at_any_pixel_size(slide, tmp_path, size, in_memory):
    scene = mottle.open_scene(slide, pixel_size=size, crop=(40, 80, 200, 400))
    result = mottle.segment(scene.load() if in_memory else scene, n_regions=1)
    path = result.save(tmp_path, ["polygons"])["polygons"]
    (feature,) = json.loads(path.read_text())["features"]
    (ring,), row = feature["geometry"]["coordinates"], feature["properties"]["measurements"]
    np.testing.assert_allclose([np.min(ring, axis=0), np.max(ring, axis=0)], [(80, 40), (400, 200)])
    assert (row["centroid_row"], row["centroid_column"]) == pytest.approx((119.5, 239.5))
    assert (row["centroid_y"], row["centroid_x"], row["area"]) == pytest.approx((60, 120, 12800))
