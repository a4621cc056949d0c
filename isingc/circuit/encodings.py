"""How a variable's levels are spelt in bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from isingc.circuit.affine import Affine, offsets, runs
from isingc.circuit.bits import Bits, Origin
from isingc.circuit.gates import binary_weights, spelt
from isingc.ir.numbers import Array, Numbers
from isingc.ir.ops import Variable
from isingc.ir.program import Program

ENCODINGS = ("one-hot", "domain-wall", "binary")


def wall_indicators(walls: Array) -> Affine:
    """For each row of wall bits and each level, a form that is 1 at that level and 0 at the others."""
    count, width = walls.shape
    rows = (np.arange(count)[:, None] * (width + 1) + np.arange(width)).ravel()
    signs = np.repeat([1, -1], walls.size)
    const = Numbers(np.tile(np.arange(width + 1) == 0, count).astype(np.int64))
    return Affine.from_terms(np.concatenate([rows + 1, rows]), np.tile(walls.ravel(), 2), signs, const)


def group_indicators(pool: Bits, groups: Array) -> Affine:
    """As `wall_indicators`, for like groups of either kind."""
    bits = pool.members(groups).reshape(len(groups), -1)
    return Affine.of_bits(bits) if pool.is_one_hot[groups[0]] else wall_indicators(bits)


@lru_cache(maxsize=64)
def _binary_weights(count: int) -> Array:
    return np.asarray(binary_weights(np.array([count - 1]))[0])


@dataclass(frozen=True, eq=False)
class Encoded:
    """A declared variable's bits, one row per element. Its level is `weights @ bits`."""

    variable: Variable
    kind: str
    bits: Array
    weights: Array

    @staticmethod
    def declare(variable: Variable, kind: str, pool: Bits) -> "Encoded":
        """Presolve has split the user's variables by their elements' domains, so all elements here are alike."""
        origin, count = Origin(kind, variable.loc, variable.name, is_declared=True), variable.count
        if kind == "binary":
            weights = _binary_weights(count)
            return Encoded(variable, kind, pool.new(origin, variable.size, len(weights)), weights)
        if kind == "one-hot":
            return Encoded(variable, kind, pool.new(origin, variable.size, count, "one-hot"), np.arange(count))
        return Encoded(variable, kind, pool.new(origin, variable.size, count - 1, "wall"), np.ones(count - 1, np.int64))

    def indicators(self) -> Affine | None:
        """One form per element and level. None for binary, in which every state of the bits is valid."""
        if self.kind == "binary":
            return None
        return Affine.of_bits(self.bits) if self.kind == "one-hot" else wall_indicators(self.bits)

    def spell(self, levels: Array) -> Array:
        """The bits (elements, width, batch) for levels (elements, batch)."""
        if self.kind == "binary":
            return spelt(levels, np.broadcast_to(self.weights, (len(levels), len(self.weights))))
        places = np.arange(len(self.weights))[:, None]
        return np.asarray(levels[:, None] == places if self.kind == "one-hot" else levels[:, None] > places)

    def labels(self, program: Program) -> list[str]:
        """`x[3]` for a lone bit; `k=2`, `k>=2` and `n.0` in the three encodings. Names and values are the user's."""
        source, postsolve, width = program.source, program.postsolve, len(self.weights)
        span, count = program.spans[self.variable.name], self.variable.count
        if postsolve and postsolve.entries[span.start] < 0:  # a one-hot row keeps the labels of its bits
            first, last = postsolve.option_starts[[span.start, span.stop]]
            return list(source.entry_names[postsolve.option_entries[first:last]])
        names = source.entry_names[postsolve.entries[span] if postsolve else span].tolist()
        if self.kind == "binary":
            return names if width == 1 else [f"{name}.{place}" for name in names for place in range(width)]
        if postsolve:
            entries, levels = postsolve.options(np.arange(span.start, span.stop)[:, None], np.arange(count))
            values = source.variables[source.owners[entries[0, 0]]].at(levels).plain().tolist()
        else:
            values = [self.variable.at(np.arange(count)).plain().tolist()] * len(names)
        sign, skipped = ("=", 0) if self.kind == "one-hot" else (">=", 1)
        return [f"{name}{sign}{value}" for name, own in zip(names, values, strict=True) for value in own[skipped:]]


def level_forms(program: Program, encoded: Sequence[Encoded]) -> Affine:
    """The level of each entry of an assignment. The encoded variables own the pool's first bits, in order."""
    starts, sizes, widths = (
        np.array([(program.spans[each.variable.name].start, *each.bits.shape) for each in encoded], np.int64)
        .reshape(-1, 3)
        .T
    )
    weights = np.concatenate([widths[:0], *(each.weights for each in encoded)])
    by_bit = weights[runs(np.repeat(offsets(widths)[:-1], sizes), np.repeat(widths, sizes))]
    entries = np.repeat(runs(starts, sizes), np.repeat(widths, sizes))
    first = program.level_ranges[0].copy()
    first[entries] = 0  # bits spell a variable's whole range, whatever the domains of its elements
    return Affine.from_terms(entries, np.arange(len(entries)), by_bit, Numbers(first))
