"""A sum of products that must be 0 needs no bit for any of them."""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Conjunction


def split_zero_products(circuit: Circuit) -> Circuit:
    """Afterwards no constraint holds a positive sum of conjunctions at 0. For each `a * b`, one says `a + b <= 1`."""
    conjunctions = [gate for gate in circuit.gates if isinstance(gate, Conjunction)]
    if not conjunctions or not circuit.constraints:
        return circuit
    factors = np.full((circuit.pool.count, 2), -1)
    for gate in conjunctions:
        factors[gate.bits[:, 0]] = gate.inputs.cols.reshape(-1, 2)
    constraints = []
    for batch in circuit.constraints:
        forms = batch.inputs
        is_product = (factors[forms.cols, 0] >= 0) & (forms.coef.data > 0)
        is_split = reduce_runs(np.minimum, is_product, forms.indptr) & (batch.hi == 0) & (not batch.excludes)
        if not is_split.all():
            constraints.append(batch.take(np.flatnonzero(~is_split)))
        if is_split.any():
            terms = np.flatnonzero(is_split[forms.rows])
            sums, elements = Affine.weighted(factors[forms.cols[terms]]), batch.elements[forms.rows[terms]]
            zero = np.zeros(len(terms), np.int64)
            constraints.append(
                replace(batch, inputs=sums, elements=elements, lo=zero, hi=zero + 1, least=zero, most=zero + 2)
            )
            circuit.context.log.note("zero products", len(terms), batch.loc)
    return replace(circuit, constraints=tuple(constraints))
