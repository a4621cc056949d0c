"""Bounds on the treewidth of a model's graph."""

import heapq
from collections.abc import Hashable, Iterable
from typing import Any

from isingc.limits import MAX_EXACT_VARIABLES, MAX_EXACT_WIDTH


def elimination_order(bqm: Any) -> list[Hashable] | None:
    """An order of the variables that is narrow enough for exact methods, if one is found."""
    # The heuristic takes minutes on a wide graph. One of treewidth w has at most w edges for each vertex, and each of
    # its minors has a vertex of degree w or less.
    if bqm.num_variables > MAX_EXACT_VARIABLES or bqm.num_interactions > MAX_EXACT_WIDTH * bqm.num_variables:
        return None
    adjacency = (map(bqm.variables.index, bqm.adj[label]) for label in bqm.variables)
    if has_minor_of_degree(adjacency, bqm.num_interactions, MAX_EXACT_WIDTH + 1):
        return None
    from dwave.samplers.tree.utilities import min_fill_heuristic

    width, order = min_fill_heuristic(bqm)
    return list(order) if width <= MAX_EXACT_WIDTH else None


def has_minor_of_degree(adjacency: Iterable[Iterable[int]], edges: int, degree: int) -> bool:
    """Merges the vertex of least degree into its least neighbour, until every degree is this high or too few remain."""
    if 2 * edges < degree * (degree + 1):
        return False
    around = dict(enumerate(map(set, adjacency)))
    heap = sorted((len(neighbours), vertex) for vertex, neighbours in around.items())
    while len(around) > degree:
        least, vertex = heapq.heappop(heap)
        if vertex not in around or least != len(around[vertex]):
            continue
        if least >= degree:
            return True
        neighbours = around.pop(vertex)
        heir = min(neighbours, key=lambda other: (len(around[other]), other), default=vertex)
        for other in neighbours:
            around[other].remove(vertex)
            if other != heir:
                around[other].add(heir)
                around[heir].add(other)
        for other in neighbours:
            heapq.heappush(heap, (len(around[other]), other))
    return False
