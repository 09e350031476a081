import base64
import copy
import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from model.saved import write_fixtures

import mottle
from mottle import MottleError
from mottle.api import model_file
from mottle.core.image import PixelSize

METHODS = ["refined", "paper"]
SAVED = Path(write_fixtures.__file__).parent
ODD_VALUES = [None, True, -1, 0, 1, 3, 10**6, 10**12, 10**30, 0.5, 1e300, "", "Paper", [], [1], {}]


@pytest.fixture(scope="module", params=METHODS)
def model(request):
    fitted = mottle.fit(write_fixtures.textures(0), 4, method=request.param)
    return replace(fitted, pixel_size=PixelSize(0.5, 0.5, "µm")).join([1, 3], "組織 <b>")


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "a.mottle")
    return tmp_path / "a.mottle"


def test_a_loaded_model_is_the_saved_one(model, path):
    loaded, image = mottle.load(path), write_fixtures.textures(1)
    assert (loaded.fingerprint, repr(loaded)) == (model.fingerprint, repr(model))
    assert loaded.method == model.method
    for name in ("memberships", "novelty", "regions"):
        expected = getattr(model.segment(image), name)
        np.testing.assert_array_equal(getattr(loaded.segment(image), name), expected)


@pytest.mark.parametrize("method", METHODS)
def test_a_model_saved_earlier_gives_the_classes_it_gave_then(method):
    classes = mottle.load(SAVED / f"{method}.mottle").segment(write_fixtures.textures(1)).classes
    expected = mottle.read_labels(SAVED / f"{method}.png")
    assert len(np.unique(expected)) == 4
    assert (classes == expected).mean() > 0.999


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
        (b'{"format": "mottle model", "version": 2}', "model format 2, .* reads format 1"),
        (b'{"format": "mottle model", "version": 1}', "damaged"),
    ],
    ids=["empty", "pickle", "deep", "newer", "bare"],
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
    document, image = json.loads(path.read_text()), write_fixtures.textures(1)[40:88, 40:88]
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
