"""Model files: a flat state under a recipe's name, as JSON. docs/models.md gives the format."""

import base64
import contextlib
import hashlib
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

import numpy as np

from mottle.api.upgrades import UPGRADES
from mottle.core.errors import MottleError
from mottle.core.image import PixelSize
from mottle.core.marks import StrokeCheck
from mottle.core.protocols import Method
from mottle.core.state import State, prefixed
from mottle.features.scale_state import scale_from_state, scale_to_state
from mottle.io.atomic import atomic_path

# The fields of a `Model`, by name.
Parts = Mapping[str, Any]
Built = TypeVar("Built")

FORMAT = "mottle model"
VERSION = 2
# The largest file that is loaded, which bounds memory. It is 100 times a large model.
MOST_BYTES = 64 * 2**20
# Each recipe's classifier, and its method's settings. Only those in use are imported.
RECIPES = {
    "cell_scores": ("mottle.methods.cell_scores:CellScores", "mottle.methods.refined:Refined"),
    "pooled": (
        "mottle.methods.refined.classifier:RefinedClassifier",
        "mottle.methods.refined:Refined",
    ),
    "strokes": (
        "mottle.methods.strokes.classifier:StrokeClassifier",
        "mottle.methods.refined:Refined",
    ),
    "paper": ("mottle.methods.paper:PaperClassifier", "mottle.methods.paper:Paper"),
}
_DTYPES = ("|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<i8", "<f4", "<f8")
# What reading JSON of an unexpected form raises.
_MALFORMED = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError


def save(model: Parts, path: str | PathLike[str]) -> None:
    """Write a model, replacing any file at `path` only once the new one is whole."""
    content = _content(model)
    document = {"format": FORMAT, "version": VERSION, "sha256": digest(content), "model": content}
    with atomic_path(Path(path)) as partial:
        partial.write_text(json.dumps(document, indent=1) + "\n", encoding="ascii")


def read(path: str | PathLike[str], build: Callable[..., Built]) -> Built:
    """A model, built from a file's parts. What `build` refuses counts as damage too."""
    document = _read_document(path)
    version = document.get("version")
    if type(version) is not int or version not in (*UPGRADES, VERSION):
        raise MottleError(
            f"{path} has model format {version!r:.20}, but this version of Mottle reads formats "
            f"up to {VERSION}"
        )
    try:
        content = document["model"]
        if document["sha256"] != digest(content):
            raise MottleError("its checksum does not match its content")
        for older in range(version, VERSION):
            content = UPGRADES[older](content)
        recipe = content["recipe"]
        if recipe in RECIPES:
            return build(**_parts(content))
    except _MALFORMED as error:
        cause = error if isinstance(error, MottleError) else "its fields do not fit together"
        raise MottleError(f"{path} is a damaged model file: {cause}") from error
    raise MottleError(f"{path} has the recipe {recipe!r:.40}, which needs a newer Mottle")


def fingerprint(model: Parts) -> str:
    """The checksum of the file that `save` would write."""
    return digest(_content(model))


def digest(content: Any) -> str:
    """SHA-256 of JSON in one fixed layout, so that changing a file's line ends does no harm."""
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def _read_document(path: str | PathLike[str]) -> dict[str, Any]:
    if not isinstance(path, str | PathLike):
        raise MottleError(f"the model's path must be a string or a Path, not {type(path).__name__}")
    try:
        with Path(path).open("rb") as file:
            too_long = file.seek(0, 2) > MOST_BYTES
            file.seek(0)
            document = None if too_long else json.loads(file.read(MOST_BYTES))
    except OSError as error:
        raise MottleError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise MottleError(f"{path} is not a Mottle model, or is cut short or damaged")
    return document


def _content(model: Parts) -> dict[str, Any]:
    classifier, size = model["classifier"], model["pixel_size"]
    state = {
        "class_names": model["names"],
        "class_colors": model["colors"],
        "joins": model["groups"],
        "band_names": model["band_names"],
        "color_given": model["color_given"],
        **({f"pixel_size.{key}": getattr(size, key) for key in ("y", "x", "unit")} if size else {}),
        **scale_to_state(model["scale"]),
        **prefixed(check=model["check"]),
        **classifier.to_state(),
    }
    # What a subclass adds is left out, since the model comes back with the method itself.
    settings = fields(resolve_name(RECIPES[classifier.recipe][1]))
    return {
        "recipe": classifier.recipe,
        "settings": {each.name: _encode(getattr(model["method"], each.name)) for each in settings},
        "state": {name: _encode(value) for name, value in state.items()},
    }


def _parts(content: dict[str, Any]) -> Parts:
    classifier, method = map(resolve_name, RECIPES[content["recipe"]])
    state = State({name: _decode(value, name) for name, value in content["state"].items()})
    size, classifier = None, classifier.from_state(state)
    if state.has("pixel_size"):
        sides = state.number("pixel_size.y"), state.number("pixel_size.x")
        size = PixelSize(*sides, state.text("pixel_size.unit"))
    return {
        "method": _with_settings(method(), content.get("settings")),
        "scale": scale_from_state(state),
        "classifier": classifier,
        "check": StrokeCheck.from_state(state, classifier.n_classes),
        "pixel_size": size,
        "color_given": state.choice("color_given", False, True),
        "groups": state.items("joins", int),
        "names": state.items("class_names", str),
        "band_names": state.items("band_names", str),
        "colors": state.items("class_colors", str),
    }


def _with_settings(method: Any, record: Any) -> Method:
    """A method with each recorded setting that it accepts. The rest keep their defaults."""
    for name, value in record.items() if isinstance(record, dict) else ():
        with contextlib.suppress(*_MALFORMED):
            method = replace(method, **{name: value})
    return method


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        little = value.astype(value.dtype.newbyteorder("<"))
        data = base64.b64encode(little.tobytes()).decode()
        return {"dtype": little.dtype.str, "shape": list(value.shape), "data": data}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise MottleError(f"a model that holds a {type(value).__name__} cannot be saved")


def _decode(value: Any, name: str) -> Any:
    """Decode a value. An array's size comes from its bytes, so a false shape cannot allocate."""
    if not isinstance(value, dict):
        return value
    if value["dtype"] not in _DTYPES:
        raise MottleError(f"{name!r:.40} has an unknown dtype")
    flat = np.frombuffer(base64.b64decode(value["data"], validate=True), value["dtype"])
    shape = value["shape"]
    if not all(type(n) is int and 0 <= n <= MOST_BYTES for n in shape) or len(shape) > 8:
        raise MottleError(f"{name!r:.40} has an impossible shape")
    if math.prod(shape) != flat.size:
        raise MottleError(f"{name!r:.40} does not hold as many values as its shape says")
    return flat.astype(flat.dtype.newbyteorder("=")).reshape(shape)
