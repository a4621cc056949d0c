"""The groups of entries among which moves pass values, and the constraints that such moves keep without looking."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import alike, reduce_runs
from isingc.flat import Graph, Kind, Relation
from isingc.ir.numbers import Array


class Group(NamedTuple):
    """Entries that all have the same levels."""

    entries: Array
    is_distinct: bool = False  # no two have the same level
    ones: int | None = None  # they are bits, and exactly this many are set

    @property
    def is_closed(self) -> bool:
        return self.is_distinct or self.ones is not None


def find_groups(graph: Graph) -> tuple[list[Group], Array]:
    """Disjoint groups that hold every entry which matters, and which constraints hold whenever the groups are whole."""
    is_loose = (graph.lo < graph.hi)[: graph.entries]
    is_kept = np.zeros(len(graph.constraints), bool)
    groups = []
    for group, rows in (*_permutations(graph), *_cliques(graph), *_counts(graph)):
        entries = group.entries
        if is_loose[entries].all() and not (np.ptp(graph.lo[entries]) or np.ptp(graph.hi[entries])):
            is_loose[entries], is_kept[rows] = False, True
            groups.append(group)
    is_read = np.zeros(len(graph), bool)
    for sums in graph.arguments, graph.constraints.sums, graph.objective:
        is_read[sums.forms.cols] = True
    loose = np.flatnonzero(is_loose & is_read[: graph.entries])
    groups += [Group(loose[each]) for _, each in alike(np.column_stack([graph.lo[loose], graph.hi[loose]]))]
    return groups, is_kept


def make_whole(groups: list[Group], graph: Graph, levels: Array, rng: np.random.Generator) -> Array:
    """For each column, a nearest assignment in which every closed group is whole."""
    levels = levels.copy()
    for group in groups:
        entries = group.entries
        if group.ones is not None:
            order = np.argsort(rng.random((len(entries), levels.shape[1])) - levels[entries], axis=0)
            levels[entries] = np.argsort(order, axis=0) < group.ones
        elif group.is_distinct:
            lo, hi = int(graph.lo[entries[0]]), int(graph.hi[entries[0]])
            for column in np.flatnonzero(~np.diff(np.sort(levels[entries], axis=0), axis=0).all(0)).tolist():
                shuffled = rng.permutation(entries)
                used, holders = np.unique(levels[shuffled, column], return_index=True)
                drawn = lo + rng.choice(hi - lo + 1, len(entries), replace=False)
                levels[np.delete(shuffled, holders), column] = drawn[~np.isin(drawn, used)][: len(entries) - len(used)]
    return levels


def _bits(graph: Graph) -> Array:
    return np.asarray((graph.kinds == Kind.VARIABLE) & (graph.lo == 0) & (graph.hi == 1))


def _rows_where(graph: Graph, is_good_node: Array) -> Array:
    """Which constraints are exact, and add up several such nodes, all with the same coefficient of 1 or -1."""
    sums = graph.constraints.sums
    forms = sums.forms
    is_good = reduce_runs(np.logical_and, is_good_node[forms.cols] & (np.abs(sums.coef) == 1), forms.indptr)
    is_uniform = np.abs(reduce_runs(np.add, sums.coef, forms.indptr)) == forms.lengths
    return np.asarray(is_good & is_uniform & sums.is_exact & (forms.lengths > 1))


def _counts(graph: Graph) -> Iterator[tuple[Group, list[int]]]:
    is_count = _rows_where(graph, _bits(graph)) & (graph.constraints.relations == Relation.EQUAL)
    for row in np.flatnonzero(is_count).tolist():
        form = graph.constraints.sums.forms.row(row)
        ones = int(-form.const.data[0] * form.coef.data[0])
        if 0 < ones < len(form.cols):
            yield Group(form.cols, ones=ones), [row]


def _literals(graph: Graph) -> tuple[Array, Array]:
    """For each node that says whether an entry has one level: the entry and the level. The entry is -1 otherwise."""
    entries, levels = np.full(len(graph), -1), np.zeros(len(graph))
    nodes = np.flatnonzero(graph.kinds == Kind.EQUAL)
    nodes = nodes[graph.arguments.forms.lengths[graph.first_argument[nodes]] == 1]
    tests = graph.arguments[graph.first_argument[nodes]]
    entries[nodes] = np.where(tests.forms.cols < graph.entries, tests.forms.cols, -1)
    levels[nodes] = -tests.const / tests.coef
    return entries, levels


def _permutations(graph: Graph) -> Iterator[tuple[Group, list[int]]]:
    """Entries of which, for every level, at most one has it."""
    entry_of, level_of = _literals(graph)
    constraints = graph.constraints
    families: dict[bytes, dict[float, int]] = defaultdict(dict)
    for row in np.flatnonzero(_rows_where(graph, entry_of >= 0) & (constraints.relations != Relation.UNEQUAL)).tolist():
        form = constraints.sums.forms.row(row)
        sign, levels = form.coef.data[0], level_of[form.cols]
        is_limit = form.const.data[0] == -sign and (sign < 0 or constraints.relations[row] == Relation.EQUAL)
        if is_limit and not np.ptp(levels):
            families[np.sort(entry_of[form.cols]).tobytes()][levels[0]] = row
    for key, by_level in families.items():
        entries, rows = np.frombuffer(key, np.int64), list(by_level.values())
        spare = int(graph.hi[entries[0]] - graph.lo[entries[0]] + 1) - len(entries)
        may_spare = not (constraints.relations[rows] == Relation.EQUAL).any()
        if len(rows) == len(entries) + spare and np.diff(entries).all() and (spare == 0 or (spare > 0 and may_spare)):
            yield Group(entries, is_distinct=True), rows


def _cliques(graph: Graph) -> Iterator[tuple[Group, list[int]]]:
    """Entries that must differ in every pair."""
    sums = graph.constraints.sums
    rows = np.flatnonzero((graph.constraints.relations == Relation.UNEQUAL) & (sums.forms.lengths == 2))
    pairs, coef = sums[rows].forms.cols.reshape(-1, 2), sums[rows].coef.reshape(-1, 2)
    is_edge = (pairs < graph.entries).all(1) & (coef.sum(1) == 0) & (sums.const[rows] == 0)
    if not is_edge.any():
        return
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, pairs = rows[is_edge], pairs[is_edge]
    parts = connected_components(coo_array((np.ones(len(rows)), pairs.T), (graph.entries,) * 2), directed=False)[1]
    for _, edges in alike(parts[pairs[:, 0]]):
        entries = np.unique(pairs[edges])
        is_complete = len(np.unique(pairs[edges], axis=0)) == len(entries) * (len(entries) - 1) // 2
        if is_complete and len(entries) <= graph.hi[entries[0]] - graph.lo[entries[0]] + 1:
            yield Group(entries, is_distinct=True), rows[edges].tolist()
