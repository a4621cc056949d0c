"""Each operator against onnxruntime."""

import numpy as np
import pytest
from interop.onnx_models import assert_matches_runtime, model_of, node, runtime, saved

import isingc as ic

rng = np.random.default_rng(1)


def normal(*shape):
    return rng.normal(size=shape)


NORM = {"g": normal(3), "b": normal(3), "m": normal(3), "v": rng.uniform(0.5, 2, 3)}
DENSE = node("MatMul", "x w", "s")
CASES = {
    "gemm": ([node("Gemm", "x w c", alpha=0.3, beta=2.0, transB=1)], [2, 4], {"w": normal(3, 4), "c": normal(3)}),
    "gemm, input on the right": ([node("Gemm", "w x", transA=1)], [4, 2], {"w": normal(4, 3)}),
    "matmul, stacked": ([node("MatMul", "x w")], [2, 3, 4], {"w": normal(2, 4, 2)}),
    "matmul, vector by stack": ([node("MatMul", "x w")], [4], {"w": normal(2, 4, 3)}),
    "matmul, by a vector": ([node("MatMul", "x w")], [3, 4], {"w": normal(4)}),
    "matmul of unknowns": ([node("Transpose", "x", "t"), node("MatMul", "x t")], [2, 3], {}),
    "arithmetic": (
        [node("Mul", "x c", "a"), node("Sub", "c a", "b"), node("Div", "b c", "d"), node("Mul", "d x")],
        [2, 1],
        {"c": normal(3)},
    ),
    "residual": (
        [DENSE, node("Relu", "s", "r"), node("Neg", "r", "n"), node("Sum", "n x s")],
        [1, 3],
        {"w": normal(3, 3)},
    ),
    "batch norm": ([node("BatchNormalization", "x g b m v", epsilon=0.01)], [2, 3, 2], NORM),
    "conv": (
        [node("Conv", "x w b", pads=[1, 0, 0, 2], strides=[2, 1])],
        [1, 2, 4, 3],
        {"w": normal(3, 2, 2, 2), "b": normal(3)},
    ),
    "conv, grouped": ([node("Conv", "x w", group=2, dilations=[2])], [2, 4, 6], {"w": normal(6, 2, 2)}),
    "conv, upper": ([node("Conv", "x w", auto_pad="SAME_UPPER", strides=[2])], [1, 1, 7], {"w": normal(1, 1, 4)}),
    "conv, lower": ([node("Conv", "x w", auto_pad="SAME_LOWER")], [1, 1, 3, 3], {"w": normal(2, 1, 2, 2)}),
    "max pool": ([node("MaxPool", "x", kernel_shape=[2, 2], pads=[1, 1, 0, 0])], [1, 2, 3, 3], {}),
    "max pool of a norm": (
        [node("BatchNormalization", "x g b m v", "n"), node("MaxPool", "n", kernel_shape=[2])],
        [1, 3, 4],
        NORM,
    ),
    "average pool": ([node("AveragePool", "x", kernel_shape=[3], pads=[1, 1])], [1, 2, 4], {}),
    "average with padding": (
        [node("AveragePool", "x", kernel_shape=[3], pads=[1, 1], count_include_pad=1)],
        [1, 1, 4],
        {},
    ),
    "global pool": ([node("GlobalAveragePool", "x")], [1, 2, 3, 2], {}),
    "reductions": ([node("ReduceSum", "x a", "s", keepdims=0), node("ReduceMean", "s")], [2, 3, 2], {"a": [-2]}),
    "flatten": ([node("Flatten", "x", axis=-1)], [2, 3, 2], {}),
    "reshape": ([node("Reshape", "x s")], [2, 3, 2], {"s": [0, -1]}),
    "axes": ([node("Unsqueeze", "x a", "u"), node("Squeeze", "u b")], [2, 3], {"a": [0, -1], "b": [0]}),
    "slice": (
        [node("Slice", "x a b c d")],
        [3, 5],
        {"a": [-1, 1], "b": [-(2**63) + 1, 2**62], "c": [1, 0], "d": [-2, 1]},
    ),
    "split and join": (
        [node("Split", "x", "a b", axis=1, num_outputs=2), node("Concat", "b c a", axis=1)],
        [1, 5],
        {"c": normal(1, 2)},
    ),
    "expand and tile": ([node("Expand", "x s", "e"), node("Tile", "e r")], [2, 1], {"s": [1, 3], "r": [2, 1]}),
    "gather": ([node("Gather", "x i", axis=1)], [2, 4], {"i": [[0, -1]]}),
    "shape": ([node("Shape", "x", "s"), node("ConstantOfShape", "s", "c"), node("Add", "x c")], [2, 3], {}),
    "sign of zero": ([DENSE, node("Sign", "s")], [4, 2], {"w": [[0.25, 0.7, 3.0], [-0.25, 1.4, 2.0]]}),
    "sign of tanh": ([node("Tanh", "x", "t"), node("Sign", "t")], [5], {}),
    "sign of weights": ([node("Sign", "v", "w"), node("MatMul", "x w")], [1, 4], {"v": normal(4, 2)}),
    "curves": ([node("Tanh", "x", "t"), node("MatMul", "t w", "s"), node("Sigmoid", "s")], [1, 3], {"w": normal(3, 2)}),
    "ramps": (
        [node("LeakyRelu", "x", "l", alpha=0.2), node("Clip", "l a b", "c"), node("Abs", "c")],
        [6],
        {"a": -0.3, "b": 1.5},
    ),
    "softmax": ([DENSE, node("Softmax", "s", axis=0)], [2, 3], {"w": normal(3, 4)}),
    "log softmax": ([DENSE, node("LogSoftmax", "s")], [2, 3], {"w": normal(3, 4)}),
    "argmax": ([node("Softmax", "x", "p"), node("ArgMax", "p", axis=1)], [4, 5], {}),
    "argmin, last": ([node("ArgMin", "x", keepdims=0, select_last_index=1)], [5, 4], {}),
    "where": ([node("GreaterOrEqual", "x z", "c"), node("Where", "c a b")], [6], {"z": 0.0, "a": 1.0, "b": -1.0}),
    "where of unknowns": ([node("Less", "x z", "l"), node("Not", "l", "c"), node("Where", "c x z")], [6], {"z": 1.0}),
    "casts": (
        [node("Mul", "x c", "m"), node("Cast", "m", "i", to=7), node("Equal", "i k", "e"), node("Cast", "e", to=1)],
        [8],
        {"c": 0.7, "k": -1},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_operator_matches_onnxruntime(case, tmp_path):
    nodes, shape, constants = CASES[case]
    assert_matches_runtime(saved(tmp_path, nodes, shape, constants), shape)


def test_old_softmax_merges_the_later_axes(tmp_path):
    nodes = [node("Unsqueeze", "x", "u", axes=[0]), node("Softmax", "u")]
    assert_matches_runtime(saved(tmp_path, nodes, [2, 3], opset=11), [2, 3])


@pytest.mark.parametrize(
    ("nodes", "constants"),
    [
        ([node("Gather", "e x", "v"), node("MatMul", "v w")], {"e": normal(4, 3), "w": normal(3, 2)}),
        ([node("Gather", "e x", axis=1)], {"e": normal(2, 4, 3)}),
        ([node("Gather", "e x")], {"e": [7, 100, -3, 2]}),
        ([node("OneHot", "x n v", axis=1)], {"n": 4, "v": [-1.0, 0.5]}),
    ],
)
@pytest.mark.parametrize("lowest", [0, -4])
def test_embeddings(nodes, constants, lowest, tmp_path):
    assert_matches_runtime(saved(tmp_path, nodes, [1, 5], constants, tokens=True), [1, 5], lowest, 3)


def recurrent(folder, kind, shape, scale=1, **attributes):
    gates, ways = {"RNN": 1, "GRU": 3, "LSTM": 4}[kind], 1 + (attributes.get("direction") == "bidirectional")
    own = np.random.default_rng(2)
    shapes = {"w": (gates * 3, 2), "r": (gates * 3, 3), "b": (gates * 6,), "h": (2, 3), "c": (2, 3), "p": (9,)}
    constants = {name: scale * own.normal(size=(ways, *each)) for name, each in shapes.items()}
    inputs, outputs = ("x w r b _ h c p", "y yh yc") if kind == "LSTM" else ("x w r b _ h", "y yh")
    if attributes.get("layout"):
        constants |= {name: constants[name].swapaxes(0, 1) for name in "hc"}
    return saved(folder, [node(kind, inputs, outputs, hidden_size=3, **attributes)], shape, constants, outputs=outputs)


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("kind", "attributes"), [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})]
)
def test_recurrent_layers(kind, attributes, direction, tmp_path):
    path = recurrent(tmp_path, kind, [3, 2, 2], direction=direction, **attributes)
    assert_matches_runtime(path, [3, 2, 2], trials=2)


def test_relu_rnn(tmp_path):
    assert_matches_runtime(recurrent(tmp_path, "RNN", [3, 2, 2], activations=["Relu"]), [3, 2, 2])


def test_batch_first_layout_is_the_transpose(tmp_path):
    x = rng.integers(-2, 3, (4, 2, 2))
    y, h, c = runtime(recurrent(tmp_path, "LSTM", [4, 2, 2], direction="bidirectional"))(x)
    net = ic.network(recurrent(tmp_path, "LSTM", [2, 4, 2], direction="bidirectional", layout=1))
    ours = model_of(net, [2, 4, 2]).evaluate({"x": x.swapaxes(0, 1)})
    for name, expected in {"y0": y.transpose(2, 0, 1, 3), "y1": h.swapaxes(0, 1), "y2": c.swapaxes(0, 1)}.items():
        np.testing.assert_allclose(ours[name], expected, atol=1e-5)


@pytest.mark.parametrize(("kind", "attributes"), [("RNN", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})])
def test_finer_rounding_approaches_the_original(kind, attributes, tmp_path):
    path, x = recurrent(tmp_path, kind, [4, 2, 2], 0.5, **attributes), rng.integers(-2, 3, (4, 2, 2))
    expected = runtime(path)(x)[0]
    coarse, fine = (
        np.abs(ic.network(path, weight_bits=bits, levels=levels)(x)[0].value - expected).max()
        for bits, levels in ((3, 3), (10, 257))
    )
    assert fine < 0.02 < coarse
