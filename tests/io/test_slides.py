"""Slides, against OpenSlide, and the metadata of OME-Zarr."""

import json

import numpy as np
import openslide
import PIL.Image
import pytest
import tifffile
import zarr
from tiled.scenes import patches

import mottle
from mottle import MottleError, PixelSize, cli
from mottle.core.windows import split

SLIDES = [
    "awkward/slides/decimal_comma.svs",
    "awkward/slides/missing_tile.svs",
    "awkward/slides/ycbcr_422.svs",
    "awkward/slides/ycbcr_444_tagged_rgb.svs",
    "real/slides/cmu-1-small-region.svs",
    "real/slides/tcga-cr-7395-01a-01-ts1.svs",
]
IMAGE = patches(96, 128, 30)


def in_pieces(scene, side):
    runs = (split(slice(0, length), side) for length in scene.shape)
    return scene.gather([scene.read_runs(*runs)]).compute()[0]


@pytest.mark.parametrize("name", SLIDES)
def test_slides_have_the_colours_gaps_and_pixel_size_that_openslide_reads(data, name):
    with openslide.OpenSlide(data / name) as slide:
        expected = np.array(slide.read_region((0, 0), 0, slide.dimensions))
        side = float(slide.properties.get("openslide.mpp-x", 0))
    assert expected[..., 3].all() != ("missing" in name)
    scene = mottle.open_scene(data / name)
    for image in mottle.read_image(data / name), in_pieces(scene, scene.shape[0] // 3 + 1):
        assert np.array_equal(image.pixels, expected[..., :3])
        assert ((True if image.mask is None else image.mask) == (expected[..., 3] > 0)).all()
        assert image.pixel_size == (PixelSize(side, side, "µm") if side else None)


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_coarser_level_is_the_same_in_any_window(data, is_stored, monkeypatch):
    if not is_stored:
        monkeypatch.setattr("mottle.io.tiff._RGB_CODECS", ())
    scene = mottle.open_scene(data / SLIDES[-1], downsample=2)
    with openslide.OpenSlide(data / SLIDES[-1]) as slide:
        expected = np.array(slide.read_region((0, 0), 1, slide.level_dimensions[1]))[..., :3]
    image, exact = scene.load(), np.s_[:, :] if is_stored else np.s_[:512, :512]
    assert np.array_equal(image.pixels, in_pieces(scene, 700).pixels)
    assert np.array_equal(image.pixels[exact], expected[exact])
    assert image.mask is None or image.mask.all()


@pytest.mark.parametrize(
    ("name", "options", "unit"),
    [
        (SLIDES[-2], "--pixel-size 2", "µm²"),
        (SLIDES[-1], "--downsample 4", "pixel"),
        (SLIDES[-1], "--file-pixel-size 0.5 --pixel-size 2", "µm²"),
    ],
)
def test_real_slides_run_at_a_coarser_size(data, tmp_path, capsys, name, options, unit):
    line = ["segment", str(data / name), "-o", str(tmp_path), "--tissue", "--json"]
    assert cli.run(line + options.split()) == 0
    (summary,) = json.loads(capsys.readouterr().out)["images"]
    with openslide.OpenSlide(data / name) as slide:
        assert summary["shape"] == pytest.approx(np.divide(slide.dimensions[::-1], 4), rel=0.005)
    assert summary["classes"][0]["area_unit"] == unit
    assert 0.1 < sum(row["pixels"] for row in summary["classes"]) / np.prod(summary["shape"]) < 0.7


@pytest.mark.parametrize("fill", [0, 255])
@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_slide_s_padding_and_its_rim_of_glass_are_no_tissue(tmp_path, fill, suffix):
    radius = np.hypot(*(np.indices((500, 900)) - 250))
    image = np.where(radius[..., None] < 150, (190, 120, 170), (215, 213, 217))
    image = image + np.random.default_rng(0).normal(0, 2, image.shape)
    image[:, 453:] = image[:37] = fill
    PIL.Image.fromarray(image.astype(np.uint8)).save(path := tmp_path / f"a.{suffix}")
    scene = mottle.open_scene(path, tissue=True)
    mask = in_pieces(scene, 131).mask
    assert mask[radius < 149].all()
    assert not mask[radius > (154 if suffix == "jpg" else 151)].any()
    np.testing.assert_array_equal(mask, scene.load().mask)


def test_a_slide_s_excerpt_in_strips_keeps_its_pixel_size(tmp_path):
    description = "Aperio Image Library v12\n128x96|MPP = 0,2520"
    tifffile.imwrite(tmp_path / "a.tif", IMAGE, description=description, metadata=None)
    assert mottle.read_image(tmp_path / "a.tif").pixel_size == PixelSize(0.252, 0.252, "µm")


def write_scene(group, pixels, order="cyx", steps=(), labels=(), name="a", **units):
    group.create_array("0", data=pixels.transpose(["yxc".index(axis) for axis in order]))
    axes = [{"name": axis, **({"unit": units[axis]} if axis in units else {})} for axis in order]
    datasets = [{"path": "0", "coordinateTransformations": list(steps)}]
    group.attrs["multiscales"] = [{"name": name, "axes": axes, "datasets": datasets}]
    group.attrs["omero"] = {"channels": [{"label": label} for label in labels]}


@pytest.mark.parametrize(
    ("labels", "color"),
    [(["405", "488", "561"], "bands"), (["0", "1", "2"], "srgb"), (["Channel:0:0"] * 3, "srgb")],
)
def test_channels_named_for_their_lasers_are_bands(tmp_path, labels, color):
    write_scene(zarr.open_group(tmp_path / "a.zarr"), IMAGE, labels=labels)
    assert mottle.read_image(tmp_path / "a.zarr").color == color


def test_several_scenes_are_counted_and_can_be_picked(tmp_path):
    group = zarr.open_group(path := tmp_path / "a.zarr")
    group.attrs["bioformats2raw.layout"] = 3
    for number, name in enumerate(["well A", "well B", "label image"]):
        write_scene(group.create_group(str(number)), IMAGE[number:], name=name)
    with pytest.raises(MottleError, match="2 scenes"):
        mottle.segment(path)
    np.testing.assert_array_equal(mottle.read_image(path, page=2).pixels, IMAGE[1:])


def test_axes_units_and_translation_reach_the_outputs(tmp_path):
    pixels = IMAGE.astype(np.uint16) + 300
    steps = [
        {"type": "scale", "scale": [1, 500, 2]},
        {"type": "translation", "translation": [0, 7000, 100]},
    ]
    write_scene(
        zarr.open_group(path := tmp_path / "a.zarr"),
        pixels,
        "cxy",
        steps,
        x="nanometer",
        y="micrometer",
    )
    scene = mottle.open_scene(path, crop=(10, 20, None, None))
    np.testing.assert_array_equal(scene.load().pixels, pixels[10:, 20:])
    assert scene.corner.pixel_size == PixelSize(2, 0.5, "µm")
    result = mottle.segment(scene, 2, n_regions=1)
    table = result.region_table()
    assert (table["centroid_y"][0], table["centroid_x"][0]) == (100 + 2 * 53, 7 + 0.5 * 74)
    written = json.loads((result.save(tmp_path, "zarr")["zarr"] / ".zattrs").read_text())
    scale, shift = written["multiscales"][0]["datasets"][0]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([1, 2, 0.5], [0, 120, 17])
    for band, channel in zip(pixels[10:, 20:].T, written["omero"]["channels"], strict=True):
        ends = [channel["window"][key] for key in ("start", "end")]
        assert ends == pytest.approx([band.min(), band.max()], abs=10)
