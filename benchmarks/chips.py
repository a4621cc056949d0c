"""Raw answers from a simulated chip: as `solve` uses it, in one plain job, and with coin tosses in its place.

Each figure is the gap between the best feasible read and the optimum, as a share of the optimum and 100% at most.
The chip is isingc's own model of one, with its temperature and control errors. No QPU is used.
"""

import argparse
import time

import numpy as np
from cases import Case, attack, rnn_decoder, thesis_decoder
from realistic import assignment, knapsack, set_cover, tour
from rounds import gap
from tabulate import tabulate

import isingc as ic
from isingc.hardware.physics import CONTROL_NOISE

FAMILIES = {
    "knapsack": lambda seed: knapsack(36, 3, seed),
    "assignment": lambda seed: assignment(14, 4, seed),
    "cover": lambda seed: set_cover(130, 70, seed),
    "tour": lambda seed: tour(11, seed),
    "thesis": lambda seed: thesis_decoder(5, 26, seed),
    "sign": lambda seed: rnn_decoder(4, 6, 14, seed),
    "tanh": lambda seed: rnn_decoder(3, 4, 10, seed, ternary=True),
    "attack": lambda seed: attack(56, 28, 8, seed, least=3),
}
MOST_EMBEDDED_COUPLERS = 5000  # past this, the search for one embedding takes longer than all the rest


def measure(case: Case, target: str, reads: int, plain: bool) -> list[float]:
    """The variables; the gaps of `solve`, of its control and of a plain job; and the CPU seconds of `solve`."""
    compiled, options = case.model.compile("sampling"), {"target": target, "noise": CONTROL_NOISE, "reads": reads}
    started = time.process_time()
    result = compiled.solve(raw=True, **options)
    seconds = time.process_time() - started
    control, coins = result.stats.stages.get("random, merged"), np.nan
    if control:
        coins = 1.0 if control.best is None else gap(case, [ic.Solution({}, control.best, True)])
    one_job = np.nan
    if plain and compiled.bqm.num_interactions <= MOST_EMBEDDED_COUPLERS:
        try:
            one_job = gap(case, [compiled.solve(raw=True, rounds=1, **options).best])
        except ic.EmbeddingError:
            one_job = 1.0
    return [len(compiled.labels), gap(case, [result.best]), coins, one_job, seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", default="pegasus", help="as for --embed")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=[*FAMILIES])
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--instances", type=int, default=2)
    parser.add_argument("--reads", type=int, default=1000)
    parser.add_argument("--no-plain", action="store_true", help="leave out the plain job, and its embedding")
    args = parser.parse_args()
    rows = []
    for family in args.families:
        cases = [FAMILIES[family](seed) for seed in range(args.seed, args.seed + args.instances)]
        figures = np.array([measure(case, args.target, args.reads, not args.no_plain) for case in cases])
        means = [None if np.isnan(mean) else mean for mean in figures.mean(axis=0)]
        rows.append([cases[0].name, f"{(figures[:, 1] == 0).sum()} of {len(cases)}", *means])
    headers = ["problem", "optimal", "variables", "solve", "coins", "one plain job", "CPU s"]
    print(tabulate(rows, headers, "github", floatfmt=["", "", ",.0f", ".1%", ".1%", ".1%", ".1f"], missingval="-"))


if __name__ == "__main__":
    main()
