"""Softmax within a stated error, from staircases, so that it compiles at any fan-in."""

import math
from fractions import Fraction

import numpy as np

from isingc.errors import LimitError, ModelError
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, constant
from isingc.limits import MAX_LEVELS
from isingc.model import indexing, ordering
from isingc.model.arithmetic import add, const, multiply, need_constant, reshaped, subtract, total
from isingc.model.context import here


def read_step(step: Op) -> Fraction:
    """The `step` of a softmax, checked."""
    need_constant(step, "a step")
    if step.shape or constant(step).data[0] <= 0:
        raise ModelError("a step must be one number above 0")
    return Fraction(constant(step).fractions()[0])


def approximate_log_softmax(logits: Op, step: Fraction) -> Op:
    """Along the last axis: a multiple of step / 4 that is at most 0, and within `step` of the true value.

    With `gap = max(logits) - logits`, the true value is `-gap - log(sum(exp(-gap)))`. Four roundings share the error:

    1. The logits go to multiples of step / 2, so that only this first move reads wide sums. An entry and the logarithm
       each move by at most step / 4.
    2. Under the sum, gaps above 0 share an exponential in pairs, at their middle: at most step / 4.
    3. Each exponential goes to a multiple of 1 / `one`. The largest is exactly 1, so the sum moves by at most
       (count - 1) / (2 one) <= step / 8. It is at least 1 before and after, so its logarithm moves no more.
    4. The logarithm goes to a multiple of step / 4: at most step / 8.
    """
    count, each_row = logits.shape[-1], (*logits.shape[:-1], 1)
    half, quarter, one = step / 2, step / 4, max(1, math.ceil(4 * (count - 1) / step))
    levels = ordering.floor(add(multiply(logits, const(1 / half)), const(Fraction(1, 2))))
    gaps = subtract(reshaped(ordering.extreme(levels, largest=True), each_row), levels)

    pairs = 2 * _up_to(Fraction(math.log(2 * one)) / step + 2)
    heights = np.rint(one * np.exp(-float(half) * (pairs - 0.5).clip(min=0))).astype(np.int64)
    sums = total(look_up_steps(gaps, pairs - 1, heights))

    marks = float(quarter) * (_up_to(Fraction(math.log(count)) / quarter) + 0.5)
    cuts = np.ceil(one * np.exp(marks.clip(max=math.log(count + 1)))).astype(np.int64)
    logarithms = reshaped(ops.Rank((sums,), sums.shape, here(), Numbers(cuts)), each_row)
    return multiply(add(multiply(gaps, const(2)), logarithms), const(-quarter))


def look_up_steps(x: Op, starts: Array, heights: Array) -> Op:
    """The height of the last step that starts at or below each element, or of the first. Equal steps share a bit."""
    changes = np.flatnonzero(np.diff(heights)) + 1
    if not len(changes):
        return const(np.full(x.shape, heights[0]))
    return indexing.index(const(heights[[0, *changes]]), (ordering.rank(x, Numbers.of(starts[changes]).fractions()),))


def check_levels(count: Fraction | int) -> None:
    """Refuses a step that would need more levels than the limit."""
    if count > MAX_LEVELS:
        raise LimitError(f"this step would need more than {MAX_LEVELS:,} levels", hint="use a larger step")


def _up_to(last: Fraction) -> Array:
    check_levels(last)
    return np.arange(math.floor(last) + 1)
