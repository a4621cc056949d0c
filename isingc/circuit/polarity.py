"""Which errors of each gate can matter."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Conjunction, Gate, Staircase
from isingc.ir.numbers import Array

# What a gate's gadget must rule out. The other error only ever makes a state worse, so no ground state has it.
FALSE_ONE, FALSE_ZERO = 1, 2
BOTH = FALSE_ONE | FALSE_ZERO


def can_be_one_sided(gate: Gate) -> Array:
    """For each item, whether its bit rises with its form on every input, even inputs that cannot occur."""
    if isinstance(gate, Staircase) and gate.bits.shape[1] == 1:
        return np.asarray(gate.least[:, 1] - gate.most[:, 0] == 1)
    return np.full(len(gate), isinstance(gate, Conjunction))


def polarities(circuit: Circuit) -> Array:
    """For each bit, which errors could make a state look better than it is.

    A false 1 matters if a higher value lowers the objective, helps a constraint, or pushes a later gate toward an error
    that matters. By induction over the gates, a state that is free of the errors that matter is no better, and no more
    feasible, than the true state of its declared bits.
    """
    pool = circuit.pool
    needs = np.zeros(pool.count, np.uint8)

    def note(forms: Affine, by_row: Array) -> None:
        by_term = by_row.astype(np.uint8).repeat(forms.lengths)
        doubled = by_term * np.uint8(5)  # two copies of its two bits: shifted by one, they have changed places
        errors = doubled >> (forms.coef.data < 0)
        for error in (FALSE_ONE, FALSE_ZERO):
            needs[forms.cols.compress(errors & error)] |= error

    if not circuit.gates:
        return needs + BOTH
    for forms in circuit.outputs.values():
        needs[forms.cols] = BOTH
    note(circuit.linear, np.array([FALSE_ZERO]))
    for forms, other in ((circuit.left, circuit.right), (circuit.right, circuit.left)):
        lo, hi = other.extremes()
        note(forms, FALSE_ZERO * (hi > 0) + FALSE_ONE * (lo < 0))
    for each in circuit.constraints:
        sides = FALSE_ONE * (each.lo > each.least) + FALSE_ZERO * (each.hi < each.most)
        note(each.inputs, np.full(len(each), BOTH) if each.excludes else sides)
    for gate in reversed(circuit.gates):
        needs[gate.bits[~can_be_one_sided(gate)]] = BOTH
        note(gate.inputs, np.repeat(needs[gate.bits[:, 0]], gate.arity))
    needs[pool.are_declared(np.arange(pool.count))] = BOTH
    return needs
