"""isingc's models beside hand-written ones: their size on a chip, and how often plain annealing solves them.

    python benchmarks/quality.py size [--target pegasus] [--seed 0]
    python benchmarks/quality.py hits [--seed 0]
    python benchmarks/quality.py steps

The baseline is embedded by minorminer with its defaults, and isingc's model by isingc.
"""

import argparse
import math
import time
from statistics import geometric_mean
from typing import Any

import dwave.graphs
import minorminer
import numpy as np
from cases import suite
from dwave.samplers import SimulatedAnnealingSampler
from tabulate import tabulate
from tqdm import tqdm

import isingc as ic

CHIPS = {
    "chimera": lambda: dwave.graphs.chimera_graph(16),
    "pegasus": lambda: dwave.graphs.pegasus_graph(16),
    "zephyr": lambda: dwave.graphs.zephyr_graph(12),
}
READS = 500


def sizes(bqm: Any, chains: dict[Any, Any]) -> tuple[float, ...]:
    strongest = max(map(abs, bqm.spin.quadratic.values()), default=0.25)
    return bqm.num_variables, max(bqm.num_interactions, 1), strongest, sum(map(len, chains.values())) or math.inf


def size(seed: int, target: str) -> str:
    chip, rows = CHIPS[target](), []
    for case in tqdm(suite(seed), disable=None):
        theirs, ours = case.baseline(), case.model.compile().bqm
        edges = [*theirs.quadratic, *((variable, variable) for variable in theirs.variables)]
        chains = minorminer.find_embedding(edges, chip, random_seed=seed, timeout=60)
        rows.append((case.name, sizes(theirs, chains), sizes(ours, ic.embed(ours, chip, seed=seed).chains)))
    return compared(rows, ["variables", "couplers", "largest coupler", "qubits"])


def hits(seed: int, _: str) -> str:
    def reads_per_hit(bqm: Any, optimum: float) -> tuple[float]:
        energies = SimulatedAnnealingSampler().sample(bqm, num_reads=READS, num_sweeps=1000, seed=seed).record.energy
        return (READS / max(np.count_nonzero(energies < optimum + 1e-6), 0.5),)  # no hit counts as half of one

    rows = [
        (
            case.name,
            *(reads_per_hit(bqm, case.optimum) for bqm in (case.baseline(), case.model.compile("sampling").bqm)),
        )
        for case in tqdm(suite(seed), disable=None)
        if case.optimum is not None
    ]
    return compared(rows, ["reads per ground state"])


def steps(seed: int, _: str) -> str:
    rng, rows = np.random.default_rng(seed), []
    recurrent, embedding, readout = (rng.integers(-7, 8, (count, 32)) for count in (32, 4, 4))
    for length in (2, 10, 100, 1000):  # the first only warms up
        start, model, h, score = time.process_time(), ic.Model(), ic.ones(32), 0
        for token in model.choice("tokens", 4, length):
            h, score = ic.sign(recurrent @ h + ic.const(embedding)[token]), score + (readout @ h)[token]
        model.maximize(score)
        bqm = model.compile().bqm
        rows.append((length, bqm.num_variables, bqm.num_interactions, round(time.process_time() - start, 2)))
    return tabulate(rows[1:], ["steps", "variables", "couplers", "CPU seconds"], tablefmt="github")


def compared(rows: list[Any], columns: list[str]) -> str:
    cells = [[name, *(f"{a:.4g} → {b:.4g}" for a, b in zip(theirs, ours, strict=True))] for name, theirs, ours in rows]
    ratios = np.array([np.divide(theirs, ours) for _, theirs, ours in rows]).T
    means = [f"{geometric_mean(column[np.isfinite(column)]):.3g}x" for column in ratios]
    return tabulate([*cells, ["geometric mean", *means]], ["baseline → isingc", *columns], tablefmt="github")


if __name__ == "__main__":
    measures = {"size": size, "hits": hits, "steps": steps}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--target", choices=CHIPS, default="pegasus")
    args = parser.parse_args()
    print(measures[args.measure](args.seed, args.target))
