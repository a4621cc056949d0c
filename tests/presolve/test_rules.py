"""Each rule alone: a program in, and the presolved variables out."""

import numpy as np
import pytest

import isingc as ic
from isingc import presolve as package
from isingc.presolve import presolve, rules
from isingc.presolve.rules import (
    bound_atoms,
    drop_met_rows,
    exclude_values,
    filter_values,
    link_marks,
    open_extremes,
    recognise_one_hot,
    substitute_defined,
    tighten_bounds,
)


@pytest.fixture
def run_only(monkeypatch):
    def run(source, *chosen):
        for name in ("PROPAGATORS", "ELIMINATORS"):
            monkeypatch.setattr(package, name, tuple(rule for rule in getattr(rules, name) if rule in chosen))
        return presolve(ic.parse(source).program).program

    return run


def domains(program):
    """The values that are left to each entry of the user's program that is neither defined nor in a one-hot row."""
    source, postsolve, found = program.source, program.postsolve, {}
    for entry, count in enumerate(program.level_ranges[1].tolist()):
        own, levels = postsolve.options(entry, np.arange(count)) if postsolve else ([entry], np.arange(count))
        if len(set(own)) == 1:
            found[source.entry_name(own[0])] = source.variables[source.owners[own[0]]].at(levels).plain().tolist()
    return found


def ends(program):
    return {name: (values[0], values[-1]) for name, values in domains(program).items()}


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("var x: int(0, 99)[2]\nrequire [3, 5] @ x <= 17", {"x[0]": (0, 5), "x[1]": (0, 3)}),
        ("var x: int(0, 9)[3]\nrequire x[1:] > x[:-1] + 2", {"x[0]": (0, 3), "x[1]": (3, 6), "x[2]": (6, 9)}),
        ("var x: real(-2, 2, 0.25)\nrequire 3 * x > 1", {"x": (0.5, 2)}),
        ("var s: spin[2]\nrequire sum(s) < 0", {"s[0]": (-1, -1), "s[1]": (-1, -1)}),
        ("var x: int(0, 9)[2]\nrequire 10**30 * x[0] + x[1] <= 2 * 10**30 - 1", {"x[0]": (0, 1), "x[1]": (0, 9)}),
    ],
)
def test_tighten_bounds(run_only, source, wanted):
    assert ends(run_only(source, tighten_bounds)) == wanted


def test_bounds_that_creep_do_not_hang(monkeypatch):
    monkeypatch.setattr("isingc.presolve.state._WORK", 10**6)
    first, counts = presolve(ic.parse("var x: int(0, 10**12)[2]\nrequire x < x[::-1]").program).program.level_ranges
    assert (counts > 10**11).all() and not first.any()


def test_exclude_values(run_only):
    program = run_only("var k: choice(5)[2]\nrequire k != [0, 2]\nrequire k[0] != 1", exclude_values)
    assert domains(program) == {"k[0]": [2, 3, 4], "k[1]": [0, 1, 3, 4]}


def test_a_hole_is_not_worth_a_bit_for_each_value_of_a_number(run_only):
    assert len(domains(run_only("var n: int(0, 99)\nrequire n != 50", exclude_values))["n"]) == 100


def test_link_marks(run_only):
    source = "var k: choice(3)[3]\nrequire all_different(k)\nrequire k[0] == 1 and k[1] < 2"
    assert domains(run_only(source, tighten_bounds))["k[2]"] == [0, 1, 2]
    assert domains(run_only(source, tighten_bounds, link_marks)) == {"k[0]": [1], "k[1]": [0], "k[2]": [2]}


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [("n % 7 == 3", [3, 10, 17]), ("n * n < 10", [0, 1, 2, 3]), ("n == 2 or n == 3 or n == 19", [2, 3, 19])],
)
def test_filter_values(run_only, condition, wanted):
    program = run_only(f"var n: int(0, 20)\nrequire {condition}", filter_values, link_marks)
    assert domains(program) == {"n": wanted} and program.requirements[0].holds.is_constant


def test_open_extremes(run_only):
    source = "var x: int(-9999, 9999)[2]\nrequire sum(abs(x - 5)) <= 3"
    assert ends(run_only(source, tighten_bounds, open_extremes)) == {"x[0]": (2, 8), "x[1]": (2, 8)}


def test_bound_atoms(run_only):
    source = "var x: int(0, 99)[3]\nrequire x[:2] <= 4\nrequire x[2] <= x[0] * x[1]"
    assert ends(run_only(source, tighten_bounds))["x[2]"] == (0, 99)
    assert ends(run_only(source, tighten_bounds, bound_atoms))["x[2]"] == (0, 16)


def test_drop_met_rows(run_only):
    program = run_only("var x: int(0, 99)[2]\nrequire x <= 7\nrequire sum(x) <= 9", tighten_bounds, drop_met_rows)
    assert [each.holds.is_constant for each in program.requirements] == [True, False]


@pytest.mark.parametrize(
    ("source", "left"),
    [
        ("var x: bit[3]\nvar y: int(0, 9)\nrequire y == [1, 2, 4] @ x", ["x[0]", "x[1]", "x[2]"]),
        ("var x: bit[3]\nvar y: int(0, 5)\nrequire y == [1, 2, 4] @ x", ["x[0]", "x[1]", "x[2]", "y"]),
        ("var x: int(0, 5)[9]\nrequire x[1:] == x[:-1]", 1),
        ("var x: int(0, 5)[2]\nvar y: int(0, 5)\nrequire y == max(x)", ["x[0]", "x[1]"]),
        ("var x: int(0, 5)[2]\nrequire x[0] == max(x)", ["x[0]", "x[1]"]),
        ("var x: bit[2]\nvar c: int(-1, 1)\nrequire c == 4 * x[0] * x[1] - 2 * sum(x) + 1", ["x[0]", "x[1]"]),
    ],
)
def test_substitute_defined(run_only, source, left):
    names = list(domains(run_only(source, substitute_defined)))
    assert left in (names, len(names))


def test_recognise_one_hot(run_only):
    program = run_only("var x: bit[4, 4]\nrequire sum(x, 0) == 1\nrequire sum(x, 1) == 1", recognise_one_hot)
    assert [(each.kind, each.shape, each.count) for each in program.variables] == [("choice", (4,), 4)]
    assert [each.holds.is_constant for each in program.requirements] == [False, True]
