"""The Lagrangian rule is sound, needs both of its terms, and lets knapsacks fit narrow integers."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from compiler.test_bias_widths import fits
from promises import MOST_ENUMERATED, check_promises, cube
from scipy.optimize import LinearConstraint, milp

import isingc as ic
from isingc.compiled import compile_program
from isingc.context import Options
from isingc.penalties.weight_rules import lagrangian
from isingc.penalties.weight_rules.lagrangian import bound_by_lagrangian

RELATIONS = {"<=": np.less_equal, ">=": np.greater_equal, "==": np.equal}


def random_rows(rng):
    """The source and the truth table of a few wide rows, under an objective that may be quadratic."""
    count = int(rng.integers(4, 7))
    states, source = cube(count), f"var x: bit[{count}]\n"
    holds, planted = np.ones(len(states), bool), states[rng.integers(len(states))]
    for _ in range(rng.choice([1, 1, 2])):
        row = rng.integers(1, 30, count) * rng.choice([1, 1, 1, -1], count)
        relation = rng.choice(["<=", "<=", ">=", "=="])
        end = row @ planted + rng.integers(6) * {"<=": 1, ">=": -1, "==": 0}[relation]
        source += f"require {row.tolist()} @ x {relation} {end}\n"
        holds &= RELATIONS[relation](states @ row, end)
    costs = row * (1 if relation == ">=" else -1) * rng.integers(4) + rng.integers(-9, 10, count)
    pairs = rng.integers(-9, 10, count) * (rng.random() < 0.3)
    source += f"minimize {costs.tolist()} @ x + {pairs.tolist()} @ (x * roll(x, 1))"
    return source, [({"x": x}, float(costs @ x + pairs @ (x * np.roll(x, 1)))) for x in states[holds]]


def list_small_models(seeds):
    for seed in seeds:
        source, table = random_rows(np.random.default_rng(seed))
        limit = [7, 15, 31, 3, None][seed % 5]
        options = Options(tables=False, presolve=False, bias_bits=40, max_coefficient=limit)
        with suppress(ic.PrecisionError):
            compiled = compile_program(ic.parse(source).program, options, {}, ())
            model = compiled.lowering.unweighted
            if compiled.bqm.num_variables <= MOST_ENUMERATED and np.isfinite(bound_by_lagrangian(model)).any():
                yield compiled, table


@pytest.fixture(scope="module")
def small_models():
    return list(list_small_models(range(80)))


def check_bounds(models, change=lambda bounds: bounds):
    """Lists every state, with weights that only just pass the bounds."""
    for compiled, table in models:
        bounds = change(bound_by_lagrangian(compiled.lowering.unweighted))
        lowering = replace(compiled.lowering, weights=(np.floor(bounds * 64) + 2) / 64)
        assert check_promises(replace(compiled, bqm=lowering.bqm(), lowering=lowering), table)


def test_the_rule_is_sound(small_models):
    assert sum("carry" in compiled.report.gadgets for compiled, _ in small_models) >= 20
    check_bounds(small_models)


@pytest.mark.parametrize(
    "change",
    [lambda bounds: 0.9 * bounds, lambda bounds: bounds - bounds.min(), lambda bounds: 0 * bounds + bounds.min()],
    ids=["a tenth less", "no gap", "no grading"],
)
def test_lower_bounds_are_not(change, small_models):
    with pytest.raises(AssertionError, match=r"below the optimum|ground state is wrong"):
        check_bounds(small_models, change)


def test_the_rule_is_sound_at_any_prices(small_models, monkeypatch):
    rng, find_prices = np.random.default_rng(0), lagrangian._find_prices
    monkeypatch.setattr(
        lagrangian,
        "_find_prices",
        lambda slopes, ranges: find_prices(slopes, ranges) + rng.normal(size=len(ranges.items)),
    )
    check_bounds(small_models[::2])


@pytest.mark.parametrize("seed", range(2))
def test_a_knapsack_of_30_items_and_3_rows_fits_16_bits(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 1001, (3, 30))
    values, room = (sizes.mean(0) + 500 * rng.random(30)).astype(int), sizes.sum(1) // 2
    source = f"var x: bit[30]\nrequire {sizes.tolist()} @ x <= {room.tolist()}\nmaximize {values.tolist()} @ x"
    compiled = ic.parse(source).compile(bits=16)
    assert fits(compiled, 16) and compiled.lowering.is_proved and set(compiled.lowering.rules) == {"Lagrangian"}
    best = milp(-values, constraints=LinearConstraint(sizes, ub=room), integrality=1, bounds=(0, 1)).x.round()
    assert compiled.bqm.energy(compiled.encode({"x": best.astype(int)})) == -values @ best


def test_verify_accepts_these_weights_only_all_together():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 1001, 20)
    values = sizes + rng.integers(500, size=20)
    model = ic.parse(f"var x: bit[20]\nrequire room: {sizes.tolist()} @ x <= 5000\nmaximize {values.tolist()} @ x")
    compiled = model.compile(bits=16)
    assert set(compiled.lowering.rules) == {"Lagrangian"}
    assert "not above their bounds" not in str(compiled.verify(method="gadget by gadget"))
    weights = compiled.lowering.weights.copy()
    weights[0] -= 2
    lowering = replace(compiled.lowering, weights=weights)
    weakened = replace(compiled, bqm=lowering.bqm(), lowering=lowering)
    assert "not above their bounds" in str(weakened.verify(method="gadget by gadget"))
