"""Comparing, rounding and ranking."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from isingc.errors import LimitError, ModelError
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, bounds, check_shape, constant, positions
from isingc.limits import MAX_LEVELS
from isingc.model.arithmetic import (
    add,
    common_shape,
    const,
    divide,
    gather,
    matmul,
    multiply,
    need_constant,
    negate,
    reshaped,
    subtract,
)
from isingc.model.arranging import broadcast, paired
from isingc.model.context import here
from isingc.model.logits import find_logit_pair, find_logits
from isingc.model.monotone import Peeled, common_core, peel, rising_core
from isingc.model.slopes import scaled_core, shortened

_MIRRORED = {"<": ">", "<=": ">="}
_MAX_RIVALS = 64


def compare(a: Op, relation: str, b: Op) -> Op:
    """1 where the true values stand in the relation, such as `<=`, and 0 elsewhere."""
    if relation in _MIRRORED:
        return compare(b, _MIRRORED[relation], a)
    shape = common_shape(a.shape, b.shape)
    difference = subtract(a, b)
    if difference.is_curved:
        if logits := find_logit_pair(a, b):
            return compare(logits[0], relation, logits[1])
        cores = common_core([a, b])
        if cores:
            return compare(cores[0], relation, cores[1])
        if peeled := peel(difference):
            return _compare_peeled(peeled, relation)
        if margin := _tolerance(difference):
            return _compare_within(difference, relation, margin)
    return _compare_scores(a, relation, b) or ops.Compare((difference,), shape, here(), relation)


def _tolerance(x: Op) -> Op | None:
    """How far apart equal values can seem, where irrational constants stand in `x` as decimals."""
    if not x.is_curved or x.is_inexact or x.is_constant:
        return None
    from isingc.ir.true_values import tolerance  # it loads Arb, which most programs never need

    margin = tolerance(x)
    return const(margin) if margin.data.any() else None


def _lifted(x: Op) -> Op:
    """A value that reaches every number which the true value of `x` reaches."""
    margin = _tolerance(x)
    return add(x, margin) if margin else x


def _compare_within(difference: Op, relation: str, margin: Op) -> Op:
    def reaches_zero(x: Op) -> Op:
        return ops.Compare((add(x, margin),), x.shape, here(), ">=")

    if relation == ">=":
        return reaches_zero(difference)
    if relation == ">":
        return ops.Compare((subtract(difference, margin),), difference.shape, here(), ">")
    equal = extreme(paired(reaches_zero(difference), reaches_zero(negate(difference))), largest=False)
    return equal if relation == "==" else compare_with_zero(equal, "==")


def _compare_scores(a: Op, relation: str, b: Op) -> Op | None:
    """With few digits, if the sides are whole numbers under long gains, or the largest or least of such."""
    if not any(scaled_core(side.operands[0] if isinstance(side, ops.Extreme) else side) for side in (a, b)):
        return None
    if relation in ("==", "!="):
        both = extreme(paired(compare(a, ">=", b), compare(b, ">=", a)), largest=False)
        return both if relation == "==" else subtract(const(1), both)
    if isinstance(a, ops.Extreme):
        return extreme(compare(a.operands[0], relation, reshaped(b, (*b.shape, 1))), a.largest)
    if isinstance(b, ops.Extreme):
        return extreme(compare(reshaped(a, (*a.shape, 1)), relation, b.operands[0]), not b.largest)
    short = shortened(subtract(a, b), strict=relation == ">")
    return short and ops.Compare((short,), short.shape, here(), ">=")


def compare_with_zero(x: Op, relation: str) -> Op:
    """As `compare`, for `>=`, `>`, `==` and `!=` only."""
    if x.is_curved and isinstance(x, ops.Add):
        minuend, negated = x.operands
        if isinstance(negated, ops.Multiply) and negated.operands[1].is_constant and not x.is_partial:
            factor = constant(negated.operands[1])
            if factor.shape == (1,) and factor.fractions()[0] == -1:
                return compare(minuend, relation, negated.operands[0])
    return compare(x, relation, const(0)) if x.is_curved else ops.Compare((x,), x.shape, here(), relation)


def _compare_peeled(peeled: Peeled, relation: str) -> Op:
    def passes(strict: bool) -> Op:
        core, cut = rising_core(peeled), const(peeled.cuts(np.array([Fraction(0)], object), strict)[..., 0])
        if not core.is_curved:
            return compare(core, ">=", cut)
        return ops.Compare((subtract(core, cut),), core.shape, here(), ">=")  # the cut allows for the core's drift

    if relation in (">=", ">"):
        return passes(relation == ">")
    equal = subtract(passes(False), passes(True))
    return ops.Compare((equal,), equal.shape, here(), ">" if relation == "==" else "==")


def rank(x: Op, cuts: Array) -> Op:
    """How many of the rising fractions in `cuts` each element reaches."""
    peeled = peel(x)
    if peeled:
        return ops.Rank((rising_core(peeled),), x.shape, here(), peeled.cuts(cuts, strict=False))
    return ops.Rank((_lifted(x),), x.shape, here(), Numbers.of(cuts))


def nearest_level(x: Op, lo: int, hi: int, levels: int) -> Op:
    """The nearest of `levels` evenly spaced values over [lo, hi]; ties go up."""
    if levels < 2:
        raise ModelError(f"`levels` must be at least 2, not {levels}")
    _check_levels(levels)
    step = Fraction(hi - lo, levels - 1)
    midpoints = np.array([lo + step * (level + Fraction(1, 2)) for level in range(levels - 1)], object)
    return add(multiply(rank(x, midpoints), const(step)), const(lo))


def floor(x: Op) -> Op:
    """The true value, rounded down to a whole number."""
    if x.size and peel(x):
        estimate = bounds(x).floats()
        if x.is_constant:  # float64 is off only next to an integer, where one true comparison settles it
            near = const(np.rint(estimate[..., 0]))
            if np.abs(estimate).max() < 2**40:
                return add(near, subtract(compare(x, ">=", near), const(1)))
        elif np.isfinite(estimate).all() and estimate.max() - estimate.min() < MAX_LEVELS:
            # One more cut at each end covers the rounding in the estimate.
            lo, hi = math.floor(estimate.min()) - 1, math.floor(estimate.max()) + 1
            return add(rank(x, np.array([Fraction(cut) for cut in range(lo + 1, hi + 1)], object)), const(lo))
    return ops.Floor((_lifted(x),), x.shape, here())


def quantize(x: Op, step: Op) -> Op:
    """The nearest multiple of a constant step; ties go up."""
    need_constant(step, "a step")
    if (constant(step).data <= 0).any():
        raise ModelError("a step must be above 0")
    return multiply(floor(add(divide(x, step), const(Fraction(1, 2)))), step)


def remainder(x: Op, modulus: Op) -> Op:
    """`x % modulus`, for a constant modulus that has no zeros."""
    quotient = divide(x, modulus)
    if quotient.is_curved:
        return subtract(x, multiply(floor(quotient), modulus))
    signs = np.where(constant(modulus).data[..., 0] > 0, 1, -1)
    if (signs > 0).all():
        return ops.Remainder((x, modulus), quotient.shape, here())
    flip = const(signs)
    return multiply(remainder(multiply(broadcast(x, quotient.shape), flip), multiply(modulus, flip)), flip)


def extreme(x: Op, largest: bool) -> Op:
    """The largest or the smallest along the last axis."""
    _check_not_empty(x)
    return ops.Extreme((x,), x.shape[:-1], here(), largest)


def arg_extreme(x: Op, largest: bool) -> Op:
    """The first position of the largest or the smallest along the last axis."""
    _check_not_empty(x)
    x = _ranked_alike(x)
    x = x if largest else negate(x)
    return ops.ArgMax((_wins(x) or x,), x.shape[:-1], here())


def _wins(x: Op) -> Op | None:
    """How many others of its row each element beats, if pairs need a tolerance, or fewer digits than the row."""
    count = x.shape[-1]
    is_approximate = count > 1 and _tolerance(x) is not None
    if not (is_approximate or (1 < count <= _MAX_RIVALS and scaled_core(x))):
        return None
    check_shape((count * count // 2, count))
    first, second = np.triu_indices(count, 1)
    gap = subtract(*(gather((x,), positions(x.shape)[..., side]) for side in (first, second)))
    lead = _lifted(gap) if is_approximate else shortened(gap, strict=False)
    if lead is None:
        return None
    credit = (first[:, None] == np.arange(count)) * 1 - (second[:, None] == np.arange(count))
    return add(matmul(ops.Compare((lead,), lead.shape, here(), ">="), const(credit)), const(np.arange(count)))


def _ranked_alike(x: Op) -> Op:
    """A value with the same order along the last axis, and without curves if they can be peeled off."""
    while x.is_curved and (inner := _under_rising(x)):
        x = inner
    if not x.is_curved:
        return x
    if logits := find_logits(x):
        return _ranked_alike(logits)
    if isinstance(x, ops.Gather) and not x.guard:
        cores = common_core(list(x.operands))
        if cores:
            return replace(x, operands=tuple(cores))
    cores = common_core([x])
    return cores[0] if cores else x


def _under_rising(x: Op) -> Op | None:
    """The operand, if `x` is one rising function of each of its elements."""
    if isinstance(x, ops.Function):
        return x.operands[0]
    if isinstance(x, ops.Add | ops.Multiply):
        for inner, amount in (x.operands, x.operands[::-1]):
            is_number = amount.is_constant and not amount.shape and not amount.is_partial
            if is_number and (isinstance(x, ops.Add) or constant(amount).data[0] > 0):
                return inner
    return None


def _check_not_empty(x: Op) -> None:
    if not x.shape[-1]:
        raise ModelError("an empty array has no largest or smallest element")


def _check_levels(levels: int) -> None:
    if levels > MAX_LEVELS:
        raise LimitError(f"an activation may have at most {MAX_LEVELS:,} levels, not {levels:,}")
