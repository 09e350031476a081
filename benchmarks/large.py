"""Time and memory of `mottle segment` on large slides, file to file, beside the in-memory path.

python benchmarks/large.py [--megapixels 100 1000] [--region-size 10000] [--folder DIR]

The slides are one micrograph, mirrored over and over, as tiled JPEG TIFFs. A gigapixel needs
about 0.5 GB of disk, which is freed at the end. Runs on Linux.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from bsds300 import DATA, print_header, print_row, timed

import mottle

MICROGRAPH = DATA / "formats/domain/histology_he_lung.jpg"
FILE_TILE = 256
MEMORY_SIDE = 4096
TILE_SIDE = 2048


def mirrored(picture, top, left, side):
    """A square of the endless plane that reflections of the picture cover."""
    for axis, start in enumerate((top, left)):
        length = picture.shape[axis]
        places = np.arange(start, start + side) % (2 * length)
        picture = picture.take(np.minimum(places, 2 * length - 1 - places), axis=axis)
    return picture


def write_slide(path, picture, side):
    starts = range(0, side, FILE_TILE)
    tiles = (mirrored(picture, top, left, FILE_TILE) for top in starts for left in starts)
    tifffile.imwrite(
        path, tiles, shape=(side, side, 3), dtype=np.uint8, tile=(FILE_TILE, FILE_TILE),
        compression="jpeg", compressionargs={"level": 85}, bigtiff=True,
    )  # fmt: skip


def run_command(path, options):
    """Wall and CPU seconds, peak bytes and the summary of one whole process."""
    command = [sys.executable, "-m", "mottle", "segment", path, "-o", path.parent / "out"]
    started = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--json", "--overwrite", *options], stdout=subprocess.PIPE
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    if status:
        sys.exit(f"the command failed on {path}")
    summary = json.loads(output)["images"][0]
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, summary


def seam_ratios(path):
    """How often borders lie on the edges of tiles: against other lines, and the file's own."""
    changes = 0
    for axis, crop in enumerate([(0, 0, None, MEMORY_SIDE), (0, 0, MEMORY_SIDE, None)]):
        regions = mottle.open_scene(path, crop=crop).load().pixels[..., 0].swapaxes(0, axis)
        changes += (regions[1:] != regions[:-1]).sum(axis=1)
    lines = np.arange(1, len(changes) + 1)
    is_seam = lines % TILE_SIDE == 0
    others = (~is_seam, ~is_seam & (lines % FILE_TILE == 0))
    return [changes[is_seam].mean() / changes[other].mean() for other in others]


def print_costs(name, pixels, wall, cpu, peak=None, regions=None):
    cells = [name, f"{pixels / 1e6:,.0f}", f"{wall:.1f}"]
    cells += [f"{seconds / pixels * 1e9:.0f}" for seconds in (wall, cpu)]
    cells += [f"{peak / 1e9:.2f}" if peak else "", f"{regions:,}" if regions else ""]
    print_row(cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megapixels", type=float, nargs="+", default=[100, 1000])
    parser.add_argument("--region-size", type=int, default=10_000)
    parser.add_argument("--method", default="refined")
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    picture = mottle.read_image(MICROGRAPH).pixels
    fitted = mottle.fit(picture, method=arguments.method)
    options = ["--method", arguments.method, "--window", str(fitted.window)]
    options += ["--classes", str(fitted.n_classes), "--region-size", str(arguments.region_size)]
    print(f"Options: {' '.join(options)}")
    print_header(
        "Run", "Megapixels", "Seconds", "ns a pixel", "CPU ns a pixel", "Peak GB", "Regions"
    )

    # The commands come first, since a child's peak starts from its parent's.
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        path = Path(folder, "slide.tif")
        write_slide(path, picture, MEMORY_SIDE)
        run_command(path, options)  # Compiles.
        for side in (MEMORY_SIDE, *(round((count * 1e6) ** 0.5) for count in arguments.megapixels)):
            write_slide(path, picture, side)
            *costs, summary = run_command(path, options)
            name = "in memory" if side == MEMORY_SIDE else "in tiles"
            print_costs(f"File to file, {name}", side**2, *costs, summary["n_regions"])
        ratios = seam_ratios(path.parent / "out/slide.regions.tif")

    image = mirrored(picture, 0, 0, MEMORY_SIDE)
    choices = {"n_classes": fitted.n_classes, "method": arguments.method, "window": fitted.window}
    for name, segment, more in (
        ("`mottle.segment`", mottle.segment, choices),
        ("`Model.segment`", fitted.segment, {}),
    ):

        def classes_and_regions(segment=segment, more=more):
            result = segment(image, region_size=arguments.region_size, **more)
            return result.classes, result.regions

        clocks = time.perf_counter, time.process_time
        seconds = [timed(classes_and_regions, 3, clock)[1] / 1000 for clock in clocks]
        print_costs(f"{name} on an array", MEMORY_SIDE**2, *seconds)
    print(f"\nBorders on the edges of tiles, against other rows and columns: {ratios[0]:.2f}")
    print(f"The same, against the other edges of the file's JPEG tiles: {ratios[1]:.2f}")


if __name__ == "__main__":
    main()
