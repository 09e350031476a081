import gc
import multiprocessing
import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from skimage import data
from threadpoolctl import threadpool_info, threadpool_limits

import mottle

HERE = Path(__file__).parent
ARRAYS = attrgetter("classes", "memberships", "regions")


def test_invariants_hold_with_bounds_checks_on(tmp_path):
    # Numba's cache does not know of the flag, so checked kernels need a cache of their own.
    settings = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, HERE / "properties.py", "0", "400"]
    run = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_threads_that_segment_at_once_get_the_same_arrays():
    images = [data.coffee()[::2, ::2], data.chelsea()]
    expected = [ARRAYS(mottle.segment(image, workers=1)) for image in images]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda image: ARRAYS(mottle.segment(image)), images * 4))
    np.testing.assert_equal(found, expected * 4)


def test_threads_that_read_one_result_get_the_same_arrays():
    image = data.chelsea()
    result = mottle.segment(image)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(ARRAYS, [result] * 4))
    np.testing.assert_equal(found, [ARRAYS(mottle.segment(image))] * 4)


@pytest.mark.parametrize("start", multiprocessing.get_all_start_methods())
def test_child_processes_get_the_same_arrays(start):
    image = data.chelsea()
    expected = ARRAYS(mottle.segment(image, workers=2))
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
        result = pool.submit(partial(mottle.segment, workers=2), image).result(120)
        np.testing.assert_equal(pool.submit(ARRAYS, result).result(120), expected)


def test_blas_stays_on_one_thread_and_is_put_back(monkeypatch):
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}

    seen, eigh = [], np.linalg.eigh
    monkeypatch.setattr(
        np.linalg, "eigh", lambda matrix: seen.append(blas_threads()) or eigh(matrix)
    )
    cube = np.random.default_rng(0).random((32, 32, 200))
    with threadpool_limits(2):
        ARRAYS(mottle.segment(cube, channel_axis=-1, workers=1))
        assert blas_threads() == {2}
    assert seen
    assert all(each == {1} for each in seen)


def test_numpys_global_generator_and_later_edits_play_no_part(halves):
    expected = ARRAYS(mottle.segment(halves))
    state = np.random.get_state()  # noqa: NPY002
    result = mottle.segment(halves)
    halves[:] = 0
    np.testing.assert_equal(ARRAYS(result), expected)
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002


def test_many_images_leave_memory_flat_without_the_cycle_collector():
    rng, photograph = np.random.default_rng(0), data.coffee()

    def held_after(count):
        for height, width in rng.integers(40, 120, (count, 2)):
            ARRAYS(mottle.segment(photograph[:height, :width]))
        return tracemalloc.get_traced_memory()[0]

    held_after(30)
    gc.disable()
    tracemalloc.start()
    try:
        assert held_after(150) < 1_500_000
    finally:
        tracemalloc.stop()
        gc.enable()
