"""Small changes to assignments, for a whole batch of walkers at once."""

import numpy as np

from isingc.ir.numbers import Array
from isingc.ir.program import Program

_UNORDERED = ("choice", "bit", "spin")
_PAIR_TRIES = 8


class Moves:
    """Neighbours of the columns of `levels`. Each `family` columns in a row may borrow from one another.

    Values pass only between elements of one variable, so that every entry stays within its range.
    """

    def __init__(self, program: Program, rng: np.random.Generator, family: int) -> None:
        self._rng, self._family = rng, family
        self._counts = program.level_ranges[1]
        self._free = np.flatnonzero(self._counts > 1)
        sizes = [variable.size for variable in program.variables]
        self._starts = np.repeat([span.start for span in program.spans.values()], sizes)
        self._sizes = np.repeat(sizes, sizes)
        self._is_ordered = np.repeat([variable.kind not in _UNORDERED for variable in program.variables], sizes)
        self._kinds = (
            self._change,
            self._change_two,
            self._change_neighbours,
            self._swap,
            self._imitate,
            self._reverse,
            self._rotate,
            self._copy_run,
            self._cross,
        )

    def propose(self, levels: Array) -> Array:
        proposed = levels.copy()
        groups = np.array_split(self._rng.permutation(levels.shape[1]), len(self._kinds))
        for kind, walkers in zip(self._rng.permutation(len(groups)), groups, strict=True):
            if len(walkers):
                self._kinds[kind](proposed, walkers)
        self._change(proposed, np.flatnonzero((proposed == levels).all(0)))
        return proposed

    def _change(self, levels: Array, walkers: Array) -> None:
        self._redraw(levels, walkers, self._entries(len(walkers)))

    def _change_two(self, levels: Array, walkers: Array) -> None:
        self._change(levels, walkers)
        self._change(levels, walkers)

    def _change_neighbours(self, levels: Array, walkers: Array) -> None:
        entries = self._entries(len(walkers))
        self._redraw(levels, walkers, entries)
        self._redraw(levels, walkers, np.minimum(entries + 1, self._starts[entries] + self._sizes[entries] - 1))

    def _swap(self, levels: Array, walkers: Array) -> None:
        these, those = self._unequal_pairs(levels, walkers)
        levels[these, walkers], levels[those, walkers] = levels[those, walkers], levels[these, walkers]

    def _imitate(self, levels: Array, walkers: Array) -> None:
        """On a sparse vector, this clears a bit as often as it sets one."""
        these, those = self._unequal_pairs(levels, walkers)
        levels[these, walkers] = levels[those, walkers]

    def _reverse(self, levels: Array, walkers: Array) -> None:
        first, length, offset, which = self._runs(len(walkers))
        levels[first + offset, walkers[which]] = levels[first + length - 1 - offset, walkers[which]]

    def _rotate(self, levels: Array, walkers: Array) -> None:
        """Moves a stretch of a sequence a little earlier or later."""
        first, length, offset, which = self._runs(len(walkers))
        by = self._rng.geometric(0.5, len(walkers)) * (2 * self._rng.integers(2, size=len(walkers)) - 1)
        levels[first + offset, walkers[which]] = levels[first + (offset + by[which]) % length, walkers[which]]

    def _copy_run(self, levels: Array, walkers: Array) -> None:
        """What serves at one step of a recurrence often serves at another."""
        first, length, offset, which = self._runs(len(walkers))
        origin = self._starts[first] + self._rng.random(len(walkers))[which] * (self._sizes[first] - length + 1)
        donors = self._relatives(walkers)
        levels[first + offset, walkers[which]] = levels[origin.astype(np.int64) + offset, donors[which]]

    def _cross(self, levels: Array, walkers: Array) -> None:
        first, _, offset, which = self._runs(len(walkers))
        levels[first + offset, walkers[which]] = levels[first + offset, self._relatives(walkers)[which]]

    def _redraw(self, levels: Array, walkers: Array, entries: Array) -> None:
        """A category becomes any other; a number takes a step of any order of magnitude."""
        counts, chance = self._counts[entries], self._rng.random(len(entries))
        stride = counts ** np.abs(2 * chance - 1) * np.where(chance < 0.5, -1, 1)
        steps = np.where(self._is_ordered[entries], stride, 1 + chance * (counts - 1)).astype(np.int64)
        levels[entries, walkers] = (levels[entries, walkers] + steps) % counts

    def _entries(self, count: int) -> Array:
        return self._free[self._rng.integers(len(self._free), size=count)]

    def _pairs(self, count: int) -> tuple[Array, Array]:
        entries = self._entries(count)
        return entries, self._starts[entries] + (self._rng.random(count) * self._sizes[entries]).astype(np.int64)

    def _unequal_pairs(self, levels: Array, walkers: Array) -> tuple[Array, Array]:
        these, those = (each.reshape(_PAIR_TRIES, -1) for each in self._pairs(_PAIR_TRIES * len(walkers)))
        found = (levels[these, walkers] != levels[those, walkers]).argmax(0), np.arange(len(walkers))
        return these[found], those[found]

    def _runs(self, count: int) -> tuple[Array, Array, Array, Array]:
        """For each entry of `count` random runs: the run's start and length, its place in it, and the run's number."""
        these, those = self._pairs(count)
        lengths = np.abs(these - those) + 1
        which = np.repeat(np.arange(count), lengths)
        offsets = np.arange(len(which)) - (np.cumsum(lengths) - lengths)[which]
        return np.minimum(these, those)[which], lengths[which], offsets, which

    def _relatives(self, walkers: Array) -> Array:
        return relatives(walkers, self._family, self._rng)


def relatives(walkers: Array, family: int, rng: np.random.Generator) -> Array:
    """For each walker, a random member of its family."""
    return np.asarray(walkers - walkers % family + rng.integers(family, size=len(walkers)))
