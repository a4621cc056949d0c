"""Each optimisation of the lowering: the circuit that it gives, which differs without it."""

from fractions import Fraction

import numpy as np
import pytest
from circuits import after_pass, check_every_pass, check_meaning, rules_of
from promises import check_against, gadgets_of

import isingc as ic
from isingc.passes.drop_dead_gates import drop_dead_gates

SEARCHING = 400_000


def lowered(source, **options):
    return after_pass(drop_dead_gates, source, **options)


def largest_coupler(compiled):
    return max(map(abs, compiled.bqm.quadratic.values()))


def test_a_comparison_that_is_a_sum_of_existing_bits_gets_no_gate():
    source = "var x: bit[3]\nc = sum(x) >= 2\noutput c = c\noutput odd = x[0] + x[1] + x[2] - 2 * c >= 1"
    assert lowered(source, search_work=SEARCHING)[1:] == ["output c = %0", "output odd = x[0] + x[1] + x[2] - 2 %0"]


def test_a_comparison_that_equals_an_existing_bit_gets_no_gate():
    assert lowered("var x: bit[3]\noutput y = [1, 1, 5] @ x >= 4") == ["output y = x[2]"]


def test_a_comparison_that_its_bounds_decide_gets_no_gate():
    source = "var x: bit[20]\nrequire sum(x) <= 2\noutput y = (range(20) % 3 + 1) @ x > 6"
    assert lowered(source, tables=False)[1:] == ["output y = 0"]


def test_equal_and_opposite_comparisons_share_a_bit():
    source = "var x: bit[3]\ns = [3, 5, 7] @ x\noutput y = [s >= 8, s < 8]\noutput z = 2 * s > 15"
    assert lowered(source, tables=False)[1:] == ["output y[0] = %0", "output y[1] = -%0 + 1", "output z = %0"]


def test_a_sum_with_one_odd_coefficient_is_halved():
    assert lowered("var n: int(0, 15)\noutput y = n > 5", tables=False)[0] == "%0 = (n.1 + 2 n.2 + 4 n.3 >= 3)"


def test_products_share_their_conjunctions():
    source = "var x: bit[2]\noutput y = x[0] * x[1]\noutput z = (x[1] + 1) * x[0]"
    assert lowered(source) == ["%0 = and(x[0], x[1])", "output y = %0", "output z = x[0] + %0"]


def test_a_product_that_only_the_objective_reads_gets_no_gate():
    assert lowered("var x: bit[3]\nminimize (x[0] + x[1]) * x[2]") == ["minimize (x[0] + x[1]) (x[2])"]


def test_a_long_factor_becomes_a_number_first():
    lines = lowered("var x: bit[30]\nvar y: bit[30]\noutput p = sum(x) * sum(y)")
    assert sum("digits" in line for line in lines) == 2 and sum("and(" in line for line in lines) == 5 * 5


def test_a_product_that_many_sums_read_becomes_a_number():
    source = "var a: int(0, 7)[1]\nvar b: int(0, 7)[1]\noutput y = reshape(range(16) + 1, [16, 1]) @ (a * b) > 40"
    lines = lowered(source, tables=False)
    assert sum("digits" in line for line in lines) == 1


def test_terms_that_the_divisor_divides_pass_through_a_quotient():
    assert lowered("var n: int(0, 63)\noutput y = n // 8") == ["output y = n.3 + 2 n.4 + 4 n.5"]


def test_a_rectifier_that_is_seldom_negative_is_its_input_plus_a_threshold():
    lines = lowered("var x: bit[12]\noutput y = relu(sum(x) - 1)", tables=False)
    assert len(lines) == 2 and lines[1].endswith("x[11] - %0")


def test_a_maximum_of_single_bits_is_a_thermometer():
    assert lowered("var f: bit[6]\nminimize max([5, 9, 5, 20, 9, 5] * f)") == [
        "%0 = (f[3] >= 1)",
        "%1 = (f[1] + f[4] + %0 >= 1)",
        "%2 = (f[0] + f[2] + f[5] + %1 >= 1)",
        "minimize 11 %0 + 4 %1 + 5 %2",
    ]


@pytest.mark.parametrize("encoding", ["one-hot", "domain-wall"])
@pytest.mark.parametrize("sign", [1, -1])
def test_thermometers_over_categories(encoding, sign):
    costs, model = np.random.default_rng(0).choice([-40, 3, 50, 90], (2, 4, 3)), ic.Model()
    k = model.choice("k", 3, 4)
    largest = ic.max(ic.sum(costs * ic.onehot(k, 3), axis=-1), axis=1)
    model.minimize(sign * largest.sum())
    model.output("least", ic.min(ic.sum(costs[0] * ic.onehot(k, 3), axis=-1)))
    unweighted = check_every_pass(model, encodings={"k": encoding})
    assert unweighted.circuit.context.log.count("unary maximum") >= 2


def test_the_largest_change_takes_a_bit_for_each_value():
    source = "const d = range(784) * 37 % 255 + 1\nvar f: bit[784]\nrequire sum(f) >= 5\nminimize max(d * f)"
    assert ic.parse(source).compile().bqm.num_variables <= 784 + 255 + 9


@pytest.mark.parametrize("rows", [64, 65, 1000])
@pytest.mark.parametrize("statement", ["output y =", "require"])
def test_one_row_more_is_no_cliff(rows, statement):
    source = f"var x: bit[{rows}, 5]\n{statement} x @ [1001, 1002, 1003, 1004, 1005] >= 2500"
    assert largest_coupler(ic.parse(source).compile()) <= 3


def test_copied_searches_keep_the_meaning_on_shared_bits_and_groups():
    rng, model = np.random.default_rng(0), ic.Model()
    x, k = model.bit("x", 40), model.choice("k", 3, 9)
    picks = np.sort(rng.permuted(np.tile(np.arange(40), (90, 1)), axis=1)[:, :3])[rng.integers(90, size=90)]
    sums = x[picks] @ [700, -301, 450] + 290 * k[rng.integers(9, size=90)]
    model.output("y", ic.sigmoid((sums - rng.choice([400, 900], 90)) / 200, levels=3))
    model.output("z", sums >= 1600)
    unweighted = check_every_pass(model, search_work=SEARCHING, encodings={"k": "one-hot"})
    assert unweighted.circuit.context.log.count("copied searches") > 150


def test_a_large_layer_on_a_few_bits_is_still_searched():
    weights, model = np.random.default_rng(0).integers(500, 1500, (70, 3)), ic.Model()
    model.output("y", weights @ model.bit("x", 3) >= 1600)
    compiled = model.compile(encodings={"x": "binary"})
    assert compiled.bqm.num_variables <= 12 and largest_coupler(compiled) <= 4


def test_a_condition_on_two_categories_is_a_table_of_couplers():
    source = "var a: choice(60)\nvar b: choice(60)\nrequire machine: a + 3 <= b or b + 5 <= a"
    compiled = ic.parse(source).compile(encodings={"a": "one-hot", "b": "one-hot"})
    assert (compiled.bqm.num_variables, largest_coupler(compiled)) == (120, 2)
    check_meaning(compiled.lowering.unweighted.circuit)
    assert compiled.verify().ok


@pytest.mark.parametrize("encoding", ["one-hot", "domain-wall"])
def test_deep_functions_of_pairs_need_no_ancilla(encoding):
    model = ic.Model()
    k = model.choice("k", 5, 3)
    model.require((k[1:] + 2 <= k[:-1]) | (k[:-1] < k[1:]))
    model.minimize(ic.relu(abs(k[0] * k[2] - 5) - 2) - (k[0] % (k[1] + 1)))

    def oracle(k):
        is_feasible = ((k[1:] + 2 <= k[:-1]) | (k[:-1] < k[1:])).all()
        return (max(abs(k[0] * k[2] - 5) - 2, 0) - k[0] % (k[1] + 1), {}) if is_feasible else None

    compiled = check_against(model, oracle, encodings={"k": encoding})
    assert not any(label.startswith("#") for label in compiled.labels)


def test_a_relation_that_never_holds_names_its_requirement():
    source = (
        "var a: choice(4)\nvar b: choice(4)\nrequire odd: (a * b) % 4 == 3 - 3 * (a > b) * (a < b) + (a + b + 1) % 2"
    )
    with pytest.raises(ic.InfeasibleError, match="`odd`"):
        lowered(source, encodings={"a": "one-hot", "b": "one-hot"})


@pytest.mark.parametrize("use", ["minimize", "output", "require"])
@pytest.mark.parametrize("kind", ["float", "whole"])
def test_a_deep_network_on_few_assignments_is_a_table(use, kind):
    rng, model = np.random.default_rng(0), ic.Model()
    layers = [rng.normal(size=shape) for shape in [(24, 3), (24, 24), (4, 24)]]
    layers = layers if kind == "float" else [np.rint(4 * layer).astype(int) for layer in layers]
    exact = [np.vectorize(lambda w: Fraction(str(w)), otypes=[object])(layer) for layer in layers]

    def network(x, weights, relu):
        return weights[2] @ relu(weights[1] @ relu(weights[0] @ (x - 2) + 1))

    y = network(model.int("x", 0, 4, 3), layers, ic.relu)
    {
        "minimize": model.minimize,
        "output": lambda gap: model.output("y", gap > 0),
        "require": lambda gap: model.require(gap > 0),
    }[use](y[0] - y[1])
    compiled = model.compile()
    assert compiled.bqm.num_variables <= 125 and (
        "deep tables" in rules_of(compiled) or "state machine" in gadgets_of(compiled)
    )
    for x in rng.integers(5, size=(8, 3)):
        y = network(x.astype(object), exact, lambda h: np.maximum(h, 0))
        sample = compiled.encode({"x": x})
        energy = compiled.bqm.energy(sample)
        if use == "minimize":
            assert energy == pytest.approx(float(y[0] - y[1]))
        elif use == "output":
            assert (energy, compiled.decode(sample)["y"]) == (0, y[0] > y[1])
        elif y[0] > y[1]:
            assert energy == 0
    check_meaning(compiled.lowering.unweighted.circuit)


def test_explain_lists_the_rules_that_fired_with_their_lines():
    compiled = ic.parse("var flow: int(0, 7)\nvar on: bit\nrequire flow <= 1000 * on\nmaximize flow - on").compile()
    assert "big-M rows 1 <text>:3" in " ".join(compiled.report.explain().split())


@pytest.mark.parametrize(
    ("rule", "is_capped"),
    [
        ("abs(x[0] - x[1]) <= x[2]", True),
        ("2 * abs(x[0] + x[1] - 7) < 3", True),
        ("abs(x[1:] - x[:-1]) <= [1, 2]", True),
        ("min(x + roll(x, 1)) >= 5", True),
        ("not max(x + roll(x, 1)) > 5", True),
        ("-3 * abs(x[0] - x[1]) >= -7", True),
        ("-3 * abs(x[0] - x[1]) <= -7", False),
        ("min(x + roll(x, 1)) <= 5", False),
        ("abs(x[0] - x[1]) == 2", False),
    ],
)
def test_a_capped_extreme_needs_no_gate(rule, is_capped):
    circuit = check_every_pass(ic.parse(f"var x: int(0, 7)[3]\nrequire {rule}")).circuit
    assert (not circuit.gates) == is_capped


def test_a_balance_written_with_abs_is_the_same_model():
    start = "var x: bit[40]\nminimize sum(x != roll(x, 1))\nrequire even: "
    assert (
        ic.parse(start + "abs(sum(x) - 20) <= 1").compile().bqm == ic.parse(start + "19 <= sum(x) <= 21").compile().bqm
    )


@pytest.mark.parametrize("activation", [ic.relu, ic.tanh])
def test_one_assignment_more_than_a_small_table_is_no_cliff(activation):
    rng, model = np.random.default_rng(0), ic.Model()
    hidden = model.int("x", 0, 64, 2) / 64 - 0.5
    for shape in (6, 2), (6, 6):
        hidden = activation(rng.normal(size=shape) @ hidden)
    model.minimize(rng.normal(size=6) @ hidden)
    compiled = model.compile()
    assert len(compiled.bqm) == 2 * 65
    check_meaning(compiled.lowering.unweighted.circuit)


@pytest.mark.parametrize("objective", ["sum(x) / (1 + w @ x)", "sqrt(w @ x) - 3 * sum(x)"])
def test_a_function_of_a_sum_with_thousands_of_values(objective):
    model = ic.parse(f"const w = range(20) * 37 % 190 + 1\nvar x: bit[20]\nminimize {objective}")
    check_meaning(model.compile().lowering.unweighted.circuit)


def test_the_remedy_for_a_divisor_of_too_many_values_works():
    start = "const w = range(18) * 3701 % 9001 + 1\nvar x: bit[18]\nmaximize "
    with pytest.raises(ic.PrecisionError, match="round the quotient with `//`"):
        ic.parse(start + "1000 * sum(x) / (1 + w @ x)").compile()
    check_meaning(ic.parse(start + "1000 * sum(x) // (1 + w @ x)").compile().lowering.unweighted.circuit)
