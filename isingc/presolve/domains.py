"""The one store of what each unknown can still be."""

from collections.abc import Iterable

import numpy as np

from isingc.circuit.affine import offsets, runs
from isingc.errors import InfeasibleError
from isingc.ir.numbers import Array
from isingc.ir.program import Condition, Program

MOST_MARKS = 4_096  # of one entry; a wider one keeps only its bounds
_MOST_NAMED = 3  # of the requirements that an error says are contradicted


class Domains:
    """Whole-number bounds on *columns*, which every feasible assignment keeps.

    The first columns are the levels of the assignment's entries. Two other kinds are added as they are needed. A
    *mark* is 1 where an entry is at one level, so a mark that must be 0 is a hole in the entry's domain. An *atom* is
    the numerator of one element of a nonlinear op.

    A *key* numbers the elements of all the requirements, and says which of them is the cause of a bound.
    """

    def __init__(self, program: Program) -> None:
        first, counts = program.level_ranges
        self.program = program
        self.entry_count = len(first)
        self.lo, self.hi = first.copy(), first + counts - 1
        self.causes = np.full((2, len(first)), -1)  # the keys that last raised `lo` and lowered `hi`
        self.key_starts = offsets(np.array([each.holds.size for each in program.requirements], np.int64))
        self.changes = 0  # how many bounds have moved
        self.mark_base = np.full(len(first), -1)  # for each entry, the column of its first mark
        self.mark_first = np.zeros(len(first), np.int64)  # and that mark's level
        self.mark_count = np.zeros(len(first), np.int64)
        self.is_category = np.zeros(len(first), bool)  # the program asks of each of its values whether it is taken

    def add_columns(self, lo: Array, hi: Array) -> int:
        """Returns the first of them."""
        start = len(self.lo)
        self.lo, self.hi = np.concatenate([self.lo, lo]), np.concatenate([self.hi, hi])
        self.causes = np.concatenate([self.causes, np.full((2, len(lo)), -1)], axis=1)
        return start

    def can_mark(self, entries: Array) -> Array:
        return np.asarray(self.hi[entries] - self.lo[entries] < MOST_MARKS)

    def marks(self, entries: Array, levels: Array) -> Array:
        """The column of the mark for each entry at its level; -1 if the entry is never at that level."""
        new = np.unique(entries[self.mark_base[entries] < 0])
        if len(new):
            counts = self.hi[new] - self.lo[new] + 1
            zeros = np.zeros(counts.sum(), np.int64)
            self.mark_base[new] = self.add_columns(zeros, zeros + 1) + offsets(counts)[:-1]
            self.mark_first[new], self.mark_count[new] = self.lo[new], counts
        places = levels - self.mark_first[entries]
        return np.where((places >= 0) & (places < self.mark_count[entries]), self.mark_base[entries] + places, -1)

    def marks_of(self, entries: Array) -> tuple[Array, Array, Array]:
        """The entry, level and column of every mark of some marked entries."""
        counts = self.mark_count[entries]
        return np.repeat(entries, counts), runs(self.mark_first[entries], counts), runs(self.mark_base[entries], counts)

    def cause_of(self, columns: Array) -> Array:
        return np.asarray(self.causes[:, columns].max(axis=0))

    def raise_lo(self, columns: Array, bounds: Array, keys: Array) -> None:
        self._narrow(0, columns, bounds, keys)

    def lower_hi(self, columns: Array, bounds: Array, keys: Array) -> None:
        self._narrow(1, columns, bounds, keys)

    def _narrow(self, side: int, columns: Array, bounds: Array, keys: Array) -> None:
        ends = self.hi if side else self.lo
        moves = np.flatnonzero(bounds < ends[columns] if side else bounds > ends[columns])
        if not len(moves):
            return
        columns, bounds, keys = columns[moves], bounds[moves], keys[moves]
        for term in np.flatnonzero(bounds < self.lo[columns] if side else bounds > self.hi[columns])[:1]:
            raise self.contradiction(keys[term], [self.causes[1 - side, columns[term]]])
        bounds = bounds.astype(np.int64)
        (np.minimum if side else np.maximum).at(ends, columns, bounds)
        won = ends[columns] == bounds
        self.causes[side, columns[won]] = keys[won]
        self.changes += len(np.unique(columns[won]))

    def remove(self, entries: Array, levels: Array, keys: Array) -> None:
        """Makes holes. The entries must be narrow enough to mark."""
        marks = self.marks(entries, levels)
        self.lower_hi(marks[marks >= 0], np.zeros(np.count_nonzero(marks >= 0), np.int64), keys[marks >= 0])

    def element_of(self, key: int) -> tuple[Condition, int]:
        number = int(np.searchsorted(self.key_starts, key, side="right")) - 1
        return self.program.requirements[number], int(key - self.key_starts[number])

    def contradiction(self, key: int, others: Iterable[int]) -> InfeasibleError:
        """For a requirement that cannot hold within the bounds that the others caused."""
        keys = [each for each in dict.fromkeys([int(key), *map(int, others)]) if each >= 0]
        (condition, element), *rest = map(self.element_of, keys[: 1 + _MOST_NAMED] or [0])
        names = " and ".join(f"`{other.element_name(place)}`" for other, place in rest)
        why = f"it contradicts {names}, given the rest" if names else "no values that are left to its unknowns meet it"
        return InfeasibleError(
            f"`{condition.element_name(element)}` can never hold: {why}",
            condition.element_loc(element),
            "loosen a requirement; `isingc prove` and `model.prove()` name a minimal set that conflicts",
        )
