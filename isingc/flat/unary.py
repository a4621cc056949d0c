"""The nodes that depend on one entry, as tables over that entry's levels."""

from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import reduce_runs
from isingc.flat.evaluation import apply, batches, shortfalls, sum_values
from isingc.flat.graph import Constraints, Graph, Sums
from isingc.ir.numbers import Array

_MOST_LEVELS = 1_024
_MOST_CELLS = 2**25  # 256 MB


class Unary(NamedTuple):
    owners: Array  # for each node, its one entry, if it has a table; else -1. Entries own themselves
    rows: Array  # for each node, its row of `values`
    values: Array  # exact. Column j is at the entry's first level plus j, or at its last level if it has no such

    def table_of(self, sum_: Sums, entry_count: int) -> Array | None:
        """What each entry adds to one exact sum at each of its levels, if the sum is of such parts only."""
        nodes = sum_.forms.cols
        if not sum_.is_exact[0] or (self.owners[nodes] < 0).any():
            return None
        table = np.zeros((entry_count, self.values.shape[1]))
        np.add.at(table, self.owners[nodes], sum_.coef[:, None] * self.values[self.rows[nodes]])
        return table

    def always_hold(self, constraints: Constraints) -> Array:
        """Which constraints vary with at most one entry, and hold at all its levels. Their nodes must have tables."""
        sums, forms = constraints.sums, constraints.sums.forms
        varies = (self.values != self.values[:, :1]).any(axis=1)[self.rows[forms.cols]]
        first = reduce_runs(np.minimum, np.where(varies, self.owners[forms.cols], len(self.owners)), forms.indptr)
        last = reduce_runs(np.maximum, np.where(varies, self.owners[forms.cols], -1), forms.indptr)
        values = sum_values(sums.renumbered(self.rows), self.values)
        return np.asarray(
            sums.is_exact & (first >= last) & ~shortfalls(constraints.relations, values, values).any(axis=1)
        )


def find_end_entries(graph: Graph) -> tuple[Array, Array]:
    """The first and the last entry that each node depends on."""
    count, marks = graph.entries, np.zeros(len(graph), np.int64)
    marks[:count] = np.arange(count)
    return count - graph.highest_beneath(count - marks), graph.highest_beneath(marks)


def tabulate_unary(graph: Graph, most_cells: int = _MOST_CELLS) -> Unary:
    """If the tables would hold more than `most_cells`, the widest entries get none."""
    first, last = find_end_entries(graph)
    counts = (graph.hi - graph.lo)[last].astype(np.int64) + 1
    is_unary = (first == last) & (counts <= _MOST_LEVELS)
    while is_unary.sum() * (width := int(counts[is_unary].max(initial=1))) > most_cells:
        is_unary &= counts < width
    nodes, rows = np.flatnonzero(is_unary), np.cumsum(is_unary) - 1
    entries, values = nodes[nodes < graph.entries], np.zeros((len(nodes), width))
    values[rows[entries]] = np.minimum(graph.lo[entries, None] + np.arange(width), graph.hi[entries, None])
    for batch in batches(graph, nodes[len(entries) :]):
        sums = graph.arguments[graph.argument_rows(batch)]
        is_exact = sums.is_exact & (reduce_runs(np.add, 1 - is_unary[sums.forms.cols], sums.forms.indptr) == 0)
        is_unary[batch] = is_exact.reshape(len(batch), -1).all(axis=1) & graph.is_whole[batch]
        values[rows[batch]] = apply(graph, batch, sum_values(sums.renumbered(rows), values))
    return Unary(np.where(is_unary, last, -1), rows, values)
