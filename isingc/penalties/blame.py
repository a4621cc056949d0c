"""Finds the line that makes a bias too large, and what to do about it."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.gates import Constraint, Gate
from isingc.circuit.magnitudes import add_sizes, find_wide_variable
from isingc.errors import PrecisionError
from isingc.ir.numbers import Array
from isingc.ir.remedies import suggest_coarser_numbers
from isingc.penalties.largest_term import locate_largest
from isingc.penalties.unweighted import UnweightedModel


def blame_penalty(model: UnweightedModel, weights: Array, row: int, problem: str) -> PrecisionError:
    """The error for a row of the penalty whose biases are too large.

    Those are its own numbers times its weight, and the weight follows the objective. The larger factor is blamed.
    """
    circuit, penalty, sizes = model.circuit, model.penalty, model.objective.sizes
    item, left, right = int(penalty.owners[row]), penalty.left.row(row), penalty.right.row(row)
    blamed = _find_served_constraint(model, item)
    gadget, number = model.gadget_of(blamed)
    source, loc, subject = gadget.source, gadget.loc, "this"
    if isinstance(source, Constraint):
        loc = circuit.program.requirements[source.requirement].element_loc(int(source.elements[number]))
        subject = f"`{model.item_name(blamed)}`"
    finest = model.step if model.is_on_grid else sizes.min(initial=np.inf)
    if len(sizes) and weights[item] > finest * (add_sizes(left) * add_sizes(right))[0]:
        where = f"line {loc.line}" if loc else "a penalty"
        return blame_objective(model, f"to outweigh this objective, {where} {problem}")
    inputs = source.take(np.array([number])).inputs if source and blamed == item else left
    hint = suggest_coarser_numbers(loc, find_wide_variable(circuit, inputs))
    return PrecisionError(f"{subject} {problem}", loc, hint)


def _find_served_constraint(model: UnweightedModel, item: int) -> int:
    """The constraint that a carry or a partial sum adds up for, since it knows its row of the file; else the item."""
    gadget, number = model.gadget_of(item)
    if gadget.kind not in ("carry", "sum") or not isinstance(gadget.source, Gate):
        return item
    is_reached = np.zeros(model.circuit.pool.count, bool)
    is_reached[gadget.source.bits[number]] = True
    for later, start in zip(model.gadgets, model.starts.tolist(), strict=False):
        if (source := later.source) and later.loc == gadget.loc:
            readers = source.readers[is_reached[source.inputs.cols]]
            if isinstance(source, Gate):
                is_reached[source.bits[readers]] = True
            elif len(readers):
                return int(start + readers[0])
    return item


def blame_objective(model: UnweightedModel, problem: str) -> PrecisionError:
    """The error for an objective whose numbers are too wide."""
    circuit, loc = model.circuit, locate_largest(model.circuit.program)
    wide = find_wide_variable(circuit, Affine.concatenate([circuit.linear, circuit.left, circuit.right]))
    return PrecisionError(problem, loc, suggest_coarser_numbers(loc, wide))
