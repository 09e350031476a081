"""Train the merge cost on the borders that merging meets: by the formula, then by itself."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import torch
from rich.progress import track
from scipy.sparse import csr_array
from scipy.special import expit, xlogy

from mottle.metrics.overlap import count_overlap
from mottle.regions.cells import Grid
from mottle.regions.costs import PERCEPTRON_LAYERS, MergeCost, perceptron
from mottle.regions.detail import Detail
from mottle.regions.evidence import gather_evidence
from mottle.regions.graph import AREA, RegionGraph
from mottle.regions.merging import merge
from mottle.regions.relief import survey
from mottle.regions.statistics import build_graph
from mottle.regions.superpixels import find_superpixels
from training.drawn import make_graphic, make_parcels, make_specks
from training.examples import Example, vary
from training.synthetic import make_covers, make_micrograph, make_mosaic

_MOSAICS = {make_mosaic: 400, make_covers: 200}
_THINGS = {make_parcels: 200, make_specks: 200, make_micrograph: 120, make_graphic: 100}
# What a mosaic and a picture of plain things count for beside a photograph, at its expense.
_MOSAIC_WEIGHT, _THINGS_WEIGHT = 0.4, 0.3
_BATCH, _LEARNING_RATE = 2048, 0.005
# A border is kept as a sample with a chance of its smaller side's share of the frame over this.
_COMMON_SHARE = 0.006
# The weight of the Rand index, beside the variation of information, in what a merge should cost.
_RAND_WEIGHT = 0.25
# A sample counts by this power of the entropy that its merge removes.
_STAKE_POWER = 0.5

# Borders' facts (n, facts), their targets and their weights.
_Samples = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class _Recipe:
    """A perceptron's hidden layers, the noise on its standardised inputs, and its steps."""

    hidden: tuple[int, int]
    noise: float
    steps: int


# Few photographs decide few large merges, so wider members and less noise overfit on them.
_MEMBER, _GENERATED_MEMBER = _Recipe((16, 8), 0.2, 1500), _Recipe((32, 16), 0.1, 2500)
# A narrower student costs less time, and fails to imitate all its teachers.
_STUDENT = _Recipe((64, 32), 0.0, 16000)
# A teacher is the mean of this many members, which evens out the luck of their starts.
_MEMBERS, _GENERATED_MEMBERS = 10, 4


@dataclass(frozen=True)
class Course:
    """Variations on each photograph, the share of generated pictures, and photographs' members."""

    variations: int
    generated: float
    member: _Recipe


# The backbone is slow, and leaves less to learn.
LEARNED, DEEP = Course(5, 1, _MEMBER), Course(3, 0.25, replace(_MEMBER, noise=0.35))


@dataclass(frozen=True)
class _Scene:
    """A picture's graph, and each leaf's overlap with every true region."""

    graph: RegionGraph
    shared: csr_array
    grid: Grid
    people: int


def train_cost(
    photographs: list[Example],
    swatches: list[np.ndarray],
    network: Mapping[str, np.ndarray],
    course: Course,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """The perceptron's weights, for regions that the weights in `network` describe."""
    scenes = [
        [_describe(example, network) for example in track(examples, "Region graphs")]
        for examples in draw_examples(photographs, swatches, course, rng)
    ]
    return _distil(scenes, course.member, rng)


def _distil(
    kinds: list[list[_Scene]], member: _Recipe, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Imitate three teachers: on photographs, on mosaics and on pictures of plain things.

    A single teacher would compromise, since a change of texture means far more in a mosaic, and a
    faint edge far more between fields.
    """
    natural, mosaics, things = kinds
    every = natural + mosaics + things
    rough = _fit(
        *_sample(every[::2], _fit(*_sample(every[::6], None, rng)), rng), _GENERATED_MEMBER
    )
    lessons = (
        _teach(_sample(scenes, rough, rng), *teacher)
        for scenes, *teacher in (
            (natural, member, _MEMBERS, 1),
            (mosaics, _GENERATED_MEMBER, _GENERATED_MEMBERS, _MOSAIC_WEIGHT),
            (things, _GENERATED_MEMBER, _GENERATED_MEMBERS, _THINGS_WEIGHT),
        )
    )
    return _fit(*_join(lessons), _STUDENT)


def _sample(
    scenes: list[_Scene], weights: Mapping[str, np.ndarray] | None, rng: np.random.Generator
) -> _Samples:
    return _join(batch for scene in scenes for batch in _meet(scene, weights, rng))


def _join(batches: Iterable[_Samples]) -> _Samples:
    facts, targets, stakes = map(np.concatenate, zip(*batches, strict=True))
    return facts, targets, stakes


def _teach(samples: _Samples, recipe: _Recipe, members: int, weight: float) -> _Samples:
    """The samples, with the consensus of perceptrons fitted to them as their targets."""
    facts, _, stakes = samples
    columns = np.ascontiguousarray(facts.T)
    odds = [perceptron(columns, _fit(*samples, recipe)) for _ in range(members)]
    return facts, expit(np.mean(odds, axis=0)), weight * stakes


def draw_examples(
    photographs: list[Example], swatches: list[np.ndarray], course: Course, rng: np.random.Generator
) -> Iterator[list[Example]]:
    """Variations on the photographs, then mosaics, then pictures of plain things."""

    def scale(rng: np.random.Generator) -> float:
        """One in ten is a thumbnail, on which cells are single pixels."""
        return rng.uniform(0.15, 0.5) if rng.random() < 0.1 else rng.uniform(0.66, 1.1)

    yield [vary(photograph, scale(rng), rng) for photograph in photographs * course.variations]
    for counts in (_MOSAICS, _THINGS):
        yield [  # With a stream for each kind, changing one leaves the others as they are.
            make(swatches, round(480 * scale(own)), own)
            for (make, count), own in zip(counts.items(), rng.spawn(len(counts)), strict=True)
            for _ in range(int(count * course.generated))
        ]


def _describe(example: Example, network: Mapping[str, np.ndarray]) -> _Scene:
    grid = Grid.choose(example.truths[0].size, Detail())
    relief = survey(example.planes(), grid, network, 1)
    leaves = find_superpixels(relief, 1)
    graph, _ = build_graph(leaves, relief, 1)
    overlap = count_overlap(leaves, list(example.truths))
    shared = csr_array((overlap.counts, (overlap.rows, overlap.columns)), dtype=np.float32)
    return _Scene(graph, shared, grid, overlap.n_truths)


def _meet(
    scene: _Scene, weights: Mapping[str, np.ndarray] | None, rng: np.random.Generator
) -> list[_Samples]:
    """Merge a scene, and return each round's sampled facts, targets and weights."""
    cost, samples = MergeCost(scene.grid, weights), []
    width = scene.graph.sums.shape[1]  # The overlaps follow the sums, and add up as they do.

    def record(graph: RegionGraph) -> np.ndarray:
        plain = replace(graph, sums=graph.sums[:, :width].copy())
        facts = np.hstack(list(gather_evidence(plain, scene.grid)))
        areas = graph.sums[graph.ends, AREA] / scene.grid.frame_area
        chances = np.minimum(areas.min(axis=1) / _COMMON_SHARE, 0.5)
        kept = rng.random(len(chances)) < chances
        shared = graph.sums[graph.ends[kept], width:] / scene.grid.frame_area
        targets, stakes = _judge(areas[kept], shared, scene.people)
        samples.append((facts[:, kept].T, targets, stakes**_STAKE_POWER / chances[kept]))
        return cost.of_facts(facts)

    sums = np.hstack([scene.graph.sums, scene.shared.toarray()])
    merge(replace(scene.graph, sums=sums), record, scene.grid.frame_area)
    return samples


def _judge(areas: np.ndarray, shared: np.ndarray, people: int) -> tuple[np.ndarray, np.ndarray]:
    """How wrong each merge is, from 0 to 1, and the entropy that it removes.

    The variation of information falls if and only if the first measure is under a half, and the
    Rand index rises if and only if the second is.
    """

    def entropy_removed(parts: np.ndarray) -> np.ndarray:
        whole = parts.sum(axis=1)
        return xlogy(whole, whole) - xlogy(parts, parts).sum(axis=1)

    stakes = entropy_removed(areas)
    by_information = 1 - entropy_removed(shared).sum(axis=1) / people / stakes
    by_pairs = 1 - shared.prod(axis=1).sum(axis=1) / people / areas.prod(axis=1)
    return (by_information + _RAND_WEIGHT * (by_pairs - by_information)).clip(0, 1), stakes


def _fit(
    facts: np.ndarray, targets: np.ndarray, weights: np.ndarray, recipe: _Recipe = _MEMBER
) -> dict[str, np.ndarray]:
    mean, spread = facts[::10].mean(axis=0), facts[::10].std(axis=0) + 0.01
    tensors = [
        torch.as_tensor(values, dtype=torch.float32)
        for values in ((facts - mean) / spread, targets, weights / weights.mean())
    ]
    layers = [torch.nn.Linear(*sizes) for sizes in pairwise((facts.shape[1], *recipe.hidden, 1))]
    model = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU())])
    del model[-1]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, recipe.steps, pct_start=0.1
    )
    for _ in range(recipe.steps):
        chosen = torch.randint(len(facts), (_BATCH,))
        inputs, wanted, counts = (tensor[chosen] for tensor in tensors)
        odds = model(inputs + recipe.noise * torch.randn_like(inputs))[:, 0]
        torch.nn.functional.binary_cross_entropy_with_logits(odds, wanted, counts).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    fitted = {}
    for name, layer in zip(PERCEPTRON_LAYERS, layers, strict=True):
        fitted[name], fitted[f"{name}_b"] = (part.detach().numpy() for part in layer.parameters())
    first = PERCEPTRON_LAYERS[0]  # It takes over the standardising of its inputs.
    fitted[first] = fitted[first] / spread
    fitted[f"{first}_b"] = fitted[f"{first}_b"] - fitted[first] @ mean
    return fitted
