"""Gathers the products in an objective into one node, as a search on an Ising model would hold them.

As separate nodes, a move evaluates every product that it touches. As one quadratic form with a local field on each
factor, a move costs a look at each pair of the factors that it changes, and the fields move only if it is kept.
"""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine
from isingc.flat import Graph, Kind, Sums
from isingc.flat.graph import node_sums
from isingc.ir.numbers import Array
from isingc.search.kernel.layout import QUADRATIC

_FEWEST_PRODUCTS = 16
_MOST_PAIRS = 10_000_000  # 32 bytes each


def gather_products(graph: Graph) -> tuple[Graph, Affine | None]:
    """The graph with a last node that is half of `v @ S @ v`, where v holds the nodes' values; and the rows of S."""
    graph = _multiply_out_equalities(graph)
    is_shared = _find_shared(graph)
    objective = graph.objective
    nodes = objective.forms.cols
    places = np.flatnonzero((graph.kinds[nodes] == Kind.PRODUCT) & ~is_shared[nodes])
    firsts, lengths = graph.first_argument[nodes[places]], graph.arguments.forms.lengths
    # A product of two wide sums, such as a square, is cheaper as it is than multiplied out.
    is_narrow = np.minimum(lengths[firsts], lengths[firsts + 1]) == 1
    places, firsts = places[is_narrow], firsts[is_narrow]
    is_swapped = lengths[firsts] > 1
    if len(places) < _FEWEST_PRODUCTS or lengths[firsts + ~is_swapped].sum() > _MOST_PAIRS:
        return graph, None
    narrow = graph.arguments.forms[firsts + is_swapped] * objective.coef[places]
    wide = graph.arguments.forms[firsts + ~is_swapped]

    is_gathered = np.zeros(len(nodes), bool)
    is_gathered[places] = True
    linear = (narrow * wide.const + (wide - wide.const) * narrow.const).summed_by(len(places), 1)
    rest = objective.forms.only(~is_gathered) + objective.forms.const + linear
    left, right, coef = narrow.cols[wide.rows], wide.cols, narrow.coef.data[wide.rows] * wide.coef.data
    factors = np.union1d(left, right)

    # The node's one argument adds up the factors. It is never read, but wakes the node when any of them changes.
    argument = Sums(Affine.weighted(factors[None]).in_floats(), np.zeros(1, bool))
    unbounded: Array = np.array([np.inf])
    graph = graph.extended(QUADRATIC, argument, np.ones(1, np.int64), -unbounded, unbounded, np.zeros(1, bool))
    rest = rest + node_sums(np.array([len(graph) - 1]), objective.is_exact).forms
    graph = replace(graph, objective=Sums(rest, objective.is_exact)).pruned()
    numbers = np.zeros(factors[-1] + 1, np.int64)
    numbers[factors] = graph.arguments.forms.row(len(graph.arguments) - 1).cols
    left, right = numbers[left], numbers[right]
    return graph, Affine.from_terms(np.append(left, right), np.append(right, left), np.tile(coef, 2), len(graph))


def _find_shared(graph: Graph) -> Array:
    """Which nodes something other than the objective reads."""
    is_shared = np.zeros(len(graph), bool)
    is_shared[graph.arguments.forms.cols] = is_shared[graph.constraints.sums.forms.cols] = True
    return is_shared


def _multiply_out_equalities(graph: Graph) -> Graph:
    """A cut is often written `x[i] != x[j]`. Any such test of two bits is affine in them and in their product."""
    objective, arguments = graph.objective, graph.arguments
    nodes, is_bit = objective.forms.cols, graph.is_whole & (graph.lo == 0) & (graph.hi == 1)
    places = np.flatnonzero((graph.kinds[nodes] == Kind.EQUAL) & ~_find_shared(graph)[nodes])
    places = places[arguments.forms.lengths[graph.first_argument[nodes[places]]] == 2]
    places = places[is_bit[arguments[graph.first_argument[nodes[places]]].forms.cols].reshape(-1, 2).all(1)]
    if len(places) < _FEWEST_PRODUCTS:
        return graph
    tests, count = arguments[graph.first_argument[nodes[places]]], len(places)
    corners = tests.coef.reshape(-1, 2) @ [[0, 1, 0, 1], [0, 0, 1, 1]] + tests.const[:, None] == 0
    neither, first, second, both = corners.T * objective.coef[places]
    factors = node_sums(tests.forms.cols, tests.is_exact.repeat(2))
    terms = np.column_stack([tests.forms.cols.reshape(-1, 2), len(graph) + np.arange(count)])
    weights = np.column_stack([first - neither, second - neither, both - first - second + neither])
    rest = objective.forms.only(~np.isin(np.arange(len(nodes)), places)) + (objective.const + neither.sum())
    total = rest + Affine.weighted(terms.reshape(1, -1), weights.reshape(1, -1))
    graph = graph.extended(Kind.PRODUCT, factors, np.full(count, 2), np.zeros(count), np.ones(count), tests.is_exact)
    return replace(graph, objective=Sums(total, objective.is_exact))
