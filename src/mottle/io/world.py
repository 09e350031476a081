"""World files (.tfw, .pgw, .jgw, .wld), which place the picture beside them on a map."""

import math
from pathlib import Path

from mottle.core.errors import MottleError
from mottle.core.georeference import Georeference


def find_world_file(image: Path) -> Path | None:
    """The image's world file, under any of the names that GDAL looks for."""
    kind = image.suffix[1:].lower()
    suffixes = (f".{kind[0]}{kind[-1]}w", f".{kind}w", ".wld") if kind else ()
    paths = (image.with_suffix(case) for suffix in suffixes for case in (suffix, suffix.upper()))
    return next((path for path in paths if path.is_file()), None)


def read_world_file(image: Path) -> Georeference | None:
    """The transform in the image's world file, if it has one. Such a file names no CRS."""
    if (path := find_world_file(image)) is None:
        return None
    try:
        a, d, b, e, c, f = map(float, path.read_text("utf-8-sig").replace(",", ".").split())
    except ValueError as error:
        raise MottleError(f"its world file, {path.name}, does not hold six numbers") from error
    if not math.isfinite(a + b + c + d + e + f) or a * e == b * d:
        raise MottleError(f"its world file, {path.name}, gives a pixel no area or no place")
    return Georeference((a, b, c, d, e, f)).window(-0.5, -0.5)  # It places the pixel's centre.
