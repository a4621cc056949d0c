"""Simulated QAOA: how often it decodes the thesis RNN optimally, and how its time grows with the wires."""

import argparse
import itertools
import time
from pathlib import Path

import dimod
import numpy as np
from tabulate import tabulate
from tqdm import tqdm

import isingc as ic
from isingc.gate_model import QAOASampler

THESIS = Path(__file__).parents[1] / "examples" / "thesis_rnn.qnn"
TOKENS, STEPS, READS = 3, 4, 10
SETTINGS = {
    "QAOA, defaults": {},
    "QAOA, best_of=1": {"best_of": 1},
    "QAOA, layers=4": {"layers": 4},
    "QAOA, steps=0": {"steps": 0},
}


def decoder(seed: int) -> ic.Model:
    rng = np.random.default_rng(seed)
    weights, biases = rng.integers(-10000, 10001, (TOKENS, TOKENS)), rng.integers(-10000, 10001, TOKENS)
    return ic.load(THESIS, consts={"T": STEPS, "W": weights, "b": biases, "x0": rng.choice([-1, 1], TOKENS)})


def hit_rates(seed: int) -> dict[str, tuple[float, float]]:
    """By method, the share of reads that are optimal, and the chance that any of them is. Nothing is repaired."""
    model = decoder(seed)
    compiled = model.compile(goal="qubits")
    sequences = itertools.product(range(TOKENS), repeat=STEPS)
    scores = np.array([model.evaluate({"tokens": list(tokens)}).objective for tokens in sequences])
    optimal = scores.max() - 1e-9
    rates = {}
    for name, parameters in SETTINGS.items():
        shots = QAOASampler().sample(compiled.bqm, num_reads=READS, seed=seed, **parameters)
        hits = [solution.feasible and solution.objective >= optimal for solution in compiled.decode(shots)]
        rates[name] = float(np.mean(hits)), float(any(hits))
    for name, outcomes in ("random tokens", len(scores)), ("random bits", 2**compiled.bqm.num_variables):
        chance = float(np.sum(scores >= optimal) / outcomes)
        rates[name] = chance, 1 - (1 - chance) ** READS
    return rates


def scaling(wires: int) -> tuple[int, float, float, float]:
    bqm = dimod.generators.gnp_random_bqm(wires, 0.5, "SPIN", random_state=1)
    started = time.process_time()
    shots = QAOASampler().sample(bqm, num_reads=1000, seed=0)
    seconds = time.process_time() - started
    energies = dimod.ExactSolver().sample(bqm).record.energy
    optimal = energies.min() + 1e-9
    return wires, seconds, np.mean(shots.record.energy <= optimal), np.mean(energies <= optimal)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--instances", type=int, default=200, help="seeded decoders")
    parser.add_argument("--wires", type=int, nargs="*", default=[8, 12, 16], help="a random spin glass of each size")
    arguments = parser.parse_args()

    if runs := [hit_rates(seed) for seed in tqdm(range(arguments.instances), disable=None)]:
        rows = [[name, *np.mean([run[name] for run in runs], axis=0)] for name in runs[0]]
        print(tabulate(rows, headers=["method", "optimal reads", f"optimum within {READS} reads"], floatfmt=".1%"))
    QAOASampler().sample_ising({0: 1}, {})  # so that no timing includes an import
    headers = ["wires", "CPU s", "optimal reads", "by guessing"]
    print(tabulate(map(scaling, arguments.wires), headers=headers, floatfmt=["", ".2f", ".1%", ".2g"]))


if __name__ == "__main__":
    main()
