"""Each weight rule is sound by itself, and is needed for the weights that it promises."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from promises import check_against, check_promises
from random_array_programs import random_array_program

import isingc as ic
from isingc.penalties import feasible, weight_rules
from isingc.penalties.weight_rules import Rule
from isingc.verify.landscape import Landscape

# On small programs the global rule is the tightest, and would hide the faults of the others. This one never is.
WHOLE_SPAN = Rule("span", lambda model: np.full(model.starts[-1], 8 * model.objective.span))
MENDING = tuple(rule for rule in weight_rules.RULES if not rule.is_costly)
POINTS = np.random.default_rng(0).random((12, 2))
DISTANCES = (1000 * np.linalg.norm(POINTS[:, None] - POINTS, axis=2)).astype(int)
TOURS = {
    "choices": "var c: choice(12)[12]\nrequire all_different(c)\nminimize sum(D[c, roll(c, 1)])",
    "bits": "var x: bit[12, 12]\nrequire sum(x, axis=0) == 1\nrequire sum(x, axis=1) == 1\n"
    "minimize sum((x @ D) * roll(x, -1, 0))",
}
RING = "var x: bit[200]\nrequire sum(x) == 100\nminimize sum(x != roll(x, 1))"


def tour(spelling, distances=DISTANCES, extra=""):
    return ic.parse(f"const D = 0\n{extra}\n{TOURS[spelling]}", {"D": distances}).compile()


@pytest.fixture(scope="module")
def small_models():
    """With their truth tables. Presolve and tables are mostly off, since they would leave the rules little to do."""
    found = []
    for seed in range(150):
        program = random_array_program(np.random.default_rng(seed))
        options = {"tables": False, "presolve": seed % 4 == 1} if seed % 4 else {"goal": "sampling"}
        with suppress(ic.InfeasibleError, ic.PrecisionError):
            compiled = ic.parse(program.source).compile(**options)
            if program.objective and compiled.bqm.num_variables <= 20 and (table := program.truth_table()):
                found.append((compiled, table))
    return found


def check_weights_by(rules, compiled, table):
    """With the least weights that these rules allow. Returns whether they applied."""
    model = compiled.lowering.unweighted
    bounds = np.min([rule.bound(model) for rule in rules], axis=0) if model.gadgets and model.objective.span else []
    if not np.isfinite(bounds).any():
        return False
    lowering = replace(compiled.lowering, weights=np.minimum(bounds, WHOLE_SPAN.bound(model)) + 1 / 16)
    check_promises(replace(compiled, bqm=lowering.bqm(), lowering=lowering), table)
    return True


def test_the_mending_rules_are_sound_together(small_models):
    assert sum(check_weights_by(MENDING, *each) for each in small_models) >= 30


@pytest.mark.parametrize("rule", weight_rules.RULES, ids=lambda rule: rule.name)
def test_each_rule_is_sound_alone_and_a_quarter_of_it_is_not(rule, small_models):
    assert sum(check_weights_by([rule], *each) for each in small_models) >= 3
    with pytest.raises(AssertionError, match=r"below the optimum|ground state is wrong"):
        [check_weights_by([Rule("low", lambda model: rule.bound(model) / 4)], *each) for each in small_models]


@pytest.mark.parametrize(
    ("name", "source", "options"),
    [
        ("permutation", f"const D = {DISTANCES.tolist()}\n{TOURS['bits']}", {}),
        (
            "packing",
            "var x: bit[60]\nrequire reshape(range(120) % 7, [2, 60]) @ x <= 50\nmaximize (range(60) % 9) @ x",
            {},
        ),
        ("cardinality", RING, {}),
        ("encoding", "var k: choice(5)[40]\nminimize sum((k - roll(k, 1)) ** 2)", {"encodings": {"k": "domain-wall"}}),
        (
            "local",
            "var x: bit[60]\nminimize sum(x * roll(x, 1) * roll(x, 2) * (range(60) % 5 - 2)) + x @ roll(x, 7)",
            {},
        ),
        ("global", "var x: bit[9]\nrequire (range(9) + 3) @ x == 30\nminimize sum(x * roll(x, 1))", {"tables": False}),
        (
            "path",
            "var x: bit[20]\nmaximize sum(x * roll(x, 1) * roll(x, 2) * (range(20) % 5 - 2))",
            {"goal": "sampling"},
        ),
    ],
)
def test_each_rule_lowers_some_weights(name, source, options, monkeypatch):
    model = ic.parse(source)
    weights = model.compile(**options).lowering.weights
    monkeypatch.setattr(weight_rules, "RULES", (*(r for r in weight_rules.RULES if r.name != name), WHOLE_SPAN))
    assert weights.sum() < model.compile(**options).lowering.weights.sum()


@pytest.mark.parametrize("goal", ["qubits", "sampling"])
def test_a_ring_is_bisected_with_a_weight_of_3(goal):
    assert ic.parse(RING).compile(goal).report.weight_range == (3, 3)


@pytest.mark.parametrize("spelling", TOURS)
def test_a_tour_keeps_its_weight_beside_an_unused_bit_and_under_a_shift(spelling):
    plain = tour(spelling).scales.heaviest
    assert plain < 0.9 * DISTANCES.max()  # which is the weight without centring
    assert tour(spelling, extra="var unused: bit").scales.heaviest == plain
    assert tour(spelling, DISTANCES - 100).scales.heaviest == tour(spelling, DISTANCES + 10**6).scales.heaviest == plain
    assert tour(spelling, DISTANCES + 5000 * np.arange(12)).scales.heaviest == plain


@pytest.mark.parametrize("count", [8, 10])
def test_a_small_tour_takes_the_encoding_with_the_permutation_rule(count):
    distances = DISTANCES[:count, :count]
    compiled = ic.parse("const D = 0\n" + TOURS["choices"].replace("12", str(count)), {"D": distances}).compile()
    assert compiled.report.encodings == {"c": "one-hot"} and compiled.scales.heaviest < distances.max()


def test_each_connected_part_has_its_own_bound():
    rows = "".join(f"require {name}: [3, 5, 7, 11, 13, 17] @ {name}_bits == 28\n" for name in ("small", "large"))
    objective = "minimize -sum(small_bits * roll(small_bits, 1)) - 1000 * sum(large_bits * roll(large_bits, 1))"
    lowering = (
        ic.parse(f"var small_bits: bit[6]\nvar large_bits: bit[6]\n{rows}{objective}").compile(tables=False).lowering
    )
    small, large = (
        lowering.weight_bounds[lowering.unweighted.items_by_name[name]].max() for name in ("small", "large")
    )
    assert small <= 6 and large >= 1000


def test_a_cardinality_row_takes_the_common_part_out_of_the_prices():
    prices, model = 1000 + np.arange(12) ** 2 % 7, ic.Model()
    x = model.bit("x", 12)
    model.require(x.sum() == 5)
    model.minimize(prices @ x + x @ ic.roll(x, 1))
    compiled = check_against(model, lambda x: (prices @ x + x @ np.roll(x, 1), {}) if x.sum() == 5 else None)
    assert compiled.scales.heaviest <= 3


@pytest.mark.parametrize("relation", ["==", "<="])
@pytest.mark.parametrize("seed", range(3))
def test_the_partial_sums_of_a_row_share_its_bound(relation, seed, monkeypatch):
    monkeypatch.setattr(weight_rules, "RULES", (*MENDING, WHOLE_SPAN))
    values = np.random.default_rng(seed).integers(1, 20, 64) * {"==": 1, "<=": -1}[relation]
    source = f"var x: bit[64]\nrequire sum(x) {relation} 3\nminimize {values.tolist()} @ x"
    compiled = ic.parse(source).compile(tables=False)
    assert "sum" in compiled.report.gadgets and compiled.scales.heaviest <= 20
    ground = compiled.decode_bits(Landscape.of(compiled.bqm).decomposed(0).bits[:, :500])
    assert {(each.feasible, each.objective, len(each.broken)) for each in ground} == {
        (True, np.sort(values)[:3].sum(), 0)
    }


def test_a_feasible_assignment_is_sought_once(monkeypatch):
    calls, search = [], feasible.glance
    monkeypatch.setattr(feasible, "glance", lambda program: calls.append(program) or search(program))
    source = "var x: bit[9]\nrequire pick: (range(9) + 3) @ x == 30\nminimize 1e9 * sqrt(range(9)) @ (x * roll(x, 1))"
    ic.parse(source).compile(weights={"pick": 1e10}).verify(method="gadget by gadget")
    assert len(calls) == 1


@pytest.mark.parametrize(
    "source",
    [
        "var x: bit[60]\nrequire rule: sum(x) == 30\nminimize sum(x != roll(x, 1))",
        "var x: bit[30]\nrequire rule: x + roll(x, 1) <= 1\nmaximize (range(30) % 7 + 1) @ x",
    ],
)
def test_an_output_raises_no_weight(source):
    plain, shown = (ic.parse(source + more).compile() for more in ("", "\noutput y = sum(x[:9]) >= 4"))
    assert shown.scales.heaviest == plain.scales.heaviest
