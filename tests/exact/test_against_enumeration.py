"""Each exact method, alone, against the interpreter on every assignment."""

import numpy as np
import pytest
from array_programs import feasible_assignments, random_model
from random_programs import random_program

import isingc as ic
from isingc.exact import find_assignment, prove, proving
from isingc.exact.dynamic import solve_dynamically
from isingc.exact.general import solve_generally, solve_quickly
from isingc.exact.listing import list_all_better, list_cheapest
from isingc.ir.interpreter import run

METHODS = {
    "dynamic": (solve_dynamically,),
    "listing": (list_cheapest, list_all_better),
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
    assert proof.bound is None or sign * proof.bound <= least
    assert proof.best is None or proof.best.feasible
    if proof.status == "optimal":
        assert least <= sign * proof.best.objective <= least + proof.tolerance
        assert proof.tolerance <= 1e-4 * max(1, np.abs(outcome.energy).max())
    return proof


def scalar_program(seed):
    import random

    return ic.parse(random_program(random.Random(seed)).source).program


@pytest.mark.parametrize(("name", "share"), [("dynamic", 0.95), ("listing", 0.2), ("quick", 1), ("general", 1)])
@pytest.mark.parametrize("make", [lambda seed: random_model(seed).program, scalar_program], ids=["arrays", "scalars"])
def test_no_method_claims_what_is_false(name, share, make, monkeypatch):
    monkeypatch.setattr(proving, "METHODS", METHODS[name])
    proofs = [check_proof(make(seed)) for seed in range(80)]
    assert np.mean([proof.is_proof for proof in proofs]) >= share
    assert sum(proof.is_proof and proof.method not in ("", "presolve") for proof in proofs) >= 8


def test_find_assignment_agrees_with_enumeration():
    verdicts = []
    for seed in range(80):
        program = random_model(seed).program
        is_settled, levels = find_assignment(program, 5)
        assert is_settled and (levels is None) == (feasible_assignments(program)[1] is None)
        assert levels is None or run(program, levels[:, None]).feasible[0]
        verdicts.append(levels is None)
    assert any(verdicts) and not all(verdicts)
