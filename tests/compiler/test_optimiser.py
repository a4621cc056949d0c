"""Each pass keeps the promises, and saves what it should."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from promises import check_against, check_gadgets, check_promises, gadgets_of

import isingc as ic
from isingc.lowering import sums
from isingc.passes.state_machine import as_machine

few = settings(max_examples=15)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def ancillas(source, **options):
    return sum(label.startswith("#") for label in ic.parse(source).compile(**options).labels)


def decoder(rng, tokens, neurons, steps, no_repeats=False):
    W, U, V = (rng.integers(-7, 8, (rows, neurons)) for rows in (neurons, tokens, tokens))
    model, h, score = ic.Model(), ic.ones(neurons), 0
    k = model.choice("k", tokens, steps)
    for token in k:
        h, score = ic.sign(W @ h + ic.const(U)[token]), score + (V @ h)[token]
    model.maximize(score)
    model.output("h", h)
    if no_repeats:
        model.require(k[1:] != k[:-1])

    def oracle(k):
        h, score = np.ones(neurons), 0
        for token in k:
            h, score = np.where(W @ h + U[token] >= 0, 1, -1), score + V[token] @ h
        return None if no_repeats and (k[1:] == k[:-1]).any() else (-score, {"h": h})

    return model, oracle


@few
@given(rng=generators, no_repeats=st.booleans(), options=st.sampled_from([{}, {"goal": "sampling"}, {"tables": False}]))
def test_recurrences(rng, no_repeats, options):
    check_against(*decoder(rng, 2 + no_repeats, 2, 3, no_repeats), **options)


def test_a_recurrence_becomes_a_state_machine_that_plain_annealing_solves():
    from dwave.samplers import SimulatedAnnealingSampler

    model, oracle = decoder(np.random.default_rng(0), 3, 4, 6)
    compiled = model.compile("sampling")
    best = min(oracle(np.array(k))[0] for k in itertools.product(range(3), repeat=6))
    energies = SimulatedAnnealingSampler().sample(compiled.bqm, num_reads=20, seed=0).record.energy
    assert set(gadgets_of(compiled)) == {"state machine"}
    assert energies.min() == best and np.mean(energies == best) > 0.5


def test_gate_by_gate_lowering_grows_linearly():
    sizes = [decoder(np.random.default_rng(1), 4, 16, steps)[0].compile(tables=False).bqm.shape for steps in (4, 8, 12)]
    assert np.allclose(*np.diff(sizes, axis=0), rtol=0.001)


@pytest.mark.parametrize(
    "source",
    [
        "var x: bit[3]\noutput y = sign(sum(x) + 1)",
        "var x: spin[3]\noutput y = -2 * x[::-1]",
        "var k: choice(5)\noutput y = tanh([3, 1, 4, 1, 5] @ onehot(k, 5))",
        "var k: choice(3)[4]\nrequire k[1:] != k[:-1]",
        "var x: bit[9]\nrequire sum(x) <= 1",
        "var x: bit[9]\nrequire not (x[1:] and x[:-1])",
        "var x: bit[9]\nrequire sum(x[1:] * x[:-1]) == 0",
        "var x: bit[9]\nprefer x[1:] != x[:-1] else 1",
        "var x: bit[30]\nrequire sum(x) <= 1\noutput y = (range(30) % 3 + 1) @ x > 3",
        "var x: bit[3]\nunused = sign(sum(x) - 2)\noutput y = [unused, x[0]][1]",
    ],
)
def test_no_ancilla_is_needed(source):
    assert ancillas(source) == 0


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        ("var x: bit[20]\noutput y = sign(range(20) @ x - 90)", "threshold"),
        ("var x: bit[20]\noutput y = sigmoid((sum(x) - 10) / 2, levels=4)", "staircase"),
        ("var x: bit[20]\ns = range(20) @ x\noutput y = (s > 50) + (s > 90)", "staircase"),
        ("var x: int(0, 7)[5]\noutput y = argmax(x)", "argmax"),
        ("var x: int(-20, 20)\noutput y = relu(x)", "rectifier"),
        ("var x: int(0, 1000)\noutput y = x // 7", "quotient"),
        ("var x: bit[20]\nrequire sum(x) <= 1", "slack-free range"),
        ("var x: bit[20]\nrequire sum(x) != 9", "either side"),
        ("var x: bit[20]\nmaximize all(x)", "implication"),
        ("var x: bit[2]\nrequire x[0] <= x[1]", "exclusion"),
        ("var x: bit[4]\nrequire sum(x[1:]) <= 2 * x[0]", "synthesised"),
        ("var x: bit[4]\nrequire sum(x) == 0", "pin"),
    ],
)
def test_each_structure_gets_one_gadget(source, kind):
    assert gadgets_of(ic.parse(source).compile(presolve=False)) == {kind: 1}


def test_equal_and_opposite_comparisons_share_a_gadget():
    declared = "var x: bit[20]\ns = range(20) @ x\n"
    assert ancillas(declared + "output y = [s >= 70, 2 * s > 139, s < 70]") == ancillas(declared + "output y = s >= 70")


def test_monotone_functions_become_thresholds():
    declared = "var x: bit[20]\ns = range(20) @ x - 90\n"
    plain = ancillas(declared + "output y = s >= 0")
    for expression in ("sign(tanh(s))", "sigmoid(s / 9) >= 0.5", "2 * sigmoid(tanh(s)) - 1 >= 0", "exp(-s) <= 1"):
        assert ancillas(f"{declared}output y = {expression}") == plain


def test_a_threshold_gets_its_smallest_weights():
    compiled = ic.parse("var x: bit[5]\noutput y = [1001, 1002, 1003, 1004, 1005] @ x >= 2500").compile()
    assert max(map(abs, compiled.bqm.quadratic.values())) <= 6


@few
@given(rng=generators)
def test_long_decimals_on_a_few_bits_are_compared_exactly(rng):
    from fractions import Fraction

    w, model = rng.normal(size=5), ic.Model()
    x = model.bit("x", 5)
    model.output("y", [w @ x >= 0.25, ic.argmax([w[:3] @ x[:3], w[3:] @ x[3:], 0])])
    model.require(w[::-1] @ x <= 1)
    exact = np.array([Fraction(str(weight)) for weight in w])

    def oracle(x):
        best = np.argmax([exact[:3] @ x[:3], exact[3:] @ x[3:], 0])
        return (0, {"y": [exact @ x >= 0.25, best]}) if exact[::-1] @ x <= 1 else None

    check_against(model, oracle)


@settings(max_examples=6)
@given(rng=generators, budget=st.integers(2, 4))
def test_binarized_neurons_share_one_count_under_a_budget(rng, budget):
    W, bias, model = rng.choice([-1, 1], (5, 13)), rng.integers(-1, 2, 5), ic.Model()
    x = model.bit("x", 13)
    model.require(x.sum() <= budget)
    model.output("y", W @ x + bias >= 0)
    model.maximize(x.sum())
    compiled = check_against(model, lambda x: (-x.sum(), {"y": W @ x + bias >= 0}) if x.sum() <= budget else None)
    assert any(label.startswith("#count") for label in compiled.labels)


def test_a_wide_sum_is_split_and_stays_right(monkeypatch):
    model = ic.parse("var x: bit[200]\nrequire sum(x) == 2\nminimize range(200) @ x")
    assert model.compile().bqm.num_interactions < model.compile("sampling").bqm.num_interactions / 5

    monkeypatch.setattr(sums, "_LEAST_SPLIT", 8)
    monkeypatch.setattr(sums, "_MOST_UNSPLIT", 8)
    compiled = ic.parse("var x: bit[16]\nrequire sum(x) == 1\nminimize -range(16) @ x").compile(
        tables=False, presolve=False
    )
    assert gadgets_of(compiled)["sum"] == 2
    check_gadgets(compiled, np.random.default_rng(0))
    check_promises(compiled, [({"x": row}, -place) for place, row in enumerate(np.eye(16))])


@settings(max_examples=5)
@given(rng=generators)
def test_a_product_that_many_sums_read_becomes_a_number(rng):
    W, model = rng.integers(-3, 4, (16, 2)), ic.Model()
    a, b = model.int("a", 0, 2, 2), model.int("b", -1, 1, 2)
    model.output("y", (W @ (a * b)).sum() >= 1)
    compiled = check_against(model, lambda a, b: (0, {"y": (W @ (a * b)).sum() >= 1}), encodings={"a": "binary"})
    assert "sum" in gadgets_of(compiled) or not W.sum(axis=0).any()


def test_the_cost_model_picks_encodings():
    def chosen(source):
        return ic.parse(source).compile().readout.encodings["k"]

    ring = "var k: choice(4)[12]\n"
    assert chosen(ring + "minimize sum(sqrt(reshape(range(16), [4, 4]))[k[1:], k[:-1]])") == "domain-wall"
    assert chosen(ring + "for d in range(1, 6) { require k != roll(k, d) }") == "one-hot"
    assert chosen("var k: choice(16)[3]\nrequire sum(k) == 20") == "binary"


@pytest.mark.parametrize("options", [{"goal": "speed"}, {"encodings": {"z": "binary"}}, {"encodings": {"x": "gray"}}])
def test_bad_options_are_refused(options):
    with pytest.raises(ic.InputError):
        ic.parse("var x: int(0, 3)").compile(**options)


@few
@given(rng=generators, tables=st.booleans())
def test_a_table_of_any_function(rng, tables):
    values, model, asked = rng.integers(-3, 4, (3, 5)), ic.Model(), []
    a, x = model.choice("a", 3), model.bit("x", 2)

    def function(a, total):
        asked.append((a, total))
        return values[a, total]

    model.minimize(ic.table(function, a, a + x.sum()))
    assert sorted(asked) == [(a, a + extra) for a in range(3) for extra in range(3)]
    check_against(model, lambda a, x: (values[a, a + x.sum()], {}), tables=tables)


def test_unrounded_functions_of_wide_sums_and_of_rows():
    model = ic.Model()
    x = model.bit("x", 7)
    logits = ic.stack([x[0] + x[1], 2 * x[2], x[0] - x[2]])
    model.minimize(ic.tanh(x.sum() - 3) + ic.quantize(ic.log_softmax(logits), 0.25)[0])

    def oracle(x):
        z = np.array([x[0] + x[1], 2 * x[2], x[0] - x[2]])
        return np.tanh(x.sum() - 3) + np.floor(4 * (z[0] - np.log(np.exp(z).sum())) + 0.5) / 4, {}

    check_against(model, oracle)


@pytest.mark.parametrize("caps", [[0], [0, 0], [0, 2], [1, 0]])
def test_a_wide_cap_of_zero_is_enforced(caps):
    model = ic.Model()
    x = model.bit("x", (len(caps), 60))
    model.require(x.sum(axis=1) <= caps)
    model.maximize(x.sum())
    compiled = model.compile(presolve=False)
    best = compiled.encode({"x": np.arange(60) < np.array(caps)[:, None]})
    assert compiled.bqm.energy(best) == -sum(caps)
    assert compiled.bqm.energy(best | {f"x[{caps.index(0)},7]": 1}) > -sum(caps)


@pytest.mark.parametrize(("width", "neurons"), [(40, 0), (13, 4)])
def test_a_state_machine_keeps_a_cap_that_only_digits_enforce(width, neurons):
    model = ic.Model()
    x = model.bit("x", width)
    model.require(x.sum() <= 1)
    model.output("y", np.random.default_rng(0).choice([-1, 1], (neurons, width)) @ x >= 0)
    compiled = model.compile()
    assert gadgets_of(compiled)["sum"]
    machine = as_machine(compiled.lowering.unweighted.circuit, 20_000).machine
    paths = {0: 1}
    for tail, head in zip(machine.tail, machine.head, strict=True):
        paths[head] = paths.get(head, 0) + paths[tail]
    assert paths[machine.head.max()] == width + 1
