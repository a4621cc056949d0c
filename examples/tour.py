"""A model built in Python: the shortest round trip through six towns.

Run it with `python examples/tour.py`.
"""

import numpy as np

import isingc as ic

TOWNS = np.array([[0, 0], [9, 4], [2, 7], [6, 0], [7, 8], [3, 3]])


def build(towns: np.ndarray) -> ic.Model:
    # NumPy data mixes in freely. `ic.const` wraps it where unknowns will index it.
    distance = ic.const(np.linalg.norm(towns[:, None] - towns, axis=-1))

    model = ic.Model()
    order = model.choice("order", len(towns), shape=len(towns))  # which town is visited at each stop
    model.require(ic.all_different(order), name="each_town_once")
    model.require(order[0] == 0, name="start_at_home")
    model.minimize(distance[order, ic.roll(order, -1)].sum())
    return model


def main() -> None:
    compiled = build(TOWNS).compile(goal="sampling")
    print(compiled.report)

    # `compiled.bqm` is a dimod model, for any sampler. `solve` anneals it on this machine, and decodes the samples.
    best = compiled.solve(reads=100, seed=0).best
    print(f"\nvisit {best['order'].tolist()}, for a length of {best.objective:.2f}")


if __name__ == "__main__":
    main()
