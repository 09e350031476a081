"""Score one image of a data set: segment it, or read another tool's labels."""

from collections import Counter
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
from mottle.metrics import (
    BoundaryScores,
    Scores,
    Truths,
    score,
    score_boundaries,
    score_classes,
    score_cuts,
)
from mottle.metrics.classes import Confusion, count_confusion
from mottle.regions.detail import Detail

if TYPE_CHECKING:
    from mottle.api.result import Result

# The heights at which a hierarchy is cut: the Berkeley benchmark's 99 thresholds.
LEVELS = np.arange(1, 100) / 100
LEVEL_METRICS = ("pri", "voi", "covering")
_METRICS = ("pri", "voi", "gce", "bde", "covering")
# A true class counts towards `--classes-from-truth` when it covers more of the image than this.
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Protocol:
    """How to score. `segment` is None when the labels come from files.

    `together` takes one matching of classes for the whole set, and `boundaries` adds the
    F-measure. The last two tell whether truths and label files are read by their colours.
    """

    kind: str
    longest: int | None = None
    segment: Callable[[Image, Truths], "Result"] | None = None
    ignore: int | None = None
    together: bool = False
    boundaries: bool = False
    truths_by_color: bool = False
    labels_by_color: bool = False


@dataclass(frozen=True, eq=False)
class Scored:
    """One image's figures.

    `figures` are those of its one segmentation, and `levels` holds `LEVEL_METRICS` at each level
    of its hierarchy. A file of several levels has only the second, and a flat map only the first.
    `baseline` holds the figures of one label everywhere. `confusion` is kept for a set's matching.
    `boundary` and `boundary_levels` go with `figures` and `levels`, if they were asked for.
    """

    name: str
    n_truths: int
    weight: int
    figures: dict[str, float]
    levels: dict[str, np.ndarray]
    baseline: dict[str, float]
    confusion: Confusion
    boundary: BoundaryScores | None
    boundary_levels: list[BoundaryScores]


@dataclass(frozen=True, eq=False)
class Shown:
    """What a contact sheet draws for one image."""

    image: Image | None
    labels: np.ndarray
    truth: np.ndarray
    labelled: np.ndarray


def score_case(case: Case, protocol: Protocol) -> tuple[Scored, Shown]:
    """Score an image, or raise an error that names the file at fault."""
    full_size = _read_truths(case, protocol.truths_by_color)
    shape, longest = full_size[0].shape, protocol.longest
    truths = Truths([_resized(truth, longest) for truth in full_size], ignore=protocol.ignore)
    if not truths.maps:
        raise MottleError(f"{case.name}: its truth has no label but {protocol.ignore}")
    image = None
    if case.images or protocol.segment:
        path = _only(case.images, case, "image")
        image = read_image(path)
        _check_shape(path, image.shape, shape)
        image = resize_image(image, longest)
    if image is not None and protocol.segment:
        try:
            result = protocol.segment(image, truths)
        except MottleError as error:
            raise MottleError(f"{case.images[0]}: {error}") from error
        maps = [getattr(result, protocol.kind)]
        levels, boundary_levels = _score_hierarchy(result, truths, protocol)
    else:
        path = _only(case.labels, case, "label file")
        maps = read_maps(path, by_color=protocol.labels_by_color)
        maps = [_fit(each, path, shape, longest) for each in maps]
        with naming(path):
            maps = [truths.checked(each) for each in maps]
        cuts = maps if len(maps) > 1 else []
        levels = [score(each, truths) for each in cuts]
        boundary_levels = [score_boundaries(each, truths) for each in cuts if protocol.boundaries]
    figures = _figures(maps[0], truths, protocol.kind, _METRICS) if len(maps) == 1 else {}
    by_level = {
        metric: np.array([getattr(level, metric) for level in levels]) for metric in LEVEL_METRICS
    }
    labels = maps[0] if figures else maps[by_level["covering"].argmax()]
    labelled = [truths.labelled(truth) for truth in truths.maps]
    scored = Scored(
        case.name,
        len(truths.maps),
        int(np.count_nonzero(labelled)),
        figures,
        by_level if levels else {},
        baseline=_figures(np.zeros(truths.shape, np.uint8), truths, protocol.kind, LEVEL_METRICS),
        confusion=count_confusion(labels, truths) if protocol.together and figures else Counter(),
        boundary=score_boundaries(labels, truths) if protocol.boundaries and figures else None,
        boundary_levels=boundary_levels,
    )
    return scored, Shown(image, labels, truths.maps[0], labelled[0])


def count_true_classes(truths: Truths) -> int:
    """The number of classes that cover over 5% of the labelled pixels, and at least 2."""
    areas = (
        np.unique(truth[truths.labelled(truth)], return_counts=True)[1] for truth in truths.maps
    )
    return max(2, round(np.mean([np.sum(each > _LEAST_SHARE * each.sum()) for each in areas])))


def resize_image(image: Image, longest: int | None) -> Image:
    """An image at the size at which it is scored."""
    if longest is None:
        return image
    pixels, mask = image.pixels, image.mask
    if mask is not None:  # What lies under the mask must not bleed out of it.
        pixels = np.where(mask[..., None], pixels, pixels[mask].mean(axis=0).astype(pixels.dtype))
        mask = resize_labels(mask, longest)
    pixels = resize_pixels(pixels, longest)
    return replace(image, pixels=pixels, mask=mask, pixel_size=None, georeference=None)


def _figures(
    labels: np.ndarray, truths: Truths, kind: str, names: tuple[str, ...]
) -> dict[str, float]:
    scores = score(labels, truths)
    figures = {name: getattr(scores, name) for name in names}
    if kind == "classes":
        figures = vars(score_classes(labels, truths)) | figures
    return figures | {kind: scores.n_regions}


def _score_hierarchy(
    result: "Result", truths: Truths, protocol: Protocol
) -> tuple[list[Scores], list[BoundaryScores]]:
    if protocol.kind != "regions":
        return [], []
    hierarchy, detail = result.hierarchy, Detail(min_size=result.detail.min_size)
    # Levels with no merge between them give the same cut.
    merges = np.searchsorted(hierarchy.levels, LEVELS.astype(np.float32), side="right")
    _, distinct, repeats = np.unique(merges, return_index=True, return_inverse=True)
    numberings = [hierarchy.number_leaves(detail, level) for level in LEVELS[distinct].tolist()]
    scores = score_cuts(hierarchy.leaves, numberings, truths)
    cuts = (numbers.take(hierarchy.leaves) for numbers in numberings if protocol.boundaries)
    boundaries = [score_boundaries(cut, truths) for cut in cuts]
    return [scores[at] for at in repeats], [boundaries[at] for at in repeats if boundaries]


def _read_truths(case: Case, by_color: bool) -> list[np.ndarray]:
    if not case.truths:
        raise MottleError(f"{case.name}: it has no truth")
    maps: list[np.ndarray] = []
    for path in case.truths:
        found = read_maps(path, by_color=by_color)
        with naming(path):
            maps = Truths(maps + found).maps
    return maps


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
