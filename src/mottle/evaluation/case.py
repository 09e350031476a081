"""Score one image of a data set: segment it, or read another tool's labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.resize import fitted_shape, resize_labels, resize_pixels
from mottle.evaluation.dataset import Case
from mottle.evaluation.files import read_maps
from mottle.io.opening import naming
from mottle.io.read import read_image
from mottle.metrics import Scores, Truths, score, score_classes, score_cuts
from mottle.regions.detail import Detail

if TYPE_CHECKING:
    from mottle.api.result import Result

# The heights at which a hierarchy is cut: the Berkeley benchmark's 99 thresholds.
LEVELS = np.arange(1, 100) / 100
LEVEL_METRICS = ("pri", "voi", "covering")
# A true class counts towards `--classes truth` when it covers more of the image than this.
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Protocol:
    """How to score. `segment` is None when the labels come from files."""

    kind: str
    longest: int | None = None
    segment: Callable[[Image, Truths], "Result"] | None = None


@dataclass(frozen=True, eq=False)
class Scored:
    """One image's figures.

    `figures` are those of its one segmentation, and `levels` holds `LEVEL_METRICS` at each level
    of its hierarchy. A file of several levels has only the second, and a flat map only the first.
    """

    name: str
    n_truths: int
    weight: int
    figures: dict[str, float]
    levels: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Shown:
    """What a contact sheet draws for one image."""

    image: Image | None
    labels: np.ndarray
    truth: np.ndarray


def score_case(case: Case, protocol: Protocol) -> tuple[Scored, Shown]:
    """Score an image, or raise an error that names the file at fault."""
    full_size = _read_truths(case)
    truths = Truths([_resized(truth, protocol.longest) for truth in full_size])
    image = None
    if case.images or protocol.segment:
        image = _read_image(_only(case.images, case, "image"), full_size[0].shape, protocol.longest)
    if image is not None and protocol.segment:
        try:
            result = protocol.segment(image, truths)
        except MottleError as error:
            raise MottleError(f"{case.images[0]}: {error}") from error
        maps = [getattr(result, protocol.kind)]
        levels = _score_hierarchy(result, truths) if protocol.kind == "regions" else []
    else:
        path = _only(case.labels, case, "label file")
        maps = [_fit(each, path, full_size[0].shape, protocol.longest) for each in read_maps(path)]
        with naming(path):
            maps = [truths.checked(each) for each in maps]
        levels = [score(each, truths) for each in maps] if len(maps) > 1 else []
    figures = _figures(maps[0], truths, protocol.kind) if len(maps) == 1 else {}
    by_level = {
        metric: np.array([getattr(level, metric) for level in levels]) for metric in LEVEL_METRICS
    }
    labels = maps[0] if figures else maps[by_level["covering"].argmax()]
    weight = labels.size * len(truths.maps)
    scored = Scored(case.name, len(truths.maps), weight, figures, by_level if levels else {})
    return scored, Shown(image, labels, truths.maps[0])


def count_true_classes(truths: Truths) -> int:
    """The number of classes that cover over 5% of the image, and at least 2."""
    areas = (np.unique(truth, return_counts=True)[1] / truth.size for truth in truths.maps)
    return max(2, round(np.mean([np.sum(shares > _LEAST_SHARE) for shares in areas])))


def _figures(labels: np.ndarray, truths: Truths, kind: str) -> dict[str, float]:
    scores = score(labels, truths)
    figures = {name: getattr(scores, name) for name in ("pri", "voi", "gce", "bde", "covering")}
    if kind == "classes":
        figures = vars(score_classes(labels, truths)) | figures
    return figures | {kind: scores.n_regions}


def _score_hierarchy(result: "Result", truths: Truths) -> list[Scores]:
    hierarchy, detail = result.hierarchy, Detail(min_size=result.detail.min_size)
    # Levels with no merge between them give the same cut.
    merges = np.searchsorted(hierarchy.levels, LEVELS.astype(np.float32), side="right")
    _, distinct, repeats = np.unique(merges, return_index=True, return_inverse=True)
    numberings = (hierarchy.number_leaves(detail, level) for level in LEVELS[distinct].tolist())
    scores = score_cuts(hierarchy.leaves, numberings, truths)
    return [scores[index] for index in repeats]


def _read_truths(case: Case) -> list[np.ndarray]:
    if not case.truths:
        raise MottleError(f"{case.name}: it has no truth")
    maps: list[np.ndarray] = []
    for path in case.truths:
        found = read_maps(path)
        with naming(path):
            maps = Truths(maps + found).maps
    return maps


def _read_image(path: Path, true_shape: tuple[int, ...], longest: int | None) -> Image:
    image = read_image(path)
    _check_shape(path, image.shape, true_shape)
    if longest is None:
        return image
    pixels, mask = image.pixels, image.mask
    if mask is not None:  # What lies under the mask must not bleed out of it.
        pixels = np.where(mask[..., None], pixels, pixels[mask].mean(axis=0).astype(pixels.dtype))
        mask = resize_labels(mask, longest)
    pixels = resize_pixels(pixels, longest)
    return replace(image, pixels=pixels, mask=mask, pixel_size=None, georeference=None)


def _fit(
    labels: np.ndarray, path: Path, true_shape: tuple[int, ...], longest: int | None
) -> np.ndarray:
    """Labels at the protocol's size. They may have been made at that size, or at the truth's."""
    if longest is None or labels.shape != fitted_shape(true_shape, longest):
        _check_shape(path, labels.shape, true_shape)
    return _resized(labels, longest)


def _resized(labels: np.ndarray, longest: int | None) -> np.ndarray:
    return labels if longest is None else resize_labels(labels, longest)


def _check_shape(path: Path, shape: tuple[int, ...], true_shape: tuple[int, ...]) -> None:
    if shape != true_shape:
        raise MottleError(f"{path}: its shape is {shape}, but its truth's is {true_shape}")


def _only(paths: list[Path], case: Case, role: str) -> Path:
    if len(paths) != 1:
        found = f"more than one {role}: {', '.join(map(str, paths))}" if paths else f"no {role}"
        raise MottleError(f"{case.name}: it has {found}")
    return paths[0]
