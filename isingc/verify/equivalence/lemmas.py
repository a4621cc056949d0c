"""Finds the nodes of the program that equal a gate's output, and proves that they do.

Two networks side by side are far too hard to compare at their ends alone. Once a layer is known to agree, the next is a
small step. Circuit designers call this SAT sweeping.
"""

from collections.abc import Iterator

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.gates import UNBOUNDED, Gate
from isingc.circuit.polarity import BOTH, FALSE_ONE, FALSE_ZERO, polarities
from isingc.flat.evaluation import node_values
from isingc.ir.numbers import Array
from isingc.verify.equivalence.miter import Claim, Miter

_SAMPLES = 1_024  # two different outputs seldom agree on this many assignments, and a wrong guess only costs time
_WORK_SHARE = 1 / 4  # of what is left, for the guesses at one depth


def prove_lemmas(miter: Miter, are_gates_exact: bool) -> dict[int, Affine]:
    """The nodes that have been proved equal to a form over the bits. Of a one-sided gate, only one half is proved."""
    circuit, equal = miter.unweighted.circuit, {}
    needs = np.full(circuit.pool.count, BOTH) if are_gates_exact else polarities(circuit)
    guesses = dict(_guess_forms(miter)) if circuit.gates else {}
    depths = miter.graph.depths
    for depth in np.unique(depths[list(guesses)]):
        nodes, claims = [node for node in guesses if depths[node] == depth], []
        for node in nodes:
            form = guesses[node]
            gap = miter.weigh([*miter.read_bits(form), miter.translation.nodes[node]], [1, -1])
            need, rises = needs[form.cols[0]], form.coef.data[0] > 0
            may_pass, may_trail = (not need & error for error in (FALSE_ONE, FALSE_ZERO)[:: 1 if rises else -1])
            claims.append(Claim(gap, -UNBOUNDED * may_trail, UNBOUNDED * may_pass))
        are_proved = miter.prove_some(claims, miter.work * _WORK_SHARE)
        if not any(are_proved):
            break
        for node, claim, is_proved in zip(nodes, claims, are_proved, strict=True):
            if is_proved and claim.lo == claim.hi:
                equal[node] = guesses[node]
    return equal


def _guess_forms(miter: Miter) -> Iterator[tuple[int, Affine]]:
    """For some nodes, an output that rises and falls with the node on every sample, scaled to match it."""
    graph, state = miter.graph, _sample_states(miter)
    if not state.shape[1]:
        return
    outputs = Affine.concatenate([forms for gate in miter.unweighted.circuit.gates for forms in _list_outputs(gate)])
    ours = outputs.at(state).data
    with np.errstate(all="ignore"):
        theirs = node_values(graph, miter.artifact.readout.levels(state[miter.unweighted.bits]).clip(0))
    known = {key: row for row, key in reversed(list(enumerate(map(_fingerprint, ours))))}
    for node in graph.entries + np.flatnonzero(graph.is_whole[graph.entries :]):
        values = theirs[node].astype(np.int64)
        if np.ptp(values) and (row := known.get(_fingerprint(values))) is not None:
            moved = np.argmax(values != values[0])
            slope, rest = divmod(int(values[moved] - values[0]), int(ours[row, moved] - ours[row, 0]))
            if not rest:
                yield int(node), outputs.row(row) * slope + int(values[0] - slope * ours[row, 0])


def _list_outputs(gate: Gate) -> Iterator[Affine]:
    """Each bit of its wall, the wall's level, and its number."""
    wall, weights = gate.bits[:, : gate.steps], gate.number()[0]
    yield Affine.of_bits(wall)
    if gate.steps > 1:
        yield Affine.weighted(wall)
    if weights.size:
        yield Affine.weighted(gate.bits[:, gate.steps :], weights)


def _fingerprint(values: Array) -> bytes:
    """The same for all rows that are affine functions of one another."""
    changes = values - values[0]
    return bytes((changes // (np.gcd.reduce(changes) * np.sign(changes[np.argmax(changes != 0)]) or 1)).tobytes())


def _sample_states(miter: Miter) -> Array:
    """True states, from nearly all levels at their lowest to all at random, in which no gate is out of its range."""
    circuit, rng = miter.unweighted.circuit, np.random.default_rng(0)
    first = circuit.program.level_ranges[0][:, None]
    is_random = rng.random((len(first), _SAMPLES)) < 2 * rng.random(_SAMPLES) ** 2
    state = circuit.run(np.where(is_random, circuit.program.random_levels(rng, _SAMPLES), first))
    is_kept = np.ones(_SAMPLES, bool)
    for gate in circuit.gates:
        is_kept &= gate.can_meet(gate.inputs.at(state).data.reshape(len(gate), gate.arity, -1)).all(axis=0)
    return state[:, is_kept]
