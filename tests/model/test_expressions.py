"""Expressions do what NumPy does, in the interpreter and in the compiled model alike."""

import numpy as np
import pytest

import isingc as ic

A = np.array([[2, -1, 0], [1, 3, -2]])
CUBE = np.arange(24).reshape(2, 3, 4)

# Each takes the library (NumPy or isingc), x of shape (2, 3) in -2..2, and k of shape (2,) in 0..2.
EXPRESSIONS = [
    "x.T @ A", "A.T @ x", "x @ x.T", "x[0] @ x[1]", "x @ CUBE", "x[0] @ CUBE", "CUBE.transpose(0, 2, 1) @ x[0]",
    "x[:, None] * x[None, ::-1]", "x[..., 1:][::-1]", "x[[1, 0], [0, 2]]", "x[A > 0]", "x.reshape(3, -1)",
    "x.sum(0)", "x.sum()", "x.mean(1)", "x.max(1)", "x.min(0)", "x.argmax()", "x.argmin(1)", "x.sum((0, 1))",
    "x ** 3", "x ** np.array([0, 1, 2])", "x // 2", "x // -2", "x % 3", "x % -3", "x / 4", "abs(x)", "-x", "7 - x",
    "x > A", "A >= x", "x == x[::-1]", "(x > 0) & (x < 2)", "(x > 0) | (A > 0)", "(x > 0) ^ (x[0] > 0)", "~(x > 0)",
    "(x > 0).any(0)", "(x >= -1).all()", "lib.where(x > 0, x, A)", "lib.where(A > 0, x, 5)", "lib.clip(x, -1, 1)",
    "lib.maximum(x, A)", "lib.minimum(1, x)", "lib.roll(x, 1, 1)", "lib.roll(x, -2)", "lib.stack([x, A], 1)",
    "lib.concat([x, A], 1)", "x[0][k]", "x[:, k]", "x[[0, 1], k]", "x[1, k[0]]", "const(CUBE)[:, k, k[::-1]]",
    "const(CUBE)[1, k[:, None], k]", "const(CUBE)[..., k[0] + 1]", "const(CUBE)[k[0] // 2, :, k]", "x[:, :0].sum()",
    "lib.tanh(x / 2)", "lib.exp(x[0]) @ A.T", "lib.sqrt(x * x)", "lib.log(k + 1)", "x[0, 1] * x[1, 2] * 0.5 + k[0]",
]  # fmt: skip


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_expression(text):
    model, rng = ic.Model(), np.random.default_rng(0)
    unknowns = {"x": model.int("x", -2, 2, (2, 3)), "k": model.choice("k", 3, 2)}
    model.output("y", eval(text, globals() | unknowns | {"lib": ic, "const": ic.const}))
    compiled = model.compile()
    for _ in range(8):
        values = {"x": rng.integers(-2, 3, (2, 3)), "k": rng.integers(3, size=2)}
        expected, sample = eval(text, globals() | values | {"lib": np, "const": np.asarray}), compiled.encode(values)
        for solution in (model.evaluate(values), compiled.decode(sample)):
            assert np.shape(solution["y"]) == np.shape(expected)
            assert np.allclose(solution["y"], expected, rtol=0, atol=1e-12)
        assert compiled.bqm.energy(sample) == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ic.const(0.1) + 0.2 <= 0.3", 1),
        ("ic.const(np.float32(0.1)) * 3 == 0.3", 1),
        ("ic.const(1e-30) + 1 > 1", 1),
        ("ic.const(2**62) * 4 + 1", 2**64 + 1),
        ("ic.sum(np.full(4, 2**62))", 2**64),
        ("ic.argmax(ic.tanh([20, 25]))", 1),
        ("ic.argmax(ic.softmax([-900, -800, -2000]) + 0)", 1),
        ("ic.tanh(40) < 1", 1),
        ("ic.sigmoid(50) > ic.sigmoid(49)", 1),
        ("ic.sign(ic.tanh(49) - ic.tanh(50))", -1),
        ("ic.log(ic.exp(2)) == 2", 1),
        ("ic.sqrt(0.01) == 0.1", 1),
        ("ic.tanh(30) // 1", 0),
        ("ic.sign(0)", 1),
        ("ic.sigmoid(0, levels=2)", 1),
        ("ic.quantize([-0.25, 0.25], 0.5).sum()", 0.5),
        ("ic.argmin([1, 0, 0])", 1),
    ],
)
def test_numbers_go_by_their_true_values(text, expected):
    assert eval(text).value == expected


def test_bounds_near_the_edge_of_int64_stay_exact():
    model = ic.Model()
    x = model.int("x", -2, 2, 2)
    model.output("y", ic.relu(x[0] * 2**62 + x[1] * 0.001) > 0)
    compiled = model.compile()
    assert compiled.decode(compiled.encode({"x": [0, 1]}))["y"] == 1


def test_float_terms_cancel_to_nothing_but_small_ones_stay():
    model = ic.Model()
    x, third = model.bit("x", 4), 1 / 3
    model.minimize(
        (third * x[0] + np.pi * x[0]) * x[1] - third * x[0] * x[1] - np.pi * x[0] * x[1] + 1e-30 * x[2] * x[3] + x[0]
    )
    assert dict(model.compile().bqm.quadratic) == {("x[3]", "x[2]"): 1e-30}


def test_saturated_curves_of_unknowns_go_by_their_true_values():
    model = ic.Model()
    x = model.int("x", 20, 23, 2)
    model.output("y", [ic.argmax(ic.tanh(x)), ic.sigmoid(9 * x[0]) < 1, ic.max(ic.tanh(x)) > ic.tanh(22)])
    compiled = model.compile()
    assert compiled.decode(compiled.encode({"x": [21, 23]}))["y"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x + np.ones(2)", "broadcast"),
        ("x @ np.ones(2)", "cannot multiply"),
        ("x[3]", "out of bounds"),
        ("model.output('y', x[x[0]]), model.compile()", "0..2"),
        ("model.output('y', x / (x + 1)), model.compile()", "division by zero"),
        ("x / 0", "division by zero"),
        ("x ** 0.5", "natural number"),
        ("model.output('y', ic.log(x + 1)), model.compile()", "undefined"),
        ("ic.log(0)", "undefined"),
        ("ic.log([0, 1]).value", "undefined"),
        ("ic.xnor(x, x)", r"a \* b"),
        ("bool(x[0] > 0)", "where"),
        ("x * np.nan", "NaN"),
        ("x[0] * np.inf", "NaN"),
        ("x + 'one'", "expected a number"),
        ("x[:0].max()", "empty"),
        ("ic.sigmoid(x, levels=1)", "at least 2"),
        ("model.require(x)", "0 or 1"),
        ("model.minimize(x)", "one number"),
        ("model.bit('x')", "already taken"),
        ("model.int('n', 3, 2)", "no values"),
    ],
)
def test_errors_point_at_the_python_line(text, message):
    model = ic.Model()
    with pytest.raises(ic.ModelError, match=message) as error:
        eval(compile(text, "user.py", "eval"), globals() | {"model": model, "x": model.spin("x", 3)})
    assert str(error.value).startswith("user.py:1:")


def test_checks_fall_back_on_listing_values_where_bounds_are_loose():
    model = ic.Model()
    a, b = model.bit("a"), model.bit("b")
    model.require(a + b - a * b)
    model.output("y", ic.const([5, 7])[a - a * b])
    compiled = model.compile()
    assert compiled.decode(compiled.encode({"a": 1, "b": 0}))["y"] == 7
    assert not model.evaluate({"a": 0, "b": 0}).feasible


def test_an_empty_requirement_holds_even_if_it_is_unrounded():
    model = ic.parse("var b: bit\nrequire sqrt(b + zeros([0, 2]))")
    assert model.evaluate({"b": 1}).feasible
    assert model.compile().bqm.num_variables == 1
