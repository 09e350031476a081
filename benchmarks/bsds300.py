"""BSDS300 as the paper's literature scores it: longest side 320, truths by nearest neighbour."""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import mottle
from mottle.core.resize import resize_labels, resize_pixels
from mottle.evaluation.files import read_maps
from mottle.metrics import Scores, Truths, score, summarize

DATA = Path(os.environ.get("MOTTLE_DATA", Path(__file__).parents[2] / "shared" / "data"))
SIDE = 320


@dataclass(frozen=True, eq=False)
class Photograph:
    """An image and people's segmentations of it."""

    pixels: np.ndarray
    truths: Truths


def image_paths(split: str = "*") -> list[Path]:
    """The photographs of "train", "val" or both."""
    paths = sorted(DATA.glob(f"bsds/images/{split}/*.jpg"))
    if not paths:
        raise SystemExit(f"no BSDS images under {DATA}: set MOTTLE_DATA")
    return paths


def load(split: str = "*", every: int = 1) -> list[Photograph]:
    """Every so manyth photograph of a split, resized."""
    return [
        Photograph(
            resize_pixels(each.pixels, SIDE),
            Truths([resize_labels(truth, SIDE) for truth in each.truths.maps]),
        )
        for each in load_full_size(split, every)
    ]


def load_full_size(split: str, every: int = 1) -> list[Photograph]:
    """Every so manyth photograph of a split, as it is."""
    return [
        Photograph(
            mottle.read_image(path).pixels,
            Truths(
                read_maps(DATA / "bsds" / "groundTruth" / path.parent.name / f"{path.stem}.mat")
            ),
        )
        for path in image_paths(split)[::every]
    ]


def run(
    segment: Callable[[Photograph], np.ndarray], photographs: list[Photograph]
) -> tuple[list[Scores], float]:
    """Each photograph's scores, and the median processor time in ms."""
    scores, times = [], []
    for photograph in photographs:
        start = time.process_time()
        labels = segment(photograph)
        times.append(time.process_time() - start)
        scores.append(score(labels, photograph.truths))
    return scores, 1000 * float(np.median(times))


def timed(
    job: Callable[[], Any], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> tuple[Any, float]:
    """A job's result, and its least time in ms."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = job()
        times.append(1000 * (clock() - start))
    return result, min(times)


def figures(scores: list[Scores]) -> list[str]:
    """PRI, VoI, GCE and BDE over images."""
    mean = summarize(scores)
    return [f"{mean.pri:.4f}", f"{mean.voi:.3f}", f"{mean.gce:.4f}", f"{mean.bde:.2f}"]


def print_row(cells: Iterable[object]) -> None:
    """One line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    """The first two lines of a Markdown table."""
    print()
    print_row(titles)
    print("|" + "---|" * len(titles))
