"""How often `solve` is optimal with its defaults, which stage gets there, and how soon beside hand-written CP-SAT."""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from cases import Case, attack, rnn_decoder, thesis_decoder
from cp_sat import time_by_hand
from realistic import assignment, job_shop, knapsack, set_cover, tour
from tabulate import tabulate
from tqdm import tqdm

TOLERANCE = 1e-9
STAGES = "raw", "polished", "random, polished"
EFFORTS = [4.0**power for power in range(-3, 2)]
FAMILIES: dict[str, Callable[[int], Case]] = {
    "knapsack": partial(knapsack, 100, 4),
    "assignment": partial(assignment, 36, 5),
    "cover": partial(set_cover, 160, 80),
    "tour": partial(tour, 50),
    "shop": partial(job_shop, 6, 6),
    "thesis": partial(thesis_decoder, 6, 30),
    "sign": partial(rnn_decoder, 6, 8, 16),
    "tanh": partial(rnn_decoder, 4, 6, 16, ternary=True),
    "attack": partial(attack, 72, 36, 10, least=3),
}


def is_optimal(case: Case, best: Any) -> bool:
    energy = -best.objective if case.model.program.maximize else best.objective
    return bool(best.feasible and energy <= case.optimum + TOLERANCE)


def by_default(case: Case, seed: int) -> dict[str, float]:
    started = time.process_time()
    result = case.model.solve(seed=seed)
    seconds = time.process_time() - started
    reached = {name: (result.energies.get(name, np.zeros(0)) <= case.optimum + TOLERANCE).any() for name in STAGES}
    return {"answer": is_optimal(case, result.best), **reached, "seconds": seconds}


def race(case: Case, seed: int, time_limit: float) -> dict[str, float]:
    """CPU seconds to the optimum. The search starts again with four times the effort until it gets there."""
    started = time.process_time()
    tries = (case.model.solve(sampler=None, seed=seed, polish=effort).best for effort in EFFORTS)
    has_reached = any(is_optimal(case, best) for best in tries)
    ours = time.process_time() - started if has_reached else math.inf
    return {"search": ours, "CP-SAT": time_by_hand(case.for_cp_sat, case.optimum, time_limit).reached or math.inf}


def measure(family: Callable[[int], Case], arguments: argparse.Namespace) -> dict[str, Any]:
    seeds = range(arguments.seed, arguments.seed + arguments.instances)
    cases = [family(seed) for seed in seeds]
    trial = by_default if arguments.table == "default" else partial(race, time_limit=arguments.time_limit)
    trials = [trial(*each) for each in zip(tqdm(cases, cases[0].name, disable=None, leave=False), seeds, strict=True)]
    columns = {name: [each[name] for each in trials] for name in trials[0]}
    row: dict[str, Any] = {"family": cases[0].name, "instances": len(cases)}
    if arguments.table == "default":
        seconds = columns.pop("seconds")
        row |= {name: sum(column) for name, column in columns.items()}
        return row | {"median CPU s": np.median(seconds), "most": max(seconds)}
    for name, seconds in columns.items():
        row |= {f"{name}: reached": np.isfinite(seconds).sum(), f"{name}: median CPU s": np.median(seconds)}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("table", choices=["default", "race"])
    parser.add_argument("--instances", type=int, default=5, help="of each family")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=0, help="of the first instance")
    parser.add_argument("--time-limit", type=float, default=10, help="of CP-SAT, in seconds on the clock")
    arguments = parser.parse_args()
    if arguments.instances < 1:
        parser.error("--instances must be at least 1")
    # Loading is paid once in a process, and is left out for both sides.
    race(knapsack(40, 3, 0), 0, 1)
    tour(20, 0).model.solve()
    rows = [measure(FAMILIES[name], arguments) for name in arguments.families]
    print(tabulate(rows, headers="keys", floatfmt=".2f", tablefmt="github"))


if __name__ == "__main__":
    main()
