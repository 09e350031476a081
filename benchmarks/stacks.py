"""Time and memory of stacks, beside their slices one by one: python benchmarks/stacks.py.

The volume of 1,000 slices needs 1 GB of disk, which is freed at the end. Runs on Linux.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from bsds300 import print_header, print_row, timed
from large import run_command

import mottle

SIDE, PITCH, SPACING = 1024, 64, 2


def slices(count):
    """Spheres of known radii, one to each cube of a lattice, under a lamp that fades by a third."""
    rng, offsets = np.random.default_rng(0), np.arange(SIDE) % PITCH - PITCH / 2
    noise = rng.normal(0, 8, (2 * SIDE, SIDE)).astype(np.float32)
    for index in range(count):
        radii = layer_radii(index * SPACING // PITCH).repeat(PITCH, 0).repeat(PITCH, 1)
        depth = index * SPACING % PITCH - PITCH / 2
        inward = radii - np.sqrt(depth**2 + offsets**2 + offsets[:, None] ** 2)
        shades = 70 + 110 * (inward / 2 + 0.5).clip(0, 1) + noise[rng.integers(SIDE) :][:SIDE]
        yield (shades * (1 - index / count / 3)).astype(np.uint8)


def layer_radii(layer):
    return np.random.default_rng(layer).uniform(10, 28, (SIDE // PITCH,) * 2)


def write_volume(path, count):
    metadata = {"axes": "ZYX", "unit": "um", "spacing": SPACING}
    options = {"imagej": True, "resolution": (1, 1), "metadata": metadata}
    tifffile.imwrite(path, slices(count), shape=(count, SIDE, SIDE), dtype=np.uint8, **options)


def print_command(folder, counts):
    print_header("Slices", "Outputs", "Seconds", "ms a slice", "Peak GB", "Spheres", "D50 in µm")
    for count in counts:
        write_volume(path := folder / "volume.tif", count)
        whole = count * SPACING // PITCH
        for title, options in ("classes", []), ("and objects", ["--objects=2", "--exclude-edge"]):
            wall, _, peak, summary = run_command(path, ["--stack", "-k", "2", *options])
            found = ["", ""]
            if options:
                true = 2 * np.array([layer_radii(layer) for layer in range(whole)])
                sizes = summary["sizes"]
                found = (
                    f"{sizes['count']:,} of {true.size:,}",
                    f"{sizes['d50']:.2f} for {np.median(true):.2f}",
                )
            print_row(
                [
                    f"{count:,}",
                    title,
                    f"{wall:.1f}",
                    f"{1000 * wall / count:.0f}",
                    f"{peak / 1e9:.2f}",
                    *found,
                ]
            )


def print_ratio():
    volume = np.array(list(slices(96)))
    model = mottle.fit(volume, 2, stack_axis=0)
    jobs = {
        "With the fit": (
            lambda: mottle.segment(volume, 2, stack_axis=0).classes,
            lambda: [mottle.segment(each, 2).classes for each in volume],
        ),
        "Under a model": (
            lambda: model.segment(volume, stack_axis=0).classes,
            lambda: [model.segment(each).classes for each in volume],
        ),
    }
    print_header("96 slices in memory", "As a stack", "One by one", "Ratio")
    for title, pair in jobs.items():
        ours, each = (timed(job, 2)[1] / 1000 for job in pair)
        print_row([title, f"{ours:.2f} s", f"{each:.2f} s", f"{ours / each:.2f}"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slices", type=int, nargs="*", default=[96, 1000])
    with tempfile.TemporaryDirectory() as scratch:
        print_command(Path(scratch), parser.parse_args().slices)
    print_ratio()
