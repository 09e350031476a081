"""What the page offers for saving its cut or its selection as polygons and as a GeoTIFF.

Each text is a list of parts. The page joins them with the count or with the selection's code, so
nothing in a user's file name can be taken for a place to fill.
"""

import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mottle.outputs.products import Run

# A selection is the mask and its pieces are the regions, so these must not act a second time.
_NOT_FOR_SELECTION = "--mask", "--tissue", "--regions", "--region-size", "--min-size"
_SAVE = "--save=polygons --format=tif -o"


def commands(run: Run | None, min_size: int | None) -> dict[str, Any]:
    """For a shell if the command made the result, and else for Python."""
    if run is None:
        return {
            "inShell": False,
            "cut": [
                "import json, pathlib, mottle\n\nregions = result.hierarchy.cut(",
                f', min_size={min_size})\nmottle.write_labels("cut-',
                '.tif", regions, like=result.image)\npathlib.Path("cut-',
                '.geojson").write_text(json.dumps(result.polygons(regions)))',
            ],
            "selection": [
                'part = result.model.segment(result.image, mask="selection-',
                '.png", n_regions=1)\npart.save("selection-',
                '", "regions,polygons", format="tif")',
            ],
        }
    kept = (word for word in run.options if word.partition("=")[0] not in _NOT_FOR_SELECTION)
    return {
        "inShell": True,
        "cut": [f"{_start(run, run.options)} --cut=", *_ending(" ", run.folder / "cut")],
        "selection": [
            f"{_start(run, kept)} --mask=selection-",
            *_ending(".png --regions=1 ", run.folder / "selection"),
        ],
    }


def _start(run: Run, options: Iterable[str]) -> str:
    return shlex.join(["mottle", "segment", *map(_argument, run.inputs), *options])


def _ending(lead: str, folder: Path) -> list[str]:
    """What to save and where, in two parts: the folder's name ends in what goes between them."""
    before, _, after = shlex.quote(f"{_argument(folder)}-0").rpartition("0")
    return [f"{lead}{_SAVE} {before}", after]


def _argument(path: Path) -> str:
    """A path that cannot be taken for an option."""
    return "./" * path.as_posix().startswith("-") + path.as_posix()
