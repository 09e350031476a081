import dask
import dask.array as da
import numpy as np
import pytest
import zarr
from tiled.scenes import patches, ring

import mottle
from mottle import MottleError

IMAGE = patches(413, 530)


@pytest.fixture(scope="module", params=["refined", "paper"])
def model(request):
    return mottle.fit(IMAGE, 4, method=request.param)


def assert_same_classes(tiled, whole):
    classes, memberships = dask.compute(tiled.classes, tiled.memberships)
    np.testing.assert_allclose(memberships, whole.memberships, atol=1e-5)
    top = np.sort(whole.memberships, axis=2)
    is_tie = (top[..., -1] - top[..., -2] < 2e-5) & (whole.classes > 0)
    np.testing.assert_array_equal(classes[~is_tie], whole.classes[~is_tie])


@pytest.mark.parametrize(
    ("side", "chunks"),
    [(2048, 200), (128, (97, 211, 1)), (137, ((1, 400, 12), (529, 1), 3)), (206, -1)],
)
@pytest.mark.parametrize("mask", [None, ring(413, 530)], ids=["whole", "masked"])
def test_tiles_equal_the_whole(model, side, chunks, mask, tile_side):
    tile_side(side)
    array = da.from_array(IMAGE, chunks)
    tiled = model.segment(array, mask=mask)
    assert tiled.classes.chunks == array.chunks[:2]
    assert_same_classes(tiled, model.segment(IMAGE, mask=mask))


def test_the_other_maps_equal_the_whole_too(model, tile_side):
    tile_side(256)
    tiled, whole = model.segment(da.from_array(IMAGE, 300)), model.segment(IMAGE)
    for name in ("confidence", "novelty", "embedding"):
        lazy, expected = getattr(tiled, name), getattr(whole, name)
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(lazy.compute(), expected, atol=1e-3)


def test_arrays_mean_what_they_do_in_memory(model, tile_side, tmp_path):
    tile_side(256)
    mask = ring(413, 530)
    whole = model.segment(IMAGE, mask=mask)
    stored = zarr.create_array(tmp_path / "a", data=IMAGE.transpose(2, 0, 1), chunks=(1, 64, 99))
    assert_same_classes(model.segment(stored, channel_axis=0, mask=da.from_array(mask, 50)), whole)
    with_nan = np.where(mask[..., None], IMAGE / np.float32(255), np.nan).astype(">f4")
    masked = np.ma.array(IMAGE, mask=np.dstack([~mask] * 3))
    for array in (with_nan, masked):
        assert_same_classes(model.segment(da.from_array(array, 150)), whole)
    opaque = np.dstack([IMAGE, np.full(mask.shape, 255, np.uint8)])
    assert_same_classes(model.segment(da.from_array(opaque, 150), mask=mask), whole)


def test_only_the_chunks_near_what_is_asked_for_are_computed(model, tile_side):
    tile_side(256)
    seen = set()

    def block(block_id):
        seen.add(block_id)
        return IMAGE[:256, :256]

    array = da.map_blocks(block, chunks=((256,) * 40, (256,) * 40, (3,)), meta=IMAGE[:0, :0])
    result = model.segment(array)
    assert result.regions.shape == (10240, 10240)
    assert seen == {(0, 0, 0)}
    assert result.classes[5130:5140, 5130:5140].compute().all()
    assert 9 < len(seen) <= 26


def test_one_model_is_fitted_on_the_whole_scene(monkeypatch):
    monkeypatch.setattr("mottle.api.sampling.SAMPLE_PIXELS", 300_000)
    monkeypatch.setattr("mottle.api.sampling.CROP_SIDE", 96)
    image = np.full((1000, 1000, 3), (200, 70, 60), np.uint8)
    image[750:, 750:] = (60, 70, 190)
    result = mottle.segment(da.from_array(image, 400), 2)
    assert result.model.fingerprint == mottle.fit(image, 2).fingerprint
    classes = result.classes.compute()
    assert ((classes == classes[900, 900]) == (image[..., 0] == 60)).mean() > 0.97


@pytest.mark.parametrize(
    ("array", "options", "message"),
    [
        (da.zeros((20, 64, 64)), {}, "channel_axis"),
        (da.zeros((64, 64), dtype=complex), {}, "real numbers"),
        (da.zeros((64, 64)), {"mask": np.ones((32, 32))}, "mask has shape"),
        (da.full((64, 64), np.nan), {}, "no valid pixel"),
        (da.ones((64, 64))[da.ones(64) > 0], {}, "compute_chunk_sizes"),
    ],
)
def test_wrong_arrays_are_refused(array, options, message):
    with pytest.raises(MottleError, match=message):
        mottle.segment(array, **options)
