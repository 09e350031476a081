"""The maps and objects of a stack that is a Dask array, as Dask arrays."""

import copy
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np

from mottle.io.packing import unpack
from mottle.measure.objects import Measuring, ObjectRule
from mottle.outputs.slices import SliceObjects, link_slices, number_slices


def lazy_map(result: Any, name: str, depth: tuple[int, ...], dtype: Any) -> da.Array:
    """One of a `StackResult`'s maps. Any part of it costs only the slices under it."""
    blocks = [
        (dask.delayed(_slab_map)(*slab, name, depth, dtype), count)
        for *slab, count in _slabs(result)
    ]
    return _join(blocks, result.image.shape + depth, dtype)


def lazy_objects(result: Any, rule: ObjectRule) -> da.Array:
    """Its objects. Any part of them costs every slice."""
    slabs, shape = _slabs(result), result.image.shape
    found = [dask.delayed(_slab_objects)(*slab, rule) for *slab, _ in slabs]
    numbers = dask.delayed(_number)(found, shape, rule)
    blocks = [
        (dask.delayed(_renumber)(own, numbers, start, shape), count)
        for own, (_, _, start, count) in zip(found, slabs, strict=True)
    ]
    return _join(blocks, shape, np.int32)


def _slabs(result: Any) -> list[tuple[Any, Any, int, int]]:
    """For each chunk of slices: what segments them, their samples, the first, and their count."""
    array, stack = result.stack.slices.array, result.stack
    header = replace(stack.slices.open(0), samples=None)
    # Tasks are given the samples, so they need not carry the graph of the whole array.
    light = copy.copy(result)
    vars(light).update(stack=stack.detached(), _rules={})
    for name in [name for name, value in vars(light).items() if isinstance(value, da.Array)]:
        delattr(light, name)
    shared = dask.delayed((light, header), name=f"stack-{uuid4().hex}", traverse=False)
    starts = np.cumsum([0, *array.chunks[0]]).tolist()
    return [
        (shared, samples, start, stop - start)
        for samples, (start, stop) in zip(array.to_delayed().ravel(), pairwise(starts), strict=True)
    ]


def _join(blocks: list[tuple[Any, int]], shape: tuple[int, ...], dtype: Any) -> da.Array:
    return da.concatenate([da.from_delayed(own, (count, *shape), dtype) for own, count in blocks])


def _results(shared: tuple[Any, Any], samples: np.ndarray, start: int) -> Any:
    result, header = shared
    for index, own in enumerate(samples, start):
        yield result.segment_slice(index, 1, replace(header, samples=own.copy()))


def _slab_map(
    shared: tuple[Any, Any], samples: np.ndarray, start: int, name: str, depth: tuple, dtype: Any
) -> np.ndarray:
    out = np.zeros((len(samples), *shared[0].image.shape, *depth), dtype)
    for own, result in zip(out, _results(shared, samples, start), strict=True):
        own[:] = getattr(result, name) if result else 0
    return out


def _slab_objects(
    shared: tuple[Any, Any], samples: np.ndarray, start: int, rule: ObjectRule
) -> list[SliceObjects]:
    measuring = Measuring(objects=rule)
    return [
        SliceObjects.find(result, measuring, measured=False) if result else SliceObjects()
        for result in _results(shared, samples, start)
    ]


def _number(
    slabs: list[list[SliceObjects]], shape: tuple[int, int], rule: ObjectRule
) -> list[np.ndarray]:
    found = list(chain(*slabs))
    links = [link_slices(*pair, shape) for pair in pairwise(found)] if rule.volume else []
    return number_slices([own.pieces for own in found], links, len(found), rule)


def _renumber(
    found: list[SliceObjects], numbers: list[np.ndarray], start: int, shape: tuple[int, int]
) -> np.ndarray:
    labels = [numbers[at].take(unpack(own.labels, shape)) for at, own in enumerate(found, start)]
    return np.array(labels, np.int32)
