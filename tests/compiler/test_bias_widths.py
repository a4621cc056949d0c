"""`bits=`, and the errors for biases that do not fit."""

import json

import numpy as np
import pytest
from compiler.test_random_programs import check_program
from random_array_programs import random_array_program

import isingc as ic
from isingc.cli import main

KNAPSACK = """var x: bit[10]
require fits: [548.36, 154.29, 843.7, 631.44, 750.21, 812.28, 545.82, 84.19, 654.76, 533.67] @ x <= 2000
maximize [2.5, 14, 5.5, 4, 17, 11.5, 9.5, 18, 2, 14] @ x
"""
ROWS = "Minimize\n {}\nSubject To\n pick: u + v + w >= 2\n load: {}\nBinary\n u v w a b c d\nEnd\n"


def biases(compiled):
    return np.array([*compiled.bqm.linear.values(), *compiled.bqm.quadratic.values()])


def fits(compiled, bits):
    found = biases(compiled)
    return (found % 1 == 0).all() and (-(2 ** (bits - 1)) <= found).all() and (found < 2 ** (bits - 1)).all()


@pytest.mark.parametrize("bits", [16, 24, 32, 64])
@pytest.mark.parametrize("goal", ["qubits", "sampling"])
def test_a_knapsack_in_cents_fits_and_keeps_its_promises(bits, goal):
    compiled = ic.parse(KNAPSACK).compile(goal, bits=bits)
    assert fits(compiled, bits) and compiled.scale == 2 and compiled.verify().ok
    best = {"x": [0, 1, 0, 0, 1, 0, 0, 1, 0, 1]}
    assert compiled.bqm.energy(compiled.encode(best)) == -2 * 63
    assert f"signed integers of {bits} bits" in str(compiled.report) and compiled.report.to_dict()["scale"] == 2


def test_random_programs_fit_or_are_refused_at_a_line():
    fitted = 0
    for seed in range(30):
        bits = (8, 12, 16)[seed % 3]
        if compiled := check_program(random_array_program(np.random.default_rng(seed)), {"bits": bits}):
            assert fits(compiled, bits)
            fitted += 1
    assert fitted >= 18


def test_the_scale_is_1_where_it_can_be_and_a_common_factor_goes_where_it_must():
    model = ic.parse("var x: bit[3]\nrequire sum(x) <= 1\nmaximize [3000, 4000, 5000] @ x")
    assert [model.compile(bits=bits).scale for bits in (16, 8)] == [1, 1 / 1000]
    assert model.compile(bits=8).verify().is_proof and model.compile(bits=8).solve(reads=5).best.objective == 5000


def test_the_range_is_that_of_twos_complement():
    assert biases(ic.parse("var x: bit[2]\nminimize [-128, 127] @ x").compile(bits=8)).tolist() == [-128, 127]
    with pytest.raises(ic.PrecisionError, match=r":2:.*a bias of 128, which takes 9 bits"):
        ic.parse("var x: bit[2]\nminimize [128, 127] @ x").compile(bits=8)


def test_an_objective_in_floats_is_refused_and_the_remedy_works():
    source = "var x: bit[4]\nrequire sum(x) <= 2\nmaximize {} @ x"
    with pytest.raises(ic.PrecisionError, match=r":3:(.|\n)*`quantize\(weights, step\)`"):
        ic.parse(source.format("sqrt([2, 3, 5, 7])")).compile(bits=16)
    assert fits(ic.parse(source.format("quantize(sqrt([2, 3, 5, 7]), 0.01)")).compile(bits=16), 16)


def test_python_is_given_its_own_remedy():
    model = ic.Model()
    model.minimize(np.sqrt([2, 3]) @ model.bit("x", 2))
    with pytest.raises(ic.PrecisionError, match=r"test_bias_widths.py(.|\n)*`ic.quantize"):
        model.compile(bits=16)


@pytest.mark.parametrize(
    ("objective", "bits", "line"),
    [("u + v + w - a - b - c - d", 4, 5), ("u + v + w - 90001 a - 70003 b - c - d", 12, 2)],
)
def test_an_lp_file_is_blamed_at_the_right_line_in_its_own_terms(objective, bits, line, tmp_path):
    file = tmp_path / "rows.lp"
    file.write_text(ROWS.format(objective, "1013 a + 2027 b + 3041 c + 1511 d + 977 u + 433 v <= 5000"))
    with pytest.raises(ic.PrecisionError) as caught:
        ic.load(file).compile(bits=bits, tables=False)
    assert caught.value.loc.line == line and "quantize" not in caught.value.hint and "digits" in caught.value.hint


def test_a_wide_variable_is_named():
    with pytest.raises(ic.PrecisionError, match=r":3:(.|\n)*declare `stock` with a narrower range"):
        ic.parse("var x: bit\nvar stock: int(0, 10**6)\nminimize stock + x").compile(bits=16)


def test_weights_of_your_own_must_keep_the_biases_integers():
    compiled = ic.parse("var x: bit[4]\nrequire two: sum(x) <= 2\nmaximize [3, 4, 5, 6] @ x").compile(bits=8)
    assert fits(compiled.reweighted({"two": 9}), 8)
    for weight in (7.5, 1000):
        with pytest.raises(ic.PrecisionError, match="whole weight"):
            compiled.reweighted({"two": weight})


@pytest.mark.parametrize("bits", [1, 65, 16.0, "16", True])
def test_bad_widths_are_refused(bits):
    with pytest.raises(ic.InputError, match="2 to 64"):
        ic.parse(KNAPSACK).compile(bits=bits)


def test_the_command_writes_a_model_that_keeps_its_scale(tmp_path, capsys):
    file, saved = tmp_path / "knapsack.qnn", tmp_path / "knapsack.isingc"
    file.write_text(KNAPSACK)
    assert main(["compile", str(file), "--bits", "16", "--json", "-o", str(saved)]) == 0
    assert json.loads(capsys.readouterr().out)["bits"] == 16
    loaded = ic.load_compiled(saved)
    assert fits(loaded, 16) and loaded.scale == 2


def test_a_tour_takes_the_encoding_whose_weights_fit():
    distances = np.random.default_rng(0).integers(1, 1000, (6, 6))
    source = "const D = 0\nvar c: choice(6)[6]\nrequire all_different(c)\nminimize sum(D[c, roll(c, 1)])"
    compiled = ic.parse(source, {"D": distances}).compile(bits=16)
    assert fits(compiled, 16) and compiled.report.encodings == {"c": "one-hot"} and compiled.goal == "qubits"
