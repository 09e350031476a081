"""Maps, against GDAL and PROJ, in memory and in tiles."""

import http.server
import json
import threading

import dask.array as da
import numpy as np
import pyogrio.raw
import pyproj
import pytest
import rasterio
import rasterio.features
import rasterio.shutil
import rioxarray
import shapely
import xarray
from partitions import assert_same_partition
from rasterio.control import GroundControlPoint
from rasterio.transform import GCPTransformer
from skimage import data as samples

import mottle
from mottle import MottleError, read_image
from mottle.core.errors import MottleWarning
from mottle.core.windows import split

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

PLACE = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)
BANDS = np.moveaxis(np.dstack([samples.astronaut(), samples.camera()])[:256:4, :384:4], 2, 0)
AWKWARD = [
    "date_line", "date_line_points", "grads", "jpeg_planar", "jpeg_three_bands", "keys_and_world",
    "lerc_nan", "mercator_60n", "negative_scale", "old_world", "rounded_nodata", "scale_offset",
    "side_mask", "sparse_int16", "unit_override", "windows_nan",
]  # fmt: skip


def write(path, bands, driver="GTiff", crs="EPSG:32633", transform=PLACE, names=(), **options):
    count, height, width = bands.shape
    layout = driver, width, height, count, crs, transform, bands.dtype
    with rasterio.open(path, "w", *layout, **options) as file:
        file.write(bands)
        if names:
            file.descriptions = names
    return path


def both_ways(path, **options):
    """Read whole, and put together from small windows."""
    scene = mottle.open_scene(path, **options)
    runs = (split(slice(0, length), 37) for length in scene.shape)
    return read_image(path, **options), scene.gather([scene.read_runs(*runs)]).compute()[0]


def valid(image):
    return np.ones(image.shape, bool) if image.mask is None else image.mask


def placing(file):
    points, crs = file.gcps
    return file.crs, file.transform, crs, [(p.row, p.col, p.x, p.y) for p in points]


def ground_area(shape):
    return abs(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(shape.segmentize(0.01))[0])


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_maps_are_read_and_written_as_gdal_has_them(data, tmp_path, name):
    path = data / f"awkward/maps/{name}.tif"
    with rasterio.open(path) as file:
        stored, counts, place = (
            np.moveaxis(file.read(), 0, 2),
            file.dataset_mask() > 0,
            placing(file),
        )
        mean = stored[counts][:, 0].mean(dtype=float) * file.scales[0] + file.offsets[0]
    for image in both_ways(path):
        np.testing.assert_array_equal(valid(image), counts)
        np.testing.assert_array_equal(image.pixels[counts], stored[counts])
    for number, source in enumerate((path, mottle.open_scene(path))):
        result = mottle.segment(source, 2, n_regions=6)
        formats = [{}] if number else [{}, {"format": "png"}]
        for options in formats:
            saved = result.save(tmp_path / str(number), "classes,overlay", **options)
            for output in saved.values():
                with rasterio.open(output) as file:
                    assert placing(file) == place
        table = result.region_table()
        means = next(column for key, column in table.items() if key.startswith("mean_"))
        assert np.average(means, weights=table["pixels"]) == pytest.approx(mean)


@pytest.mark.parametrize("wrap", [str, mottle.open_scene])
@pytest.mark.parametrize("name", [*AWKWARD[:3], "mercator_60n", "unit_override", "keys_and_world"])
def test_polygons_lie_on_the_ground_that_the_tables_measure(data, name, wrap):
    path = data / f"awkward/maps/{name}.tif"
    result = mottle.segment(wrap(path), 2, n_regions=3)
    with rasterio.open(path) as file:
        x, y = (
            (180, -16.5) if file.gcps[0] else file.xy(file.height / 2, file.width / 2, offset="ul")
        )
        to_globe = pyproj.Transformer.from_crs(file.crs or "EPSG:4326", "EPSG:4326", always_xy=True)
    x, y = to_globe.transform(x, y)
    collection = result.polygons()
    shapes = [shapely.geometry.shape(each["geometry"]) for each in collection["features"]]
    assert "crs" not in collection
    assert shapely.is_valid(shapes).all()
    assert abs(shapely.bounds(shapes)).max() <= 180
    assert shapely.union_all(shapes).distance(shapely.Point((x + 180) % 360 - 180, y)) < 1e-8
    square_metres = {"m²": 1, "ft²": 0.3048**2}
    for shape, feature in zip(shapes, collection["features"], strict=True):
        row = feature["properties"]
        area = row["area"] * square_metres[row["area_unit"]]
        assert area == pytest.approx(ground_area(shape), rel=5e-3)
    total = result.class_table()["area"].sum() * square_metres[row["area_unit"]]
    assert total == pytest.approx(sum(map(ground_area, shapes)), rel=5e-3)


def test_utm_is_measured_on_its_plane(tmp_path):
    table = mottle.segment(write(tmp_path / "a.tif", BANDS[:1]), 2).class_table()
    np.testing.assert_array_equal(table["area"], table["pixels"] * 100)


def test_curved_control_points_place_shapes_as_gdal_does(tmp_path):
    corners = [(row, column) for row in (0, 32, 64) for column in (0, 48, 96)]
    points = [GroundControlPoint(r, c, 5e5 + 10 * c + r * r / 20, 4e6 - 10 * r) for r, c in corners]
    path = write(tmp_path / "a.tif", BANDS[:1], transform=None, gcps=points)
    result = mottle.segment(path, 2, n_regions=1)
    saved = result.save(tmp_path, "geopackage")["geopackage"]
    (shape,) = shapely.from_wkb(pyogrio.raw.read(saved)[2])
    with GCPTransformer(points) as gdal:
        assert shape.exterior.distance(shapely.Point(gdal.xy(32, 0, offset="ul"))) < 1e-3
    assert read_image(path, mask=saved).mask is None


@pytest.mark.parametrize("place", [{}, {"crs": None, "transform": None}], ids=["map", "plain"])
def test_infrared_that_gdal_marks_as_alpha_is_a_band(tmp_path, place):
    with rasterio.open(path := write(tmp_path / "a.tif", BANDS, **place)) as file:
        assert file.colorinterp[3].name == "alpha"
    for image in both_ways(path):
        assert (image.color, image.mask) == ("bands", None)
        np.testing.assert_array_equal(image.pixels, np.moveaxis(BANDS, 0, 2))
    saturated = np.minimum(np.arange(96) * 12 + 40, 255) * np.ones((1, 64, 1), int)
    bands = np.concatenate([BANDS[:3], saturated.astype(np.uint8)])
    if not place:  # On a map, where opacity is hard.
        assert read_image(write(path, bands, **place)).pixels.shape[2] == 4
    footprint = np.tri(64, 96, dtype=np.uint8)
    for image in both_ways(write(path, np.concatenate([BANDS[:3], [255 * footprint]]), **place)):
        assert (image.color, image.pixels.shape[2]) == ("srgb", 3)
        np.testing.assert_array_equal(image.mask, footprint)


def test_a_stripe_of_nodata_in_one_band_is_masked_unless_that_band_is_left_out(tmp_path):
    bands = BANDS.astype(np.int16)
    bands[2, 20:26] = -9999
    path = write(tmp_path / "a.tif", bands, nodata=-9999)
    for image in both_ways(path):
        np.testing.assert_array_equal(image.mask, bands[2] >= 0)
    assert read_image(path, bands=[1, 4]).mask is None


@pytest.mark.parametrize("blank", [np.nan, -9999])
def test_bands_with_no_value_are_passed_over_and_named(tmp_path, blank):
    cube = np.insert(BANDS.astype(np.float32), [1, 3], blank, axis=0)
    path = write(tmp_path / "a.tif", cube, nodata=blank)
    cube = np.where(cube == blank, np.nan, cube)
    expected = mottle.segment(BANDS.astype(np.float32), 3, channel_axis=0).classes
    for source in (path, cube, da.from_array(cube)):
        with pytest.warns(MottleWarning, match="band 2, band 5"):
            result = mottle.segment(source, 3, channel_axis=0)
        assert result.image.band_names == ("band 1", "band 3", "band 4", "band 6")
        assert_same_partition(np.asarray(result.classes), expected, 0.99)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_saved_model_refuses_named_bands_in_another_order(tmp_path, dtype):
    bands, names = BANDS[:3].astype(dtype), ("NIR", "SWIR", "coastal")
    mottle.fit([write(tmp_path / "a.tif", bands, names=names)], 2).save(tmp_path / "a.mottle")
    for others in names[::-1], ("swir", "thermal", "coastal"):
        with pytest.raises(MottleError, match=f"{', '.join(others)}, but the model has NIR, SWIR"):
            mottle.load(tmp_path / "a.mottle").segment(
                write(tmp_path / "b.tif", bands, names=others)
            )


@pytest.mark.parametrize(
    ("name", "driver"),
    [
        ("a.jp2", "JP2OpenJPEG"),
        ("a.dat", "ENVI"),
        ("a.img", "HFA"),
        ("a.vrt", "VRT"),
        ("a.nc", "netCDF"),
    ],
)
def test_other_formats_of_gdal(tmp_path, name, driver):
    original = write(tmp_path / "a.tif", BANDS.astype(np.int16) * 9)
    rasterio.shutil.copy(original, path := tmp_path / name, driver)
    page = 3 if driver == "netCDF" else None
    with rasterio.open(original if page else path) as file:
        expected = np.moveaxis(file.read([page] if page else None), 0, 2)
    for image in both_ways(path, page=page):
        np.testing.assert_array_equal(image.pixels, expected)
        assert image.georeference.transform == pytest.approx(PLACE[:6])
        assert rasterio.CRS.from_user_input(image.georeference.crs).to_epsg() == 32633
    if page:
        with pytest.raises(MottleError, match="4 pages"):
            read_image(path)
    else:
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
        with pytest.raises(MottleError, match=r"truncated|damaged"):
            read_image(path)


def test_a_map_s_overviews_serve_a_coarser_pixel_size(tmp_path):
    with rasterio.open(path := write(tmp_path / "a.tif", BANDS[:3]), "r+") as file:
        file.build_overviews([2, 4])
    with rasterio.open(path, overview_level=1) as file:
        for options in {"pixel_size": 40}, {"downsample": 4}:
            image = mottle.open_scene(path, **options).load()
            np.testing.assert_array_equal(image.pixels, np.moveaxis(file.read(), 0, 2))
            assert image.georeference.transform == file.transform[:6]


@pytest.fixture
def server(monkeypatch):
    """A local server's address, and the requests that reach it."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{listener.server_port}/a.tif", requests
        listener.shutdown()


def test_no_file_makes_mottle_fetch_anything(tmp_path, server):
    url, requests = server

    def vrt(source):
        band = f'<VRTRasterBand dataType="Byte" band="1">{source}</VRTRasterBand>'
        return f'<VRTDataset rasterXSize="96" rasterYSize="64">{band}</VRTDataset>'

    def naming(name):
        return vrt(f"<SimpleSource><SourceFilename>{name}</SourceFilename></SimpleSource>")

    files = {
        "plain.vrt": naming(url),
        "curl.vrt": naming(f"/vsicurl/{url}"),
        "attribute.vrt": vrt(f'<SimpleSource sourcefilename="{url}"/>'),
        "nested.vrt": naming(tmp_path / "plain.vrt"),
        "circle.vrt": naming(tmp_path / "circle.vrt"),
        "service.xml": f"<GDAL_WMTS><GetCapabilitiesUrl>{url}</GetCapabilitiesUrl></GDAL_WMTS>",
        "service.vrt": naming(tmp_path / "service.xml"),
        "masked.tif.msk": naming(url),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    write(tmp_path / "masked.tif", BANDS[:1])
    for name in files:
        with pytest.raises(MottleError, match=r"not a local file|circle|known image"):
            read_image(tmp_path / name.removesuffix(".msk"))
    assert requests == []
    with pytest.raises(rasterio.RasterioIOError), rasterio.open(tmp_path / "plain.vrt") as file:
        file.read()
    assert requests, "GDAL alone would have fetched it"


def test_files_of_one_band_at_several_resolutions_are_one_scene(tmp_path):
    paths, expected = [], []
    for band, step, name in zip(BANDS, (2, 1, 1, 4), ("B01", "B02", "B03", "B11"), strict=True):
        coarse, place = band[::step, ::step].astype(np.uint16) + 1, PLACE @ PLACE.scale(step)
        coarse[0, 0] = 0
        paths.append(write(tmp_path / f"T33_{name}.tif", coarse[None], transform=place, nodata=0))
        with rasterio.open(paths[-1]) as file:
            expected.append(file.read(1, out_shape=band.shape))
    for image in (*both_ways(paths), mottle.segment(paths, 2).image):
        np.testing.assert_array_equal(image.mask, np.all(expected, axis=0))
        np.testing.assert_array_equal(image.pixels, np.dstack(expected))
        assert image.band_names == ("B01", "B02", "B03", "B11")
        assert image.georeference.transform == PLACE[:6]
    with pytest.raises(MottleError, match="in the order B11"):
        mottle.fit([paths], 2).segment(paths[::-1])
    write(paths[0], BANDS[:1], transform=PLACE @ PLACE.translation(7500, 0))
    with pytest.raises(MottleError, match="do not show the same place"):
        read_image(paths)


@pytest.mark.parametrize("crs", ["EPSG:32633", "EPSG:4326"])
def test_a_mask_on_a_map_is_aligned_by_its_coordinates(tmp_path, crs):
    path, marks = write(tmp_path / "a.tif", BANDS[:1]), np.tri(64, 96, dtype=np.uint8)[None]
    shifted = PLACE @ PLACE.translation(10.2, -5.1) @ PLACE.scale(1.5)
    if crs == "EPSG:4326":
        shifted = rasterio.Affine(1e-4, 0, 15.001, 0, -1e-4, 36.144)
    mask = write(tmp_path / "mask.tif", marks, crs=crs, transform=shifted)
    expected = np.zeros((64, 96), np.uint8)
    with rasterio.open(mask) as file:
        rasterio.warp.reproject(
            rasterio.band(file, 1), expected, dst_crs="EPSG:32633", dst_transform=PLACE
        )
    assert 0.05 < expected.mean() < 0.95
    for image in both_ways(path, mask=mask):
        assert (image.mask != expected).mean() < 0.002
    write(mask, marks, transform=PLACE @ PLACE.translation(7500, 0))
    for read in (read_image, mottle.open_scene):
        with pytest.raises(MottleError, match=r"mask lies outside a\.tif"):
            read(path, mask=mask)


def test_polygons_are_a_mask_in_memory_and_in_tiles(data):
    path, fields = data / "real/fields/images/denmark.tif", data / "real/fields/vector/fields.shp"
    about, _, shapes, _ = pyogrio.raw.read(fields)
    with rasterio.open(path) as file:
        shapes = rasterio.warp.transform_geom(
            about["crs"], file.crs, list(shapely.from_wkb(shapes))
        )
        expected = rasterio.features.rasterize(shapes, file.shape, transform=file.transform) > 0
    for image in both_ways(path, mask=fields, crop=(10, 20, 300, 400)):
        np.testing.assert_array_equal(image.mask, expected[10:300, 20:400])
    coarse = mottle.segment(mottle.open_scene(path, downsample=3), 2, mask=fields).classes
    assert (np.asarray(coarse > 0) == expected[1:411:3, 1:450:3]).mean() > 0.999


@pytest.mark.parametrize("wrap", [str, mottle.open_scene])
def test_a_geopackage_is_in_the_scene_s_own_crs(tmp_path, wrap):
    result = mottle.segment(wrap(write(tmp_path / "a.tif", BANDS)), 3, n_regions=20)
    paths = result.save(tmp_path, "geopackage,class_geopackage")
    assert [path.name for path in paths.values()] == ["a.polygons.gpkg", "a.class_polygons.gpkg"]
    for path, labels in zip(paths.values(), (result.regions, result.classes), strict=True):
        about, _, shapes, columns = pyogrio.raw.read(path)
        pairs = zip(shapely.from_wkb(shapes), columns[0].tolist(), strict=True)
        assert about["crs"] == "EPSG:32633"
        burned = rasterio.features.rasterize(pairs, (64, 96), transform=PLACE)
        np.testing.assert_array_equal(burned, labels)


def test_a_png_s_side_file_is_read_back_and_never_left_stale(tmp_path):
    image, labels = read_image(write(tmp_path / "a.tif", BANDS)), np.ones((64, 96), int)
    mottle.write_labels(tmp_path / "b.png", labels, like=image)
    assert read_image(tmp_path / "b.png").georeference == image.georeference
    mottle.write_labels(tmp_path / "b.png", labels)
    assert read_image(tmp_path / "b.png").georeference is None


@pytest.mark.parametrize(
    "options", [{}, {"masked": True}, {"chunks": 40}, {"band_as_variable": True}]
)
def test_an_xarray_keeps_what_its_file_says(tmp_path, options):
    bands, names = BANDS.astype(np.int16), ("blue", "NIR", "SWIR 1", "SWIR 2")
    bands[1, :9] = -1
    path = write(tmp_path / "a.tif", bands, nodata=-1, names=names)
    array = rioxarray.open_rasterio(path, **options).isel(y=slice(3, None), x=slice(5, 90))
    expected = mottle.segment(read_image(path, crop=(3, 5, None, 90)), 3)
    result = mottle.segment(array.transpose("x", ...), 3)
    assert result.image.georeference == expected.image.georeference
    assert result.image.band_names == (
        tuple(array.data_vars) if "band_as_variable" in options else names
    )
    np.testing.assert_array_equal(np.asarray(result.classes) > 0, expected.image.mask)
    assert_same_partition(np.asarray(result.classes), expected.classes, 0.99)
    assert json.dumps(result.polygons())


def test_an_xarray_s_named_channels_are_bands():
    array = xarray.DataArray(BANDS[:3], {"c": ["DAPI", "GFP", "Cy5"]}, ("c", "y", "x"))
    image = mottle.segment(array, 2).image
    assert (image.color, image.band_names) == ("bands", ("DAPI", "GFP", "Cy5"))
    with pytest.raises(MottleError, match="select rows, columns and bands"):
        mottle.segment(array.expand_dims(time=2))


def test_a_map_with_a_palette_shows_its_colours_and_keeps_its_numbers(tmp_path):
    labels = BANDS[:1] % 3
    with rasterio.open(
        path := write(tmp_path / "a.tif", labels, photometric="palette", nodata=0), "r+"
    ) as file:
        file.write_colormap(1, {0: (0, 0, 0), 1: (255, 0, 0), 2: (0, 255, 0)})
    for image in both_ways(path):
        np.testing.assert_array_equal(image.mask, labels[0] > 0)
        assert (image.pixels[labels[0] == 2] == (0, 255, 0)).all()
    np.testing.assert_array_equal(mottle.read_labels(path), labels[0])
