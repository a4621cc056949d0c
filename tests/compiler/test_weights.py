"""Each rule gives sound weights, and small ones."""

import numpy as np
import pytest
from dwave.samplers import SteepestDescentSampler
from hypothesis import given, settings
from hypothesis import strategies as st
from promises import check_against

import isingc as ic

few = settings(max_examples=25)
generators = st.integers(0, 2**32).map(np.random.default_rng)


@few
@given(rng=generators, is_cover=st.booleans())
def test_packing_and_covering_weigh_just_above_one_item(rng, is_cover):
    sizes, values = rng.integers(0, 4, (2, 14)) * (rng.random((2, 14)) < 0.35), rng.integers(1, 30, 14)
    sizes, values = sizes[:, sizes.any(axis=0)], values[sizes.any(axis=0)]
    model, sense = ic.Model(), -1 if is_cover else 1
    x, limits = model.bit("x", len(values)), sizes.sum(axis=1) // 2
    model.require(sense * (sizes @ x - limits) <= 0)
    model.maximize(sense * values @ x)
    check_against(model, lambda x: (-sense * values @ x, {}) if (sense * (sizes @ x - limits) <= 0).all() else None)


def test_a_large_knapsack_weighs_just_above_its_best_item():
    rng, model = np.random.default_rng(0), ic.Model()
    x, values = model.bit("x", 200), rng.integers(1, 30, 200)
    model.require(rng.integers(1, 99, (5, 200)) @ x <= 4000)
    model.maximize(values @ x)
    assert model.compile().scales.heaviest == values.max() + 1


@few
@given(rng=generators, size=st.integers(3, 4), is_tour=st.booleans())
def test_permutations(rng, size, is_tour):
    flows = np.roll(np.eye(size, dtype=int), 1, axis=1) if is_tour else rng.integers(0, 4, (size, size))
    distances, prices = rng.integers(0, 20, (2, size, size))
    prices *= not is_tour
    model = ic.Model()
    k = model.choice("k", size, size)
    model.require(ic.all_different(k))
    model.minimize(ic.sum(flows * ic.const(distances)[k[:, None], k]) + ic.sum(ic.onehot(k, size) * prices))

    def oracle(k):
        return (
            ((flows * distances[k[:, None], k]).sum() + prices[range(size), k].sum(), {})
            if len(set(k)) == size
            else None
        )

    compiled = check_against(model, oracle, encodings={"k": "one-hot"})
    assert not is_tour or compiled.scales.heaviest <= distances.max() + 1


@few
@given(rng=generators, encoding=st.sampled_from(["one-hot", "domain-wall"]), count=st.sampled_from([3, 4, 8]))
def test_encodings_that_only_the_objective_reads(rng, encoding, count):
    length = 2 if count == 8 else 4
    costs, model = rng.normal(size=(length - 1, count, count)), ic.Model()
    k = model.choice("k", count, length)
    model.minimize(ic.const(costs)[np.arange(length - 1), k[:-1], k[1:]].sum())
    check_against(model, lambda k: (costs[np.arange(length - 1), k[:-1], k[1:]].sum(), {}), encodings={"k": encoding})


@pytest.mark.parametrize("objective", ["exp(50 - x / 8) + x", "1e20 * (x < 256) + 0.5 * x"])
def test_an_objective_that_would_cancel_to_rounding_error_is_refused(objective):
    with pytest.raises(ic.PrecisionError, match=r":2:(.|\n)*(clip|constraint)"):
        ic.parse(f"var x: int(0, 511)\nminimize {objective}").compile()


def test_a_weight_below_the_proved_one_gives_a_wrong_ground_state():
    model = ic.parse("var x: bit[3]\nrequire one: sum(x) <= 1\nmaximize [3, 4, 5] @ x")

    def oracle(x):
        return (-np.dot([3, 4, 5], x), {}) if x.sum() <= 1 else None

    assert check_against(model, oracle).lowering.is_proved
    with pytest.raises(AssertionError):
        check_against(model, oracle, weights={"one": 3})
    assert not model.compile().reweighted({"one": 3}).lowering.is_proved


@pytest.mark.parametrize("weights", [{"other": 1}, {"one": 0}, {"one": float("nan")}, {"one": "3"}, {"idle": 1}])
def test_bad_weights_are_refused(weights):
    model = ic.parse("var x: bit[3]\nrequire one: sum(x) <= 1\nrequire idle: sum(x) <= 3\nmaximize sum(x)")
    with pytest.raises(ic.InputError):
        model.compile(weights=weights)


@pytest.mark.parametrize(
    "source",
    [
        "var x: int(0, 10**10)\nminimize (x - 7654321987) ** 2",
        "var x: bit[40]\nminimize tanh(sqrt(range(40)) @ x)",
    ],
)
def test_what_float64_cannot_hold_is_refused_at_its_line(source):
    with pytest.raises(ic.PrecisionError, match=r":2:(.|\n)*(quantize|narrower range)"):
        ic.parse(source).compile()


def test_a_gadget_with_nothing_at_stake_weighs_more_than_the_last_digit():
    source = "var x: bit[3]\noutput y = x[0] * x[1]\nminimize [0.12345678, 0.5, 0.87654321] @ x"
    assert ic.parse(source).compile(tables=False).scales.lightest > 0.01


@pytest.mark.parametrize("clue", ["square[0, 0] == 3", "onehot(square[0, 0], 4)[3]"])
@pytest.mark.parametrize("objective", ["", "minimize square[0] @ [0.1, 0.7, 0.3, 0.2]"])
def test_for_sampling_no_local_minimum_goes_against_a_clue(clue, objective):
    model = ic.parse(f"""
        var square: choice(4)[4, 4]
        for i in range(4) {{ require all_different(square[i]) and all_different(square[:, i]) }}
        require {clue}
        {objective}""")

    def clue_bits(goal):
        compiled = model.compile(goal, encodings={"square": "one-hot"}, presolve=False)
        assert compiled.lowering.is_proved
        minima = SteepestDescentSampler().sample(compiled.bqm, num_reads=200, seed=0)
        return {int(bit) for bit in minima.record.sample[:, minima.variables.index("square[0,0]=3")]}

    assert clue_bits("sampling") == {1} != clue_bits("qubits")


@pytest.mark.parametrize("fixed", ["t[0] == 0", "t[1] == 2", "t[0] == 3 and t[2] == 0", "t[:3] == [2, 0, 1]"])
@pytest.mark.parametrize("seed", range(4))
def test_a_tour_with_fixed_stops_keeps_its_small_weights(fixed, seed):
    distance = np.random.default_rng(seed).choice([0, 1, 20], (4, 4))
    text = f"""
        const D = 0
        var t: choice(4)[4]
        require all_different(t) and all({fixed})
        minimize sum(D[t, roll(t, 1)])"""
    compiled = ic.parse(text, {"D": distance}).compile(encodings={"t": "one-hot"}, presolve=False)
    assert compiled.lowering.scales.lightest <= distance.max() + 1
    assert compiled.verify(method="enumeration").ok
