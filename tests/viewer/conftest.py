from pathlib import Path

import pytest

import mottle
from mottle.outputs.viewer.page import viewer_html


@pytest.fixture(scope="package", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    """A driver, and the folder that it downloads to."""
    pytest.importorskip("selenium")
    from viewer import browsers

    (downloads := tmp_path_factory.mktemp(request.param) / "downloads").mkdir()
    with getattr(browsers, f"start_{request.param}")(downloads) as driver:
        yield driver, downloads


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result or a page's file. It must raise no error, and ask for nothing outside."""
    from viewer.browsers import Visit

    visits = []

    def visit(page, width=900, height=700, density=1, objects=None):
        if not isinstance(page, Path):
            html, page = viewer_html(page, objects), tmp_path / "viewer.html"
            page.write_text(html, encoding="utf-8")
        visits.append(Visit(*browser, page.resolve(), width, height, density))
        return visits[-1]

    yield visit
    assert [fault for each in visits for fault in each.close()] == []


@pytest.fixture(scope="session")
def photo():
    return pytest.importorskip("skimage.data").astronaut()[:240, 60:380]


@pytest.fixture(scope="session")
def result(photo):
    return mottle.segment(photo, 4, n_regions=12)
