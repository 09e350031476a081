"""Find which of a fit's strokes belong to which of its images."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mottle.api.options import one_each
from mottle.core.errors import MottleError, MottleWarning
from mottle.core.image import Image
from mottle.core.legend import Legend
from mottle.io.partners import Partners
from mottle.io.strokes import Strokes, open_strokes
from mottle.io.suffixes import LABEL_ENDING, is_vector

if TYPE_CHECKING:
    from mottle.tiled.scene import Scene

    Images = Iterable[Image | Scene]
    Pairs = Iterator[tuple[Image | Scene, Strokes | None]]


@dataclass(frozen=True)
class StrokeFiles:
    """Files of strokes, and what gives the shape of an image's whole picture, by its name."""

    partners: Partners
    whole_shape: Callable[[str], tuple[int, int] | None] = lambda _: None


def pair_with_strokes(
    images: "Images", strokes: Any, field: Any, legend: Legend
) -> "tuple[Pairs, bool]":
    """Each image with its strokes or None, one at a time, and whether there is only one image."""
    if not isinstance(field, str | None):
        raise MottleError(f"stroke_field must be the name of a field, not {field!r}")
    waiting = iter(images)
    first = list(islice(waiting, 2))
    is_lone, images = len(first) == 1, chain(iter(first), waiting)
    if isinstance(strokes, str | os.PathLike):
        strokes = StrokeFiles(_partners(Path(strokes)))
    if isinstance(strokes, StrokeFiles):
        return _by_name(images, strokes, is_lone, field, legend), is_lone
    if is_lone and not _lists_one(strokes):
        strokes = [strokes]
    elif getattr(strokes, "ndim", 3) == 2:
        raise MottleError("give a list of strokes, one for each image, with None for no strokes")
    return (
        (image, None if own is None else open_strokes(own, _blank(image), legend, field))
        for image, own in one_each(images, strokes, "strokes")
    ), is_lone


def _partners(path: Path) -> Partners:
    """A folder in which some pictures have their strokes beside them holds images too."""
    found = Partners(path)
    plain = [
        file for file in found.files if not (is_vector(file) or LABEL_ENDING.search(file.stem))
    ]
    others = Partners(path, plain)
    return others if any(map(others.find, plain)) else found


def _lists_one(strokes: Any) -> bool:
    """Whether it is a list for a lone image, and not that image's own rows."""
    if isinstance(strokes, list | tuple):
        return len(strokes) == 1 or not isinstance(strokes[0] if strokes else 0, list | tuple)
    return isinstance(strokes, Iterator) or (getattr(strokes, "ndim", 2) == 3 and len(strokes) == 1)


def _blank(image: "Image | Scene") -> Image:
    return image if isinstance(image, Image) else image.blank


def _by_name(
    images: "Images", files: StrokeFiles, is_lone: bool, field: str | None, legend: Legend
) -> "Pairs":
    """Files go with the image of their stem. One file goes with a lone image, or with all maps."""
    partners, path, paired = files.partners, files.partners.path, set[Path]()
    for image in images:
        blank, found = _blank(image), partners.find(Path(image.name))
        is_shared = not (is_lone or partners.is_folder) and is_vector(path) and blank.georeference
        if is_shared or (is_lone and not partners.is_folder):
            found = [path]
        elif len(found) > 1:
            raise MottleError(f"{image.name} has several strokes: {', '.join(map(str, found))}")
        elif paired.intersection(found):
            raise MottleError(f"several images are named like {found[0]}")
        paired.update(found)
        strokes = None
        if found:
            whole, may_miss = files.whole_shape(image.name), bool(is_shared)
            strokes = open_strokes(found[0], blank, legend, field, whole=whole, may_miss=may_miss)
        yield image, strokes
    if not paired:
        raise MottleError(f"no image is named like {'a file in ' * partners.is_folder}{path}")
    if unread := [file.name for file in partners.files if file not in paired]:
        told = f"no image is named like these strokes, which were not read: {', '.join(unread)}"
        warnings.warn(told, MottleWarning, stacklevel=2)
