"""The proofs for single gadgets: they reach wide ones, and they never pass a faulty one."""

from dataclasses import replace

import numpy as np
import pytest
from verify.damage import gadget_number, mutated, with_penalty, without_rows

import isingc as ic
from isingc.circuit.polarity import polarities
from isingc.ir.numbers import Numbers
from isingc.verify import algebra
from isingc.verify.gadgets import check_gadgets
from isingc.verify.items import Items
from isingc.verify.result import RefutedError

# Each has a gadget of its kind, whose width grows with n.
SOURCES = {
    "threshold": "output y = w @ x >= 3",
    "staircase": "output y = tanh(w @ x / n - 1, levels=4)",
    "range": "require 2 <= w @ x <= 7",
    "either side": "require w @ x != 4",
    "quotient": "output y = (w @ x + 6 * x[0] + 3 * x[1]) // 4",
    "rectifier": "output y = relu(w @ x + 3 * x[0] - 7 * x[1] - x[2] - 2)",
    "argmax": "output y = argmax([x[0] + sum(x[3:]), x[1] + x[2], 2 * x[2]])",
    "pin": "require w @ x == sum(w)",
    "implication": "maximize 3 * all(x) - w @ x",
    "one-hot": "var k: choice(n)\noutput y = k",
    "domain-wall": "var k: choice(n)\noutput y = k",
    "exclusion": "var k: choice(n)[2]\nrequire k[0] != k[1]",
}


def compiled_with(kind, n):
    head = f"const n = {n}\nconst w = [1 + i % 3 for i in range(n)]\nvar x: bit[n]\n"
    encodings = {"k": kind if kind == "one-hot" else "domain-wall"} if "var k" in SOURCES[kind] else {}
    model = ic.parse(head + SOURCES[kind])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("isingc.pipeline._SEARCH_WORK", 0)  # synthesis would replace the narrow ones
        compiled = model.compile(tables=False, encodings=encodings, presolve=False)
    return compiled, gadget_number(compiled, kind)


def tally(compiled):
    return check_gadgets(compiled.lowering.unweighted, np.random.default_rng(0))


@pytest.mark.parametrize("kind", SOURCES)
def test_wide_gadgets_are_proved(kind):
    result = tally(compiled_with(kind, 24)[0])
    assert result.proved[kind] and not result.unproved


@pytest.mark.parametrize("kind", SOURCES)
def test_wide_gadgets_are_refuted_by_a_state_of_their_bits(kind):
    compiled, number = compiled_with(kind, 24)
    gadget = compiled.lowering.unweighted.gadgets[number]
    for broken in (without_rows(gadget.penalty, 0), replace(gadget.penalty, left=gadget.penalty.left - 1)):
        with pytest.raises(RefutedError) as caught:
            tally(with_penalty(compiled, number, broken))
        found = caught.value.counterexample
        assert f"the {kind} gadget" in found.reason and found.loc == gadget.loc
        assert set(found.sample) <= set(compiled.labels)


@pytest.mark.parametrize("kind", SOURCES)
def test_algebra_passes_no_mutant_that_enumeration_refutes(kind):
    compiled, number = compiled_with(kind, 4)
    circuit, gadget = compiled.lowering.unweighted.circuit, compiled.lowering.unweighted.gadgets[number]
    rng, faulty = np.random.default_rng(0), 0
    for penalty in [gadget.penalty, *(mutated(gadget.penalty, rng) for _ in range(40))]:
        item = Items(circuit, replace(gadget, penalty=penalty), polarities(circuit))[0]
        states = ((np.arange(2 ** len(item.bits)) >> np.arange(len(item.bits))[:, None]) & 1).astype(np.uint8)
        costs, (least, is_true) = item.penalty(states), item.demands(states)
        without_ancillas = np.arange(len(costs)) & ~int((1 << item.ancillas).sum())
        is_right = (costs >= least).all() and np.isin(without_ancillas[is_true], without_ancillas[costs == 0]).all()
        faulty += not is_right
        if algebra.is_never_negative(item):
            assert costs.min() >= 0
            assert is_right or not (algebra.has_right_windows(item) or algebra.is_right_all_or_nothing(item))
    assert faulty > 10


def test_one_faulty_item_is_found_among_its_twins():
    compiled = ic.parse("var x: bit[200, 2]\noutput y = x[:, 0] * x[:, 1]").compile(tables=False)
    number = gadget_number(compiled, "and")
    penalty = compiled.lowering.unweighted.gadgets[number].penalty
    verdict = with_penalty(compiled, number, without_rows(penalty, 137)).verify()
    assert "x[137,0]" in verdict.counterexample.sample


def test_a_right_gadget_that_no_proof_reaches_is_not_passed():
    compiled, number = compiled_with("threshold", 24)
    penalty = compiled.lowering.unweighted.gadgets[number].penalty
    tripled = replace(penalty, left=penalty.left * Numbers(3))
    verdict = with_penalty(compiled, number, tripled).verify()
    assert not verdict.ok and verdict.counterexample is None and "NOT PROVED" in str(verdict)


def test_a_maximum_with_a_constant_among_its_forms_is_proved():
    compiled = ic.parse("var x: bit[6, 2]\noutput y = argmax(concat([x[:, 0] - x[:, 1], [1], x[0]]))").compile(
        tables=False
    )
    result = tally(compiled)
    assert result.proved["argmax"] and not result.unproved
