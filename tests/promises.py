"""The promises, checked on the BQM itself against a truth table from elsewhere."""

import itertools
from collections import Counter

import numpy as np
import pytest
from dwave.samplers import SimulatedAnnealingSampler, TreeDecompositionSolver

import isingc as ic

MOST_ENUMERATED = 20


def cube(width):
    return (np.arange(2**width)[:, None] >> np.arange(width)) & 1


def low_states(bqm, below):
    """States (rows) with less energy than `below`, and whether those are all of them."""
    labels = list(bqm.variables)
    if len(labels) > MOST_ENUMERATED:
        try:
            found = (
                TreeDecompositionSolver().sample(bqm, num_reads=50)
                if len(labels) < 28 and bqm.num_interactions < 150
                else None
            )
        except ValueError:
            found = None
        found = found or SimulatedAnnealingSampler().sample(bqm, num_reads=30, num_sweeps=200, seed=0)
        states = found.record.sample[:, [found.variables.index(label) for label in labels]]
        return states[found.record.energy < below], False
    linear, (rows, cols, biases), offset = bqm.to_numpy_vectors(labels)
    matrix, half = np.diag(linear), len(labels) // 2
    np.add.at(matrix, (np.minimum(rows, cols), np.maximum(rows, cols)), biases)
    a, b = cube(half), cube(len(labels) - half)
    own_a, own_b = ((a @ matrix[:half, :half]) * a).sum(1), ((b @ matrix[half:, half:]) * b).sum(1)
    i, j = np.nonzero(offset + own_a[:, None] + own_b + a @ matrix[:half, half:] @ b.T < below)
    return np.hstack([a[i], b[j]]), True


def as_key(values):
    return tuple(
        sorted((name, tuple(np.round(np.ravel(value).astype(float), 7) + 0)) for name, value in values.items())
    )


def check_promises(compiled, truth_table, has_objective=True):
    """`truth_table` lists (values of variables and outputs, energy) for every feasible assignment."""
    bqm, best = compiled.bqm, min(energy for _, energy in truth_table)
    for values, energy in truth_table[:: 1 + len(truth_table) // 40]:
        sample = compiled.encode(values)
        assert bqm.energy(sample) == pytest.approx(energy, rel=1e-7, abs=1e-6), f"unfaithful at {values}"
        solution = compiled.decode(sample)
        assert as_key(solution.values) == as_key(values)
        assert solution.feasible and not solution.broken
    states, is_all = low_states(bqm, best + (1e-7 if has_objective else 1 - 1e-9))
    assert (bqm.energies((states, list(bqm.variables))) > best - 1e-6).all(), "a state lies below the optimum"
    found = compiled.decode_bits(states[:: 1 + len(states) // 4000].T.astype(np.uint8))
    optimal = {as_key(values) for values, energy in truth_table if energy < best + 1e-7}
    assert {as_key(solution.values) for solution in found} <= optimal, "a ground state is wrong"
    assert has_objective or all(solution.energy == 0 for solution in found), "the gap is below 1"
    if is_all and len(states) < 4000:
        assert {as_key(solution.values) for solution in found} == optimal, "an optimum is lost"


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
