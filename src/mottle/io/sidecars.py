"""The files that belong to an image or to a file of shapes, found without GDAL."""

import os
import re
from pathlib import Path

from mottle.core.errors import MottleError

AUXILIARY, MASK, OVERVIEWS = ".aux.xml", ".msk", ".ovr"
_REMOTE = re.compile(r"://|/vsi", re.IGNORECASE)
_SUBDATASET = re.compile(r'(?:NETCDF|HDF5):"([^"]+)":[\w/.-]+', re.IGNORECASE)


def find_sidecars(path: Path, *endings: str) -> list[Path]:
    """The files whose names are its own with one of these endings added."""
    cases = (case for ending in endings for case in (ending, ending.upper()))
    # `Path.is_file` would raise for a name that the ending makes too long.
    return [Path(name) for case in cases if os.path.isfile(name := f"{path}{case}")]  # noqa: PTH113


def find_world_files(path: Path) -> list[Path]:
    """Its .tfw, .pgw, .jgw or .wld, under any of the names that GDAL looks for."""
    kind = path.suffix[1:].lower()
    endings = (f".{kind[0]}{kind[-1]}w", f".{kind}w", ".wld") if kind else ()
    return find_sidecars(path.parent / path.stem, *endings)


def has_map_sidecar(path: Path) -> bool:
    """Whether a file beside it may give it a place or a mask."""
    return bool(find_world_files(path) or find_sidecars(path, AUXILIARY, MASK))


def find_companions(path: Path) -> list[Path]:
    """The other files, and the folder, that reading a file depends on."""
    bare = path.parent / path.stem
    found = [*find_world_files(path), *find_sidecars(path, AUXILIARY, MASK, ".hdr")]
    found += find_sidecars(bare, ".hdr", ".prj", ".dbf")
    return found + ([bare] if path.suffix.lower() == ".mrxs" else vrt_sources(path))


def vrt_sources(path: Path) -> list[Path]:
    """The files that a VRT names, or none if it is no VRT. Any but a local file is refused."""
    if not path.is_file():
        return []
    with path.open("rb") as file:
        if b"<VRTDataset" not in file.read(4096):
            return []
    from xml.etree import ElementTree

    sources = []
    # GDAL takes a name in any case, and as an element or as an attribute.
    for node in ElementTree.parse(path).iter():
        entries = {key.lower(): value for key, value in node.items()}
        entries[node.tag.rpartition("}")[2].lower()] = node.text or ""
        for key, text in entries.items():
            is_source = key.startswith(("sourcefilename", "sourcedataset")) or "filename" in key
            is_path = key == "dempath" or entries.get("key", "").upper().endswith("_DATASET")
            if text.strip() and (is_source or (is_path and key != "key")):
                folder = path.parent if entries.get("relativetovrt") == "1" else Path()
                sources.append(_local_file(text.strip(), folder))
    return sources


def _local_file(name: str, folder: Path) -> Path:
    inner = _SUBDATASET.fullmatch(name)
    path = folder / (inner[1] if inner else name)
    if _REMOTE.search(inner[1] if inner else name) or not path.is_file():
        raise MottleError(f"it names {name}, which is not a local file, and nothing is fetched")
    return path
