"""Quick proofs that a model cannot fit."""

import heapq

import numpy as np

from isingc.hardware.graphs import Graph
from isingc.hardware.lattice import Lattice
from isingc.hardware.search.problem import Problem


def obstacle(problem: Problem) -> str | None:
    """Why no embedding exists, if that is plain."""
    source, chip, lattice = problem
    qubits = problem.fewest_qubits()
    if qubits > chip.order:
        return f"it needs at least {qubits:,} qubits"
    if (couplers := source.size + qubits - source.order) > chip.size:
        return f"it needs at least {couplers:,} couplers"
    if lattice and _has_minor_of_degree(source, front := widest_front(lattice)):
        return f"it is too densely coupled (its treewidth is at least {front}, and the chip's is less)"
    return None


def widest_front(lattice: Lattice) -> int:
    """More than the chip's treewidth, and so more than the least degree of any graph that can be embedded.

    Sweep the chip like a page of text. The front holds one qubit of every vertical track, one of each track of the
    current line, and at most one more line's worth while qubits hand over to those that continue them.
    """
    lines = min(len(np.unique(lattice.line[lattice.axis == axis])) for axis in range(2))
    return (lines + 2) * (int(lattice.track.max()) + 1)


def _has_minor_of_degree(graph: Graph, degree: int) -> bool:
    """Merges the vertex of least degree into its least neighbour, until every degree is this high or too few remain."""
    if 2 * graph.size < degree * (degree + 1):
        return False
    around = {vertex: set(graph.neighbours(vertex).tolist()) for vertex in range(graph.order)}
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
