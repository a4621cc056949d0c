"""Gives each constraint a slope to follow.

A disjunction of comparisons is only 0 or 1, but each comparison misses by some amount. `any` is as near as its nearest
part, and `all` is as far as its parts together. Both are written as further nodes, so a search updates them like the
rest of the graph.
"""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine, offsets, reduce_runs
from isingc.flat import Constraints, Graph, Kind, Relation, Sums
from isingc.flat.graph import node_sums
from isingc.flat.logic import unfold
from isingc.ir.numbers import Array

# Shared logic is copied for each use, so a deep circuit could grow without bound. Past these, a part is just 0 or 1.
_MOST_LEVELS, _MOST_GROWTH = 12, 8


def with_margins(graph: Graph) -> Graph:
    """An equivalent graph whose constraints are all `>= 0` or `== 0`, and fall short by a meaningful amount."""
    margins = _Margins(graph)
    is_equality = graph.constraints.relations == Relation.EQUAL
    is_plain = is_equality & ~unfold(graph, graph.constraints).needs_all
    rest = graph.constraints[np.flatnonzero(~is_plain)]
    rest = Constraints(margins.of(rest), np.full(len(rest), Relation.AT_LEAST), rest.sources)
    constraints = Constraints.concatenate([graph.constraints[np.flatnonzero(is_plain)], rest])
    return replace(margins.graph, constraints=constraints).pruned()


class _Margins:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._spare_terms = _MOST_GROWTH * (len(graph.arguments.coef) + len(graph.constraints.sums.coef))

    def of(self, constraints: Constraints, level: int = 0) -> Sums:
        """For each constraint, a sum that is at least 0 exactly where it holds."""
        if not len(constraints):
            return constraints.sums
        parts, needs_all, needs_any = unfold(self.graph, constraints)
        counts = np.bincount(parts.sources, minlength=len(constraints))
        self._spare_terms -= len(parts.sums.coef)
        if level == _MOST_LEVELS or self._spare_terms < 0:
            counts[:], parts = 0, parts[counts[:0]]
        inner = self.of(parts, level + 1)
        lo, hi = self.graph.span(inner)
        is_clause = reduce_runs(np.logical_and, inner.is_exact & (lo == -1) & (hi == 0), offsets(counts))
        pieces = []
        for rows, combine in [
            (counts == 1, _as_it_is),
            ((counts > 1) & needs_any & is_clause, _count_true),
            ((counts > 1) & needs_any & ~is_clause, self._nearest),
            ((counts > 1) & needs_all, self._together),
        ]:
            if rows.any():
                pieces.append((rows, combine(inner[np.flatnonzero(rows[parts.sources])], counts[rows])))
        for relation in Relation:
            rows = (counts == 0) & (constraints.relations == relation)
            if rows.any():
                pieces.append((rows, self._of_comparisons(constraints.sums[np.flatnonzero(rows)], relation)))
        order = np.argsort(np.concatenate([np.flatnonzero(rows) for rows, _ in pieces]))
        return Sums.concatenate([sums for _, sums in pieces])[order]

    def _of_comparisons(self, sums: Sums, relation: Relation) -> Sums:
        if relation == Relation.EQUAL:
            return self._larger(sums, sums.scaled(-1)).scaled(-1)
        if relation == Relation.UNEQUAL:
            ones = np.ones(len(sums), np.int64)
            return self._append(Kind.EQUAL, sums, ones, 0.0 * ones, 1.0 * ones, ones > 0).scaled(-1)
        return sums

    def _nearest(self, sums: Sums, counts: Array) -> Sums:
        ends = offsets(counts)
        lo, hi = (reduce_runs(np.maximum, end, ends) for end in self.graph.span(sums))
        return self._append(Kind.MAX, sums, counts, lo, hi, reduce_runs(np.logical_and, sums.is_exact, ends))

    def _together(self, sums: Sums, counts: Array) -> Sums:
        misses = self._larger(sums.scaled(-1), Sums(Affine.constants(np.zeros(len(sums))), sums.is_exact))
        total = misses.forms.summed(np.repeat(np.arange(len(counts)), counts), len(counts))
        return Sums(-total, reduce_runs(np.logical_and, sums.is_exact, offsets(counts)))

    def _larger(self, a: Sums, b: Sums) -> Sums:
        pairs = Sums.concatenate([a, b])[np.arange(2 * len(a)).reshape(2, -1).T.ravel()]
        return self._nearest(pairs, np.full(len(a), 2))

    def _append(self, kind: Kind, arguments: Sums, arities: Array, lo: Array, hi: Array, is_whole: Array) -> Sums:
        self.graph = self.graph.extended(kind, arguments, arities, lo, hi, is_whole)
        return node_sums(len(self.graph) - len(lo) + np.arange(len(lo)), is_whole)


def _as_it_is(sums: Sums, counts: Array) -> Sums:
    return sums


def _count_true(sums: Sums, counts: Array) -> Sums:
    """Of parts that are 0 where they hold and -1 where they do not: how many hold, less one."""
    total = sums.forms.summed(np.repeat(np.arange(len(counts)), counts), len(counts))
    return Sums(total + (counts - 1.0), np.ones(len(counts), bool))
