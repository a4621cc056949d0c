"""Limits on a number of changes, such as `sum(x != x0) <= 3`, and random assignments that stay within them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import reduce_runs
from isingc.flat import Graph, Relation
from isingc.flat.unary import find_end_entries, tabulate_unary
from isingc.ir.numbers import Array

_MOST_ROWS = 64  # the longest rows say most about what a random assignment may be
_MOST_CELLS = 2**19  # enough for an image of 256 shades; bits always get tables. More would delay the search


class Budget(NamedTuple):
    """The costs of some entries' levels may add up to `most`. Each entry has a level that costs nothing."""

    entries: Array
    firsts: Array  # each entry's first level
    costs: Array  # by entry and by level from its first; infinite past its last
    most: float

    def enforce(self, levels: Array, rng: np.random.Generator) -> None:
        """In each column, the entries keep their levels in a random order for as long as the budget lasts."""
        own, rows = levels[self.entries] - self.firsts[:, None], np.arange(len(self.entries))[:, None]
        order = np.argsort(rng.random(own.shape), axis=0)
        spent = np.take_along_axis(self.costs[rows, own], order, axis=0)
        is_over = np.empty(own.shape, bool)
        np.put_along_axis(is_over, order, (spent > 0) & (spent.cumsum(axis=0) > self.most), axis=0)
        picks = rng.integers((self.costs == 0).sum(axis=1, keepdims=True), size=own.shape)
        free = np.argsort(self.costs, axis=1, kind="stable")[rows, picks]
        levels[self.entries] = self.firsts[:, None] + np.where(is_over, free, own)


def find_budgets(graph: Graph) -> list[Budget]:
    """The constraints that count, however they are spelt, and that allow at most half. The tightest comes last."""
    first, last = find_end_entries(graph)
    sums, forms = graph.constraints.sums, graph.constraints.sums.forms
    is_unary = reduce_runs(np.logical_and, (first == last)[forms.cols], forms.indptr).astype(bool)
    rows = np.flatnonzero(
        is_unary & sums.is_exact & (forms.lengths > 1) & (graph.constraints.relations != Relation.UNEQUAL)
    )
    if not len(rows):
        return []
    rows = rows[np.argsort(-forms.lengths[rows], kind="stable")[:_MOST_ROWS]]
    graph = replace(graph, constraints=graph.constraints[rows], objective=sums[rows[:1]]).pruned()
    unary, found = tabulate_unary(graph, max(_MOST_CELLS, 2 * len(graph))), []
    for row, relation in enumerate(graph.constraints.relations):
        for sign in (-1, 1) if relation == Relation.EQUAL else (-1,):
            excess = graph.constraints.sums[np.array([row])].scaled(sign)
            table = unary.table_of(excess, graph.entries)
            if table is None or not len(entries := np.flatnonzero(np.ptp(table, axis=1))):
                continue
            most, costs = -excess.const[0] - table.min(axis=1).sum(), table[entries]
            costs -= costs.min(axis=1, keepdims=True)
            share, steps = most / costs.max(axis=1).sum(), np.where(costs > 0, costs, np.inf).min(axis=1)
            if 0 <= share <= 0.5 and not np.ptp(steps):
                costs[np.arange(costs.shape[1]) > (graph.hi - graph.lo)[entries, None]] = np.inf
                found.append((share, Budget(entries, graph.lo[entries].astype(np.int64), costs, most)))
    return [budget for _, budget in sorted(found, key=lambda each: -each[0])]
