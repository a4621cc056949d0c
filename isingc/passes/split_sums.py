"""A long sum becomes a tree of partial sums, which trades bits for couplers."""

from dataclasses import replace

from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint, Relation, Staircase
from isingc.lowering.builder import Builder, is_too_wide
from isingc.lowering.sums import can_split, split


def split_sums(circuit: Circuit) -> Circuit:
    """Afterwards comparisons and constraints read partial sums, or a shared count, wherever those save couplers."""
    builder = Builder.resume(circuit)
    builder.gates = []
    for gate in circuit.gates:
        builder.loc = gate.loc
        if isinstance(gate, Staircase) and can_split(builder, gate.inputs) and not is_too_wide(gate.inputs):
            gate = replace(gate, inputs=split(builder, gate.inputs))
        builder.gates.append(gate)
    constraints = tuple(_split_constraint(builder, each) for each in circuit.constraints)
    return replace(circuit, gates=tuple(builder.gates), constraints=constraints)


def _split_constraint(builder: Builder, batch: Constraint) -> Constraint:
    builder.loc, forms = batch.loc, batch.inputs
    count = builder.counts.get(forms.keys()[0]) if builder.counts and len(batch) == 1 else None
    if not count and not can_split(builder, forms):
        return batch
    if isinstance(batch, Relation) or is_too_wide(forms) or batch.pins_bits().all():
        return batch
    caps = None if batch.excludes else batch.hi - forms.extremes()[0]
    return replace(batch, inputs=count + forms.const if count else split(builder, forms, caps))
