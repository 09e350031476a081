"""Pair a data set's images, truths and another tool's labels by their names."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from mottle.core.errors import MottleError
from mottle.evaluation.files import MAP_SUFFIXES, SEGMENT_SUFFIXES
from mottle.io.suffixes import IMAGE_SUFFIXES, LABEL_ENDING
from mottle.outputs.kinds import KINDS

_TRUTH_NAMES = ("groundtruth", "ground_truth", "truth", "truths", "gt", "human")
# These count only where none of those is there, since they may hold something else.
_VAGUE_NAMES = ("masks", "labels")
# Among the images, a tool's prediction must not pass for a truth.
_TRUTH_ENDING = re.compile(r"(?<=.)[._-](gt|truth|mask|labels?|seg)$", re.IGNORECASE)
# What `mottle segment` puts after a stem.
_KIND_ENDING = re.compile(rf"\.({'|'.join(KINDS)})$")

# A file's path below its folder, without its suffix.
Name = PurePosixPath
Named = list[tuple[Name, Path]]


@dataclass(frozen=True)
class Case:
    """One image's files. Any may be missing: scoring then names what is."""

    name: str
    images: list[Path]
    truths: list[Path]
    labels: list[Path]


@dataclass(frozen=True)
class Dataset:
    """The cases, a line for each file that belongs to none, and "regions" or "classes"."""

    cases: list[Case]
    strays: list[str]
    kind: str


def find_dataset(
    folder: Path,
    *,
    truth: Path | None = None,
    labels: Path | None = None,
    split: str | None = None,
    kind: str | None = None,
) -> Dataset:
    """Find the files. No `kind` means regions for `.mat` and `.seg` truths, else classes."""
    for given in (folder, labels):
        if given is not None and not given.is_dir():
            raise MottleError(f"{given} is not a folder")
    image_folder = next(iter(_children(folder, ("images",))), folder)
    truth = truth or _find_truth(folder, labels) or image_folder
    if not truth.exists():
        raise MottleError(f"{truth} does not exist")
    images, truths = _images_and_truths(image_folder, truth, labels)
    if not (truths or truth.is_file()):
        raise MottleError(f"found no true segmentations in {truth}: point --truth at them")
    if kind is None:
        paths = [path for _, path in truths] or [truth]
        segments = all(path.suffix.lower() in SEGMENT_SUFFIXES for path in paths)
        kind = "regions" if segments else "classes"
    given_labels = [] if labels is None else _labels(labels, kind)
    if not (images or given_labels) or (labels and not given_labels):
        what = f"images in {image_folder}" if labels is None else f"label files in {labels}"
        raise MottleError(f"found no {what}")

    names = {name for name, _ in images or truths or given_labels}
    if not images and truths:
        # Nothing else says that person1/a.seg and person2/a.seg are truths of one image.
        found, _ = _assign(truths, {name for name, _ in given_labels})
        matched = {path for paths in found.values() for path in paths}
        names = {*found, *(name for name, path in truths if path not in matched)}
    image_of, _ = _assign(images, names)
    truths_of, lone_truths = _assign(truths, names)
    labels_of, lone_labels = _assign(given_labels, names, LABEL_ENDING)

    def in_split(name: Name) -> bool:
        return split is None or name.is_relative_to(split)

    cases = [
        Case(str(name), image_of[name], truths_of[name] if truths else [truth], labels_of[name])
        for name in sorted(filter(in_split, names))
    ]
    if not cases:
        splits = ", ".join(sorted({name.parts[0] for name in names if len(name.parts) > 1}))
        raise MottleError(f"there is no split {split!r}; the data set has {splits or 'none'}")
    strays = [
        f"{path}: no single image has this name"
        for name, path in lone_truths + lone_labels
        if in_split(name) or len(name.parts) == 1
    ]
    return Dataset(cases, strays, kind)


def _children(folder: Path, names: tuple[str, ...]) -> list[Path]:
    """The subfolders and label files with these names, in any letter case."""
    return [
        path
        for path in sorted(folder.iterdir())
        if path.stem.lower() in names and path.suffix.lower() in ("", *MAP_SUFFIXES)
    ]


def _find_truth(folder: Path, labels: Path | None) -> Path | None:
    found = _children(folder, _TRUTH_NAMES) or _children(folder, _VAGUE_NAMES)
    found = [path for path in found if not (labels and path.samefile(labels))]
    if len(found) > 1:
        raise MottleError(f"both {found[0]} and {found[1]} may be the truth: choose with --truth")
    return found[0] if found else None


def _images_and_truths(folder: Path, truth: Path, labels: Path | None) -> tuple[Named, Named]:
    images = _list(folder, IMAGE_SUFFIXES, outside=(truth, labels))
    truths = _list(truth, MAP_SUFFIXES, outside=(folder, labels))
    if truth.samefile(folder):
        truths = [
            (name, path)
            for name, path in truths
            if path.suffix.lower() in SEGMENT_SUFFIXES or _TRUTH_ENDING.search(name.name)
        ]
        images = sorted(set(images) - set(truths))
    images = [(name, path) for name, path in images if not _KIND_ENDING.search(name.name)]
    return images, truths


def _labels(folder: Path, kind: str) -> Named:
    """Another tool's files, or of Mottle's own, those of one kind."""
    return [
        (_without(_KIND_ENDING, name), path)
        for name, path in _list(folder, MAP_SUFFIXES)
        if (ending := _KIND_ENDING.search(name.name)) is None or ending[1] == kind
    ]


def _without(ending: re.Pattern[str], name: Name) -> Name:
    return name.with_name(ending.sub("", name.name))


def _list(folder: Path, suffixes: tuple[str, ...], outside: Iterable[Path | None] = ()) -> Named:
    """The files at any depth, but for hidden ones and those at or under `outside`."""
    root = folder.resolve()
    others = [other.resolve() for other in outside if other is not None]
    inner = [other.relative_to(root) for other in others if root in other.parents]
    found = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in files if not name.startswith(".")):
            below = path.relative_to(folder)
            if path.suffix.lower() in suffixes and not any(map(below.is_relative_to, inner)):
                found.append((Name(below.with_suffix("").as_posix()), path))
    return sorted(found)


def _assign(
    files: Named, names: set[Name], ending: re.Pattern[str] = _TRUTH_ENDING
) -> tuple[dict[Name, list[Path]], Named]:
    """Each name's files: those with the same path, or else with a stem that only it has."""
    by_stem = defaultdict(list)
    for name in names:
        by_stem[name.name].append(name)
    files = [
        (name if name.name in by_stem else _without(ending, name), path) for name, path in files
    ]
    exact = names.intersection(name for name, _ in files)
    # A file in train/ is never for an image in val/.
    splits = {name.parent for name in names} - {Name()}
    assigned, lone = defaultdict(list), []
    for name, path in files:
        alike = by_stem[name.name]
        if name in names:
            assigned[name].append(path)
        elif len(alike) == 1 and alike[0] not in exact and name.parent not in splits:
            assigned[alike[0]].append(path)
        else:
            lone.append((name, path))
    return assigned, lone
