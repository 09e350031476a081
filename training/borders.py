"""Train the border network, whose shape `mottle.regions.network` defines."""

from functools import partial

import numpy as np
import torch
from torch.nn import functional

from mottle.compute.threads import count_workers, run_each
from mottle.regions.cells import GRAIN, average_cells
from mottle.regions.network import network, network_inputs
from training.examples import Example, vary
from training.networks import fit_network
from training.synthetic import make_micrograph, make_mosaic

STEPS = 16_000
_BATCH, _CROP = 8, 112
_WEIGHT_DECAY = 0.3
_VARIATIONS, _MOSAICS, _MICROGRAPHS = 12, 240, 200
_PEOPLE = 5
_PAIRS = 1500
# The layers of a prepared example: its cells, both border targets, then people's labels.
_CELLS, _TARGETS, _LABELS = slice(0, 4), slice(4, 6), slice(6, None)
# Borders are rare. These weights, for "on" and "near", keep the network from ignoring weak ones.
_BORDER_WEIGHTS = (4.0, 2.0)


def train_network(
    photographs: list[Example], swatches: list[np.ndarray], rng: np.random.Generator, device: str
) -> dict[str, np.ndarray]:
    """The network's weights, in float16."""
    pool = _prepare_pool(photographs, swatches, rng)
    draw = partial(_draw_batch, pool, rng)
    return fit_network(network, draw, _loss, steps=STEPS, decay=_WEIGHT_DECAY, device=device)


def _prepare_pool(
    photographs: list[Example], swatches: list[np.ndarray], rng: np.random.Generator
) -> list[torch.Tensor]:
    sources = [*photographs * _VARIATIONS, *[make_mosaic] * _MOSAICS]
    sources += [make_micrograph] * _MICROGRAPHS

    def prepare(job: tuple) -> torch.Tensor:
        source, rng = job
        cell = int(rng.choice([1, 2, 3], p=[0.12, 0.76, 0.12]))
        scale = cell / 2 * np.exp(rng.uniform(np.log(0.79), np.log(1.35)))
        if isinstance(source, Example):
            return _on_cells(vary(source, scale, rng), cell, rng)
        return _on_cells(source(swatches, round(320 * scale), rng), cell, rng)

    jobs = list(zip(sources, rng.spawn(len(sources)), strict=True))
    return run_each(prepare, jobs, count_workers(None))


def _on_cells(example: Example, cell: int, rng: np.random.Generator) -> torch.Tensor:
    """Cells, the shares of people who drew a border on and near each, and some people's labels."""
    cells = average_cells(example.planes().values, None, cell, 1)
    drawn = functional.avg_pool2d(torch.from_numpy(example.borders()).float(), cell, ceil_mode=True)
    on = (drawn * max(1, cell / 2)).clamp(max=1)
    targets = torch.stack([on.mean(0), functional.max_pool2d(on, 3, 1, 1).mean(0)])
    people = np.resize(rng.permutation(len(example.truths)), _PEOPLE)
    labels = example.truths[people, ::cell, ::cell]
    return torch.cat([torch.from_numpy(cells), targets, torch.from_numpy(labels).float()]).half()


def _draw_batch(
    pool: list[torch.Tensor], rng: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    """Random crops, turned and recoloured: the network's inputs, and all their layers."""
    crops = []
    for choice in rng.integers(len(pool), size=_BATCH):
        top, left = rng.integers(np.subtract(pool[choice].shape[1:], _CROP - 1))
        crop = pool[choice][:, top : top + _CROP, left : left + _CROP]
        crops.append(crop.rot90(int(rng.integers(4)), (1, 2)) if rng.random() < 0.5 else crop)
    batch = torch.stack(crops).float()
    inputs = [network_inputs(_recolor(cells, rng)) for cells in batch[:, _CELLS].numpy()]
    return torch.from_numpy(np.stack(inputs)), batch


def _recolor(cells: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change contrast, brightness, hue and saturation, so that no one palette is relied on."""
    lightness, a, b = cells[:GRAIN]
    contrast, sign = float(np.exp(rng.normal(0, 0.25))), -1 if rng.random() < 0.1 else 1
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.3 else rng.normal(0, 0.2)
    turn, cast = complex(np.exp(rng.normal(0, 0.3) + 1j * angle)), complex(*rng.normal(0, 3, 2))
    chroma = (a + 1j * b) * turn + cast
    lightness = (lightness - 50) * (sign * contrast) + rng.normal(50, 8)
    return np.stack([lightness, chroma.real, chroma.imag, cells[GRAIN] * contrast])


def _loss(odds: torch.Tensor, kinship: torch.Tensor, truths: torch.Tensor) -> torch.Tensor:
    return _border_loss(odds, truths) + _kinship_loss(kinship, truths)


def _border_loss(odds: torch.Tensor, truths: torch.Tensor) -> torch.Tensor:
    weights = odds.new_tensor(_BORDER_WEIGHTS)[:, None, None]
    mean = functional.binary_cross_entropy_with_logits(
        odds, truths[:, _TARGETS], pos_weight=weights
    )
    return len(_BORDER_WEIGHTS) * mean


def _kinship_loss(kinship: torch.Tensor, truths: torch.Tensor) -> torch.Tensor:
    """The distance between two cells' vectors should tell how many people parted them."""
    side = kinship.shape[-1]
    first = torch.randint(side, (2, _PAIRS))
    reach = 2 * torch.exp(3 * torch.rand(_PAIRS))
    second = (first + reach * torch.randn(2, _PAIRS)).round().clamp(0, side - 1).long()
    one, other = ((y * side + x).to(kinship.device) for y, x in (first, second))
    vectors, labels = kinship.flatten(2), truths[:, _LABELS, ::2, ::2].flatten(2)
    distances = (vectors.index_select(2, one) - vectors.index_select(2, other)).square().sum(1)
    parted = (labels[:, :, one] != labels[:, :, other]).float().mean(1)
    return functional.binary_cross_entropy_with_logits(3 * torch.log(distances + 0.3), parted)
