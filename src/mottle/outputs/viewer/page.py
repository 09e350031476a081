"""Put a result and the viewer's files together as one page."""

import json
from importlib.resources import files
from pathlib import PurePath
from string import Template

from mottle.core.palette import SCRAMBLE, palette
from mottle.core.words import counted
from mottle.io.source import SOFTWARE
from mottle.outputs.pictures.display import display_pixels
from mottle.outputs.products import WholeResult
from mottle.outputs.viewer.layers import Layers
from mottle.outputs.viewer.leaves import pack_hierarchy

_SCRIPTS = ("regions.js", "download.js", "camera.js", "painter.js", "panels.js", "app.js")


def viewer_html(result: WholeResult) -> str:
    """A page that needs no server and no other file."""
    image, table = result.image, result.class_table()
    picture = display_pixels(image)
    layers = Layers(result, picture)
    height, width = image.shape
    facts = [f"{width} × {height} pixels", counted(result.model.n_classes, "class")]
    if image.pixel_size:
        facts.append(f"{image.pixel_size} a pixel")
    data = {
        "name": image.name,
        "stem": PurePath(image.name).stem or "image",
        "facts": " · ".join(facts),
        "width": width,
        "height": height,
        "pixelArea": table["area"].sum() / table["pixels"].sum(),
        "unit": None if table["unit"][0] == "pixel" else table["unit"][0],
        "count": int(result.regions.max()),
        "layers": layers.general(),
        "classes": layers.of_classes(table["share"]),
        "arrays": pack_hierarchy(
            result.hierarchy, result.detail.min_size, picture, result.memberships
        ),
        "labelFile": {
            "palette": palette().ravel().tolist(),
            "scramble": SCRAMBLE,
            "software": SOFTWARE,
        },
    }
    return Template(_asset("page.html")).substitute(
        style=_asset("style.css"),
        script="\n".join(map(_asset, _SCRIPTS)),
        # With no "<" in it, no name can close the element that holds the data.
        data=json.dumps(data, allow_nan=False).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return (files("mottle.outputs.viewer") / "assets" / name).read_text(encoding="utf-8")
