import threading

import numpy as np
import pytest
from numba import njit
from scipy import signal

from mottle.compute.convolution import convolve
from mottle.compute.eigen import leading_axes
from mottle.compute.elementary import fast_exp, fast_log
from mottle.compute.products import BLOCK, matmul
from mottle.compute.threads import run_bands, run_each


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 7, BLOCK - 1), (4, 9, BLOCK), (13, 56, 1001)])
def test_the_product_equals_numpys(shape):
    rows, depth, width = shape
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(rows, depth)), rng.normal(size=(depth, width))
    biases = rng.normal(size=rows).astype(np.float32)
    expected = np.maximum(left @ right + biases[:, None], 0)
    np.testing.assert_allclose(matmul(left, right, biases, 0.0), expected, atol=1e-4)


def test_a_column_of_the_product_does_not_depend_on_its_place():
    rng = np.random.default_rng(0)
    left, right = rng.normal(size=(6, 20)), rng.normal(size=(20, 500))
    np.testing.assert_array_equal(matmul(left, right)[:, 101:108], matmul(left, right[:, 101:108]))


def test_the_fast_logarithm_and_exponential_hold_their_precision():
    both = njit(lambda value: (fast_log(value), fast_exp(value)))
    for value in np.geomspace(1e-6, 70, 500, dtype=np.float32):
        logarithm, exponential = both(value)
        assert logarithm == pytest.approx(np.log(value), abs=1e-5)
        assert exponential == pytest.approx(np.exp(float(value)), rel=1e-5)


def test_bands_cover_the_rows_once_whatever_the_workers():
    bands = [
        run_bands(lambda *band: band, rows=1001, row_cost=500, workers=workers)
        for workers in (1, 3)
    ]
    assert bands[0] == bands[1]
    assert len(bands[0]) > 1
    assert [row for band in bands[0] for row in range(*band)] == list(range(1001))


def test_jobs_may_nest():
    sums = run_each(lambda n: sum(run_each(abs, range(n), 4)), range(20), 4)
    assert sums == [n * (n - 1) // 2 for n in range(20)]


def test_an_error_on_another_thread_reaches_the_caller():
    caller, both_started = threading.current_thread(), threading.Barrier(2)

    def job(_):
        both_started.wait(10)
        if threading.current_thread() is not caller:
            raise KeyError("lost")

    with pytest.raises(KeyError, match="lost"):
        run_each(job, range(2), 2)


def test_leading_axes_equal_those_of_a_full_decomposition():
    points = np.random.default_rng(0).normal(size=(500, 43)) * 0.9 ** np.arange(43)
    spread = points.T @ points
    expected = np.linalg.eigh(spread)[1][:, ::-1][:, :8]
    found = leading_axes(spread, 8, spare=16, rounds=6)
    np.testing.assert_allclose(np.abs(found.T @ expected), np.eye(8), atol=1e-4)


@pytest.mark.parametrize(("height", "width"), [(8, 8), (9, 13), (22, 31), (63, 500)])
def test_a_convolution_equals_scipys_on_any_number_of_workers(height, width):
    rng = np.random.default_rng(0)
    maps = rng.standard_normal((12, height, width), np.float32)
    weights, biases = rng.standard_normal((10, 3, 3, 12), np.float32), np.arange(10, dtype="f")
    frame = (0, 0), (1, 1), (1, 1)
    framed = np.pad(maps, frame)
    sums = [signal.correlate(framed, each.transpose(2, 0, 1), "valid")[0] for each in weights]
    alone, shared = (convolve(framed, weights.reshape(10, -1), biases, n) for n in (1, 3))
    expected = np.maximum(sums + biases[:, None, None], 0)
    np.testing.assert_allclose(alone, np.pad(expected, frame), atol=1e-3)
    np.testing.assert_array_equal(shared, alone)
