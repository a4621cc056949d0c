"""From columns to variables."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from isingc.errors import InfeasibleError, InputError, LimitError, ModelError
from isingc.formats.imports.continuous import format_step
from isingc.formats.imports.problem import Problem
from isingc.formats.imports.ratios import as_fraction
from isingc.formats.imports.whole_rows import TOLERANCE
from isingc.ir.numbers import Array
from isingc.ir.op import blamed_on
from isingc.ir.ops import Variable
from isingc.limits import MAX_VARIABLE_VALUES


class Values(NamedTuple):
    """`first`, `first + step` and so on: `count` values in all."""

    kind: str
    first: Fraction
    step: Fraction
    count: int  # type: ignore[assignment]


class Declared(NamedTuple):
    """A variable for each column, and what its values are, in floats."""

    variables: list[Variable]
    first: Array
    gaps: Array  # between one value and the next; 0 if there is only one
    reach: Array  # the largest size
    denominators: Array


def declare_variables(problem: Problem, steps: Mapping[int, Fraction], origins: Array) -> Declared:
    """A grid passes through its column's origin. Columns that are alike share the work of finding their values."""
    columns = problem.columns
    _check_names(problem)
    spacings = [steps.get(k) for k in range(len(columns.names))]
    parts = columns.is_spin, columns.is_integer, columns.lo, columns.hi, origins
    keys = zip(*(part.tolist() for part in parts), spacings, strict=True)
    firsts: dict[tuple[object, ...], int] = {}
    models, which = np.unique([firsts.setdefault(key, k) for k, key in enumerate(keys)], return_inverse=True)
    distinct = []
    for k in models.tolist():
        with blamed_on(problem.place(columns.lines[k])):
            distinct.append(_find_values(problem, k, spacings[k], origins[k]))
    places = {line: problem.place(line) for line in np.unique(columns.lines).tolist()}
    variables = [
        Variable((), (), places[line], name, *distinct[k])
        for name, line, k in zip(columns.names, columns.lines.tolist(), which.tolist(), strict=True)
    ]
    return Declared(variables, *np.array(list(map(_summarise, distinct)), float)[which].T)


def _summarise(values: Values) -> tuple[Fraction | int, ...]:
    _, first, step, count = values
    gap = step if count > 1 else Fraction(0)
    denominator = min(math.lcm(first.denominator, gap.denominator), 10**18)  # any that is so large rules out a scale
    return first, gap, max(abs(first), abs(first + gap * (count - 1))), denominator


def _check_names(problem: Problem) -> None:
    names, seen = problem.columns.names, set[str]()
    # A bare BQM needs no ancilla, and may be one of ours, with their labels.
    is_reserved = problem.kind != "bqm" and "\n#" in "\n".join(["", *names])
    if len(set(names)) == len(names) and all(names) and not is_reserved:
        return
    for name, line in zip(names, problem.columns.lines, strict=True):
        if name in seen:
            raise ModelError(f"the name `{name}` is already taken", problem.place(line), "choose another name")
        if not name or (is_reserved and name.startswith("#")):
            raise InputError(f"a name cannot be empty or begin with `#`, as `{name}` does", problem.place(line))
        seen.add(name)


def _find_values(problem: Problem, k: int, step: Fraction | None, origin: float) -> Values:
    columns = problem.columns
    name, lo, hi, is_integer = columns.names[k], float(columns.lo[k]), float(columns.hi[k]), columns.is_integer[k]
    if columns.is_spin[k]:
        return Values("spin", Fraction(-1), Fraction(2), 2)
    if not is_integer and lo == hi:
        return Values("real", as_fraction(lo), step or Fraction(1), 1)
    if not is_integer and step is None and lo < hi:
        raise ModelError(
            f"`{name}` is continuous, and needs a step",
            hint="give `--const step=0.1`, or `step=0.1` to `ic.load_lp` or `ic.from_cqm`; or declare it an integer",
        )
    if math.isinf(lo) or math.isinf(hi):
        raise ModelError(
            f"`{name}` has no {'lower' if math.isinf(lo) else 'upper'} bound, and the constraints imply none",
            hint="give it one: each doubling of its range costs one more bit",
        )
    start, spacing = (as_fraction(origin), step) if step else (Fraction(0), Fraction(1))
    slack = min(Fraction(TOLERANCE), spacing / 100)
    first = start + math.ceil((Fraction(repr(lo)) - slack - start) / spacing) * spacing
    count = (Fraction(repr(hi)) + slack - first) // spacing + 1
    span = f"its bounds and the constraints keep it from {round(lo, 5) + 0:g} to {round(hi, 5) + 0:g}"
    if count < 1 and step and lo <= hi:
        raise ModelError(
            f"the grid with step {format_step(step)} has no value for `{name}`: {span}", hint="use a finer step"
        )
    if count < 1:
        hint = "a variable's lower bound is 0 unless another is given" if lo == 0 else None
        raise InfeasibleError(f"`{name}` has no value: {span}", hint=hint)
    if count > MAX_VARIABLE_VALUES:
        raise LimitError(f"a variable may have at most 2**53 values, and `{name}` has more", hint="narrow its range")
    return Values("real" if not is_integer else "bit" if first == 0 and count == 2 else "int", first, spacing, count)
