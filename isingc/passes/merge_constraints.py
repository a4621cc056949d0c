"""Constraints on the same sum become one range, and so share one slack."""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint
from isingc.lowering.constraints import never

_SCRAMBLER = 0x2545F4914F6CDD1D  # any large odd number; products wrap around in int64


def merge_constraints(circuit: Circuit) -> Circuit:
    """Afterwards no two ranges have the same form. It runs before any pass gives a form a constant."""
    if not _may_repeat([batch.inputs for batch in circuit.constraints]):
        return circuit
    first: dict[bytes, tuple[Constraint, int]] = {}
    result = []
    for batch in circuit.constraints:
        if batch.excludes:
            result.append((batch, np.arange(len(batch))))
            continue
        batch = replace(batch, lo=batch.lo.copy(), hi=batch.hi.copy(), least=batch.least.copy(), most=batch.most.copy())
        kept = []
        for row, key in enumerate(batch.inputs.keys()):
            twin, place = first.setdefault(key, (batch, row))
            if twin is batch and place == row:
                kept.append(row)
                continue
            twin.lo[place], twin.hi[place] = max(twin.lo[place], batch.lo[row]), min(twin.hi[place], batch.hi[row])
            twin.least[place] = min(twin.least[place], batch.least[row])
            twin.most[place] = max(twin.most[place], batch.most[row])
            if twin.lo[place] > twin.hi[place]:
                raise never(circuit.program, batch.requirement, batch.elements[row], f"it contradicts `{twin.name}`")
        circuit.context.log.note("merged constraints", len(batch) - len(kept), batch.loc)
        result.append((batch, np.array(kept, np.int64)))
    return replace(circuit, constraints=tuple(batch.take(kept) for batch, kept in result if len(kept)))


def _may_repeat(batches: list[Affine]) -> bool:
    """False only if no two rows read the same bits. Hashing is far faster than comparing."""
    scrambled = [(forms.cols * _SCRAMBLER >> 20) ** 2 for forms in batches]
    sums = [reduce_runs(np.add, terms, forms.indptr) for terms, forms in zip(scrambled, batches, strict=True)]
    hashes = np.sort(np.concatenate([np.zeros(0, np.int64), *sums]))
    return bool((hashes[1:] == hashes[:-1]).any())
