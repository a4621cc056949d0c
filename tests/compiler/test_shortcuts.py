"""Each shortcut in the compiler gives just what the long way gives."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import isingc as ic
from isingc import pipeline
from isingc.lowering.builder import BitsByKey
from isingc.penalties.assembly import Quadratic, as_bqm


@pytest.mark.parametrize("share", [0.1, 0.9])
@pytest.mark.parametrize("unused", [0, 9])
def test_sparse_and_dense_models_reach_dimod_whole(share, unused):
    rng, count = np.random.default_rng(0), 120
    bits = np.sort(rng.choice(count + unused, count, replace=False))
    biases = np.triu(rng.integers(-99, 99, (count, count)) * (rng.random((count, count)) < share))
    spaced = np.zeros((count + unused, count + unused))
    spaced[np.ix_(bits, bits)] = biases
    labels = [f"b{bit}" for bit in bits]
    bqm = as_bqm(Quadratic(5, spaced.diagonal(), csr_array(np.triu(spaced, 1))), bits, labels, 3)
    linear, (rows, cols, couplers), offset = bqm.to_numpy_vectors(labels)
    found = np.diag(linear)
    found[np.minimum(rows, cols), np.maximum(rows, cols)] = couplers
    assert list(bqm.variables) == labels
    assert (found == biases / 3).all() and couplers.all() and offset == 5 / 3


@pytest.mark.parametrize(
    "rest",
    [
        "require x[0] + 2 * x[1] <= 6\nmaximize x[0] * x[1] + x[2]",
        "require x[0] != x[1]\nminimize max(x) - x[2]",
        "minimize sum(abs(x - 2)) + x[0] * x[1] * x[2]",
        "require 5 * x[0] - 3 * x[1] + 7 * x[2] >= 9\nminimize sum(x)",
    ],
)
def test_the_circuit_of_the_winning_encodings_is_what_lowering_again_gives(rest, monkeypatch):
    model, choose, tried = ic.parse(f"var x: int(0, 4)[3]\n{rest}"), pipeline._Candidates._cheapest_encodings, []

    def forget_circuit(candidates):
        options, circuit = choose(candidates)
        tried.append(circuit)
        return options, None

    short = model.compile()
    monkeypatch.setattr(pipeline._Candidates, "_cheapest_encodings", forget_circuit)
    long = model.compile()
    assert tried and all(tried)
    assert short.labels == long.labels and short.bqm == long.bqm
    assert len({str(each.lowering.unweighted.circuit.context.log.rules) for each in (short, long)}) == 1


def test_bits_are_found_whenever_they_were_added():
    known = BitsByKey()
    known.add(np.array([7, 3]), np.array([0, 1]))
    assert known.find(np.array([3, 5])).tolist() == [1, -1]
    known.add(np.array([5]), np.array([2]))
    known.add(np.array([9]), np.array([3]))
    assert len(known) == 4
    assert known.find(np.array([9, 7, 5])).tolist() == [3, 0, 2]
