"""Read label maps from any of the files that benchmarks and other tools keep them in."""

from pathlib import Path

import numpy as np

from mottle.errors import MottleError
from mottle.evaluation.seg import read_seg


def read_maps(path: str | Path) -> list[np.ndarray]:
    """The label maps in a BSDS `.mat` file (`groundTruth` or `segs`), a `.seg` or a label image."""
    path = Path(path)
    if path.suffix.lower() == ".mat":
        return _read_mat(path)
    if path.suffix.lower() == ".seg":
        return [read_seg(path)]
    import PIL.Image

    with PIL.Image.open(path) as file:
        return [np.asarray(file.convert("RGB")) @ np.array([1 << 16, 1 << 8, 1], np.int32)]


def _read_mat(path: Path) -> list[np.ndarray]:
    from scipy.io import loadmat

    try:
        content = loadmat(path, variable_names=["groundTruth", "segs"])
        if "groundTruth" in content:
            maps = [cell["Segmentation"].item() for cell in content["groundTruth"].ravel()]
        else:
            maps = list(content.get("segs", np.empty(0)).ravel())
    except Exception as error:  # SciPy raises many kinds for a damaged or HDF5-based file.
        raise MottleError(f"{path}: not a BSDS .mat file ({error})") from error
    if not maps:
        raise MottleError(f"{path}: it holds neither groundTruth nor segs")
    return [np.ascontiguousarray(each) for each in maps]
