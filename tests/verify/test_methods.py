import itertools
import json
import random
from dataclasses import replace
from pathlib import Path

import dimod
import numpy as np
import pytest
from random_programs import random_options, random_program
from verify.damage import gadget_number, with_penalty, without_rows

import isingc as ic
from isingc.circuit.affine import Affine
from isingc.cli import main
from isingc.ir.numbers import Numbers
from isingc.verify import METHODS
from isingc.verify.landscape import Landscape

EXAMPLES = Path(__file__).parents[2] / "examples"
KNAPSACK = """var x: bit[8]
require fits: [3, 5, 2, 7, 4, 6, 1, 8] @ x <= 14
maximize [4, 7, 2, 9, 6, 7, 1, 11] @ x
"""
RELATION = """var x: bit[7]
output y = [3, -5, 2, 7, 4, -6, 1] @ x >= 2
"""
every_method = pytest.mark.parametrize("method", METHODS)


def wide_knapsack(size=60):
    rng, model = np.random.default_rng(0), ic.Model()
    x = model.bit("x", size)
    model.require(rng.integers(1, 20, size) @ x <= 3 * size, name="fits")
    model.maximize(rng.integers(1, 20, size) @ x)
    return model.compile()


def with_bqm(compiled, change):
    bqm = compiled.bqm.copy()
    change(bqm)
    return replace(compiled, bqm=bqm)


@every_method
@pytest.mark.parametrize("source", [KNAPSACK, RELATION])
def test_a_right_model_passes_and_only_exhaustive_methods_claim_a_proof(source, method):
    verdict = ic.parse(source).compile().verify(method=method)
    assert verdict and verdict.method == method and verdict.counterexample is None
    assert verdict.is_proof == (method != "gadget by gadget") == ("sampled" not in str(verdict))
    assert json.loads(json.dumps(verdict.to_dict())) == verdict.to_dict()


def test_the_default_is_the_first_method_that_reaches():
    models = ic.parse(KNAPSACK).compile(), ic.load(EXAMPLES / "rnn.qnn").compile(tables=False), wide_knapsack()
    assert [(verdict.ok, verdict.method) for verdict in (each.verify() for each in models)] == [
        (True, method) for method in METHODS[:3]
    ]


@every_method
def test_a_weak_weight_gives_an_infeasible_state_that_beats_the_optimum(method):
    weak = ic.parse(KNAPSACK).compile().reweighted({"fits": 0.05})
    verdict = weak.verify(method=method)
    found = verdict.counterexample
    assert not verdict and verdict.method == method and found.solution.violated == ["fits"]
    assert found.expected.feasible and weak.bqm.energy(found.sample) < -found.expected.objective
    assert "FAILED" in str(verdict) and "violated: fits" in str(verdict)
    assert json.loads(json.dumps(verdict.to_dict()))["counterexample"]["sample"] == found.sample


def test_a_weak_weight_is_refuted_beyond_the_exact_methods():
    weak = wide_knapsack().reweighted({"fits": 0.01})
    verdict = weak.verify()
    assert verdict.method == "gadget by gadget" and "fits has 0.01" in verdict.unproved[0]
    assert not weak.decode(verdict.counterexample.sample).feasible


def test_a_weight_below_its_bound_passes_only_if_the_ground_states_can_be_listed():
    def at_the_bound(compiled):
        return compiled.reweighted({"fits": compiled.lowering.weight_bounds[0]})

    small = at_the_bound(ic.parse(KNAPSACK).compile())
    assert not small.report.is_proved and small.verify().is_proof
    verdict = at_the_bound(wide_knapsack()).verify()
    assert not verdict.ok and verdict.unproved


@every_method
def test_without_an_objective_a_wrong_state_must_cost_1(method):
    compiled = ic.parse("var x: bit[5]\nrequire two: sum(x) == 2").compile()
    verdict = compiled.reweighted({"two": 0.9}).verify(method=method)
    assert not verdict.ok
    assert method in METHODS[2:] or verdict.counterexample.solution.energy == pytest.approx(0.9)


@every_method
@pytest.mark.parametrize("shift", [-1, 1])
def test_a_window_that_is_off_by_one_fails(method, shift):
    compiled = ic.parse(RELATION).compile(tables=False)
    number = gadget_number(compiled, "threshold")
    penalty = compiled.lowering.unweighted.gadgets[number].penalty
    moved = replace(penalty, left=penalty.left + shift, right=(penalty.left + shift - 1) * Numbers(1, 2))
    assert with_penalty(compiled, number, penalty).verify(method=method).ok
    assert with_penalty(compiled, number, moved).verify(method=method).counterexample


@every_method
def test_a_gadget_that_forbids_nothing_fails(method):
    compiled = ic.parse(KNAPSACK).compile()
    penalty = compiled.lowering.unweighted.gadgets[0].penalty
    assert with_penalty(compiled, 0, without_rows(penalty, 0)).verify(method=method).counterexample


@every_method
def test_a_missing_gadget_fails(method):
    compiled = ic.parse(KNAPSACK).compile()
    unweighted = replace(compiled.lowering.unweighted, gadgets=[])
    vars(unweighted)["bits"] = compiled.lowering.unweighted.bits
    lowering = replace(compiled.lowering, unweighted=unweighted, weights=np.zeros(0), weight_bounds=np.zeros(0))
    assert replace(compiled, lowering=lowering, bqm=lowering.bqm()).verify(method=method).counterexample


@every_method
@pytest.mark.parametrize(
    "change",
    [
        lambda bqm: bqm.add_linear("x[3]", 1e-6),
        lambda bqm: bqm.add_quadratic("x[0]", "x[2]", -1e-6),
        lambda bqm: setattr(bqm, "offset", bqm.offset + 1),
    ],
)
def test_it_is_the_real_bqm_that_is_checked(method, change):
    assert with_bqm(ic.parse(KNAPSACK).compile(), change).verify(method=method).counterexample


@every_method
def test_wrong_decoding_matrices_fail(method):
    compiled = ic.parse(RELATION).compile()
    forms, shape = compiled.readout.output_forms["y"]
    readout = replace(compiled.readout, output_forms={"y": (forms * 0 + Affine.constants(np.array([1])), shape)})
    assert "wrong outputs" in replace(compiled, readout=readout).verify(method=method).counterexample.reason


@pytest.mark.parametrize("method", METHODS[:2])
def test_huge_weights_do_not_hide_a_slightly_wrong_ground_state(method):
    source = "var x: bit[2]\nrequire one: sum(x) == 1\nminimize x[0] + 1.000000001234567 * x[1]"
    compiled = ic.parse(source).compile(encodings={"x": "binary"})
    assert compiled.verify(method=method).is_proof
    heavy = compiled.reweighted({"one": 2.0**21})
    tilted = with_bqm(heavy, lambda bqm: bqm.add_linear("x[0]", 4e-9))
    assert "not optimal" in tilted.verify(method=method).counterexample.reason


@pytest.mark.parametrize(
    "source",
    [
        "const nothing = 1",
        "var x: bit[3]\nminimize 5",
        "var x: bit[3]\nminimize 1e15 + sum(x)",
        "var x: bit[3]\nmaximize 1e-30 * x[0] + 3e-30 * x[1] * x[2]",
        "var x: real(0, 1, 0.1)[2]\nrequire x[0] + x[1] <= 0.3\noutput y = tanh(x[0])\nmaximize exp(x[0]) + x[1] / 3",
    ],
)
@every_method
def test_unusual_scales_pass(source, method):
    assert ic.parse(source).compile().verify(method=method).ok


def test_an_infeasible_program_is_said_to_be_so():
    source = "var x: bit[3]\nrequire x != roll(x, 1)"
    assert "none of the 8 assignments is feasible" in str(ic.parse(source).compile(tables=False).verify())


@pytest.mark.parametrize("seed", range(12))
def test_both_searches_list_just_the_lowest_states(seed):
    rng = np.random.default_rng(seed)
    pairs = [pair for pair in itertools.combinations(range(10), 2) if rng.random() < seed / 12]
    bqm = dimod.BQM("BINARY")
    bqm.add_linear_from((f"v{9 - n}", rng.integers(-2, 3) / 3) for n in range(10))
    bqm.add_quadratic_from((f"v{a}", f"v{b}", rng.integers(-2, 3) / 3) for a, b in pairs)
    states = np.array(list(itertools.product([0, 1], repeat=10)))
    energies = bqm.energies((states, list(bqm.variables)))
    expected = sorted(map(tuple, states[energies <= energies.min() + 0.5].tolist()))
    landscape = Landscape.of(bqm)
    assert landscape.energies(states.T) == pytest.approx(energies, abs=1e-12)
    for lowest in (landscape.enumerated(0.5), landscape.decomposed(0.5)):
        assert lowest.is_complete and sorted(map(tuple, lowest.bits.T.tolist())) == expected


def test_energies_keep_what_a_float_sum_loses():
    bqm = dimod.BQM({"a": 1e20, "b": 1e-3, "c": -1e20}, {}, 0, "BINARY")
    assert Landscape.of(bqm).energies(np.ones((3, 1), np.uint8)).tolist() == [1e-3]


def test_too_many_ground_states_are_not_said_to_be_listed(monkeypatch):
    monkeypatch.setattr("isingc.verify.landscape._MOST_LISTED_STATES", 8)
    verdict = ic.parse(RELATION).compile().verify()
    assert verdict.ok and verdict.method == "CP-SAT" and "each state of energy 0" not in str(verdict)


def test_random_programs_pass():
    passed = 0
    for rng in map(random.Random, range(40)):
        program = random_program(rng)
        options = random_options(rng, program)
        if program.truth_table() and not (options.get("tables") is False and "tanh" in program.source):
            compiled = ic.parse(program.source).compile(**options)
            assert compiled.verify() and compiled.verify(method="gadget by gadget"), program.source
            passed += 1
    assert passed > 20


def test_bad_requests_are_refused():
    compiled = wide_knapsack()
    for method in METHODS[:2]:
        with pytest.raises(ic.LimitError, match="does not reach"):
            compiled.verify(method=method)
    for options in ({"method": "guess"}, {"seed": -1}):
        with pytest.raises(ic.InputError):
            compiled.verify(**options)
    with pytest.raises(ic.InputError, match="saved model"):
        replace(compiled, lowering=None).verify()


def test_the_command_exits_with_1_on_a_counterexample(tmp_path, capsys):
    file = tmp_path / "knapsack.qnn"
    file.write_text(KNAPSACK)
    assert main(["verify", str(file)]) == 0
    assert main(["verify", str(file), "--weight", "fits=0.05"]) == 1
    assert "counterexample: a ground state decodes to an infeasible assignment" in capsys.readouterr().out
