import base64
import copy
import json
import shutil
import tracemalloc
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from model.saved import write_fixtures

import mottle
from mottle import MottleError
from mottle.api import model_file
from mottle.core.image import PixelSize

METHODS = ["refined", "paper", "strokes"]
ODD_VALUES = [None, True, -1, 0, 1, 3, 10**6, 10**12, 10**30, 0.5, 1e300, "", "Paper", [], [1], {}]


@pytest.fixture(scope="module", params=METHODS)
def model(request):
    options = {"method": request.param}
    if request.param == "strokes":
        options = {"strokes": np.kron([[1, 2], [3, 4]], np.pad(np.eye(32, dtype=int), 16))}
    fitted = mottle.fit(write_fixtures.textures(0), 4, **options)
    size = PixelSize(0.5, 0.25, "µm")
    return replace(fitted, pixel_size=size, band_names=("r", "g", "b")).join([1, 3], "組織 <b>")


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "a.mottle")
    return tmp_path / "a.mottle"


def test_a_loaded_model_is_the_saved_one(model, path):
    loaded, image = mottle.load(path), write_fixtures.textures(1)
    assert (loaded.fingerprint, repr(loaded)) == (model.fingerprint, repr(model))
    assert loaded.method == model.method
    assert (loaded.pixel_size, loaded.band_names) == (model.pixel_size, ("r", "g", "b"))
    for name in ("memberships", "novelty", "regions"):
        expected = getattr(model.segment(image), name)
        np.testing.assert_array_equal(getattr(loaded.segment(image), name), expected)


def rewrite(path, change):
    """Change a file's content in place, and keep its checksum right."""
    document = json.loads(path.read_text())
    change(document["model"])
    path.write_text(json.dumps(document | {"sha256": model_file.digest(document["model"])}))


def test_the_state_is_flat(path):
    for value in json.loads(path.read_text())["model"]["state"].values():
        if isinstance(value, dict):
            assert value.keys() == {"dtype", "shape", "data"}
        elif isinstance(value, list):
            assert all(isinstance(item, int | str) for item in value)


@pytest.mark.parametrize(
    ("method", "kept", "value"),
    [(mottle.Refined, "merge", "formula"), (mottle.Paper, "min_share", 0.25)],
)
def test_settings_come_back_and_never_damage_a_model(method, kept, value, halves, tmp_path):
    path = tmp_path / "a.mottle"
    mottle.fit(halves, 2, method=method(**{kept: value})).save(path)
    assert mottle.load(path).method == method(**{kept: value})
    rewrite(path, lambda content: content.update(settings={"from_a_later_day": 1, kept: value}))
    assert mottle.load(path).method == method(**{kept: value})
    rewrite(path, lambda content: content.update(settings={kept: "unheard of"}))
    assert mottle.load(path).method == method()
    rewrite(path, lambda content: content.pop("settings"))
    assert mottle.load(path).method == method()


def test_a_subclass_of_a_method_saves(halves, tmp_path):
    @dataclass(frozen=True)
    class Logged(mottle.Refined):
        log: object = print

    model = replace(mottle.fit(halves, 2), method=Logged(merge="formula"))
    model.save(tmp_path / "a.mottle")
    loaded = mottle.load(tmp_path / "a.mottle")
    assert (loaded.method, loaded.fingerprint) == (
        mottle.Refined(merge="formula"),
        model.fingerprint,
    )


def test_an_unknown_recipe_asks_for_a_newer_mottle(path):
    rewrite(path, lambda content: content.update(recipe="os:system"))
    with pytest.raises(MottleError, match="recipe 'os:system', which needs a newer Mottle"):
        mottle.load(path)


def test_every_value_of_the_state_is_needed(path):
    good = path.read_text()
    for name in json.loads(good)["model"]["state"]:
        path.write_text(good)
        rewrite(path, lambda content, name=name: content["state"].pop(name))
        with pytest.raises(MottleError, match=f"damaged model file: {name} is missing"):
            mottle.load(path)


def test_an_editors_line_ends_and_byte_order_mark_do_no_harm(model, path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert mottle.load(path).fingerprint == model.fingerprint


def test_a_failed_save_keeps_the_older_file(model, path, monkeypatch):
    def fill_the_disk(self, text, encoding):
        self.write_bytes(b"{")
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(MottleError, match="No space left"):
        model.rename({1: "other"}).save(path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [before]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a Mottle model"),
        (b"\x80\x04K\x01.", "not a Mottle model"),
        (b"[" * 100_000, "not a Mottle model"),
        (b'{"format": "mottle model", "version": 3}', "model format 3, .* reads formats up to 2"),
        (b'{"format": "mottle model", "version": [1]}', r"model format \[1\]"),
        (b'{"format": "mottle model", "version": 2}', "damaged"),
        (b'{"format": "mottle model", "version": 1}', "damaged"),
    ],
    ids=["empty", "pickle", "deep", "newer", "odd", "bare", "older and bare"],
)
def test_other_files_are_refused(content, message, tmp_path):
    (tmp_path / "x").write_bytes(content)
    with pytest.raises(MottleError, match=message):
        mottle.load(tmp_path / "x")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MottleError, match=r"cannot read .*absent"):
        mottle.load(tmp_path / "absent")


def test_damaged_bytes_never_give_another_model(model, path):
    good, rng = path.read_bytes(), np.random.default_rng(0)
    refused = 0
    for trial in range(200):
        at = rng.integers(len(good) if trial % 2 else 1000)
        rest = [good[at + 1 :], good[at + rng.integers(200) :], b""][trial % 3]
        path.write_bytes(good[:at] + rng.bytes(1) + rest)
        try:
            assert mottle.load(path).fingerprint == model.fingerprint
        except MottleError:
            refused += 1
    assert refused > 180


def variants(node):
    """Copies of a JSON tree, each with one value changed, or one array resized or refilled."""
    yield from ODD_VALUES
    if isinstance(node, dict) and "data" in node:
        array = np.frombuffer(base64.b64decode(node["data"]), node["dtype"]).reshape(node["shape"])
        changed = [array.ravel()[:0], array[None], array.T, array[..., :-1], array[:-1]]
        changed += [array.astype("<f8"), array.astype("<i4"), array * 0, array[::-1]]
        changed += [np.full_like(array, 10**9 if array.itemsize > 2 else 100)]
        for other in changed:
            data = base64.b64encode(other.tobytes()).decode()
            yield {"dtype": other.dtype.str, "shape": list(other.shape), "data": data}
        yield node | {"shape": [10**7] * 2}
        yield node | {"dtype": "O"}
    elif isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            for variant in variants(node[key]):
                changed = copy.copy(node)
                changed[key] = variant
                yield changed


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_wrong_values_under_a_right_checksum_are_refused_or_harmless(path):
    assert_variants_harmless(path, write_fixtures.textures(1)[40:88, 40:88])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "upgraded"), [("lit", True), ("ramp", True), ("ramp", False), ("paper", False)]
)
def test_so_are_those_of_older_models(name, upgraded, tmp_path):
    path = Path(shutil.copy(write_fixtures.V1 / f"{name}.mottle", tmp_path))
    if upgraded:
        mottle.load(path).save(path)
    assert_variants_harmless(path, np.load(write_fixtures.V1 / f"{name}.npz")["image"][:48, :48])


def assert_variants_harmless(path, image):
    document = json.loads(path.read_text())
    assert mottle.load(path).segment(image).memberships.size  # Compiles outside the measurement.
    messages = []
    tracemalloc.start()
    try:
        for content in variants(document["model"]):
            changed = {"model": content, "sha256": model_file.digest(content)}
            path.write_text(json.dumps(document | changed))
            try:
                loaded = mottle.load(path)
                assert loaded.segment(image).memberships.shape == (48, 48, loaded.n_classes)
            except MottleError as error:
                messages.append(str(error))
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
    assert len(messages) > 300
    assert not any("\n" in message for message in messages)
