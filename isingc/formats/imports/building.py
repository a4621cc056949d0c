"""From a Problem to a Model whose ops each hold many rows."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np

from isingc.errors import InfeasibleError, InputError, IsingcError, Location, ModelError
from isingc.formats.imports.implied import fill_bounds
from isingc.formats.imports.problem import Bound, Column, Number, Problem, Row
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import blamed_on
from isingc.ir.program import Condition
from isingc.model.arithmetic import gather
from isingc.model.builtins import const, relu
from isingc.model.context import current_location, here
from isingc.model.expr import Expr
from isingc.model.model import Model

Steps = Any | Mapping[str, Any] | None


def model_of(problem: Problem, step: Steps) -> Model:
    if not problem.columns:
        raise InputError("this model has no variables", problem.place(problem.objective))
    steps, anchors = (
        _steps(problem, step),
        [column.hi if column.lo is None else column.lo for column in problem.columns],
    )
    fill_bounds(problem)
    model, variables = Model(), []
    for column, anchor in zip(problem.columns, anchors, strict=True):
        with _at(problem.place(column)):
            variables.append(_declare(model, column, steps.get(column.name), anchor).op)
    with _at(problem.place(problem.objective)):
        x = Expr(gather(tuple(variables), np.arange(len(variables))))
        objective = problem.objective
        has_objective = objective.constant or any(objective.coefficients) or objective.products
        costs = [_sums(x, [objective]).sum()] if has_objective else []
    for rows in _alike(problem.rows):
        with _at(problem.place(rows[0])):
            costs += _add_rows(model, _sums(x, rows), rows)
    if costs:
        with _at(problem.place(problem.objective)):
            (model.maximize if problem.maximize else model.minimize)(const(costs).sum())
    return model


@contextmanager
def _at(loc: Location) -> Iterator[None]:
    token = current_location.set(loc)
    try:
        with blamed_on(loc):
            yield
    finally:
        current_location.reset(token)


def _steps(problem: Problem, step: Steps) -> dict[str, Fraction]:
    continuous = [column.name for column in problem.columns if column.kind == "continuous"]
    if not isinstance(step, Mapping):
        return {} if step is None else dict.fromkeys(continuous, _step(step))
    if strangers := set(map(str, step)).difference(continuous):
        raise InputError(f"`{min(strangers)}` has a step, but is not a continuous variable of this model")
    return {str(name): _step(each) for name, each in step.items()}


def _step(value: Any) -> Fraction:
    try:
        (step,) = Numbers.of(value.value if isinstance(value, Expr) else value).fractions().ravel()
    except (IsingcError, ValueError):
        step = 0
    if step <= 0:
        raise InputError(f"a step must be one number above 0, not {value!r}")
    return Fraction(step)


def _declare(model: Model, column: Column, step: Fraction | None, anchor: Bound) -> Expr:
    name, lo, hi = column.name, column.lo, column.hi
    if column.kind == "spin":
        return model.spin(name)
    if column.kind == "continuous" and step is None and (lo is None or lo != hi):
        raise ModelError(
            f"`{name}` is continuous, and needs a step",
            hint="give `--const step=0.1`, or `step=0.1` to `ic.load_lp` or `ic.from_cqm`; or declare it an integer",
        )
    if lo is None or hi is None:
        raise ModelError(
            f"`{name}` has no {'lower' if lo is None else 'upper'} bound, and the constraints imply none",
            hint="give it one: each doubling of its range costs one more bit",
        )
    # A continuous variable's values are counted from a bound that its source states, and not from an implied one.
    origin, spacing = (0, 1) if column.kind == "integer" else (anchor or 0, step or 1)
    first = origin + math.ceil(Fraction(lo - origin, spacing)) * spacing
    if first > hi:
        raise InfeasibleError(
            f"`{name}` has no value: its bounds and the constraints keep it from {float(lo):g} to {float(hi):g}",
            hint="a variable's lower bound is 0 unless another is given" if lo == 0 else None,
        )
    if column.kind == "continuous":
        return model.real(name, first, hi, spacing)
    return model.bit(name) if (first, math.floor(hi)) == (0, 1) else model.int(name, int(first), math.floor(hi))


def _alike(rows: Sequence[Row]) -> list[list[Row]]:
    """Rows with the same relation, and lengths within a factor of four, so that padding them wastes little."""
    groups = defaultdict(list)
    for row in rows:
        if row.lo is not None or row.hi is not None:
            lengths = ((len(terms).bit_length() + 1) // 2 for terms in (row.columns, row.products))
            groups[row.lo is None, row.hi is None, row.lo == row.hi, row.weight is None, row.power, *lengths].append(
                row
            )
    return list(groups.values())


def _sums(x: Expr, rows: Sequence[Row]) -> Expr:
    total = const([row.constant for row in rows])
    if any(row.columns for row in rows):
        columns = _padded([row.columns for row in rows], np.int64)
        total = (x[columns] * _coefficients([row.coefficients for row in rows])).sum(1) + total
    if any(row.products for row in rows):
        left, right = (_padded([[each[side] for each in row.products] for row in rows], np.int64) for side in (0, 1))
        total = (x[left] * x[right] * _coefficients([[each[2] for each in row.products] for row in rows])).sum(
            1
        ) + total
    return total


def _coefficients(lists: Sequence[Sequence[Number]]) -> Expr:
    if isinstance(lists[0][0], float):  # a source has floats throughout, or none
        return const(_padded(lists, np.float64))
    padded = _padded(lists, object)
    is_whole = set(map(type, padded.flat)) == {int}
    return const(Numbers(padded).narrowed() if is_whole else Numbers.of(padded))


def _padded(lists: Sequence[Sequence[Any]], kind: Any) -> Array:
    lengths = np.array([len(each) for each in lists])
    padded = np.zeros((len(lists), lengths.max()), kind)
    padded[np.arange(lengths.max()) < lengths[:, None]] = np.fromiter(chain.from_iterable(lists), kind)
    return padded


def _add_rows(model: Model, sums: Expr, rows: Sequence[Row]) -> list[Expr]:
    """Returns what the rows add to the objective."""
    first = rows[0]
    shortfall = None if first.lo is None else const([row.lo for row in rows]) - sums
    excess = None if first.hi is None else sums - const([row.hi for row in rows])
    misses = [miss for miss in (shortfall, excess) if miss is not None]
    is_equality = first.lo == first.hi
    holds = (
        misses[1] == 0 if is_equality else misses[0] <= 0 if len(misses) == 1 else (misses[0] <= 0) & (misses[1] <= 0)
    )
    name = first.name if len(rows) == 1 else f"{first.name} and {len(rows) - 1:,} more"
    named = tuple((row.name, row.line) for row in rows)
    model.add_rows(Condition(name, holds.op, here(), rows=named), is_soft=first.weight is not None)
    if first.weight is None:
        return []
    violation = relu(misses[0]) if not is_equality else misses[1] if first.power == 2 else abs(misses[1])
    return [(violation**first.power * np.array([row.weight for row in rows])).sum()]
