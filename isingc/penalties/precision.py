"""Refuses the models that float64 biases cannot hold."""

import math

import numpy as np

from isingc.circuit.magnitudes import add_sizes
from isingc.ir.interpreter import run
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.penalties.blame import blame_penalty
from isingc.penalties.feasible import find_feasible
from isingc.penalties.swamping import MOST_RELATIVE_ERROR, drop_dust, find_swamped
from isingc.penalties.unweighted import UnweightedModel

_MOST_ERROR_IN_A_VALUE = 1e-10  # leaves ten of a float's sixteen digits
_WORST_CASE_ROOM = 4  # if every rounding fell the same way, two energies that are a unit apart would keep their order
_LIKELY_CASE_ROOM = 64  # roundings of different rows are independent, and then an energy is right to its last digit
_LEAST_MARGINS = 64  # rounding errors in the margin by which a weight passes its bound
_LEAST_ERRORS_IN_A_TERM = 16  # a small term of the objective, such as a tie-breaker, must keep its leading digit


def check_precision(model: UnweightedModel, weights: Array, bounds: Array) -> None:
    """Raises PrecisionError if rounding the weighted penalties could move an energy by enough to matter."""
    penalty, objective = model.penalty, model.objective
    if not len(penalty.owners):
        return
    plain = add_sizes(penalty.left) * add_sizes(penalty.right)
    largest = plain * weights[penalty.owners]  # no partial sum of a row's terms is larger
    if model.is_on_grid:  # every partial sum is then a multiple of half a grain, and exact
        limit = FLOAT64_EXACT * (1 if (weights % model.grain).any() else model.grain)
        total = 2 * largest.sum() + objective.span + abs(objective.offset)
        fits = total < limit
        if model.den.bit_count() > 1:  # dividing by it rounds each bias, unless it is a power of two
            fits = _WORST_CASE_ROOM * total < limit and _LIKELY_CASE_ROOM * np.linalg.norm(largest) < limit
    else:
        error = largest.max() * math.sqrt(len(largest)) / (16 * FLOAT64_EXACT)
        fits = error < (weights - bounds).min() / _LEAST_MARGINS and _is_negligible(error, model)
    if not fits or plain.max() >= FLOAT64_EXACT / 2:
        problem = f"needs biases of about {largest.max() / model.den:.1e}, too large for float64 to keep exact"
        raise blame_penalty(model, weights, int(largest.argmax()), problem)


def _is_negligible(error: float, model: UnweightedModel) -> bool:
    """Beside the objective's smaller coefficients or, where floats tail off to nothing, beside a good value of it."""
    objective = model.written
    if not len(objective.sizes):
        return error < 1
    if error >= MOST_RELATIVE_ERROR * objective.span:
        return False
    if find_swamped(objective.sizes, _LEAST_ERRORS_IN_A_TERM * error, model.den):
        return False
    if error < np.quantile(drop_dust(objective.sizes[:10_000], model.den), 0.1) / 1000:
        return True
    program = model.circuit.program
    levels = None if model.circuit.objective_den else find_feasible(program)
    if levels is None:
        return False
    value = float(run(program, levels[:, None]).energy[0])
    return error < _MOST_ERROR_IN_A_VALUE * min(abs(value), abs(value - objective.offset))
