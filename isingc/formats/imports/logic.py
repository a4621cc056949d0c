"""The constraints that are not rows: semi-continuous columns, ordered sets and general constraints."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from isingc.formats.imports.problem import Definition, OrderedSet, Problem
from isingc.formats.imports.ratios import as_numbers
from isingc.ir.numbers import Array
from isingc.ir.program import Condition
from isingc.model import builtins
from isingc.model.context import placed_at
from isingc.model.expr import Expr

_FUNCTIONS: dict[str, Callable[[Expr], Expr]] = {
    "MAX": builtins.max,
    "MIN": builtins.min,
    "ABS": lambda arguments: abs(arguments[0]),
    "AND": builtins.min,
    "OR": builtins.max,
}


def name_rows(problem: Problem, holds: Expr, names: Sequence[str], lines: Sequence[int]) -> Condition:
    """One condition, whose elements keep their own names and lines."""
    name = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1:,} more"
    return Condition(name, holds.op, problem.place(lines[0]), rows=tuple(zip(names, lines, strict=True)))


def require_semis(problem: Problem, x: Expr, lo: Array, hi: Array) -> Iterator[Condition]:
    """`lo` and `hi` are the stated bounds. The variable's own were widened to take in 0."""
    columns = problem.columns
    for sign, nearest in (1, lo), (-1, -hi):
        if len(which := np.flatnonzero(columns.is_semi & (nearest > 0))):
            names = [f"{columns.names[k]} is 0 or within its bounds" for k in which]
            with placed_at(problem.place(columns.lines[which[0]])):
                holds = (x[which] == 0) | (sign * x[which] >= builtins.const(as_numbers(nearest[which])))
            yield name_rows(problem, holds, names, columns.lines[which].tolist())


def require_sets(problem: Problem, x: Expr) -> Iterator[Condition]:
    alike = defaultdict[tuple[int, int], list[OrderedSet]](list)
    for each in problem.sets:
        if len(each.columns) > each.order:
            alike[each.order, len(each.columns)].append(each)
    for (order, _), sets in alike.items():
        with placed_at(problem.place(sets[0].line)):
            is_used = x[np.array([each.columns for each in sets])] != 0
            # With n members in use, of which p pairs are neighbours, 3n - 2p is 3 for one, 4 for a pair, else more.
            pairs = (is_used[:, 1:] & is_used[:, :-1]).sum(1) if order == 2 else None
            holds = is_used.sum(1) <= 1 if pairs is None else 3 * is_used.sum(1) - 2 * pairs <= 4
        yield name_rows(problem, holds, [each.name for each in sets], [each.line for each in sets])


def require_definitions(problem: Problem, x: Expr) -> Iterator[Condition]:
    for each in problem.definitions:
        with placed_at(problem.place(each.line)):
            constants = builtins.const(as_numbers(np.array(each.constants, float)))
            value = _FUNCTIONS[each.function](builtins.concat([x[np.array(each.arguments, int)], constants]))
            holds = x[np.array([each.result])] == value
        yield name_rows(problem, holds, [each.name], [each.line])


def bound_result(problem: Problem, definition: Definition) -> None:
    """Gives the result of a general constraint the bounds that it lacks, from those of the arguments."""
    columns, k = problem.columns, definition.result
    lo, hi = (np.append(ends[definition.arguments], definition.constants) for ends in (columns.lo, columns.hi))
    pick = np.max if definition.function in ("MAX", "OR") else np.min
    least, most = (0, max(-lo[0], hi[0])) if definition.function == "ABS" else (pick(lo), pick(hi))
    columns.lo[k] = least if np.isinf(columns.lo[k]) else columns.lo[k]
    columns.hi[k] = most if np.isinf(columns.hi[k]) else columns.hi[k]
