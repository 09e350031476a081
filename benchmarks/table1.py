"""Rebuild the paper's Table 1 on BSDS300 at longest side 320, beside the published figures.

python benchmarks/table1.py           # the table, in a few minutes
python benchmarks/table1.py --tune    # search the baselines' settings on a third of train
"""

import argparse
from functools import cache

import numpy as np
from baselines import BASELINES, Baseline
from bsds300 import Photograph, figures, load, print_header, print_row, run
from threadpoolctl import threadpool_limits

import mottle
from mottle.metrics import score, summarize

PUBLISHED = {
    "Humans": ("0.875", "1.104", "0.0797", "4.99"),
    "The method": ("0.756", "2.464", "0.1767", "9.42"),
    "Mean shift": ("0.7550", "2.477", "0.2598", "9.70"),
    "Normalized cuts": ("0.7229", "2.665", "0.1895", "9.95"),
}
VARIANTS = {
    "The method": mottle.Paper(),
    "The method, set for GCE": mottle.Paper(class_cost=0.012, min_share=0.003),
}
# Tuning maximises PRI less this much for each bit of VoI.
VOI_WEIGHT = 0.05


def humans(photographs: list[Photograph], with_self: bool) -> list[str]:
    """Each person against the others, or against everyone, averaged by image."""
    means = []
    for photograph in photographs:
        maps = photograph.truths.maps
        people = summarize(
            [
                score(own, photograph.truths if with_self else maps[:index] + maps[index + 1 :])
                for index, own in enumerate(maps)
            ]
        )
        means.append((people.pri, people.voi, people.gce, people.bde))
    return [
        f"{mean:.{digits}f}" for mean, digits in zip(np.mean(means, 0), (4, 3, 4, 2), strict=True)
    ]


def tune(baseline: Baseline, photographs: list[Photograph]) -> tuple[float, ...]:
    """Step one setting at a time to a neighbouring value, for as long as that helps."""

    @cache
    def merit(values: tuple[float, ...]) -> float:
        mean = summarize(run(lambda each: baseline.at(values)(each.pixels), photographs)[0])
        print(f"  {values}: PRI {mean.pri:.4f}, VoI {mean.voi:.3f}", flush=True)
        return mean.pri - VOI_WEIGHT * mean.voi

    best, before = baseline.best, None
    while best != before:
        before = best
        for index, choices in enumerate(baseline.choices.values()):
            at = choices.index(best[index])
            near = choices[max(at - 1, 0) : at + 2]
            best = max(((*best[:index], value, *best[index + 1 :]) for value in near), key=merit)
    return best


def print_table(photographs: list[Photograph]) -> None:
    """Every row computed here, each followed by the paper's own."""

    def print_rows(name: str, cells: list[str]) -> None:
        print_row([name, *cells])
        if name in PUBLISHED:
            print_row([f"*{name}, as published*", *(f"*{each}*" for each in PUBLISHED[name]), ""])

    print_header("", "PRI ↑", "VoI ↓", "GCE ↓", "BDE ↓", "ms")
    print_rows("Humans, counting their own map", [*humans(photographs, with_self=True), ""])
    print_rows("Humans", [*humans(photographs, with_self=False), ""])
    methods = {
        name: lambda pixels, own=own: mottle.segment(pixels, method=own, workers=1).regions
        for name, own in VARIANTS.items()
    }
    methods |= {name: baseline.at(baseline.best) for name, baseline in BASELINES.items()}
    for name, method in methods.items():
        scores, milliseconds = run(lambda each, own=method: own(each.pixels), photographs)
        print_rows(name, [*figures(scores), f"{milliseconds:.0f}"])


def main() -> None:
    """Print the table, or the baselines' best settings."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tune", action="store_true", help="search the baselines' settings")
    parser.add_argument("--split", default="*", help="train or val; by default both")
    options = parser.parse_args()
    threadpool_limits(1)
    if options.tune:
        photographs = load("train", every=3)
        for name, baseline in BASELINES.items():
            print(
                name,
                dict(zip(baseline.choices, tune(baseline, photographs), strict=True)),
                flush=True,
            )
    else:
        print_table(load(options.split))


if __name__ == "__main__":
    main()
