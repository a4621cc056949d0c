"""Continuous columns. Those that writers add for range rows and constants need no values of their own; the others
take a step, and so a grid."""

import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from isingc.circuit.affine import reduce_runs
from isingc.errors import InputError, IsingcError, ModelError
from isingc.formats.imports.problem import NO_COLUMN, Problem, Terms
from isingc.formats.imports.ratios import as_fraction
from isingc.formats.imports.whole_rows import WholeRows
from isingc.ir.numbers import FLOAT64_EXACT, Array, Numbers
from isingc.ir.op import constant
from isingc.model.expr import Expr

Steps = Any | Mapping[Any, Any] | None

_ADDED_BY_WRITER = re.compile(r"Rg.+|ONE_VAR_CONSTANT")  # by CPLEX and Gurobi for a range; by Pyomo for a constant


class Slack(NamedTuple):
    """A column that was taken out of its row. Its value is `(limit - the rest of the row) / coefficient`."""

    column: int
    row: int
    coefficient: float
    limit: float


def find_steps(problem: Problem, step: Steps) -> dict[int, Fraction]:
    """By column. One step for all leaves out the columns that a writer added."""
    columns = problem.columns
    continuous = {columns.names[k]: k for k in np.flatnonzero(~columns.is_integer).tolist()}
    if not isinstance(step, Mapping):
        shared = None if step is None else _as_step(step)
        added = set(_find_defined(problem).left.tolist()) if shared else set()
        own = (k for name, k in continuous.items() if not (k in added and _ADDED_BY_WRITER.fullmatch(name)))
        return dict.fromkeys(own, shared) if shared else {}
    if strangers := set(map(str, step)).difference(continuous):
        raise InputError(f"`{min(strangers)}` has a step, but is not a continuous variable of this model")
    return {continuous[str(name)]: _as_step(each) for name, each in step.items()}


def _as_step(value: Any) -> Fraction:
    try:
        (step,) = (constant(value.op) if isinstance(value, Expr) else Numbers.of(value)).fractions().ravel()
    except (IsingcError, ValueError):
        step = 0
    if step <= 0:
        raise InputError(f"a step must be one number above 0, not {value!r}")
    return Fraction(step)


def _find_defined(problem: Problem) -> Terms:
    """The terms in which an equality defines a continuous column: it stands alone in its row, or in no other row."""
    columns, rows, terms = problem.columns, problem.rows, problem.terms
    is_free = ~columns.is_integer & ~columns.is_semi & (columns.lo < columns.hi)
    if not is_free.any():
        return terms.take(np.zeros(0, np.int64))
    is_defining = (rows.always_holds & (rows.lo == rows.hi))[terms.rows] & (terms.right == NO_COLUMN)
    is_alone = np.bincount(terms.rows, minlength=len(rows.names))[terms.rows] == 1
    return terms.take(is_defining & is_free[terms.left] & (is_alone | (_count_uses(problem)[terms.left] == 1)))


def _count_uses(problem: Problem) -> Array:
    elsewhere = [k for each in problem.sets for k in each.columns]
    elsewhere += [k for each in problem.definitions for k in (each.result, *each.arguments)]
    uses = np.concatenate([problem.terms.left, problem.terms.right, problem.rows.indicator, np.array(elsewhere, int)])
    return np.bincount(uses + 1, minlength=len(problem.columns.names) + 1)[1:]


def settle_defined(problem: Problem, steps: Mapping[int, Fraction]) -> list[Slack]:
    """Of the columns with no step, fixes each that stands alone in an equality, and takes out each slack.

    A slack's row becomes a range, which is what its writer had. A column that is used nowhere is fixed near 0.
    """
    columns, rows, slacks = problem.columns, problem.rows, dict[int, Slack]()
    if columns.is_integer.all():
        return []
    lengths, uses = np.bincount(problem.terms.rows, minlength=len(rows.names)), _count_uses(problem)
    for row, k, _, coefficient in zip(*(part.tolist() for part in _find_defined(problem)), strict=True):
        if k in steps or row in slacks:
            continue
        limit = float(rows.lo[row] - rows.constant[row])
        if lengths[row] == 1:
            columns.lo[k] = columns.hi[k] = np.clip(limit / coefficient, columns.lo[k], columns.hi[k])
        else:
            slacks[row] = Slack(k, row, coefficient, limit)
            ends = rows.lo[row] - coefficient * np.array([columns.lo[k], columns.hi[k]])
            rows.lo[row], rows.hi[row], uses[k] = ends.min(), ends.max(), 0
    for k in np.flatnonzero((uses == 0) & ~columns.is_integer & (columns.lo < columns.hi)).tolist():
        if k not in steps:
            columns.lo[k] = columns.hi[k] = np.clip(0, columns.lo[k], columns.hi[k])
    problem.terms = problem.terms.take(~np.isin(problem.terms.left, [each.column for each in slacks.values()]))
    return list(slacks.values())


def check_grid(problem: Problem, whole: WholeRows, steps: Mapping[int, Fraction], first: Array, gaps: Array) -> None:
    """Refuses a grid that shuts out values of a row's other variables, which continuous values would have allowed.

    For each column, `first` is its least value and `gaps` the distance to the next, or 0 if it has only one.
    """
    rows, terms = problem.rows, problem.terms
    starts, is_gridded = terms.find_starts(len(rows.names)), np.isin(terms.left, list(steps))
    moves, parts = np.rint(np.abs(whole.coefficients) * gaps[terms.left]), whole.coefficients * first[terms.left]
    is_plain = (terms.right == NO_COLUMN) & (moves + np.abs(parts) < FLOAT64_EXACT)
    is_tight = rows.always_holds & np.isfinite(whole.lo - whole.hi) & reduce_runs(np.logical_and, is_plain, starts)
    own, others = (
        reduce_runs(np.gcd, np.where(is_plain & side, moves, 0).astype(np.int64), starts)
        for side in (is_gridded, ~is_gridded)
    )
    least = np.rint(reduce_runs(np.add, parts, starts))
    failed, finer = [], 1
    for row in np.flatnonzero(is_tight & (own > 0) & (rows.lo <= rows.hi)).tolist():
        # The sums lie `spacing` apart. The grid meets the row whatever the others are only if the limits hold a sum
        # from each class that the others can reach, modulo what the grid moves.
        lo, hi, move = int(whole.lo[row] - least[row]), int(whole.hi[row] - least[row]), int(own[row])
        spacing = math.gcd(move, int(others[row]))
        if hi // spacing - (lo - 1) // spacing < move // spacing:
            missed = as_fraction((rows.lo[row] - rows.constant[row]) * whole.scales[row] - least[row])
            failed.append(row)
            finer = math.lcm(finer, move // spacing, (missed / move).denominator)
    if failed:
        k = int(terms.left[is_gridded & (terms.rows == failed[0])][0])
        name, step = problem.columns.names[k], steps[k]
        raise ModelError(
            f"the grid cannot meet the row `{rows.names[failed[0]]}`: with a step of {format_step(step)}, `{name}`"
            " misses values that the row needs",
            problem.place(rows.lines[failed[0]]),
            f"use a finer step, such as {format_step(step / finer)}",
        )


def format_step(step: Fraction) -> str:
    return f"{float(step):.15g}" if Fraction(f"{float(step):.15g}") == step else str(step)


def describe_grid(names: Sequence[str], steps: Sequence[Fraction]) -> str:
    """The note for every answer."""
    if not names:
        return ""
    which = f"`{names[0]}`" + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")
    spacing = " to ".join(map(format_step, sorted({min(steps), max(steps)})))
    return f"continuous values ({which}) lie on a grid with step {spacing}, so a solution between its points is missed"
