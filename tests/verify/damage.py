"""Ways to spoil a compiled model."""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine
from isingc.ir.numbers import Numbers
from isingc.penalties.gadget import Penalty


def with_penalty(compiled, number, penalty):
    """As if the compiler had made this gadget, so the BQM is assembled from it."""
    lowering = compiled.lowering
    gadgets = list(lowering.unweighted.gadgets)
    gadgets[number] = replace(gadgets[number], penalty=penalty)
    unweighted = replace(lowering.unweighted, gadgets=gadgets)
    vars(unweighted)["bits"] = lowering.unweighted.bits
    lowering = replace(lowering, unweighted=unweighted)
    return replace(compiled, bqm=lowering.bqm(), lowering=lowering)


def gadget_number(compiled, kind):
    return [gadget.kind for gadget in compiled.lowering.unweighted.gadgets].index(kind)


def without_rows(penalty, rows):
    kept = np.delete(np.arange(len(penalty.owners)), rows)
    return Penalty(penalty.left[kept], penalty.right[kept], penalty.owners[kept])


def mutated(penalty, rng):
    """One row dropped, or one of its numbers changed. A square mostly stays a square, which is the harder case."""
    row, change = rng.integers(len(penalty.owners)), int(rng.choice([-1, 1]))
    if rng.random() < 0.15:
        return without_rows(penalty, row)
    left, right = penalty.left, penalty.right
    is_row = (np.arange(len(left)) == row) * change
    cols = np.concatenate([left.row(row).cols, right.row(row).cols])
    if rng.random() < 0.4 or not len(cols):
        delta = Affine.constants(is_row)
    else:
        delta = Affine.weighted(np.full((len(left), 1), rng.choice(cols)), is_row[:, None])
    is_halved = len(cols) and np.array_equal(left.row(row).coef.floats(), 2 * right.row(row).coef.floats())
    roll = rng.random()
    if roll < 0.6:
        return Penalty(left + delta, right + delta * Numbers(1, 2 if is_halved else 1), penalty.owners)
    return Penalty(left + delta, right, penalty.owners) if roll < 0.8 else Penalty(left, right + delta, penalty.owners)
