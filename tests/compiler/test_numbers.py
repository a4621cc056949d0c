"""Floats and unrounded functions at the edges of what float64 holds."""

import numpy as np
import pytest
from promises import check_against

import isingc as ic


@pytest.mark.parametrize("encoding", ["binary", "domain-wall"])
@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("log(x*x - x + 1)", lambda x: np.log(x * x - x + 1)),
        ("tanh(sqrt(x*x - 2*x + 1))", lambda x: np.tanh(abs(x - 1))),
        ("quantize(log(x*x - x + 1), 0.5) >= 1", lambda x: x >= 2),
    ],
)
def test_a_function_is_defined_wherever_its_argument_can_go(text, function, encoding):
    model = ic.parse(f"var x: int(0, 4)[2]\nminimize [1, -2] @ ({text})")
    check_against(model, lambda x: ([1, -2] @ function(x), {}), encodings={"x": encoding})


@pytest.mark.parametrize(
    "statement",
    [
        "minimize exp(100 * x[0]) * exp(100 * x[1])",
        "minimize exp(100 * x[0]) * 1e300",
        "minimize 1e308 * x[0]",
        "minimize 10**400 * x[0]",
        "minimize sum(x) / 1e-320",
        "output y = 1e308 * exp(x)",
    ],
)
@pytest.mark.filterwarnings("error")
def test_overflow_is_refused_at_its_line(statement):
    with pytest.raises(ic.IsingcError, match=r":2:.*too large"):
        ic.parse(f"var x: int(0, 7)[2]\n{statement}").compile()


def test_coefficients_may_tail_off_to_nothing():
    kernel = np.exp(-(np.subtract.outer(np.arange(13.0), np.arange(13.0)) ** 2))
    model = ic.Model()
    x = model.bit("x", 13)
    model.require(x.sum() == 3)
    model.maximize(x @ kernel @ x)
    compiled = check_against(model, lambda x: (-x @ kernel @ x, {}) if x.sum() == 3 else None, tables=False)
    assert compiled.bqm.num_variables == 13


def test_divisors_that_reach_only_the_objective_need_no_common_denominator():
    rng, model = np.random.default_rng(0), ic.Model()
    x, divisors, chosen = model.bit("x", 400), rng.normal(size=400), np.arange(400) % 2
    model.require(x[::2] != x[1::2])
    model.minimize((x / divisors).sum())
    compiled = model.compile()
    assert compiled.bqm.energy(compiled.encode({"x": chosen})) == pytest.approx((chosen / divisors).sum())


@pytest.mark.parametrize("top", [6, 12, 50, 100, 300])
@pytest.mark.parametrize("encoding", ["one-hot", "domain-wall", "binary"])
def test_large_values_of_a_table_never_wipe_out_its_small_ones(top, encoding):
    model = ic.parse(f"var x: int(0, {top})\nminimize exp(x) - 3 * x")
    try:
        compiled = model.compile(encodings={"x": encoding})
    except ic.PrecisionError:
        assert top > 12
        return
    energies = [compiled.bqm.energy(compiled.encode({"x": x})) for x in range(4)]
    assert energies == pytest.approx(np.exp(range(4)) - 3 * np.arange(4), abs=1e-3)


def test_a_large_factor_on_a_product_loses_nothing():
    compiled = ic.parse("var x: int(0, 3)\nminimize (10**10 * x - 2 * 10**10) ** 2").compile()
    assert [compiled.bqm.energy(compiled.encode({"x": x})) for x in range(4)] == [4e20, 1e20, 0, 1e20]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("var k: choice(256)\nminimize sum(tanh(onehot(k, 256)[9] + range(10**6)))", "limit"),
        ("var b: bit\nh = b\nfor i in range(3000) { h = (h + b) * 1000 }\nminimize h", "14,000 bits"),
    ],
)
def test_what_would_fill_the_memory_is_refused(source, reason):
    with pytest.raises(ic.LimitError, match=rf":\d+: .*{reason}"):
        ic.parse(source).compile()


def test_tables_that_share_a_pass_keep_their_own_values():
    rng, model = np.random.default_rng(0), ic.Model()
    x, k, gains = model.bit("x", (70, 2)), model.choice("k", 3, (70, 1)), rng.normal(size=(70, 2))
    reach = np.arange(70)[:, None] % 2  # so that the tables differ in size
    model.output("y", ic.softmax(ic.tanh(x * gains + k * reach) * [1, 2]))
    model.output("z", ic.exp(ic.tanh(x[1:] - x[:-1])))
    compiled = model.compile()
    for _ in range(10):
        x, k = rng.integers(2, size=(70, 2)), rng.integers(3, size=(70, 1))
        solution, odds = (
            compiled.decode(compiled.encode({"x": x, "k": k})),
            np.exp(np.tanh(x * gains + k * reach) * [1, 2]),
        )
        assert solution["y"] == pytest.approx(odds / odds.sum(axis=1, keepdims=True))
        assert solution["z"] == pytest.approx(np.exp(np.tanh(x[1:] - x[:-1])))


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("quantize(relu(tanh(s)), 0.25)", lambda s: np.floor(4 * max(np.tanh(s), 0) + 0.5) / 4),
        ("quantize(clip(exp(s), 0.25, 2), 0.5)", lambda s: np.floor(2 * np.clip(np.exp(s), 0.25, 2) + 0.5) / 2),
        (
            "quantize(-minimum(0.75, sigmoid(s)), 0.5)",
            lambda s: np.floor(0.5 - 2 * min(0.75, 1 / (1 + np.exp(-s)))) / 2,
        ),
        ("relu(tanh(s)) == 0", lambda s: s <= 0),
        ("minimum(tanh(100 * s), 1) < 1", lambda s: 1),
    ],
)
def test_a_clipped_curve_is_rounded_and_compared_at_any_fan_in(text, function):
    compiled = ic.parse(f"var x: bit[100]\ns = (range(100) @ x - 2475) / 500\noutput y = {text}").compile()
    rng = np.random.default_rng(0)
    for density in np.linspace(0, 1, 30):
        x = (rng.random(100) < density) + 0
        assert compiled.decode(compiled.encode({"x": x}))["y"] == function((np.arange(100) @ x - 2475) / 500)


@pytest.mark.parametrize("text", ["log(softmax(s / 100))", "100 * softmax(s) - 1", "-2 * sigmoid(-s)"])
def test_a_rising_function_of_a_softmax_is_ranked_by_its_logits(text):
    def compiled(scores):
        return ic.parse(f"var x: bit[3, 40]\ns = x @ range(40)\noutput y = argmax({scores})").compile()

    assert compiled(text).bqm == compiled("s").bqm
