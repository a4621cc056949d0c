"""What holds of every circuit, before and after each pass. A failure here is a fault in the compiler."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Batch
from isingc.ir.numbers import Array


def validate(circuit: Circuit) -> None:
    """Each bit is declared, or set by one gate before anything reads it. Gates and constraints read whole numbers."""
    is_set = circuit.pool.are_declared(np.arange(circuit.pool.count))
    if circuit.machine:
        is_set[circuit.machine.bits] = True
    for gate in circuit.gates:
        _validate_batch(gate, is_set)
        bits = gate.bits.ravel()
        assert not is_set[bits].any() and len(np.unique(bits)) == len(bits), "a bit is set twice"
        is_set[bits] = True
    for constraint in circuit.constraints:
        _validate_batch(constraint, is_set)
        assert constraint.arity == 1 and (constraint.lo <= constraint.hi).all(), "a constraint has an empty range"
    assert len(circuit.linear) == 1 and len(circuit.left) == len(circuit.right), "the objective has the wrong shape"
    for forms in (circuit.levels, circuit.linear, circuit.left, circuit.right, *circuit.outputs.values()):
        _validate_forms(forms, is_set)


def _validate_batch(batch: Batch, is_set: Array) -> None:
    assert len(batch) and len(batch.inputs) % len(batch) == 0, "a batch is empty, or its items differ in arity"
    assert all(len(part) == len(batch) for part in batch.arrays().values()), "a batch's arrays differ in length"
    assert batch.inputs.coef.is_exact and batch.inputs.den == 1, "a gate or a constraint reads fractions"
    _validate_forms(batch.inputs, is_set)


def _validate_forms(forms: Affine, is_set: Array) -> None:
    assert (np.diff((forms.rows << 32) + forms.cols) > 0).all(), "the terms of a form are out of order"
    assert forms.coef.data.all(), "a form has a coefficient of zero"
    assert (forms.cols >= 0).all() and is_set[forms.cols].all(), "a bit is read before it is set"
