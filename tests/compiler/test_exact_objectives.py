"""An objective keeps its last digit, or the program is refused with a remedy that works."""

from dataclasses import replace

import dimod
import numpy as np
import pytest

import isingc as ic

OPTIONS = [{}, {"goal": "sampling"}, {"tables": False}]
TIMESTAMPS = "var t: int(1700000000, 1700000015)\nmaximize t * (3400000014 - t)"


def ground_states(compiled):
    """By float64 energies, as any sampler sees them."""
    lowest = dimod.ExactSolver().sample(compiled.bqm).lowest(rtol=0, atol=0)
    return {str(solution.to_dict()["values"]) for solution in compiled.decode(lowest)}


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(
    "objective",
    [
        "1e15 * (sum(x) - 2)**2 + [0.04, 0.03, 0.02, 0.01] @ x",
        "1e13 * (sum(x) - 2)**2 + [0.04, 0.03, 0.02, 0.01] @ x",
        "1e15 * (sum(x) - 2)**2 + sqrt([4, 3, 2, 1]) / 100 @ x",
        "1e15 * abs(sum(x) - 2) + sqrt([4, 3, 2, 1]) / 100 @ x",
        "(sum(x) - 2)**2 + [4e-17, 3e-17, 2e-17, 1e-17] @ x",
        "2**62 * (sum(x) - 2)**2 + [4, 3, 2, 1] @ x",
        "2**62 * x[0] * x[1] * x[2] - 2**62 * x[3] + 2 * x[0]",
        "[-2**62, 2, -2, 2] @ x",
        "[-1e16, 0.5, -0.25, 0.1] @ x",
        "[-1e17, sqrt(2), -sqrt(3), 1] @ x",
        "2**62 + sum(x)",
        "1e17 + sqrt([4, 3, 2, 1]) @ x",
        "2**62 * x[0] + 2",
        "[2**62 + 1, 2**62, 2**62 + 2, 2**62 + 3][2 * x[0] + x[1]]",
    ],
)
def test_small_terms_are_never_lost_beside_large_ones(objective, options):
    with pytest.raises(ic.PrecisionError, match=":2:"):
        ic.parse(f"var x: bit[4]\nminimize {objective}").compile(**options)


@pytest.mark.parametrize("prices", [[-1e18, 2.0, -2.0], [-(2**62), 2, -2]])
def test_data_from_python_is_held_to_the_same(prices):
    model = ic.Model()
    model.minimize(np.array(prices) @ model.bit("x", 3))
    with pytest.raises(ic.PrecisionError):
        model.compile()


@pytest.mark.parametrize("options", OPTIONS)
def test_a_large_constant_is_refused_and_the_remedy_gives_the_optimum(options):
    with pytest.raises(ic.PrecisionError, match="subtract its constant part, 2890000023800000000,"):
        ic.parse(TIMESTAMPS).compile(**options)
    compiled = ic.parse(f"{TIMESTAMPS} - 2890000023800000000").compile(**options)
    assert ground_states(compiled) == {"{'t': 1700000007}"} and compiled.verify().is_proof


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("large", "small"), [("1e9", "0.01"), ("1e13", "1"), ("2**80", "2**40"), ("1e6", "sqrt(2)")])
def test_what_float64_can_hold_has_its_one_ground_state(large, small, options):
    source = f"var x: bit[4]\nminimize {large} * (sum(x) - 2)**2 + {small} * [4, 3, 2, 1] @ x"
    assert ground_states(ic.parse(source).compile(**options)) == {"{'x': [0, 0, 1, 1]}"}


def test_weights_never_round_a_whole_objective():
    source = "var x: bit[3]\nrequire [3, 5, 7] @ x != 8\nrequire any(x)\nminimize [-2**50, -2**50 - 1, 2**51 + 1] @ x"
    with pytest.raises(ic.PrecisionError, match=":4:"):
        ic.parse(source).compile(tables=False)


def test_verify_holds_a_large_objective_to_its_last_digit():
    def compiled(tilt):
        return ic.parse(f"var x: bit[2]\nminimize [-2**40, 1, {tilt}] @ [1, x[0], x[1]] / 3").compile()

    wrong = replace(compiled(0), program=compiled(1).program)
    assert "is feasible and optimal" in str(compiled(1).verify()) and wrong.verify().counterexample


def test_verify_states_its_tolerance_for_an_objective_in_floats():
    verdict = ic.parse("var x: bit[4]\nminimize sqrt([2, 3, 5, 7]) @ (x - roll(x, 1) * x)").compile().verify()
    assert verdict.is_proof and "of the optimum" in str(verdict) and "optimal" not in str(verdict)


@pytest.mark.parametrize("large", ["1e12", "1e12 * sqrt(2)"])
def test_a_large_term_that_centring_removes_leaves_the_small_ones(large):
    rules = "var x: bit[3, 3]\nrequire sum(x, axis=0) == 1\nrequire sum(x, axis=1) == 1\n"
    objective = f"minimize sum(({large} + [[1.25, 7.5, 3], [2, 9.75, 8], [6.5, 4, 5]]) * x)"
    compiled = ic.parse(rules + objective).compile(presolve=False)
    assert ground_states(compiled) == {"{'x': [[0, 0, 1], [1, 0, 0], [0, 1, 0]]}"} and compiled.verify().ok


def test_the_rounding_dust_of_a_table_is_no_reason_to_refuse():
    model = ic.parse("var k: int(-1000, 1000)\nmaximize where(k > 0, log(k), 0) - k / 20")
    compiled = model.compile()
    for k in (-1000, 0, 20, 1000):
        assert compiled.bqm.energy(compiled.encode({"k": k})) == pytest.approx(
            -model.evaluate({"k": k}).objective, abs=1e-9
        )


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        ("prefer sum(x) == 2 else 1e16\nminimize [4, 3, 2, 1] @ x", {}),
        ("prefer sum(x) == 2 else 1e16\nmaximize [4, 3, 2, 1] @ x", {}),
        ("prefer sum(x) == 2 else 1e15\nminimize sqrt([2, 3, 5, 7]) @ x", {}),
        ("fees = 1e15 * x[:2]\nminimize sum(fees) + [0.01, 0.02, 0.03, 0.5] @ x", {}),
        ("prefer x[0] != x[1] else 100000\nminimize [4, 3, 2, 1] @ x", {"bits": 8}),
    ],
)
def test_the_line_with_the_huge_term_is_blamed(lines, options):
    with pytest.raises(ic.PrecisionError) as refusal:
        ic.parse("var x: bit[4]\n" + lines).compile(**options)
    assert refusal.value.loc.line == 2
