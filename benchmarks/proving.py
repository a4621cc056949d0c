"""How soon `prove` settles a program, beside a CP-SAT model of the same problem that was written by hand."""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from cases import Case, attack
from cp_sat import time_by_hand
from realistic import tour
from solving import FAMILIES
from tabulate import tabulate
from tqdm import tqdm

import isingc as ic


def timed(model: ic.Model, time_limit: float, seed: int = 0) -> tuple[ic.Proof, float]:
    started = time.process_time()
    return model.prove(time_limit, seed=seed), time.process_time() - started


def race(family: Callable[[int], Case], seeds: range, time_limit: float) -> dict[str, Any]:
    """CPU seconds until the proof. An instance that is not proved counts as infinitely slow."""
    ours, theirs, methods = [], [], set()
    for seed in seeds:
        case = family(seed)
        proof, seconds = timed(case.model, time_limit, seed)
        if proof.status == "optimal":
            energy = -proof.best.objective if case.model.program.maximize else proof.best.objective
            assert abs(energy - case.optimum) <= proof.tolerance + 1e-9, f"{case.name}, seed {seed}: a false proof"
            methods.add(proof.method)
        ours.append(seconds if proof.status == "optimal" else math.inf)
        theirs.append(time_by_hand(case.for_cp_sat, case.optimum, time_limit).proved or math.inf)
    row: dict[str, Any] = {"family": case.name, "instances": len(seeds), "method": ", ".join(sorted(methods))}
    for name, seconds in (("prove", ours), ("by hand", theirs)):
        row |= {f"{name}: proved": np.isfinite(seconds).sum(), f"{name}: median CPU s": np.median(seconds)}
    return row


def settle(path: str, time_limit: float) -> dict[str, Any]:
    proof, seconds = timed(ic.load(path), time_limit)
    objective = proof.best and proof.best.objective
    return {"file": path, "status": proof.status, "objective": objective, "bound": proof.bound, "CPU s": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="programs or LP files to prove, in place of the families")
    parser.add_argument("--only", default="", help="the families whose name has this in it")
    parser.add_argument("--instances", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--time-limit", type=float, default=15)
    args = parser.parse_args()
    if args.files:
        rows = [settle(path, args.time_limit) for path in tqdm(args.files, disable=None, leave=False)]
    else:
        # Both sides are timed with their libraries loaded.
        attack(72, 36, 10, 10**6, least=3).model.solve(sampler=None)
        race(partial(tour, 6), range(1), args.time_limit)
        chosen = [family for name, family in FAMILIES.items() if args.only in name]
        seeds = range(args.seed, args.seed + args.instances)
        rows = [race(family, seeds, args.time_limit) for family in tqdm(chosen, disable=None, leave=False)]
    print(tabulate(rows, "keys", tablefmt="github", floatfmt=".7g" if args.files else ".2f"))


if __name__ == "__main__":
    main()
