"""Time the napari plugin from the end of a stroke, drawn with mouse events on a virtual screen.

python benchmarks/plugin.py
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from bsds300 import print_header, print_row
from qtpy.QtCore import QEventLoop
from skimage.data import immunohistochemistry

sys.path.append(str(Path(__file__).parents[1] / "tests" / "plugin"))
from screen import start_screen
from user import User

# Rows and columns of a stroke on the lumen, the glands and the stroma.
LINES = [(90, 318), (175, 361)], [(271, 50), (361, 115)], [(291, 165), (281, 245)]
STROKES = 9


def stroke(user, number, line):
    """The seconds until the layer has the new classes, and until they are drawn."""
    user.click_class(number)
    user.drag(*line, release=False)
    user.settle()
    changed, loop = user.viewer.layers["Classes"].events.data, QEventLoop()
    changed.connect(stop := lambda _: loop.quit())
    start = time.perf_counter()
    user.release(line[-1])
    loop.exec()
    ready = time.perf_counter()
    user.screen.grabFramebuffer()
    drawn = time.perf_counter()
    changed.disconnect(stop)
    user.settle()
    return ready - start, drawn - start


def row(name, height, width, steps=(1,)):
    tiles = -(-height // 512), -(-width // 512), 1
    pixels = np.tile(immunohistochemistry(), tiles)[:height, :width]
    levels = [pixels[::step, ::step].copy() for step in steps]
    user = User()
    user.add(levels if steps[1:] else levels[0], rgb=True)
    user.look_at(256, 256, zoom=0.75)
    for number, line in enumerate(LINES, 1):
        user.paint(number, *line)
    times = [stroke(user, n % 3 + 1, np.add(LINES[n % 3], (n + 1, 0))) for n in range(STROKES)]
    user.close()
    ready, drawn = zip(*times, strict=True)
    figures = statistics.median(ready), statistics.median(drawn), max(drawn)
    return name, *(f"{1000 * each:.0f}" for each in figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        if not start_screen(Path(folder)):
            sys.exit("this needs Xvfb or a display")
        row("Loading the kernels", 512, 512)
        print_header("Image", "New classes, ms", "Drawn, ms", "Slowest drawn, ms")
        print_row(row("1 megapixel", 1000, 1000))
        print_row(row("12 megapixels", 3000, 4000))
        print_row(row("Pyramid of 100 megapixels", 10_000, 10_000, (1, 4, 16)))
