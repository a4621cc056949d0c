"""Comparing, ranking and rounding by true values, where unrounded functions make those irrational.

There are three cases.

- Values that hold an unrounded function of unknowns, and curved constants, are *decided* in float64 with a running
  bound on the error, and in ball arithmetic where that bound leaves doubt.
- A curved constant that meets an unknown, as in `x * sqrt(2)`, is *approximated* by a decimal of `DIGITS` digits, so
  that the result is an exact fraction which every stage can handle.
- Such a result is within its *drift* of the true value. A comparison with it is widened by that much when it is built.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from flint import arb

from isingc.errors import LimitError
from isingc.ir import balls, ops
from isingc.ir.curves import CURVES
from isingc.ir.numbers import Array, Numbers, too_many_digits
from isingc.ir.op import Op, blamed_on, bounds, cached, constant, schedule
from isingc.limits import MAX_NUMBER_BITS

DIGITS = 48  # three times those of a float64, and few enough that a product of 80 such numbers is within the limit
ALL_DIGITS = balls.TIE_BITS // 3  # more than the finest ball has

_MOST_PLACES = 400  # past the smallest float64
_ROUNDING = 2.0**-48  # of one float64 operation: 32 half-units, which covers NumPy's `exp`, `log` and `tanh`
_UNDERFLOW = 2.0**-1000
_MOST_EXTRA_BITS = 2**16  # a function takes some 3 ms at this precision

# Around the constants that have been approximated. They are not in the ops' own caches, since they cannot be pickled.
_QUICK_BALLS: WeakKeyDictionary[Op, Array] = WeakKeyDictionary()


class Estimate(NamedTuple):
    """Floats, and how far each may be from the true value."""

    value: Array
    error: Array


def _is_leaf(op: Op) -> bool:
    """Its value is at hand as an exact fraction, which is the true one or within its drift of it."""
    return not (op.is_inexact or (op.is_constant and op.is_curved)) or isinstance(op, ops.Remainder)


def _inputs(op: Op) -> tuple[Op, ...]:
    return () if _is_leaf(op) else op.operands


def decide(op: Op, values: Mapping[Op, Numbers]) -> Numbers:
    """The value of an op that rounds. `values` holds the exact unknowns beneath its operand."""

    def exact(leaf: Op) -> Numbers:
        return constant(leaf) if leaf.is_constant else values[leaf]

    (source,) = op.operands
    with np.errstate(all="ignore"), blamed_on(op.loc):
        estimates = _estimate(source, exact)
        x, error = np.broadcast_arrays(*estimates[source])
        result, is_sure = _decide_in_floats(op, x, error)
        if is_sure.all():
            return Numbers(result)
        answers = result.reshape(op.size, -1).astype(object)
        is_open = ~is_sure.reshape(answers.shape)
        for bits in (balls.QUICK_BITS, balls.TIE_BITS + _saturation_bits(estimates)):
            if is_open.any():
                with balls.precision(bits):
                    _decide_in_balls(op, exact, answers, is_open)
    return Numbers(answers.reshape(result.shape)).narrowed()


def _estimate(root: Op, exact: Callable[[Op], Numbers]) -> dict[Op, Estimate]:
    estimates: dict[Op, Estimate] = {}
    for op in schedule([root], lambda each: () if "error" in each.cache else _inputs(each)):
        if "error" in op.cache:
            estimates[op] = Estimate(op.cache["estimate"].data, op.cache["error"].data)
            continue
        if _is_leaf(op):
            value, error = _floats(exact(op)), _floats(drift(op)) if op.is_curved else np.zeros(())
        else:
            value, error = _estimate_op(op, [estimates[operand] for operand in op.operands], exact)
        estimates[op] = Estimate(value, error * (1 + _ROUNDING) + np.abs(value) * _ROUNDING + _UNDERFLOW)
        if op.is_constant:  # so that a loop which tests a running total does not go over it all each time
            op.cache["estimate"], op.cache["error"] = map(Numbers, estimates[op])
    return estimates


def _floats(numbers: Numbers) -> Array:
    try:
        return numbers.floats()
    except LimitError:
        return np.full(numbers.shape, np.nan)  # which leaves every decision to the balls


def _estimate_op(op: Op, operands: list[Estimate], exact: Callable[[Op], Numbers]) -> Estimate:
    x, error = operands[0]
    if isinstance(op, ops.Function | ops.Reciprocal):
        apply = CURVES[op.name].apply if isinstance(op, ops.Function) else np.reciprocal
        value, spread = apply(x), np.abs(apply(x + error) - apply(x - error))  # NaN, so in doubt, off the domain
        has_pole = isinstance(op, ops.Reciprocal) or op.name == "hyperbola"
        return Estimate(value, np.where(error < np.abs(x), spread, np.inf) if has_pole else spread)
    errors = [Numbers(each.error) for each in operands]
    if isinstance(op, ops.Lookup):
        indexes = [exact(index) for index in op.operands[1:]]
        return Estimate(op.evaluate(Numbers(x), *indexes).data, op.evaluate(errors[0], *indexes).data)
    value = op.evaluate(*(Numbers(each.value) for each in operands)).data
    if isinstance(op, ops.Softmax):
        in_logs = 4 * error.max(-2, keepdims=True) + x.shape[-2] * _ROUNDING + 0 * value
        return Estimate(value, in_logs if op.log else value * np.expm1(in_logs))
    if isinstance(op, ops.Sum | ops.MatMul):  # each term is rounded again with every later one
        errors[0] = Numbers(error + np.abs(x) * op.operands[0].shape[-1] * _ROUNDING)
    return Estimate(value, _carry(op, [Numbers(np.abs(each.value)) for each in operands], errors).data)


def _carry(op: Op, sizes: list[Numbers], errors: list[Numbers]) -> Numbers:
    """The error of a polynomial or a selection, from its operands' magnitudes and errors."""
    if op.multiplies:
        return op.evaluate(sizes[0] + errors[0], errors[1]) + op.evaluate(errors[0], sizes[1])
    if isinstance(op, ops.Extreme):
        return errors[0].moved(lambda data: data.max(-2))
    return op.bound(*errors)[..., -1:] if isinstance(op, ops.Lookup) else op.evaluate(*errors)


def _decide_in_floats(op: Op, x: Array, error: Array) -> tuple[Array, Array]:
    """The results, and which of them hold however large the errors really are."""
    is_sure = np.isfinite(x) & (error < np.inf)
    lo, hi = np.where(is_sure, x - 2 * error, 0), np.where(is_sure, x + 2 * error, 0)
    if isinstance(op, ops.ArgMax):
        rivals = (hi >= lo.max(-2, keepdims=True)).sum(-2)
        return lo.argmax(-2), is_sure.all(-2) & (rivals == 1)
    if isinstance(op, ops.Floor):
        is_sure &= np.floor(lo) == np.floor(hi)
        return np.where(is_sure, np.floor(lo), 0).astype(np.int64), is_sure
    result = op.evaluate(Numbers(lo)).data
    agree = (lo > 0) | (hi < 0) if isinstance(op, ops.Compare) else result == op.evaluate(Numbers(hi)).data
    return result, is_sure & agree


def _saturation_bits(estimates: Mapping[Op, Estimate]) -> int:
    """The bits that it takes to tell tanh(x) from 1, or exp(x) + 1 from exp(x): under three for each unit of x."""
    arguments = [
        np.fmax.reduce(np.abs(estimates[op.operands[0]].value), axis=None, initial=0)
        for op in estimates
        if (isinstance(op, ops.Softmax) or (isinstance(op, ops.Function) and op.name in ("exp", "sigmoid", "tanh")))
        if op.operands[0] in estimates
    ]
    return int(min(3 * max(arguments, default=0), _MOST_EXTRA_BITS))


def _decide_in_balls(op: Op, exact: Callable[[Op], Numbers], answers: Array, is_open: Array) -> None:
    """Fills in and closes the open answers that the present precision settles."""
    elements, columns = np.flatnonzero(is_open.any(1)), np.flatnonzero(is_open.any(0))

    def in_columns(leaf: Op) -> Numbers:
        return exact(leaf) if exact(leaf).shape[-1] == 1 else exact(leaf)[..., columns]

    x = _enclose(op.operands[0], op.reads(elements)[0], in_columns, {})
    x = x.reshape(op.size, *x.shape[len(op.shape) :])
    for element, place in zip(*np.nonzero(is_open[:, columns]), strict=True):
        with suppress(balls.TooCloseError):
            answers[element, columns[place]] = balls.decide(op, element, x[element, ..., place][()])
            is_open[element, columns[place]] = False


def _enclose(root: Op, elements: Array, exact: Callable[[Op], Numbers], known: Mapping[Op, Array]) -> Array:
    """Balls around these flat elements of an op. Those of the `known` ops are used as they are."""
    order = schedule([root], lambda op: () if op in known else _inputs(op))
    needed = {root: elements}
    for op in reversed(order):
        if _inputs(op) and op not in known:
            for operand, rows in zip(op.operands, op.reads(needed[op]), strict=True):
                needed[operand] = np.union1d(needed[operand], rows) if operand in needed else rows
    found: dict[Op, Array] = {}
    for op in order:
        if op in known:
            found[op] = known[op]
        elif _is_leaf(op):
            found[op] = balls.of_numbers(exact(op), needed[op])
            if op.is_curved:
                found[op] = found[op] + balls.of_numbers(drift(op), needed[op]) * arb(0, 1)
        else:
            count = 1 if isinstance(op, ops.Lookup) else len(op.operands)
            operands = [*(Numbers(found[each]) for each in op.operands[:count]), *map(exact, op.operands[count:])]
            found[op] = balls.enclose(op, needed[op], operands)
    return found[root]


def is_approximated(op: Op) -> bool:
    """Whether a curved constant is rounded afresh. Scaling and picking stay exact, so that a shared factor survives."""
    if op.multiplies:
        return all(operand.is_curved for operand in op.operands)
    return op.is_curved and isinstance(op, ops.Unrounded | ops.Reciprocal | ops.Add | ops.Sum)


def approximate(op: Op, digits: int = DIGITS) -> Numbers:
    """A curved constant to this many significant digits. One that is a shorter decimal comes out exactly."""
    decimals, left = [(0, 0)] * op.size, np.arange(op.size)
    most_places = _MOST_PLACES if digits == DIGITS else MAX_NUMBER_BITS // 4
    if digits == DIGITS:
        with balls.precision(balls.QUICK_BITS):
            _QUICK_BALLS[op] = _enclose(op, left, constant, _QUICK_BALLS)
            left = _round_balls(_QUICK_BALLS[op], left, decimals, digits, most_places)
    if len(left):
        with balls.precision(balls.TIE_BITS + 4 * digits):
            _round_balls(_enclose(op, left, constant, {}), left, decimals, digits, most_places)
    if digits > DIGITS and any(places == most_places for _, places in decimals):
        raise too_many_digits()
    most = max((places for _, places in decimals), default=0)
    data = np.array([n * 10 ** (most - places) for n, places in decimals], object)
    return Numbers(data.reshape(*op.shape, 1), 10**most).reduced()


def _round_balls(x: Array, elements: Array, decimals: list[tuple[int, int]], digits: int, most_places: int) -> Array:
    """Fills in `decimals`, and returns the elements that need more precision."""
    left = []
    for element, ball in zip(elements.tolist(), x.ravel()[elements], strict=True):
        try:
            decimals[element] = balls.to_decimal(ball, digits, most_places)
        except balls.TooCloseError:
            left.append(element)
    return np.array(left, np.int64)


def drift(op: Op) -> Numbers:
    """How far each element's exact value may be from its true one, for an op that is not inexact. A batch of one."""

    def needs(each: Op) -> tuple[Op, ...]:
        is_source = isinstance(each, ops.Table | ops.Remainder) or (each.is_constant and is_approximated(each))
        return each.operands if each.is_curved and not is_source else ()

    def size(each: Op) -> Numbers:
        return bounds(each).moved(lambda data: np.abs(data).max(-1, keepdims=True))

    def compute(each: Op) -> Numbers:
        if needs(each):
            return _carry(each, list(map(size, each.operands)), [operand.cache["drift"] for operand in each.operands])
        if each.is_constant and is_approximated(each):
            return size(each) * Numbers.of(Fraction(1, 10**DIGITS))
        return Numbers(np.zeros((*each.shape, 1), np.int64))

    return cached(op, "drift", needs, compute)


def tolerance(op: Op) -> Numbers:
    """The drift, in the op's shape, rounded down to the grid of its values: they come no closer than that allows."""
    den = bounds(op).den
    return Numbers((drift(op)[..., 0] * Numbers.of(den)).floor().data, den)
