"""Raw reads of a simulated annealer: in rounds, on a tuned model, on the proved model, and on a hand-written one.

Each figure is the gap between the best feasible read and the optimum, as a share of the optimum and 100% at most.
The hand-written model gets as many reads at each of several weights, and keeps the best, as a patient user would.
"""

import argparse
import time
from typing import Any

import dimod
import numpy as np
from cases import Case
from dwave.samplers import SimulatedAnnealingSampler
from realistic import FAMILIES
from tabulate import tabulate

HAND_WEIGHTS = 4.0 ** np.arange(-10, 2)  # times the objective's largest bias
SCOUTING_READS = 50  # at each of those weights; the best one then gets the full number
COLUMNS = ["rounds", "tuned", "proved", "by hand", "coins"]


class Annealer(dimod.Sampler):
    """Ocean's annealer on its own schedule, which isingc cannot set; or, as a control, coin tosses."""

    parameters: Any = {"num_reads": [], "seed": []}  # noqa: RUF012
    properties: Any = None

    def __init__(self, tosses_coins: bool = False) -> None:
        self.tosses_coins, self.seconds = tosses_coins, 0.0

    def sample(self, bqm: Any, num_reads: int, seed: int) -> Any:
        started = time.process_time()
        options = {"num_sweeps": 0, "beta_range": (1, 1)} if self.tosses_coins else {"num_sweeps": 300}
        found = SimulatedAnnealingSampler().sample(bqm, num_reads=num_reads, seed=seed, **options)
        self.seconds += time.process_time() - started
        return found


def gap(case: Case, solutions: list[Any]) -> float:
    sign = -1 if case.model.program.maximize else 1
    lowest = min((sign * each.objective for each in solutions if each.feasible), default=np.inf)
    return min(round(lowest - case.optimum, 6) / abs(case.optimum), 1.0)


def by_hand(case: Case, reads: int) -> float:
    hand = case.by_hand()
    objective = hand.bqm(1e-12)
    largest = max(map(abs, [*objective.linear.values(), *objective.quadratic.values()]))

    def attempt(weight: float, reads: int, seed: int) -> float:
        found = Annealer().sample(hand.bqm(weight * largest), reads, seed)
        rows = np.unique(found.record.sample[:, np.argsort(found.variables)], axis=0)
        return gap(case, [case.model.evaluate(values) for values in map(hand.decode, rows) if values])

    scouted = [attempt(weight, SCOUTING_READS, 1) for weight in HAND_WEIGHTS]
    return min(*scouted, attempt(HAND_WEIGHTS[np.argmin(scouted)], reads, 2))


def measure(case: Case, reads: int) -> list[float]:
    """The gap of each of COLUMNS; then the CPU seconds of the rounds, and the share of them outside the sampler."""
    compiled, annealer = case.model.compile("sampling"), Annealer()

    def attempt(model: Any, sampler: Annealer, **options: Any) -> float:
        return gap(case, [model.solve(sampler=sampler, reads=reads, raw=True, **options).best])

    started = time.process_time()
    gaps = [attempt(compiled, annealer)]
    seconds = time.process_time() - started
    gaps += [attempt(each, Annealer(), rounds=1) for each in (compiled.tuned(Annealer(), reads), compiled)]
    gaps += [by_hand(case, reads), attempt(compiled, Annealer(tosses_coins=True))]
    return [*gaps, seconds, 1 - annealer.seconds / seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=[*FAMILIES])
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--instances", type=int, default=2)
    parser.add_argument("--reads", type=int, default=1000)
    args = parser.parse_args()
    rows = []
    for family in args.families:
        cases = [FAMILIES[family](seed) for seed in range(args.seed, args.seed + args.instances)]
        figures = np.array([measure(case, args.reads) for case in cases])
        rows.append([cases[0].name, f"{(figures[:, 0] == 0).sum()} of {len(cases)}", *figures.mean(axis=0)])
    rows.append(["mean", "", *np.mean([row[2:] for row in rows], axis=0)])
    formats = ["", "", *[".1%"] * len(COLUMNS), ".1f", ".0%"]
    print(tabulate(rows, ["problem", "optimal", *COLUMNS, "CPU s", "outside sampler"], "github", floatfmt=formats))


if __name__ == "__main__":
    main()
