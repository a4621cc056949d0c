"""The Lagrangian rule, which prices each linear item by what a step outside its range can gain.

Call an item *linear* if its penalty is, in every state, at least the distance of some form from a range lo..hi. Give
each such item two prices, p >= 0 and q >= 0, and every other item prices of 0. Let L bound, over all states,

    objective + sum of p * (form - hi) + q * (lo - form),

and let U be the objective of some feasible assignment. An item's term in that sum is at most max(p, q) times its
distance, and so at most max(p, q) times its penalty. Hence, in every state,

    energy >= L + sum of (weight - max(p, q)) * penalty.

Let each weight pass max(p, q) + U - L. Since U >= L, no term of this sum is negative, and that of a broken item passes
U - L. So a state that breaks anything has more energy than the feasible assignment.

That holds for any prices. A linear program picks good ones, and L is then worked out afresh, so nothing rests on the
solver. With prices of 0 this is the global rule. A row with carries gets prices that grow with the place of the column,
as the room does that breaking the column gains; and U - L shrinks to about the gap of the linear relaxation.

The proof needs every weight to pass its price, so these bounds cannot be mixed item by item with those of `RULES`.
"""

from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.gates import Constraint, Digits
from isingc.highs import minimise
from isingc.ir.numbers import Array
from isingc.penalties.feasible import find_good_feasible
from isingc.penalties.unweighted import UnweightedModel

_MOST_TERMS = 20_000  # of the linear items; the pipeline solves one linear program for each width of column
_ROUNDING = 2.0**-30  # of the sizes of all terms of U - L: more than float64 loses in adding up a million of them


class _Ranges(NamedTuple):
    """The linear items, each with the form that it holds in 0..top."""

    items: Array
    forms: Affine
    tops: Array


def bound_by_lagrangian(model: UnweightedModel) -> Array:
    circuit, objective, bounds = model.circuit, model.objective, model.no_bounds()
    ranges = _gather_ranges(model)
    if circuit.machine or not objective.span or not 0 < len(ranges.forms.cols) <= _MOST_TERMS:
        return bounds
    levels, slopes = find_good_feasible(circuit.program), objective.lower_slopes
    if levels is None or (prices := _find_prices(slopes, ranges)) is None:
        return bounds
    matrix, const = ranges.forms.matrix(len(slopes)), ranges.forms.const.floats()
    charges = prices * const - prices.clip(0) * ranges.tops
    lowest = np.minimum(slopes + matrix.T @ prices, 0).sum() + charges.sum()
    highest = objective.shares(circuit.run(levels[:, None])[: len(slopes), 0]).sum()
    sizes = objective.span + np.abs(prices) @ (abs(matrix).sum(axis=1) + np.abs(const) + ranges.tops)
    bounds[:] = highest - lowest + sizes * _ROUNDING
    bounds[ranges.items] += np.abs(prices)
    return bounds


def _gather_ranges(model: UnweightedModel) -> _Ranges:
    items, forms, tops = [np.zeros(0, np.int64)], [], [np.zeros(0)]
    for gadget, start in zip(model.gadgets, model.starts.tolist(), strict=False):
        source = gadget.source
        if isinstance(source, Constraint) and gadget.is_graded:
            form, top = source.inputs - source.lo, source.hi - source.lo
        elif isinstance(source, Digits) and gadget.kind in ("carry", "sum", "quotient"):
            form = source.inputs - Affine.weighted(source.bits, source.weights) * source.divisor
            top = source.most_remainder
        elif gadget.kind == "one-hot" and gadget.bits is not None:
            form, top = Affine.weighted(gadget.bits) - 1, np.zeros(gadget.count)
        else:
            continue
        items.append(start + np.arange(gadget.count))
        forms.append(form)
        tops.append(top)
    return _Ranges(np.concatenate(items), Affine.concatenate(forms), np.concatenate(tops).astype(np.float64))


def _find_prices(slopes: Array, ranges: _Ranges) -> Array | None:
    """p - q for each linear item, such that the largest price less L, and so the largest bound, is least.

    The unknowns are p, q, what setting each bit can save at those prices, and the largest price.
    """
    from scipy.sparse import block_array, eye_array

    count, width, unit = len(ranges.items), len(slopes), np.abs(slopes).max() or 1
    matrix, const = ranges.forms.matrix(width).T, ranges.forms.const.floats()
    each = eye_array(count)
    rows = block_array([[matrix, -matrix, eye_array(width), None], [-each, -each, None, np.ones((count, 1))]])
    cost = np.concatenate([ranges.tops - const, const, np.ones(width + 1)])
    lo = np.concatenate([-slopes / unit, np.zeros(count)])
    found = minimise(cost, rows.tocsr(), lo, np.full(len(lo), np.inf), np.zeros(len(cost)))
    return None if found is None else np.asarray((found[:count] - found[count : 2 * count]) * unit)
