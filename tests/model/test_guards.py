"""An index, a `log`, a `sqrt` or a divisor is legal where it is guarded, and refused at its line where it is not."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import isingc as ic

PAY = [5, 1, 8, 3]
HEAD = f"const pay = {PAY}\nvar k: int(-2, 6)\nvar j: int(0, 3)\n"


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("output y = where(0 <= k < 4, pay[k], 0)", lambda k, j: PAY[k] if 0 <= k < 4 else 0),
        ("output y = where(k < 0, 1, where(k > 3, 2, pay[k]))", lambda k, j: 1 if k < 0 else 2 if k > 3 else PAY[k]),
        ("require 0 <= k <= j\noutput y = pay[k]", lambda k, j: PAY[k] if 0 <= k <= j else None),
        ("output y = pay[k + j]\nrequire abs(k + j - 1) < 2", lambda k, j: PAY[k + j] if 0 <= k + j < 3 else None),
        ("output y = k < 0 or k > 3 or pay[k] > 4", lambda k, j: not 0 <= k < 4 or PAY[k] > 4),
        ("require 0 <= k < 4 and pay[k] > 4\noutput y = k", lambda k, j: k if k in (0, 2) else None),
        ("output y = where(k % 2 == 0 and k >= 0, pay[k / 2], 0)", lambda k, j: PAY[k // 2] * (k in (0, 2, 4, 6))),
        ("output y = where(0 <= k < 4, onehot(k, 4) @ pay, 0)", lambda k, j: PAY[k] if 0 <= k < 4 else 0),
        ("output y = where(k > 0, log(k), 0)", lambda k, j: math.log(k) if k > 0 else 0),
        ("require k > j\noutput y = log(k - j) >= log(3)", lambda k, j: k - j >= 3 if k > j else None),
        ("output y = where(k >= j, sqrt(k - j) // 1, -1)", lambda k, j: math.isqrt(k - j) if k >= j else -1),
        ("output y = where(k > 1, log(log(k)), 0) > 0", lambda k, j: k > 2),
        ("output y = where(j > 0, k / j, 0)", lambda k, j: k / j if j else 0),
        ("require k != 0\noutput y = j / k >= 0.5", lambda k, j: j / k >= 0.5 if k else None),
        ("output y = log([k + 3, k])[0] > 0", lambda k, j: k > -2),
        ("const p = [0, 2]\noutput y = k * sum(where(p > 0, log(p) / p, 0))", lambda k, j: k * math.log(2) / 2),
        ("output y = sum(where(i < 3, pay[i + 1], k) for i in range(4))", lambda k, j: 12 + k),
        ("output y = sum(where(range(4) < 3, pay[range(4) + 1], k))", lambda k, j: 12 + k),
    ],
)
def test_a_guarded_value_is_right_wherever_it_counts(text, truth):
    model = ic.parse(HEAD + text)
    compiled = model.compile()
    for k, j in itertools.product(range(-2, 7), range(4)):
        solution = model.evaluate({"k": k, "j": j})
        assert solution.feasible == (truth(k, j) is not None)
        if solution.feasible:
            sample = compiled.encode({"k": k, "j": j})
            assert [solution["y"], compiled.decode(sample)["y"]] == pytest.approx([float(truth(k, j))] * 2)
            assert compiled.bqm.energy(sample) == pytest.approx(0)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("minimize pay[k]", 4, r"in 0..3, but this can be -2 \(at k = -2\)"),
        ("require k >= 0\nminimize where(k < 5, pay[k], 0)", 5, r"can be 4 \(at k = 4\)"),
        ("prefer 0 <= k < 4 else 100\nminimize pay[k]", 5, "index"),
        # If pay[k] were clipped, this would rule out every k that is too large.
        ("require k >= 0\nrequire pay[k] > 4", 5, "index"),
        ("require k >= 0\nminimize (k < 4) * pay[k]", 5, "index"),
        ("a = pay[k]\nb = log(j)\nminimize where(0 <= k < 4, a, b)", 5, r"`log` is undefined.*j = 0"),
        ("require k >= 0\nrequire log(k) >= 1", 5, "`log` is undefined"),
        ("output y = where(k >= -1, sqrt(k), 0)", 4, "`sqrt` is undefined"),
        ("output y = argmax(log([k, j + 1]))", 4, "`log` is undefined"),
        ("output y = sigmoid(j + log([0, 1])) > 0.5", 4, "`log` is undefined"),
        ("output y = j / j", 4, "division by zero"),
        ("q = k / j\nrequire q >= 1", 4, "division by zero"),
        ("output y = k // j", 4, "division by zero"),
        ("output y = k % [1, 0]", 4, "division by zero"),
        ("unused = pay[k]", 4, "index"),
        ("output y = where(j > 0, pay[4], 0)", 4, "but this is 4"),
        ("if where(1, 1 / 0, 2) > 0 { require j > 0 }", 4, "division by zero"),
    ],
)
def test_what_is_not_guarded_is_refused_at_its_line(text, line, message):
    with pytest.raises(ic.ModelError, match=message) as error:
        ic.parse(HEAD + text)
    assert error.value.loc.line == line


def test_in_python_the_guard_may_come_later():
    model = ic.Model()
    k = model.int("k", 0, 6, 500)
    model.maximize(ic.const(PAY)[k].sum())
    with pytest.raises(ic.ModelError, match=r"test_guards.py.*\(at k\[0\] = 4\)"):
        model.compile()
    model.require(k <= 3)
    model.require(k.sum() >= 10)
    assert model.evaluate({"k": [2] * 500}).objective == 4000


@pytest.mark.parametrize(
    ("use", "guard", "too_weak"),
    [
        ("minimize pay[sum(x)]", "sum(x) <= 3", "sum(x) <= 4"),
        ("minimize sum(x[:9]) / ((range(40) % 3 + 1) @ x)", "any(x)", "x[0] == x[1]"),
        ("minimize log(sum(x[:20]) - sum(x[20:]))", "sum(x[20:]) < n and n <= sum(x[:20])", "n <= sum(x[:20])"),
        ("minimize pay[(range(40) % 4) @ x]", "sum(x) == 1", "sum(x) <= 2"),
    ],
)
def test_a_guard_may_depend_on_more_assignments_than_can_be_listed(use, guard, too_weak):
    text = f"const pay = {PAY}\nvar x: bit[40]\nvar n: int(0, 20)\n{use}\nrequire "
    assert ic.parse(text + guard).compile().bqm.num_variables
    with pytest.raises(ic.ModelError, match="but this can be") as error:
        ic.parse(text + too_weak)
    assert error.value.loc.line == 4


@pytest.mark.parametrize(("divisors", "step"), [((-4, 3), 1), ((1, 5), 1), ((-3, -1), 1), ((-1, 1), 0.25)])
def test_an_unknown_divisor_works_as_in_python(divisors, step):
    model = ic.Model()
    a, b = model.int("a", -5, 6), model.real("b", *divisors, step)
    model.require(b != 0)
    model.output("whole", [a // b, a % b, a / b > 1.5, 2 / b == a / 2, a / b <= b / (a + 6)])
    model.output("ratio", a / b)
    compiled = model.compile()
    for x, y in itertools.product(range(-5, 7), np.arange(divisors[0], divisors[1] + step, step).tolist()):
        if y:
            sample, q = compiled.encode({"a": x, "b": y}), x / Fraction(y)
            for solution in (model.evaluate({"a": x, "b": y}), compiled.decode(sample)):
                assert solution["whole"].tolist() == [x // y, x % y, q > 1.5, x * y == 4, q <= Fraction(y) / (x + 6)]
                assert solution["ratio"] == pytest.approx(x / y)
            assert compiled.bqm.energy(sample) == 0


def test_a_divisor_may_have_very_many_values():
    model = ic.Model()
    a, b = model.int("a", 0, 10**6), model.int("b", 1, 10**5)
    model.output("y", [a // b, a % b, a / b + 1 >= 2, ic.quantize(a / b, 1)])
    assert model.evaluate({"a": 49, "b": 49})["y"].tolist() == [1, 0, 1, 1]
    assert model.evaluate({"a": 999_999, "b": 1234})["y"].tolist() == [*divmod(999_999, 1234), 1, 810]


def test_a_bound_on_a_ratio_of_sums_is_one_linear_constraint():
    rng = np.random.default_rng(0)
    value, weight = rng.integers(1, 99, (2, 40))
    ratio, linear = ic.Model(), ic.Model()
    x, y = ratio.bit("x", 40), linear.bit("x", 40)
    ratio.require(value @ x / (weight @ x + 1) >= 1.5)
    linear.require(value @ y >= 1.5 * (weight @ y + 1))
    assert ratio.compile().bqm.num_variables == linear.compile().bqm.num_variables
