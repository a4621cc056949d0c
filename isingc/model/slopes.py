"""Comparisons between whole numbers under long float gains or offsets, such as the scores after a batch norm.

`a u + b v + c >= 0` draws a line through a grid of points (u, v), and some line with a short slope leaves the same
points on each side. Comparing by that line is exact, and needs few digits.
"""

import math
from fractions import Fraction

import numpy as np

from isingc.ir import ops
from isingc.ir.interpreter import run_ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, bounds, constant, schedule, unknown_operands
from isingc.model.arithmetic import add, const, gather, multiply, total

_LONG_DENOMINATOR = 10**5
_MAX_OPS, _MAX_GAINS, _MAX_COMPARISONS, _MAX_SPAN = 256, 256, 4_096, 2**12


def scaled_core(x: Op) -> Op | None:
    """The one array on a coarse grid that `x` is an affine function of, through long gains or offsets."""
    cores, seen, waiting = set[Op](), {x}, [] if x.is_constant or x.is_partial else [x]
    while waiting:
        op = waiting.pop()
        unknown = [operand for operand in op.operands if not operand.is_constant]
        is_by_constant = isinstance(op, ops.Multiply | ops.Add) and len(unknown) == 1
        is_linear = is_by_constant or isinstance(op, ops.Gather | ops.Add | ops.Sum)
        if op.is_curved or len(seen) > _MAX_OPS or not is_linear:
            return None
        if is_by_constant and _is_long(op.operands[op.operands[0] is unknown[0]]) and _is_coarse(unknown[0]):
            cores.update(unknown)
        else:
            waiting += [operand for operand in unknown if operand not in seen]
            seen.update(unknown)
    return cores.pop() if len(cores) == 1 else None


def _is_long(amounts: Op) -> bool:
    return 1 < amounts.size <= _MAX_GAINS and constant(amounts).den > _LONG_DENOMINATOR


def _is_coarse(x: Op) -> bool:
    return 1 < x.size <= _MAX_GAINS and max(bounds(x).den, int(np.abs(bounds(x).data).max())) <= _MAX_SPAN


def shortened(x: Op, strict: bool) -> Op | None:
    """Small whole numbers that are at least 0 just where `x` is, or just where `x` is above 0 if `strict`."""
    core = scaled_core(x) if 0 < x.size <= _MAX_COMPARISONS else None
    if core is None:
        return None
    den = bounds(core).den  # u and v count its steps
    # At zero and at each unit vector, an affine function shows its constants and its gains.
    values = {core: Numbers(np.eye(core.size, core.size + 1, dtype=np.int64).reshape(*core.shape, -1), den)}
    run_ops(schedule([x], lambda op: () if op is core else unknown_operands(op)), values)
    shown = values[x].data.reshape(x.size, -1).astype(object)
    gains, constants = shown[:, :-1] - shown[:, -1:], shown[:, -1] - strict
    if (gains != 0).sum(1).max() != 2:
        return None
    limits = bounds(core).data.reshape(core.size, -1)
    pairs = np.argsort(-np.abs(gains), axis=1, kind="stable")[:, :2]
    lines = np.array(
        [_short_line(gains[row, pair], constants[row], limits[pair]) for row, pair in enumerate(pairs)], np.int64
    ).reshape(*x.shape, 3)
    sums = total(multiply(gather((core,), pairs.reshape(*x.shape, 2)), const(lines[..., :2] * den)))
    return add(sums, const(lines[..., 2]))


def _short_line(gains: Array, c: int, limits: Array) -> tuple[int, int, int]:
    """For `a u + b v + c >= 0` with gains `|a| >= |b|`, where the rows of `limits` bound u and v."""
    a, b = gains
    if not a:
        return 0, 0, -(c < 0)
    sign = 1 if a > 0 else -1
    lo, hi = sorted(int(sign * end) for end in limits[0, [0, -1]])
    v = np.arange(limits[1, 0], limits[1, -1] + 1)
    least = np.clip(-((b * v.astype(object) + c) // abs(a)), lo, hi + 1).astype(np.int64)  # of sign * u, that passes
    passes, fails = least <= hi, least > lo
    if not (passes.any() and fails.any()):
        return 0, 0, -bool(fails.any())
    # The slopes that work form an interval around b / a, whose ends have denominators below len(v). So it holds
    # b / a itself or the mediant of its two Farey neighbours, with a denominator of at most twice that.
    slope = Fraction(b, abs(a))
    for p in range(1, 2 * len(v) + 1):
        for q in dict.fromkeys((math.floor(slope * p), math.ceil(slope * p))):
            cut = int((p * least + q * v)[passes].min())
            if (p * (least - 1) + q * v)[fails].max() < cut:
                return sign * p, q, -cut
    raise AssertionError("no short line")
