"""A permutation whose only cost is one table of distances between neighbours is a tour, however it is spelt.

Positions are a poor way to prove anything about tours. CP-SAT's circuit constraint, over arcs, has cuts for them.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine
from isingc.exact.task import Task
from isingc.flat import Graph, Kind, Relation, Sums
from isingc.flat.evaluation import node_values
from isingc.flat.graph import FLOAT_ERROR
from isingc.flat.unary import find_end_entries
from isingc.ir.numbers import Array

_FEWEST_STOPS = 4
_MOST_CELLS = 2**28  # of the objective's nodes at all pairs of levels
_CHUNK_CELLS = 2**22
_COST_BITS = 32  # of a distance that is not whole
_METHOD = "CP-SAT on a circuit"


class Tour(NamedTuple):
    """Stops are levels. A path has one more, the last, from which it starts and to which it returns."""

    entries: Array  # in order
    distances: Array
    const: float
    is_exact: bool


def solve_tour(task: Task) -> None:
    tour = find_tour(task)
    if tour is None:
        return
    from ortools.sat.python import cp_model

    from isingc.exact.solver import solve

    size, count, den = float(np.abs(tour.distances).max()), len(tour.distances), task.graph.objective_den
    scale = 1.0 if tour.is_exact else 2.0 ** (_COST_BITS - math.frexp(size)[1])
    error = 0.0 if tour.is_exact else count / scale + abs(tour.const) * FLOAT_ERROR
    model = cp_model.CpModel()
    arcs = {(i, j): model.new_bool_var("") for i in range(count) for j in range(count) if i != j}
    model.add_circuit([(i, j, literal) for (i, j), literal in arcs.items()])
    length = cp_model.LinearExpr.weighted_sum(list(arcs.values()), [round(tour.distances[arc] * scale) for arc in arcs])
    model.minimize(length)
    if task.best is not None:
        stops = [*task.best[tour.entries].tolist(), count - 1][:count]
        taken = set(zip(stops, stops[1:] + stops[:1], strict=True))
        for arc, literal in arcs.items():
            model.add_hint(literal, arc in taken)
    result = solve(model, task, 0, task.work or math.inf, linearization_level=2)
    if (solver := result.solver) is None:
        return
    after, stops = dict(arc for arc, literal in arcs.items() if solver.value(literal)), [count - 1]
    for _ in tour.entries:
        stops.append(after[stops[-1]])
    levels = task.program.level_ranges[0].copy()
    levels[tour.entries] = stops[1:]
    task.offer(levels[:, None])
    task.raise_bound(_METHOD, (result.bound / scale + tour.const - error) / den, 2 * error / den)


def find_tour(task: Task) -> Tour | None:
    first, counts = task.program.level_ranges
    entries = np.flatnonzero(counts > 1)
    if len(entries) < _FEWEST_STOPS or (counts[entries] != len(entries)).any() or first[entries].any():
        return None
    if not _is_only_a_permutation(task, len(entries)):
        return None
    graph = replace(task.graph, constraints=task.graph.constraints[entries[:0]]).pruned()
    pairs = _find_pairs(graph)
    order = None if pairs is None else _chain(pairs, entries)
    if pairs is None or order is None or len(graph) * len(entries) ** 2 > _MOST_CELLS:
        return None
    return _read_distances(graph, pairs, order)


def _is_only_a_permutation(task: Task, count: int) -> bool:
    """Whether the constraints say of each level that one entry takes it, or at most one, and say nothing else."""
    constraints, unary = task.graph.constraints, task.unary
    if (unary.owners[constraints.sums.forms.cols] < 0).any():
        return False
    constraints = constraints[np.flatnonzero(~unary.always_hold(constraints))]
    sums = constraints.sums
    if len(sums) < count or (sums.forms.lengths != count).any():
        return False
    marks = unary.values[unary.rows[sums.forms.cols], :count]
    levels = marks.argmax(axis=1).reshape(-1, count)
    owners = np.sort(unary.owners[sums.forms.cols].reshape(-1, count), axis=1)
    return bool(
        sums.is_exact.all()
        and (constraints.relations != Relation.UNEQUAL).all()
        and (sums.coef.reshape(-1, count) == -sums.const[:, None]).all()
        and (np.abs(marks).sum(axis=1) == 1).all()
        and (marks >= 0).all()
        and (levels == levels[:, :1]).all()
        and len(np.unique(levels[:, 0])) == count
        and len(np.unique(np.sign(sums.const[constraints.relations == Relation.AT_LEAST]))) <= 1
        and (np.diff(owners) > 0).all()
    )


def _find_pairs(graph: Graph) -> Array | None:
    """The two entries of each term of the objective, if no node reads more, and none compares a rounded value.

    A term that reads no entry, such as the distance from a depot to a fixed first stop, has its first after its last.
    """
    first, last = find_end_entries(graph)
    forms = graph.arguments.forms
    readers = graph.owners[forms.rows]
    if any(((end[forms.cols] != first[readers]) & (end[forms.cols] != last[readers])).any() for end in (first, last)):
        return None
    if (graph.kinds[graph.owners[~graph.arguments.is_exact]] != Kind.PRODUCT).any():
        return None
    return np.column_stack([first, last])[graph.objective.forms.cols]


def _chain(pairs: Array, entries: Array) -> Array | None:
    """The entries in order, if the pairs join them into one path or one cycle."""
    neighbours = {entry: set[int]() for entry in entries.tolist()}
    for a, b in np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0).tolist():
        neighbours[a].add(b)
        neighbours[b].add(a)
    if any(len(own) > 2 for own in neighbours.values()):
        return None
    order = [min(neighbours, key=lambda entry: len(neighbours[entry]))]
    while onward := neighbours[order[-1]].difference(order[:1], order[-2:]):
        order.append(min(onward))
    return np.array(order) if len(order) == len(entries) else None


def _read_distances(graph: Graph, pairs: Array, order: Array) -> Tour | None:
    count, objective = len(order), graph.objective
    position = np.zeros(graph.entries + 1, np.int64)
    position[order] = np.arange(count)
    low, high = np.sort(position[pairs], axis=1).T
    # Link t joins positions t and t + 1, and the last link closes a cycle. Terms on one position come after the links.
    groups = np.where(low == high, count + low, np.where(high - low == 1, low, count - 1))
    groups[pairs[:, 0] > pairs[:, 1]] = 2 * count  # and last come the constants
    forms = Affine.from_terms(groups, objective.forms.cols, objective.forms.coef, 2 * count + 1)
    parts = Sums(forms.in_floats(), np.zeros(2 * count + 1, bool)).forms.matrix(len(graph))

    def tabulate(is_column: Array) -> Array:
        """Each group's value, with some positions at level i and the others at level j."""
        tables, step = [], max(1, _CHUNK_CELLS // len(graph))
        for start in range(0, count**2, step):
            i, j = np.divmod(np.arange(start, min(start + step, count**2)), count)
            levels = np.repeat(graph.lo[: graph.entries, None], len(i), axis=1)
            levels[order] = np.where(is_column[:, None], j, i)
            tables.append(parts @ node_values(graph, levels))
        return np.hstack(tables).reshape(-1, count, count)

    tables = tabulate(np.arange(count) % 2 == 1)
    links = [table.T if link % 2 else table for link, table in enumerate(tables[: count - 1])]
    alone = np.diagonal(tables[count:-1], axis1=1, axis2=2)
    is_cycle = bool((groups == count - 1).any())
    if is_cycle:
        links.append(tabulate(np.arange(count) == 0)[count - 1])
    shared = alone if is_cycle else alone[1:-1]
    if any((link != links[0]).any() for link in links) or (shared != shared[0]).any():
        return None
    distances, const = links[0], float(objective.const[0] + shared[0].sum() + tables[-1, 0, 0])
    if not is_cycle:
        distances = np.pad(distances, (0, 1))
        distances[-1, :-1], distances[:-1, -1] = alone[0] - shared[0], alone[-1] - shared[0]
    return Tour(order, distances, const, bool(objective.is_exact[0]))
