"""Start the browsers that are installed, and use a page in them as a person would."""

import io
import os
import shutil

import numpy as np
import PIL.Image
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.support.wait import WebDriverWait

import mottle

_PATIENCE_SECONDS = 30
_WATCH = """() => {
  window.faults = [];
  for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
    addEventListener(kind, (event) => faults.push(`${kind}: ${event.message ?? event.reason}`));
  for (const name of ["log", "warn", "error"]) console[name] = (text) => faults.push(text);
}"""
_FAULTS = """return faults.concat(performance.getEntriesByType("resource")
  .map(({ name }) => name).filter((name) => !/^(data|blob):/.test(name)))"""


def start_chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = _find("chromium", "chromium-browser", "google-chrome")
    flags = ["headless", "hide-scrollbars", "disable-component-update", "disable-quic"]
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in flags + ["no-sandbox"] * is_root:
        options.add_argument(f"--{flag}")
    preferences = {
        "download.default_directory": str(downloads),
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    options.add_experimental_option("prefs", preferences)
    return _start(webdriver.Chrome, options, webdriver.ChromeService(_find("chromedriver")))


def start_firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = _find("firefox", "firefox-esr")
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return _start(webdriver.Firefox, options, webdriver.FirefoxService(_find("geckodriver")))


def _start(kind, options, service):
    options.enable_bidi = True
    driver = kind(options, service)
    driver.set_window_size(1400, 1100)
    driver.script.add_preload_script(_WATCH)
    return driver


def _find(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    return path or pytest.skip(f"{names[0]} is not on PATH")


class Visit:
    """A page in a tab of its own."""

    def __init__(self, driver, downloads, path, width, height, density):
        self.driver, self.downloads, self.faults = driver, downloads, []
        driver.switch_to.new_window("tab")
        self.tab = driver.current_window_handle
        driver.browsing_context.set_viewport(
            self.tab, {"width": width, "height": height}, device_pixel_ratio=density
        )
        self._load(lambda: driver.get(path.as_uri()))

    def reload(self):
        self.faults += self.run(_FAULTS)
        self._load(self.driver.refresh)

    def leave_and_come_back(self):
        """A page that listens for "unload" is not kept alive, so it has to start again."""
        self.faults += self.run(f"onunload = () => {{}}; {_FAULTS}")
        (other := self.downloads.with_name("other.html")).write_text("<!doctype html>")
        self.driver.get(other.as_uri())
        self._load(self.driver.back)

    def close(self):
        """Gives the errors that the page raised, and what it asked for from outside itself."""
        self.driver.switch_to.window(self.tab)
        self.faults += self.run(_FAULTS)
        self.driver.close()
        self.driver.switch_to.window(self.driver.window_handles[0])
        return self.faults

    def _load(self, go):
        go()
        self.wait(lambda: self.find("#status").get_property("hidden"))

    def wait(self, condition):
        return WebDriverWait(self.driver, _PATIENCE_SECONDS, 0.02).until(lambda _: condition())

    def run(self, script, *arguments):
        """Run a script once the page has drawn what it had to."""
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        """That of each match that is shown."""
        matches = "[...document.querySelectorAll(arguments[0])]"
        shown = f"{matches}.filter((each) => each.checkVisibility())"
        return self.run(f"return {shown}.map((each) => each.textContent)", selector)

    def box(self, selector="#original"):
        return self.run("return arguments[0].getBoundingClientRect().toJSON()", self.find(selector))

    def place(self, row, column):
        """Where a pixel's centre is in the window."""
        box = self.box()
        scale = box["width"] / int(self.find("#original").get_dom_attribute("width"))
        return box["x"] + (column + 0.5) * scale, box["y"] + (row + 0.5) * scale

    def screenshot(self):
        self.run("")
        return PIL.Image.open(io.BytesIO(self.driver.get_screenshot_as_png())).convert("RGB")

    def color(self, row, column):
        x, y = self.place(row, column)
        return np.array(self.screenshot().getpixel((int(x), int(y))))

    def press_button(self, name):
        self.driver.find_element("xpath", f"//button[.='{name}' or @title='{name}']").click()

    def press(self, *keys, holding=None):
        actions = ActionChains(self.driver)
        if holding:
            actions.key_down(holding).send_keys(*keys).key_up(holding).perform()
        else:
            actions.send_keys(*keys).perform()

    def hover(self, point):
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*map(round, point))
        actions.perform()

    def click(self, *path):
        """With several points, it is a drag."""
        self._stroke("mouse", [path])

    def touch(self, *paths):
        """Each finger's points. One finger at one point is a tap."""
        self._stroke("touch", paths)

    def _stroke(self, kind, paths):
        actions = ActionBuilder(self.driver, duration=0)
        for number, (first, *others) in enumerate(paths):
            pointer = actions.pointer_inputs[0]
            if kind == "touch":
                pointer = actions.add_pointer_input(kind, f"finger {number}")
            pointer.create_pointer_move(0, *map(round, first))
            pointer.create_pointer_down(button=0)
            for point in others:
                pointer.create_pointer_move(0, *map(round, point))
            pointer.create_pointer_up(0)
        actions.perform()

    def wheel(self, point, distance):
        actions = ActionBuilder(self.driver)
        actions.wheel_action.scroll(*map(round, point), delta_y=distance)
        actions.perform()

    @property
    def count(self):
        return int(self.run("return arguments[0].value", self.find("#count")))

    def set_count(self, count):
        self.find("#count").click()
        self.press(str(count), Keys.ENTER, Keys.TAB)

    def downloaded(self):
        """The file that the page has just saved, moved out of the browser's folder."""

        def finished():
            files = list(self.downloads.iterdir())
            is_done = len(files) == 1 and files[0].suffix == ".png" and files[0].stat().st_size
            return is_done and files[0]

        file = self.wait(finished)
        return file.replace(self.downloads.with_name(file.name))

    def download(self, what):
        self.press_button(f"Download {what}")
        return mottle.read_labels(self.downloaded())
