"""Finds the line that makes a bias too large, and what to do about it."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.gates import Constraint
from isingc.circuit.magnitudes import add_sizes, find_wide_variable
from isingc.errors import PrecisionError
from isingc.ir.numbers import Array
from isingc.ir.remedies import suggest_coarser_numbers
from isingc.penalties.unweighted import UnweightedModel


def blame_penalty(model: UnweightedModel, weights: Array, row: int, problem: str) -> PrecisionError:
    """The error for a row of the penalty whose biases are too large.

    Those are its own numbers times its weight, and the weight follows the objective. The larger factor is blamed.
    """
    circuit, penalty, sizes = model.circuit, model.penalty, model.objective.sizes
    item, left, right = int(penalty.owners[row]), penalty.left.row(row), penalty.right.row(row)
    gadget, number = model.gadget_of(item)
    source, loc, subject = gadget.source, gadget.loc, "this"
    if isinstance(source, Constraint):
        loc = circuit.program.requirements[source.requirement].element_loc(int(source.elements[number]))
        subject = f"`{model.item_name(item)}`"
    finest = model.step if model.is_on_grid else sizes.min(initial=np.inf)
    if len(sizes) and weights[item] > finest * (add_sizes(left) * add_sizes(right))[0]:
        where = f"line {loc.line}" if loc else "a penalty"
        return blame_objective(model, f"to outweigh this objective, {where} {problem}")
    inputs = source.take(np.array([number])).inputs if source else left
    hint = suggest_coarser_numbers(loc, find_wide_variable(circuit, inputs))
    return PrecisionError(f"{subject} {problem}", loc, hint)


def blame_objective(model: UnweightedModel, problem: str) -> PrecisionError:
    """The error for an objective whose numbers are too wide."""
    circuit, op = model.circuit, model.circuit.program.objective
    loc = op.loc if op else None
    wide = find_wide_variable(circuit, Affine.concatenate([circuit.linear, circuit.left, circuit.right]))
    return PrecisionError(problem, loc, suggest_coarser_numbers(loc, wide))
