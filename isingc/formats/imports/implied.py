"""The bounds that the rows imply, for the variables that have none of their own."""

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

from isingc.formats.imports.problem import Bound, Column, Problem, Row, exact

_TIGHTENING_ROUNDS = 16  # after these, only a bound that was missing sends its rows round again
_GRID = 10**9  # a continuous variable's bound is rounded outward to this, so that its digits stay few

Exact = int | Fraction


def fill_bounds(problem: Problem) -> None:
    """Stated bounds stay as they are. Every bound that is filled in holds for every feasible assignment."""
    columns = problem.columns
    missing = {(k, end) for k, column in enumerate(columns) for end in ("lo", "hi") if getattr(column, end) is None}
    unbounded = {k for k, _ in missing}
    rows_of = defaultdict[int, list[int]](list)
    for number, row in enumerate(problem.rows if missing else ()):
        if row.weight is None:
            for k in unbounded.intersection([*row.columns, *(k for product in row.products for k in product[:2])]):
                rows_of[k].append(number)
    waiting, rounds = {number for numbers in rows_of.values() for number in numbers}, 0
    while waiting:
        moved, rounds = set[int](), rounds + 1
        for number in sorted(waiting):
            for k, end, bound in _implied(problem.rows[number], columns, unbounded):
                old = getattr(columns[k], end)
                if (k, end) in missing and (old is None or (bound > old if end == "lo" else bound < old)):
                    setattr(columns[k], end, bound)
                    if old is None or rounds < _TIGHTENING_ROUNDS:
                        moved.add(k)
        waiting = {number for k in moved for number in rows_of[k]}


def _implied(row: Row, columns: list[Column], wanted: set[int]) -> Iterator[tuple[int, str, Exact]]:
    """No term can exceed what the limit leaves when all the others are at their least."""
    merged = defaultdict[tuple[int, ...], Exact](int)
    for k, coefficient in zip(row.columns, row.coefficients, strict=True):
        merged[k,] += exact(coefficient)
    for a, b, coefficient in row.products:
        merged[min(a, b), max(a, b)] += exact(coefficient)
    for sign, limit in ((1, row.hi), (-1, row.lo)):
        if limit is None:
            continue
        terms = [(key, sign * coefficient) for key, coefficient in merged.items() if coefficient]
        leasts = [_least(coefficient, [columns[k] for k in key]) for key, coefficient in terms]
        room = sign * (limit - row.constant) - sum(filter(None, leasts))
        bottomless = leasts.count(None)
        for (key, coefficient), least in zip(terms, leasts, strict=True):
            if key[0] in wanted and key[0] == key[-1] and bottomless == (least is None):
                yield from _solved(key, columns[key[0]], coefficient, Fraction(room + (least or 0), coefficient))


def _solved(key: tuple[int, ...], column: Column, coefficient: Exact, ratio: Exact) -> Iterator[tuple[int, str, Exact]]:
    def at_most(value: Exact) -> Exact:
        return math.floor(value) if column.kind == "integer" else Fraction(math.ceil(value * _GRID), _GRID)

    if len(key) == 1:
        yield (key[0], "hi", at_most(ratio)) if coefficient > 0 else (key[0], "lo", -at_most(-ratio))
    elif coefficient > 0:
        root = math.isqrt(max(0, math.floor(ratio))) + (column.kind != "integer")
        yield from ((key[0], "hi", root), (key[0], "lo", -root))


def _least(coefficient: Exact, factors: list[Column]) -> Bound:
    first, last = factors[0], factors[-1]
    if len(factors) == 1:
        end = first.lo if coefficient > 0 else first.hi
        return None if end is None else coefficient * end
    if coefficient > 0 and (first is last or all(each.lo is not None and each.lo >= 0 for each in factors)):
        return 0
    corners = [
        None if a is None or b is None else coefficient * a * b
        for a in (first.lo, first.hi)
        for b in (last.lo, last.hi)
    ]
    return None if None in corners else min(corner for corner in corners if corner is not None)
