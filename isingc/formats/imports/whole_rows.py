"""Constraints in whole numbers, with the verdicts that the tools which wrote them would give.

Those tools work in float64, and call a row satisfied if it is missed by no more than a tolerance. So each row is
multiplied until its sum is whole, and its limits move out to the last whole number within the tolerance. A row of
integers or short decimals has no sum that close to a limit, and keeps its exact meaning.
"""

from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import reduce_runs
from isingc.errors import LimitError
from isingc.formats.imports.problem import Problem
from isingc.formats.imports.ratios import MAX_DENOMINATOR, find_ratios
from isingc.ir.numbers import FLOAT64_EXACT, Array

TOLERANCE = 1e-6  # of HiGHS, Gurobi, CPLEX and SCIP for rows and integers, and dimod's for each unit of the limit
_LEAST_TOLERANCE = 1e-8  # dimod's, at a limit of 0
_NEGLIGIBLE = 1e-5  # of a row's least coefficient. MIP solvers rescale a row of tiny numbers before they judge it
_ROUNDING = 0.01  # of the tolerance: how far rounding its coefficients may move the sum of a row


class WholeRows(NamedTuple):
    """Each row times its scale, in floats that are whole or infinite. The constants have moved into the limits."""

    scales: Array
    coefficients: Array  # one for each term
    lo: Array
    hi: Array


def scale_rows(problem: Problem, reach: Array, denominators: Array) -> WholeRows:
    """For each column, `reach` bounds its size, and its values are multiples of one over its denominator."""
    rows, terms = problem.rows, problem.terms
    starts = terms.find_starts(len(rows.names))
    reach, denominators = np.append(reach, 1), np.append(denominators, 1)  # for the missing factor of a linear term
    tolerances = [_find_tolerances(problem, limit, starts) for limit in (rows.lo, rows.hi)]

    tops, bottoms = find_ratios(terms.coefficients)
    needed = bottoms * denominators[terms.left] * denominators[terms.right]
    needed = np.where(needed <= MAX_DENOMINATOR, needed, 0).astype(np.int64)
    common = np.where(np.diff(starts) > 0, reduce_runs(np.lcm, needed, starts), 1)
    factors = common[terms.rows]
    with np.errstate(over="ignore", invalid="ignore"):
        coefficients = tops * (factors // np.maximum(bottoms, 1))
        # An lcm that overflowed fails the test of division.
        is_simple = (factors > 0) & (factors <= MAX_DENOMINATOR) & (factors % np.maximum(needed, 1) == 0)
        is_simple &= (factors == 1) | (np.abs(coefficients) < FLOAT64_EXACT)
        scales, is_rounded = common.astype(float), reduce_runs(np.logical_or, ~is_simple, starts)
        if is_rounded.any():
            total = reduce_runs(np.add, reach[terms.left] * reach[terms.right], starts) + 1
            scales[is_rounded] = (10 ** np.ceil(np.log10(total / (_ROUNDING * np.minimum(*tolerances)))))[is_rounded]
            rounded = np.rint(terms.coefficients * scales[terms.rows])
            coefficients = np.where(is_rounded[terms.rows], rounded, coefficients)
        lo = -_round_limits(rows.constant - rows.lo, scales, tolerances[0])
        hi = _round_limits(rows.hi - rows.constant, scales, tolerances[1])
    is_too_large = reduce_runs(np.logical_or, ~np.isfinite(coefficients), starts) | (lo == np.inf) | (hi == -np.inf)
    for row in np.flatnonzero(is_too_large)[:1]:
        raise LimitError("the numbers of this row are too large for float64", problem.place(rows.lines[row]))
    return WholeRows(scales, coefficients, lo, hi)


def _find_tolerances(problem: Problem, limits: Array, starts: Array) -> Array:
    """Where HiGHS and dimod would differ, the stricter of the two, unless the miss is tiny beside the coefficients."""
    tolerances = _LEAST_TOLERANCE + TOLERANCE * np.abs(limits)
    if problem.kind == "mip":
        least = reduce_runs(np.minimum, np.abs(problem.terms.coefficients), starts)
        tolerances = np.maximum(tolerances, _NEGLIGIBLE * least)
    return np.asarray(np.minimum(tolerances, TOLERANCE))


def _round_limits(limits: Array, scales: Array, tolerances: Array) -> Array:
    """The greatest whole sum that is within the tolerance of each upper limit, once it is scaled."""
    finite = np.where(np.isfinite(limits), limits, 0)
    tops, bottoms = find_ratios(finite)
    shared = np.gcd(np.where(scales <= MAX_DENOMINATOR, scales, 1).astype(np.int64), np.maximum(bottoms, 1))
    scaled = np.where(bottoms > 0, tops * (scales / shared) / (np.maximum(bottoms, 1) // shared), finite * scales)
    nearest = np.rint(scaled)
    beyond = np.floor(scaled - nearest + tolerances * scales * (1 + 1e-9))  # a miss of just the tolerance passes
    return np.where(np.isfinite(scaled), np.where(np.isfinite(limits), nearest + beyond, limits), scaled)
