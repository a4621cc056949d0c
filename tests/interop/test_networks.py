import itertools
import re

import numpy as np
import pytest
from interop.onnx_models import binarized, compiled_outputs, model_of, node, runtime, saved

import isingc as ic
from isingc.ir.interpreter import run


def spins(count):
    return np.array(list(itertools.product([-1, 1], repeat=count)))


def mlp(folder, activation="Tanh", shape=("batch", 4)):
    rng = np.random.default_rng(3)
    constants = {"w": rng.normal(size=(4, 3)), "b": rng.normal(size=3), "v": rng.normal(size=(3, 3))}
    nodes = [node("Gemm", "x w b", "s"), node(activation, "s", "h"), node("Gemm", "h v b")]
    return saved(folder, nodes, shape, constants)


def test_binarized_network_with_float_norm_compiles_exactly(tmp_path):
    path = binarized(tmp_path, np.random.default_rng(4), [6, 5, 4, 3])
    model, original = model_of(ic.network(path), 6, -1, 1, 2), runtime(path)
    np.testing.assert_array_equal(compiled_outputs(model, spins(6)), [original([x])[0][0] for x in spins(6)])
    assert not model.compile().notes


def test_class_after_a_last_norm_compiles_exactly(tmp_path):
    path = binarized(tmp_path, np.random.default_rng(5), [24, 20, 4], last_norm=True)
    net, original = ic.network(path), runtime(path)
    rows = np.random.default_rng(0).choice([-1, 1], (40, 24))
    model = model_of(lambda x: ic.argmax(net(x)), 24, -1, 1, 2)
    np.testing.assert_array_equal(compiled_outputs(model, rows), [original([x])[0].argmax() for x in rows])


@pytest.mark.parametrize("seed", range(8))
def test_scores_with_long_gains_compare_exactly(seed):
    rng, model = np.random.default_rng(seed), ic.Model()
    # Odd seeds have gains in a ratio of small numbers, and so ties.
    gains = rng.choice([-2, 0, 1, 2, 3], 3) * 1234567 if seed % 2 else rng.integers(-(10**7), 10**7, 3)
    offsets = rng.integers(-2, 3, 3) * 1234567 if seed % 2 else rng.integers(-(10**7), 10**7, 3)
    sums = np.array(list(itertools.product(range(-6, 8), repeat=3))).T
    exact, scores = (sums.T * gains + offsets), model.int("n", -6, 7, 3) * (gains / 1e7) + offsets / 1e7
    questions = [
        lambda s: s.argmax(-1),
        lambda s: s.argmin(-1),
        lambda s: s[..., 0] > s[..., 1],
        lambda s: s[..., 2] <= s[..., 1],
        lambda s: s[..., 0] != s[..., 2],
        lambda s: s[..., 1] == s.max(-1),
        lambda s: s[..., 1:].min(-1) > s[..., 0],
    ]
    model.output("answers", [question(scores) for question in questions])
    np.testing.assert_array_equal(run(model.program, sums + 6).outputs["answers"], [each(exact) for each in questions])


@pytest.mark.parametrize("scale", [1, 0.25, 0.3141593])
def test_class_after_a_float_bias_compiles_exactly(scale, tmp_path):
    rng = np.random.default_rng(8)
    constants = {"w": scale * rng.choice([-1.0, 1.0], (30, 4)), "b": rng.normal(size=4)}
    path = saved(tmp_path, [node("Gemm", "x w b", "s"), node("ArgMax", "s", axis=1, keepdims=0)], ["n", 30], constants)
    rows = rng.choice([-1, 1], (60, 30))
    np.testing.assert_array_equal(
        compiled_outputs(model_of(ic.network(path), 30, -1, 1, 2), rows), runtime(path)(rows)[0]
    )


def test_a_tie_in_decimals_gives_sign_zero(tmp_path):
    path = saved(tmp_path, [node("Gemm", "x w b", "s"), node("Sign", "s")], [1, 2], {"w": [[0.1], [0.2]], "b": [-0.3]})
    rows = [[1, 1], [1, 2], [0, 1], [-1, 2]]
    assert compiled_outputs(model_of(ic.network(path), 2), rows).ravel().tolist() == [0, 1, -1, 0]


@pytest.mark.parametrize("activation", ["Tanh", "Sigmoid", "Relu"])
def test_rounded_network_is_one_function_and_the_note_counts_it(activation, tmp_path):
    path, rows = mlp(tmp_path, activation), spins(4)
    net = ic.network(path, weight_bits=3, levels=3, samples=rows)
    model = model_of(net, 4, -1, 1, 2)
    ours = compiled_outputs(model, rows)
    np.testing.assert_allclose(ours, [net(x).value for x in rows], atol=1e-9)
    agreed = (ours.argmax(1) == runtime(path)(rows)[0].argmax(1)).sum()
    assert net.agreement(rows).agreed == agreed
    (note,) = model.compile().notes
    assert f"network(net.onnx, weight_bits=3, levels=3) agrees with the original in {agreed / 16:.1%} of 16" in note


def test_calls_share_one_note_in_the_report_of_a_text_program(tmp_path):
    mlp(tmp_path)
    (tmp_path / "two.qnn").write_text(
        'const net = network("net.onnx", weight_bits=3, levels=2)\nvar x: spin[2, 4]\n'
        "require argmax(softmax(net(x[0]))) != argmax(net(x[1]))\n"
    )
    compiled = ic.load(tmp_path / "two.qnn").compile()
    (note,) = compiled.notes
    assert "of 512 cases on random inputs" in note
    assert "agrees with the original" in str(compiled.report)


def test_levels_are_the_languages_own(tmp_path):
    x = np.arange(-30, 31) / 10
    for name, function in (("Tanh", ic.tanh), ("Sigmoid", ic.sigmoid)):
        for levels in (2, 3, 4):
            net = ic.network(saved(tmp_path, [node(name, "x")], [61]), levels=levels)
            np.testing.assert_array_equal(net(x).value, function(x, levels=levels).value)


@pytest.mark.parametrize(("bits", "values"), [(1, 2), (2, 3), (4, 15)])
def test_weights_keep_to_their_bits(bits, values, tmp_path):
    weights = np.random.default_rng(6).normal(size=(30, 20))
    net = ic.network(saved(tmp_path, [node("MatMul", "x w")], ["batch", 30], {"w": weights}), weight_bits=bits)
    rounded = net(np.eye(30)).value
    assert len(np.unique(rounded)) == values
    assert np.corrcoef(rounded.ravel(), weights.ravel())[0, 1] > 1 - 0.5**bits


def test_batch_axis_is_optional(tmp_path):
    net = ic.network(mlp(tmp_path, shape=[1, 4]))
    assert net([1, 2, 3, 4]).shape == (3,)
    assert net([[1, 2, 3, 4]]).value.tolist() == [net([1, 2, 3, 4]).value.tolist()]
    with pytest.raises(
        ic.ModelError, match=r"test_networks.py:\d+: the input `x` .* \[1, 4\], but this has shape \[5\]"
    ):
        net(np.ones(5))


def test_batch_axis_of_a_sequence_is_the_second(tmp_path):
    constants = {"w": np.full((1, 1, 2), 0.25), "r": np.ones((1, 1, 1))}
    path = saved(tmp_path, [node("RNN", "x w r", hidden_size=1)], ["a", "b", 2], constants)
    np.testing.assert_allclose(
        ic.network(path)(np.ones((3, 2))).value, runtime(path)(np.ones((3, 1, 2)))[0][:, 0], 1e-5
    )


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("Sin", "x", "e"), node("Cos", "e")], "operators that are not supported: Cos, Sin"),
        ([node("RNN", "x w w", hidden_size=1, clip=1.0)], "the attribute `clip` of RNN is not supported"),
        ([node("RNN", "x w w", hidden_size=1, activations=["Elu"])], "RNN `y`: the activation elu is not supported"),
        ([node("Pow", "w x")], "Pow `y`: its exponent must be stored in the file"),
        ([node("Mul", "x nan")], "NaN or infinity"),
        ([node("Add", "x nan", "s"), node("Sign", "s")], "NaN or infinity"),
        ([node("Expand", "x huge")], "at most 20,000,000 elements"),
    ],
)
@pytest.mark.parametrize("bits", [None, 4])
def test_refusals_name_their_cause(nodes, message, bits, tmp_path):
    path = saved(tmp_path, nodes, [1, 1, 1], {"w": np.ones((1, 1, 1)), "nan": [np.nan], "huge": [10**12]})
    with pytest.raises(ic.IsingcError, match=re.escape(message)):
        model_of(ic.network(path, weight_bits=bits), [1, 1, 1])


@pytest.mark.parametrize("options", [{"levels": 1}, {"weight_bits": 0}, {"weight_bits": 2.5}, {"samples": []}])
def test_bad_options_are_refused(options, tmp_path):
    with pytest.raises(ic.IsingcError, match=next(iter(options))):
        ic.network(mlp(tmp_path), **options)


@pytest.mark.filterwarnings("ignore")
def test_damaged_files_raise_only_our_errors(tmp_path):
    rng = np.random.default_rng(7)
    path = binarized(tmp_path, rng, [3, 2, 2])
    original, refused = np.frombuffer(path.read_bytes(), np.uint8), 0
    for trial in range(300):
        data = original[: rng.integers(len(original)) if trial % 10 == 0 else None].copy()
        data[rng.random(len(data)) < 0.003] = rng.integers(256)
        path.write_bytes(data.tobytes())
        try:
            model_of(ic.network(path, weight_bits=[None, 3][trial % 2]), 3).evaluate({"x": [1, 0, -1]})
        except ic.IsingcError:
            refused += 1
    assert 100 < refused < 300


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("labels", [[3, 7], [1, 5, 6], ["cat", "dog", "eel"]])
def test_scikit_learns_pipelines(labels, tmp_path):
    from skl2onnx import to_onnx
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    rows = np.random.default_rng(0).integers(2, size=(60, 30)).astype("f")
    classes = np.array(labels)[rows[:, :2].sum(1).astype(int) % len(labels)]
    pipeline = make_pipeline(StandardScaler(), MLPClassifier(4, max_iter=60, learning_rate_init=0.05, random_state=0))
    (tmp_path / "net.onnx").write_bytes(to_onnx(pipeline.fit(rows, classes), rows[:1]).SerializeToString())
    label, chances = ic.network(tmp_path / "net.onnx")(rows)
    expected = pipeline.predict(rows)
    assert label.value.tolist() == [labels.index(each) if isinstance(each, str) else each for each in expected]
    np.testing.assert_allclose(chances.value, pipeline.predict_proba(rows), atol=1e-5)
    net = ic.network(tmp_path / "net.onnx", weight_bits=6)
    ours = compiled_outputs(model_of(lambda x: net(x)[0], 30, 0, 1), rows[:20])
    assert (ours == label.value[:20]).mean() >= 0.9


@pytest.mark.parametrize(
    "last",
    [
        *(node(name, "s") for name in ("Softplus", "Gelu", "Softmax", "LogSoftmax", "Tanh", "Erf")),
        node("Gelu", "s", approximate="tanh"),
        node("Elu", "s", alpha=2.0),
        node("LayerNormalization", "s g"),
    ],
    ids=lambda last: last.op_type,
)
def test_a_step_makes_wide_smooth_layers_compile(last, tmp_path):
    rng = np.random.default_rng(9)
    constants = {"w": rng.integers(-3, 4, (30, 3)) / 4, "g": np.ones(3)}
    path, rows = (
        saved(tmp_path, [node("MatMul", "x w", "s"), last], ["n", 30], constants, opset=20),
        rng.integers(2, size=(20, 30)),
    )
    ours = compiled_outputs(model_of(ic.network(path, step=0.25), 30, 0, 1), rows)
    assert np.abs(ours - runtime(path)(rows)[0]).max() <= 0.25


def test_comparisons_after_a_softmax_in_the_file_go_by_the_logits(tmp_path):
    rng = np.random.default_rng(10)
    nodes = [node("MatMul", "x w", "s"), node("Softmax", "s", "p"), node("Split", "p", "a b", axis=1, num_outputs=2)]
    weights, rows = rng.integers(-9, 10, (40, 4)) * 1.0, rng.integers(2, size=(20, 40))
    path = saved(tmp_path, [*nodes, node("Greater", "a b")], [1, 40], {"w": weights})
    logits = rows @ weights
    np.testing.assert_array_equal(
        compiled_outputs(model_of(ic.network(path), 40, 0, 1), rows), logits[:, :2] > logits[:, 2:]
    )


@pytest.mark.parametrize("bits", [3, 4])
def test_a_rounded_gru_keeps_its_memory_beside_a_large_embedding(bits, tmp_path):
    rng = np.random.default_rng(11)
    shapes = {"e": (5, 16), "w": (1, 12, 16), "r": (1, 12, 4), "b": (1, 24), "v": (4, 5)}
    constants = {name: rng.normal(size=shape) * (0.4 if name == "w" else 1) for name, shape in shapes.items()}
    gru = node("GRU", "fed w r b", "h", hidden_size=4, linear_before_reset=1)
    path = saved(tmp_path, [node("Gather", "e x", "fed"), gru, node("MatMul", "h v")], [6, "n"], constants, tokens=True)
    net, texts = ic.network(path, weight_bits=bits, levels=5), rng.integers(5, size=(6, 60))
    expected = runtime(path)(texts)[0]
    assert np.abs(net(texts).value - expected).mean() < 0.25 * np.abs(expected).mean()

    model = ic.Model()
    text = model.choice("text", 5, 6)
    model.maximize(ic.log_softmax(net(text)[:, 0], step=0.25)[range(5), text[1:]].sum())
    compiled, given = model.compile(), {"text": texts[:, 0]}
    assert -compiled.bqm.energy(compiled.encode(given)) == model.evaluate(given).objective
