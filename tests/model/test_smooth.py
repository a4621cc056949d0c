"""`step=` on the smooth functions, `unrounded`, and fixed-point data."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import special

import isingc as ic
from isingc.ir.numbers import Numbers


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize(("count", "step"), [(1, 0.25), (2, 1), (5, 0.05), (32, 0.25), (500, 0.25), (7, 3)])
def test_softmax_keeps_its_error_bound(name, count, step):
    rng = np.random.default_rng(count)
    logits = np.round(rng.normal(size=(200, count)) * rng.choice([0.01, 0.3, 3, 30], (200, 1)), 3)
    # All rivals just on one side of a cut make the errors add up.
    logits[:100, 0] = np.round(step * (0.25 + 0.01 * rng.choice([-1, 1], 100)), 5)
    logits[:100, 1:] = np.round(step * (-(np.arange(100) // 2) / 2 - 0.25 + 0.01 * (-1) ** np.arange(100)), 5)[:, None]
    ours = getattr(ic, name)(logits, step=step).value
    assert np.abs(ours - getattr(special, name)(logits, axis=-1)).max() <= step
    assert name == "softmax" or ours.max() <= 0


def test_log_softmax_compiles_where_it_is_too_wide_to_tabulate():
    rng = np.random.default_rng(0)
    weights = rng.integers(-7, 8, (40, 6)) / 8

    def build(step):
        model = ic.Model()
        model.maximize(ic.log_softmax(model.bit("x", 40) @ weights, step=step)[model.choice("k", 6)])
        return model

    with pytest.raises(ic.PrecisionError):
        build(None).compile()
    compiled = build(0.25).compile()
    for x in rng.integers(2, size=(5, 40)):
        energy = compiled.bqm.energy(compiled.encode({"x": x, "k": 2}))
        assert -energy == pytest.approx(special.log_softmax(x @ weights)[2], abs=0.25)


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "exp", "log", "sqrt"])
def test_a_step_rounds_to_the_nearest_multiple(name):
    x, function = np.arange(1, 40) / 10, getattr(ic, name)
    np.testing.assert_array_equal(function(x, step=0.25).value, np.floor(function(x).value * 4 + 0.5) / 4)


def test_the_original_has_no_roundings():
    text = (
        "var x: real(0, 1, 0.1)\nmaximize quantize(x, 1) + tanh(x, levels=2) + log_softmax([x, 0], step=1)[0] + x // 1"
    )
    with ic.unrounded():
        original = ic.parse(text)
    assert original.evaluate({"x": 0.3}).objective == pytest.approx(0.3 + np.tanh(0.3) - np.log1p(np.exp(-0.3)))
    assert ic.parse(text).evaluate({"x": 0.3}).objective == 0 + 1 - 0.5


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("places", [8, 10, 20, 40])
def test_fixed_point_data_keeps_its_value(kind, places):
    exact = [Fraction(k, 2**places) for k in (*range(-128, 128), 257, 32767)]
    assert Numbers.of(np.array(exact, kind)).fractions().tolist() == exact
    assert [Numbers.of(kind(each)).fractions().item() for each in exact] == exact
    mixed = [Fraction(1, 10), Fraction(257, 2**places)]
    assert Numbers.of(np.array(mixed, kind)).fractions().tolist() == mixed


@pytest.mark.parametrize(
    "question",
    [
        lambda p, k: p[0].reshape(2, 2).flatten().argmax(),
        lambda p, k: p.T[::-1][:, 1].argmin(),
        lambda p, k: p[k].argmax(),
        lambda p, k: ic.stack([p[1, 3], p[1, 0], p[1, 2]]).argmax(),
        lambda p, k: p[0, 1] > p[0, 2],
        lambda p, k: p[0, 1] - p[0, 2] >= 0,
        lambda p, k: p[:, 1] - p[:, 3] < 0,
        lambda p, k: p[1] == p[1].max(),
        lambda p, k: p[k, 0] <= p[k, 1:].max(),
        lambda p, k: (2 * p + 1)[0, k] != (2 * p + 1)[0, 3],
    ],
)
@pytest.mark.parametrize("function", [ic.softmax, ic.log_softmax])
def test_softmax_entries_go_by_their_logits(question, function):
    rng, model = np.random.default_rng(1), ic.Model()
    logits, k = model.bit("x", (2, 40)) @ rng.integers(-3, 4, (40, 4)) * 100, model.bit("k")
    model.output("ours", question(function(logits), k))
    model.output("expected", question(logits, k))
    compiled = model.compile()
    for x in rng.integers(2, size=(6, 2, 40)):
        solution = compiled.decode(compiled.encode({"x": x, "k": x[0, 0]}))
        np.testing.assert_array_equal(solution["ours"], solution["expected"])


def test_entries_of_different_rows_do_not_go_by_their_logits():
    model = ic.Model()
    p = ic.softmax(model.int("x", 0, 9, (2, 2)))
    model.output("y", [p[0, 0] > p[1, 0], p[:, 0].argmax(), p[model.bit("k"), 0] > p[1, 0]])
    assert model.evaluate({"x": [[1, 0], [5, 9]], "k": 0})["y"].tolist() == [1, 0, 1]
