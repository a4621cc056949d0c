"""Constraints on the same sum become one range, and so share one slack."""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint
from isingc.ir.numbers import Array
from isingc.lowering.constraints import never

_SCRAMBLER = 0x2545F4914F6CDD1D  # any large odd number; products wrap around in int64


def merge_constraints(circuit: Circuit) -> Circuit:
    """Afterwards no two ranges have the same form. It runs before any pass gives a form a constant."""
    suspects = _find_possible_twins([batch.inputs for batch in circuit.constraints])
    if not any(map(len, suspects)):
        return circuit
    first: dict[bytes, tuple[Constraint, int]] = {}
    result = []
    for batch, rows in zip(circuit.constraints, suspects, strict=True):
        if batch.excludes or not len(rows):
            result.append((batch, np.arange(len(batch))))
            continue
        batch = replace(batch, lo=batch.lo.copy(), hi=batch.hi.copy(), least=batch.least.copy(), most=batch.most.copy())
        is_kept = np.ones(len(batch), bool)
        for row, key in zip(rows.tolist(), batch.inputs[rows].keys(), strict=True):
            twin, place = first.setdefault(key, (batch, row))
            if twin is batch and place == row:
                continue
            is_kept[row] = False
            twin.lo[place], twin.hi[place] = max(twin.lo[place], batch.lo[row]), min(twin.hi[place], batch.hi[row])
            twin.least[place] = min(twin.least[place], batch.least[row])
            twin.most[place] = max(twin.most[place], batch.most[row])
            if twin.lo[place] > twin.hi[place]:
                raise never(circuit.program, batch.requirement, batch.elements[row], f"it contradicts `{twin.name}`")
        circuit.context.log.note("merged constraints", int((~is_kept).sum()), batch.loc)
        result.append((batch, np.flatnonzero(is_kept)))
    return replace(circuit, constraints=tuple(batch.take(kept) for batch, kept in result if len(kept)))


def _find_possible_twins(batches: list[Affine]) -> list[Array]:
    """In each batch, the rows that may read the same bits as some other row. Hashing is far faster than comparing."""
    scrambled = [(forms.cols * _SCRAMBLER >> 20) ** 2 for forms in batches]
    sums = [reduce_runs(np.add, terms, forms.indptr) for terms, forms in zip(scrambled, batches, strict=True)]
    hashes = np.sort(np.concatenate([np.zeros(0, np.int64), *sums]))
    repeated = hashes[1:][hashes[1:] == hashes[:-1]]
    return [np.flatnonzero(np.isin(own, repeated)) if len(repeated) else own[:0] for own in sums]
