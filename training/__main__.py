"""Train the border network, then the merge costs, on the training split of BSDS."""

import argparse
import os
from pathlib import Path

import numpy as np
import torch

import mottle.regions
from mottle.regions.costs import PERCEPTRON_LAYERS, WEIGHTS_FILES
from training.borders import train_network
from training.examples import read_photographs
from training.merges import DEEP, LEARNED, draw_examples, train_cost
from training.projection import see_photographs, train_projection
from training.synthetic import cut_swatches


def main() -> None:
    """Write the weights into the package that Python imports, unless told otherwise."""
    learned, deep = map(Path(mottle.regions.__file__).with_name, WEIGHTS_FILES["deep"])
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu", help="where the border network trains")
    parser.add_argument(
        "--keep-network", action="store_true", help="train only the merge cost anew"
    )
    parser.add_argument("--deep", action="store_true", help='train only merge="deep" anew')
    options = parser.parse_args()

    # Layers this small gain little from threads, and one gives the same weights on any core count.
    torch.set_num_threads(1)
    data = Path(os.environ.get("MOTTLE_DATA", "../shared/data"))
    photographs = read_photographs(data / "bsds")
    if not photographs:
        parser.error(f"no photographs under {data / 'bsds'}: set MOTTLE_DATA")
    swatches = cut_swatches(photographs)

    def seeded() -> np.random.Generator:
        torch.manual_seed(options.seed)
        return np.random.default_rng(options.seed)

    if options.keep_network or options.deep:
        with np.load(learned) as saved:
            network = {
                name: saved[name] for name in saved if not name.startswith(PERCEPTRON_LAYERS)
            }
    else:
        network = train_network(photographs, swatches, seeded(), options.device)
    written, course = network, LEARNED
    if options.deep:
        varied = next(draw_examples(photographs, swatches, DEEP, seeded()))
        written, course = train_projection(see_photographs(varied), seeded()), DEEP
    widened = {name: weight.astype(np.float32) for name, weight in (network | written).items()}
    cost = train_cost(photographs, swatches, widened, course, seeded())
    out = options.out or (deep if options.deep else learned)
    np.savez_compressed(out, **written, **cost)
    print(f"Wrote {out}")


if __name__ == "__main__":
    main()
