"""Quantised and fixed-point networks compile exactly, with no options."""

import itertools
from fractions import Fraction

import numpy as np
import onnx
import pytest
from interop.onnx_models import compiled_outputs, model_of, node, quantised, runtime, saved

import isingc as ic
from isingc.interop.networks.staircases import count_cuts
from isingc.ir import ops
from isingc.ir.interpreter import run
from isingc.ir.numbers import Numbers


def test_fixed_point_weights_keep_their_values(tmp_path):
    constants = {"w": [[257 / 256], [-1 / 256]], "b": [-1.0]}
    path = saved(tmp_path, [node("Gemm", "x w b", "s"), node("Sign", "s")], [1, 2], constants)
    assert compiled_outputs(model_of(ic.network(path), 2), [[1, 1], [1, 0], [1, 2]]).ravel().tolist() == [0, 1, -1]


@pytest.mark.parametrize("places", [10, 20])
def test_int8_weights_times_a_power_of_two_compile(places, tmp_path):
    rng = np.random.default_rng(0)
    first, second = rng.integers(-127, 128, (24, 4)), rng.integers(-127, 128, (4, 2))
    bias, rows = rng.integers(-127, 128, 4), rng.integers(2, size=(10, 24))
    constants = {name: each / 2**places for name, each in {"w": first, "b": bias, "v": second}.items()}
    path = saved(
        tmp_path, [node("Gemm", "x w b", "s"), node("Relu", "s", "h"), node("MatMul", "h v")], [1, 24], constants
    )
    expected = np.maximum(rows @ first + bias, 0) @ second / 4**places
    np.testing.assert_array_equal(compiled_outputs(model_of(ic.network(path), 24, 0, 1), rows), expected)


@pytest.mark.parametrize("seed", range(6))
def test_even_staircases_become_quotients_with_the_same_cuts(seed):
    rng, model = np.random.default_rng(seed), ic.Model()
    slopes = [Fraction(rng.uniform(0.05, 9)), Fraction(4), Fraction(int(rng.integers(1, 50)), 6)]
    marks = [[slope * (k + Fraction(1, 2)) - 30 for k in range(40)] for slope in slopes]
    # At a tie, every other level begins one later.
    cuts = np.array([[mark // 1 + 1 if k % 2 else -(-mark // 1) for k, mark in enumerate(row)] for row in marks])
    model.output("levels", count_cuts(model.int("s", -50, 200, 3), Numbers(cuts), np.arange(3)))
    assert not any(isinstance(op, ops.Rank) for op in model.program.ops)
    sums = np.tile(np.arange(-50, 201), (3, 1))
    expected = (sums[:, None] >= cuts[..., None]).sum(1)
    np.testing.assert_array_equal(run(model.program, sums + 50).outputs["levels"], expected)


def dense(folder, sizes):
    rng, nodes, constants, x = np.random.default_rng(1), [], {}, "x"
    for k, (inputs, width) in enumerate(itertools.pairwise(sizes)):
        constants |= {f"w{k}": rng.normal(size=(inputs, width)) / inputs**0.5, f"b{k}": rng.normal(size=width) / 4}
        nodes += [node("Gemm", f"{x} w{k} b{k}", f"s{k}"), node("Relu", f"s{k}", x := f"h{k}")]
    return saved(folder, nodes[:-1], ["n", sizes[0]], constants, outputs=f"s{len(sizes) - 2}")


def convolutional(folder):
    rng = np.random.default_rng(2)
    constants = {"k": rng.normal(size=(2, 1, 2, 2)), "b": rng.normal(size=2), "j": rng.normal(size=(2, 2, 1, 1))}
    nodes = [
        node("Conv", "x k b", "c"),
        node("Relu", "c", "r"),
        node("MaxPool", "r", "p", kernel_shape=[2, 2]),
        node("Conv", "p j", "d"),
        node("LeakyRelu", "d", "l", alpha=0.1),
        node("Add", "l p", "a"),
        node("Sigmoid", "a", "g"),
        node("Mul", "g p", "m"),
        node("Concat", "m a", "both", axis=1),
        node("GlobalAveragePool", "both", "mean"),
        node("Flatten", "mean", "f"),
        node("MatMul", "f w"),
    ]
    return saved(folder, nodes, ["n", 1, 4, 4], constants | {"w": rng.normal(size=(4, 3))})


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
def test_onnxruntimes_8_bit_classifier_compiles_with_its_classes(form, tmp_path):
    rows = np.random.default_rng(3).integers(256, size=(1000, 24)) / 255
    path = quantised(dense(tmp_path, [24, 8, 3]), rows[:100], form)
    net, expected = ic.network(path), runtime(path)(rows)[0]
    model = model_of(lambda x: (ic.argmax(net(x)), net(x)), 24, 0, 1, Fraction(1, 255))
    outputs = run(model.program, np.rint(rows.T * 255).astype(int)).outputs
    assert np.isclose(outputs["y1"].T, expected, atol=1e-6).mean() > 0.995
    assert (outputs["y0"] == expected.argmax(1)).mean() > 0.995
    classifier = model_of(lambda x: ic.argmax(net(x)), 24, 0, 1, Fraction(1, 255))
    np.testing.assert_array_equal(compiled_outputs(classifier, rows[:5]), outputs["y0"][:5])


@pytest.mark.parametrize("form", ["QDQ", "QOperator"])
@pytest.mark.parametrize("per_channel", [False, True])
def test_onnxruntimes_other_layers(form, per_channel, tmp_path):
    rows = np.random.default_rng(4).integers(16, size=(60, 1, 4, 4)) / 16
    path = quantised(convolutional(tmp_path), rows, form, per_channel=per_channel)
    model = model_of(ic.network(path), rows.shape[1:], 0, 1, 1 / 16)
    ours = run(model.program, (rows.reshape(60, -1).T * 16).astype(int)).outputs["y0"].T
    assert np.isclose(ours, runtime(path)(rows)[0], atol=1e-6).mean() > 0.95


def test_a_quantised_softmax_compiles(tmp_path):
    rng = np.random.default_rng(6)
    nodes, rows = [node("MatMul", "x w", "s"), node("Softmax", "s")], rng.integers(2, size=(30, 24))
    path = quantised(saved(tmp_path, nodes, ["n", 24], {"w": rng.normal(size=(24, 3)) / 2}), rows, "QDQ")
    ours = compiled_outputs(model_of(ic.network(path), 24, 0, 1), rows)
    assert np.isclose(ours, runtime(path)(rows)[0], atol=1e-6).mean() > 0.97


def qonnx(name, inputs, output, **attributes):
    return node(name, inputs, output, domain="qonnx.custom_op.general", **attributes)


ROUNDINGS = {
    "ROUND": np.rint,
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "DOWN": np.trunc,
    "UP": lambda x: np.sign(x) * np.ceil(abs(x)),
    "HALF_UP": lambda x: np.sign(x) * np.floor(abs(x) + 0.5),
    "HALF_DOWN": lambda x: np.sign(x) * np.ceil(abs(x) - 0.5),
}


@pytest.mark.parametrize("mode", ROUNDINGS)
@pytest.mark.parametrize(
    ("bits", "signed", "narrow", "lo", "hi"),
    [(2, 1, 1, -1, 1), (3, 0, 1, 0, 6), (5, 1, 0, -16, 15), (24, 1, 0, -(2**23), 2**23 - 1)],
)
def test_quant_rounds_ties_as_its_mode_says(mode, bits, signed, narrow, lo, hi, tmp_path):
    nodes = [qonnx("Quant", "x s z n", "y", signed=signed, narrow=narrow, rounding_mode=mode)]
    x = np.append(np.arange(-80, 81) / 8, [-(2**23), 2**23])
    path = saved(tmp_path, nodes, [len(x)], {"s": 0.5, "z": 1.0, "n": float(bits)})
    ours = model_of(ic.network(path), len(x), -(2**23), 2**23, 1 / 8).evaluate({"x": x})["y0"]
    np.testing.assert_array_equal(ours, (ROUNDINGS[mode](np.clip(x * 2 + 1, lo, hi)) - 1) / 2)


@pytest.mark.parametrize("form", ["Quant", "BipolarQuant", "QCDQ"])
def test_brevitas_networks_with_float_biases_compile(form, tmp_path):
    rng, scale = np.random.default_rng(5), np.float32(0.4987639)
    w, b, v = (rng.normal(size=shape).astype("f") / 2 for shape in ((30, 5), 5, (5, 3)))
    constants = {"w": w, "b": b, "v": v, "c": b[:3], "s": scale, "z": 0.0, "n": 2.0, "u": np.uint8(0), "t": np.uint8(3)}
    weight = (
        (lambda x: np.sign(x) * scale) if form == "BipolarQuant" else lambda x: np.rint(x / scale).clip(-1, 1) * scale
    )
    constants |= {"wq": weight(w), "vq": weight(v)} if form == "QCDQ" else {}
    before, activation = {
        "Quant": (
            [qonnx("Quant", f"{name} s z n", f"{name}q", narrow=1) for name in "wv"],
            [node("Relu", "g", "r"), qonnx("Quant", "r s z n", "h", signed=0)],
        ),
        "BipolarQuant": ([qonnx(form, f"{name} s", f"{name}q") for name in "wv"], [qonnx(form, "g s", "h")]),
        "QCDQ": (
            [],
            [
                node("Relu", "g", "r"),
                node("QuantizeLinear", "r s u", "q"),
                node("Clip", "q u t", "k"),
                node("DequantizeLinear", "k s u", "h"),
            ],
        ),
    }[form]
    nodes = [*before, node("Gemm", "x wq b", "g"), *activation, node("Gemm", "h vq c")]
    net, rows = ic.network(saved(tmp_path, nodes, [1, 30], constants)), rng.integers(2, size=(40, 30))
    sums = rows @ weight(w) + b
    hidden = (np.sign(sums) if form == "BipolarQuant" else np.rint(sums / scale).clip(0, 3)) * scale
    model = model_of(lambda x: ic.argmax(net(x)), 30, 0, 1)
    np.testing.assert_array_equal(compiled_outputs(model, rows), (hidden @ weight(v) + b[:3]).argmax(1))
    assert model.compile().bqm.num_variables < 120


def test_dynamic_quantisation_is_refused_with_the_way_out(tmp_path):
    with pytest.raises(ic.InputError, match="quantize_static"):
        ic.network(saved(tmp_path, [node("DynamicQuantizeLinear", "x", "y s z")], [2]))


def test_four_bit_tensors_load_from_a_file_whose_version_predates_them(tmp_path):
    nodes = [node("DequantizeLinear", "q scale", "v"), node("MatMul", "x v")]
    path = saved(tmp_path, nodes, [1, 2], {"scale": 0.5})
    file = onnx.load(path)
    file.graph.initializer.append(onnx.helper.make_tensor("q", onnx.TensorProto.INT4, [2, 1], [-8, 7]))
    file.ir_version, file.opset_import[0].version = 8, 21
    onnx.save(file, path)
    assert compiled_outputs(model_of(ic.network(path), 2), [[1, 2]]).ravel().tolist() == [3]


@pytest.mark.parametrize("seed", range(40))
def test_chains_of_quantisers_match_onnxruntime_on_any_range(seed, tmp_path):
    """Every number is a short binary fraction, so that float32 is exact, and ties are common."""
    rng = np.random.default_rng(seed)
    kind, per_axis = [np.uint8, np.int8][seed % 2], (3,) * (seed % 3 == 0)
    constants = {
        "w": rng.integers(-20, 21, (2, 3)) / 8 if seed % 5 else np.ones((2, 3)),
        "b": rng.integers(-40, 41, 3) / 16,
        "s": 2.0 ** rng.integers(-6, 2, per_axis),
        "z": np.asarray(rng.integers(100, size=per_axis), kind),
        **dict(zip("lh", np.sort(rng.integers(-30, 31, 2)) / 8, strict=True)),
        **dict(zip("pq", np.sort(rng.integers(120, size=2)).astype(kind), strict=True)),
    }
    first = [node("Identity", "g", "r"), node("Relu", "g", "r"), node("Clip", "g l h", "r")][rng.integers(3)]
    second = [node("Identity", "k", "c"), node("Clip", "k p q", "c")][rng.integers(2)]
    last = [node("Identity", "d"), node("Relu", "d"), node("Round", "d"), node("Sign", "d")][rng.integers(4)]
    quantiser = [node("QuantizeLinear", "r s z", "k"), second, node("DequantizeLinear", "c s z", "d")]
    path = saved(tmp_path, [node("Gemm", "x w b", "g"), first, *quantiser, last], ["n", 2], constants)
    net, original, levels = ic.network(path), runtime(path), np.indices((17, 17)).reshape(2, -1)
    for lo in (-2, 600, -600):
        rows = lo + levels.T / 4
        ours = run(model_of(net, 2, lo, lo + 4, 1 / 4).program, levels).outputs["y0"].T
        np.testing.assert_array_equal(ours, original(rows)[0])
        np.testing.assert_array_equal(net(rows[7]).value, original(rows[7:8])[0][0])
