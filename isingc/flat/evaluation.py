"""The values of nodes for a batch of assignments, in NumPy. The batch is the last axis."""

from collections.abc import Iterator

import numpy as np

from isingc.circuit.affine import alike
from isingc.flat.graph import Graph, Kind, Relation, Sums
from isingc.ir.curves import CURVES
from isingc.ir.numbers import Array


def node_values(graph: Graph, levels: Array) -> Array:
    """One row for each node."""
    values = np.zeros((len(graph), levels.shape[1]))
    values[: graph.entries] = levels
    for nodes in batches(graph, np.arange(graph.entries, len(graph))):
        values[nodes] = apply(graph, nodes, sum_values(graph.arguments[graph.argument_rows(nodes)], values))
    return values


def sum_values(sums: Sums, values: Array) -> Array:
    return np.asarray(sums.forms.matrix(len(values)) @ values + sums.const[:, None])


def shortfalls(relations: Array, lo: Array, hi: Array) -> Array:
    """How far each constraint is from holding, if its sum can be anything from `lo` to `hi`."""
    relations = relations[:, None]
    short = np.maximum(-hi, np.where(relations == Relation.EQUAL, lo, 0)).clip(0)
    return np.where(relations == Relation.UNEQUAL, (lo == 0) & (hi == 0), short)


def batches(graph: Graph, nodes: Array) -> Iterator[Array]:
    """The nodes in groups that `apply` can take, each group after those that it reads."""
    starts, stops = graph.table_spans[nodes].T
    keys = np.column_stack([graph.depths[nodes], graph.kinds[nodes], graph.arities[nodes], stops - starts])
    for _, members in alike(keys):
        yield nodes[members]


def apply(graph: Graph, nodes: Array, arguments: Array) -> Array:
    """The values of nodes of one kind, arity and length of table, from the values of their arguments."""
    kind, x = Kind(graph.kinds[nodes[0]]), arguments.reshape(len(nodes), -1, arguments.shape[-1])
    a, starts = x[:, 0], graph.table_spans[nodes, :1]
    with np.errstate(all="ignore"):
        match kind:
            case Kind.AT_LEAST:
                result = a >= 0
            case Kind.EQUAL:
                result = a == 0
            case Kind.RANK:
                result = np.zeros_like(a)
                for _, rows in alike(starts[:, 0]):
                    result[rows] = np.searchsorted(graph.table(nodes[rows[0]]), a[rows], side="right")
            case Kind.FLOOR:
                result = a // graph.tables[starts]
            case Kind.REMAINDER:
                result = a % graph.tables[starts]
            case Kind.PRODUCT:
                result = a * x[:, 1]
            case Kind.MAX:
                result = x.max(1)
            case Kind.ARGMAX:
                result = x.argmax(1)
            case Kind.SELECT:
                result = np.take_along_axis(x, 1 + x[:, :1].clip(0, x.shape[1] - 2).astype(np.int64), 1)[:, 0]
            case Kind.LOOKUP:
                place = 0 * a
                for axis in range(x.shape[1]):
                    length = graph.tables[starts + axis]
                    place = place * length + x[:, axis].clip(0, length - 1)
                result = graph.tables[starts + x.shape[1] + place.astype(np.int64)]
            case Kind.ROW:
                result = np.array([_rows_of(graph.table(node), keys) for node, keys in zip(nodes, x, strict=True)])
            case Kind.LOG_SUM_EXP:
                top = x.max(1)
                result = top + np.log(np.exp(x - top[:, None]).sum(1))
            case _:
                result = CURVES[kind.name.lower()].apply(a)
    return np.asarray(result, float)


def _rows_of(table: Array, keys: Array) -> Array:
    """NumPy orders records field by field, as the rows are sorted."""
    record = np.dtype([("", float)] * len(keys))
    rows, asked = table.view(record), np.ascontiguousarray(keys.T).view(record)[:, 0]
    found = np.searchsorted(rows, asked).clip(max=len(rows) - 1)
    return np.asarray(found * (rows[found] == asked))
