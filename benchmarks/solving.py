"""`solve` with its defaults: in how many seeded instances each stage reaches the optimum, and how long it all takes."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from cases import Case, attack, rnn_decoder, thesis_decoder
from tabulate import tabulate
from tqdm import tqdm

TOLERANCE = 1e-9
FAMILIES: dict[str, Callable[[int], Case]] = {
    "thesis": partial(thesis_decoder, 6, 16),
    "sign-small": partial(rnn_decoder, 4, 4, 8),
    "sign": partial(rnn_decoder, 6, 8, 16),
    "tanh-small": partial(rnn_decoder, 3, 3, 5, ternary=True),
    "tanh": partial(rnn_decoder, 6, 8, 16, ternary=True),
    "attack-small": partial(attack, 16, 8, 4),
    "attack": partial(attack, 64, 32, 10),
}


def trial(case: Case, seed: int) -> tuple[dict[str, bool], float]:
    started = time.process_time()
    result = case.model.compile("sampling").solve(seed=seed)
    seconds = time.process_time() - started
    reached = {name: bool((energies <= case.optimum + TOLERANCE).any()) for name, energies in result.energies.items()}
    return {
        "answer": result.best.feasible and abs(result.best.energy - case.optimum) <= TOLERANCE,
        **reached,
        "wrong verdicts": any(case.model.evaluate(each.values).feasible != each.feasible for each in result.solutions),
    }, seconds


def measure(family: Callable[[int], Case], seeds: range) -> dict[str, Any]:
    cases = [family(seed) for seed in seeds]
    trials = [trial(*each) for each in zip(tqdm(cases, cases[0].name, disable=None, leave=False), seeds, strict=True)]
    outcomes, seconds = zip(*trials, strict=True)
    counts = {name: sum(outcome[name] for outcome in outcomes) for name in outcomes[0]}
    times = {"median CPU s": np.median(seconds), "most": max(seconds)}
    return {"family": cases[0].name, "instances": len(cases), **counts, **times}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--instances", type=int, default=10, help="of each family")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=0, help="of the first instance")
    arguments = parser.parse_args()
    if arguments.instances < 1:
        parser.error("--instances must be at least 1")
    seeds = range(arguments.seed, arguments.seed + arguments.instances)
    rows = [measure(FAMILIES[name], seeds) for name in arguments.families]
    print(tabulate(rows, headers="keys", floatfmt=".1f", tablefmt="github"))


if __name__ == "__main__":
    main()
