"""Stacks as people save them, and the stacks that Mottle writes."""

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile
import xarray
import zarr
from particles import balls, photograph

import mottle
from mottle import MottleError
from mottle.core.layout import Layout

TRUTH = balls((12, 40, 50), [(4, 14, 14), (7, 26, 34)], [8, 9], (2, 1, 1))
VOLUME = photograph(TRUTH)
PAIRS = np.stack([VOLUME, 255 - VOLUME], axis=1)
MICRONS = {"resolution": (2, 2), "imagej": True}
OME = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 1000, "PhysicalSizeZUnit": "nm"}


def pages(path):
    with tifffile.TiffWriter(path) as file:
        for page in VOLUME:
            file.write(page, compression="zlib")


def folder(path):
    path.mkdir()
    for number, page in enumerate(VOLUME, 1):
        PIL.Image.fromarray(page).save(path / f"Slice {number}.png")
    (path / "notes.txt").write_text("12 slices")


def animation(path):
    first, *rest = map(PIL.Image.fromarray, VOLUME)
    first.save(path, save_all=True, append_images=rest)


def ome_zarr(path):
    group = zarr.open_group(path, mode="w", zarr_format=2)
    group.create_array("0", data=PAIRS.swapaxes(0, 1)[None], chunks=(1, 1, 5, 16, 16))
    axes = [{"name": "t"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "unit": "micrometer"} for name in "zyx"]
    scale = [{"type": "scale", "scale": [1, 1, 1, 0.5, 0.5]}]
    group.attrs["multiscales"] = [
        {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": scale}]}
    ]


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


@pytest.mark.parametrize(
    ("name", "write", "n_bands", "axes", "spacing"),
    [
        ("plain.tif", tiff(VOLUME), 1, "Q", None),
        ("tiled.tif", tiff(VOLUME, tile=(16, 16), compression="lzw", byteorder=">"), 1, "Q", None),
        ("pages.tif", pages, 1, "Q", None),
        ("bare.tif", tiff(VOLUME, imagej=True), 1, "Q", None),
        ("fiji.tif", tiff(PAIRS, **MICRONS, metadata={"axes": "ZCYX", "unit": "um"}), 2, "Z", 1),
        ("film.tif", tiff(VOLUME, imagej=True, metadata={"axes": "TYX"}), 1, "T", None),
        (
            "a.ome.tif",
            tiff(PAIRS.swapaxes(0, 1), metadata={"axes": "CZYX", **OME}, compression="zlib"),
            2,
            "Z",
            1,
        ),
        ("a.zarr", ome_zarr, 2, "Z", 1),
        ("b.zarr", lambda path: zarr.save(path, VOLUME), 1, "Q", None),
        ("a.npy", lambda path: np.save(path, VOLUME), 1, "Q", None),
        ("folder", folder, 1, "Q", None),
        ("a.png", animation, 1, "T", None),
    ],
)
def test_every_format_gives_the_same_slices(tmp_path, name, write, n_bands, axes, spacing):
    write(tmp_path / name)
    stack = mottle.open_stack(tmp_path / name)
    assert stack.layout == Layout(axes, (12,), spacing)
    assert stack.blank.pixel_size == (spacing and mottle.PixelSize(0.5, 0.5, "µm"))
    slices = [stack.read(index).pixels for index in range(12)]
    np.testing.assert_array_equal(np.moveaxis(slices, 3, 1), PAIRS[:, :n_bands])
    classes = mottle.segment(tmp_path / name, 2, stack_axis=0).classes
    assert np.mean((classes != classes[0, 0, 0]) == (TRUTH > 0)) > 0.99


def test_an_xarray_names_its_axis():
    named = xarray.DataArray(VOLUME, dims=("z", "y", "x"))
    assert mottle.segment(named, 2, stack_axis=0).objects(2).max() == 2


@pytest.mark.parametrize("order", ["TZ", "ZT"])
def test_volumes_in_time(tmp_path, order):
    series = np.stack([VOLUME, VOLUME[::-1], VOLUME])
    metadata = {"axes": f"{order}YX", **OME, "TimeIncrement": 2, "TimeIncrementUnit": "min"}
    tifffile.imwrite(
        tmp_path / "a.ome.tif",
        series if order == "TZ" else series.swapaxes(0, 1),
        metadata=metadata,
        photometric="minisblack",
    )
    result = mottle.segment(tmp_path / "a.ome.tif", 2, stack_axis=0)
    np.testing.assert_array_equal(result.classes[1], result.classes[0, ::-1])
    paths = result.save(tmp_path, objects=2)
    table = pd.read_csv(paths["object_table"])
    assert table["frame"].tolist() == [1, 1, 2, 2, 3, 3]
    assert sorted(table["diameter"][:2]) == pytest.approx([8, 9], rel=0.04)
    assert pd.read_csv(paths["sizes"])[["frame", "count"]].values.tolist()[-2:] == [
        ["3", 2],
        ["all", 6],
    ]
    for kind, expected in ("classes", result.classes), ("objects", result.objects(2)):
        np.testing.assert_array_equal(tifffile.imread(paths[kind]), expected)
        written = mottle.open_stack(paths[kind])
        assert written.layout == Layout("TZ", (3, 12), 1, 120)
        assert written.blank.pixel_size == mottle.PixelSize(0.5, 0.5, "µm")


def test_other_maps_are_stacks_too(tmp_path):
    result = mottle.segment(VOLUME, 2, stack_axis=0)
    paths = result.save(tmp_path, "memberships,regions,overlay,table")
    np.testing.assert_array_equal(
        tifffile.imread(paths["memberships"]), np.moveaxis(result.memberships, 3, 1)
    )
    np.testing.assert_array_equal(tifffile.imread(paths["regions"]), result.regions)
    np.testing.assert_array_equal(tifffile.imread(paths["overlay"])[5], result[5].overlay())
    assert len(pd.read_csv(paths["table"])) == result.regions.max(axis=(1, 2)).sum()
    with pytest.raises(MottleError, match="polygons of a stack"):
        result.save(tmp_path, "polygons")


def test_faulty_stacks_are_refused_and_leave_nothing(tmp_path):
    folder(tmp_path / "slices")
    model = mottle.fit(tmp_path / "slices", 2, stack_axis=0)
    PIL.Image.fromarray(VOLUME[0, 1:]).save(tmp_path / "slices" / "Slice 8.png")
    with pytest.raises(MottleError, match=r"Slice 8\.png is 39 × 50"):
        model.segment(tmp_path / "slices", stack_axis=0).save(tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))
    tifffile.imwrite(path := tmp_path / "cut.tif", VOLUME, compression="zlib")
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(MottleError, match="truncated"):
        mottle.open_stack(path)
    with tifffile.TiffWriter(path := tmp_path / "two.ome.tif") as file:
        file.write(VOLUME, metadata={"axes": "ZYX"})
        file.write(VOLUME[:5], metadata={"axes": "ZYX"})
    with pytest.raises(MottleError, match="2 stacks"):
        mottle.open_stack(path)
    assert len(mottle.open_stack(path, page=2)) == 5


def test_real_slices_under_drift(data):
    paths, truths = (
        sorted((data / "real/isbi_em" / part).iterdir()) for part in ("images", "truth")
    )
    steady = np.array([mottle.read_image(path).pixels[..., 0] for path in paths])
    faded = (steady * np.linspace(1, 0.55, len(steady))[:, None, None]).round().astype(np.uint8)
    before, after = (mottle.segment(each, 2, stack_axis=0).classes for each in (steady, faded))
    assert (before == after).mean(axis=(1, 2)).min() > 0.95
    truths = [mottle.read_labels(path) for path in truths]
    assert mottle.metrics.score_together(list(after), truths, ignore=0).mean_iou > 0.6
