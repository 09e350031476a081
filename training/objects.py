"""Train the network that parts touching particles, on generated pictures alone."""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from scipy import ndimage
from torch.nn import functional

import mottle
from mottle.measure import necks
from training.networks import fit_network
from training.particles import make_particles

STEPS, PICTURES = 16_000, 5000
_BATCH, _CROP, _WEIGHT_DECAY = 12, 96, 0.15
# The layers of a prepared picture: the network's inputs, its targets, and each pixel's weight.
_INPUTS, _TARGETS, _WEIGHT = slice(0, 3), slice(3, 6), slice(6, 7)
# Each target's weight in the loss, and what is added to each pixel's weight for it.
_TARGET_WEIGHTS, _EVERYWHERE = (1.0, 3.0, 1.0), (0.3, 0.0, 0.1)
# A seam is felt this far into a particle, as a share of its radius.
_SEAM_REACH = 0.6
_CROSS = ndimage.generate_binary_structure(2, 1)


def prepare(rng: np.random.Generator) -> torch.Tensor | None:
    """A picture's layers, under the classes that Mottle finds in it, unless those are no use."""
    pixels, labels = make_particles(rng)
    truth = labels > 0
    if not 0.01 < truth.mean() < 0.98:
        return None
    dots = rng.random(truth.shape) < 60 / np.where(truth, truth.sum(), (~truth).sum())
    strokes = (truth + 1) * dots if rng.random() < 0.3 else None
    result = mottle.segment(pixels, 2, strokes=strokes, workers=1)
    sides = [result.classes == number for number in (1, 2)]
    overlaps = [np.sum(side & truth) / np.sum(side | truth) for side in sides]
    if max(overlaps) < 0.45:
        return None
    inside = sides[np.argmax(overlaps)]
    cell = int(rng.choice(necks.choose_cells(inside)[inside]))
    cell = max(1, int(cell * rng.choice([0.5, 1, 1.5, 2], p=[0.15, 0.7, 0.1, 0.05])))
    inputs = necks.network_inputs(result.model.planes(result.image, 1).values, None, inside, cell)
    truths = functional.avg_pool2d(torch.tensor(_truths(labels, inside)), cell, ceil_mode=True)
    lack = [0, max(0, _CROP - inputs.shape[1])] * 2
    layers = functional.pad(torch.cat([torch.tensor(inputs), truths[:-1]]), lack, "replicate")
    return torch.cat([layers, functional.pad(truths[-1:], lack)]).half()


def _truths(labels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The three targets, and weights by which a small particle counts nearly as a large one."""
    gaps, nearest = ndimage.distance_transform_edt(labels == 0, return_indices=True)
    owners, counts = labels[*nearest], inside | (gaps <= 1)
    seams = counts & (ndimage.morphological_gradient(owners, footprint=_CROSS) > 0)
    inner = (labels > 0) & (ndimage.morphological_gradient(labels, footprint=_CROSS) == 0)
    depths = ndimage.distance_transform_edt(inner) + (labels > 0) / 2
    radii = np.ones(labels.max() + 1)
    np.maximum.at(radii, labels, depths)
    radii = radii[owners]
    clear = ndimage.distance_transform_edt(~seams) if seams.any() else radii
    clear = np.minimum(clear / (_SEAM_REACH * radii), 1)
    layers = [labels > 0, clear, depths / radii, counts * (12 / radii).clip(0.5, 2.5)]
    return np.array(layers, np.float32)


def _draw_batch(
    pool: list[torch.Tensor], rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Random crops, turned, mirrored and changed in contrast."""
    crops = []
    for choice in rng.integers(len(pool), size=_BATCH):
        top, left = rng.integers(len(pool[choice][0]) - _CROP + 1, size=2)
        crop = pool[choice][:, top : top + _CROP, left : left + _CROP]
        crop = crop.rot90(int(rng.integers(4)), (1, 2))
        crops.append(crop.flip(1) if rng.random() < 0.5 else crop)
    batch = torch.stack(crops).float()
    batch[:, 1 : _INPUTS.stop] *= torch.exp(0.2 * torch.randn(_BATCH, 1, 1, 1))
    return batch[:, _INPUTS], batch


def _loss(odds: torch.Tensor, batch: torch.Tensor) -> torch.Tensor:
    shares, least = odds.new_tensor([_TARGET_WEIGHTS, _EVERYWHERE])[..., None, None]
    weights = 3 * shares * (batch[:, _WEIGHT] + least)
    return functional.binary_cross_entropy_with_logits(odds, batch[:, _TARGETS], weights)


def main() -> None:
    """Write the weights into the package that Python imports, unless told otherwise."""
    parser = argparse.ArgumentParser(prog="python -m training.objects", description=__doc__)
    shipped = Path(necks.__file__).with_name(necks.WEIGHTS_FILE)
    parser.add_argument("--out", type=Path, default=shipped)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    warnings.simplefilter("ignore", mottle.MottleWarning)
    rng = np.random.default_rng(options.seed)
    prepared = map(prepare, track(rng.spawn(PICTURES), "Pictures"))
    draw = partial(_draw_batch, [each for each in prepared if each is not None], rng)
    weights = fit_network(
        necks.network, draw, _loss, steps=STEPS, decay=_WEIGHT_DECAY, device=options.device
    )
    np.savez_compressed(options.out, **weights)
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
