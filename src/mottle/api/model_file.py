"""Model files: JSON that mirrors a model's dataclasses. docs/models.md gives the format.

Loading builds only the types that the fields' annotations name, and each checks its own values.
"""

import base64
import hashlib
import importlib
import json
import math
from dataclasses import fields, is_dataclass
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from mottle.api.model import Model
from mottle.core.errors import MottleError
from mottle.core.protocols import Classifier, Method
from mottle.io.atomic import atomic_path

FORMAT = "mottle model"
VERSION = 1
# A hundred times a large model. It bounds the memory that loading takes.
MOST_BYTES = 64 * 2**20
# The types that may stand in a field of each protocol, and their modules.
_CHOICES: dict[Any, dict[str, str]] = {
    Method: {"Paper": "mottle.methods.paper", "Refined": "mottle.methods.refined"},
    Classifier: {
        "PaperClassifier": "mottle.methods.paper.classifier",
        "RefinedClassifier": "mottle.methods.refined.classifier",
    },
}
_DTYPES = ("|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<i8", "<f4", "<f8")


def save(model: Model, path: str | PathLike[str]) -> None:
    """Write a model, replacing any file at `path` only once the new one is whole."""
    content = _encode(model)
    document = {"format": FORMAT, "version": VERSION, "sha256": digest(content), "model": content}
    with atomic_path(Path(path)) as partial:
        partial.write_text(json.dumps(document, indent=1) + "\n", encoding="ascii")


def load(path: str | PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote.

    The file holds no code. One that is damaged, or in another version of the format, raises
    `MottleError`.
    """
    document = _read_document(path)
    if document.get("version") != VERSION:
        raise MottleError(
            f"{path} has model format {document.get('version')!r:.20}, but this version of "
            f"Mottle reads format {VERSION}"
        )
    try:
        content = document["model"]
        if document["sha256"] != digest(content):
            raise MottleError("its checksum does not match its content")
        return _decode(content, Model, "model")
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        cause = error if isinstance(error, MottleError) else "its fields do not fit together"
        raise MottleError(f"{path} is a damaged model file: {cause}") from error


def fingerprint(model: Model) -> str:
    """The checksum that the model's file has."""
    return digest(_encode(model))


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


def _encode(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        little = value.astype(value.dtype.newbyteorder("<"))
        data = base64.b64encode(little.tobytes()).decode()
        return {"dtype": little.dtype.str, "shape": list(value.shape), "data": data}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        return [_encode(item) for item in value]
    if isinstance(value, NoneType | bool | int | float | str):
        return value
    kind = type(value)
    if not (is_dataclass(kind) and kind.__module__.startswith("mottle.")):
        raise MottleError(f"a model that holds a {kind.__name__} cannot be saved")
    content = {each.name: _encode(getattr(value, each.name)) for each in fields(kind) if each.init}
    return {"type": kind.__name__, **content}


def _decode(value: Any, kind: Any, name: str) -> Any:
    """`value` as the annotated `kind`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        for option in arguments:
            if _has_form(value, option):
                return _decode(value, option, name)
    elif _has_form(value, kind):
        if kind is np.ndarray:
            return _decode_array(value, name)
        if isinstance(value, dict):
            if kind in _CHOICES:
                kind = getattr(
                    importlib.import_module(_CHOICES[kind][value["type"]]), value["type"]
                )
            return _decode_fields(value, kind, name)
        if isinstance(value, list):
            kinds = [arguments[0]] * len(value) if arguments[-1] is ... else arguments
            return tuple(_decode(*pair, name) for pair in zip(value, kinds, strict=True))
        return value
    raise MottleError(f"{name} has the wrong kind of value")


def _has_form(value: Any, kind: Any) -> bool:
    """Whether `value` is how `_encode` writes a `kind`."""
    if get_origin(kind) is Literal:
        return any(type(value) is type(option) and value == option for option in get_args(kind))
    if get_origin(kind) is tuple:
        return isinstance(value, list)
    if isinstance(value, dict):
        if is_dataclass(kind):
            return value.get("type") == getattr(kind, "__name__", None)
        return kind in _CHOICES if "type" in value else kind is np.ndarray
    if type(value) in (int, float):
        return kind in (float, type(value)) and abs(value) < (2**63 if kind is int else math.inf)
    return kind is type(value) or (kind is Any and value is None)


def _decode_fields(value: dict[str, Any], kind: Any, name: str) -> Any:
    names = [each.name for each in fields(kind) if each.init]
    if value.keys() != {"type", *names}:
        raise MottleError(f"{name} has missing or unknown fields")
    kinds = get_type_hints(kind)
    return kind(**{key: _decode(value[key], kinds[key], f"{name}.{key}") for key in names})


def _decode_array(value: dict[str, Any], name: str) -> np.ndarray:
    """The values come from the file's own bytes, so no stated shape can allocate more."""
    if value["dtype"] not in _DTYPES:
        raise MottleError(f"{name} has an unknown dtype")
    flat = np.frombuffer(base64.b64decode(value["data"], validate=True), value["dtype"])
    shape = value["shape"]
    if not all(type(n) is int and 0 <= n <= MOST_BYTES for n in shape) or len(shape) > 8:
        raise MottleError(f"{name} has an impossible shape")
    if math.prod(shape) != flat.size:
        raise MottleError(f"{name} does not hold as many values as its shape says")
    if not np.isfinite(flat).all():
        raise MottleError(f"{name} holds values that are not finite")
    return flat.astype(flat.dtype.newbyteorder("=")).reshape(shape)
