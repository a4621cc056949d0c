"""dimod's constrained quadratic models."""

import zipfile
from typing import Any

import numpy as np

from isingc.errors import InputError, Location
from isingc.files import PathLike, decoding
from isingc.formats.imports.problem import NO_COLUMN, Columns, Problem, Rows, Terms


def read_cqm_file(path: PathLike) -> Problem:
    import dimod

    with decoding(path), open(path, "rb") as file:
        if member := zipfile.ZipFile(file).testzip():  # dimod would use a long member before its checksum is known
            raise ValueError(f"{member} fails its checksum")
        file.seek(0)
        problem = read_cqm(dimod.ConstrainedQuadraticModel.from_file(file), Location(str(path), 1))
    problem.is_text = False
    return problem


def read_cqm(cqm: Any, place: Location) -> Problem:
    import dimod

    if not isinstance(cqm, dimod.ConstrainedQuadraticModel):
        raise InputError(f"`from_cqm` takes a dimod ConstrainedQuadraticModel, not {type(cqm).__name__}")
    numbers = {label: number for number, label in enumerate(cqm.variables)}
    columns, kinds = Columns.labelled(list(numbers), place.line), np.array([cqm.vartype(each).name for each in numbers])
    columns.is_integer, columns.is_spin = kinds != "REAL", kinds == "SPIN"
    columns.lo, columns.hi = (np.fromiter(map(end, numbers), float) for end in (cqm.lower_bound, cqm.upper_bound))

    constraints = list(cqm.constraints.values())
    rows = Rows(["the objective", *map(str, cqm.constraints)], place.line)
    listed: list[tuple[int, int, int, float]] = []
    for row, side in enumerate([cqm.objective, *(each.lhs for each in constraints)]):
        listed += [(row, numbers[label], NO_COLUMN, bias) for label, bias in side.iter_linear()]
        listed += [(row, numbers[a], numbers[b], bias) for a, b, bias in side.iter_quadratic()]
        rows.constant[row] = side.offset
    for row, each in enumerate(constraints, 1):
        rows.lo[row] = -np.inf if each.sense.value == "<=" else each.rhs
        rows.hi[row] = np.inf if each.sense.value == ">=" else each.rhs
        if each.lhs.is_soft():
            rows.weight[row], rows.power[row] = each.lhs.weight(), 1 + (each.lhs.penalty() == "quadratic")
    terms = Terms.listed(listed)
    is_sound = np.isfinite(rows.constant) & (rows.lo < np.inf) & (rows.hi > -np.inf)
    for row in [*np.flatnonzero(~is_sound), *terms.rows[~np.isfinite(terms.coefficients)]][:1]:
        raise InputError(f"`{rows.names[row]}` holds NaN or infinity")
    return Problem(place.file, "cqm", columns, rows, terms)
