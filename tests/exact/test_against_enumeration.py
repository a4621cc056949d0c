"""Each exact method, alone, against the interpreter on every assignment."""

import random

import numpy as np
import pytest
from array_programs import feasible_assignments, random_model
from random_programs import random_program

import isingc as ic
from isingc.exact import find_assignment, prove, proving
from isingc.exact.dynamic import solve_dynamically
from isingc.exact.general import solve_generally, solve_quickly
from isingc.exact.listing import list_all_better, list_cheapest, list_everything
from isingc.ir.interpreter import run

METHODS = {
    "dynamic": (solve_dynamically,),
    "listing": (list_cheapest, list_everything, list_all_better),
    "quick": (solve_quickly,),
    "general": (lambda task: solve_generally(task, work=5),),
}


def check_proof(program):
    """Returns the proof, which need not be complete but must be true."""
    outcome, proof = feasible_assignments(program)[1], prove(program, explains=False)
    if outcome is None:
        assert proof.status in ("infeasible", "unknown")
        return proof
    assert proof.status != "infeasible"
    sign, least = -1 if program.maximize else 1, outcome.energy.min()
    dust = 1e-14 * np.abs(outcome.energy).max() * bool(proof.tolerance)  # floats add up in an order set by the batch
    assert proof.bound is None or sign * proof.bound <= least + dust
    assert proof.best is None or proof.best.feasible
    if proof.status == "optimal":
        assert least - dust <= sign * proof.best.objective <= least + proof.tolerance
        assert proof.tolerance <= 1e-2 * max(1, np.abs(outcome.energy).max())
    return proof


def scalar_program(seed):
    return ic.parse(random_program(random.Random(seed)).source).program


def network_program(seed):
    """Layers whose weights are floats, or whole numbers so wide that CP-SAT's own arithmetic is at risk."""
    rng, model = np.random.default_rng(seed), ic.Model()
    digits = rng.choice([0, 0, 5, 9, 12])
    h = x = ic.concat([model.int("n", -2, 3, 2), model.bit("b", 3), model.choice("k", 3, 1)])

    def draw(*shape, digits=digits):
        return rng.integers(-(10**digits), 10**digits, shape) if digits else rng.normal(size=shape)

    for _ in range(rng.integers(1, 3)):
        sums = draw(3, h.size, digits=digits) @ h + draw(3, digits=digits)
        steps = [ic.sign, lambda z: (z > 0) * x[:3], lambda z: ic.stack([ic.argmax(z), z[0] > z[1], x[0]])]
        steps += [ic.relu, abs, lambda z: ic.maximum(z, z[::-1])] if h is x or not digits else []
        steps += [ic.tanh, lambda z: z * z[::-1], lambda z: z // 1 % 3] if not digits and h is x else []
        h = steps[rng.integers(len(steps))](sums)
        if h.op.is_inexact:
            break
        digits = digits and 2
    model.require(draw(2, 6) @ x + h[:2] >= draw(2))
    model.minimize(draw(3, digits=digits) @ h + draw(6) @ x)
    return model.program


@pytest.mark.parametrize("name", ["dynamic", "general"])
def test_floats_and_wide_numbers_give_no_false_proof(name, monkeypatch):
    monkeypatch.setattr(proving, "METHODS", METHODS[name])
    assert np.mean([check_proof(network_program(seed)).is_proof for seed in range(30)]) >= 0.8


@pytest.mark.parametrize(("name", "share"), [("dynamic", 0.95), ("listing", 0.2), ("quick", 1), ("general", 1)])
@pytest.mark.parametrize("make", [lambda seed: random_model(seed).program, scalar_program], ids=["arrays", "scalars"])
def test_no_method_claims_what_is_false(name, share, make, monkeypatch):
    monkeypatch.setattr(proving, "METHODS", METHODS[name])
    proofs = [check_proof(make(seed)) for seed in range(50)]
    assert np.mean([proof.is_proof for proof in proofs]) >= share
    assert sum(proof.is_proof and proof.method not in ("", "presolve") for proof in proofs) >= 5


def test_find_assignment_agrees_with_enumeration():
    verdicts = []
    for seed in range(50):
        program = random_model(seed).program
        is_settled, levels = find_assignment(program, 5)
        assert is_settled and (levels is None) == (feasible_assignments(program)[1] is None)
        assert levels is None or run(program, levels[:, None]).feasible[0]
        verdicts.append(levels is None)
    assert any(verdicts) and not all(verdicts)
