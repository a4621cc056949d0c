"""Repeats an embedding across a lattice, by moving it, turning it over, and changing its lanes.

Whether two qubits are coupled depends only on where they lie. So an embedding stays one when it is moved or mirrored
onto other qubits, and when the parallel lanes of any one line are permuted. The lanes let copies interlock.
"""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from isingc.hardware.graphs import Graph, Ints, chains_of
from isingc.hardware.lattice import Lattice
from isingc.hardware.layout import Layout
from isingc.hardware.targets import Target

_SWEEPS = [(1, 1e-3), (1e-3, 1), (1, 1), (-1, 1e-3)]  # the directions in which the chip may be filled
_CHUNK = 256  # places that are screened at once
_LANE_TRIES = 8  # to get round dead couplers
_MOST_LANE_ORDERS = 24


class Copy(NamedTuple):
    """One embedding among many on a chip."""

    qubits: Ints
    owners: Ints  # each of those qubits' variable

    def label(self, labels: Sequence[Hashable], target: Target) -> dict[Hashable, tuple[Hashable, ...]]:
        """The chains, by the labels of the model and of the chip."""
        chains = chains_of(self.owners, len(labels))
        names = [target.qubits[number] for number in self.qubits.tolist()]
        return {label: tuple(names[place] for place in chain) for label, chain in zip(labels, chains, strict=True)}


class _Stamp(NamedTuple):
    """A layout in one orientation. Its qubits keep the layout's order."""

    layout: Layout
    slots: Ints  # where each qubit lies, with the stamp in the corner of the grid
    lanes: Ints
    lines: Ints  # numbered from 0
    needs: Ints  # how many of the stamp's qubits share each one's slot


class Stamper:
    """A slot is the bundle of parallel qubits at one (axis, x, y), which is their end nearest to the origin."""

    def __init__(self, chip: Graph, lattice: Lattice, layouts: Sequence[Layout]) -> None:
        self._lattice = lattice
        # On Zephyr, a lane is two tracks whose qubits overlap by half.
        self._lanes = lattice.track // 2 if lattice.span == 2 else lattice.track
        self._side = int(max(lattice.line.max(), lattice.start.max())) + 1
        count = int(self._lanes.max()) + 1
        self._grid = np.full((2 * self._side**2, count), -1)
        self._grid[self._slots(lattice.axis, *self._corners(lattice)), self._lanes] = np.arange(chip.order)
        self._orders = np.array(list(itertools.islice(itertools.permutations(range(count)), _MOST_LANE_ORDERS)))
        self._couplers = chip.tails * chip.order + chip.heads
        self._order = chip.order
        self._stamps = [stamp for layout in layouts for stamp in self._orient(layout)]
        offsets = [self._list_offsets(stamp) for stamp in self._stamps]
        self._which = np.repeat(np.arange(len(offsets)), [len(each) for each in offsets])
        self._offsets = np.concatenate(offsets)

    def fill(self, most: int, rng: np.random.Generator) -> list[Copy]:
        """The most copies that any of the sweeps places, up to `most`."""
        best: list[Copy] = []
        for direction in _SWEEPS:
            if len(best) < most:
                best = max(best, list(itertools.islice(self._sweep(direction, rng), most)), key=len)
        return best

    def _sweep(self, direction: tuple[float, float], rng: np.random.Generator) -> Iterator[Copy]:
        """First fit, in the order of the copies' centres: each lies as far back as it can, against those before it."""
        side, is_free = self._side, self._grid >= 0
        room = is_free.sum(axis=1)
        width = max(len(stamp.slots) for stamp in self._stamps)
        slots = np.array([np.resize(stamp.slots, width) for stamp in self._stamps])
        needs = np.array([np.resize(stamp.needs, width) for stamp in self._stamps])
        centres = np.array([np.mean(np.divmod(stamp.slots % side**2, side), axis=1) for stamp in self._stamps])
        places = centres[self._which] + np.transpose(np.divmod(self._offsets, side))
        order = np.argsort(places @ direction, kind="stable")
        for chunk in np.array_split(order, len(order) // _CHUNK + 1):
            while len(chunk):
                which = self._which[chunk]
                chunk = chunk[(room[slots[which] + self._offsets[chunk, None]] >= needs[which]).all(axis=1)]
                for tried, place in enumerate(chunk.tolist(), 1):
                    stamp = self._stamps[self._which[place]]
                    at = stamp.slots + self._offsets[place]
                    if (lanes := self._choose_lanes(stamp, at, is_free, rng)) is not None:
                        is_free[at, lanes] = False
                        np.subtract.at(room, at, 1)
                        yield Copy(self._grid[at, lanes], stamp.layout.owners)
                        chunk = chunk[tried - 1 :]  # the same place may take another copy, in other lanes
                        break
                else:
                    break

    def _choose_lanes(
        self, stamp: _Stamp, at: Ints, is_free: NDArray[np.bool_], rng: np.random.Generator
    ) -> Ints | None:
        options = self._orders[:, stamp.lanes]
        is_open = np.ones((len(options), stamp.lines.max() + 1), bool)
        order, qubit = np.nonzero(~is_free[at, options])
        is_open[order, stamp.lines[qubit]] = False
        if not is_open.any(axis=0).all():
            return None
        for attempt in range(_LANE_TRIES):
            chosen = (is_open * (1 + attempt * rng.random(is_open.shape))).argmax(axis=0)
            lanes: Ints = options[chosen[stamp.lines], np.arange(len(at))]
            if self._is_coupled(stamp.layout, self._grid[at, lanes]):
                return lanes
        return None

    def _is_coupled(self, layout: Layout, qubits: Ints) -> bool:
        """Whether the chains are still connected, and a coupler still stands for each of the model's."""

        def exist(first: Ints, second: Ints) -> NDArray[np.bool_]:
            wanted = qubits[first] * self._order + qubits[second]
            found = self._couplers[np.searchsorted(self._couplers, wanted) % len(self._couplers)]
            return np.asarray((found == wanted) | (first == second))

        is_whole = exist(layout.parents, np.arange(len(qubits))).all()
        return bool(is_whole and np.bincount(layout.carried, exist(*layout.outer)).all())

    def _orient(self, layout: Layout) -> Iterator[_Stamp]:
        lattice = self._lattice.select(layout.qubits)
        lines = np.unique(lattice.line * 2 + lattice.axis, return_inverse=True)[1]
        for swap, flip_x, flip_y in itertools.product([0, 1], repeat=3):
            axis = lattice.axis ^ swap
            x, y = self._corners(lattice._replace(axis=axis))
            x = -x - axis * (lattice.span - 1) if flip_x else x
            y = -y - (1 - axis) * (lattice.span - 1) if flip_y else y
            x, y = x - x.min(), y - y.min()
            if max(x.max(), y.max()) < self._side:
                slots = self._slots(axis, x, y)
                yield _Stamp(layout, slots, self._lanes[layout.qubits], lines, np.bincount(slots)[slots])

    def _list_offsets(self, stamp: _Stamp) -> Ints:
        """The moves that leave the stamp on the chip, with enough working qubits in each of its slots."""
        x, y = np.divmod(stamp.slots % self._side**2, self._side)
        offsets: Ints = (
            np.arange(self._side - x.max())[:, None] * self._side + np.arange(self._side - y.max())
        ).ravel()
        room = (self._grid >= 0).sum(axis=1)
        for slot, need in zip(stamp.slots.tolist(), stamp.needs.tolist(), strict=True):
            offsets = offsets[room[slot + offsets] >= need]
        return offsets

    def _slots(self, axis: Ints, x: Ints, y: Ints) -> Ints:
        return (axis * self._side + x) * self._side + y

    @staticmethod
    def _corners(lattice: Lattice) -> tuple[Ints, Ints]:
        axis, line, _, start, _ = lattice
        return np.where(axis, start, line), np.where(axis, line, start)
