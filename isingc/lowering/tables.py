"""Ops with no gate of their own, lowered by running the interpreter over the values that their inputs can take."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.grids import check_cells, on_grid
from isingc.circuit.reach import States, distinct_columns
from isingc.ir import ops
from isingc.ir.interpreter import run_ops
from isingc.ir.numbers import Array, Numbers, aligned
from isingc.ir.op import Op, evaluated, flat_bounds, schedule
from isingc.limits import MAX_TABLE_ROWS, MAX_TABULATED_VALUES
from isingc.lowering.builder import Builder
from isingc.lowering.carries import as_number
from isingc.lowering.polynomials import apply_on_few_groups, interpolate
from isingc.lowering.products import monomials
from isingc.lowering.staircases import normalised, walls

_MOST_WAITING_CELLS = 2**23  # values of inputs that are held until the interpreter runs; 64 MB
_STATES_PER_VALUE = 4  # past this, the bits of a wall over the values cost less than a polynomial over the states
_MOST_SPELT = 2**14  # values of all the numbers under one op; their polynomials take half as many ancillas
_FEW_STATES = 32  # a polynomial over so few is cheap in any case


class TooManyStatesError(Exception):
    """An op's inputs have too many states for a table."""


Known = dict[Op, Numbers]  # the limits of each op of a frontier
# From some forms and their limits, to forms with the same values and the states that those are listed in.
Lister = Callable[[Affine, Numbers], tuple[Affine, States]]


class Table(NamedTuple):
    elements: Array  # of an op
    states: States
    values: Numbers  # (elements, states)


class Region:
    """An op and the ops beneath it that its table looks through. The table's inputs are the region's *frontier*."""

    def __init__(self, op: Op, looks_through: Callable[[Op], bool] = lambda each: each.is_inexact) -> None:
        self.op = op
        self.order = schedule([op], lambda each: each.operands if each is op or looks_through(each) else ())
        self.inner = [each for each in self.order if each is op or looks_through(each)]
        self.frontier = [each for each in self.order[:-1] if not (each.is_constant or looks_through(each))]

    def evaluate(self, lowered: Callable[[Op], Affine], list_states: Lister, elements: Array) -> Iterator[Table]:
        """A table for each set of elements that read the same inputs. `lowered` gives the forms of the frontier."""
        known = {source: _limits(source, self.order) for source in self.frontier}
        clusters = (_listed(lowered, list_states, known, *each) for each in _clusters(self, elements))
        for together in _side_by_side(clusters, [source.size for source in known]):
            results = _results(self.order, known, together)
            for cluster in together:
                yield Table(cluster.elements, cluster.states, results[cluster.elements, : cluster.states.size])


def _clipped(values: Numbers, limits: Numbers) -> Numbers:
    """Within known bounds. Only states that cannot occur lie outside, and a function may be undefined there."""
    (data, ends), den = aligned(values, limits)
    return Numbers(np.clip(data, ends[..., :1], ends[..., -1:]), den)


def _limits(source: Op, order: list[Op]) -> Numbers:
    """A row of bounds for each element, within which the functions that read it are defined."""
    limits = flat_bounds(source)
    for op in order:
        if isinstance(op, ops.Function) and op.operands[0] is source:
            limits = op.within_domain(limits)
    return limits


def tabulate(
    builder: Builder, op: Op, lowered: Callable[[Op], Affine], in_objective: bool, most_rows: int = MAX_TABLE_ROWS
) -> Affine:
    """Over the states that the op's exact inputs can reach; TooManyStatesError if there are more than `most_rows`."""
    parts: list[tuple[Array, Affine]] = []
    rest = np.arange(op.size)
    if isinstance(op, ops.Function) and not op.operands[0].is_inexact:
        limits = _limits(op.operands[0], [op])

        def function(rows: Array, values: Numbers) -> Numbers:
            return evaluated(op, [_clipped(values[:, 0], limits[rows])])

        parts, rest = apply_on_few_groups(builder, lowered(op.operands[0]), op.size, function, in_objective)
    list_states = partial(_states, builder, most_rows, _MOST_SPELT // op.size * builder.accepts_wide)
    for elements, states, values in Region(op).evaluate(lowered, list_states, rest):
        parts.append((elements, _polynomials(builder, states, values, in_objective)))
    builder.note("tables", op.size)
    return Affine.assembled(parts)


class _Cluster(NamedTuple):
    elements: Array  # of the op
    read: list[Array]  # the elements of each source on which they depend
    states: States
    inputs: Numbers  # the values of all that is read (rows), in each state


def _listed(
    lowered: Callable[[Op], Affine], list_states: Lister, known: Known, elements: Array, read: list[Array]
) -> _Cluster:
    forms = Affine.concatenate([lowered(source)[rows] for source, rows in zip(known, read, strict=True)])
    limits = Numbers.concatenate([ends[rows] for ends, rows in zip(known.values(), read, strict=True)])
    forms, states = list_states(forms, limits)
    return _Cluster(elements, read, states, _clipped(forms.on(*states), limits))


def _side_by_side(clusters: Iterable[_Cluster], sizes: list[int]) -> Iterator[list[_Cluster]]:
    """Runs of clusters that read no element in common. The interpreter takes whole arrays, so one pass serves a run."""
    run, cells, is_taken = list[_Cluster](), 0, [np.zeros(size, bool) for size in sizes]
    for cluster in clusters:
        cells += cluster.inputs.data.size + cluster.states.values.size // 8
        reads = list(zip(is_taken, cluster.read, strict=True))
        if run and (cells > _MOST_WAITING_CELLS or any(flags[rows].any() for flags, rows in reads)):
            yield run
            run, cells = [], 0
            for flags in is_taken:
                flags[:] = False
        run.append(cluster)
        for flags, rows in reads:
            flags[rows] = True
    if run:
        yield run


def _results(order: list[Op], known: Known, clusters: list[_Cluster]) -> Numbers:
    """The last op's elements (rows), each in the states of its cluster. What no cluster sets is at its lower bound."""
    width, values = max(cluster.states.size for cluster in clusters), dict[Op, Numbers]()
    check_cells(width * max(op.size for op in order if not op.is_constant))
    for number, (source, limits) in enumerate(known.items()):
        rows, given = [cluster.read[number] for cluster in clusters], []
        for cluster, own in zip(clusters, rows, strict=True):
            start = sum(map(len, cluster.read[:number]))
            given.append(cluster.inputs[start : start + len(own), np.arange(width) % cluster.states.size])
        (lowest, inputs), den = aligned(limits[:, :1], Numbers.concatenate(given))
        data = np.repeat(lowest.astype(np.result_type(lowest, inputs)), width, axis=1)
        data[np.concatenate(rows)] = inputs
        values[source] = Numbers(data, den).reshape(*source.shape, width)
    run_ops(order, values)
    results = values[order[-1]].reshape(order[-1].size, -1)
    return results.moved(lambda data: np.broadcast_to(data, (len(data), width)))


def _clusters(region: Region, elements: Array) -> list[tuple[Array, list[Array]]]:
    """The elements of the region's op that read the same elements of each op of its frontier, with what they read."""
    clusters: dict[tuple[bytes, ...], tuple[list[int], list[Array]]] = {}
    for element in elements.tolist():
        read: dict[Op, Array] = defaultdict(lambda: np.zeros(0, np.int64), {region.op: np.array([element])})
        for op in reversed(region.inner):
            for operand, rows in zip(op.operands, op.reads(read[op]), strict=True):
                read[operand] = np.union1d(read[operand], rows)
        wanted = [read[source] for source in region.frontier]
        clusters.setdefault(tuple(rows.tobytes() for rows in wanted), ([], wanted))[0].append(element)
    return [(np.array(members), wanted) for members, wanted in clusters.values()]


def value_set(builder: Builder, form: Affine, most: int) -> Numbers | None:
    """The rising values that one form can take, unless there are more than `most`."""
    states = builder.reach.states(form.cols, MAX_TABLE_ROWS)
    if states is not None:
        values = form.on(*states).moved(np.unique)
        return values if values.shape[0] <= most else None
    values, firsts = form.const, builder.pool.first[form.cols]
    for group in np.unique(firsts):
        steps = on_grid(builder.pool, form.only(firsts == group), np.array([[group]])).moved(np.unique)
        values = (values[:, None] + steps).moved(np.unique)
        if values.shape[0] > most:
            return None
    return values


def _states(builder: Builder, most_rows: int, most_spelt: int, forms: Affine, limits: Numbers) -> tuple[Affine, States]:
    """The states to tabulate over. Forms with far fewer values than states first get a wall each, over their values.

    A lone form with too many values for a wall becomes a binary number, if that has at most `most_spelt` of them.
    """
    states = builder.reach.states(forms.cols, most_rows)
    if states is not None:
        values = forms.on(*states).narrowed().data
        distinct = len(set(map(tuple, values.T)) if values.dtype == object else distinct_columns(values)[0])
        if states.size <= max(_FEW_STATES, _STATES_PER_VALUE * distinct):
            return forms, states
    stepped = []
    for row in range(len(forms)):
        form = forms.row(row)
        steps = value_set(builder, form, MAX_TABULATED_VALUES)
        if steps is None:
            if states is None and len(forms) == 1 and (number := _as_number(builder, form, limits, most_spelt)):
                bits = number.cols
                return number, States(bits, builder.pool.grid(bits))
            return forms, _required(states)
        if len(builder.pool.groups_of(form.cols)) > 1 and steps.shape[0] > 1:
            reached = walls(builder, normalised(builder, form, steps[None, 1:], limits[row : row + 1]))
            form = (reached * (steps[1:] - steps[:-1])).summed_by(len(reached), 1) + steps[:1]
        stepped.append(form)
    forms = Affine.concatenate(stepped)
    return forms, _required(builder.reach.states(forms.cols, most_rows))


def _as_number(builder: Builder, form: Affine, limits: Numbers, most: int) -> Affine | None:
    unit, _, lo, hi = normalised(builder, form, limits[:, :0], limits)
    if not 0 < int(hi[0]) - int(lo[0]) < most:
        return None
    return (as_number(builder, "sum", unit - lo, hi - lo) + lo) * Numbers(form.common_factors(), form.den) + form.const


def _required(states: States | None) -> States:
    if states is None:
        raise TooManyStatesError
    return states


def _polynomials(builder: Builder, states: States, results: Numbers, in_objective: bool) -> Affine:
    """For each row of `results`, a form that takes those values in the states."""
    pool, count = builder.pool, results.shape[0]
    groups = pool.groups_of(states.bits)
    sizes = pool.levels(groups).tolist()
    if math.prod(sizes) == states.size:
        order = np.empty(states.size, np.int64)
        order[distinct_columns(pool.grid(groups))[0]] = distinct_columns(states.values)[0]
        return interpolate(builder, np.tile(groups, (count, 1)), results[:, order].reshape(count, *sizes), in_objective)
    rows = results.data.astype(object) if results.is_exact else results.data
    terms = [(row, *term) for row in range(count) for term in _sparse_terms(states.values, rows[row]) if term[1]]
    factors = np.full((len(terms), max((len(places) for _, places, _ in terms), default=0)), -1)
    for number, (_, places, _) in enumerate(terms):
        factors[number, : len(places)] = states.bits[places]
    coef = Numbers(np.array([term[2] for term in terms], rows.dtype), results.den).narrowed()
    return monomials(builder, factors, coef, np.array([term[0] for term in terms], np.int64), count, in_objective)


def _sparse_terms(states: Array, values: Array) -> list[tuple[list[int], Any]]:
    """At most one monomial per state, which together give `values` on the distinct columns of `states`.

    The last bit's cofactor matters only where two states differ in that bit alone. Once it is taken away, they merge.
    """
    terms = []
    for last in reversed(range(len(states))):
        if (values == values[0]).all():
            break
        is_set = states[last] > 0
        if is_set.all() or not is_set.any():
            continue
        first, kind = distinct_columns(states[:last])
        partner = np.full(len(first), -1)
        partner[kind[~is_set]] = np.flatnonzero(~is_set)
        paired = np.flatnonzero(is_set & (partner[kind] >= 0))
        if len(paired):
            values = values.copy()
            for places, coef in _sparse_terms(states[:last, paired], values[paired] - values[partner[kind[paired]]]):
                if coef:
                    terms.append(([*places, last], coef))
                    values[states[[*places, last]].all(axis=0)] -= coef
        states, values = states[:last, first], values[first]
    return [*terms, ([], values[0])]
