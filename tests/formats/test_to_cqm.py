"""`Model.to_cqm`, judged by dimod."""

import itertools

import dimod
import numpy as np
import pytest

import isingc as ic
from isingc.ir.program import element_names


def assert_same_solutions(model):
    """Each feasible assignment is one solution of the CQM, with the same objective, and there is no other."""
    program, cqm = model.program, model.to_cqm()
    labels = [label for each in program.variables for label in element_names(each.name, each.shape)]
    feasible = dimod.ExactCQMSolver().sample_cqm(cqm).filter(lambda row: row.is_feasible)
    found = sorted((tuple(row.sample[label] for label in labels), row.energy) for row in feasible.data())
    expected = []
    owners = [each for each in program.variables for _ in range(each.size)]
    ranges = zip(owners, *program.level_ranges, strict=True)
    values = [each.at(first + np.arange(count)).plain().tolist() for each, first, count in ranges]
    for row in itertools.product(*values):
        solution = model.evaluate({v.name: np.reshape(row[program.spans[v.name]], v.shape) for v in program.variables})
        if solution.feasible:
            expected.append((row, pytest.approx(-solution.objective if program.maximize else solution.objective)))
    assert found == expected
    assert expected


@pytest.mark.parametrize(
    "statements",
    [
        "require 0.1 * n + 0.2 * b[0] <= 0.3\nmaximize n * n + s * b[1] + s * s + b[0] * b[0] + 7",
        "require n / 3 > b[0] / 2 and s != 1",
        "require n != 1 or b[0]\nminimize n",
        "minimize n * n * s * b[0]",
        "minimize sign(2 * n - 3 * b[0]) + (n == 1)",
        "minimize abs(n - 1) - min([n, s]) / 2",
        "minimize argmax([n, b[0], 1]) + any(b)",
        "minimize n // 2 + 10 * ((n + s) % 3)",
        "minimize [[3, 1], [4, 1], [5, 9], [2, 6]][n + 1, b[0]]",
        "minimize [n, s][b[0]]",
        "minimize sigmoid(n) * s + tanh(n, levels=3)",
        "require all_different([n, b[0], 1 - b[0]])",
        "prefer n >= 1 else 2.5\nminimize b @ [[1, 2], [3, 4]] @ b",
    ],
)
def test_the_cqm_has_the_programs_solutions(statements):
    assert_same_solutions(ic.parse(f"var n: int(-1, 2)\nvar s: spin\nvar b: bit[2]\n{statements}"))


def test_a_table_and_held_variables():
    model = ic.Model()
    k, b, n = model.choice("k", 3), model.bit("b"), model.int("n", 0, 2)
    model.minimize(ic.table(lambda j: [5, 2, 7][j], k) + b + n)
    assert_same_solutions(model.fix({"b": 1, "n": 2}))


def test_a_linear_model_keeps_its_variables_and_rows():
    text = "var x: bit[2]\nvar n: int(1, 9)\nrequire fits: [2.5, 4] @ x + n <= 6\nrequire each: x <= n\nmaximize n"
    cqm = ic.parse(text).to_cqm()
    assert {label: cqm.vartype(label).name for label in cqm.variables} == {
        "x[0]": "BINARY",
        "x[1]": "BINARY",
        "n": "INTEGER",
    }
    assert list(cqm.constraints) == ["fits", "each[0]", "each[1]"]
    fits = cqm.constraints["fits"]
    assert (dict(fits.lhs.linear), fits.sense.value, fits.rhs) == ({"x[0]": 5, "x[1]": 8, "n": 2}, "<=", 12)


def test_a_real_keeps_its_value_and_its_grid():
    cqm = ic.parse("var r: real(1, 2, 0.25)\nminimize r * r").to_cqm()
    assert cqm.check_feasible({"r": 1.5, "_level_r": 2})
    assert not cqm.check_feasible({"r": 1.6, "_level_r": 2})
    assert cqm.objective.energy({"r": 1.5, "_level_r": 2}) == 2.25


def test_a_cqms_labels_survive_a_round_trip():
    cqm = dimod.CQM()
    cqm.add_constraint(dimod.Binary(("x", 0)) + dimod.Integer(7, upper_bound=3) <= 2, label="cap")
    assert list(ic.from_cqm(cqm).to_cqm().variables) == [("x", 0), 7]


def test_what_a_cqm_cannot_state_is_refused_at_its_line():
    with pytest.raises(ic.ModelError, match=r":2:\d+: a CQM cannot state `softmax`"):
        ic.parse("var n: int(0, 2)[20]\nminimize softmax(n)[0]").to_cqm()


@pytest.mark.parametrize(
    "statements",
    [
        "minimize softmax([n, b[0]])[0] + b[1]",
        "minimize quantize(log_softmax([n, b[0]]), 0.25)[1] * b[1]",
        "minimize tanh((9001 * n + 17 * b[0]) / 10000)",
        "require log(n + 1) + log(b[1] + 2) > log(4)",
    ],
)
def test_what_has_no_form_is_listed_case_by_case(statements):
    assert_same_solutions(ic.parse(f"var n: int(0, 2)\nvar b: bit[2]\n{statements}"))


def test_the_cqm_can_be_imported_again():
    model = ic.parse("var _reaches0: int(0, 3)\nvar r: real(0, 1, 0.25)\nminimize (r - 0.8) ** 2 - sign(_reaches0 - 3)")
    best = ic.from_cqm(model.to_cqm()).solve(seed=0, reads=10).best
    assert (best["_reaches0"], best["r"], best.objective) == (3, 0.75, pytest.approx(-0.9975))
