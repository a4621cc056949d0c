"""Staircases with many even steps, as quotients: an 8-bit activation then takes 8 bits, and not 255.

A quantiser's cuts on a whole-number sum are a line rounded up, whatever the digits of its scales. Such cuts are also
those of `(p * sum + r) // q`, for a p below the number of cuts.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import bounds, check_shape
from isingc.model.builtins import const, maximum, minimum
from isingc.model.context import here
from isingc.model.expr import Expr

_FEW_CUTS = 8  # up to here, a bit for each cut is no more than a quotient and its two clips take
_LARGEST_SUM = 2**44  # times a p of 16 bits, it stays within int64
_WIDEST_ROW = 2**26  # float64 cannot hold the square of a wider one, which would then need carries


class _Line(NamedTuple):
    """`clip((p * sum + r) // q, 0, top)`."""

    p: int = 0
    r: int = 0
    q: int = 1
    top: int = 0


def count_cuts(sums: Expr, cuts: Numbers, which: Array) -> Expr:
    """How many cuts each sum reaches. `which` gives each its row of the rising `cuts`, which lie on the sums' grid."""
    counted = _count_by_lines(sums, cuts.narrowed(), which) if cuts.shape[1] > _FEW_CUTS else None
    if counted is not None:
        return counted
    if (cuts.data == cuts.data[:, :1]).all():  # as for a Sign that no sum can bring to 0
        return (sums >= const(cuts[which, 0])) * cuts.shape[1]
    if cuts.shape[0] > 1:
        check_shape((*sums.shape, cuts.shape[1]))
    return Expr(ops.Rank((sums.op,), sums.shape, here(), cuts[which] if cuts.shape[0] > 1 else cuts[0]))


def _count_by_lines(sums: Expr, cuts: Numbers, which: Array) -> Expr | None:
    limits = bounds(sums.op).narrowed()
    if cuts.data.dtype == object or limits.peak > _LARGEST_SUM:
        return None
    least, most = np.full(cuts.shape[0], _LARGEST_SUM), np.full(cuts.shape[0], -_LARGEST_SUM)
    np.minimum.at(least, which, limits.data[..., 0])
    np.maximum.at(most, which, limits.data[..., -1])
    in_reach = [row[(lo < row) & (row <= hi)] for row, lo, hi in zip(cuts.data, least, most, strict=True)]
    if all(len(np.unique(row)) <= _FEW_CUTS for row in in_reach):
        return None
    pairs = []
    for row in in_reach:
        # Where ties go to the even level, odd and even cuts lie on a line each.
        first, second = (line, _Line()) if (line := _fit_line(row)) else (_fit_line(row[::2]), _fit_line(row[1::2]))
        if first is None or second is None:
            return None
        pairs.append((first, second))
    counted = const((cuts.data <= least[:, None]).sum(1)[which])
    whole = sums * limits.den
    if _is_wide(sums) and max(line.p for pair in pairs for line in pair) * int((most - least).max()) > _WIDEST_ROW:
        # Clipped first, a wide sum becomes a binary number while its coefficients are small, and only that meets p.
        ends = np.array([(row[0] - 1, row[-1]) if len(row) else (0, 0) for row in in_reach])[which]
        whole = _clip_if_needed(whole - ends[..., 0], ends[..., 1] - ends[..., 0]) + ends[..., 0]
    for p, r, q, top in np.array(pairs).transpose(1, 2, 0)[..., which]:
        if np.any(top):
            counted = counted + _clip_if_needed((whole * p + r) // q, top)
    return counted


def _is_wide(sums: Expr) -> bool:
    """Whether they come from a layer, and are not picked one for one from an earlier result."""
    op = sums.op
    while isinstance(op, ops.Gather) and len(op.operands) == 1:
        op = op.operands[0]
    return isinstance(op, ops.MatMul | ops.Sum)


def _clip_if_needed(levels: Expr, top: Array) -> Expr:
    limits = bounds(levels.op).data
    raised = maximum(levels, 0) if (limits < 0).any() else levels
    return minimum(raised, top) if (limits[..., -1] > top).any() else raised


def _fit_line(cuts: Array) -> _Line | None:
    """The line with the least p that has just these cuts.

    Level k must begin at its cut c: `p c + r >= q k > p (c - 1) + r`. Some r does that for every k if the values
    `q k - p c` differ by less than p. If they do not, the two furthest apart rule out all slopes q / p on one side.
    """
    if not len(cuts):
        return _Line()
    levels, span = np.arange(1, len(cuts) + 1), int(cuts[-1] - cuts[0])
    lo, hi = (Fraction(max(span + side, 0), max(len(cuts) - 1, 1)) for side in (-1, 1))
    while lo < hi:
        q, p = _simplest_between(lo, hi).as_integer_ratio()
        needs = q * levels - p * cuts
        most, least = int(needs.argmax()), int(needs.argmin())
        if needs[most] - needs[least] < p:
            return _Line(p, int(needs[most]), q, len(cuts))
        limit = Fraction(int(cuts[most] - cuts[least]) + 1, most - least)
        lo, hi = (lo, limit) if most > least else (limit, hi)
    return None


def _simplest_between(lo: Fraction, hi: Fraction) -> Fraction:
    """The fraction with the least denominator strictly between two that are not negative."""
    whole = math.floor(lo)
    if whole + 1 < hi:
        return Fraction(whole + 1)
    if lo == whole:
        return whole + Fraction(1, math.floor(1 / (hi - whole)) + 1)
    return whole + 1 / _simplest_between(1 / (hi - whole), 1 / (lo - whole))
