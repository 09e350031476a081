"""Models of format 2. These files and their expected results never change."""

import json

import numpy as np
import pytest
from model.saved.write_fixtures import sample_maps, segment
from model.saved.write_version_2 import V2

import mottle
from mottle.api.model_file import RECIPES

PATHS = sorted(V2.glob("*.mottle"))


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_it_opens_whole_and_gives_every_map(path):
    model, expected = mottle.load(path), np.load(path.with_suffix(".npz"))
    assert model.fingerprint == json.loads(path.read_text())["sha256"]
    assert model.class_names == tuple(expected["names"])
    assert (segment(model, expected["image"]).classes == expected["classes"]).mean() > 0.999
    for kind, found in sample_maps(model, expected["image"]).items():
        wanted = expected[kind]
        assert found.shape == wanted.shape
        rounding = 1e-3 * max(1, np.abs(wanted).max())
        np.testing.assert_allclose(found, wanted, rtol=0, atol=rounding, err_msg=kind)


def test_they_have_every_recipe_with_and_without_each_optional_part():
    parts = {}
    for content in (json.loads(path.read_text())["model"] for path in PATHS):
        groups = {name.partition(".")[0] for name in content["state"]}
        parts.setdefault(content["recipe"], []).append(groups)
    assert parts.keys() == RECIPES.keys()
    optional = {recipe: set.union(*own) - set.intersection(*own) for recipe, own in parts.items()}
    assert optional["pooled"] == {"exposure", "light", "drift", "pixel_size"}
    assert optional["strokes"] >= {"light"}
    assert any("exposure" in groups for groups in parts["strokes"])
