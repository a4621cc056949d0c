"""The path rule, for the states of a state machine in which no edge has a negative cost.

Follow set edges from the start. If they lead to the end, drop all others, which costs nothing. If they stop at a state,
its gadget is broken: finish the path greedily from there, or take the greedy path from the start if that is cheaper.
"""

import numpy as np

from isingc.circuit.affine import offsets
from isingc.ir.numbers import Array
from isingc.penalties.unweighted import UnweightedModel


def bound_by_path(model: UnweightedModel) -> Array:
    machine, costs = model.circuit.machine, model.objective.linear
    if machine is None or costs.min() < 0 or model.objective.upper.nnz:
        return model.no_bounds()
    order = np.lexsort((costs, machine.tail))
    cheapest = order[offsets(np.bincount(machine.tail))[:-1]]
    completion = np.zeros(len(cheapest) + 1)
    for step in reversed(range(len(machine.entries))):
        edges = cheapest[machine.step[cheapest] == step]
        completion[machine.tail[edges]] = costs[edges] + completion[machine.head[edges]]
    return completion[:-1].clip(max=completion[0])
