"""Find the images that a list of files and folders stands for, and their masks."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mottle.core.errors import MottleError
from mottle.io.opening import is_zarr, is_zarr_output, read_header
from mottle.io.partners import Partners, list_folder
from mottle.io.sidecars import find_sidecars
from mottle.io.source import SOFTWARE
from mottle.io.suffixes import DATA_SUFFIXES, IMAGE_SUFFIXES
from mottle.outputs.kinds import KINDS

# Pictures that Mottle cannot read are listed all the same, to be reported and not left out unseen.
_UNREAD_SUFFIXES = (".heic", ".heif", ".avif", ".jxl")
_USUAL_SUFFIXES = (*IMAGE_SUFFIXES, *_UNREAD_SUFFIXES, ".mrxs", ".vms", ".vmu", ".zarr")


@dataclass
class Inputs:
    """The images in order, each once, with Mottle's earlier outputs set aside.

    `scenes` gives all the files of each image that has one for each band or slice.
    """

    images: list[Path] = field(default_factory=list)
    outputs: list[Path] = field(default_factory=list)
    scenes: dict[Path, list[Path]] = field(default_factory=dict)

    @property
    def files(self) -> list[Path]:
        """All that are read."""
        return [file for image in self.images for file in self.scenes.get(image, [image])]


class Masks:
    """One mask for every image, or a folder in which each has a mask with its own stem."""

    def __init__(self, path: Path | None) -> None:
        if path is not None and not path.exists():
            raise MottleError(f"the mask {path} does not exist")
        self.path, self._partners = path, path and Partners(path)
        self.files = self._partners.files if self._partners else []

    def of(self, image: Path, slices: Sequence[Path] = ()) -> Path | None:
        """An image's mask. For a stack, it may be the folder, with a mask for each of `slices`."""
        if not (self._partners and self._partners.is_folder):
            return self.path
        found = self._partners.find(image)
        if not found and slices and all(map(self._partners.find, slices)):
            return self.path
        if len(found) != 1:
            raise MottleError(f"{image}: {self.path} has {len(found)} masks named {image.stem}")
        return found[0]


def find_inputs(
    paths: Sequence[Path], labels: Sequence[Path], *, recursive: bool = False
) -> Inputs:
    """Expand folders, less any `labels`. A missing file stays, to fail in its turn."""
    unwanted = set(map(locate, labels))
    named = {locate(path) for path in paths}
    found: dict[Path, Path] = {}
    for path in paths:
        is_folder = path.is_dir() and not is_zarr(path)
        listed = list(_images_in(path, recursive)) if is_folder else [path]
        if not listed:
            hint = "" if recursive else " (--recursive looks in its folders too)"
            raise MottleError(f"{path} holds no PNG, JPEG, TIFF or other image file{hint}")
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


def find_scenes(
    paths: Sequence[Path], labels: Sequence[Path], *, recursive: bool = False
) -> Inputs:
    """The files as the bands of one image, and each folder's as another. The first names it."""
    folders = [path for path in paths if path.is_dir() and not is_zarr(path)]
    groups = [[path for path in paths if path not in folders], *([path] for path in folders)]
    found = [find_inputs(group, labels, recursive=recursive) for group in groups if group]
    scenes = {each.images[0]: each.images for each in found}
    return Inputs(list(scenes), [path for each in found for path in each.outputs], scenes)


def find_stacks(
    paths: Sequence[Path], labels: Sequence[Path], *, recursive: bool = False
) -> Inputs:
    """Each file of several pages is a stack. So are the single pictures of each folder."""
    from mottle.io.stacks import in_natural_order, is_one_picture

    found, by_folder = find_inputs(paths, labels, recursive=recursive), dict[Path, list[Path]]()
    for path in found.images:
        by_folder.setdefault(path.parent, []).append(path)
    inputs = Inputs(outputs=found.outputs)
    for folder, files in by_folder.items():
        files = in_natural_order(files)
        with contextlib.suppress(MottleError):  # Its job will report the cause.
            if len(files) > 1 and is_one_picture(files[0]):
                named = folder if folder.name not in ("", "..") else folder.resolve()
                inputs.scenes[named], files = files, [named]
        inputs.images += files
    return inputs


def locate(path: Path) -> Path:
    """Where a name is. Links among its folders are followed; a link of its own is not."""
    return Path(os.path.realpath(path.parent), path.name)


def _images_in(folder: Path, recursive: bool = False) -> Iterator[Path]:
    """Data files count only where there is no usual image, which they would be notes on."""
    paths = list_folder(folder)
    usual = [path for path in paths if path.suffix.lower() in _USUAL_SUFFIXES]
    suffixes = _USUAL_SUFFIXES + DATA_SUFFIXES * all(map(_is_output, usual))
    for path in paths:
        if not path.is_dir() or path.suffix == ".zarr":
            if path.suffix.lower() in suffixes:
                yield path
        elif recursive and not path.is_symlink() and not find_sidecars(path, ".mrxs"):
            yield from _images_in(path, recursive)


def _is_output(path: Path) -> bool:
    """Whether Mottle wrote it. The name alone does not tell: a user's file may be named so too."""
    if path.suffix == ".zarr":
        return is_zarr_output(path)
    if (
        Path(path.stem).suffix[1:] not in (*KINDS, "strokes")
        and path.parent.suffix[1:] not in KINDS
    ):
        return False
    try:
        return read_header(path).software == SOFTWARE
    except MottleError:
        return False
