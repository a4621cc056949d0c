"""The chip as the placer sees it: a square of slots, each holding as many qubits as it has working tracks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from isingc.hardware.graphs import Ints
from isingc.hardware.lattice import Lattice

LINE, FIRST, LAST, COUNT = range(4)
"""The fields of a run: COUNT qubits end to end on one LINE, which cross the lines FIRST..LAST of the other axis."""


class Floor(NamedTuple):
    """Arrays are indexed by (axis, line, start)."""

    qubits: Ints  # has a fourth index, the track; -1 where there is no qubit
    capacity: NDArray[np.int32]
    snap: NDArray[np.int32]  # the nearest start at or before this one that the line's qubits are in step with, or -1
    span: int
    stride: int  # between the starts on one line
    tracks: int

    @classmethod
    def of(cls, lattice: Lattice) -> "Floor":
        axis, line, track, start, span = lattice
        side = int(max(line.max() + 1, start.max() + span, 2 * span))
        qubits = np.full((2, side, side, track.max() + 1), -1)
        qubits[axis, line, start, track] = np.arange(len(axis))
        in_step = np.zeros((2, side, span), dtype=bool)
        in_step[axis, line, start % span] = True
        stride = span // int(in_step.sum(axis=2).max())
        in_step[~in_step.any(axis=2)] = True
        starts = np.arange(side, dtype=np.int32)
        snap = np.maximum.accumulate(np.where(in_step[:, :, starts % span], starts, -1), axis=2)
        capacity = (qubits >= 0).sum(axis=3, dtype=np.int32)
        return cls(qubits, capacity, np.ascontiguousarray(snap), span, stride, qubits.shape[3])

    @property
    def side(self) -> int:
        return int(self.capacity.shape[1])

    def best_square(self, side: int) -> Ints:
        """The first line on each axis of the square with the most working qubits; of equals, the most central."""
        sums = np.pad((self.capacity[0] + self.capacity[1].T).cumsum(axis=0).cumsum(axis=1), (1, 0))
        inside = sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]
        corners = np.argwhere(inside == inside.max())
        corner: Ints = corners[np.abs(2 * corners + side - self.side).sum(axis=1).argmin()]
        return corner

    def runs(self, lines: Ints, firsts: Ints, lasts: Ints) -> Ints:
        """(variable, axis, field): the shortest runs that cross firsts..lasts, as far as the chip goes."""
        lines, firsts = np.clip(lines, 0, self.side - 1), np.clip(firsts, 0, self.side - self.span)
        snapped = self.snap[np.arange(2), lines, firsts]
        snapped = np.where(snapped < 0, self.snap[np.arange(2), lines, self.span - 1], snapped)
        counts = np.clip((lasts - snapped) // self.span + 1, 1, (self.side - snapped) // self.span)
        return np.stack([lines, snapped, snapped + counts * self.span - 1, counts], axis=2)
