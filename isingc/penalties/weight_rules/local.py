"""The local rule, for a gate or an encoding that no constraint depends on.

Give each broken encoding a value, and compute again each gate that is broken or lies downstream of something broken.
Only bits downstream of broken items change, and each moves the objective by at most its largest flip cost.
"""

import numpy as np

from isingc.circuit.gates import Gate
from isingc.ir.numbers import Array
from isingc.penalties.unweighted import UnweightedModel


@np.errstate(over="ignore")  # along a long recurrence, the bounds grow to infinity
def bound_by_local_effect(model: UnweightedModel) -> Array:
    bounds, circuit = model.no_bounds(), model.circuit
    if not circuit.gates and all(gadget.bits is None for gadget in model.gadgets):
        return bounds
    least, most = model.objective.flip_costs
    effects = np.maximum(-least, most)  # of a change in each bit, by itself and through the gates that read it
    for constraint in circuit.constraints:
        effects[constraint.inputs.cols] = np.inf
    for gadget, start in reversed(list(zip(model.gadgets, model.starts.tolist(), strict=False))):
        source, own = gadget.source, bounds[start : start + gadget.count]
        if isinstance(source, Gate):
            own[:] = effects[source.bits].sum(axis=1)
            np.add.at(effects, source.inputs.cols, own[source.readers])
        elif gadget.bits is not None:
            own[:] = effects[gadget.bits].sum(axis=1)
    return bounds
