"""From array ops to scalar nodes. Linear ops leave no node: they only build the forms that later nodes read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from isingc.circuit.affine import Affine
from isingc.flat.graph import Graph
from isingc.flat.logic import split_constraints
from isingc.flat.nodes import Nodes
from isingc.ir import ops
from isingc.ir.numbers import FLOAT64_EXACT, Array, Numbers
from isingc.ir.op import Op, blamed_on, constant, loose_constant, spread
from isingc.ir.program import Program

Rule = TypeVar("Rule", bound=Callable[..., Affine])

RULES: dict[type[Op], Callable[..., Affine]] = {}
"""For each op: from the nodes so far, the op, and its operands' forms, to the forms of its flat elements."""


def flatten(program: Program, watched: Sequence[Op] = ()) -> Graph:
    """The graph of the program's requirements and objective, and of the `watched` ops. Outputs are left out.

    A requirement becomes as many constraints as it is a conjunction of, each on the sum that it compares.
    """
    program = replace(program, outputs={str(number): op for number, op in enumerate(watched)}, preferences=())
    nodes, roots = Nodes(*program.level_ranges), set(program.roots)
    forms: dict[Op, Affine] = {}
    for op in program.ops:
        with blamed_on(op.loc):
            if op.is_constant:
                forms[op] = Affine.constants(constant(op) if op in program.exact else loose_constant(op))
            elif isinstance(op, ops.Variable):
                forms[op] = nodes.entries(program.spans[op.name]) * Numbers.of(op.step) + Numbers.of(op.lo)
            elif not op.size:
                forms[op] = Affine.concatenate([])
            else:
                forms[op] = RULES[type(op)](nodes, op, *(forms[operand] for operand in op.operands))
        for used in program.last_uses.get(op, ()):
            if used not in roots:
                del forms[used]
    objective = forms[program.objective] if program.objective else Affine.constants(np.zeros(1, np.int64))
    requirements = Affine.concatenate([forms[condition.holds] for condition in program.requirements])
    graph = nodes.finish(requirements, -objective if program.maximize else objective, [forms[op] for op in watched])
    return split_constraints(graph).pruned()


def _flattens(kind: type[Op]) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES[kind] = rule
        return rule

    return register


def _broadcast(op: Op, *operands: Affine) -> list[Affine]:
    pairs = zip(op.operands, operands, strict=True)
    return [forms if each.shape == op.shape else forms[spread(each.shape, op.shape)] for each, forms in pairs]


def _shortened(x: Affine) -> Affine:
    """In floats if no node could read the numerators exactly, so that no time goes on Python integers."""
    if not x.coef.is_exact or x.den < FLOAT64_EXACT:
        return x
    x = x.reduced()
    return x if x.den < FLOAT64_EXACT else x.in_floats()


@_flattens(ops.Gather)
def _gather(nodes: Nodes, op: ops.Gather, *operands: Affine) -> Affine:
    return operands[0] if op.is_reshape else Affine.concatenate(operands)[op.index.ravel()]


@_flattens(ops.Add)
def _add(nodes: Nodes, op: Op, *operands: Affine) -> Affine:
    a, b = _broadcast(op, *operands)
    return a + b


@_flattens(ops.Multiply)
def _multiply(nodes: Nodes, op: Op, *operands: Affine) -> Affine:
    a, b = _broadcast(op, *operands)
    if op.operands[0].is_constant:
        return b * a.const
    return a * b.const if op.operands[1].is_constant else nodes.product(a, b)


@_flattens(ops.MatMul)
def _matmul(nodes: Nodes, op: Op, a: Affine, b: Affine) -> Affine:
    (height, inner), width = op.operands[0].shape, op.shape[1]
    if not inner:
        return Affine.constants(np.zeros(op.size, np.int64))
    a, b = _shortened(a), _shortened(b)
    # Only the products that can be nonzero are listed, so a sparse matrix costs what it holds.
    left, right = ((x.lengths > 0) | (x.const.data != 0) for x in (a, b))
    i, j, k = np.nonzero(left.reshape(height, 1, inner) & right.reshape(inner, width).T)
    first, second = i * inner + k, k * width + j
    if op.operands[0].is_constant:
        products = b[second] * a.const[first]
    elif op.operands[1].is_constant or not len(k):
        products = a[first] * b.const[second]
    else:
        products = nodes.product(a[first], b[second])
    return products.summed(i * width + j, op.size)


@_flattens(ops.Sum)
def _sum(nodes: Nodes, op: Op, x: Affine) -> Affine:
    return x.summed_by(op.operands[0].shape[-1], op.size)


@_flattens(ops.Extreme)
def _extreme(nodes: Nodes, op: ops.Extreme, x: Affine) -> Affine:
    width = op.operands[0].shape[-1]
    return nodes.maximum(x, width) if op.largest else -nodes.maximum(-x, width)


@_flattens(ops.ArgMax)
def _argmax(nodes: Nodes, op: Op, x: Affine) -> Affine:
    return nodes.argmax(x, op.operands[0].shape[-1])


@_flattens(ops.Compare)
def _compare(nodes: Nodes, op: ops.Compare, x: Affine) -> Affine:
    if op.relation in (">=", ">"):
        return nodes.at_least(x) if op.relation == ">=" else -nodes.at_least(-x) + 1
    return nodes.equal(x) if op.relation == "==" else -nodes.equal(x) + 1


@_flattens(ops.Rank)
def _rank(nodes: Nodes, op: ops.Rank, x: Affine) -> Affine:
    if not op.cuts.shape[-1]:
        return Affine.constants(np.zeros(op.size, np.int64))
    return nodes.rank(x, op.cuts.reshape(-1, op.cuts.shape[-1]), spread(op.cuts.shape[:-1], op.shape))


@_flattens(ops.Floor)
def _floor(nodes: Nodes, op: Op, x: Affine) -> Affine:
    return nodes.floor(x)


@_flattens(ops.Remainder)
def _remainder(nodes: Nodes, op: Op, *operands: Affine) -> Affine:
    x, moduli = _broadcast(op, *operands)
    return nodes.remainder(x, moduli.const)


@_flattens(ops.OneHot)
def _one_hot(nodes: Nodes, op: Op, x: Affine) -> Affine:
    elements, values = np.divmod(np.arange(op.size), op.shape[-1])
    return nodes.equal(nodes.floor(x)[elements] - values)


@_flattens(ops.Lookup)
def _lookup(nodes: Nodes, op: ops.Lookup, table: Affine, *operands: Affine) -> Affine:
    indexes = [nodes.floor(index)[pick.ravel()] for index, pick in zip(operands, op.picks, strict=True)]
    if op.operands[0].is_constant:
        bases, picks = np.unique(op.base.ravel(), return_inverse=True)
        by_element: Array = np.arange(len(indexes) * op.size).reshape(len(indexes), -1).T.ravel()
        return nodes.lookup(Affine.concatenate(indexes)[by_element], table.const[op.candidates(bases)], picks)
    index = indexes[0]
    for inner, length in zip(indexes[1:], op.lengths[1:], strict=True):
        index = index * length + inner
    return nodes.select(index, table[op.candidates(op.base.ravel()).ravel()])


@_flattens(ops.Table)
def _table(nodes: Nodes, op: ops.Table, results: Affine, *arguments: Affine) -> Affine:
    row, order = nodes.row(Affine.concatenate(arguments), op.keys)
    columns = results.const.reshape(len(order), op.size)[order].moved(np.transpose)
    return nodes.lookup(row[np.zeros(op.size, np.int64)], columns, np.arange(op.size))


@_flattens(ops.Function)
def _function(nodes: Nodes, op: ops.Function, x: Affine) -> Affine:
    return nodes.curve(op.name, x)


@_flattens(ops.Softmax)
def _softmax(nodes: Nodes, op: ops.Softmax, x: Affine) -> Affine:
    logs = x - nodes.log_sum_exp(x, op.shape[-1])[np.arange(op.size) // op.shape[-1]]
    return logs if op.log else nodes.curve("exp", logs)
