"""The global rule, which applies to anything.

Let L bound the objective over all states of the bits, broken ones too, and let U be the objective of some feasible
assignment. If a broken item weighs more than U - L, that assignment is better. Parts of the model that share no bit are
separate models, each with its own U and L.
"""

from contextlib import suppress

import numpy as np

from isingc.errors import LimitError, ModelError
from isingc.ir.numbers import Array
from isingc.ir.op import bounds
from isingc.penalties.feasible import find_feasible
from isingc.penalties.unweighted import UnweightedModel


def bound_by_global_gap(model: UnweightedModel) -> Array:
    circuit, objective, program = model.circuit, model.objective, model.circuit.program
    if circuit.machine:  # the path rule has this bound already, with the greedy path for U
        return model.no_bounds()
    part_of_bit, part_of_item = model.parts
    count = int(max(part_of_bit.max(), part_of_item.max())) + 1

    def add_by_part(values: Array) -> Array:
        return np.bincount(part_of_bit, values, count)

    positive = objective.over_couplers(np.maximum(objective.upper.data, 0)) / 2  # ab <= (a + b) / 2
    lowest = add_by_part(np.minimum(objective.lower_slopes, 0))
    highest = add_by_part(np.maximum(objective.linear + positive, 0))
    levels = find_feasible(program)
    if levels is not None:
        highest = add_by_part(objective.shares(circuit.run(levels[:, None])[: len(part_of_bit), 0]))
    elif program.objective is not None:
        with suppress(LimitError, ModelError):  # bounds are exact, and the objective's floats need not allow that
            ends = bounds(program.objective).floats() * model.den
            worst = (-ends[0] if program.maximize else ends[-1]) - objective.offset
            worst += (abs(worst) + abs(objective.offset)) * 2.0**-50 * (not model.is_on_grid)  # it was rounded
            highest = np.fmin(highest, worst - (lowest.sum() - lowest))
    return np.asarray(np.maximum(highest - lowest, 0)[part_of_item])
