"""dimod's constrained quadratic models."""

import math
from typing import Any

from isingc.errors import InputError, Location
from isingc.formats.imports.problem import Bound, Column, Problem, Row, exact
from isingc.model.context import here

_KINDS = {"BINARY": "integer", "INTEGER": "integer", "SPIN": "spin", "REAL": "continuous"}
_NO_BOUND = {"integer": 2**53 - 1, "spin": 2, "continuous": 1e30}  # what dimod stores in place of infinity


def read_cqm(cqm: Any) -> Problem:
    import dimod

    if not isinstance(cqm, dimod.ConstrainedQuadraticModel):
        raise InputError(f"`from_cqm` takes a dimod ConstrainedQuadraticModel, not {type(cqm).__name__}")
    loc = here() or Location("<cqm>", 1)
    numbers = {label: number for number, label in enumerate(cqm.variables)}

    def row_of(name: str, terms: Any) -> Row:
        linear = {numbers[label]: float(bias) for label, bias in terms.iter_linear() if bias}
        products = [(numbers[a], numbers[b], float(bias)) for a, b, bias in terms.iter_quadratic() if bias]
        if not all(map(math.isfinite, [terms.offset, *linear.values(), *(each[2] for each in products)])):
            raise InputError(f"`{name}` holds NaN or infinity")
        return Row(name, loc.line, list(linear), list(linear.values()), list(products), exact(float(terms.offset)))

    rows = []
    for label, constraint in cqm.constraints.items():
        row, sense, limit = row_of(str(label), constraint.lhs), constraint.sense.value, float(constraint.rhs)
        if (sense, limit) in (("<=", math.inf), (">=", -math.inf)):
            continue
        if not math.isfinite(limit):
            raise InputError(f"`{label}` compares with {limit}")
        row.lo, row.hi = (None if sense == other else exact(limit) for other in ("<=", ">="))
        if constraint.lhs.is_soft():
            row.weight, row.power = float(constraint.lhs.weight()), 1 + (constraint.lhs.penalty() == "quadratic")
        rows.append(row)
    columns = [_column(cqm, label, loc.line) for label in numbers]
    return Problem(loc.file, columns, row_of("the objective", cqm.objective), False, rows)


def _column(cqm: Any, label: Any, line: int) -> Column:
    kind = _KINDS[cqm.vartype(label).name]

    def bound(value: float) -> Bound:
        return exact(float(value)) if abs(value) < _NO_BOUND[kind] else None

    return Column(str(label), line, kind, bound(cqm.lower_bound(label)), bound(cqm.upper_bound(label)))
