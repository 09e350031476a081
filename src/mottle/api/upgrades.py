"""Turn the content of an older model file into that of the next version of the format.

Each step works on plain JSON, with arrays still encoded, and so needs no class of its time.
"""

from base64 import b64decode
from collections.abc import Callable
from typing import Any

import numpy as np

Json = dict[str, Any]


def _from_version_1(model: Json) -> Json:
    """Version 1 nested the objects of a model, each with its `type`."""
    recipe, flatten = {
        "PaperClassifier": ("paper", _paper_1),
        "RefinedClassifier": ("cell_scores", _refined_1),
    }[model["classifier"]["type"]]
    state = {
        **_levels_1(model["scale"]),
        "class_names": model["names"],
        "joins": model["groups"],
        "band_names": [],
        "class_colors": [],
        "color_given": model["color_given"],
        **_fields(model["scale"] | {"tail_reach": 0.0, "tail_slope": 0.0}, "scale."),
        **_fields(model["pixel_size"] or {}, "pixel_size."),
        **flatten(model["classifier"]),
    }
    return {"recipe": recipe, "settings": model.get("method"), "state": state}


def _levels_1(scale: Json) -> Json:
    """Its `full_scale` is the least of 1, 255 and 65535 that held the values, or their peak."""
    low, span = (np.frombuffer(b64decode(scale[key]["data"]), "<f4") for key in ("low", "span"))
    full_scale, is_whole = scale["full_scale"], not scale["dtype"].startswith("float")
    peak = 255.0 if scale["dtype"] == "uint8" else full_scale * float((low + span).max())
    is_known = full_scale <= 255 or (full_scale == 65535 and peak > 2**14)  # Else 12 or 14 bits?
    white = max(full_scale, 255.0 * is_whole) if is_known else 0.0
    return {"scale.peak": peak, "scale.white": white}


def _paper_1(old: Json) -> Json:
    embedder = old["embedder"]
    return {
        **_fields(embedder["bins"], "bins."),
        **_fields(embedder["coarse"], "nodes."),
        **{name: embedder[name] for name in ("level", "reach", "filtering", "fine_steps")},
        **{name: old[name] for name in ("centers", "m", "usual_distance")},
    }


def _refined_1(old: Json) -> Json:
    scorer, colors, retouch = old["scorer"], old["colors"], old["colors"]["retouch"]
    state = {
        **_fields(old["describer"], "describer."),
        **_fields(old["embedder"]),
        **_fields(old["familiar"]),
        **{name: scorer[name] for name in ("window", "discriminants", "depth")},
        **{name: colors[name] for name in ("means", "deviations", "strength")},
        "n_classes": old["n_classes"],
        "cluster_maps": scorer["groups"],
        "class_maps": old["rows"],
        "least_density": colors["least"],
        "denoise": retouch["denoise"],
    }
    # Version 1 kept these constants in its code.
    if old["lighting"]:
        light = {"power": 1.0, "blur": 3.5, "passes": 2, "dark": 16.0}
        state |= _fields(old["lighting"] | light, "image_light.")
    if half := retouch["light_range"]:
        light = {"power": retouch["power"], "blur": retouch["blur"], "passes": 1, "dark": 10.0}
        light |= {"cell": 16, "low": retouch["light"] - half, "high": retouch["light"] + half}
        state |= _fields(light, "pixel_light.")
    return state


def _fields(old: Json, prefix: str = "") -> Json:
    return {prefix + name: value for name, value in old.items() if name != "type"}


# The step from each released version to the next.
UPGRADES: dict[int, Callable[[Json], Json]] = {1: _from_version_1}
