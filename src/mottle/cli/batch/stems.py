"""Give each input a stem for its outputs that harms no input and no other input's outputs."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from pathlib import Path

from mottle.cli.batch.finding import locate
from mottle.cli.batch.records import FOLDER, Record, identify

# Leaves room for a page, a number, a kind and an extension in the 255 bytes that a name may have.
_MOST_STEM_BYTES = 210
_DESCRIPTIVE = 4


def choose_records(
    images: Sequence[Path],
    directory: Path,
    names_of: Callable[[Path, str], Mapping[str, str]],
    protected: Iterable[Path],
    part: str = "",
) -> list[Record]:
    """Each image's record: the one that it had in this folder before, or an empty one.

    `names_of(image, stem)` names the files to be written. None may be a `protected` one. If
    another `part` of a file, such as a page, has its stem, this one's name is added to that.
    """
    home = Path(os.path.realpath(directory))
    places = {place for path in protected for place in (locate(path), Path(os.path.realpath(path)))}
    blocked = {_fold(place.name) for place in places if place.parent == home}
    recorded = {_fold(path.stem): path.stem for path in (directory / FOLDER).glob("*.json")}
    earlier = {key: Record.read(directory, stem) for key, stem in recorded.items()}
    taken = {key: record for key, record in earlier.items() if record.outputs}
    by_source = {record.source: record for record in taken.values() if record.part == part}
    of_other_parts = {record.source: record for record in taken.values() if record.part != part}
    sources = [locate(image) for image in images]
    wanted = Counter(
        key for source in sources for key in {*map(_fold, islice(_stems(source), _DESCRIPTIVE))}
    )

    def is_safe(image: Path, stem: str) -> bool:
        return blocked.isdisjoint(map(_fold, names_of(image, stem).values()))

    def choose(image: Path, source: Path) -> Record:
        route = _route(source, home)
        if route in by_source and is_safe(image, by_source[route].stem):
            return by_source[route]
        ending = f"_{part or 'whole'}" if route in of_other_parts else ""
        stems = (stem + ending for stem in _stems(source) if is_safe(image, stem + ending))
        while True:
            stem = next(stems)
            record = taken.get(_fold(stem))
            if record is None and wanted[_fold(stem)] <= 1:
                return taken.setdefault(_fold(stem), Record(directory, stem, route, part=part))
            if record is not None and record.part == part and _has_moved(record, home, image):
                record.moved_from, record.source = record.source, route
                return record

    return [choose(image, source) for image, source in zip(images, sources, strict=True)]


def _stems(source: Path) -> Iterator[str]:
    """For b/a.jpg: a, a_jpg, b_a, b_a_jpg, and then with two folders and a number."""
    typed = f"{source.stem}_{source.suffix[1:]}"
    folders = source.parent.parts[1:]
    stems = [
        source.stem,
        typed,
        *("_".join([*folders[-1:], stem]) for stem in (source.stem, typed)),
    ]
    yield from map(_shorten, stems)
    yield from (f"{_shorten('_'.join([*folders[-2:], source.stem]))}_{n}" for n in count(1))


def _shorten(stem: str) -> str:
    stem = stem.lstrip(".") or "image"  # Outputs are never hidden.
    while len(os.fsencode(stem)) > _MOST_STEM_BYTES:
        stem = stem[:-1]
    return stem


def _route(source: Path, home: Path) -> str:
    """A relative path, so that inputs and outputs can be moved together."""
    return os.path.relpath(source, home) if source.anchor == home.anchor else str(source)


def _has_moved(record: Record, home: Path, image: Path) -> bool:
    gone = not os.path.exists(os.path.normpath(home / record.source))  # noqa: PTH110
    return gone and os.access(image, os.R_OK) and record.content == identify(image)


def _fold(name: str) -> str:
    """Names that differ only in case or in how accents are coded are one file on some disks."""
    return unicodedata.normalize("NFC", name).casefold()
