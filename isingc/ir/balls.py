"""Ball arithmetic, from Arb: each real number is a midpoint and a radius that is sure to cover it.

A ball can show that two numbers differ, but never that they are equal. So a question is asked at a low precision
first, and again at `TIE_BITS` if it stays open. What cannot be told apart there counts as equal.
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np
from flint import arb, ctx

from isingc.errors import ModelError
from isingc.ir import ops
from isingc.ir.curves import CURVES
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op

T = TypeVar("T")

QUICK_BITS = 256  # costs under a microsecond a function, and settles nearly all but ties
TIE_BITS = 4_096  # over 1,200 digits, at some 20 microseconds a function

_PRECISION = threading.RLock()  # python-flint keeps one precision for the whole process


class TooCloseError(Exception):
    """The present precision leaves the question open."""


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """Sets the precision of all ball arithmetic within."""
    with _PRECISION, ctx.workprec(bits):
        yield


def settle(question: Callable[[], T], extra_bits: int = 0) -> T:
    """The answer to a question about balls, at the lowest precision that gives one."""
    with suppress(TooCloseError), precision(QUICK_BITS):
        return question()
    with precision(TIE_BITS + extra_bits):
        return question()


def _allow_tie(x: arb) -> None:
    if ctx.prec < TIE_BITS:
        raise TooCloseError
    if not x.is_finite():
        raise ModelError("this value is undefined")


def sign(x: arb) -> int:
    """-1, 0 or 1."""
    if x > 0 or x < 0:
        return 1 if x > 0 else -1
    if not x.is_zero():
        _allow_tie(x)
    return 0


def floor(x: arb) -> int:
    """The largest integer that `x` reaches."""
    whole = x.floor().unique_fmpz()
    if whole is None:
        _allow_tie(x)
        return math.floor(_fraction(x.upper()))
    return int(whole)


def _fraction(exact: arb) -> Fraction:
    mantissa, exponent = map(int, exact.man_exp())
    return Fraction(mantissa << exponent) if exponent >= 0 else Fraction(mantissa, 1 << -exponent)


def to_decimal(x: arb, digits: int, most_places: int) -> tuple[int, int]:
    """`(n, places)`, where `n / 10**places` is `x` to at least this many significant digits.

    A number too small for `most_places` keeps its sign, as one unit in the last of them.
    """
    side = sign(x)
    if not side:
        return 0, 0
    if x.rel_accuracy_bits() < 4 * digits:
        _allow_tie(x)
    mantissa, exponent = x.mid().man_exp()
    magnitude = math.floor((mantissa.bit_length() + int(exponent) - 1) * math.log10(2))
    if magnitude > 308:
        raise ModelError("this value is undefined, or too large for float64")
    places = min(max(digits - magnitude, 0), most_places)
    return floor((x * 10**places + 0.5).mid()) or side, places


def of_fraction(value: Fraction | int) -> arb:
    """The tightest ball at the present precision."""
    return arb(value.numerator) / value.denominator


def of_numbers(numbers: Numbers, needed: Array) -> Array:
    """Balls for the needed flat elements of a batch of exact numbers, and zeros elsewhere."""
    return _at(needed, lambda n: arb(n) / numbers.den, numbers.data.astype(object))


def _at(needed: Array, function: Callable[[Any], arb], values: Array) -> Array:
    rows = values.reshape(-1, values.shape[-1])
    result = np.zeros(rows.shape, object)
    result[needed] = np.frompyfunc(function, 1, 1)(rows[needed])
    return result.reshape(values.shape)


def enclose(op: Op, needed: Array, operands: list[Numbers]) -> Array:
    """Balls around the needed flat elements of a curved op, from balls for its operands. An index stays a number."""
    x = operands[0].data
    match op:
        case ops.Function():
            return _at(needed, CURVES[op.name].enclose, x)
        case ops.Reciprocal():
            return _at(needed, lambda ball: 1 / ball, x)
        case ops.Softmax():
            whole_rows = op.reads(needed)[0]
            powers = _at(whole_rows, CURVES["exp"].enclose, x)
            totals = np.broadcast_to(powers.sum(-2, keepdims=True), x.shape)
            if op.log:
                return np.asarray(x - _at(needed, arb.log, totals))
            return np.asarray(powers * _at(needed, lambda ball: 1 / ball, totals))
        case ops.Add():
            return np.asarray(x + operands[1].data)
        case ops.Multiply():
            return np.asarray(x * operands[1].data)
        case ops.MatMul():  # of constants
            return np.asarray(x[..., 0] @ operands[1].data[..., 0])[..., None]
        case ops.Sum():
            return _at(needed, arb, x.sum(-2))
        case ops.Extreme():
            pick = arb.max if op.largest else arb.min
            return np.asarray(np.frompyfunc(lambda a, b: pick(arb(a), arb(b)), 2, 1).reduce(x, -2))
    return op.evaluate(*operands).data  # it only picks elements


def decide(op: Op, element: int, x: Any) -> int:
    """One flat element of an op that rounds, from a ball for what it reads: a row of balls, for `ArgMax`."""
    match op:
        case ops.Compare():
            return int(ops.RELATIONS[op.relation](sign(x), 0))
        case ops.Floor():
            return floor(x)
        case ops.Rank():
            row = np.broadcast_to(op.cuts.data, (*op.shape, op.cuts.shape[-1]))[np.unravel_index(element, op.shape)]
            return sum(sign(x * op.cuts.den - cut) >= 0 for cut in row.tolist())
    best = 0
    for place in range(1, len(x)):
        best = place if sign(x[place] - x[best]) > 0 else best
    return best
