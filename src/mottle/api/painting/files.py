"""Save strokes as files that the command takes, and open those or any others that it does."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mottle.api.painting.classes import ClassList
from mottle.api.painting.pictures import Index, Picture, Plane
from mottle.api.painting.session import Sheets, marked_classes
from mottle.api.painting.sheet import Sheet
from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.legend import Legend
from mottle.core.palette import class_palette
from mottle.io.opening import naming, open_source
from mottle.io.partners import Partners
from mottle.io.stacks import open_slices
from mottle.io.stroke_tiff import write_stroke_tiff
from mottle.io.strokes import open_strokes
from mottle.io.suffixes import DATA_SUFFIXES, IMAGE_SUFFIXES, LABEL_ENDING, is_vector


@dataclass(frozen=True)
class OpenedStrokes:
    """The `sheets` that some `files` hold, and their classes' names and colours."""

    files: dict[Picture, Path]
    sheets: dict[Plane, Sheet]
    names: dict[int, str]
    colors: dict[int, str]

    def of(self, picture: Picture) -> tuple[int, dict[Index, Sheet]]:
        """The level of a picture's strokes, and those of each slice."""
        own = {plane: sheet for plane, sheet in self.sheets.items() if plane.picture is picture}
        level = next((plane.level for plane in own), len(picture.shapes) - 1)
        return level, {plane.index: sheet for plane, sheet in own.items()}


def stroke_path(folder: Path, picture: Picture) -> Path:
    """Where the command looks for a picture's strokes."""
    return folder / f"{_stem(picture)}.strokes.tif"


def save_strokes(
    folder: Path, pictures: Sequence[Picture], sheets: Sheets, classes: ClassList
) -> list[Path]:
    """One label TIFF for each picture, with a page for each slice, at the strokes' resolution."""
    paths = [stroke_path(folder, picture) for picture in pictures]
    if clash := next((path for path in paths if paths.count(path) > 1), None):
        raise MottleError(f"two images would have their strokes in {clash.name}: rename one")
    count = max([len(classes), *marked_classes(sheets.values())])
    names, colors = classes.all_names(count), class_palette(classes.all_colors(count))
    for picture, path in zip(pictures, paths, strict=True):
        level = next((plane.level for plane in sheets if plane.picture is picture), 0)
        blank = Sheet.blank(picture.shapes[level])
        pages = [sheets.get(plane, blank) for plane in _planes(picture, level)]
        write_stroke_tiff(path, pages, names, colors)
    return paths


def open_stroke_files(folder: Path, pictures: Iterable[Picture]) -> OpenedStrokes:
    """The strokes of those pictures for which a folder has a file."""
    partners, legend, files = Partners(folder), Legend(), dict[Picture, Path]()
    keyed: dict[Plane, Sheet] = {}
    for picture in pictures:
        named = [
            file for file in partners.files if LABEL_ENDING.sub("", file.stem) == _stem(picture)
        ]
        # The image itself may lie among them.
        own = [file for file in named if file.stem != _stem(picture) or is_vector(file)]
        found = [
            file for file in own or named if not (picture.path and file.samefile(picture.path))
        ]
        if stroke_path(folder, picture) in found:
            found = [stroke_path(folder, picture)]
        if len(found) > 1:
            raise MottleError(f"{picture.name} has several strokes: {', '.join(map(str, found))}")
        for file in found:
            files[picture] = file
            keyed |= _read(file, picture, legend)
    if not keyed:
        raise MottleError(f"{folder} holds no strokes that are named like an open image")
    numbering = legend.settle(marked_classes(keyed.values()))
    sheets = {
        plane: replace(sheet, numbers=numbering.table[sheet.numbers].astype(np.uint8))
        for plane, sheet in keyed.items()
    }
    # A class may have a name before it has a stroke.
    names, colors = ({n: own[at] for n, own in legend.described.items()} for at in (0, 1))
    return OpenedStrokes(files, sheets, names | numbering.names, colors | numbering.colors)


def _read(file: Path, picture: Picture, legend: Legend) -> dict[Plane, Sheet]:
    """Its marked planes, with the legend's keys. A label image's shape tells its level."""
    if is_vector(file):
        if picture.slices:
            raise MottleError(f"{file}: shapes do not say which slice they are on")
        opened = picture.open((), 0)
        blank = opened if isinstance(opened, Image) else opened.blank
        sheet = Sheet.of(open_strokes(file, blank, legend, None), blank.shape)
        return {Plane(picture): sheet} if sheet else {}
    pages, found = open_slices(file) if picture.slices else None, {}
    with naming(file):
        if pages and len(pages.layout) != (count := math.prod(picture.slices)):
            raise MottleError(f"it has {len(pages.layout)} slices, but {picture.name} has {count}")
        shape = (pages.open(0) if pages else open_source(file)).shape
    level = picture.shapes.index(shape) if shape in picture.shapes else 0
    for at, plane in enumerate(_planes(picture, level)):
        blank = Image(np.zeros((1, 1, 1), np.uint8), name=picture.name).spread(plane.shape)
        strokes = open_strokes(pages.open(at) if pages else file, blank, legend, None)
        if sheet := Sheet.of(strokes, plane.shape):
            found[plane] = sheet
    return found


def _planes(picture: Picture, level: int) -> list[Plane]:
    return [Plane(picture, index, level) for index in np.ndindex(picture.slices)]


def _stem(picture: Picture) -> str:
    """A layer's name need not be a file's."""
    name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", picture.name).lstrip(".") or "image"
    is_file = Path(name).suffix.lower() in (*IMAGE_SUFFIXES, *DATA_SUFFIXES, ".zarr")
    return Path(name).stem if is_file else name
