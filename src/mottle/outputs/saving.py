"""Choose the outputs' paths, check them, and write them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from mottle.core.errors import MottleError, check_number
from mottle.core.image import MOST_PIXELS, Image
from mottle.io.opening import is_zarr_output
from mottle.outputs.kinds import KINDS, needs_of, output_name, raster_format
from mottle.outputs.products import Products


def output_paths(
    image: Image,
    directory: str | os.PathLike[str],
    kinds: Iterable[str],
    stem: str | None,
    raster: str | None,
    overwrite: bool,
) -> dict[str, Path]:
    """Where each kind of output goes."""
    raster = raster_format(image.name, raster or ("tif" if image.georeference else None))
    stem = stem or Path(image.name).stem or "image"
    paths = {kind: Path(directory, output_name(stem, kind, raster)) for kind in kinds}
    for path in paths.values():
        if path.exists() and not overwrite:
            raise MottleError(f"{path} exists: give another stem, or overwrite=True to replace it")
    return paths


def check_targets(targets: Mapping[str, Path], simplify: float) -> None:
    """Find now what would otherwise fail after all the work."""
    check_number("simplify", simplify, least=0)
    if (store := targets.get("zarr")) and store.exists() and not is_zarr_output(store):
        raise MottleError(f"{store} is not an earlier output, so it is not replaced")


def tiled_needs(targets: Mapping[str, Path], pixels: int) -> set[str]:
    """What a run in tiles must keep for these outputs, if it can give them."""
    wrong = sorted(kind for kind in targets if KINDS[kind].needs is None)
    if wrong or not targets:
        raise MottleError(
            f"cannot save {', '.join(wrong) or 'nothing'} of an image that is read in pieces: "
            "name other kinds, or work on less with --crop or --pixel-size"
        )
    labels = targets.keys() & {"classes", "regions", "objects"}
    if pixels > MOST_PIXELS and any(targets[kind].suffix == ".png" for kind in labels):
        raise MottleError(f"an image of over {MOST_PIXELS:,} pixels is saved as TIFF, not as PNG")
    return needs_of(targets)


def write_outputs(products: Products, targets: Mapping[str, Path], simplify: float) -> None:
    """Write each kind of output to its path."""
    for name, kind in KINDS.items():
        if name in targets:
            kind.write(products, targets[name], simplify)
