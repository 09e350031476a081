"""Find the images that a list of files and folders stands for, and their masks."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mottle.core.errors import MottleError
from mottle.io.opening import is_zarr, is_zarr_output, read_header
from mottle.io.source import SOFTWARE
from mottle.io.suffixes import IMAGE_SUFFIXES, LABEL_ENDING
from mottle.outputs.kinds import KINDS

# Pictures that Mottle cannot read are listed all the same, to be reported and not left out unseen.
_UNREAD_SUFFIXES = (".heic", ".heif", ".avif", ".jp2", ".jxl", ".ppm", ".pgm")


@dataclass
class Inputs:
    """The images in order, each once, with Mottle's earlier outputs set aside."""

    images: list[Path] = field(default_factory=list)
    outputs: list[Path] = field(default_factory=list)


class Masks:
    """One mask for every image, or a folder in which each has a mask with its own stem."""

    def __init__(self, path: Path | None) -> None:
        if path is not None and not path.exists():
            raise MottleError(f"the mask {path} does not exist")
        self.path = path
        self.is_folder = path is not None and path.is_dir()
        self.files = [] if path is None else list(_images_in(path)) if self.is_folder else [path]
        self._by_stem: dict[str, list[Path]] = {}
        for file in self.files:
            for stem in {file.stem, LABEL_ENDING.sub("", file.stem)}:
                self._by_stem.setdefault(stem, []).append(file)

    def of(self, image: Path) -> Path | None:
        """An image's mask."""
        if not self.is_folder:
            return self.path
        found = [mask for mask in self._by_stem.get(image.stem, []) if not mask.samefile(image)]
        found = [mask for mask in found if mask.stem == image.stem] or found
        if len(found) != 1:
            raise MottleError(f"{image}: {self.path} has {len(found)} masks named {image.stem}")
        return found[0]


def find_inputs(paths: Sequence[Path], masks: Masks, *, recursive: bool = False) -> Inputs:
    """Expand folders. A missing file stays in the list, to fail in its turn."""
    unwanted = {locate(mask) for mask in masks.files}
    named = {locate(path) for path in paths}
    found: dict[Path, Path] = {}
    for path in paths:
        is_folder = path.is_dir() and not is_zarr(path)
        listed = list(_images_in(path, recursive)) if is_folder else [path]
        if not listed:
            hint = "" if recursive else " (--recursive looks in its folders too)"
            raise MottleError(f"{path} holds no PNG, JPEG, TIFF, WebP, BMP or GIF file{hint}")
        for file in listed:
            found.setdefault(locate(file), file)
    inputs = Inputs()
    for place, file in found.items():
        # A shell's `*.png` names earlier outputs too; only one named alone is meant as an input.
        alone = len(found) == 1 and place in named
        if not alone and _is_output(file):
            inputs.outputs.append(file)
        elif alone or place not in unwanted:
            inputs.images.append(file)
    if not inputs.images:
        raise MottleError("there is no image to read, other than masks and Mottle's own outputs")
    return inputs


def locate(path: Path) -> Path:
    """Where a name is. Links among its folders are followed; a link of its own is not."""
    return Path(os.path.realpath(path.parent), path.name)


def _images_in(folder: Path, recursive: bool = False) -> Iterator[Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise MottleError(f"{folder}: {error.strerror}") from error
    for path in paths:
        if not path.is_dir() or path.suffix == ".zarr":
            if path.suffix.lower() in (*IMAGE_SUFFIXES, *_UNREAD_SUFFIXES, ".zarr"):
                yield path
        elif recursive and not path.is_symlink():
            yield from _images_in(path, recursive)


def _is_output(path: Path) -> bool:
    """Whether Mottle wrote it. The name alone does not tell: a user's file may be named so too."""
    if path.suffix == ".zarr":
        return is_zarr_output(path)
    if Path(path.stem).suffix[1:] not in KINDS:
        return False
    try:
        return read_header(path).software == SOFTWARE
    except MottleError:
        return False
