"""Models that Mottle 0.1.0 saved. These files and their expected results never change."""

import json

import numpy as np
import pytest
from model.saved.write_fixtures import V1, sample_maps, segment, textures

import mottle

NAMES = sorted(path.stem for path in V1.glob("*.mottle"))


@pytest.fixture(scope="module", params=NAMES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return mottle.load(V1 / f"{name}.mottle")


@pytest.fixture(scope="module")
def expected(name):
    return dict(np.load(V1 / f"{name}.npz"))


def test_none_is_missing():
    assert len(NAMES) == 16


def test_it_keeps_its_names_and_classes(model, expected):
    assert model.class_names == tuple(expected["names"])
    assert (segment(model, expected["image"]).classes == expected["classes"]).mean() > 0.999


def test_it_keeps_every_map(name, model, expected):
    """Classes alone would let most constants of applying a model change unnoticed."""
    with np.load(V1 / "maps.npz") as maps, np.load(V1 / "maps_avx2.npz") as others:
        for kind, found in sample_maps(model, expected["image"]).items():
            wanted = maps[f"{name}.{kind}"]
            assert (found.shape, found.dtype.kind) == (wanted.shape, wanted.dtype.kind)
            rounding = 1e-3 * max(1, np.abs(wanted).max())
            if np.allclose(found, others.get(f"{name}.{kind}", np.nan), rtol=0, atol=rounding):
                continue
            np.testing.assert_allclose(found, wanted, rtol=0, atol=rounding, err_msg=kind)


def test_it_survives_saving_in_todays_format(model, expected, tmp_path):
    model.save(tmp_path / "a.mottle")
    assert json.loads((tmp_path / "a.mottle").read_text())["version"] == 2
    loaded = mottle.load(tmp_path / "a.mottle")
    assert (loaded.fingerprint, repr(loaded)) == (model.fingerprint, repr(model))
    found, before = (segment(each, expected["image"]).memberships for each in (loaded, model))
    np.testing.assert_array_equal(found, before)


@pytest.mark.parametrize("name", ["joined", "lit", "noisy", "ramp", "texture_wide"], scope="module")
def test_a_tile_equals_the_whole_inside_its_halo(model, expected):
    halo, step = model.classifier.halo, model.classifier.alignment
    image = expected["image"]
    image = np.pad(image, [(0, 2 * halo), (0, 0), (0, 0)][: image.ndim], "symmetric")
    mask = np.indices(image.shape[:2]).sum(axis=0) % 90 > 9
    whole = segment(model, image, mask=mask)
    tile = segment(model, image[step:-7], mask=mask[step:-7])
    for kind in ("memberships", "novelty", "embedding"):
        inside = getattr(whole, kind)[step:-7][halo:-halo]
        assert inside.size
        np.testing.assert_allclose(getattr(tile, kind)[halo:-halo], inside, atol=1e-4)


@pytest.mark.parametrize("name", ["lit", "paper", "ramp"], scope="module")
def test_it_segments_a_dask_array_in_tiles(model, expected, monkeypatch):
    image = np.concatenate([expected["image"]] * 3)
    monkeypatch.setattr("mottle.tiled.maps.TILE_SIDE", 128)
    tiled = segment(model, pytest.importorskip("dask.array").from_array(image, 128))
    np.testing.assert_allclose(tiled.memberships, segment(model, image).memberships, atol=1e-4)


@pytest.mark.parametrize("method", ["refined", "paper"])
def test_it_gives_the_classes_of_an_image_that_it_was_not_fitted_on(method):
    classes = mottle.load(V1.parent / f"{method}.mottle").segment(textures(1)).classes
    wanted = mottle.read_labels(V1.parent / f"{method}.png")
    assert len(np.unique(wanted)) == 4
    assert (classes == wanted).mean() > 0.999


def test_bands_are_still_clipped_half_their_range_past_it():
    model = mottle.load(V1 / "bands.mottle")
    image = np.load(V1 / "bands.npz")["image"].astype(np.float32)
    image[0, :2] = [[-1e6], [1e6]]
    planes = model.scale.planes(segment(model, image).image).values
    assert (planes.min(), planes.max()) == (-50, 150)
