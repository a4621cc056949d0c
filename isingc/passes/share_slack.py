"""Comparisons of one sum share one slack."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Gate, Staircase

_LEAST_SHARED_SPAN = 4  # which takes two slack bits


def share_slack(circuit: Circuit) -> Circuit:
    """Afterwards, the wide comparisons of one form are steps of one staircase."""
    by_form: dict[bytes, list[tuple[int, int]]] = {}
    staircases = {
        number: gate
        for number, gate in enumerate(circuit.gates)
        if isinstance(gate, Staircase) and gate.cuts.dtype != object
    }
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
        circuit.context.log.note("shared slack", len(items), staircases[number].loc)
        kept = np.setdiff1d(np.arange(len(staircases[number])), items)
        gates[number] = [staircases[number].take(kept)] if len(kept) else []
    for (number, _), rows in merged.items():
        forms, *rest = map(np.array, zip(*rows, strict=True))
        gates[number].append(Staircase.between(staircases[number].inputs[forms], staircases[number].loc, *rest))
    return replace(circuit, gates=tuple(gate for part in gates for gate in part))
