"""Constraints on the same sum become one range, and so share one slack."""

from dataclasses import replace

import numpy as np

from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint
from isingc.lowering.constraints import never


def merge_constraints(circuit: Circuit) -> Circuit:
    """Afterwards no two ranges have the same form. It runs before any pass gives a form a constant."""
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
