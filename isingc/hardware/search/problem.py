"""What every search is given, and what it returns."""

from typing import NamedTuple

import numpy as np

from isingc.hardware.graphs import FREE, Graph, Ints
from isingc.hardware.lattice import Lattice

LONGEST_CHAIN_POWER = 0.2
"""Embeddings are ranked by qubits x longest chain ** this: 2% more qubits may buy a 10% shorter longest chain."""


class Problem(NamedTuple):
    source: Graph
    chip: Graph
    lattice: Lattice | None

    def fewest_qubits(self, degrees: Ints | None = None) -> int:
        """A lower bound, for the source or any graph of these degrees.

        A chain of k qubits of degree d has at most k (d - 2) + 2 couplers to other chains.
        """
        degrees = self.source.degrees if degrees is None else degrees
        spare = max(int(self.chip.degrees.max()) - 2, 1)
        return int(np.maximum(-((2 - degrees) // spare), 1).sum())


class Found(NamedTuple):
    """An embedding, or else a near miss: disjoint, connected chains that lack some couplers."""

    owners: Ints
    method: str
    is_valid: bool = True

    @property
    def qubits(self) -> int:
        return int(np.count_nonzero(self.owners != FREE))

    @property
    def cost(self) -> float:
        return float(self.qubits * np.bincount(self.owners[self.owners != FREE]).max() ** LONGEST_CHAIN_POWER)
