"""Each metric against a slow, obvious version of its definition."""

import itertools
import pickle

import numpy as np
import pytest

from mottle import MottleError
from mottle.metrics import (
    Truths,
    class_accuracy,
    score,
    score_classes,
    score_cuts,
    score_together,
    summarize,
)


def regions(labels):
    return [labels == value for value in np.unique(labels)]


def rand(a, b):
    pairs = itertools.combinations(zip(a.ravel(), b.ravel(), strict=True), 2)
    return np.mean([(p[0] == q[0]) == (p[1] == q[1]) for p, q in pairs])


def voi(a, b):
    def entropy(masks):
        return -sum(mask.mean() * np.log2(mask.mean()) for mask in masks if mask.any())

    joint = entropy([u & v for u in regions(a) for v in regions(b)])
    return 2 * joint - entropy(regions(a)) - entropy(regions(b))


def gce(a, b):
    def refinement_error(a, b):
        pixels = zip(a.ravel(), b.ravel(), strict=True)
        return np.mean([((a == u) & (b != v)).sum() / (a == u).sum() for u, v in pixels])

    return min(refinement_error(a, b), refinement_error(b, a))


def iou(u, v):
    return (u & v).sum() / (u | v).sum()


def covering(a, b):
    return sum(v.mean() * max(iou(u, v) for u in regions(a)) for v in regions(b))


def bde(a, b):
    def boundary(labels):
        edge = np.hypot(*np.gradient(labels.astype(float))) > 0
        if not edge.any():
            edge = np.pad(edge[1:-1, 1:-1], 1, constant_values=True)
        return np.argwhere(edge)

    distances = np.linalg.norm(boundary(a)[:, None] - boundary(b)[None], axis=2)
    return (distances.min(axis=0).mean() + distances.min(axis=1).mean()) / 2


def best_matching(a, b):
    ours, true = regions(a), regions(b)
    ours += [np.zeros(a.shape, bool)] * (len(true) - len(ours))
    return max(
        sum((u & v).mean() for u, v in zip(chosen, true, strict=False))
        for chosen in itertools.permutations(ours, len(true))
    )


def blocks(rng):
    side = rng.integers(1, 5)
    coarse = rng.integers(0, rng.integers(1, 6), (9, 11))
    return np.kron(coarse, np.ones((side, side), int))[:9, :11]


@pytest.mark.parametrize("seed", range(20))
def test_equal_to_brute_force(seed):
    rng = np.random.default_rng(seed)
    labels, truths = blocks(rng), [blocks(rng) for _ in range(1 + seed % 3)]
    scores = score(labels, truths)
    for name, slow in {
        "pri": rand,
        "voi": voi,
        "gce": gce,
        "covering": covering,
        "bde": bde,
    }.items():
        expected = np.mean([slow(labels, truth) for truth in truths])
        assert getattr(scores, name) == pytest.approx(expected, abs=1e-12), name
    expected = np.mean([best_matching(labels, truth) for truth in truths])
    assert class_accuracy(labels, truths) == pytest.approx(expected)


def labelled_bde(a, b, labelled):
    places = set(map(tuple, np.argwhere(labelled)))

    def boundary(labels):
        def at(y, x, own):
            return labels[(y, x) if (y, x) in places else own]

        edge = [
            (y, x)
            for y, x in places
            if at(y - 1, x, (y, x)) != at(y + 1, x, (y, x))
            or at(y, x - 1, (y, x)) != at(y, x + 1, (y, x))
        ]
        frame = [
            (y, x) for y, x in places if {(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)} - places
        ]
        return np.array(edge or frame)

    distances = np.linalg.norm(boundary(a)[:, None] - boundary(b)[None], axis=2)
    return (distances.min(axis=0).mean() + distances.min(axis=1).mean()) / 2


@pytest.mark.parametrize("seed", range(20))
def test_ignoring_a_label_equals_brute_force_on_the_other_pixels(seed):
    rng = np.random.default_rng(seed)
    ignore = (0, -1, 255, 2**40)[seed % 4]
    labels = blocks(rng)
    truths = [np.where(blocks(rng) == 1, ignore, blocks(rng) + 1) for _ in range(1 + seed % 3)]
    truths[0][0, :2] = ignore
    pairs = [(labels[truth != ignore], truth[truth != ignore]) for truth in truths]
    scores = score(labels, truths, ignore=ignore)
    for name, slow in {"pri": rand, "voi": voi, "gce": gce}.items():
        expected = np.mean([slow(*pair) for pair in pairs])
        assert getattr(scores, name) == pytest.approx(expected, abs=1e-12), name
    areas = [len(truth) for _, truth in pairs]
    assert scores.weight == sum(areas)
    assert scores.covering == pytest.approx(np.average([covering(*p) for p in pairs], None, areas))
    expected = np.mean([labelled_bde(labels, truth, truth != ignore) for truth in truths])
    assert scores.bde == pytest.approx(expected)
    expected = np.mean([best_matching(*pair) for pair in pairs])
    assert class_accuracy(labels, truths, ignore=ignore) == pytest.approx(expected)
    assert score_cuts(labels, [np.arange(5)], truths, ignore=ignore) == [scores]


@pytest.mark.parametrize("seed", range(10))
def test_an_ignored_margin_scores_as_if_cropped_off(seed):
    rng = np.random.default_rng(seed)
    labels, truth = blocks(rng), blocks(rng) + 1
    wide_labels, wide_truth = rng.integers(0, 9, (15, 17)), np.pad(truth, 3)
    wide_labels[3:-3, 3:-3] = labels
    for truths, ignore in (
        (wide_truth, 0),
        (Truths(wide_truth), 0),
        (Truths(wide_truth, ignore=0), None),
    ):
        scores = score(wide_labels, truths, ignore=ignore)
        assert scores == score(labels, truth)
        assert scores.bde == pytest.approx(bde(labels, truth))
        assert score_classes(wide_labels, truths, ignore=ignore) == score_classes(labels, truth)


def test_a_truth_with_nothing_labelled_counts_for_nothing():
    labels, truth, blank = [[1, 1, 2]], [[1, 2, 2]], [[0, 0, 0]]
    assert score(labels, [blank, truth], ignore=0) == score(labels, truth)
    assert score_together([labels] * 2, [blank, truth], ignore=0) == score_classes(labels, truth)
    for scorer in (score, score_classes):
        with pytest.raises(MottleError, match="no label but 0"):
            scorer(labels, blank, ignore=0)
    with pytest.raises(MottleError, match="no labelled pixel"):
        score_together([labels], [blank], ignore=0)


@pytest.mark.parametrize("ignore", [0.5, "0", [0, 1], True])
def test_only_a_whole_number_can_be_ignored(ignore):
    with pytest.raises(MottleError, match="ignore must be"):
        score([[1, 2]], [[0, 1]], ignore=ignore)


def test_prepared_truths_cannot_ignore_a_second_label():
    with pytest.raises(MottleError, match="already ignore 0"):
        score([[1, 2]], Truths([[0, 1]], ignore=0), ignore=1)


@pytest.mark.parametrize("seed", range(10))
def test_a_set_scores_together_as_its_labelled_pixels_in_one_row(seed):
    rng = np.random.default_rng(seed)
    # The images differ in size, and in which classes they hold.
    labels = [rng.integers(-n, 3, (40, 50 + n)) for n in range(3)]
    truths = [
        rng.choice([0, 7, 2**40 + n // 2, 3 + n // 2], each.shape) for n, each in enumerate(labels)
    ]
    ours, true = (np.concatenate([each.ravel() for each in side]) for side in (labels, truths))
    ours, true = ours[true != 0][None], true[true != 0][None]
    scores = score_together(iter(labels), iter(truths), ignore=0)
    assert scores.accuracy == pytest.approx(best_matching(ours, true))
    assert scores.mean_iou == pytest.approx(score_classes(ours, true).mean_iou)


def test_classes_that_swap_between_images_are_wrong_together():
    labels, truths = [[[1, 1, 2]], [[2, 1]]], [[[1, 1, 2]], [[1, 2]]]
    scores = score_together(labels, truths)
    assert (scores.accuracy, scores.mean_iou) == pytest.approx((3 / 5, (2 / 4 + 1 / 3) / 2))
    with pytest.raises(MottleError, match="as many"):
        score_together(labels, truths[:1])


def test_mean_iou_counts_an_unmatched_true_class_as_zero():
    scores = score_classes([[5, 5, 5, 9, 9, 9]], [[0, 0, 1, 2, 2, 2]])
    assert scores.accuracy == pytest.approx(5 / 6)
    assert scores.mean_iou == pytest.approx((2 / 3 + 0 + 1) / 3)


@pytest.mark.parametrize(
    "values",
    [
        np.array([-128, 127, 0, -1, 5], np.int8),
        np.array([2**64 - 1, 2**64 - 2, 0, 2**63, 1], np.uint64),
        np.array([-(2**63), 2**63 - 1, 2**63 - 2, 0, 1], np.int64),
        np.array([4, 3, 2, 1, 0], ">u2"),
        np.array([4.0, 30, 2, 1, 0]),
    ],
)
def test_any_integers_in_any_layout_score_alike(values):
    labels, truth = np.random.default_rng(0).integers(0, 5, (2, 9, 11))
    plain, other = score(labels, truth), score(np.asfortranarray(values[labels]), values[truth])
    for name in ("pri", "voi", "gce", "covering", "bde"):
        assert getattr(other, name) == pytest.approx(getattr(plain, name))


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (300, 400)])
def test_a_map_is_perfect_against_itself_even_with_a_label_a_pixel(shape):
    labels = np.arange(np.prod(shape)).reshape(shape)
    scores = score(labels, labels[::-1])
    assert (scores.pri, scores.voi, scores.gce, scores.covering, scores.bde) == (1, 0, 0, 1, 0)
    assert class_accuracy(labels, labels[::-1]) == 1


def test_cuts_score_as_their_label_maps():
    rng = np.random.default_rng(0)
    leaves, truths = rng.integers(1, 40, (9, 11)), Truths([blocks(rng), blocks(rng)])
    numberings = [rng.integers(0, count, 40) for count in (1, 3, 30)]
    for numbers, scores in zip(numberings, score_cuts(leaves, numberings, truths), strict=True):
        expected = score(numbers[leaves], truths)
        assert scores == expected
        assert scores.bde == expected.bde


def test_scores_outlive_edits_and_pickling():
    labels, truth = np.random.default_rng(0).integers(0, 2, (2, 9, 11))
    expected, scores = bde(labels, truth), score(labels, truth)
    labels[:] = truth[:] = 0
    assert pickle.loads(pickle.dumps(scores)).bde == pytest.approx(expected)


def test_covering_is_pooled_and_the_rest_averaged():
    right, half = score([[1, 2]], [[[1, 2]]] * 3), score([[1, 1]], [[1, 2]])
    summary = summarize([right, half])
    assert (summary.pri, summary.covering) == (0.5, (3 * 1 + 0.5) / 4)


@pytest.mark.parametrize(
    ("labels", "truths", "cause"),
    [
        (np.ones((2, 3)), np.ones((3, 2)), "shape"),
        (np.ones((2, 3)), [np.ones((2, 3)), np.ones((3, 2))], "differ in shape"),
        (np.ones((2, 2, 3)), np.ones((2, 2)), "2-D"),
        (np.full((2, 2), 0.5), np.ones((2, 2)), "whole numbers"),
        (np.ones((2, 2)), np.full((2, 2), np.nan), "whole numbers"),
        (np.ones((2, 2)), [], "no truth"),
        (np.ones((2, 2)), None, "2-D"),
    ],
)
def test_bad_input_is_named(labels, truths, cause):
    with pytest.raises(MottleError, match=cause):
        score(labels, truths)


@pytest.mark.parametrize("run", [1, 40])
@pytest.mark.parametrize("spacing", [1, 1000, 2**28])
def test_long_runs_and_sparse_labels_are_counted_alike(run, spacing):
    rng = np.random.default_rng(0)
    labels, truth = rng.integers(0, 6, (2, 50, 120 // run)).repeat(run, axis=2)
    scores = score(labels * spacing, np.roll(truth, 7) * spacing)
    assert scores.voi == pytest.approx(voi(labels, np.roll(truth, 7)))
    assert scores.covering == pytest.approx(covering(labels, np.roll(truth, 7)))
