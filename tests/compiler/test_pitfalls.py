"""Programs of the kinds that break other QUBO tools. `pitfalls.json` has their brute-forced answers."""

import gc
import json
import os
import pickle
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from promises import as_key, low_states

import isingc as ic

PITFALLS = {case["kind"]: case for case in json.loads(Path(__file__).with_name("pitfalls.json").read_text())}


def compiled(kind, **options):
    return ic.parse(PITFALLS[kind]["source"]).compile(**options)


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("goal", ["qubits", "sampling"])
@pytest.mark.parametrize("kind", PITFALLS)
def test_ground_states_are_the_optima(kind, goal):
    from dwave.samplers import TreeDecompositionSolver

    case, model = PITFALLS[kind], compiled(kind, goal=goal)
    states, is_all = low_states(model.bqm, case["optimum"] + 1e-9)
    bits = (
        states.T.astype(np.uint8)
        if is_all
        else model.bits(TreeDecompositionSolver().sample(model.bqm, num_reads=20).lowest())
    )
    found = model.decode_bits(bits)
    assert all(each.feasible and each.objective == each.energy == case["optimum"] for each in found)
    assert all(set(each.values) == set(model.program.spans) for each in found)
    assert len({as_key(each.values) for each in found}) == case["optimal_assignments"]


def test_a_weight_ignores_variables_that_its_constraint_does_not_touch():
    assert compiled("penalty too large", presolve=False).scales.heaviest <= 2


@pytest.mark.parametrize("kind", ["slack: equal bounds", "slack: zero range", "misleading refusal"])
def test_no_slack(kind):
    assert not any(label.startswith("#") for label in compiled(kind).labels)


def test_slack_labels_name_their_constraint():
    source = "var x: bit[20]\nrequire budget: sum(x) <= 7"
    assert ic.parse(source).compile().labels[20:] == ["#slack:budget.0", "#slack:budget.1"]


def test_no_name_can_clash_with_a_label():
    (ancilla,) = (label for label in compiled("generated label clash").labels if label not in "abcu")
    with pytest.raises(ic.ModelError, match="ancillas"):
        ic.Model().bit(ancilla)
    model = ic.Model()
    model.bit("x", 2), model.bit("x[1]")
    with pytest.raises(ic.ModelError, match="rename"):
        model.compile()


def test_output_is_the_same_under_any_hash_seed():
    code = "import isingc as ic, sys\nfor m in ic.parse(sys.argv[1]), ic.load(sys.argv[2]): print(m.compile().bqm)"
    arguments = PITFALLS["nondeterminism"]["source"], Path(__file__).parents[2] / "examples" / "rnn.qnn"
    assert python(code, *arguments, PYTHONHASHSEED="1") == python(code, *arguments, PYTHONHASHSEED="2")
    assert compiled("nondeterminism").labels[:4] == ["a", "b", "c", "d"]


@pytest.mark.parametrize("shape", [(), (1,)])
def test_a_chain_ten_thousand_deep_and_a_flat_sum(shape):
    for is_flat in (False, True):
        model, total = ic.Model(), 0
        variables = [model.bit(name, shape) for name in "abcd"]
        for step in range(10_000):
            total = total + (-1) ** (step + 1) * variables[step % 4] if is_flat else variables[step % 4] - total
        model.minimize(total)
        assert model.compile().bqm.to_numpy_vectors()[0].tolist() == [-2500, 2500, -2500, 2500]


def test_compiling_again_and_again_leaks_nothing():
    def held_after(compiles):
        for _ in range(compiles):
            ic.parse("var x: bit[60]\nrequire sum(x) == 2\nminimize range(60) @ x").compile("sampling")
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(3)
    tracemalloc.start()
    try:
        assert -held_after(5) + held_after(40) < 40_000
    finally:
        tracemalloc.stop()


def test_a_pickled_model_decodes_in_another_process(tmp_path):
    (tmp_path / "model").write_bytes(pickle.dumps(compiled("pickling")))
    code = "import pickle, sys\nprint(pickle.load(open(sys.argv[1], 'rb')).decode({'a': 0, 'b': 1}).objective)"
    assert python(code, tmp_path / "model") == "2\n"


def test_a_saved_bqm_keeps_its_offset(tmp_path):
    import dimod

    compiled("offset lost").save(tmp_path / "model.bqm")
    with (tmp_path / "model.bqm").open("rb") as file:
        assert dimod.BQM.from_file(file).energy({"s": 0, "t": 0}) == 11


def test_an_isolated_variable_is_embedded():
    assert set(compiled("isolated variable").embed("chimera:1").chains) == set("abc")


def test_zero_couplers_take_no_room_on_the_chip():
    assert compiled("embedding failure").embed("chimera:1").report.qubits == 6
