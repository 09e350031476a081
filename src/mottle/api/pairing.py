"""Find which of a fit's strokes belong to which of its images."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mottle.api.options import one_each
from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.legend import Legend
from mottle.io.opening import is_zarr
from mottle.io.partners import Partners
from mottle.io.strokes import Strokes, open_strokes

if TYPE_CHECKING:
    from mottle.tiled.scene import Scene

    Pairs = Iterator[tuple[Image | Scene, Strokes | None]]


def pair_with_strokes(
    images: "Iterable[Image | Scene]", strokes: Any, field: Any, legend: Legend
) -> "tuple[Pairs, bool]":
    """Each image with its strokes or None, one at a time, and whether there is only one image."""
    if not isinstance(field, str | None):
        raise MottleError(f"stroke_field must be the name of a field, not {field!r}")
    waiting = iter(images)
    first = list(islice(waiting, 2))
    is_lone, images = len(first) == 1, chain(iter(first), waiting)
    if isinstance(strokes, str | os.PathLike):
        pairs = _by_name(images, Path(strokes), is_lone)
    elif is_lone and not (isinstance(strokes, list | tuple) and len(strokes) == 1):
        is_stack = getattr(strokes, "ndim", 2) == 3 and len(strokes) == 1
        pairs = one_each(
            images, strokes if is_stack or isinstance(strokes, Iterator) else [strokes], "strokes"
        )
    elif getattr(strokes, "ndim", 3) == 2:
        raise MottleError("give a list of strokes, one for each image, with None for no strokes")
    else:
        pairs = one_each(images, strokes, "strokes")
    opened = (
        (
            image,
            None
            if own is None
            else open_strokes(
                own, image.blank if not isinstance(image, Image) else image, legend, field
            ),
        )
        for image, own in pairs
    )
    return opened, is_lone


def _by_name(
    images: "Iterable[Image | Scene]", path: Path, is_lone: bool
) -> "Iterator[tuple[Image | Scene, Path | None]]":
    """A folder's files, or one file among several images, go with the image of the same stem."""
    if not path.exists():
        raise MottleError(f"the strokes {path} do not exist")
    is_folder = path.is_dir() and not is_zarr(path)
    partners, seen = Partners.of(path) if is_folder else Partners([path]), dict[Path, str]()
    for image in images:
        found = partners.find(Path(image.name)) if is_folder or not is_lone else [path]
        if len(found) > 1:
            raise MottleError(f"{image.name} has several strokes: {', '.join(map(str, found))}")
        if found and found[0] in seen:
            raise MottleError(f"two images are named like {found[0]}: give a list of strokes")
        seen |= dict.fromkeys(found, image.name)
        yield image, found[0] if found else None
    if not seen:
        raise MottleError(f"no image is named like {'a file in ' * is_folder}{path}")
