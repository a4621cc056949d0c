"""The pool of bits: where each came from, and which belong together."""

import copy
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, distinct_keys, first_of_runs, offsets, reduce_runs, runs
from isingc.errors import LimitError, Location
from isingc.ir.numbers import Array, Numbers
from isingc.limits import MAX_BITS


def cube(width: int) -> Array:
    """Every state of some bits: row n holds the bits of n, lowest first."""
    return (np.arange(2**width)[:, None] >> np.arange(width)) & 1


class Origin(NamedTuple):
    kind: str  # an encoding for declared bits; for ancillas, what they compute
    loc: Location | None
    name: str = ""  # of the variable or the constraint
    is_declared: bool = False


class Bits:
    """Bits come in consecutive *groups*, each of which spells one level.

    A one-hot group has one bit set. A wall has its first `level` bits set, so a lone bit is a wall of width 1. A state
    is *valid* if each group spells a level.
    """

    def __init__(self) -> None:
        self.count = 0
        self.origins: list[Origin] = []
        self.starts: list[int] = []  # of each origin's bits
        self.first = np.zeros(64, np.int64)  # for each bit, the first of its group
        self.width = np.zeros(64, np.int64)
        self.is_one_hot = np.zeros(64, bool)
        self._origin_numbers = np.zeros(64, np.int64)  # for each bit, its place in `origins`
        self._is_declared = np.zeros(64, bool)
        self.budget = np.zeros(64, np.int64)  # for each lone bit, the budget that counts it; 0 for none
        self.allowances = np.zeros(1, np.int64)  # for each budget, how many of its bits a feasible state can set

    def new(self, origin: Origin, count: int, width: int, group: str | None = None) -> Array:
        """`count` rows of `width` fresh bits. `group` makes each row a `wall` or `one-hot`."""
        start, stop = self.count, self.count + count * width
        self.check_room(count * width, origin.loc)
        if stop > len(self.first):
            for name in ("first", "width", "is_one_hot", "_origin_numbers", "_is_declared", "budget"):
                old = getattr(self, name)
                setattr(self, name, np.concatenate([old, np.zeros(stop, old.dtype)]))
        bits = np.arange(start, stop).reshape(count, width)
        self.first[start:stop] = np.repeat(bits[:, :1], width) if group else bits.ravel()
        self.width[start:stop] = width if group else 1
        self.is_one_hot[start:stop] = group == "one-hot"
        self._origin_numbers[start:stop], self._is_declared[start:stop] = len(self.origins), origin.is_declared
        if stop > start:
            self.count = stop
            self.origins.append(origin)
            self.starts.append(start)
        return bits

    def copy(self) -> "Bits":
        """A pool that can grow apart from this one."""
        pool = copy.copy(self)
        vars(pool).update((name, copy.copy(part)) for name, part in vars(self).items())
        return pool

    def check_room(self, count: int, loc: Location | None) -> None:
        """Raises LimitError unless so many more bits fit."""
        if (total := self.count + count) > MAX_BITS:
            raise LimitError(f"a model may have at most {MAX_BITS:,} bits, and this takes it to {total:,}", loc)

    def origin_numbers(self, bits: Array) -> Array:
        return np.asarray(self._origin_numbers[bits])

    def origin(self, bit: int) -> Origin:
        return self.origins[int(self._origin_numbers[bit])]

    def are_declared(self, bits: Array) -> Array:
        return np.asarray(self._is_declared[bits])

    def groups_of(self, bits: Array) -> Array:
        """The distinct groups, each named by its first bit."""
        return distinct_keys(self.first[bits])

    def members(self, groups: Array) -> Array:
        return runs(groups, self.width[groups])

    def levels(self, groups: Array) -> Array:
        """How many levels each group has."""
        return np.asarray(self.width[groups] + ~self.is_one_hot[groups])

    def spellings(self, group: int) -> Array:
        """The group's bits (rows) at each of its levels (columns)."""
        width = self.width[group]
        return np.eye(width, dtype=np.uint8) if self.is_one_hot[group] else 1 - np.tri(width, width + 1, dtype=np.uint8)

    def grid(self, groups: Array) -> Array:
        """The groups' bits (rows) in each of their valid states (columns); the last group runs fastest."""
        counts = self.levels(groups).tolist()
        levels = np.indices(counts).reshape(len(counts), int(np.prod(counts)))
        parts = [self.spellings(group)[:, level] for group, level in zip(groups.tolist(), levels, strict=True)]
        return np.concatenate(parts) if parts else np.zeros((0, 1), np.uint8)

    def add_budgets(self, sums: Affine, allowances: Array) -> None:
        """No feasible state sets more than so many of each row's lone bits. The first budget on a bit wins."""
        free = self.budget[sums.cols] == 0
        self.budget[sums.cols[free][::-1]] = (len(self.allowances) + sums.rows[free])[::-1]
        self.allowances = np.concatenate([self.allowances, allowances])

    def bounds(self, forms: Affine) -> tuple[Array, Array]:
        """The numerators of each row's least and greatest value, over valid states that keep within the budgets."""
        cols = forms.cols
        if not len(cols) or (self.width[cols].max() == 1 and not self.budget[cols].any()):
            return forms.extremes()
        rows, coef = forms.rows, forms.coef.sized(forms.coef.peak * len(cols))
        firsts = first_of_runs((rows << 32) + self.first[cols])
        counts = np.diff(firsts, append=len(cols))
        totals = np.cumsum(coef)
        one_hot = self.is_one_hot[cols]
        values = np.where(one_hot, coef, totals - np.repeat(totals[firsts] - coef[firsts], counts))
        group, row = cols[firsts], rows[firsts]
        can_be_zero = ~one_hot[firsts] | (counts < self.width[group])
        indptr = offsets(np.bincount(row, minlength=len(forms)))
        ends = []
        for sign in (-1, 1):
            gains = np.maximum.reduceat(sign * values, firsts)
            gains = np.where(can_be_zero, np.maximum(gains, 0), gains)
            gains[self._over_budget(row, self.budget[group], gains)] = 0
            ends.append((Numbers(sign * reduce_runs(np.add, gains, indptr)) + Numbers(forms.const.data)).data)
        return ends[0], ends[1]

    def _over_budget(self, rows: Array, budgets: Array, gains: Array) -> Array:
        """The terms that are left over once each budget is spent on the largest gains of each row."""
        counted = np.flatnonzero(budgets)
        counted = counted[np.argsort(-gains[counted], kind="stable")]
        keys = (rows[counted] << 32) + budgets[counted]
        order = np.argsort(keys, kind="stable")
        counted, keys = counted[order], keys[order]
        rank = np.arange(len(keys)) - np.searchsorted(keys, keys)
        return np.asarray(counted[rank >= self.allowances[budgets[counted]]])
