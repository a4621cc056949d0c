"""The promises, checked on the BQM itself against a truth table from elsewhere."""

import itertools
from collections import Counter

import dimod
import numpy as np
import pytest
from dwave.samplers import SimulatedAnnealingSampler, SteepestDescentSampler

import isingc as ic
from isingc.verify.landscape import Landscape

MOST_ENUMERATED = 20


def cube(width):
    return (np.arange(2**width)[:, None] >> np.arange(width)) & 1


def low_states(bqm, below, starts=None):
    """States (rows) with less energy than `below`, and whether those are all of them.

    Where they cannot be listed, they are sought by annealing, and by descent from the rows of `starts`.
    """
    labels = list(bqm.variables)
    if len(labels) <= MOST_ENUMERATED:
        return enumerated(bqm, below), True
    landscape = Landscape.of(bqm)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("isingc.verify.landscape._MOST_TABLE_ENTRIES", 2**22)
        patch.setattr("isingc.verify.landscape._MOST_LISTED_STATES", 2**16)
        ground = landscape.decomposed(0)
        lowest = ground and landscape.decomposed(max(below - landscape.energies(ground.bits[:, :1])[0], 0))
    if lowest:
        return lowest.bits.T[landscape.energies(lowest.bits) < below], lowest.is_complete
    annealed = SimulatedAnnealingSampler().sample(bqm, num_reads=10, num_sweeps=200, seed=0)
    descended = SteepestDescentSampler().sample(
        bqm, initial_states=annealed if starts is None else (starts.astype(np.int8), labels)
    )
    found = dimod.concatenate([annealed, descended])
    states = found.record.sample[:, [*map(found.variables.index, labels)]]
    return states[landscape.energies(states.T) < below], False


def enumerated(bqm, below):
    count = len(bqm.variables)
    linear, (rows, cols, biases), offset = bqm.to_numpy_vectors(list(bqm.variables))
    matrix, half = np.diag(linear), count // 2
    np.add.at(matrix, (np.minimum(rows, cols), np.maximum(rows, cols)), biases)
    a, b = cube(half), cube(count - half)
    own_a, own_b = ((a @ matrix[:half, :half]) * a).sum(1), ((b @ matrix[half:, half:]) * b).sum(1)
    i, j = np.nonzero(offset + own_a[:, None] + own_b + a @ matrix[:half, half:] @ b.T < below)
    return np.hstack([a[i], b[j]])


def as_key(values):
    return tuple(
        sorted((name, tuple(np.round(np.ravel(value).astype(float), 7) + 0)) for name, value in values.items())
    )


def check_promises(compiled, truth_table, has_objective=True):
    """`truth_table` lists (values of variables and outputs, energy) for every feasible assignment.

    Returns whether every ground state was listed.
    """
    bqm, (optimum, best) = compiled.bqm.copy(), min(truth_table, key=lambda row: row[1])
    bqm.scale(1 / compiled.scale)
    # Adding up large biases in floats is itself off, whatever the model is.
    noise = 1e-7 + 2.0**-52 * sum(np.abs(part).sum() for part in (list(bqm.linear.values()), [*bqm.quadratic.values()]))
    noise = 1e-7 if compiled.lowering.den == compiled.scale == 1 and compiled.lowering.unweighted.is_on_grid else noise
    for values, energy in truth_table[:: 1 + len(truth_table) // 40]:
        sample = compiled.encode(values)
        assert bqm.energy(sample) == pytest.approx(energy, rel=1e-7, abs=10 * noise), f"unfaithful at {values}"
        solution = compiled.decode(sample)
        assert as_key(solution.values) == as_key(values)
        assert solution.feasible and not solution.broken
    # A weight that is too low shows next to the state of an infeasible assignment, if anywhere.
    program = compiled.program
    levels = np.column_stack([program.levels(optimum), program.random_levels(np.random.default_rng(0), 60)])
    states, is_all = low_states(bqm, best + (noise if has_objective else 1 - noise), compiled.encode_levels(levels).T)
    assert len(states), "no state reaches the optimum"
    assert (Landscape.of(bqm).energies(states.T) > best - 10 * noise).all(), "a state lies below the optimum"
    found = compiled.decode_bits(states[:: 1 + len(states) // 4000].T.astype(np.uint8))
    optimal = {as_key(values) for values, energy in truth_table if energy < best + noise}
    assert {as_key(solution.values) for solution in found} <= optimal, "a ground state is wrong"
    assert has_objective or all(solution.energy == 0 for solution in found), "the gap is below 1"
    if is_all and len(states) < 4000:
        assert {as_key(solution.values) for solution in found} == optimal, "an optimum is lost"
    return is_all


def check_gadgets(compiled, rng):
    """No gadget is negative in any state: sampled, since the proofs of the weights rest on it."""
    unweighted = compiled.lowering.unweighted
    states = (rng.random((unweighted.circuit.pool.count, 300)) < rng.random(300)).astype(np.uint8)
    assert (unweighted.penalty.at(states, int(unweighted.starts[-1])) >= 0).all()


def check_against(model, oracle, **options):
    """`oracle(**variables)` gives None for an infeasible assignment, else (energy, outputs)."""
    variables = model.program.variables
    domains = [
        [
            np.reshape(values, v.shape)
            for values in itertools.product(range(int(v.lo), int(v.lo + v.step * v.count), int(v.step)), repeat=v.size)
        ]
        for v in variables
    ]
    table = []
    for values in itertools.product(*domains):
        assignment = {variable.name: value for variable, value in zip(variables, values, strict=True)}
        if (verdict := oracle(**assignment)) is not None:
            table.append((assignment | verdict[1], float(verdict[0])))
    try:
        compiled = model.compile(**options)
    except ic.InfeasibleError:
        assert not table
        return None
    check_gadgets(compiled, np.random.default_rng(0))
    if table:
        check_promises(compiled, table, has_objective=model.program.objective is not None)
    return compiled


def gadgets_of(compiled):
    kinds = Counter()
    for gadget in compiled.lowering.unweighted.gadgets:
        kinds[gadget.kind] += gadget.count
    return kinds
