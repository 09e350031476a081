"""Train the deep cue: projections of DINOv2's features whose cosines tell things apart."""

from collections.abc import Iterable

import numpy as np
import torch
from rich.progress import track
from torch.nn import functional

from mottle.regions.backbone import LAYERS, WIDTH, run_backbone
from mottle.regions.cells import frame_cell
from mottle.regions.graph import DEEP_GROUP
from mottle.regions.patches import PROJECTION, scale_to_patches, to_srgb
from training.examples import Example

# The layers that each group of the cue reads. Early ones tell materials, and late ones objects.
_GROUPS = ((3, 6), (9, 12), (12,))
_STEPS, _PICTURES, _PATCHES = 1200, 6, 96
_LEARNING_RATE, _SCALE_RATE = 0.002, 0.02
# Less of either fits the photographs too closely.
_DROPOUT, _WEIGHT_DECAY = 0.3, 0.3

# A picture's features (rows, columns, LAYERS, WIDTH), and its truths (people, H, W).
Seen = tuple[np.ndarray, np.ndarray]


def see_photographs(examples: Iterable[Example]) -> list[Seen]:
    """Run the backbone on each, as merging does."""
    seen = []
    for example in track(examples, "Features"):
        area = example.truths[0].size
        scaled = scale_to_patches(example.planes().values, frame_cell(area, area))
        seen.append((run_backbone(to_srgb(scaled)).astype(np.float16), example.truths))
    return seen


def train_projection(seen: list[Seen], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """In each group, two patches' cosine should give the share of people who put them together."""
    mean = np.mean([tokens.mean((0, 1), np.float32) for tokens, _ in seen], axis=0).ravel()
    reads = [np.isin(LAYERS, layers).repeat(WIDTH) for layers in _GROUPS]
    mask = torch.from_numpy(np.repeat(reads, DEEP_GROUP, axis=0))
    linear = torch.nn.Linear(*mask.T.shape)
    slope, middle = (torch.full((len(_GROUPS), 1, 1), at, requires_grad=True) for at in (5.0, 0.5))
    optimiser = torch.optim.AdamW(
        [{"params": linear.parameters()}, {"params": [slope, middle], "weight_decay": 0}],
        weight_decay=_WEIGHT_DECAY,
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [_LEARNING_RATE, _SCALE_RATE], _STEPS, pct_start=0.1
    )
    for _ in range(_STEPS):
        drawn = [_draw_patches(*seen[at], rng) for at in rng.integers(len(seen), size=_PICTURES)]
        tokens, together, nearness = (
            torch.from_numpy(np.stack(each)).float() for each in zip(*drawn, strict=True)
        )
        tokens = (tokens - torch.from_numpy(mean)) * (
            torch.rand(_PICTURES, 1, len(mean)) > _DROPOUT
        )
        vectors = functional.linear(tokens, linear.weight * mask, linear.bias)
        vectors = functional.normalize(vectors.unflatten(2, (-1, DEEP_GROUP)), dim=3).transpose(
            1, 2
        )
        odds = (vectors @ vectors.mT - middle) * slope
        functional.binary_cross_entropy_with_logits(
            odds, together[:, None].expand_as(odds), nearness[:, None] / nearness.mean()
        ).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    matrix = (linear.weight * mask).detach().half().numpy()
    biases = linear.bias.detach().numpy() / (1 - _DROPOUT) - matrix @ mean
    shape = len(_GROUPS), DEEP_GROUP
    return {PROJECTION: matrix.reshape(*shape, -1), f"{PROJECTION}_b": biases.reshape(shape)}


def _draw_patches(
    tokens: np.ndarray, truths: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Patches' features, and for each pair the share of people who joined them, and its weight."""
    shape = np.array(tokens.shape[:2])
    places = rng.integers(shape, size=(_PATCHES, 2))
    labels = truths[:, *((places + 0.5) / shape * truths.shape[1:]).astype(int).T]
    together = (labels[:, :, None] == labels[:, None]).mean(axis=0)
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    return tokens[*places.T].reshape(_PATCHES, -1), together, (distances > 0) / (distances + 2)
