"""An encoding of whole assignments as paths, with a bit for each edge."""

from dataclasses import dataclass

import numpy as np

from isingc.circuit.affine import Affine, offsets
from isingc.ir.numbers import Array


@dataclass(frozen=True, eq=False)
class StateMachine:
    """Bit i is edge i. Node 0 is the start, and the node after the last is the end."""

    entries: Array  # for each step, the entry of the assignment that it reads
    step: Array  # of each edge, rising
    level: Array
    tail: Array  # rising too
    head: Array

    @property
    def bits(self) -> Array:
        return np.arange(len(self.step))

    def surpluses(self) -> Affine:
        """For each node but the end, the set edges that leave it less those that enter it."""
        edges, end = Affine.of_bits(self.bits), int(self.head.max())
        return (edges.summed(self.tail, end + 1) - edges.summed(self.head, end + 1))[np.arange(end)]

    def indicators(self, counts: Array) -> Affine:
        """One form for each step and level, given how many levels each entry of an assignment has."""
        starts = offsets(counts[self.entries])
        return Affine.of_bits(self.bits).summed(starts[self.step] + self.level, int(starts[-1]))

    def write(self, levels: Array, state: Array) -> None:
        """Sets the edges of each assignment's path. An infeasible one stops where it has no edge."""
        end, samples = int(self.head.max()), np.arange(levels.shape[1])
        edge_at = np.full((end + 1, max(self.level.max(), levels[self.entries].max()) + 1), -1)
        edge_at[self.tail, self.level] = np.arange(len(self.tail))
        node = np.zeros(len(samples), np.int64)
        for entry in self.entries:
            edge = edge_at[node, levels[entry]]
            state[edge[edge >= 0], samples[edge >= 0]] = 1
            node = np.where(edge >= 0, self.head[edge], end)
