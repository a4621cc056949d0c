"""The logic inside constraints: `max(a, b) <= 3` says that both are at most 3, and `[a >= 0] >= 1` that a >= 0."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import reduce_runs, runs
from isingc.flat.graph import Constraints, Graph, Kind, Relation, Sums, node_sums
from isingc.ir.numbers import Array

FLOAT_MARGIN = 1e-9
"""What a strict comparison of sums that are not exact must be passed by."""


class Unfolded(NamedTuple):
    parts: Constraints  # each one's source is the constraint that it is a part of
    needs_all: Array  # for each constraint: it holds if all of its parts do
    needs_any: Array  # it holds if any does. With neither flag it cannot be taken apart, and has no parts


class _Step(NamedTuple):
    rows: Array
    needs_all: Array | bool
    parts: Constraints


def split_constraints(graph: Graph) -> Graph:
    """Afterwards no constraint is a conjunction or always holds, and each reads the innermost sum that decides it."""
    done, pending = [], graph.constraints
    while len(pending):
        parts, needs_all, needs_any = unfold(graph, pending)
        splits = needs_all | (needs_any & (np.bincount(parts.sources, minlength=len(pending)) == 1))
        done.append(pending[np.flatnonzero(~splits)])
        parts = parts[np.flatnonzero(splits[parts.sources])]
        pending = replace(parts, sources=pending.sources[parts.sources])
    constraints = Constraints.concatenate(done)
    return replace(graph, constraints=constraints[np.argsort(constraints.sources, kind="stable")])


def unfold(graph: Graph, constraints: Constraints) -> Unfolded:
    """Takes each constraint apart by one level. One that always holds needs all of no parts."""
    sums, relations = constraints.sums, constraints.relations
    lo, hi = graph.span(sums)
    is_inequality, is_equality = relations == Relation.AT_LEAST, relations == Relation.EQUAL
    holds = np.select([is_inequality, is_equality], [lo >= 0, (lo == 0) & (hi == 0)], (lo > 0) | (hi < 0))
    lengths, kinds = sums.forms.lengths, graph.kinds[sums.forms.cols]
    is_open = ~holds & (lengths > 0) & ~reduce_runs(np.logical_or, kinds == Kind.VARIABLE, sums.forms.indptr)
    only_kind = np.where(is_open & (lengths == 1), reduce_runs(np.maximum, kinds, sums.forms.indptr), -1)
    names_winner = ~is_inequality & (only_kind == Kind.ARGMAX)
    is_at_end = is_open & ~is_inequality & ~names_winner & sums.is_exact & ((lo == 0) | (hi == 0))
    steps = [
        _Step(np.flatnonzero(holds), True, Constraints.concatenate([])),
        _as_inequalities(constraints, np.flatnonzero(is_at_end), hi),
        *_of_winners(graph, constraints, np.flatnonzero(names_winner)),
        *_of_clauses(graph, sums, is_open & is_inequality & (lengths > 1) & sums.is_exact, lo, hi),
        *_of_bounds(graph, sums, np.flatnonzero(is_open & is_inequality & (lengths == 1) & (hi >= 0))),
    ]
    needs_all, needs_any = np.zeros((2, len(constraints)), bool)
    for step in steps:
        needs_all[step.rows], needs_any[step.rows] = step.needs_all, np.logical_not(step.needs_all)
    parts = Constraints.concatenate([step.parts for step in steps if len(step.parts)])
    return Unfolded(parts[np.argsort(parts.sources, kind="stable")], needs_all, needs_any)


def _at_least(sums: Sums, sources: Array) -> Constraints:
    return Constraints(sums, np.full(len(sums), Relation.AT_LEAST), sources)


def _units(sums: Sums) -> Array:
    return np.where(sums.is_exact, 1, FLOAT_MARGIN)


def _as_inequalities(constraints: Constraints, rows: Array, hi: Array) -> _Step:
    """Where zero is an end of the sum's range, the sum can leave it only one way."""
    is_unequal = constraints.relations[rows] == Relation.UNEQUAL
    signs = np.where((hi[rows] == 0) != is_unequal, 1, -1)
    return _Step(rows, True, _at_least(constraints.sums[rows].scaled(signs, -1.0 * is_unequal), rows))


def _of_winners(graph: Graph, constraints: Constraints, rows: Array) -> Iterator[_Step]:
    """An argument wins if it beats all before it and is not beaten by any after it."""
    sums = constraints.sums[rows]
    nodes, winners = sums.forms.cols, -sums.const / sums.coef
    is_valid = (winners % 1 == 0) & (winners >= 0) & (winners < graph.arities[nodes])
    rows, nodes, winners = rows[is_valid], nodes[is_valid], winners[is_valid].astype(np.int64)
    if not len(rows):
        return
    must_win = constraints.relations[rows] == Relation.EQUAL
    which, rivals = np.repeat(np.arange(len(rows)), graph.arities[nodes]), graph.argument_rows(nodes)
    champions = (graph.first_argument[nodes] + winners)[which]
    which, rivals, champions = (each[rivals != champions] for each in (which, rivals, champions))
    ours, theirs = graph.arguments[champions], graph.arguments[rivals]
    leads = Sums(ours.forms - theirs.forms, ours.is_exact & theirs.is_exact)
    is_strict = (rivals < champions) == must_win[which]
    margins = leads.scaled(np.where(must_win[which], 1, -1), -_units(leads) * is_strict)
    yield _Step(rows, must_win, _at_least(margins, rows[which]))


def _of_clauses(graph: Graph, sums: Sums, among: Array, lo: Array, hi: Array) -> Iterator[_Step]:
    """A sum that needs every term at its best is a conjunction, and one that any raised term meets a disjunction."""
    if not among.any():
        return
    needs_all = hi == 0
    needs_any = reduce_runs(np.minimum, np.abs(sums.coef), sums.forms.indptr) >= -lo
    # Whether a choice takes a value has no margin to expose, and a count of such is better left whole.
    is_count = reduce_runs(np.logical_and, graph.kinds[sums.forms.cols] == Kind.EQUAL, sums.forms.indptr)
    rows = np.flatnonzero(among & (needs_all | (needs_any & ~is_count)))
    chosen = sums[rows]
    nodes, signs, sources = chosen.forms.cols, np.sign(chosen.coef), rows[chosen.forms.rows]
    ends = signs * graph.lo[nodes], signs * graph.hi[nodes]
    targets = np.where(needs_all[sources], np.maximum(*ends), np.minimum(*ends) + 1)
    yield _Step(rows, needs_all[rows], _at_least(node_sums(nodes, signs != 0).scaled(signs, -targets), sources))


def _of_bounds(graph: Graph, sums: Sums, rows: Array) -> Iterator[_Step]:
    """Each of these rows says that one node is at least, or at most, some limit."""
    chosen = sums[rows]
    nodes, signs = chosen.forms.cols, np.sign(chosen.coef)
    limits = np.where(
        graph.is_whole[nodes], -(chosen.const // np.abs(chosen.coef)), -chosen.const / np.abs(chosen.coef)
    )
    for kind in np.unique(graph.kinds[nodes]).tolist():
        among = graph.kinds[nodes] == kind
        if kind == Kind.PRODUCT:  # only a product of two bits is logic
            lo, hi = graph.span(graph.arguments[graph.argument_rows(nodes[among])])
            among[among] = ((lo == 0) & (hi == 1)).reshape(-1, 2).all(1) & graph.is_whole[nodes[among]]
        parts = _beneath(graph, kind, nodes[among], signs[among], limits[among])
        if parts is not None:
            is_exact = parts.sums.is_exact & chosen.is_exact[among][parts.sources]
            parts = Constraints(Sums(parts.sums.forms, is_exact), parts.relations, rows[among][parts.sources])
            needs_all = signs[among] < 0 if kind == Kind.MAX else signs[among] > 0 if kind == Kind.PRODUCT else True
            yield _Step(rows[among], needs_all, parts)


def _beneath(graph: Graph, kind: int, nodes: Array, signs: Array, limits: Array) -> Constraints | None:
    """What `sign * node >= limit` asks of the node's arguments, given that it may hold and may fail."""
    which = np.repeat(np.arange(len(nodes)), graph.arities[nodes])
    arguments = graph.arguments[runs(graph.first_argument[nodes], graph.arities[nodes])]
    if kind in (Kind.MAX, Kind.PRODUCT):
        return _at_least(arguments.scaled(signs[which], -limits[which]), which)
    if kind == Kind.EQUAL:
        return Constraints(arguments, np.where(signs > 0, Relation.EQUAL, Relation.UNEQUAL), which)
    if kind not in (Kind.AT_LEAST, Kind.RANK, Kind.FLOOR):
        return None
    # A staircase is at least `step` where its argument reaches a cut, and below `step` where it falls short.
    step, tables = np.where(signs > 0, limits, 1 - limits), graph.table_spans[nodes, 0]
    if kind == Kind.RANK:
        cuts = graph.tables[tables + step.astype(np.int64) - 1]
    else:
        cuts = np.ceil(step) * graph.tables[tables] if kind == Kind.FLOOR else 0 * step
    return _at_least(arguments.scaled(signs, -signs * cuts - _units(arguments) * (signs < 0)), which)
