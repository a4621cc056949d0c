"""Each gadget's ground states are its truth table. Without tables and searches, the squared-sum gadgets are reached."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from promises import check_against

import isingc as ic
from isingc import pipeline
from isingc.circuit.polarity import FALSE_ONE
from isingc.penalties.gadget import walls_hold
from isingc.penalties.gadgets import conjunction, staircase

few = settings(max_examples=25)
weights = st.lists(st.integers(-7, 7).filter(bool), min_size=3, max_size=5).map(np.array)
small = st.integers(-7, 7)
ENCODINGS = ["one-hot", "domain-wall", "binary"]


@pytest.fixture(params=["searching", "plain"], scope="module")
def options(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "plain":
            patch.setattr(pipeline, "_SEARCH_WORK", 0)
        yield {"tables": request.param == "searching"}


def function_of_sum(w, build, oracle, options):
    model = ic.Model()
    model.output("y", build(w @ model.bit("x", len(w))))
    return check_against(model, lambda x: (0, {"y": oracle(int(w @ x))}), **options)


@few
@given(w=weights, bias=small)
def test_threshold(options, w, bias):
    function_of_sum(w, lambda s: ic.sign(s + bias), lambda s: 1 if s + bias >= 0 else -1, options)


@few
@given(w=weights, levels=st.integers(3, 6), scale=st.integers(1, 5))
def test_staircase(options, w, levels, scale):
    def nearest(s):
        return np.floor((levels - 1) / (1 + np.exp(-s / scale)) + 0.5) / (levels - 1)

    function_of_sum(w, lambda s: ic.sigmoid(s / scale, levels=levels), nearest, options)


@few
@given(w=weights, target=small)
def test_equality(options, w, target):
    function_of_sum(w, lambda s: s == target, lambda s: s == target, options)


@few
@given(w=weights, divisor=st.integers(2, 5))
def test_quotient_and_remainder(options, w, divisor):
    function_of_sum(w, lambda s: [s // divisor, s % divisor], lambda s: divmod(s, divisor), options)


@few
@given(w=weights, bias=small)
def test_rectifier(options, w, bias):
    function_of_sum(w, lambda s: ic.relu(s + bias), lambda s: max(s + bias, 0), options)


@few
@given(w=weights, cut=st.integers(1, 9))
def test_a_comparison_accepts_both_spellings_of_a_number(options, w, cut):
    function_of_sum(w, lambda s: ic.relu(s) >= cut, lambda s: s >= cut, options)


@few
@given(offsets=st.lists(st.integers(0, 2), min_size=3, max_size=4), index=st.booleans())
def test_argmax_and_maximum(options, offsets, index):
    model = ic.Model()
    model.output("y", (ic.argmax if index else ic.max)(model.int("x", 0, 2, len(offsets)) + offsets))
    check_against(model, lambda x: (0, {"y": (np.argmax if index else np.max)(x + offsets)}), **options)


@few
@given(w=weights, lo=small, width=st.integers(0, 9), excludes=st.booleans())
def test_range_and_exclusion(options, w, lo, width, excludes):
    model = ic.Model()
    total = w @ model.bit("x", len(w))
    model.require(total != lo if excludes else (lo <= total) & (total <= lo + width))
    check_against(
        model, lambda x: (0, {}) if (w @ x != lo if excludes else lo <= w @ x <= lo + width) else None, **options
    )


@pytest.mark.parametrize("first", ENCODINGS)
@pytest.mark.parametrize("second", ENCODINGS)
@settings(max_examples=5)
@given(costs=st.lists(small, min_size=20, max_size=20).map(lambda c: np.reshape(c, (5, 4))), gap=st.integers(-2, 2))
def test_a_table_of_two_choices_under_a_constraint(first, second, costs, gap):
    model = ic.Model()
    a, b = model.choice("a", 5), model.choice("b", 4)
    model.require(a - b != gap)
    model.minimize(ic.const(costs)[a, b])
    check_against(model, lambda a, b: (costs[a, b], {}) if a - b != gap else None, encodings={"a": first, "b": second})


@few
@given(signs=st.lists(st.sampled_from([-3, -1, 1, 3]), min_size=4, max_size=4), cut=st.integers(1, 4))
def test_one_sided_gates(options, signs, cut):
    model = ic.Model()
    x = model.bit("x", 5)
    model.minimize(ic.sum(ic.stack([x[0] * x[1] * x[2], x[1:].sum() >= cut, x[:4].any(), x[0] + x[4]]) * signs))
    check_against(
        model, lambda x: (np.dot([x[:3].all(), x[1:].sum() >= cut, x[:4].any(), x[0] + x[4]], signs), {}), **options
    )


def test_a_broken_gadget_fails_the_check(monkeypatch):
    monkeypatch.setattr(pipeline, "_SEARCH_WORK", 0)
    monkeypatch.setattr(staircase, "walls_hold", lambda walls, strength: walls_hold(walls, 0))
    with pytest.raises(AssertionError):
        function_of_sum(
            np.array([3, 4, 5, 6]),
            lambda s: ic.sigmoid(s / 2 - 4, levels=5),
            lambda s: np.floor(4 / (1 + np.exp(4 - s / 2)) + 0.5) / 4,
            {"tables": False},
        )


def test_a_half_gadget_fails_the_check(monkeypatch):
    whole = conjunction.conjunction_gadget
    monkeypatch.setattr(conjunction, "conjunction_gadget", lambda gate, _: whole(gate, FALSE_ONE))
    model = ic.parse("var x: bit[2]\noutput y = x[0] * x[1]")
    with pytest.raises(AssertionError, match="a ground state is wrong"):
        check_against(model, lambda x: (0, {"y": x.prod()}))
