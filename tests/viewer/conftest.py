import io
import shutil

import numpy as np
import PIL.Image
import pytest

import mottle
from mottle.outputs.viewer.page import viewer_html


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


class Visit:
    """A result's page, used as a person would use it."""

    def __init__(self, page):
        self.page = page

    def settle(self):
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def box(self, selector="#original"):
        self.settle()
        return self.page.locator(selector).bounding_box()

    def place(self, row, column):
        """Where a pixel's centre is in the window."""
        box, width = self.box(), int(self.page.get_attribute("#original", "width"))
        scale = box["width"] / width
        return box["x"] + (column + 0.5) * scale, box["y"] + (row + 0.5) * scale

    def color(self, row, column):
        x, y = self.place(row, column)
        shot = self.page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
        return np.array(PIL.Image.open(io.BytesIO(shot)).getpixel((0, 0))[:3])

    def text(self, selector):
        self.settle()
        return self.page.locator(selector).all_text_contents()

    @property
    def count(self):
        return int(self.page.input_value("#count"))

    def set_count(self, count):
        self.page.fill("#count", str(count))
        self.page.keyboard.press("Enter")

    def download(self, what):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=f"Download {what}").click()
        return mottle.read_labels(download.value.path())


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result. The page must raise no error, and ask for nothing outside itself."""
    faults, pages = [], []

    def visit(result, width=900, height=640, **options):
        path = tmp_path / "viewer.html"
        path.write_text(viewer_html(result), encoding="utf-8")
        page = browser.new_page(
            viewport={"width": width, "height": height}, offline=True, **options
        )
        pages.append(page)
        own = (path.as_uri(), "data:", "blob:")
        page.on(
            "request", lambda request: request.url.startswith(own) or faults.append(request.url)
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(path.as_uri())
        page.locator("#status").wait_for(state="hidden")
        return Visit(page)

    yield visit
    for page in pages:
        page.close()
    assert faults == []
