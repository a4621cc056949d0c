"""A long sum becomes a tree of partial sums, which trades bits for couplers."""

from dataclasses import replace

import numpy as np

from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint
from isingc.errors import PrecisionError
from isingc.ir.program import Program
from isingc.lowering.builder import Builder, TooWideError, narrow_enough
from isingc.lowering.sums import split


def split_sums(circuit: Circuit) -> Circuit:
    """Afterwards constraints read partial sums, or a shared count, wherever those save couplers."""
    builder = Builder.resume(circuit)
    constraints = tuple(_sparse(builder, circuit.program, each) for each in circuit.constraints)
    return replace(circuit, gates=tuple(builder.gates), constraints=constraints)


def _sparse(builder: Builder, program: Program, constraint: Constraint) -> Constraint:
    """In int64, and over partial sums or a shared count where those save couplers."""
    builder.loc = constraint.loc
    try:
        forms = narrow_enough(constraint.inputs)
    except TooWideError:
        widest = constraint.elements[constraint.readers[np.argmax(np.abs(constraint.inputs.coef.data))]]
        raise PrecisionError(
            "this requirement needs more digits than float64 biases can hold",
            program.requirements[constraint.requirement].element_loc(widest),
            "round its coefficients first, with `quantize(weights, step)`",
        ) from None
    lo, hi, least, most = (getattr(constraint, end).astype(np.int64) for end in ("lo", "hi", "least", "most"))
    lowest, highest = forms.extremes()
    if constraint.excludes or not ((hi == lowest) | (lo == highest)).all():  # else it pins its bits, with no coupler
        count = builder.counts.get(forms.keys()[0]) if len(constraint) == 1 else None
        forms = count or split(builder, forms, None if constraint.excludes else hi - lowest)
    return replace(constraint, inputs=forms, lo=lo, hi=hi, least=least, most=most)
