"""The weight of a permutation's constraints, as in routing and assignment problems.

Let n x n bits have exactly one set in each row and each column, and let the objective's terms on them be at least 0. In
any state, keep a largest set of bits that share no line, and clear the rest: that costs nothing. If k rows are then
empty, Hall's theorem gives rows that reach k fewer columns, and columns that reach k fewer rows, so the lines'
penalties add up to at least 2k. Filling the k rows costs at most k times what one bit can add to a partial permutation.
So half of that is at stake in each line.
"""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.builder import Circuit
from isingc.ir.numbers import Array
from isingc.penalties.assembly import Quadratic


def permutation_stake(circuit: Circuit, objective: Quadratic) -> float:
    """For every gadget, if the model is one permutation and nothing else; otherwise infinite."""
    sides = _rows_and_columns(circuit)
    upper = objective.upper
    if sides is None or objective.linear[: sides.shape[1]].min() < 0 or upper.data.min(initial=0) < 0:
        return np.inf
    count, size = sides.shape[1], int(sides.max()) + 1
    first, most = np.repeat(np.arange(upper.shape[0], dtype=np.int32), np.diff(upper.indptr)), np.inf
    for line in sides:
        # A partial permutation has at most one bit in each line, so only a line's strongest coupler counts.
        strongest = np.zeros(count * size)
        for bit, other in ((first, upper.indices), (upper.indices, first)):
            np.maximum.at(strongest, bit * size + line[other], upper.data)
        most = min(most, (objective.linear[:count] + strongest.reshape(count, size).sum(axis=1)).max())
    return float(most / 2)


def _rows_and_columns(circuit: Circuit) -> Array | None:
    """The row and the column of each declared bit."""
    constraints, encoded = circuit.constraints, circuit.encoded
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
