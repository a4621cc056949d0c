"""The weight of a permutation's constraints, as in routing and assignment problems.

Let n x n bits have exactly one set in each row and each column, and let the objective's terms on them be at least 0. In
any state, keep a largest set of bits that share no line, and clear the rest: that costs nothing. If k rows are then
empty, Hall's theorem gives rows that reach k fewer columns, and columns that reach k fewer rows, so the lines'
penalties add up to at least 2k. Filling the k rows costs at most k times what one bit can add to a partial permutation.
So half of that bounds each line.

Some bits may also be required to be set, like the start of a tour, and b of them are not. First clear the lines of all
required bits. Each bit that goes adds at most 1 to the penalty of the line that crosses it, and a cleared line loses no
more such bits than its own penalty, or one more if its required bit was unset. So with k empty rows among the rest, the
lines' penalties were at least 2k - 2b, and k + b bits must be set: each unset required bit has four lines' bound.
"""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint
from isingc.ir.numbers import Array
from isingc.penalties.assembly import Quadratic
from isingc.penalties.gadget import Gadget


def permutation_bounds(circuit: Circuit, gadgets: list[Gadget], objective: Quadratic) -> Array | None:
    """For each item, if the model is one permutation, perhaps with required bits, and nothing else."""
    is_required = [_requires_bits(gadget) for gadget in gadgets]
    others = [gadget.source for gadget, required in zip(gadgets, is_required, strict=True) if not required]
    sides = _rows_and_columns(circuit, [each for each in others if isinstance(each, Constraint)])
    upper = objective.upper
    if sides is None or objective.linear[: sides.shape[1]].min() < 0 or upper.data.min(initial=0) < 0:
        return None
    count, size = sides.shape[1], int(sides.max()) + 1
    first, most = np.repeat(np.arange(upper.shape[0], dtype=np.int32), np.diff(upper.indptr)), np.inf
    for line in sides:
        # A partial permutation has at most one bit in each line, so only a line's strongest coupler counts.
        strongest = np.zeros(count * size)
        for bit, other in ((first, upper.indices), (upper.indices, first)):
            np.maximum.at(strongest, bit * size + line[other], upper.data)
        most = min(most, (objective.linear[:count] + strongest.reshape(count, size).sum(axis=1)).max())
    return np.repeat(np.where(is_required, 4, 1) * float(most / 2), [gadget.count for gadget in gadgets])


def _requires_bits(gadget: Gadget) -> bool:
    """Whether each item's penalty is 1 less one bit."""
    misses = gadget.penalty.left
    if not gadget.is_pin or not np.array_equal(gadget.penalty.owners, np.arange(gadget.count)):
        return False
    return bool((misses.lengths == 1).all() and (misses.coef.data == -1).all() and (misses.const.data == 1).all())


def _rows_and_columns(circuit: Circuit, constraints: list[Constraint]) -> Array | None:
    """The row and the column of each declared bit."""
    encoded = circuit.encoded
    if circuit.gates or not constraints or any(each.bits.shape[1] > 1 and each.kind != "one-hot" for each in encoded):
        return None
    if any(each.excludes or (each.lo != 1).any() or (each.hi != 1).any() for each in constraints):
        return None
    one_hots = [Affine.weighted(each.bits) for each in encoded if each.kind == "one-hot"]
    lines, count = (
        Affine.concatenate([*one_hots, *(each.inputs for each in constraints)]),
        sum(e.bits.size for e in encoded),
    )
    size = len(lines) // 2
    # With two bits to a line, other gadgets are used, whose penalties grow more slowly.
    if size < 3 or count != size * size or len(lines.cols) != 2 * count or (lines.lengths != size).any():
        return None
    if (lines.coef.data != 1).any() or (np.bincount(lines.cols) != 2).any():
        return None
    ends = lines.rows[np.argsort(lines.cols, kind="stable")].reshape(count, 2)
    is_column = np.zeros(len(lines), bool)
    is_column[ends[ends[:, 0] == 0, 1]] = True  # those that cross line 0
    if is_column.sum() != size or (is_column[ends].sum(axis=1) != 1).any():
        return None
    rows, columns = (np.cumsum(side)[ends[side[ends]]] - 1 for side in (~is_column, is_column))
    return np.array([rows, columns], np.int32) if len(np.unique(rows * size + columns)) == count else None
