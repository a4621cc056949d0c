"""Each pass alone: a program in, the text of its circuit out. Then all of them in turn, on random programs."""

from dataclasses import replace

import numpy as np
import pytest
from array_programs import every_assignment, random_model
from circuits import after_pass, check_every_pass

import isingc as ic
from isingc.circuit.encodings import ENCODINGS
from isingc.circuit.validator import validate
from isingc.cli import main
from isingc.context import Context, Options
from isingc.ir.interpreter import run
from isingc.lowering.lower import lower
from isingc.passes.add_carries import add_carries
from isingc.passes.chain_running_sums import chain_running_sums
from isingc.passes.drop_dead_gates import drop_dead_gates
from isingc.passes.merge_constraints import merge_constraints
from isingc.passes.round_weights import round_comparisons, round_constraints
from isingc.passes.share_slack import share_slack
from isingc.passes.simplify_constraints import simplify_constraints
from isingc.passes.split_big_m import split_big_m
from isingc.passes.split_sums import split_sums
from isingc.passes.split_zero_products import split_zero_products
from isingc.passes.state_machine import as_machine

SEARCHING = 400_000


def test_split_zero_products():
    assert after_pass(split_zero_products, "var x: bit[3]\nrequire apart: sum(x[1:] * x[:-1]) == 0")[2:] == [
        "require apart: x[0] + x[1] in 0..1",
        "require apart: x[1] + x[2] in 0..1",
    ]


def test_merge_constraints():
    source = "var x: bit[5]\nrequire a: sum(x) >= 2\nrequire b: -2 * sum(x) >= -7"
    assert after_pass(merge_constraints, source) == ["require a: x[0] + x[1] + x[2] + x[3] + x[4] in 2..3"]
    with pytest.raises(ic.InfeasibleError, match="`b` can never hold: it contradicts `a`"):
        after_pass(merge_constraints, source.replace("-7", "-3"))


@pytest.mark.parametrize(
    ("row", "after"),
    [
        ("flow <= 1000 * on", ["flow.0 - on in -1..0", "flow.1 - on in -1..0"]),
        ("flow >= 3 - 9 * on", ["-flow.0 - on in -2..-1", "-flow.1 - on in -2..-1"]),
        ("flow <= 2 * on", ["flow.0 + 2 flow.1 - 2 on in -2..0"]),  # the switch does not free the flow altogether
        ("flow <= 1 + 9 * on", ["flow.0 + 2 flow.1 - 9 on in -9..1"]),  # nor does it pin it
    ],
)
def test_split_big_m(row, after):
    source = f"var flow: int(0, 3)\nvar on: bit\nrequire link: {row}"
    assert after_pass(split_big_m, source) == [f"require link: {line}" for line in after]


def test_split_big_m_on_bits_of_categories():
    source = "var k: choice(3)[2]\nvar on: bit\nrequire link: sum(k == 1) <= 2 * on"
    assert after_pass(split_big_m, source, encodings={"k": "one-hot"}) == [
        "require link: k[0]=1 - on in -1..0",
        "require link: k[1]=1 - on in -1..0",
    ]


def test_the_command_prints_the_circuit_in_the_users_names(tmp_path, capsys):
    (tmp_path / "m.qnn").write_text("var a: int(0, 3)\nvar b: int(0, 3)\nrequire a + b == 3\nmaximize a / 2")
    assert main(["compile", str(tmp_path / "m.qnn"), "--emit", "circuit"]) == 0
    assert capsys.readouterr().out == "binary a.0 a.1\nminimize -1/2 a.0 - a.1\ndefined b = -a.0 - 2 a.1 + 3\n"


def test_simplify_constraints():
    source = "var x: bit[4]\nrequire fits: [1001, 1002, 1003, 1004] @ x <= 2500\nrequire [2, 3, 7] @ x[1:] != 6"
    assert after_pass(simplify_constraints, source, search_work=SEARCHING) == [
        "require fits: x[0] + x[1] + x[2] + x[3] in 0..2"
    ]


def test_simplify_constraints_searches_once_for_many_rows_of_one_kind():
    source = "var x: bit[70, 4]\nrequire fits: x @ [1001, 1002, 1003, 1004] <= 2500"
    assert after_pass(simplify_constraints, source, search_work=2_000) == [
        f"require fits[{row}]: {' + '.join(f'x[{row},{k}]' for k in range(4))} in 0..2" for row in range(70)
    ]


def test_drop_dead_gates():
    assert after_pass(drop_dead_gates, "var x: bit[3]\noutput y = (x[1:] * x[:-1])[1]") == [
        "%0 = and(x[1], x[2])",
        "output y = %0",
    ]


def test_share_slack():
    source = "var x: bit[4]\ns = [3, 5, 7, 9] @ x\noutput y = s > 15\noutput z = s > 6"
    assert after_pass(share_slack, source, tables=False) == [
        "%0 %1 = (3 x[0] + 5 x[1] + 7 x[2] + 9 x[3] >= 7, 16)",
        "output y = %1",
        "output z = %0",
    ]


def test_chain_running_sums():
    source = "var q: int(0, 3)[16]\nfor t in range(1, 17) { require stock: 0 <= sum(q[:t] - 1) <= 3 }"
    lines = after_pass(lambda circuit: chain_running_sums(merge_constraints(circuit)), source)
    assert lines[:3] == [
        "%0 %1 = digits(q[0].0 + 2 q[0].1 - 1; weights 1, 1)",
        "%2 %3 = digits(q[1].0 + 2 q[1].1 + %0 + %1 - 1; weights 1, 2)",
        "%4 %5 = digits(q[2].0 + 2 q[2].1 + %2 + 2 %3 - 1; weights 1, 2)",
    ]
    assert sorted(line for line in lines if "stock[14]" in line or "stock[15]" in line) == [
        "require stock[14]: %28 + 2 %29 + 15 in 15..18",
        "require stock[15]: q[15].0 + 2 q[15].1 + %28 + 2 %29 + 15 in 16..19",
    ]


def test_split_sums():
    lines = after_pass(split_sums, "var x: bit[48]\nrequire one: sum(x) == 1", splits_sums=True)
    assert lines[-2:] == [
        "%5 = digits(x[40] + x[41] + x[42] + x[43] + x[44] + x[45] + x[46] + x[47]; weights 1)",
        "require one: %0 + %1 + %2 + %3 + %4 + %5 == 1",
    ]


def test_add_carries():
    source = "var x: bit[4]\nrequire fits: [37, 52, 19, 44] @ x "
    assert after_pass(add_carries, source + "<= 90", max_coefficient=31) == [
        "%0 %1 = digits((5 x[0] + 4 x[1] + 3 x[2] + 4 x[3] + 5) // 8; weights 1, 1)",
        "require fits: 4 x[0] + 6 x[1] + 2 x[2] + 5 x[3] + %0 + %1 in 0..11",
    ]
    assert after_pass(add_carries, source + "== 71", max_coefficient=31) == [
        "%0 %1 = carry((5 x[0] + 4 x[1] + 3 x[2] + 4 x[3] + 1) // 8; weights 1, 1)",
        "require fits: 4 x[0] + 6 x[1] + 2 x[2] + 5 x[3] + %0 + %1 == 9",
    ]


def test_as_machine():
    source = "var x: bit[2]\nrequire sum(x) >= 1\nminimize [3, 1] @ x"
    assert after_pass(lambda circuit: as_machine(circuit, 100), source) == [
        "%0 = edge(0 -> 1, level 0)",
        "%1 = edge(0 -> 2, level 1)",
        "%2 = edge(1 -> 3, level 1)",
        "%3 = edge(2 -> 3, level 0)",
        "%4 = edge(2 -> 3, level 1)",
        "require state machine[0]: %0 + %1 == 1",
        "require state machine[1]: -%0 + %2 == 0",
        "require state machine[2]: -%1 + %3 + %4 == 0",
        "minimize 3 %1 + %2 + %4",
    ]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda c: replace(c, gates=c.gates[::-1]), "read before it is set"),
        (lambda c: replace(c, gates=c.gates[:1]), "read before it is set"),
        (lambda c: replace(c, gates=c.gates * 2), "set twice"),
    ],
)
def test_the_validator_catches_a_faulty_pass(damage, complaint):
    circuit = lower(ic.parse("var x: bit[3]\noutput y = x[0] * x[1] * x[2]").program, Context(Options()))
    validate(circuit)
    with pytest.raises(AssertionError, match=complaint):
        validate(damage(circuit))


def test_every_pass_keeps_the_meaning_of_random_array_programs():
    fired = set()
    for seed in range(80):
        model, rng = random_model(seed), np.random.default_rng(seed)
        options = {
            "tables": bool(rng.random() < 0.7),
            "tabulates_all": bool(rng.random() < 0.2),
            "max_coefficient": [None, 3, 7, 20][rng.integers(4)],
            "search_work": SEARCHING * int(rng.integers(2)),
            "encodings": {v.name: ENCODINGS[rng.integers(3)] for v in model.program.variables if v.count > 2},
        }
        try:
            fired |= check_every_pass(model, **options).circuit.context.log.rules.keys()
        except ic.InfeasibleError:
            assert not run(model.program, every_assignment(model.program)).feasible.any()
    assert fired >= {"carries", "deep tables", "merged constraints", "dead gates", "smallest weights"}


def test_round_constraints():
    source = (
        "var x: bit[4]\nrequire fits: 1500 <= [1001, 1002, -1003, 2004] @ x\nrequire [1001, 1002, 1003] @ x[1:] < 2004"
    )
    assert after_pass(round_constraints, source) == [
        "require fits: x[0] + x[1] - x[2] + 2 x[3] in 2..4",
        "require require@3: 1001 x[1] + 1002 x[2] + 1003 x[3] in 0..2003",
    ]


def test_round_comparisons():
    lines = after_pass(round_comparisons, "var x: bit[3]\noutput y = [2000, 2004, 2998] @ x >= 4500", tables=False)
    assert lines[0] == "%0 = (2 x[0] + 2 x[1] + 3 x[2] >= 5)"


@pytest.mark.parametrize("width", [10, 11, 40])
def test_one_column_more_is_no_cliff(width):
    row = f"var x: bit[{width}]\ns = (1001 + range({width}) % 5) @ x\n"
    for statement in ("output y = s >= 2500", "require 1500 <= s <= 3500"):
        assert max(map(abs, ic.parse(row + statement).compile().bqm.quadratic.values())) < width**2


@pytest.mark.parametrize("seed", range(30))
def test_rounded_weights_keep_the_meaning(seed):
    rng, model = np.random.default_rng(seed), ic.Model()
    x = ic.concat([model.bit("x", 4), model.int("n", -1, 4, 1), model.choice("k", 3, 1)])
    unit = int(rng.choice([40, 1000, 2**50]))
    sums = ic.const((rng.integers(-3, 4, (4, 6)) * unit + rng.integers(-2, 3, (4, 6)) * (seed % 3)) + 1) @ x
    at = rng.integers(-4, 5, 4) * unit // 2
    model.require([sums[0] >= at[0], sums[0] != at[0] + unit, abs(sums[1] - at[1]) <= 9 * unit // 2][seed % 3])
    model.output("y", [sums[2] >= at[2], (sums[3] > at[3]) + (sums[3] > at[3] + unit)])
    check_every_pass(model, tables=seed % 2 == 0, encodings={"k": "one-hot"})
