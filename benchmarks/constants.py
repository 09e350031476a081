"""Check the classes' constants on sets that did not choose them: python benchmarks/constants.py.

Each constant is lowered and raised by a quarter. For each set in turn, the other sets choose among
the three values, and the set that was left out scores that choice.
"""

from importlib import import_module
from unittest import mock

import numpy as np
from bsds300 import print_header, print_row
from real import COUNTS, alone, by_mottle

CONSTANTS = {
    "metric": ("_BALANCE", "_WHITENING", "_SLIGHT"),
    "texture": ("_EVEN_RATIO", "_CHANCE", "_VISIBLE", "_ABRUPT", "_CLEAR", "_MARGIN"),
    "edges": (
        "_EDGE_OF_SPREAD", "_EDGE_OF_GRAIN", "_EDGE_OF_NOISE", "_OUTLIER_OF_SPREAD",
        "_OUTLIER_OF_EDGE",
    ),
    "sample": ("_BLEND_SLOPE",),
    "lighting": ("_SMOOTH",),
}  # fmt: skip


def scores() -> list[float]:
    """Mean IoU on each set, each image alone."""
    return [alone(by_mottle, name) for name in COUNTS]


if __name__ == "__main__":
    usual = scores()
    print_header("Constant", "× 0.8", "As it is", "× 1.25", "Chosen without the set")
    for name, constants in CONSTANTS.items():
        module = import_module(f"mottle.methods.refined.{name}")
        for constant in constants:
            table = [usual]
            for factor in (0.8, 1.25):
                with mock.patch.object(module, constant, getattr(module, constant) * factor):
                    table.append(scores())
            choices = (np.sum(table, axis=1, keepdims=True) - table).argmax(axis=0)
            means = *np.mean(table, axis=1)[[1, 0, 2]], np.choose(choices, table).mean()
            print_row([f"`{name}.{constant}`", *(f"{mean:.3f}" for mean in means)])
