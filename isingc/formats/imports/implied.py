"""Finite bounds for the columns that have none, from the rows. Presolve tightens them once the model exists."""

import numpy as np

from isingc.circuit.affine import runs
from isingc.formats.imports.problem import NO_COLUMN, Problem, Terms
from isingc.formats.imports.whole_rows import TOLERANCE
from isingc.ir.numbers import Array

_TIGHTENING_ROUNDS = 16  # after these, only a bound that was infinite sends its rows round again
_ROUNDING = 2.0**-48  # of the sizes in a float sum: more than adding them up can lose


def fill_bounds(problem: Problem) -> None:
    """Stated bounds stay as they are. Every bound that is filled in holds for every feasible assignment."""
    columns, rows = problem.columns, problem.rows
    # Row 0 holds the negated lower bounds, so that less is tighter in both. The last column is the constant 1.
    ends = np.array([np.append(-columns.lo, -1), np.append(columns.hi, 1)])
    is_missing = np.isinf(ends)
    if not is_missing.any():
        return
    terms = problem.terms.take(rows.always_holds[problem.terms.rows])
    starts, factors = terms.find_starts(len(rows.names)), np.concatenate([terms.left, terms.right])
    order = np.argsort(factors, kind="stable")
    rows_by_column = np.tile(terms.rows, 2)[order]
    firsts = np.searchsorted(factors[order], np.arange(len(columns.names) + 1))
    limits = {1: rows.hi - rows.constant, -1: rows.constant - rows.lo}

    moved, rounds = np.flatnonzero(is_missing.any(axis=0)), 0
    while len(moved):
        waiting = np.unique(rows_by_column[runs(firsts[moved], firsts[moved + 1] - firsts[moved])])
        lengths = starts[waiting + 1] - starts[waiting]
        part = terms.take(runs(starts[waiting], lengths))._replace(rows=np.repeat(np.arange(len(waiting)), lengths))
        found = [_imply(part, sign, each[waiting], ends) for sign, each in limits.items()]
        end, column, bound = (np.concatenate(each) for each in zip(*found, strict=True))
        bound = np.where(columns.is_integer[column], np.floor(bound), bound)
        old, rounds = ends[end, column], rounds + 1
        is_better = is_missing[end, column] & (bound < old - TOLERANCE)
        np.minimum.at(ends, (end[is_better], column[is_better]), bound[is_better])
        moved = np.unique(column[is_better & (np.isinf(old) | (rounds < _TIGHTENING_ROUNDS))])
    columns.lo, columns.hi = -ends[0, :-1], ends[1, :-1]


@np.errstate(all="ignore")
def _imply(terms: Terms, sign: int, limits: Array, ends: Array) -> tuple[Array, Array, Array]:
    """Ends, columns and bounds: no term can exceed what its row's limit leaves when the others are at their least."""
    coefficients, is_square = sign * terms.coefficients, terms.left == terms.right
    left, right = (ends[:, side] * [[-1], [1]] for side in (terms.left, terms.right))
    corners = coefficients * left[:, None] * right[None, :]
    leasts = np.where(np.isnan(corners), 0, corners).min(axis=(0, 1))  # 0 times infinity is 0 here
    leasts = np.where(is_square & (coefficients > 0), np.maximum(leasts, 0), leasts)
    is_bottomless = np.isinf(leasts)
    finite = np.where(is_bottomless, 0, leasts)

    def add_up(values: Array) -> Array:
        return np.bincount(terms.rows, values, len(limits))[terms.rows]

    room = limits[terms.rows] - add_up(finite) + finite + TOLERANCE + _ROUNDING * add_up(np.abs(finite))
    bounds = room / np.abs(coefficients)
    bounds += _ROUNDING * np.abs(bounds)
    is_known = (add_up(is_bottomless) == is_bottomless) & np.isfinite(bounds)
    linear, square = is_known & (terms.right == NO_COLUMN), is_known & is_square & (coefficients > 0)
    roots = np.sqrt(np.maximum(bounds[square], 0))
    return (
        np.concatenate([coefficients[linear] > 0, np.repeat([0, 1], len(roots))]),
        np.concatenate([terms.left[linear], np.tile(terms.left[square], 2)]),
        np.concatenate([bounds[linear], roots, roots]),
    )
