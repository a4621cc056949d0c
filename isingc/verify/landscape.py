"""The energies of a BQM in 64-bit fixed point, and two ways to list all its lowest states.

Sums of whole numbers do not depend on their order, so the only error is in rounding the biases to the grid. What
that leaves over is kept: it widens the search for the lowest states, and then corrects the energies of those found.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from isingc.hardware.treewidth import elimination_order
from isingc.ir.numbers import Array
from isingc.limits import MAX_ENUMERATED_BITS

_MOST_TABLE_ENTRIES = 2**25  # of all the bags together
_MOST_LISTED_STATES, _MOST_LISTED_BITS = 2**21, 2**27


class Lowest(NamedTuple):
    """Some states, of which the first is the lowest on the grid."""

    bits: Array
    excess: Array  # of each one's energy over the first's, on the grid
    is_complete: bool  # no other state is as low as was asked for
    extent: str  # what was searched


@dataclass(frozen=True, eq=False)
class Landscape:
    """The energy is `offset + unit * (linear @ x + x @ lower @ x) + x @ leftover @ x`."""

    bqm: Any
    offset: float
    unit: float
    linear: Array
    lower: Any
    leftover: Any
    magnitude: float  # the sum of the biases' sizes

    @staticmethod
    def of(bqm: Any) -> "Landscape":
        from scipy.sparse import csr_array

        linear, (rows, cols, couplers), offset = bqm.to_numpy_vectors(sort_labels=False)
        biases, count = np.concatenate([linear, couplers]), len(linear)
        magnitude = float(np.abs(biases).sum())
        unit = math.ldexp(1, max(math.frexp(magnitude)[1] - 61, -1022))
        whole = np.rint(biases / unit)
        rest, whole = biases - whole * unit, whole.astype(np.int64)
        rows, cols = (np.concatenate([np.arange(count), end(rows, cols)]) for end in (np.maximum, np.minimum))
        lower = csr_array((whole[count:], (rows[count:], cols[count:])), (count, count))
        leftover = csr_array((rest[rest != 0], (rows[rest != 0], cols[rest != 0])), (count, count))
        return Landscape(bqm, float(offset), unit, whole[:count], lower, leftover, magnitude)

    @cached_property
    def error(self) -> float:
        """The most that the grid can be off by."""
        return float(np.abs(self.leftover.data).sum())

    def corrections(self, bits: Array) -> Array:
        return np.asarray((self.leftover @ bits * bits).sum(axis=0)) if self.error else np.zeros(bits.shape[1])

    def energies(self, bits: Array) -> Array:
        state = bits.astype(np.int64)
        on_grid = ((self.lower @ state + self.linear[:, None]) * state).sum(axis=0)
        return np.asarray(on_grid * self.unit + self.offset + self.corrections(bits))

    def _allowance(self, band: float) -> int:
        return int(min((band + 2 * self.error) / self.unit, 2**62))

    @property
    def _most_states(self) -> int:
        return min(_MOST_LISTED_STATES, _MOST_LISTED_BITS // max(len(self.linear), 1))

    def enumerated(self, band: float) -> Lowest | None:
        """The states within `band` of the ground, from the energy of every state; None if those are too many."""
        count = len(self.linear)
        if count > MAX_ENUMERATED_BITS:
            return None
        energies = np.zeros(1, np.int64)
        for bit, couplers in enumerate(self.lower.toarray()):
            energies = np.concatenate([energies, energies + _sums(self.linear[bit], couplers[:bit])])
        energies -= energies.min()
        low = np.flatnonzero(energies <= self._allowance(band))
        kept = low[np.argsort(energies[low], kind="stable")[: self._most_states]]
        bits = np.unpackbits(kept.astype("<u4")[:, None].view(np.uint8), 1, count, "little").T
        return Lowest(bits, energies[kept] * self.unit, len(kept) == len(low), f"all {2**count:,} states")

    def decomposed(self, band: float) -> Lowest | None:
        """The same, by eliminating one bit after another; None if the tree decomposition is too wide.

        Each bit's table holds what setting it adds, given the later bits of its bag and the best of the earlier ones.
        Going back through the tables, a state's excess is the sum of what it loses at each bit by not taking the better
        value. Every partial state within the band thus leads to a whole one, and no work is wasted.
        """
        order = self._elimination_order()
        tables = None if order is None else self._tables(order)
        if order is None or tables is None:
            return None
        allowance, is_complete = self._allowance(band), True
        bits, excess = np.zeros((len(order), 1), np.uint8), np.zeros(1, np.int64)
        for place, (bag, table) in reversed(list(enumerate(tables))):
            gain = np.broadcast_to(table[tuple(bits[bag])], excess.shape)
            bits[place] = gain < 0
            forks = np.flatnonzero(excess + np.abs(gain) <= allowance)
            is_complete &= len(excess) + len(forks) <= self._most_states
            if len(forks := forks[: self._most_states - len(excess)]):
                others = bits[:, forks]
                others[place] ^= 1
                bits, excess = np.hstack([bits, others]), np.append(excess, excess[forks] + np.abs(gain[forks]))
        width = max((len(bag) for bag, _ in tables), default=0)
        extent = f"all 2^{len(order)} states, at treewidth {width}"
        return Lowest(bits[np.argsort(order)], excess * self.unit, is_complete, extent)

    def _elimination_order(self) -> Array | None:
        labels = elimination_order(self.bqm)
        return None if labels is None else np.array([*map(self.bqm.variables.index, labels)], np.int64)

    def _tables(self, order: Array) -> list[tuple[list[int], Array]] | None:
        """For each place in the order: the later places in its bag, and a table with an axis for each of them."""
        couplers = (self.lower + self.lower.T).toarray()[np.ix_(order, order)]
        inboxes: list[list[tuple[list[int], Array]]] = [[] for _ in order]
        tables, entries = [], 0
        for place, inbox in enumerate(inboxes):
            later = place + 1 + np.flatnonzero(couplers[place, place + 1 :])
            bag = sorted({*later.tolist(), *(each for scope, _ in inbox for each in scope[1:])})
            entries += 2 ** len(bag)
            if entries > _MOST_TABLE_ENTRIES:
                return None
            gain = _sums(self.linear[order[place]], couplers[place, bag][::-1]).reshape((2,) * len(bag))
            unset = np.zeros_like(gain)
            while inbox:
                scope, message = inbox.pop()
                if_unset, if_set = message.reshape(2, *(1 + (each in scope) for each in bag))
                gain += if_set - if_unset
                unset += if_unset
            tables.append((bag, gain))
            if bag:
                inboxes[bag[0]].append((bag, unset + np.minimum(gain, 0)))
        return tables


def _sums(start: int, terms: Array) -> Array:
    """Entry n is `start` plus the terms that the bits of n pick."""
    sums = np.full(2 ** len(terms), start, np.int64)
    for place, term in enumerate(terms.tolist()):
        np.add(sums[: 2**place], term, out=sums[2**place : 2 ** (place + 1)])
    return sums
