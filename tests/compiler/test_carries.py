"""Wide numbers: no row that is squared passes the limit, and the meaning stays exact."""

import operator
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from circuits import check_every_pass, rules_of
from promises import check_against

import isingc as ic
from isingc import pipeline
from isingc.context import Context
from isingc.ir.interpreter import run
from isingc.passes.drop_dead_gates import drop_dead_gates

USES = {
    "at most": lambda m, s, t, at: m.require(s <= at),
    "at least": lambda m, s, t, at: m.require(s >= at),
    "between": lambda m, s, t, at: m.require((at - abs(at) // 2 <= s) & (s <= at + 5)),
    "equal": lambda m, s, t, at: m.require(s == at),
    "unequal": lambda m, s, t, at: m.require(s != at),
    "threshold": lambda m, s, t, at: m.output("y", [s >= at, t < s]),
    "one-sided": lambda m, s, t, at: m.require((s >= at) | (t >= at)),
    "staircase": lambda m, s, t, at: m.output("y", (s == at) + 2 * (s > at // 2)),
    "rectifier": lambda m, s, t, at: m.output("y", [ic.relu(s - at), abs(t)]),
    "quotient": lambda m, s, t, at: m.output("y", [s // (abs(at) // 9 + 3), t % 7, s // 16]),
    "maximum": lambda m, s, t, at: m.output("y", [ic.max([s, t, at]), ic.min([s, t, -s, at, 0])]),
    "argmax": lambda m, s, t, at: m.output("y", ic.argmax([t, s, at, s])),
    "product": lambda m, s, t, at: m.output("y", ic.relu(s - at) * t > at),
}


def wide_model(use, digits, seed):
    """With too many assignments for a table; and some of them, the first of which puts the sum exactly on its bound."""
    rng, model = np.random.default_rng(seed), ic.Model()
    x = ic.concat([model.bit("x", 14), model.int("n", -2, 9, 1), model.choice("k", 3, 1)])
    w, v = ([int.from_bytes(rng.bytes(16)) % 2**digits - 2 ** (digits - 1) for _ in range(16)] for _ in range(2))
    levels = model.program.random_levels(rng, 60)
    levels[:, 1:17] = np.where(np.eye(16, dtype=bool), levels[:, 1:17], levels[:, :1])
    at = sum(a * b for a, b in zip(w, (levels[:, 0] - 2 * (np.arange(16) == 14)).tolist(), strict=True))
    USES[use](model, ic.const(np.array(w, object)) @ x, ic.const(np.array(v, object)) @ x, at)
    return model, levels


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(("digits", "limit"), [(5, 3), (20, 100), (70, None)])
def test_every_use_of_a_wide_sum_keeps_its_meaning(use, digits, limit, seed=1):
    model, levels = wide_model(use, digits, seed)
    unweighted = check_every_pass(model, levels, max_coefficient=limit, tables=False, encodings={"k": "one-hot"})
    assert unweighted.circuit.context.log.count("carries")
    rows = unweighted.penalty.left
    assert max(np.abs(rows.coef.floats()).max(), np.abs(rows.const.floats()).max()) <= (limit or 2**40)


@pytest.mark.parametrize("relation", ["<=", "==", "!="])
def test_ground_states_with_carries_are_the_optima(relation, monkeypatch):
    """A low limit is forced on the pipeline, so that a model with carries is small enough to enumerate."""
    weights, values, model = np.array([37, 52, 19, 44, 15]), np.array([3, 6, 1, 4, -1]), ic.Model()
    x = model.bit("x", 5)
    holds = {"<=": operator.le, "==": operator.eq, "!=": operator.ne}[relation]
    bound = 152 if relation == "!=" else 71
    model.require(holds(weights @ x, bound))
    model.maximize(values @ x)
    limit = 63 if relation == "!=" else 31
    monkeypatch.setattr(pipeline, "Context", lambda options, log: Context(replace(options, max_coefficient=limit), log))
    compiled = check_against(model, lambda x: (-values @ x, {}) if holds(weights @ x, bound) else None, tables=False)
    assert rules_of(compiled)["carries"]


PRICES_IN_CENTS = """
const cost = [548.36, 154.29, 843.7, 631.44, 750.21, 812.28, 545.82, 84.19, 654.76, 533.67, 752.06, 502.34, 741.26,
    897.46, 347.97, 195.37, 382.92, 690.09, 423.34, 550.12]
const value = [298.35, 1465.94, 596.16, 421.7, 1732.75, 1150.61, 994.77, 1802.71, 217.72, 1407.5, 689.57, 392.05,
    1365.86, 757.5, 693.3, 1890.17, 438.63, 1048.74, 96.83, 368.57]
var x: bit[20]
require cost @ x <= 4000
maximize value @ x
"""

DIET = """
const N = [[82.9, 179.2, 209.5, 50.1, 183.6, 312.2, 282.3, 147.6, 198.5],
    [24.0, 7.9, 4.2, 29.1, 26.2, 26.2, 14.3, 1.1, 22.3], [237.0, 289.5, 10.7, 243.8, 101.0, 200.0, 270.2, 75.5, 298.0]]
const p = [0.34, 0.64, 2.03, 2.93, 3.72, 3.42, 3.89, 1.88, 1.74]
var k: int(0, 10)[9]
require N @ k >= [2000, 55, 800]
minimize p @ k
"""


@pytest.mark.parametrize(
    ("source", "best", "energy"),
    [
        (PRICES_IN_CENTS, {"x": [0, 1, 0, 0, 1, 1, 0, 1, 0, 1, 0, 0, 1, 0, 0, 1, 0, 1, 0, 0]}, -11864.28),
        (DIET, {"k": [3, 10, 0, 0, 0, 0, 0, 0, 0]}, 7.42),
    ],
    ids=["prices in cents", "diet"],
)
def test_prices_with_decimals_compile_and_are_proved(source, best, energy):
    compiled = ic.parse(source).compile()
    assert compiled.bqm.energy(compiled.encode(best)) == pytest.approx(energy, abs=1e-3)
    assert compiled.report.is_proved and compiled.verify().ok


def test_a_knapsack_of_raw_floats_is_exact_at_its_capacity():
    weights = np.random.default_rng(0).random(30)
    capacity = sum(Fraction(str(weight)) for weight in weights[:12])
    for slack, is_feasible in ((0, True), (-Fraction(1, 10**18), False)):
        model = ic.Model()
        model.require(weights @ model.bit("x", 30) <= capacity + slack)
        compiled = model.compile()
        assert (compiled.bqm.energy(compiled.encode({"x": np.arange(30) < 12})) == 0) == is_feasible


def inventory(days):
    demand = np.random.default_rng(0).integers(0, 12, 365)[:days].tolist()
    return ic.parse(f"""
        const demand = {demand}
        var order: int(0, 20)[{days}]
        stock = 0
        cost = 0
        for t in range({days}) {{
            stock = stock + order[t] - demand[t]
            require 0 <= stock <= 30
            cost += 2 * stock + 15 * (order[t] > 0)
        }}
        minimize cost""")


def test_couplers_of_a_running_sum_grow_linearly():
    short, long = (inventory(days).compile().bqm.num_interactions for days in (70, 140))
    assert long < 2.1 * short and long < 110 * 140


@pytest.mark.parametrize(
    "use",
    [
        "require -2 <= s <= 3",
        "require s >= -2\nminimize max(s)",
        "require s[::2] != 1\noutput y = s > 0",
        "require s <= 3\nminimize sum(s * s) + sum(relu(-s))",
        "require cumsum(steps[::-1]) <= 4 and cumsum(steps * (range(24) % 3 + 1)) >= -9",
    ],
)
@pytest.mark.parametrize("steps", ["q - 1", "(q > 1) - b / 2"])
def test_chained_sums_keep_their_meaning(use, steps):
    model = ic.parse(f"var q: int(0, 2)[24]\nvar b: bit[24]\nsteps = {steps}\ns = cumsum(steps)\n{use}")
    levels = model.program.random_levels(np.random.default_rng(0), 400)
    assert 0 < run(model.program, levels).feasible.sum() < 400
    assert check_every_pass(model, levels).circuit.context.log.count("running sums") > 10


def test_sums_that_only_the_objective_reads_stay_free_of_penalties():
    assert not ic.parse("var q: int(0, 7)[30]\ns = cumsum(q - 3)\nminimize sum(s * s)").compile().report.ancillas


def test_a_weighted_requirement_keeps_its_own_penalty():
    model = ic.parse("var q: int(0, 3)[30]\nrequire stock: 0 <= cumsum(q - 1) <= 3")
    assert "running sums" in rules_of(model.compile())
    weighted = ic.parse("var q: int(0, 3)[120]\nrequire stock: cumsum(q - 1) <= 3").compile(weights={"stock": 5})
    assert "running sums" in rules_of(weighted)
    assert weighted.bqm.energy(weighted.encode({"q": [1] * 50 + [3, 3, 0] + [1] * 67})) == 5


def test_a_staircase_with_more_steps_than_the_limit_is_carried_once():
    source = "var x: bit[14]\noutput y = sigmoid((range(14) @ x - 45) / 9, levels=6)\nmaximize all(x[:5]) * x[6]"
    assert check_every_pass(ic.parse(source), max_coefficient=3).circuit.context.log.count("carries")


def test_terms_too_small_to_carry_stay_upstream_of_their_constraint():
    model = ic.parse("var x: bit[14]\nrequire 64 * sum(x[2:]) + x[0] * x[1] >= 128")
    circuit = check_every_pass(model, max_coefficient=31, tables=False).circuit
    assert len(drop_dead_gates(circuit).gates) == len(circuit.gates)


@pytest.mark.parametrize("limit", [3, 15, 63])
def test_chained_sums_keep_their_meaning_with_carries(limit):
    model = ic.parse("var q: int(0, 7)[14]\ns = cumsum(q - 3)\nrequire s >= -2\nrequire s[:9] <= 9\nminimize max(s)")
    levels = model.program.random_levels(np.random.default_rng(0), 400)
    circuit = check_every_pass(model, levels, max_coefficient=limit).circuit
    assert circuit.context.log.count("running sums") and circuit.context.log.count("carries")


def test_a_minimax_fit_to_data_with_decimals_compiles():
    rng, model = np.random.default_rng(1), ic.Model()
    a, b = rng.uniform(-3, 3, (20, 6)).round(4), rng.uniform(-9, 9, 20).round(4)
    model.minimize(abs(a @ model.int("x", -5, 5, 6) - b).max())
    compiled = model.compile()
    for x in rng.integers(-5, 6, (3, 6)):
        assert compiled.bqm.energy(compiled.encode({"x": x})) == pytest.approx(abs(a @ x - b).max(), abs=1e-4)
