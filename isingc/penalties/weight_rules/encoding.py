"""The encoding rule, for a narrow one-hot group or domain wall that only the objective reads.

Each invalid state of the group is listed, with the valid one that is cheapest to move to whatever the other bits are.
The bound is the most that such a move costs for each unit of the state's penalty.
"""

import numpy as np

from isingc.circuit.bits import cube
from isingc.ir.numbers import Array
from isingc.penalties.assembly import Quadratic
from isingc.penalties.unweighted import UnweightedModel

_MOST_WIDTH, _MOST_GROUPS = 6, 512  # 64 states a group, and a sparse slice for each: about 0.1 s at most


def bound_by_encoding(model: UnweightedModel) -> Array:
    circuit, bounds = model.circuit, model.no_bounds()
    is_read = np.zeros(circuit.pool.count, bool)
    for batch in (*circuit.gates, *circuit.constraints):
        is_read[batch.inputs.cols] = True
    for gadget, start in zip(model.gadgets, model.starts.tolist(), strict=False):
        if gadget.bits is not None and gadget.bits.shape[1] <= _MOST_WIDTH:
            alone = np.flatnonzero(~is_read[gadget.bits].any(axis=1))[:_MOST_GROUPS]
            if len(alone):
                bounds[start + alone] = _bound_groups(gadget.kind == "one-hot", gadget.bits[alone], model.objective)
    return bounds


def _bound_groups(is_one_hot: bool, groups: Array, objective: Quadratic) -> Array:
    states = cube(groups.shape[1])
    faults = (states.sum(axis=1) - 1) ** 2 if is_one_hot else (states[:, 1:] > states[:, :-1]).sum(axis=1)
    moves = states[faults == 0][None] - states[faults > 0][:, None]
    couplers, result = objective.symmetric, []
    for bits in groups:
        rows = couplers[bits]
        inner, outer = rows[:, bits].toarray(), rows[:, np.setdiff1d(rows.indices, bits)].toarray()
        own = states @ objective.linear[bits] + ((states @ inner) * states).sum(axis=1) / 2
        worst = own[faults == 0][None] - own[faults > 0][:, None] + np.maximum(moves @ outer, 0).sum(axis=2)
        result.append((worst.min(axis=1) / faults[faults > 0]).max())
    return np.maximum(result, 0)
