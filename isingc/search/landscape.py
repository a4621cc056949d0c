"""Lays a graph out for the inner loops."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isingc.circuit.affine import Affine, first_of_runs, offsets, reduce_runs
from isingc.flat import Graph, Kind, Relation, Sums
from isingc.ir.numbers import Array
from isingc.search.budgets import Budget, find_budgets
from isingc.search.groups import Group, find_groups, make_whole
from isingc.search.kernel import layout
from isingc.search.kernel.layout import Walker
from isingc.search.kernel.walking import KINDS_OF_MOVE
from isingc.search.margins import with_margins
from isingc.search.quadratic import gather_products

_SHORTEST_BLOCK, _WIDEST_GAP = 16, 4  # of sums that are updated together, zeros and all
_FLOAT_STEP = 1e-9  # of an objective that is not exact, as a share of its typical term
_WIDEST_SPAN = 1e15


@dataclass(frozen=True, eq=False)
class Landscape:
    graph: Graph  # with margins, and without the constraints that the groups keep
    groups: list[Group]
    budgets: list[Budget]
    blank: Walker  # every run works on a copy
    step: float  # the least improvement of the objective that counts
    floor: float  # no assignment has a lower objective
    scale: float  # of the objective's terms

    @property
    def size(self) -> int:
        """About the work of evaluating everything once."""
        blank = self.blank
        return 8 * len(blank.nodes) + len(blank.sums) + len(blank.links) + 2 * len(blank.pairs) + len(blank.blocks) // 4

    @property
    def movers(self) -> int:
        """How many entries can move."""
        return len(self.blank.members)

    def draw_levels(self, count: int, rng: np.random.Generator) -> Array:
        """Random assignments, as columns, in which the groups are whole and the budgets are kept."""
        graph = self.graph
        lo, hi = (end[: graph.entries, None].astype(np.int64) for end in (graph.lo, graph.hi))
        levels = rng.integers(lo, hi + 1, (graph.entries, count))
        for budget in self.budgets:
            budget.enforce(levels, rng)
        return make_whole(self.groups, graph, levels, rng)


def lay_out(graph: Graph) -> Landscape:
    groups, is_kept = find_groups(graph)
    graph = replace(graph, constraints=graph.constraints[np.flatnonzero(~is_kept)])
    budgets, whole = find_budgets(graph), with_margins(graph)
    graph, pairs = gather_products(whole)
    caps = _parts_of_objective(graph)
    missed = Sums.concatenate([graph.constraints.sums, caps])
    everything = Sums.concatenate([graph.arguments, missed, graph.objective])
    kinds = np.where(graph.constraints.relations == Relation.EQUAL, layout.OFF_ZERO, layout.BELOW_ZERO)
    nodes = _nodes(graph, np.concatenate([kinds, np.full(len(caps), layout.ABOVE_CAP)]))
    links, blocks = _link(nodes, everything.forms, len(graph.arguments))
    if pairs is None:
        pairs = Affine.constants(np.zeros(len(graph)))
    nodes["pairs"][: len(graph)], nodes["pairs_end"][: len(graph)] = pairs.indptr[:-1], pairs.indptr[1:]
    members = np.concatenate([np.zeros(0, np.int64), *(group.entries for group in groups)]).astype(np.uint32)
    words = len(nodes) // 32 + 1
    blank = Walker(
        nodes=nodes,
        sums=_sums(graph, nodes, everything),
        totals=np.zeros(len(everything)),
        saved_totals=np.zeros(len(everything)),
        links=links,
        terms=_records(layout.LINK, len(everything.coef), coef=everything.coef, to=everything.forms.cols),
        pairs=_records(layout.LINK, len(pairs.cols), coef=pairs.coef.data, to=pairs.cols),
        blocks=blocks,
        tables=np.ascontiguousarray(graph.tables),
        entries=_entries(graph, groups),
        members=members,
        misses=_records(layout.MISS, len(missed), unit=1 / typical_terms(graph, missed)),
        stale=np.zeros(words, np.int64),
        stale_words=np.zeros(words // 32 + 1, np.int64),
        changed=np.zeros(len(nodes), np.uint32),
        violated=np.zeros(len(missed), np.uint32),
        unrecorded=np.zeros(graph.entries, np.uint32),
        moves=_records(layout.MOVE, KINDS_OF_MOVE, odds=np.arange(1, KINDS_OF_MOVE + 1) / KINDS_OF_MOVE),
        run=_records(layout.RUN, 1, first_miss=len(graph), first_cap=len(graph) + len(graph.constraints)),
    )
    objective, scale = whole.objective, float(typical_terms(whole, whole.objective)[0])
    step = max(np.gcd.reduce(objective.coef.astype(np.int64)), 1) if objective.is_exact[0] else scale * _FLOAT_STEP
    return Landscape(whole, groups, budgets, blank, float(step), float(whole.span(objective)[0][0]), scale)


def typical_terms(graph: Graph, sums: Sums) -> Array:
    """For each sum, about how much one of its terms changes it by."""
    forms = sums.forms
    # A table's values are spread over its range, while most other nodes move in small steps.
    steps = np.where(graph.kinds == Kind.LOOKUP, (graph.hi - graph.lo) / 4, 1)
    means = reduce_runs(np.add, np.abs(sums.coef) * steps[forms.cols], forms.indptr) / np.maximum(forms.lengths, 1)
    return np.where(means > 0, means, 1)


def _parts_of_objective(graph: Graph) -> Sums:
    """Sums whose largest is the objective. A cap on each part says more than one on a maximum, such as a makespan."""
    objective = graph.objective
    nodes = objective.forms.cols
    if len(nodes) == 1 and graph.kinds[nodes[0]] == Kind.MAX and objective.coef[0] > 0:
        return graph.arguments[graph.argument_rows(nodes)].scaled(objective.coef[0], objective.const[0])
    return objective


def _records(kind: np.dtype[Any], count: int, /, **fields: Any) -> Array:
    records = np.zeros(count, kind)
    for name, values in fields.items():
        records[name] = values
    return records


def _nodes(graph: Graph, kinds_of_misses: Array) -> Array:
    def extended(column: Array, value: float = 0) -> Array:
        return np.concatenate([column, np.full(len(kinds_of_misses), value, column.dtype)])

    arities = extended(graph.arities, 1)
    return _records(
        layout.NODE,
        len(arities),
        kind=np.concatenate([graph.kinds, kinds_of_misses]),
        arity=arities,
        first=offsets(arities)[:-1],
        lo=extended(graph.lo),
        hi=extended(graph.hi),
        table=extended(graph.table_spans[:, 0]),
        table_end=extended(graph.table_spans[:, 1]),
    )


def _entries(graph: Graph, groups: list[Group]) -> Array:
    entries, start = _records(layout.ENTRY, graph.entries), 0
    for group in groups:
        for name, value in ("group", start), ("group_size", len(group.entries)), ("is_closed", group.is_closed):
            entries[name][group.entries] = value
        entries["place"][group.entries] = np.arange(len(group.entries))
        start += len(group.entries)
    return entries


def _sums(graph: Graph, nodes: Array, everything: Sums) -> Array:
    owners = np.repeat(np.arange(len(nodes)), nodes["arity"])
    kinds = np.append(nodes["kind"][owners], Kind.VARIABLE)  # the objective wakes nothing
    below, above = np.full(len(kinds), -np.inf), np.full(len(kinds), np.inf)
    below[kinds == Kind.AT_LEAST] = np.nextafter(0, -1)
    above[(kinds == Kind.AT_LEAST) | (kinds == layout.BELOW_ZERO)] = 0
    below[-1] = np.inf
    lo, hi = np.clip(graph.span(everything), -_WIDEST_SPAN, _WIDEST_SPAN)
    ends = everything.forms.indptr
    return _records(
        layout.SUM,
        len(kinds),
        below=below,
        above=above,
        is_point=kinds == Kind.EQUAL,
        const=everything.const,
        lo=lo,
        hi=hi,
        owner=np.append(owners, 0),
        terms=ends[:-1],
        terms_end=ends[1:],
    )


def _link(nodes: Array, forms: Affine, arguments: int) -> tuple[Array, Array]:
    """Tells each node which sums it is a term of. Its longest close run of arguments becomes its block."""
    order = np.argsort(forms.cols, kind="stable")
    owners, rows, coef = forms.cols[order], forms.rows[order], forms.coef.data[order]
    is_break = (np.diff(owners, prepend=-1) != 0) | (np.diff(rows, prepend=0) > _WIDEST_GAP) | (rows >= arguments)
    starts = np.flatnonzero(is_break)
    lengths, run_of = np.diff(starts, append=len(rows)), np.cumsum(is_break) - 1
    long = np.flatnonzero(lengths >= _SHORTEST_BLOCK)
    long = long[np.lexsort([-lengths[long], owners[starts[long]]])]
    long = long[first_of_runs(owners[starts[long]])]
    holders, firsts = owners[starts[long]], rows[starts[long]]
    sizes = rows[starts[long] + lengths[long] - 1] - firsts + 1
    places = offsets(sizes)
    nodes["block"][holders], nodes["block_size"][holders], nodes["block_at"][holders] = firsts, sizes, places[:-1]
    inside, blocks = (
        np.isin(run_of, long, kind="table") if len(long) else np.zeros(len(rows), bool),
        np.zeros(places[-1]),
    )
    blocks[nodes["block_at"][owners[inside]] + rows[inside] - nodes["block"][owners[inside]]] = coef[inside]
    ends = offsets(np.bincount(owners[~inside], minlength=len(nodes)))
    nodes["links"], nodes["links_end"] = ends[:-1], ends[1:]
    return _records(layout.LINK, int(ends[-1]), coef=coef[~inside], to=rows[~inside]), blocks
