"""Many small models on one chip at once, each on chains of its own and each scaled to the chip's ranges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from isingc.hardware.graphs import FREE, Floats, Graph
from isingc.hardware.ising import Ising
from isingc.hardware.layout import lay_out
from isingc.hardware.physical import physical_model
from isingc.hardware.ranges import HEADROOM, fitting_scale
from isingc.hardware.stamping import Copy
from isingc.hardware.targets import Target


class Programme(NamedTuple):
    model: Ising  # on the qubits of the tiles, within the chip's ranges
    votes: Floats  # each qubit's say in the value of its chain
    scales: Floats  # for each tile, the physical energy per logical energy


class Tiles:
    """A tile is one embedding of one graph. Variables and couplers are numbered through all the tiles, in order.

    Attributes:
        starts: The first variable of each tile, and then their number.
        first, second: The variables of each coupler.
    """

    def __init__(self, target: Target, copies: Sequence[Copy], graphs: Sequence[Graph]) -> None:
        self.target = target
        self.starts = np.cumsum([0, *(graph.order for graph in graphs)])
        edges = [np.stack(graph.edges()) + start for graph, start in zip(graphs, self.starts, strict=False)]
        self.first, self.second = np.concatenate(edges, axis=1)
        owners, count = np.full(len(target.qubits), FREE), int(self.starts[-1])
        for copy, start in zip(copies, self.starts, strict=False):
            owners[copy.qubits] = copy.owners + start
        self.layout = lay_out(Graph.from_edges(count, self.first, self.second), target.couplers, owners, range(count))
        self._tile_of = np.repeat(np.arange(len(graphs)), np.diff(self.starts))
        self._chain_starts = np.searchsorted(self.layout.owners, np.arange(count))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def programme(self, h: Floats, j: Floats, strengths: Floats) -> Programme:
        """The physical model for these spin biases.

        A chain is held by its tile's strength times the root of its variable's squared couplers, which is the typical
        pull on it, or by the proved coupling if that is less. A warm chip gains from that: chains that are stronger
        than they need be freeze early, and take up the range in which the model has to stand out from the heat.
        """
        logical, owners = Ising(h, self.first, self.second, j, 0.0), self.layout.owners
        proved = physical_model(logical, self.layout, "proved").model
        is_outer = owners[proved.first] != owners[proved.second]
        pulls = strengths[self._tile_of] * np.sqrt(logical.sum_at_spins(j**2))
        couplers = np.where(is_outer, proved.j, np.maximum(proved.j, -pulls[owners[proved.first]]))
        votes = np.abs(proved.h) + proved.sum_at_spins(np.abs(couplers) * is_outer)
        used = np.flatnonzero(couplers)
        model = Ising(proved.h, proved.first[used], proved.second[used], couplers[used], 0.0)

        tiles, ranges = self._tile_of[owners], self.target.ranges
        shares = np.zeros(len(self))
        np.maximum.at(shares, tiles[model.first], np.maximum(model.j / ranges.j[0], model.j / ranges.j[1]))
        # A bias beyond the pull of a qubit's couplers decides that qubit anyway, so it is clipped and sets no scale.
        needed = np.minimum(np.abs(model.h), model.sum_at_spins(np.abs(model.j)))
        np.maximum.at(shares, tiles, needed / min(-ranges.h[0], ranges.h[1]))
        least = np.full(len(self), np.inf)
        np.minimum.at(least, tiles[model.h != 0], np.abs(model.h[model.h != 0]))
        scales = HEADROOM / np.where(shares > 0, shares, np.where(least < np.inf, least, 1))
        model = model._replace(h=np.clip(model.h * scales[tiles], *ranges.h), j=model.j * scales[tiles[model.first]])
        spare = min(1.0, fitting_scale(model, self.layout.qubits, self.target))  # for the limits on sums of couplers
        return Programme(model.scaled(spare), votes, scales * spare)

    def unembed(self, programme: Programme, bits: NDArray[np.int8]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """For each anneal and each variable: its bit, and whether its chain broke.

        A qubit votes with the weight of its biases. One that has none only passes the chain on, and may be left loose.
        """
        weights = programme.votes.astype(np.float32)
        weights[self._chain_starts] += np.float32(1e-30)  # for a variable that nothing depends on
        up, down = (np.add.reduceat((bits == bit) * weights, self._chain_starts, axis=1) for bit in (1, 0))
        return up > down, np.minimum(up, down) > 1e-20
