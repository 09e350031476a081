"""Train the border network, then the merge cost, on the training split of BSDS."""

import argparse
import os
from pathlib import Path

import numpy as np
import torch

import mottle.regions
from mottle.regions.costs import PERCEPTRON_LAYERS, WEIGHTS_FILE
from training.borders import train_network
from training.examples import read_photographs
from training.merges import train_cost
from training.synthetic import cut_swatches


def main() -> None:
    """Write the weights into the package that Python imports, unless told otherwise."""
    shipped = Path(mottle.regions.__file__).with_name(WEIGHTS_FILE)
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--out", type=Path, default=shipped)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu", help="where the border network trains")
    parser.add_argument(
        "--keep-network", action="store_true", help="train only the merge cost anew"
    )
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

    if options.keep_network:
        with np.load(shipped) as saved:
            network = {
                name: saved[name] for name in saved if not name.startswith(PERCEPTRON_LAYERS)
            }
    else:
        network = train_network(photographs, swatches, seeded(), options.device)
    widened = {name: weight.astype(np.float32) for name, weight in network.items()}
    cost = train_cost(photographs, swatches, widened, seeded())
    np.savez_compressed(options.out, **network, **cost)
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
