"""How the assignments of a presolved program stand for those of the user's program."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from isingc.ir.numbers import Array

if TYPE_CHECKING:
    from isingc.ir.program import Program

DERIVED = "#derived"  # the output that holds the values of the derived entries; no user's name begins with `#`


@dataclass(frozen=True, eq=False)
class Postsolve:
    """An entry of a presolved assignment is of one of two kinds.

    A *ranged* entry at level l puts one entry of the source at level `first + stride * l`. A *listed* entry has an
    *option* for each of its levels: an entry of the source, and that entry's level. Its options share their entry if
    it is a domain with holes, and have an entry each if it is a one-hot row of bits.

    The source's entries that are not ranged are *derived*: the presolved program computes them, as an output.
    """

    source: "Program"
    owners: dict[str, str]  # for each variable, the source's variable that it is a part of
    entries: Array  # for each entry, the source's; -1 for a one-hot row
    first: Array
    stride: Array  # 0 for a listed entry
    option_starts: Array  # for each entry, and one more
    option_entries: Array
    option_levels: Array
    enforced: Array  # (entries, 2): the requirement and the element that a one-hot row stands for; else -1
    derived: Array

    @cached_property
    def ranged(self) -> Array:
        """The entries whose values are evenly spaced, and not listed."""
        return np.flatnonzero(self.stride)

    def reduce(self, levels: Array, counts: Array) -> Array:
        """The levels for each column of the source's `levels`; a removed value becomes one that is left."""
        result = np.zeros((len(self.entries), levels.shape[1]), np.int64)
        ranged, listed = self.ranged, np.flatnonzero(self.stride == 0)
        steps = (levels[self.entries[ranged]] - self.first[ranged, None]) // self.stride[ranged, None]
        result[ranged] = steps.clip(0, counts[ranged, None] - 1)
        if len(listed):
            starts = self.option_starts[listed]
            own_level = np.arange(len(self.option_entries)) - np.repeat(starts, counts[listed])
            is_taken = levels[self.option_entries] == self.option_levels[:, None]
            result[listed] = np.maximum.reduceat(is_taken * own_level[:, None], starts)
        return result

    def options(self, entries: Array, levels: Array) -> tuple[Array, Array]:
        """The source's entry and level that each of these entries stands for at its level. The two broadcast."""
        entries, levels = np.broadcast_arrays(entries, levels)
        their_entries, their_levels = self.entries[entries], self.first[entries] + self.stride[entries] * levels
        is_listed = self.stride[entries] == 0
        places = self.option_starts[entries[is_listed]] + levels[is_listed]
        their_entries[is_listed], their_levels[is_listed] = self.option_entries[places], self.option_levels[places]
        return their_entries, their_levels
