"""The size of the models that need carries, running sums, tables or one search for many rows.

python benchmarks/compiling.py [--seed 0]
"""

import argparse
import time

import numpy as np
from tabulate import tabulate

import isingc as ic


def knapsack(weights: np.ndarray, values: np.ndarray) -> ic.Model:
    model = ic.Model()
    x = model.bit("x", len(values))
    model.require(weights @ x <= np.round(weights.sum(axis=-1) / 3))
    model.maximize(values @ x)
    return model


def inventory(rng: np.random.Generator, days: int) -> ic.Model:
    model = ic.Model()
    order = model.int("order", 0, 20, days)
    stock = ic.cumsum(order - rng.integers(0, 12, days))
    model.require((stock >= 0) & (stock <= 30))
    model.minimize(ic.sum(2 * stock + 15 * (order > 0)))
    return model


def network(rng: np.random.Generator, width: int) -> ic.Model:
    model = ic.Model()
    h = model.int("x", 0, 4, 3)
    for inputs in (3, width):
        h = ic.relu(rng.normal(size=(width, inputs)) @ h + rng.normal(size=width))
    model.minimize(rng.normal(size=width) @ h)
    return model


def thresholds(rows: int) -> ic.Model:
    model = ic.Model()
    model.output("y", model.bit("x", (rows, 5)) @ np.arange(1001, 1006) >= 2500)
    return model


def models(rng: np.random.Generator) -> dict[str, ic.Model]:
    def cents(*shape: int) -> np.ndarray:
        return rng.uniform(1, 1000, shape).round(2)

    return {
        "Knapsack, 20 items in whole numbers": knapsack(cents(20).round(), cents(20).round()),
        "Knapsack, 20 items in cents": knapsack(cents(20), cents(20)),
        "Knapsack, 200 x 5 in cents": knapsack(cents(5, 200), cents(200)),
        "Knapsack, 50 items in raw floats": knapsack(rng.random(50), rng.random(50)),
        **{f"Inventory, {days} days": inventory(rng, days) for days in (100, 200, 400)},
        **{f"Float ReLU network 3-{width}-{width}-1": network(rng, width) for width in (12, 24, 48)},
        **{f"{rows:,} like thresholds": thresholds(rows) for rows in (64, 65, 5000)},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    thresholds(2).compile()  # leaves the imports out of the times
    rows = []
    for name, model in models(np.random.default_rng(parser.parse_args().seed)).items():
        start = time.process_time()
        compiled = model.compile()
        seconds, report = time.process_time() - start, compiled.report
        largest = report.coupler_range[1] if report.coupler_range else 0
        rows.append([name, f"{report.variables:,}", f"{report.couplers:,}", f"{largest:.2g}", f"{seconds:.2f}"])
    headers = ["Model", "Variables", "Couplers", "Largest coupler", "CPU seconds"]
    print(tabulate(rows, headers, "pipe", disable_numparse=True, colalign=["left", *["right"] * 4]))


if __name__ == "__main__":
    main()
