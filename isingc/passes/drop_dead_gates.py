"""Removes the gates that nothing reads."""

from dataclasses import replace

import numpy as np

from isingc.circuit.circuit import Circuit


def drop_dead_gates(circuit: Circuit) -> Circuit:
    """Afterwards, a constraint, the objective or an output depends on every gate."""
    if not circuit.gates:
        return circuit
    is_live = np.zeros(circuit.pool.count, bool)
    ends = [circuit.linear, circuit.left, circuit.right, *circuit.outputs.values()]
    for forms in [*ends, *(constraint.inputs for constraint in circuit.constraints)]:
        is_live[forms.cols] = True
    gates = []
    for gate in reversed(circuit.gates):
        items = np.flatnonzero(is_live[gate.bits].any(axis=1))
        circuit.context.log.note("dead gates", len(gate) - len(items), gate.loc)
        if len(items):
            gates.append(gate.take(items))
            is_live[gates[-1].inputs.cols] = True
    return replace(circuit, gates=tuple(reversed(gates)))
