"""Strokes as users save them."""

import json

import numpy as np
import PIL.Image
import pyogrio.raw
import pytest
import rasterio
import rasterio.warp
import shapely
import tifffile
from shapely.geometry import mapping
from strokes.drawn import phases, right, strokes_on

import mottle
from mottle import MottleError

pytestmark = pytest.mark.filterwarnings("ignore::mottle.MottleWarning")

IMAGE, TRUTH = phases([50, 120, 190])
MARKS = strokes_on(TRUTH).astype(np.uint8)
# In the order of their RGB values.
COLORS = np.array([(0, 0, 0), (0, 0, 255), (0, 200, 0), (255, 0, 0)], np.uint8)
HEX = ("#0000ff", "#00c800", "#ff0000")
PLACE = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)


@pytest.fixture(scope="module")
def expected():
    return mottle.segment(IMAGE, strokes=MARKS).classes


def with_palette(indices, colors):
    picture = PIL.Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(np.array(colors, np.uint8).tobytes())
    return picture


SAVERS = {
    "grey.png": lambda path: PIL.Image.fromarray(MARKS).save(path),
    "deep.tif": lambda path: tifffile.imwrite(path, MARKS.astype(np.int64)),
    "floats.tif": lambda path: tifffile.imwrite(path, np.where(MARKS, MARKS, np.nan)),
    "array.npy": lambda path: np.save(path, MARKS),
    "colors.png": lambda path: PIL.Image.fromarray(COLORS[MARKS]).save(path),
    "colors on a clear sheet.png": lambda path: PIL.Image.fromarray(
        np.dstack([np.where(MARKS[..., None], COLORS[MARKS], 255), 90 * (MARKS > 0)]).astype("u1")
    ).save(path),
    "colors in a palette.png": lambda path: with_palette(MARKS, COLORS).save(path),
    "colors on white.png": lambda path: with_palette(MARKS, [(255,) * 3, *COLORS[1:]]).save(path),
    "greys up to white.png": lambda path: PIL.Image.fromarray(MARKS * 85).save(path),
    "nodata.tif": lambda path: write_map(path, np.where(MARKS, MARKS, 255), nodata=255),
    "colors optimized.png": lambda path: with_palette(3 - MARKS, COLORS[::-1]).save(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_label_image_gives_what_its_array_gives(name, expected, tmp_path):
    SAVERS[name](tmp_path / name)
    result = mottle.segment(IMAGE, strokes=tmp_path / name)
    np.testing.assert_array_equal(result.classes, expected)
    greys = ("#555555", "#aaaaaa", "#ffffff") if "greys" in name else ()
    assert result.model.colors == (HEX if "colors" in name else greys)


def test_mottles_own_label_files_are_strokes(expected, tmp_path):
    mottle.write_labels(tmp_path / "a.png", MARKS)
    np.testing.assert_array_equal(
        mottle.segment(IMAGE, strokes=tmp_path / "a.png").classes, expected
    )


def test_a_huge_label_image_is_read_in_blocks(expected, tmp_path, monkeypatch):
    monkeypatch.setattr("mottle.io.strokes.MOST_PIXELS", 100)
    tifffile.imwrite(tmp_path / "a.tif", MARKS, tile=(64, 64))
    np.testing.assert_array_equal(
        mottle.segment(IMAGE, strokes=tmp_path / "a.tif").classes, expected
    )


@pytest.mark.parametrize(
    ("name", "pixels", "message"),
    [
        ("a.jpg", COLORS[MARKS], "JPEG compression"),
        ("a.png", IMAGE, "colours or greys: draw each class in one"),
        ("a.png", np.where(MARKS[..., None], COLORS[MARKS], 255), "nearly all white"),
        ("a.png", (COLORS[3] * np.linspace(0, 1, 9)[:, None, None]).astype("u1"), "hard brush"),
        ("a.png", MARKS[:100], r"a.png: the strokes have shape \(100, 224\)"),
    ],
)
def test_pictures_that_are_no_strokes_are_refused(name, pixels, message, tmp_path):
    PIL.Image.fromarray(pixels).save(tmp_path / name)
    with pytest.raises(MottleError, match=message):
        mottle.segment(IMAGE, strokes=tmp_path / name)


@pytest.fixture
def batch(tmp_path):
    (tmp_path / "strokes").mkdir()
    for name in "abc":
        PIL.Image.fromarray(IMAGE).save(tmp_path / f"{name}.png")
    return sorted(tmp_path.glob("*.png"))


def test_a_folder_is_paired_by_name_and_a_colour_is_one_class_in_all_its_files(batch, tmp_path):
    PIL.Image.fromarray(COLORS[MARKS * (MARKS == 3)]).save(tmp_path / "strokes/a.png")
    PIL.Image.fromarray(COLORS[MARKS * (MARKS < 3)]).save(tmp_path / "strokes/c_strokes.png")
    model = mottle.fit(batch, strokes=tmp_path / "strokes")
    assert model.colors == HEX
    assert right(model.segment(IMAGE).classes, TRUTH) > 0.97


def test_files_that_pair_badly_are_refused(batch, tmp_path):
    folder = tmp_path / "strokes"
    with_palette(MARKS, COLORS).save(folder / "z.png")
    with pytest.raises(MottleError, match="no image is named like a file in"):
        mottle.fit(batch, strokes=folder)
    with pytest.raises(MottleError, match=r"no image is named like .*z\.png"):
        mottle.fit(batch, strokes=folder / "z.png")
    with_palette(MARKS, COLORS).save(folder / "a.png")
    with_palette(MARKS, COLORS[[0, 2, 1, 3]]).save(folder / "b.png")
    with pytest.raises(MottleError, match="class 1 is #00c800, but #0000ff in other strokes"):
        mottle.fit(batch, strokes=folder)
    tifffile.imwrite(folder / "a.tif", MARKS)
    with pytest.raises(MottleError, match=r"a\.png has several strokes"):
        mottle.fit(batch, strokes=folder)


def shapes():
    """A point, a line and a polygon, in pixels, for each class."""
    for number in (1, 2, 3):
        row, column = np.argwhere(number == MARKS)[[0, -10, 10]].T + 0.5
        yield number, shapely.Point(column[0], row[0])
        yield number, shapely.LineString([(column[1], row[1]), (column[1] + 9, row[1])])
        yield number, shapely.box(column[2] - 0.4, row[2] - 1.4, column[2] + 8, row[2] + 1.4)


def test_qupaths_classes_keep_their_names_and_colours(tmp_path):
    names = "", "Tumor", "Immune cells", "Stroma <b>"
    features = [
        {
            "type": "Feature",
            "geometry": mapping(shape),
            "properties": {
                "objectType": "annotation",
                "classification": {"name": names[number], "color": COLORS[number].tolist()},
            },
        }
        for number, shape in shapes()
    ]
    whole = mapping(shapely.box(0, 0, 224, 192))
    features.append(
        {"type": "Feature", "geometry": whole, "properties": {"objectType": "annotation"}}
    )
    (tmp_path / "a.geojson").write_text(json.dumps(features))
    mottle.fit(IMAGE, strokes=tmp_path / "a.geojson").save(tmp_path / "a.mottle")
    model = mottle.load(tmp_path / "a.mottle")
    assert model.class_names == ("Immune cells", "Stroma <b>", "Tumor")
    np.testing.assert_array_equal(model.class_colors, COLORS[[0, 2, 3, 1]])
    assert model.stroke_table()["marked"].tolist() == [1 + 10 + 27] * 3
    assert right(model.segment(IMAGE).classes, np.array([0, 3, 1, 2])[TRUTH]) > 0.97


def write_map(path, pixels=IMAGE, place=PLACE, **options):
    with rasterio.open(
        path, "w", "GTiff", 224, 192, 1, "EPSG:32633", place, "uint8", **options
    ) as file:
        file.write(pixels, 1)
    return path


def write_shapes(path, kind=None):
    kept = [(number, shape) for number, shape in shapes() if kind in (None, shape.geom_type)]
    placed = (shapely.affinity.affine_transform(shape, PLACE.to_shapely()) for _, shape in kept)
    moved = rasterio.warp.transform_geom("EPSG:32633", "EPSG:4326", list(map(mapping, placed)))
    numbers = np.array([number for number, _ in kept])
    columns = {
        "id": 4 - numbers,
        "code": numbers * 200,
        "zero": numbers - 1,
        "Class": np.array(["", "água", "bosque", "campo"], object)[numbers],
    }
    geometries = shapely.to_wkb(list(map(shapely.geometry.shape, moved)))
    options = {"geometry_type": kind or "Unknown", "crs": "EPSG:4326", "encoding": "UTF-8"}
    pyogrio.raw.write(path, geometries, list(columns.values()), list(columns), **options)
    return path


@pytest.mark.parametrize(
    ("name", "kind"), [("a.gpkg", None), ("a.geojson", None), ("a.shp", "Polygon")]
)
@pytest.mark.parametrize(
    ("field", "numbers", "names"),
    [
        ("id", [3, 2, 1], ()),
        ("code", [1, 2, 3], ("200", "400", "600")),
        ("zero", [1, 2, 3], ("0", "1", "2")),
        (None, [3, 1, 2], ("bosque", "campo", "água")),
    ],
)
def test_shapes_are_reprojected_and_classed_by_a_field(name, kind, field, numbers, names, tmp_path):
    scene, strokes = write_map(tmp_path / "a.tif"), write_shapes(tmp_path / name, kind)
    result = mottle.segment(scene, strokes=strokes, stroke_field=field)
    assert result.model.names == names
    assert right(result.classes, np.array([0, *numbers])[TRUTH]) > 0.96


def test_one_file_of_shapes_serves_several_maps(tmp_path):
    beside = write_map(tmp_path / "b.tif", place=rasterio.Affine(10, 0, 509_000, 0, -10, 4_000_000))
    scenes, strokes = [beside, write_map(tmp_path / "a.tif")], write_shapes(tmp_path / "s.gpkg")
    model = mottle.fit(scenes, strokes=strokes, stroke_field="code")
    assert right(model.segment(beside).classes, TRUTH) > 0.96
    with pytest.raises(MottleError, match=r"all of its shapes lie outside b\.tif"):
        mottle.fit(beside, strokes=strokes)
    with pytest.raises(MottleError, match=r"on the map, it is not on the grid of b\.tif"):
        mottle.fit(beside, strokes=write_map(tmp_path / "marks.tif", MARKS))
    assert mottle.fit(scenes[1], strokes=tmp_path / "marks.tif").n_classes == 3


def test_a_missing_field_lists_those_that_exist(tmp_path):
    scene, strokes = write_map(tmp_path / "a.tif"), write_shapes(tmp_path / "a.gpkg")
    with pytest.raises(MottleError, match="no field 'kind': it has id, code, zero, Class"):
        mottle.fit(scene, strokes=strokes, stroke_field="kind")
    point = {"type": "Feature", "geometry": mapping(shapely.Point(5, 5)), "properties": {"x": 1}}
    (tmp_path / "b.geojson").write_text(json.dumps(point))
    with pytest.raises(MottleError, match="name the field of their classes: it has x"):
        mottle.fit(IMAGE, strokes=tmp_path / "b.geojson")


def test_a_mask_of_black_and_white_is_class_1(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.uint8(MARKS == 3) * 255, imagej=True)
    classes = mottle.segment(IMAGE, 3, strokes=tmp_path / "a.tif").classes
    assert right(classes == 1, TRUTH == 3) > 0.98


def test_black_on_a_clear_sheet_is_a_class(expected, tmp_path):
    sheet = np.dstack([COLORS[[0, 0, 1, 2]][MARKS], np.uint8(MARKS > 0) * 255])
    PIL.Image.fromarray(sheet).save(tmp_path / "a.png")
    classes = mottle.segment(IMAGE, strokes=tmp_path / "a.png").classes
    np.testing.assert_array_equal(classes, expected)


def test_a_white_sheet_is_not_learned_from_a_palette(tmp_path):
    with_palette((MARKS + 3) % 4, [*COLORS[1:], (255,) * 3]).save(tmp_path / "a.png")
    with pytest.raises(MottleError, match="nearly all white"):
        mottle.segment(IMAGE, strokes=tmp_path / "a.png")


def test_a_colour_is_one_class_with_a_palette_or_without(batch, tmp_path):
    colors = np.array([*COLORS[:3], (255,) * 3], np.uint8)
    with_palette(MARKS * (MARKS < 3), colors).save(tmp_path / "strokes/a.png")
    PIL.Image.fromarray(colors[MARKS * (MARKS == 3)]).save(tmp_path / "strokes/b.png")
    PIL.Image.fromarray(colors[MARKS]).save(tmp_path / "strokes/c.png")
    assert mottle.fit(batch, strokes=tmp_path / "strokes").colors == (*HEX[:2], "#ffffff")


def test_strokes_may_lie_beside_the_images_and_unread_ones_are_named(batch, tmp_path):
    for name in ("b_strokes.png", "z_strokes.png"):
        PIL.Image.fromarray(MARKS).save(tmp_path / name)
    with pytest.warns(mottle.MottleWarning, match=r"which were not read: z_strokes\.png"):
        assert mottle.fit(batch, strokes=tmp_path).n_classes == 3


def test_nested_and_tiny_shapes_count_and_a_lost_class_is_named(tmp_path):
    boxes = {
        "Necrosis": (20, 20, 30, 30),
        "Tumor": (0, 0, 90, 90),
        "tumor": (0, 100, 10, 110),
        "Speck": (150.1, 150.1, 150.3, 150.3),
        "Far": (900, 0, 910, 10),
        "Region*": (0, 0, 224, 192),
        " ": (100, 0, 110, 10),
    }
    features = [
        {"geometry": mapping(shapely.box(*box)), "properties": {"class": name}}
        for name, box in boxes.items()
    ]
    (tmp_path / "a.geojson").write_text(json.dumps(features))
    with pytest.warns(mottle.MottleWarning, match="the strokes of Far mark no valid pixel"):
        table = mottle.Trainer(IMAGE).fit(tmp_path / "a.geojson").stroke_table()
    assert table["name"].tolist() == ["Necrosis", "Speck", "Tumor"]
    assert table["marked"].tolist() == [100, 1, 8100]


def test_a_label_tiff_of_mottles_gives_its_names(tmp_path):
    first, second, names = tmp_path / "a.tif", tmp_path / "b.tif", ("pore", "a &amp; <b>", "顕")
    mottle.write_labels(first, MARKS, names=names)
    mottle.write_labels(second, MARKS, names=["void", *names[1:]])
    with pytest.warns(mottle.MottleWarning, match="class 1 both pore and void"):
        model = mottle.fit([IMAGE, IMAGE], strokes=[first, second])
    assert model.class_names == names
