"""Graphs and chains as flat arrays, which is how models and chips travel through the searches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

FREE = -1
"""In an array of owners, which gives each qubit's variable, the mark of a qubit in no chain."""


class Graph(NamedTuple):
    """A simple graph on 0..order-1. The neighbours of v are `heads[starts[v] : starts[v + 1]]`, sorted."""

    starts: Ints
    heads: Ints

    @classmethod
    def from_edges(cls, order: int, first: Ints, second: Ints) -> "Graph":
        proper = first != second
        arcs = np.sort(np.concatenate([(first * order + second)[proper], (second * order + first)[proper]]))
        tails, heads = np.divmod(arcs[np.diff(arcs, prepend=-1) > 0], max(order, 1))
        return cls(np.searchsorted(tails, np.arange(order + 1)), heads)

    @classmethod
    def complete(cls, order: int) -> "Graph":
        return cls.from_edges(order, *np.triu_indices(order, 1))

    @property
    def order(self) -> int:
        return len(self.starts) - 1

    @property
    def size(self) -> int:
        return len(self.heads) // 2

    @property
    def degrees(self) -> Ints:
        return np.diff(self.starts)

    @property
    def tails(self) -> Ints:
        return np.repeat(np.arange(self.order), self.degrees)

    def neighbours(self, vertex: int) -> Ints:
        return self.heads[self.starts[vertex] : self.starts[vertex + 1]]

    def edges(self) -> tuple[Ints, Ints]:
        """Each edge once, lower end first, in sorted order."""
        tails = self.tails
        return tails[tails < self.heads], self.heads[tails < self.heads]

    def components(self) -> list[Ints]:
        """The vertices of each connected piece, the largest piece first."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        matrix = csr_array(
            (np.ones(len(self.heads)), self.heads.astype(np.int32), self.starts.astype(np.int32)), (self.order,) * 2
        )
        pieces = connected_components(matrix, directed=False)[1]
        groups = np.split(np.argsort(pieces, kind="stable"), np.cumsum(np.bincount(pieces))[:-1])
        return sorted(groups, key=len, reverse=True)

    def induced(self, vertices: Ints) -> "Graph":
        """The graph on `vertices` alone, numbered in the order given."""
        number = np.full(self.order, -1)
        number[vertices] = np.arange(len(vertices))
        first, second = (number[ends] for ends in self.edges())
        kept = (first >= 0) & (second >= 0)
        return Graph.from_edges(len(vertices), first[kept], second[kept])


def chain_lengths(owners: Ints, variables: int) -> Ints:
    return np.bincount(owners[owners != FREE], minlength=variables)


def chains_of(owners: Ints, variables: int) -> list[list[int]]:
    """The qubits of each variable."""
    chains: list[list[int]] = [[] for _ in range(variables)]
    used = np.flatnonzero(owners != FREE)
    for qubit, owner in zip(used.tolist(), owners[used].tolist(), strict=True):
        chains[owner].append(qubit)
    return chains


def owners_of(chains: dict[int, list[int]], qubits: int) -> Ints:
    owners = np.full(qubits, FREE)
    for variable, chain in chains.items():
        owners[list(chain)] = variable
    return owners
