"""The searches that Ocean's minorminer package does best."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from isingc.clock import Clock
from isingc.hardware.graphs import FREE, Graph, Ints, owners_of
from isingc.hardware.lattice import Lattice
from isingc.hardware.search.bounds import widest_front
from isingc.hardware.search.problem import Found, Problem


def by_minorminer(problem: Problem, seed: int, clock: Clock, *, window: bool = False, **options: Any) -> Found | None:
    """With `window`, on a part of the chip that should be ample, which saves most of the time for a small model."""
    import minorminer

    ample = 64 + 4 * problem.fewest_qubits()
    qubits = _ball(problem.chip, ample) if window and ample < problem.chip.order else np.arange(problem.chip.order)
    edges = _edge_list(problem.source), _edge_list(problem.chip.induced(qubits))
    try:
        chains = minorminer.find_embedding(*edges, random_seed=seed, timeout=min(0.8 * clock.left, 1e6), **options)
    except (RuntimeError, ValueError):
        if "initial_chains" not in options:
            raise
        return None  # it refuses a start that strays from the largest connected part of the chip
    if not chains:
        return None
    owners = np.full(problem.chip.order, FREE)
    owners[qubits] = owners_of(chains, len(qubits))
    return Found(owners, "minorminer")


def busclique_suits(variables: int, lattice: Lattice) -> bool:
    """Asked for no more variables than a line has tracks, busclique 0.2.22 can allocate until memory runs out."""
    return int(lattice.track.max()) + 1 < variables <= widest_front(lattice)


def by_busclique(variables: int, graph: Any, qubits: Sequence[Hashable], clock: Clock) -> Found | None:
    """The chains of a clique, which suit any model of that size."""
    from minorminer.busclique import find_clique_embedding

    try:
        chains = find_clique_embedding(variables, graph, use_cache=False, seed=0)
    except ValueError:  # a shape that it does not know
        return None
    index = {qubit: number for number, qubit in enumerate(qubits)}
    numbered = {variable: [index[qubit] for qubit in chain] for variable, chain in chains.items()}
    return Found(owners_of(numbered, len(qubits)), "busclique") if chains else None


def _edge_list(graph: Graph) -> list[tuple[int, int]]:
    """A loop at each vertex keeps the isolated ones."""
    return [(v, v) for v in range(graph.order)] + list(zip(*(ends.tolist() for ends in graph.edges()), strict=True))


def _ball(chip: Graph, count: int) -> Ints:
    """At least this many qubits, if there are so many, around one that is far from any qubit short of couplers."""
    tails, heads = chip.tails, chip.heads
    depth = chip.degrees.astype(np.float64)
    for _ in range(8):
        depth = np.bincount(tails, depth[heads], chip.order) / chip.degrees.max()
    inside = np.arange(chip.order) == depth.argmax()
    while (size := np.count_nonzero(inside)) < count:
        inside[heads[inside[tails]]] = True
        if np.count_nonzero(inside) == size:
            break
    return np.flatnonzero(inside)
