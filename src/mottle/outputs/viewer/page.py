"""Put a result and the viewer's files together as one page."""

import hashlib
import json
from importlib.resources import files
from pathlib import PurePath
from string import Template
from typing import Any

from mottle.core.palette import SCRAMBLE, palette
from mottle.core.words import counted
from mottle.io.masks import extent_note
from mottle.io.source import EXTENT, SOFTWARE
from mottle.outputs.pictures.display import display_pixels
from mottle.outputs.products import Objects, WholeResult
from mottle.outputs.viewer.commands import commands
from mottle.outputs.viewer.layers import Layers
from mottle.outputs.viewer.leaves import pack_hierarchy, pack_objects

_SCRIPTS = (
    "arrays", "regions", "selection", "download", "camera", "painter", "objects", "numbers",
    "panels", "card", "export", "memory", "app",
)  # fmt: skip


def viewer_html(result: WholeResult, objects: Objects | None = None) -> str:
    """A page that needs no server and no other file. `objects` get a layer of their own."""
    # With no "<" in it, no name can close the element that holds the data.
    data = json.dumps(_data(result, objects), allow_nan=False).replace("<", "\\u003c")
    return Template(_asset("page.html")).substitute(
        style=_asset("style.css"),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
        data=data,
        fingerprint=hashlib.sha256(data.encode()).hexdigest()[:16],
    )


def _data(result: WholeResult, objects: Objects | None) -> dict[str, Any]:
    image, table = result.image, result.class_table()
    picture = display_pixels(image)
    layers = Layers(result, picture)
    height, width = image.shape
    facts = [f"{width} × {height} pixels", counted(result.model.n_classes, "class")]
    if objects:
        facts.append(counted(len(objects.table["area"]), "object"))
    if image.pixel_size:
        facts.append(f"{image.pixel_size} a pixel")
    return {
        "name": image.name,
        "stem": PurePath(image.name).stem or "image",
        "facts": facts,
        "width": width,
        "height": height,
        "unit": table["unit"][0],
        "count": int(result.regions.max()),
        "layers": layers.general(),
        "classes": layers.of_classes(table["share"]),
        "confidence": layers.confidence(),
        "arrays": pack_hierarchy(result, picture),
        "objects": objects and _objects(objects, layers),
        "commands": commands(result.run, result.detail.min_size),
        "maskNote": [EXTENT, extent_note(image)],
        "labelFile": {
            "palette": palette().ravel().tolist(),
            "scramble": SCRAMBLE,
            "software": SOFTWARE,
        },
    }


def _objects(objects: Objects, layers: Layers) -> dict[str, Any]:
    caption = f"{counted(len(objects.table['area']), 'object')} of {objects.class_name}"
    return {
        "layer": layers.of_objects(objects) | {"caption": caption},
        "unit": next(iter(objects.table["unit"]), None),
        "arrays": pack_objects(objects),
    }


def _asset(name: str) -> str:
    return (files("mottle.outputs.viewer") / "assets" / name).read_text(encoding="utf-8")
