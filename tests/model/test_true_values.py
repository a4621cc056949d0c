"""Comparisons, rankings and roundings of unrounded functions go by their true values, ties included."""

import itertools
import math
import pickle

import pytest

import isingc as ic


@pytest.mark.parametrize(
    "condition",
    [
        "log(2) + log(3) == log(6)",
        "sqrt(2) * sqrt(8) >= 4 and sqrt(2) * sqrt(8) <= 4",
        "sqrt(2) < 1.4142135623730951 and sqrt(2) > 1.41421356237309504880168872420969807856967187537694807317667",
        "exp(1) * exp(2) == exp(3)",
        "sigmoid(3) + sigmoid(-3) == 1",
        "tanh(2) == 2 * sigmoid(4) - 1",
        "sum(softmax([1, 2, 4])) == 1",
        "log_softmax([5, 5])[0] == -log(2)",
        "log(1000) / log(10) // 1 == 3",
        "[7, 8, 9, 10][log(8) / log(2)] == 10",
        "quantize(sqrt(3) * sqrt(3) / 2, 1) == 2",
        "sigmoid(log(6) - log(2) - log(3), levels=2) == 1",
        "argmax([log(6), log(2) + log(3)]) == 0 and argmax([log(2) + log(3), log(6)]) == 0",
        "argmin([sqrt(2) * sqrt(2), 2]) == 0",
        "max([sqrt(2) * sqrt(2), 1]) == 2",
        "not all_different([sqrt(8), 2 * sqrt(2)])",
        "tanh(3000) + tanh(4000) < 2",
        "tanh(10 ** 9) < 1",
        "exp(-2000) + 1 > 1 and exp(1000) + 1 > exp(1000)",
        "sum([log(i) for i in range(1, 11)]) == log(3628800)",
        "[1, 2] @ log([4, 3]) == log(36)",
        "sqrt(18) % sqrt(2) == 0",
    ],
)
def test_constants(condition):
    assert ic.parse(f"output y = {condition}").evaluate({})["y"] == 1


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("log(x) >= 2 * log(2)", lambda x, y: x >= 4),
        ("log(x) > log(2) + log(3)", lambda x, y: x > 6),
        ("log(x) + log(y) >= log(10)", lambda x, y: x * y >= 10),
        ("log(x) + log(y) == log(6)", lambda x, y: x * y == 6),
        ("sqrt(x) * sqrt(y) > 2", lambda x, y: x * y > 4),
        ("sqrt(x) * sqrt(y) // 1", lambda x, y: math.isqrt(x * y)),
        ("quantize(sqrt(x) * sqrt(y), 4)", lambda x, y: (math.isqrt(x * y) + 2) // 4 * 4),
        ("log(x) / log(2) // 1", lambda x, y: x.bit_length() - 1),
        ("exp(x) * exp(-y) != exp(1)", lambda x, y: x - y != 1),
        ("sigmoid(x) + sigmoid(-y) >= 1", lambda x, y: x >= y),
        ("sigmoid(log(x) + log(y) - log(12), levels=2)", lambda x, y: x * y >= 12),
        ("tanh(300 * x) + tanh(300 * y) < 2", lambda x, y: 1),
        ("argmax([log(x) + log(y), log(10), log(6) + log(2) - log(x)])", lambda x, y: first_max(x * y, 10, 12 / x)),
        ("max([log(x) + log(2), log(y)]) <= log(6)", lambda x, y: max(2 * x, y) <= 6),
        ("softmax([log(x), log(y)])[0] >= 0.75", lambda x, y: x >= 3 * y),
        ("x * sqrt(2) >= sqrt(18)", lambda x, y: x >= 3),
        ("x * sqrt(2) > sqrt(18)", lambda x, y: x > 3),
        ("x * sqrt(2) >= 1.4142135623730951", lambda x, y: x >= 2),
        ("x * log(2) == y * log(8)", lambda x, y: x == 3 * y),
        ("x * log(2) + y * log(3) != log(72)", lambda x, y: (x, y) != (3, 2)),
        ("x * sqrt(3) * sqrt(3) // 3", lambda x, y: x),
        ("x / sqrt(3) * sqrt(3) // 1", lambda x, y: x),
        ("argmax([x * log(2), y * log(8)])", lambda x, y: 3 * y > x),
        ("argmin([x * sqrt(8), y * sqrt(2)])", lambda x, y: y < 2 * x),
        ("exp(x * log(2)) >= 8", lambda x, y: x >= 3),
        ("exp(x * log(2)) > 8", lambda x, y: x > 3),
        ("log(x) >= y * log(2)", lambda x, y: x >= 2**y),
        ("log([1, 2, 3, 4, 5, 6, 7, 8])[x] + log(y) > log(12)", lambda x, y: (x + 1) * y > 12),
    ],
)
def test_unknowns_in_the_interpreter_and_in_the_compiled_model(text, truth):
    model = ic.parse(f"var x: int(1, 7)\nvar y: int(1, 7)\noutput z = {text}")
    compiled = model.compile()
    for x, y in itertools.product(range(1, 8), repeat=2):
        values = {"x": x, "y": y}
        sample = compiled.encode(values)
        assert (model.evaluate(values)["z"], compiled.decode(sample)["z"]) == (truth(x, y), truth(x, y)), values
        assert compiled.bqm.energy(sample) == 0


def test_a_model_with_irrational_constants_can_be_pickled():
    compiled = ic.parse("var x: int(1, 7)\noutput y = x * sqrt(2) >= sqrt(18)").compile()
    assert pickle.loads(pickle.dumps(compiled)).decode(compiled.encode({"x": 3}))["y"] == 1


def first_max(*values):
    return values.index(max(values))


@pytest.mark.parametrize(
    ("text", "optimum"),
    [
        ("var x: int(1, 15)\nrequire log(x) >= 2 * log(3)\nminimize x", 9),
        ("var x: int(1, 7)\nvar y: int(1, 7)\nrequire log(x) + log(y) >= log(10)\nminimize x * y", 10),
        ("var x: bit[40]\nrequire sum(x / sqrt(2)) >= sqrt(18)\nminimize sum(x)", 6),
    ],
)
def test_an_optimum_on_a_tie(text, optimum):
    assert ic.parse(text).compile().solve(reads=20, seed=0).best.objective == optimum


@pytest.mark.parametrize(
    "text",
    [
        "(range(2000000) + 2) ** 600",
        "(range(2000000) + 10 ** 40) ** 16",
        "range(2000000) * 10 ** 3000",
        "range(2000)[:, None] + range(2000) + 10 ** 3000",
    ],
)
def test_arrays_of_long_numbers_are_refused_before_they_are_computed(text):
    with pytest.raises(ic.LimitError, match="bits in all"):
        ic.parse(f"output y = sum({text}) > 0").evaluate({})
