"""Functions of a few groups, written as polynomials in their bits."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from isingc.circuit.affine import Affine, item_rows
from isingc.circuit.grids import narrow_rows, on_grid
from isingc.ir.numbers import Array, Numbers, without_dust
from isingc.limits import MAX_COUPLERS, MAX_TABLE_ROWS
from isingc.lowering.builder import Builder
from isingc.lowering.products import monomials

# From the rows that are asked for and the values of their inputs (rows, arity, states), to results (rows, states).
Function = Callable[[Array, Numbers], Numbers]
Parts = list[tuple[Array, Affine]]


def interpolate(builder: Builder, groups: Array, table: Numbers, in_objective: bool) -> Affine:
    """For each row of like groups, the form that gives its row of `table`, which has one axis per group."""
    builder.reach.largest = max(builder.reach.largest, math.prod(table.shape[1:]))
    sizes = None if table.is_exact else np.abs(table.data)
    for axis, group in enumerate(groups[0].tolist(), start=1):
        in_basis = partial(_in_basis, axis=axis, is_one_hot=builder.pool.is_one_hot[group])
        table = table.summed(in_basis, 2)
        sizes = None if sizes is None else in_basis(sizes, combine=np.maximum)
    if sizes is not None:  # each coefficient is judged by the values that it came from: far ones may dwarf it
        table = Numbers(without_dust(table.data, sizes / 2))
    owners, *places = np.nonzero(table.data)
    factors = np.array([np.where(place, groups[owners, k] + place - 1, -1) for k, place in enumerate(places)], np.int64)
    factors = factors.reshape(len(places), len(owners)).T
    return monomials(builder, factors, table[owners, *places], owners, len(groups), in_objective)


def _in_basis(data: Array, axis: int, is_one_hot: bool, combine: np.ufunc = np.subtract) -> Array:
    """From a value for each level, to a constant and then a coefficient for each bit."""
    if not is_one_hot:
        later = np.arange(1, data.shape[axis])
        return np.concatenate([data.take([0], axis), combine(data.take(later, axis), data.take(later - 1, axis))], axis)
    usual = np.sort(data, axis).take([(data.shape[axis] - 1) // 2], axis)  # if most values are equal, this is theirs
    return np.concatenate([usual, combine(data, usual)], axis)


def items(forms: Affine, rows: Array, count: int) -> Affine:
    """The forms of some of `count` items."""
    arity = len(forms) // count
    return forms if len(rows) == count else forms[item_rows(rows, arity)]


def apply_on_few_groups(
    builder: Builder, forms: Affine, count: int, function: Function, in_objective: bool
) -> tuple[Parts, Array]:
    """Applies a function wherever its table needs at most one ancilla. Also returns the rows that are left.

    Any function of one group is affine in its bits, and of two groups quadratic.
    """
    pool, parts, is_left = builder.pool, [], np.ones(count, bool)
    for rows, groups in narrow_rows(pool, forms, count, 2):
        size = math.prod(pool.levels(groups[0]).tolist())
        is_too_large = size > (MAX_TABLE_ROWS if in_objective else 4) or size * len(rows) > MAX_COUPLERS
        if groups.shape[1] == 2 and is_too_large:
            continue
        values = on_grid(pool, items(forms, rows, count), groups)
        table = function(rows, values.reshape(*values.shape[:2], size)).reshape(len(rows), *values.shape[2:])
        parts.append((rows, interpolate(builder, groups, table, in_objective)))
        is_left[rows] = False
    return parts, np.flatnonzero(is_left)
