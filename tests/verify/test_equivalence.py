"""CP-SAT proves models that are too large to enumerate, and never one that is wrong."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest
from random_array_programs import random_array_program
from random_programs import random_options

import isingc as ic
from isingc.verify.equivalence.proof import prove_equivalence
from isingc.verify.referee import Referee
from isingc.verify.result import RefutedError

RNG = np.random.default_rng(0)
CONSTS = {
    "A": RNG.integers(1, 100, (2, 40)),
    "W": RNG.choice([-1, 1], (8, 40)),
    "V": RNG.choice([-1, 1], (3, 8)),
    "D": RNG.integers(1, 50, (9, 9)),
}
HEAD = "".join(f"const {name} = {value.tolist()}\n" for name, value in CONSTS.items())
SOURCES = {
    "knapsack": "var x: bit[40]\nrequire A @ x <= 900\nmaximize (A[0] + A[1]) @ x",
    "carries": "var x: bit[40]\nrequire (A[0] * 9973.01 + A[1]) @ x <= 8e6\nmaximize (A[1] * 31.07 + A[0]) @ x",
    "attack": "var x: bit[40]\ns = V @ sign(W @ (1 - 2 * x))\nrequire any(s > s[0] + 2)\nminimize sum(x)",
    "outputs": "var x: bit[40]\noutput y = relu(W[:3] @ x - 1)",
    "tour": "var x: bit[9, 9]\nrequire sum(x, axis=0) == 1\nrequire sum(x, axis=1) == 1\n"
    "minimize sum((x @ D) * roll(x, 1, 0))",
    "floats": "var k: choice(4)[30]\nminimize sum(sqrt(D[:4, :4])[k, roll(k, 1)])",
    "bisection": "var x: bit[80]\nrequire sum(x) == 40\nminimize sum(x != roll(x, 1))",
}


@pytest.mark.parametrize("name", SOURCES)
def test_large_models_are_proved(name):
    verdict = ic.parse(HEAD + SOURCES[name]).compile().verify()
    assert verdict.is_proof and verdict.method == "CP-SAT" and ("to within" in str(verdict)) == (name == "floats")


@pytest.mark.parametrize(
    ("compiled_from", "meant", "reason"),
    [
        ("", "\nrequire not ({})", "decodes to an infeasible assignment"),
        ("\nrequire not ({})", "", "energy that is not its objective"),
        ("", " - ({})", "energy below its objective"),
        ("", " + ({})", "energy that is not its objective"),
    ],
)
def test_a_fault_at_one_assignment_in_a_trillion_is_found(compiled_from, meant, reason):
    needle = f"all(x == {(np.arange(40) % 3 == 0).astype(int).tolist()})"
    compiled, program = (ic.parse(HEAD + SOURCES["knapsack"] + part.format(needle)) for part in (compiled_from, meant))
    wrong = replace(compiled.compile(presolve=False), program=program.program)
    assert wrong.verify(method="gadget by gadget").ok
    verdict = wrong.verify()
    assert verdict.method == "CP-SAT" and reason in verdict.counterexample.reason


def test_what_is_out_of_reach_stays_sampled(monkeypatch):
    monkeypatch.setattr("isingc.verify.equivalence.proof._WORK", 0)
    compiled = ic.parse(HEAD + SOURCES["knapsack"]).compile()
    verdict = compiled.verify()
    assert verdict.ok and not verdict.is_proof and verdict.method == "gadget by gadget"
    with pytest.raises(ic.LimitError, match="CP-SAT does not reach"):
        compiled.verify(method="CP-SAT")


def is_proved(compiled):
    try:
        return prove_equivalence(Referee(compiled), 0).is_complete
    except RefutedError:
        return False


def check_changed_program(seed):
    """Whether a program is proved, and whether the same model is refuted for the program with one number changed."""
    rng = np.random.default_rng(seed)
    program = random_array_program(rng)
    table, options = program.truth_table(), random_options(random.Random(seed), program)
    try:
        compiled = ic.parse(program.source).compile(**options)
    except (ic.InfeasibleError, ic.PrecisionError):
        return False, False
    if not table or compiled.bqm.num_variables > 40:
        return False, False
    name = rng.choice(list(program.consts) or [""])
    change = rng.choice([-1, 1]) * (rng.random(np.shape(program.consts.get(name))) < 0.3)
    program.consts[name or "unused"] = program.consts.get(name, 0) + change
    differs = str(program.truth_table()) != str(table)
    changed = replace(compiled, program=ic.parse(program.source).program)
    assert not (differs and is_proved(changed)), program.source
    return is_proved(compiled), differs


def test_random_programs_are_proved_but_not_once_their_meaning_has_changed():
    proved, refuted = np.sum([*map(check_changed_program, range(30))], axis=0)
    assert proved >= 24 and refuted >= 8


def test_a_tolerance_as_wide_as_the_objective_proves_nothing():
    verdict = ic.parse("var x: int(0, 900)\nminimize exp(-x)").compile().verify()
    assert all(float(tolerance) < 1e-3 for tolerance in re.findall(r"within (\S+e\S\d+)", str(verdict)))
