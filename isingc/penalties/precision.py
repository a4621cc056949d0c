"""Refuses the models that float64 biases cannot hold."""

import math

import numpy as np

from isingc.circuit.affine import reduce_runs
from isingc.errors import PrecisionError
from isingc.ir.interpreter import run
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.penalties.incumbent import incumbent
from isingc.penalties.unweighted import UnweightedModel

_MOST_RELATIVE_ERROR = 1e-7  # that rounding the biases may cause in an objective that is not whole
_MOST_ERROR_IN_A_VALUE = 1e-10
_LEAST_CANCELLING = 1e9  # smaller terms leave less than the tolerated error, even beside a value of 1
_MOST_NEIGHBOURS = 64


def check_precision(unweighted: UnweightedModel, weights: Array, weight_bounds: Array) -> None:
    """Rounding must move no energy by enough to matter."""
    _check_cancellation(unweighted)
    penalty = unweighted.penalty
    if not len(penalty.owners):
        return
    left, right = (
        reduce_runs(np.add, np.abs(side.coef.floats()), side.indptr) + np.abs(side.const.floats())
        for side in (penalty.left, penalty.right)
    )
    largest = left * right * weights[penalty.owners]  # no partial sum of a row's terms is larger
    if unweighted.is_on_grid:  # every bias is then a multiple of a half, and exact
        fits = largest.sum() < FLOAT64_EXACT / (2 if unweighted.den == 1 else 64)
    else:
        error = largest.max() * math.sqrt(len(largest)) / (16 * FLOAT64_EXACT)
        fits = error < (weights - weight_bounds).min() / 64 and _is_negligible(error, unweighted)
    if not fits or (left * right).max() >= FLOAT64_EXACT / 2:
        gadget = unweighted.gadget_of(int(penalty.owners[np.argmax(largest)]))[0]
        raise PrecisionError(
            f"this needs biases of about {largest.max() / unweighted.den:.1e}, too large for float64 to keep exact",
            gadget.loc,
            "use coarser numbers here or in the objective: `quantize(weights, step)`, `levels=`, or narrower ranges",
        )


def _is_negligible(error: float, unweighted: UnweightedModel) -> bool:
    """Beside the objective's smaller coefficients or, where floats tail off to nothing, beside a good value of it."""
    sizes = unweighted.sizes
    if not len(sizes):
        return error < 1
    if error >= _MOST_RELATIVE_ERROR * sizes.sum():
        return False
    if error < np.quantile(sizes[:10_000], 0.1) / 1000:
        return True
    program = unweighted.circuit.program
    levels = None if unweighted.circuit.objective_den else incumbent(program)
    if levels is None:
        return False
    value = float(run(program, levels[:, None]).energy[0])
    return error < _MOST_ERROR_IN_A_VALUE * min(abs(value), abs(value - unweighted.objective.offset))


def _check_cancellation(unweighted: UnweightedModel) -> None:
    """Where huge terms cancel at good assignments, their rounding error can be all that is left of the objective."""
    program, objective = unweighted.circuit.program, unweighted.objective
    if (
        unweighted.is_on_grid
        or program.objective is None
        or unweighted.sizes.sum() < _LEAST_CANCELLING * unweighted.den
    ):
        return
    levels = incumbent(program)
    if levels is None:
        return
    state = unweighted.circuit.run(levels[:, None])[: len(objective.linear), 0]
    terms = abs(objective.offset) + state @ (np.abs(objective.linear) + abs(objective.upper) @ state)
    error = terms / unweighted.den / FLOAT64_EXACT
    first, counts = program.level_ranges
    moved = np.flatnonzero(counts > 1)[:_MOST_NEIGHBOURS]
    nearby = np.repeat(levels[:, None], len(moved) + 1, axis=1)
    nearby[moved, np.arange(len(moved))] += np.where(levels[moved] > first[moved], -1, 1)
    *others, value = run(program, nearby).energy
    changes = sorted(abs(other - value) for other in others if other != value) or [0]
    if error > max(_MOST_RELATIVE_ERROR * abs(value), changes[(len(changes) - 1) // 2] / 1000, _MOST_RELATIVE_ERROR):
        raise PrecisionError(
            f"near {abs(value):.3g}, this objective is a difference of biases of about {terms / unweighted.den:.1e}, "
            "too large for float64 to keep exact",
            program.objective.loc,
            "`clip` its huge values, or rule them out with narrower ranges",
        )
