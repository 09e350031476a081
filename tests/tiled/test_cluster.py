import contextlib
import os
import signal

import dask
import dask.array as da
import numpy as np
import pytest
import tifffile
from distributed import Client, LocalCluster
from tiled.scenes import patches

import mottle
from mottle import cli


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as started:
        yield started


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A strip of five tiles, a model, and what local threads make of them."""
    folder = tmp_path_factory.mktemp("cluster")
    tifffile.imwrite(folder / "a.tif", patches(400, 9000), tile=(256, 256))
    model = mottle.fit(patches(400, 400), 4)
    model.save(folder / "model")
    model.segment(mottle.open_scene(folder / "a.tif")).save(folder, "classes,regions,table")
    return folder


def assert_same_files(found, expected):
    for name in ("a.classes.tif", "a.regions.tif", "a.table.csv"):
        assert (found / name).read_bytes() == (expected / name).read_bytes()


def test_the_command_runs_on_a_cluster(cluster, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    before = cluster.scheduler.n_tasks
    options = ["--model", "model", "--save", "table", "--scheduler", cluster.scheduler_address]
    assert cli.run(["segment", "a.tif", "-o", str(tmp_path), *options]) == 0
    assert cluster.scheduler.n_tasks >= before + 10
    assert_same_files(tmp_path, folder)


def test_lazy_results_compute_on_a_cluster(cluster, folder):
    with Client(cluster):
        array = da.from_array(tifffile.imread(folder / "a.tif")[:, :4200], (400, 1000, 3))
        lazy = mottle.load(folder / "model").segment(array).regions
        np.testing.assert_array_equal(lazy.compute(), lazy.compute(scheduler="threads"))


def test_a_killed_worker_changes_nothing(cluster, folder, tmp_path):
    result = mottle.load(folder / "model").segment(mottle.open_scene(folder / "a.tif"))
    names = {"classes": "a.classes.tif", "regions": "a.regions.tif", "table": "a.table.csv"}
    with Client(cluster) as client:
        victims = list(client.run(os.getpid).values())[:1]

        @contextlib.contextmanager
        def kill_after_one_tile(title, total):
            yield lambda: victims and os.kill(victims.pop(), signal.SIGKILL)

        targets = {kind: tmp_path / name for kind, name in names.items()}
        result.write(targets, progress=kill_after_one_tile)
    assert not victims
    assert_same_files(tmp_path, folder)


def test_a_wrong_address_is_named(folder, capsys):
    assert cli.run(["segment", str(folder / "a.tif"), "--scheduler", "nonsense://"]) == 1
    assert capsys.readouterr().err == "mottle: cannot reach a Dask scheduler at nonsense://\n"
    assert dask.base.get_scheduler() is None
