"""From a Problem to a Model whose ops each hold many rows."""

from collections.abc import Callable, Iterator

import numpy as np

from isingc.circuit.affine import alike, runs
from isingc.errors import InputError
from isingc.formats.imports import logic
from isingc.formats.imports.continuous import Slack, Steps, check_grid, describe_grid, find_steps, settle_defined
from isingc.formats.imports.implied import fill_bounds
from isingc.formats.imports.problem import INFINITE, NO_COLUMN, OBJECTIVE, Problem, Terms
from isingc.formats.imports.ratios import as_fraction, as_numbers
from isingc.formats.imports.variables import declare_variables
from isingc.formats.imports.whole_rows import WholeRows, scale_rows
from isingc.ir.numbers import FLOAT64_EXACT, Array, Numbers
from isingc.ir.op import Op, blamed_on
from isingc.ir.origin import Origin
from isingc.ir.program import Condition, Program
from isingc.model.arithmetic import gather
from isingc.model.builtins import const, relu
from isingc.model.context import placed_at
from isingc.model.expr import Expr
from isingc.model.model import Model


def build_model(problem: Problem, step: Steps = None, files: frozenset[str] = frozenset()) -> Model:
    """It changes the problem as it goes."""
    start = problem.place(problem.rows.lines[OBJECTIVE])
    if not problem.columns.names:
        raise InputError("this model has no variables", start)
    with blamed_on(start), placed_at(start):
        return Model.from_program(_build_program(problem, step, files))


def _build_program(problem: Problem, step: Steps, files: frozenset[str]) -> Program:
    columns = problem.columns
    _tidy(problem)
    steps = find_steps(problem, step)
    slacks = settle_defined(problem, steps)
    stated = columns.lo, columns.hi
    columns.lo = np.where(columns.is_semi, np.minimum(columns.lo, 0), columns.lo)
    columns.hi = np.where(columns.is_semi, np.maximum(columns.hi, 0), columns.hi)
    # A grid is counted from a bound that the source states, and not from an implied one.
    origins = np.nan_to_num(np.where(np.isinf(columns.lo), columns.hi, columns.lo), posinf=0) * ~columns.is_semi
    is_open = np.isinf([columns.lo, columns.hi]).T
    implied = {columns.names[k]: (bool(is_open[k, 0]), bool(is_open[k, 1])) for k in np.flatnonzero(is_open.any(1))}
    fill_bounds(problem)
    if problem.definitions:
        for definition in problem.definitions:
            logic.bound_result(problem, definition)
        fill_bounds(problem)

    declared = declare_variables(problem, steps, origins)
    is_variable = ~np.isin(np.arange(len(columns.names)), [each.column for each in slacks])
    variables = tuple(declared.variables[k] for k in np.flatnonzero(is_variable).tolist())
    x = Expr(gather(variables, np.maximum(np.cumsum(is_variable) - 1, 0)))

    terms = problem.terms
    is_hard = (problem.rows.weight == 0)[terms.rows] & (terms.rows != OBJECTIVE)
    costed, problem.terms = terms.take(~is_hard), terms.take(is_hard)
    whole = scale_rows(problem, declared.reach, declared.denominators)
    gridded = {k: each for k, each in steps.items() if stated[0][k] < stated[1][k]}
    if gridded:
        check_grid(problem, whole, gridded, declared.first, declared.gaps)
    requirements = (
        *_require_rows(problem, whole, x),
        *logic.require_semis(problem, x, *stated),
        *logic.require_sets(problem, x),
        *logic.require_definitions(problem, x),
    )
    preferences, objective = _build_costs(problem, costed, x)
    return Program(
        variables=variables,
        requirements=requirements,
        preferences=preferences,
        objective=objective,
        maximize=problem.maximize and objective is not None,
        outputs=dict(_read_slacks(problem, whole, slacks, x)),
        held={each.name: np.zeros(1, np.int64) for each in variables if each.count == 1},
        origin=Origin(
            files,
            columns.labels,
            describe_grid([columns.names[k] for k in gridded], [*gridded.values()]),
            implied=implied,
        ),
    )


def _tidy(problem: Problem) -> None:
    """Afterwards no coefficient is 0, the terms are in the order of their rows, and a missing bound is infinite."""
    columns, terms = problem.columns, problem.terms
    if not terms.coefficients.all():
        terms = terms.take(terms.coefficients != 0)
    problem.terms = terms.take(np.argsort(terms.rows, kind="stable")) if (np.diff(terms.rows) < 0).any() else terms
    # dimod writes the largest integer that float64 holds for no bound.
    none = np.where(columns.is_integer, FLOAT64_EXACT - 1, INFINITE)
    is_open = columns.lo < columns.hi
    columns.lo = np.where(is_open & (columns.lo <= -none), -np.inf, columns.lo)
    columns.hi = np.where(is_open & (columns.hi >= none), np.inf, columns.hi)


def _group_rows(terms: Terms, count: int, rows: Array, *traits: Array) -> Iterator[Array]:
    """Rows with the same traits, and lengths within a factor of four, so that padding them wastes little."""
    is_product = terms.right != NO_COLUMN
    lengths = (np.bincount(terms.rows[side], minlength=count) for side in (is_product, ~is_product))
    keys = np.zeros(len(rows), np.int64)
    for trait in (*((np.frexp(each)[1] + 1) // 2 for each in lengths), *traits):
        keys = keys * 32 + trait[rows]
    return iter(sorted((rows[group] for _, group in alike(keys)), key=lambda group: int(group[0])))


def _add_up(x: Expr, terms: Terms, rows: Array, meaning: Callable[[Array], Numbers]) -> Expr:
    """The sum of each row's terms. `meaning` gives the numbers that the coefficients stand for."""
    first, stop = (np.searchsorted(terms.rows, rows, side) for side in ("left", "right"))
    own = terms.take(runs(first, stop - first))._replace(rows=np.repeat(np.arange(len(rows)), stop - first))
    total = None
    for is_product in False, True:
        part = own.take((own.right != NO_COLUMN) == is_product)
        if len(part.rows):
            lengths = np.bincount(part.rows, minlength=len(rows))
            left, right, coefficients = (_pad(each, lengths) for each in part[1:])
            sums = ((x[left] * x[right] if is_product else x[left]) * const(meaning(coefficients))).sum(1)
            total = sums if total is None else total + sums
    return const(np.zeros(len(rows), np.int64)) if total is None else total


def _pad(values: Array, lengths: Array) -> Array:
    padded = np.zeros((len(lengths), lengths.max()), values.dtype)
    padded[np.arange(lengths.max()) < lengths[:, None]] = values
    return padded


def _as_integers(values: Array) -> Numbers:
    return Numbers(values.astype(np.int64)) if np.abs(values).max() < FLOAT64_EXACT else Numbers.of(values)


def _test_limits(sums: Expr, lo: Array, hi: Array, meaning: Callable[[Array], Numbers]) -> tuple[Expr, Expr]:
    """Whether rows with limits of one kind hold, and by how much they pass a limit."""
    shortfall = None if np.isinf(lo[0]) else const(meaning(lo)) - sums
    excess = None if np.isinf(hi[0]) else sums - const(meaning(hi))
    misses = [each for each in (shortfall, excess) if each is not None]
    if lo[0] == hi[0]:
        return misses[1] == 0, misses[1]
    return (misses[0] <= 0) & (misses[1] <= 0) if len(misses) == 2 else misses[0] <= 0, misses[0]


def _name_rows(problem: Problem, holds: Expr, rows: Array) -> Condition:
    names = problem.rows.names
    return logic.name_rows(problem, holds, [names[row] for row in rows.tolist()], problem.rows.lines[rows].tolist())


def _require_rows(problem: Problem, whole: WholeRows, x: Expr) -> Iterator[Condition]:
    rows, terms = problem.rows, problem.terms._replace(coefficients=whole.coefficients)
    hard = np.flatnonzero((np.isfinite(whole.lo) | np.isfinite(whole.hi)) & (rows.weight == 0))
    relations = np.isinf(whole.lo), np.isinf(whole.hi), whole.lo == whole.hi
    switches = rows.indicator != NO_COLUMN, rows.is_equivalence
    for group in _group_rows(terms, len(rows.names), hard, *relations, *switches):
        place = problem.place(rows.lines[group[0]])
        with blamed_on(place), placed_at(place):
            holds, _ = _test_limits(
                _add_up(x, terms, group, _as_integers), whole.lo[group], whole.hi[group], _as_integers
            )
            if rows.indicator[group[0]] != NO_COLUMN:
                is_off = x[rows.indicator[group]] != rows.indicator_value[group]
                holds = is_off != holds if rows.is_equivalence[group[0]] else is_off | holds
        yield _name_rows(problem, holds, group)


def _build_costs(problem: Problem, terms: Terms, x: Expr) -> tuple[tuple[Condition, ...], Op | None]:
    """The soft rows, and the objective with what they cost."""
    rows, costs, preferences = problem.rows, [], []
    meaning = Numbers if problem.kind == "bqm" else as_numbers  # a bias is a float, and no fraction cut short
    if rows.constant[OBJECTIVE] or (terms.rows == OBJECTIVE).any() or problem.kind == "bqm":
        constant = const(meaning(rows.constant[:1]))
        costs.append((_add_up(x, terms, np.array([OBJECTIVE]), meaning) + constant).sum())
    lo, hi = rows.lo - rows.constant, rows.hi - rows.constant
    soft = np.flatnonzero((rows.weight > 0) & (np.isfinite(lo) | np.isfinite(hi)))
    for group in _group_rows(terms, len(rows.names), soft, np.isinf(lo), np.isinf(hi), rows.power):
        holds, miss = _test_limits(_add_up(x, terms, group, meaning), lo[group], hi[group], meaning)
        power = int(rows.power[group[0]])
        violation = relu(miss) if lo[group[0]] != hi[group[0]] else miss if power == 2 else abs(miss)
        costs.append((violation**power * const(meaning(rows.weight[group]))).sum())
        preferences.append(_name_rows(problem, holds, group))
    return tuple(preferences), const(costs).sum().op if costs else None


def _read_slacks(problem: Problem, whole: WholeRows, slacks: list[Slack], x: Expr) -> Iterator[tuple[str, Op]]:
    """As outputs, so that a solution has a value for every column of its source."""
    terms, by_row = problem.terms._replace(coefficients=whole.coefficients), {each.row: each for each in slacks}
    for group in _group_rows(terms, len(problem.rows.names), np.array(list(by_row), np.int64)):
        sums = _add_up(x, terms, group, _as_integers)
        for k, row in enumerate(group.tolist()):
            coefficient, scale = as_fraction(by_row[row].coefficient), as_fraction(whole.scales[row])
            with placed_at(problem.place(problem.rows.lines[row])):
                value = sums[k] * (-1 / (scale * coefficient)) + as_fraction(by_row[row].limit) / coefficient
                yield problem.columns.names[by_row[row].column], value.op
