"""Softmax within a stated error, from staircases, so that it compiles at any fan-in."""

import math
from fractions import Fraction

import numpy as np

from isingc.errors import LimitError, ModelError
from isingc.ir import ops
from isingc.ir.numbers import Numbers
from isingc.ir.op import Op, constant
from isingc.limits import MAX_LEVELS
from isingc.model import indexing, ordering
from isingc.model.arithmetic import add, const, multiply, need_constant, reshaped, subtract, total
from isingc.model.context import here


def read_step(step: Op) -> Fraction:
    need_constant(step, "a step")
    if step.shape or constant(step).data[0] <= 0:
        raise ModelError("a step must be one number above 0")
    return Fraction(constant(step).fractions()[0])


def approximate_log_softmax(logits: Op, step: Fraction) -> Op:
    """Along the last axis: at most 0, within `step` of the true value, and with the logits' own differences.

    With `gap = max(logits) - logits`, the true value is `-gap - log(sum(exp(-gap)))`. Only the logarithm of the sum is
    approximated, in three moves:

    1. Each gap is rounded to a multiple of `step`, which moves the logarithm by at most step / 2.
    2. Each exponential is rounded to a multiple of 1 / `one`. The largest is exactly 1, so the sum moves by at most
       (count - 1) / (2 one) <= step / 4. It is at least 1 before and after, so its logarithm moves no more.
    3. The logarithm is rounded to a multiple of step / 2, which moves it by at most step / 4.
    """
    count, each_row = logits.shape[-1], (*logits.shape[:-1], 1)
    one = max(1, math.ceil(2 * (count - 1) / step))
    gaps = subtract(reshaped(ordering.extreme(logits, largest=True), each_row), logits)

    heights = np.rint(one * np.exp(-float(step) * _up_to(Fraction(math.log(2 * one)) / step + 1))).astype(np.int64)
    drops = np.flatnonzero(np.diff(heights))
    levels = ordering.rank(gaps, np.array([step * (k + Fraction(1, 2)) for k in drops.tolist()], object))
    sums = total(indexing.index(const(np.append(one, heights[drops + 1])), (levels,)))

    half = step / 2
    cuts = np.ceil(one * np.exp(float(half) * (_up_to(Fraction(math.log(count)) / half) + 0.5)).clip(max=count + 1))
    logarithms = multiply(ops.Rank((sums,), sums.shape, here(), Numbers(cuts.astype(np.int64))), const(half))
    return multiply(add(gaps, reshaped(logarithms, each_row)), const(-1))


def _up_to(last: Fraction) -> np.ndarray:
    if last > MAX_LEVELS:
        raise LimitError(f"this step would need more than {MAX_LEVELS:,} levels", hint="use a larger step")
    return np.arange(math.floor(last) + 1)
