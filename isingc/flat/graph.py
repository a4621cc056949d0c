"""The flat form of a program: scalar nodes, each a function of affine forms of earlier nodes.

Every number is a float64. Wherever the program is exact and its numerators stay below 2**53, the floats are whole
numbers and arithmetic on them is exact too. `Sums.is_exact` and `Graph.is_whole` say where that is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from isingc.circuit.affine import Affine, offsets, reduce_runs, runs
from isingc.ir.numbers import Array, Numbers

FLOAT_ERROR = 2.0**-44
"""A generous bound on what float64 does to a sum that is not exact, as a share of the sizes of its terms."""


class Kind(IntEnum):
    """What a node makes of its arguments `a, b, ...` and its table `t`."""

    VARIABLE = 0  # the level of one entry of an assignment
    AT_LEAST = 1  # a >= 0
    EQUAL = 2  # a == 0
    RANK = 3  # how many of the rising cuts in t are at most a
    FLOOR = 4  # a // t[0]
    REMAINDER = 5  # a % t[0]
    PRODUCT = 6  # a * b
    MAX = 7
    ARGMAX = 8  # the lowest index on a tie
    SELECT = 9  # (b, c, ...)[a], with a clipped to the options
    LOOKUP = 10  # with n arguments, t[n:].reshape(t[:n])[a, b, ...], each index clipped to its axis
    ROW = 11  # with n arguments, which of the sorted rows t.reshape(-1, n) they spell; 0 if none
    LOG_SUM_EXP = 12
    SIGMOID = 13
    TANH = 14
    EXP = 15
    LOG = 16
    SQRT = 17
    HYPERBOLA = 18  # -1 / a
    ERF = 19


class Relation(IntEnum):
    """How a sum must stand to zero."""

    AT_LEAST = 0
    EQUAL = 1
    UNEQUAL = 2


@dataclass(frozen=True, eq=False)
class Sums:
    """A batch of affine forms over nodes."""

    forms: Affine  # in floats
    is_exact: Array  # for each: its numbers and its nodes are whole, nothing was rounded, and no partial sum can be

    @staticmethod
    def concatenate(parts: Sequence["Sums"]) -> "Sums":
        flags = np.concatenate([np.zeros(0, bool), *(part.is_exact for part in parts)])
        return Sums(Affine.concatenate([part.forms for part in parts]).in_floats(), flags)

    def __len__(self) -> int:
        return len(self.is_exact)

    def __getitem__(self, rows: Array) -> "Sums":
        return Sums(self.forms[rows], self.is_exact[rows])

    @property
    def coef(self) -> Array:
        return self.forms.coef.data

    @property
    def const(self) -> Array:
        return self.forms.const.data

    def scaled(self, factors: Array | float, shifts: Array | float = 0.0) -> "Sums":
        """`factors * self + shifts`. An exact sum must be given whole numbers."""
        return Sums(self.forms * np.asarray(factors, float) + np.asarray(shifts, float), self.is_exact)

    def renumbered(self, new_numbers: Array) -> "Sums":
        return Sums(self.forms.moved(new_numbers[self.forms.cols]), self.is_exact)


def span_of(sums: Sums, lo: Array, hi: Array) -> tuple[Array, Array]:
    """The least and greatest value of each sum, if each node moves freely within its bounds.

    The ends of a sum that is not exact are moved out by its rounding error, so that no tie is ever decided by bounds.
    """
    forms = sums.forms
    coef, const = forms.coef.floats(), forms.const.floats()
    with np.errstate(over="ignore", invalid="ignore"):
        ends = coef * lo[forms.cols], coef * hi[forms.cols]
        least, most = (reduce_runs(np.add, pick(*ends), forms.indptr) + const for pick in (np.minimum, np.maximum))
        if not sums.is_exact.all():
            for end, pick, sign in ((least, np.minimum, -1), (most, np.maximum, 1)):
                sizes = reduce_runs(np.add, np.abs(pick(*ends)), forms.indptr) + np.abs(const)
                end += np.where(sums.is_exact | (forms.lengths == 0), 0, sign * FLOAT_ERROR * sizes)
    return np.where(np.isnan(least), -np.inf, least), np.where(np.isnan(most), np.inf, most)


@dataclass(frozen=True, eq=False)
class Constraints:
    """Sums that must each stand in a relation to zero."""

    sums: Sums
    relations: Array
    sources: Array  # what each came from; in a graph, the row of `Outcome.violated`

    @staticmethod
    def concatenate(parts: Sequence["Constraints"]) -> "Constraints":
        none = np.zeros(0, np.int64)
        relations = np.concatenate([none, *(part.relations for part in parts)])
        sources = np.concatenate([none, *(part.sources for part in parts)])
        return Constraints(Sums.concatenate([part.sums for part in parts]), relations, sources)

    def __len__(self) -> int:
        return len(self.relations)

    def __getitem__(self, rows: Array) -> "Constraints":
        return Constraints(self.sums[rows], self.relations[rows], self.sources[rows])


@dataclass(frozen=True, eq=False)
class Graph:
    """The first nodes are the entries of an assignment, in order. Each later one reads only nodes before it."""

    kinds: Array
    lo: Array  # of each node, over all assignments; it may be infinite where the node is not whole
    hi: Array
    is_whole: Array
    arities: Array
    arguments: Sums  # of all nodes, end to end
    table_spans: Array  # each node's start and stop in `tables`; nodes may share one table
    tables: Array
    constraints: Constraints
    objective: Sums  # one sum, to be minimised
    objective_den: int  # the energy is the objective over this
    watched: tuple[tuple[Sums, int], ...] = ()  # for each op that was asked for: its flat elements, and their den

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def entries(self) -> int:
        return int((self.kinds == Kind.VARIABLE).sum())

    @cached_property
    def first_argument(self) -> Array:
        """For each node, and then for the end."""
        return offsets(self.arities)

    @cached_property
    def owners(self) -> Array:
        """The node of each argument."""
        return np.repeat(np.arange(len(self)), self.arities)

    @cached_property
    def depths(self) -> Array:
        """For each node, the length of the longest path from an entry. Nodes of one depth never read one another."""
        return self.highest_beneath(np.zeros(len(self), np.int64), step=1)

    @cached_property
    def heights(self) -> Array:
        """For each node, the length of the longest path onward to a node that no other reads."""
        (indptr, cols), heights = self._inputs, np.zeros(len(self), np.int64)
        for start, stop in reversed(self._waves):
            ends = indptr[start : stop + 1]
            np.maximum.at(heights, cols[ends[0] : ends[-1]], np.repeat(heights[start:stop] + 1, np.diff(ends)))
        return heights

    def argument_rows(self, nodes: Array) -> Array:
        return runs(self.first_argument[nodes], self.arities[nodes])

    def table(self, node: int) -> Array:
        return self.tables[slice(*self.table_spans[node])]

    def span(self, sums: Sums) -> tuple[Array, Array]:
        return span_of(sums, self.lo, self.hi)

    @cached_property
    def _inputs(self) -> tuple[Array, Array]:
        """The nodes that each node reads, as runs."""
        return self.arguments.forms.indptr[self.first_argument], self.arguments.forms.cols

    @cached_property
    def _waves(self) -> list[tuple[int, int]]:
        """The nodes after the entries, cut into runs within which none reads another."""
        indptr, cols = self._inputs
        latest = np.maximum.accumulate(reduce_runs(np.maximum, cols, indptr))
        waves, start = [], self.entries
        while start < len(self):
            waves.append((start, int(np.searchsorted(latest, start))))
            start = waves[-1][1]
        return waves

    def highest_beneath(self, marks: Array, step: int = 0) -> Array:
        """Spreads the entries' marks: each other node gets the highest among the nodes that it reads, plus `step`."""
        (indptr, cols), marks = self._inputs, marks.copy()
        for start, stop in self._waves:
            ends = indptr[start : stop + 1]
            marks[start:stop] = reduce_runs(np.maximum, marks[cols[ends[0] : ends[-1]]], ends - ends[0]) + step
        return marks

    def needed_by(self, sums: Sums) -> Array:
        """Which nodes the sums depend on."""
        (indptr, cols), needed = self._inputs, np.zeros(len(self), bool)
        needed[sums.forms.cols] = True
        for start, stop in reversed(self._waves):
            ends = indptr[start : stop + 1]
            needed[cols[ends[0] : ends[-1]][np.repeat(needed[start:stop], np.diff(ends))]] = True
        return needed

    def extended(self, kind: int, arguments: Sums, arities: Array, lo: Array, hi: Array, is_whole: Array) -> "Graph":
        """With more nodes at the end, which have no tables."""
        columns = {"kinds": np.full(len(lo), kind), "lo": lo, "hi": hi, "is_whole": is_whole, "arities": arities}
        columns["table_spans"] = np.zeros((len(lo), 2), np.int64)
        joined: dict[str, Any] = {name: np.concatenate([getattr(self, name), new]) for name, new in columns.items()}
        return replace(self, **joined, arguments=Sums.concatenate([self.arguments, arguments]))

    def pruned(self) -> "Graph":
        """With only the entries, and the nodes that a constraint, the objective or a watched op depends on."""
        roots = [self.constraints.sums, self.objective, *(sums for sums, _ in self.watched)]
        needed = self.needed_by(Sums.concatenate(roots))
        needed[: self.entries] = True
        if needed.all():
            return self
        kept, numbers = np.flatnonzero(needed), np.cumsum(needed) - 1
        return replace(
            self,
            **{name: getattr(self, name)[kept] for name in ("kinds", "lo", "hi", "is_whole", "arities", "table_spans")},
            arguments=self.arguments[self.argument_rows(kept)].renumbered(numbers),
            constraints=replace(self.constraints, sums=self.constraints.sums.renumbered(numbers)),
            objective=self.objective.renumbered(numbers),
            watched=tuple((sums.renumbered(numbers), den) for sums, den in self.watched),
        )


def node_sums(nodes: Array, is_exact: Array) -> Sums:
    """One sum for each node: its value."""
    return Sums(Affine(np.arange(len(nodes) + 1), nodes, Numbers(np.ones(len(nodes))), Numbers(0.0 * nodes)), is_exact)
