"""VNN-LIB properties, against onnxruntime on every point of the grid."""

import itertools
import re
from fractions import Fraction

import numpy as np
import pytest
from interop.onnx_models import node, runtime, saved

import isingc as ic
from isingc.cli import main
from isingc.ir.interpreter import run

DECLARED = "".join(f"(declare-const {name} Real)\n" for name in ("X_1", "X_0", "Y_0", "Y_1", "Y_2"))
BOX = "(assert (>= X_0 (- 0.5))) ; a comment\n(assert (<= X_0 5e-1))\n(assert (and (<= 0 X_1) (<= X_1 (/ 11 10))))\n"
GRID = np.array(list(itertools.product(np.arange(-2, 3) / 4, np.arange(5) / 4)))


@pytest.fixture
def net(tmp_path):
    constants = {"w": [[1.0, -1.0], [0.5, 1.0]], "v": [[2.0, -1.0, 0.25], [-1.0, 1.5, 0.5]], "b": [0.1, 0.0, 0.15]}
    nodes = [node("MatMul", "x w", "s"), node("Relu", "s", "h"), node("Gemm", "h v b")]
    return saved(tmp_path, nodes, ["n", 2], constants)


def written(net, text):
    net.with_name("p.vnnlib").write_text(text)
    return net.with_name("p.vnnlib")


def counterexamples(model):
    return run(model.program, np.array(list(itertools.product(range(5), repeat=2))).T).feasible.tolist()


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("(or (and (>= Y_1 Y_0)) (and (>= Y_2 Y_0)))", lambda x, y: y[1:].max(0) >= y[0]),
        ("(< (+ Y_0 (* 2 Y_1) -0.3) (- X_0 X_1 -1))", lambda x, y: y[0] + 2 * y[1] - 0.3 < x[0] - x[1] + 1),
        ("(or (and (>= X_0 0.2) (> Y_0 1)) (not (> X_1 0)))", lambda x, y: (x[0] >= 0.2) & (y[0] > 1) | (x[1] <= 0)),
        ("(< X_0 0.5)", lambda x, y: x[0] < 0.5),
    ],
)
def test_feasible_points_are_the_counterexamples(condition, holds, net):
    model = ic.load_property(written(net, f"{DECLARED}{BOX}(assert {condition})"), net, step=0.25)
    expected = holds(GRID.T, runtime(net)(GRID)[0].T)
    assert counterexamples(model) == expected.tolist()
    assert 0 < expected.sum() < len(GRID)


def test_version_2(net):
    head = "(vnnlib-version <2.0>)\n(declare-network n (declare-input X real [1, 2]) (declare-output Y real [1,3]))\n"
    text = head + re.sub(r"_(\d)", r"[0, \1]", BOX + "(assert (>= Y_1 Y_0))")
    y = runtime(net)(GRID)[0]
    assert (
        counterexamples(ic.load_property(written(net, text), ic.network(net), step=0.25))
        == (y[:, 1] >= y[:, 0]).tolist()
    )


def test_the_command_finds_a_counterexample_and_names_the_grid(net, capsys):
    path = written(net, f"{DECLARED}{BOX}(assert (>= Y_0 1.5))")
    assert main(["solve", str(net), "--property", str(path), "--const", "step=1/4"]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert "with no rounding, and only on a grid of 25 inputs: each from its lower bound in steps of 1/4" in shown


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DECLARED + "(assert (>= X_0 0))", "p.vnnlib:2:1: `X_0` has no upper bound"),
        (DECLARED + BOX + "(assert (>= Y_3 0))", "p.vnnlib:9:13: `Y_3` is not declared"),
        (DECLARED + BOX + "(assert (>= Y_0 0)", "p.vnnlib:9:18: the file ends inside a bracket"),
        (DECLARED + BOX + "(assert (abs Y_0))", "`abs` cannot be applied"),
        (DECLARED + BOX + "(assert (<= X_0 -1))", "`X_0` has no values"),
        (DECLARED + BOX + "(assert (<= X_0 1e999999))", "p.vnnlib:9:17: an exact number"),
        (
            DECLARED + BOX + "(assert (or (>= X_1 1) (<= X_1 0) (and (>= X_1 0.3) (<= X_1 0.4))))",
            "no value of `X_1` in this region",
        ),
        (DECLARED + BOX + "(declare-const Y_3 Real)", "declares 4 outputs, but net.onnx gives 3"),
        (DECLARED + BOX + "(declare-const X_3 Real)", "`X_3` is declared, but `X_2` is not"),
        (DECLARED + BOX + "(assert " + "(not " * 2000 + "Y_0" + ")" * 2001, "nested too deeply"),
        ("X_0 <= 3", "p.vnnlib:1:1: this is not VNN-LIB"),
        ("", "declares no inputs"),
    ],
    ids=lambda text: text[-30:],
)
def test_refusals(text, message, net):
    with pytest.raises(ic.IsingcError, match=re.escape(message)):
        ic.load_property(written(net, text), net, step=0.25)


def test_the_grid_must_be_stated(net):
    with pytest.raises(ic.InputError, match="need a grid"):
        ic.load_property(written(net, DECLARED + BOX), net)


@pytest.mark.parametrize("shift", [0, 0.123456])
def test_bounds_printed_from_float32_keep_their_end_points(shift, net):
    lo, hi = np.float32([13 / 255 + shift, 17 / 255 + shift])
    box = "".join(f"(assert (and (>= X_{k} {lo!s}) (<= X_{k} {np.nextafter(hi, lo)!s})))" for k in (0, 1))
    model = ic.load_property(written(net, DECLARED + box), net, step=Fraction(1, 255))
    assert counterexamples(model) == [True] * 25
    assert "a grid of 25 inputs" in model.origin.note
