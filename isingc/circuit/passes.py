"""Passes over a finished circuit."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.builder import Circuit
from isingc.circuit.gates import Conjunction, Gate, Staircase
from isingc.ir.numbers import Array

# What a gate's gadget must rule out. The other error only ever makes a state worse, so no ground state has it.
FALSE_ONE, FALSE_ZERO = 1, 2
BOTH = FALSE_ONE | FALSE_ZERO

_LEAST_SHARED_SPAN = 4  # which takes two slack bits


def without_dead_gates(circuit: Circuit) -> Circuit:
    """Afterwards, a constraint, the objective or an output depends on every gate."""
    is_live = np.zeros(circuit.pool.count, bool)
    ends = [circuit.linear, circuit.left, circuit.right, *circuit.outputs.values()]
    for forms in [*ends, *(constraint.inputs for constraint in circuit.constraints)]:
        is_live[forms.cols] = True
    gates = []
    for gate in reversed(circuit.gates):
        items = np.flatnonzero(is_live[gate.bits].any(axis=1))
        if len(items):
            gates.append(gate.take(items))
            is_live[gates[-1].inputs.cols] = True
    return replace(circuit, gates=tuple(reversed(gates)))


def with_shared_slack(circuit: Circuit) -> Circuit:
    """Afterwards, the wide comparisons of one form are steps of one staircase."""
    by_form: dict[bytes, list[tuple[int, int]]] = {}
    staircases = {number: gate for number, gate in enumerate(circuit.gates) if isinstance(gate, Staircase)}
    for number, gate in staircases.items():
        wide = np.flatnonzero((gate.most - gate.least).max(axis=1) >= _LEAST_SHARED_SPAN)
        for item, key in zip(wide.tolist(), gate.inputs[wide].keys() if len(wide) else [], strict=True):
            by_form.setdefault(key, []).append((number, item))
    merged, moved = defaultdict(list), defaultdict(list)
    for places in by_form.values():
        if len(places) > 1:
            parts = [(staircases[number], item) for number, item in places]
            cuts, bits = (
                np.concatenate([getattr(gate, name)[item] for gate, item in parts]) for name in ("cuts", "bits")
            )
            lo, hi = min(gate.least[item, 0] for gate, item in parts), max(gate.most[item, -1] for gate, item in parts)
            if len(np.unique(cuts)) == len(cuts):
                merged[places[0][0], len(cuts)].append((places[0][1], bits[np.argsort(cuts)], np.sort(cuts), lo, hi))
                for number, item in places:
                    moved[number].append(item)
    # A staircase reads nothing but its form, so it can stand where the first of its steps stood.
    gates: list[list[Gate]] = [[gate] for gate in circuit.gates]
    for number, items in moved.items():
        kept = np.setdiff1d(np.arange(len(staircases[number])), items)
        gates[number] = [staircases[number].take(kept)] if len(kept) else []
    for (number, _), rows in merged.items():
        forms, *rest = map(np.array, zip(*rows, strict=True))
        gates[number].append(Staircase.between(staircases[number].inputs[forms], staircases[number].loc, *rest))
    return replace(circuit, gates=tuple(gate for part in gates for gate in part))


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
        by_term = np.repeat(by_row.astype(np.uint8), forms.lengths)
        mirrored = (by_term >> 1) | ((by_term & 1) << 1)
        np.bitwise_or.at(needs, forms.cols, np.where(forms.coef.data > 0, by_term, mirrored))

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
