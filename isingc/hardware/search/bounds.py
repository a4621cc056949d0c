"""Quick proofs that a model cannot fit."""

import numpy as np

from isingc.hardware.lattice import Lattice
from isingc.hardware.search.problem import Problem
from isingc.hardware.treewidth import has_minor_of_degree


def obstacle(problem: Problem) -> str | None:
    """Why no embedding exists, if that is plain."""
    source, chip, lattice = problem
    qubits = problem.fewest_qubits()
    if qubits > chip.order:
        return f"it needs at least {qubits:,} qubits"
    if (couplers := source.size + qubits - source.order) > chip.size:
        return f"it needs at least {couplers:,} couplers"
    adjacency = (source.neighbours(vertex).tolist() for vertex in range(source.order))
    if lattice and has_minor_of_degree(adjacency, source.size, front := widest_front(lattice)):
        return f"it is too densely coupled (its treewidth is at least {front}, and the chip's is less)"
    return None


def widest_front(lattice: Lattice) -> int:
    """More than the chip's treewidth, and so more than the least degree of any graph that can be embedded.

    Sweep the chip like a page of text. The front holds one qubit of every vertical track, one of each track of the
    current line, and at most one more line's worth while qubits hand over to those that continue them.
    """
    lines = min(len(np.unique(lattice.line[lattice.axis == axis])) for axis in range(2))
    return (lines + 2) * (int(lattice.track.max()) + 1)
