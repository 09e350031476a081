import sys
from importlib.util import find_spec

import numpy as np
import PIL.Image
import pytest
from plugin.screen import start_screen


@pytest.fixture(scope="session")
def screen(tmp_path_factory):
    if not find_spec("napari"):
        pytest.skip("napari is not installed")
    if not start_screen(tmp_path_factory.mktemp("napari")):
        pytest.skip("there is no display, and no Xvfb")


@pytest.fixture
def start(screen, tmp_path, monkeypatch):
    """Opens napari on some files, in place of the last. Errors must be read, and no slot raise."""
    from plugin.user import User

    users, faults = [], []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: faults.append(error))

    def start(*paths):
        for user in users:
            assert user.errors() == []
            user.close()
        users.append(User(*paths))
        return users[-1]

    yield start
    unread = [error for user in users for error in user.errors()]
    for user in users:
        user.close()
    if faults:
        raise faults[0]
    assert unread == []


@pytest.fixture
def stripes():
    """120×180: red, green and blue stripes of 60 columns, with noise."""
    colors = np.array([(200, 60, 60), (60, 170, 60), (60, 60, 200)])
    clean = np.broadcast_to(colors.repeat(60, axis=0), (120, 180, 3))
    return (clean + np.random.default_rng(0).normal(0, 6, clean.shape)).astype(np.uint8)


@pytest.fixture
def user(start, stripes):
    """One who has a.png open, and b.png, which is its mirror image."""
    PIL.Image.fromarray(stripes).save("a.png")
    PIL.Image.fromarray(stripes[:, ::-1]).save("b.png")
    return start("a.png", "b.png")
