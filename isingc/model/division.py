"""`/`, `//` and `%`, by any divisor, built from the other ops."""

import math
from fractions import Fraction
from weakref import WeakKeyDictionary

import numpy as np

from isingc.ir import ops
from isingc.ir.numbers import Numbers
from isingc.ir.op import Op, bounds, constant
from isingc.model import arithmetic, ordering
from isingc.model.arithmetic import add, const, multiply, negate, subtract
from isingc.model.arranging import broadcast, paired
from isingc.model.checks import Domain, is_always_in
from isingc.model.context import here, placed_at
from isingc.model.guards import guarded, positive
from isingc.model.indexing import index
from isingc.model.value_sets import possible_values

_QUOTIENTS: WeakKeyDictionary[Op, tuple[Op, Op]] = WeakKeyDictionary()  # by an unknown: the dividend and the divisor


def _is_zero(b: Op) -> Op:
    return ordering.compare_with_zero(b, "==")


def _guard(result: Op, b: Op) -> Op:
    """`result`, marked as undefined where the divisor is 0."""
    limits = bounds(b).data
    if ((limits[..., 0] > 0) | (limits[..., -1] < 0)).all():
        return result
    if is_always_in(_magnitude(b), Domain(has_zero=False), quickly=True):
        return result
    hint = "rule that out with a `require` or a `where`"
    return guarded(result, _is_zero(b), b, "division by zero is undefined", hint)


def _sign(b: Op) -> Op | None:
    """+1 or -1, as `b` is wherever it is not 0; None for +1 throughout."""
    limits = bounds(b).data
    if (limits >= 0).all():
        return None
    if ((limits[..., 0] >= 0) | (limits[..., -1] <= 0)).all():
        return const(np.where(limits[..., 0] >= 0, 1, -1))
    return subtract(multiply(ordering.compare_with_zero(b, ">="), const(2)), const(1))


def _signed(x: Op, sign: Op | None) -> Op:
    return x if sign is None else multiply(x, sign)


def _magnitude(b: Op) -> Op:
    return b if (bounds(b).data >= 0).all() else ordering.extreme(paired(b, negate(b)), largest=True)


def _without_zeros(b: Op) -> Op:
    """A constant divisor with 1 in place of each 0, where it is marked as undefined."""
    if (b.data if isinstance(b, ops.Const) else constant(b)).data.all():
        return b
    return _guard(add(b, _is_zero(b)), b)


def divide(a: Op, b: Op) -> Op:
    """`a / b`. It is exact if `b` is constant or has few values, and otherwise unrounded."""
    if b.is_constant:
        return arithmetic.divide(a, _without_zeros(b))
    quotient = multiply(a, _guard(_reciprocal(b), b))
    _QUOTIENTS[quotient] = a, b
    return quotient


def _reciprocal(b: Op) -> Op:
    values = None if b.is_curved else possible_values(b)
    if values is None:
        size = _magnitude(b)
        safe = size if (bounds(size).data > 0).all() else positive(size, _is_zero(b))
        return _signed(negate(ops.Function((safe,), b.shape, here(), "hyperbola")), _sign(b))
    values = values[values.data != 0] if values.data.any() else Numbers(np.ones(1, np.int64))
    table = arithmetic.divide(const(1), const(values))
    return index(table, (ops.Rank((b,), b.shape, here(), values[1:]),)) if values.shape[0] > 1 else _only(table, b)


def _only(table: Op, b: Op) -> Op:
    """The table's one entry, for each element of `b`. It still reads `b`, in case that is undefined."""
    return add(multiply(b, const(0)), arithmetic.reshaped(table, ()))


def is_quotient(x: Op) -> bool:
    """Whether `divide` made it, by an unknown."""
    return type(x) is ops.Multiply and x in _QUOTIENTS


def compare(a: Op, relation: str, b: Op) -> Op:
    """As `ordering.compare`, but a quotient is multiplied out, so that a bound on a ratio of sums stays linear."""
    divided = [side for side in (a, b) if is_quotient(side)]
    if not divided:
        return ordering.compare(a, relation, b)
    tops = [_QUOTIENTS[side][0] if is_quotient(side) else side for side in (a, b)]
    for own, side in enumerate((a, b)):
        if is_quotient(side):
            divisor = _QUOTIENTS[side][1]
            tops[own], tops[1 - own] = _signed(tops[own], _sign(divisor)), multiply(tops[1 - own], _magnitude(divisor))
    result = ordering.compare(tops[0], relation, tops[1])
    for side in divided:
        with placed_at(side.loc):
            result = _guard(result, _QUOTIENTS[side][1])
    return result


def floor_divide(a: Op, b: Op) -> Op:
    """`a // b`."""
    if b.is_constant or a.is_curved or b.is_curved:
        return ordering.floor(divide(a, b))
    return _guard(_long_division(a, b)[0], b)


def remainder(a: Op, b: Op) -> Op:
    """`a % b`, which has the sign of `b`."""
    if b.is_constant:
        return ordering.remainder(a, _without_zeros(b))
    if a.is_curved or b.is_curved:
        return subtract(a, multiply(floor_divide(a, b), b))
    return _guard(_long_division(a, b)[1], b)


def _long_division(a: Op, b: Op) -> tuple[Op, Op]:
    """The quotient and the remainder, with one comparison for each binary digit of the quotient."""
    sign, size = _sign(b), _magnitude(b)
    rest = broadcast(_signed(a, sign), arithmetic.common_shape(a.shape, b.shape))
    if not rest.size:
        return rest, rest
    lo, hi = bounds(rest).moved(lambda data: np.array([data.min(), data.max()])).fractions()
    least = _least_positive(size)
    # Adding this many divisors makes the dividend a natural number, and takes as many from the quotient.
    shift = math.ceil(max(-lo, 0) / least)
    quotient = const(-shift)
    rest = add(rest, multiply(size, const(shift))) if shift else rest
    for digit in reversed(range(max(1, (shift + math.floor(max(hi, 0) / least)).bit_length()))):
        part = multiply(size, const(2**digit))
        fits = ordering.compare(rest, ">=", part)
        quotient, rest = add(quotient, multiply(fits, const(2**digit))), subtract(rest, multiply(fits, part))
    return quotient, _signed(rest, sign)


def _least_positive(x: Op) -> Fraction:
    """No positive value of `x` is below this."""
    limits, values = bounds(x), possible_values(x)
    if values and (values.data > 0).any():
        return Fraction(int(values.data[values.data > 0][0]), values.den)
    return Fraction(max(int(limits.data.min()), 1), limits.den)
