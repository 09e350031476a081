"""Read label maps from any of the files that benchmarks and other tools keep them in."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mottle.core.errors import MottleError
from mottle.evaluation.seg import read_seg
from mottle.io.opening import naming, open_source
from mottle.io.read import read_labels
from mottle.io.source import SOFTWARE
from mottle.io.suffixes import IMAGE_SUFFIXES

SEGMENT_SUFFIXES = (".mat", ".seg")
MAP_SUFFIXES = (*SEGMENT_SUFFIXES, ".npy", *IMAGE_SUFFIXES)
_JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif")
_HDF5_VERSION = 2


def read_maps(path: str | Path, *, by_color: bool = False) -> list[np.ndarray]:
    """Read every label map in a file, as a list.

    Parameters
    ----------
    path : path
        A BSDS `.mat` file, a `.seg` file, a `.npy` file or a label image.
    by_color : bool
        As in `mottle.read_labels`.
    """
    path = Path(path)
    if path.suffix.lower() == ".mat":
        return _read_mat(path)
    if path.suffix.lower() == ".seg":
        return [read_seg(path)]
    if path.suffix.lower() == ".npy":
        with naming(path):
            labels = np.load(path, allow_pickle=False)
            return [labels[..., 0] if labels.shape[2:] == (1,) else labels]  # As ilastik saves.
    if path.suffix.lower() in _JPEG_SUFFIXES:
        raise MottleError(f"{path}: JPEG does not keep labels exactly: save them as PNG")
    return [read_labels(path, by_color=by_color)]


def are_keyed_by_color(paths: Iterable[Path]) -> bool:
    """Whether label files agree only in their colours: some are RGB, or their palettes differ."""
    colors: dict[int, list[int]] = {}
    for path in paths:
        # What is no image has no colours, and a damaged file is named when it is scored.
        with contextlib.suppress(MottleError), naming(path):
            source = open_source(path)
            if source.software == SOFTWARE:
                continue
            if source.samples.shape[2] >= 3:
                return True
            if (palette := source.encoding.palette) is not None:
                for index in np.unique(source.load().samples).tolist():
                    color = palette[index, :3].tolist()
                    if colors.setdefault(index, color) != color:
                        return True
    return False


def _read_mat(path: Path) -> list[np.ndarray]:
    from scipy.io.matlab import loadmat, matfile_version

    with naming(path), path.open("rb") as file:
        if matfile_version(file)[0] == _HDF5_VERSION:
            raise MottleError("MATLAB's -v7.3 files are not read: save it with -v7")
        content = loadmat(file, variable_names=["groundTruth", "segs"])
        if "groundTruth" in content:
            maps = [cell["Segmentation"].item() for cell in content["groundTruth"].ravel()]
        else:
            maps = list(content.get("segs", np.empty(0)).ravel())
        if not maps or any(np.ndim(each) != 2 for each in maps):
            raise MottleError("it has no cell array of label maps called groundTruth or segs")
        return [np.ascontiguousarray(each) for each in maps]
