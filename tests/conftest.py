import os
from pathlib import Path

import numpy as np
import pytest


class NoSkips:
    """Fails a run in which any test or module was skipped."""

    skipped = 0

    def pytest_runtest_logreport(self, report):
        self.skipped += report.skipped and not hasattr(report, "wasxfail")

    pytest_collectreport = pytest_runtest_logreport

    def pytest_sessionfinish(self, session):
        if self.skipped:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        if self.skipped:
            terminalreporter.write_line("MOTTLE_NO_SKIPS is set, so skips fail this run", red=True)


def pytest_configure(config):
    if os.environ.get("MOTTLE_NO_SKIPS") == "1":
        config.pluginmanager.register(NoSkips())


@pytest.fixture(scope="session")
def data():
    """The folder of benchmark and sample files, which is not part of the repository."""
    folder = Path(os.environ.get("MOTTLE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no data at {folder}: set MOTTLE_DATA")
    return folder


@pytest.fixture
def halves():
    """64×64, red beside blue, lightly noisy."""
    image = np.empty((64, 64, 3))
    image[:, :32] = (200, 40, 40)
    image[:, 32:] = (40, 40, 200)
    return (image + np.random.default_rng(0).normal(0, 4, image.shape)).astype(np.uint8)
