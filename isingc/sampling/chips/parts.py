"""Rounds on parts of the model, for one that is too large or too fine for the chip.

The chip is covered once with cliques. In each round, every clique gets a part of the model, with all other bits held
at a walker's state. The parts' reads are merged into that state where they lower its energy, and the multipliers move.
"""

from functools import lru_cache

import numpy as np

from isingc.hardware import Target
from isingc.hardware.graphs import Graph
from isingc.hardware.packing import cover_with_cliques
from isingc.hardware.tiles import Tiles
from isingc.ir.numbers import Array
from isingc.sampling.chips.machine import Load, Machine
from isingc.sampling.chips.record import Record
from isingc.sampling.chips.relaxation import Relaxation
from isingc.sampling.chips.walker import Part, Walker
from isingc.sampling.rounds import judge_reads
from isingc.sampling.runs import Share

_COVERAGE = 4  # how many of a walker's parts hold each bit, on average. The tiles that are left go to more walkers
_FIRST_WEIGHT, _SPREAD = 0.05, 3.0  # the best weight differs from model to model, so the walkers start a factor apart
_STRENGTH = 1.5  # parts are dense, and the pulls of a squared row's couplers add up
_UPDATES = 3  # of the multipliers in a round. With more, they outrun reads that were drawn under the old ones
_JUDGED_BITS = 30_000_000  # in a round: about a tenth of a second


@lru_cache(maxsize=4)
def _tile_with_cliques(target: Target) -> Tiles:
    cliques = cover_with_cliques(target)
    return Tiles(target, cliques, [Graph.complete(int(clique.owners.max()) + 1) for clique in cliques])


class Parts:
    def __init__(
        self, relaxation: Relaxation, target: Target, rng: np.random.Generator, start: Array | None = None
    ) -> None:
        """One walker goes on from the bits of `start`, and the others begin at random."""
        self._relaxation, self._rng = relaxation, rng
        self.tiles = tiles = _tile_with_cliques(target)
        size = len(relaxation.kept)
        room = np.minimum(np.diff(tiles.starts), size).sum()
        count = max(1, min(int(room / (_COVERAGE * size)), len(tiles) // 2))
        weights = _FIRST_WEIGHT * _SPREAD ** ((2 * np.arange(count) + 1) / count - 1)
        self._walkers = [Walker(relaxation, weight, rng) for weight in weights.tolist()]
        if start is not None:
            self._walkers[-1].bits[:] = start[relaxation.kept]

    def run_round(self, machine: Machine, share: Share, record: Record) -> int:
        """Records a read for each anneal, which is the best whole state that it led to, and returns their number."""
        tiles, walkers = self.tiles, self._walkers
        for walker in walkers:
            walker.begin()
        owners = [walkers[tile % len(walkers)] for tile in range(len(tiles))]
        parts = [walker.cut(size) for walker, size in zip(owners, np.diff(tiles.starts).tolist(), strict=True)]
        flips = machine.anneal(tiles, self._load(parts), share)
        if not len(flips):
            return 0
        reads = [
            (flips[:, start : start + len(part.bits)] ^ walker.start[part.bits]).astype(np.int8)
            for walker, part, start in zip(owners, parts, tiles.starts, strict=False)
        ]
        merged = self._merge(owners, parts, reads)
        proved = self._relaxation.proved
        weight = float(np.median([walker.weight for walker in walkers])) / proved if proved else 1.0
        record.add(*self._choose_reads(merged, owners, parts, reads), "parts", weight)
        for walker in walkers:
            walker.finish()
        return len(flips)

    def _load(self, parts: list[Part]) -> Load:
        """Each part as spins, up for a flip. A clique that is larger than its part is left partly idle."""
        h, j = [], []
        for part, size in zip(parts, np.diff(self.tiles.starts).tolist(), strict=True):
            idle = size - len(part.bits)
            couplers = np.pad(part.couplers, (0, idle)) / 4 if idle else part.couplers / 4
            h.append(np.append(part.linear / 2, np.zeros(idle)) + couplers.sum(axis=1))
            j.append(couplers[~np.tri(size, dtype=bool)])
        finest = min(walker.weight for walker in self._walkers) / 10
        return Load(np.concatenate(h), np.concatenate(j), np.full(len(parts), _STRENGTH), finest)

    def _merge(self, owners: list[Walker], parts: list[Part], reads: list[Array]) -> list[tuple[int, Array]]:
        """The states that the walkers pass through, each with the last anneal that went into it."""
        states, anneals = [], len(reads[0])
        for batch in np.array_split(np.arange(anneals), min(_UPDATES, anneals)):
            for tile in self._rng.permutation(len(parts)).tolist():
                if owners[tile].merge(parts[tile], reads[tile][batch]):
                    states.append((int(batch[-1]), owners[tile].bits.copy()))
            for walker in self._walkers:
                walker.learn()
        return states

    def _choose_reads(
        self, merged: list[tuple[int, Array]], owners: list[Walker], parts: list[Part], reads: list[Array]
    ) -> tuple[Array, Array]:
        """For each anneal, the program's choice among the merged states and its parts' reads, with their energies.

        A read that the walker refuses may still be the answer, since the program looks at the declared bits alone.
        """
        relaxation, anneals = self._relaxation, len(reads[0])
        affordable = max(1, _JUDGED_BITS // (len(relaxation.artifact.labels) * anneals))
        states = [np.array([state for _, state in merged], np.int8).reshape(-1, len(relaxation.kept))]
        for tile in range(min(affordable, len(parts))):
            states.append(np.tile(owners[tile].start, (anneals, 1)))
            states[-1][:, parts[tile].bits] = reads[tile]
        sources = np.concatenate([[anneal for anneal, _ in merged], np.tile(np.arange(anneals), len(states) - 1)])
        bits = relaxation.widen(np.concatenate(states).T)
        energies = judge_reads(relaxation.artifact, bits)
        order = np.lexsort([energies, sources])
        chosen = order[np.searchsorted(sources[order], np.arange(anneals))]
        return relaxation.fill_slack(bits[:, chosen]), energies[chosen]
