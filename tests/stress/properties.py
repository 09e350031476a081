"""Invariants over random shapes, dtypes, masks and settings. Each seed is one case.

`test_stress.py` runs this with Numba's bounds checks on. For a longer hunt:

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/checked PYTHONPATH=tests \
        python tests/stress/properties.py 0 5000
"""

import sys
import warnings

import numpy as np
from partitions import assert_nested, assert_regions
from scipy import ndimage
from skimage.measure import label

import mottle

SIDES = [1, 2, 3, 5, 8, 17, 32, 47, 64, 101, 160, 263]
DTYPES = ["u1", "u2", ">u2", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "bool"]


def draw_image(rng):
    height, width = rng.choice(SIDES, 2)
    shape = (height, width, rng.choice([1, 1, 2, 3, 3, 3, 4, 6, 11]))
    noise = rng.random(shape)
    patches = rng.random((8, 8, shape[2]))[np.arange(height) * 3 // height][
        :, np.arange(width) * 4 // width
    ]
    checks = np.indices(shape)[:2].sum(axis=0) % 2
    contents = [noise, patches, 0.8 * patches + 0.2 * noise, checks, 0 * noise + 0.5, noise > 0.99]
    values, dtype = contents[rng.integers(len(contents))], np.dtype(rng.choice(DTYPES))
    if dtype.kind == "b":
        return values > 0.5
    if dtype.kind == "f":
        return ((values - rng.choice([0, 0.5])) * rng.choice([1e-4, 1, 255, 3e4])).astype(dtype)
    return (values * float(rng.choice([30, min(np.iinfo(dtype).max, 2**40)]))).astype(dtype)


def draw_mask(rng, shape):
    if rng.random() < 0.5:
        return None
    field = ndimage.gaussian_filter(rng.random(shape), rng.choice([0, 2, 10]))
    return field >= np.quantile(field, rng.choice([0.05, 0.5, 0.9, 1]))


def draw_options(rng):
    def maybe(*values):
        return values[rng.integers(len(values))] if rng.random() < 0.5 else None

    refined = mottle.Refined(
        texture_weight=float(rng.choice([0, 0.3, 0.5, 0.5, 1])),
        merge=str(rng.choice(["learned", "formula"])),
    )
    detail = maybe({"n_regions": 1}, {"n_regions": 9}, {"n_regions": 700}, {"region_size": 30})
    return {
        "method": mottle.Paper() if rng.random() < 0.3 else refined,
        "n_classes": maybe(1, 2, 3, 7, 20),
        "window": maybe(1, 3, 8, 21, 50),
        "min_size": maybe(1, 10, 400),
        "channel_axis": -1,
        **(detail or {}),
    }


def check(seed):
    rng = np.random.default_rng(seed)
    image, options = draw_image(rng), draw_options(rng)
    mask = draw_mask(rng, image.shape[:2])
    valid = np.ones(image.shape[:2], bool) if mask is None else mask
    before = image.copy()
    result = mottle.segment(image, mask=mask, workers=1, **options)

    memberships = result.memberships
    assert memberships.shape[2] == (options["n_classes"] or result.model.n_classes)
    assert memberships.min() >= 0
    np.testing.assert_allclose(memberships.sum(axis=2), valid, atol=1e-5)
    np.testing.assert_array_equal(result.classes, (memberships.argmax(axis=2) + 1) * valid)
    assert np.isfinite(result.embedding).all()
    assert np.isfinite(result.novelty).all()

    assert_regions(result.regions, mask)
    islands = ndimage.label(valid)[0]
    small = (np.bincount(result.regions.ravel()) < (options["min_size"] or 0))[result.regions]
    areas = [np.bincount(labels.ravel())[labels][small] for labels in (result.regions, islands)]
    np.testing.assert_array_equal(*areas)
    if "n_regions" in options and not options["min_size"]:
        assert result.regions.max() == np.clip(options["n_regions"], islands.max(), valid.sum())
    coarse, fine = (
        result.hierarchy.cut(level=at, min_size=options["min_size"]) for at in (0.7, 0.1)
    )
    assert_regions(fine, mask)
    assert_nested(fine, coarse)

    np.testing.assert_array_equal(image, before)
    image[~valid] = np.nan if image.dtype.kind == "f" else 1
    again = mottle.segment(image, mask=mask, workers=3, **options)
    for name in ("memberships", "embedding", "regions"):
        np.testing.assert_array_equal(getattr(again, name), getattr(result, name), name)
    applied = result.model.segment(image, mask=mask, channel_axis=-1)
    np.testing.assert_array_equal(applied.classes, result.classes)
    [check_objects, check_strokes, check_parts, check_stack][seed % 4](rng, result, image, mask)


def check_objects(rng, result, image, mask):
    number = int(rng.integers(result.model.n_classes)) + 1
    least, keep_edge = int(rng.choice([0, 3, 40])), bool(rng.integers(2))
    objects = result.objects(
        number, split=bool(rng.integers(4)), min_size=least, keep_edge=keep_edge
    )
    assert (
        label(objects, connectivity=1).max()
        == objects.max()
        == len(np.unique(objects[objects > 0]))
    )
    assert (result.classes[objects > 0] == number).all()
    table = result.object_table(objects, "all")
    assert all(np.isfinite(column).all() for column in table.values() if column.dtype != object)
    assert (table["pixels"] >= least).all()
    assert keep_edge or not table["touches_edge"].any()
    assert (table["solidity"] <= 1).all()
    assert (table["feret_min"] <= table["feret_max"]).all()
    assert len(result.object_polygons(objects)["features"]) == objects.max()


def check_strokes(rng, result, image, mask):
    places = rng.permutation(np.flatnonzero(result.classes))[: rng.choice([2, 9, 300])]
    if len(places) < 2:
        return
    marks = np.zeros(result.classes.shape, int)
    marks.flat[places] = np.arange(len(places)) % rng.choice([2, 5]) + 1
    with warnings.catch_warnings(action="ignore", category=mottle.MottleWarning):
        steered = mottle.segment(image, strokes=marks, mask=mask, channel_axis=-1)
    np.testing.assert_allclose(steered.memberships.sum(axis=2), result.classes > 0, atol=1e-5)
    applied = steered.model.segment(image, mask=mask, channel_axis=-1, workers=3)
    np.testing.assert_array_equal(applied.classes, steered.classes)


def check_parts(rng, result, image, mask):
    count = int(rng.choice([1, 7, 300]))
    assert_regions(mottle.superpixels(image, count, mask=mask, channel_axis=-1), mask)
    point = tuple(rng.permutation(np.argwhere(result.classes))[0])
    selected = result.select(inside=[point])
    assert selected[point]
    assert result.classes[selected].all()


def check_stack(rng, result, image, mask):
    slices = np.array([image[::step] for step in rng.choice([1, -1], rng.integers(1, 4))])
    masks = mask if mask is None else mask & np.isfinite(slices).all(axis=3)
    if masks is not None and not masks.any():
        return
    stack = result.model.segment(slices, stack_axis=0, mask=masks, channel_axis=-1)
    objects = stack.objects(1, volume=True, min_size=0, split=bool(rng.integers(2)))
    assert label(objects, connectivity=1).max() == objects.max()
    assert (stack.classes[objects > 0] == 1).all()
    np.testing.assert_array_equal(
        stack.object_table(objects)["pixels"], np.bincount(objects.ravel())[1:]
    )


if __name__ == "__main__":
    warnings.simplefilter("error")
    failures = 0
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        try:
            check(seed)
        except Exception as error:
            error.add_note(f"seed {seed}")
            sys.excepthook(type(error), error, error.__traceback__)
            failures += 1
    sys.exit(failures > 0)
