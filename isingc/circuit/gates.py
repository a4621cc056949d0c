"""Gates and constraints, in batches. A gate says how some bits follow from earlier ones, and nothing of penalties."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from isingc.circuit.affine import Affine, item_rows
from isingc.errors import Location
from isingc.ir.numbers import Array


def binary_weights(tops: Array) -> Array:
    """For each top, weights 1, 2, 4, ... whose subsets add up to exactly 0..top; padded with zeros."""
    powers = 1 << np.arange(int(tops.max(initial=0)).bit_length())
    return np.asarray(np.clip(tops[:, None] - (powers - 1), 0, powers))


def spelt(values: Array, weights: Array) -> Array:
    """Bits (rows, width, batch) whose weights add up to `values` (rows, batch), using the shortest prefix that can."""
    below = np.cumsum(weights, axis=1) - weights
    bits = np.zeros((*weights.shape, values.shape[1]), np.uint8)
    for place in reversed(range(weights.shape[1])):
        bits[:, place] = taken = (values > below[:, place, None]) & (weights[:, place, None] > 0)
        values = values - taken * weights[:, place, None]
    return bits


@dataclass(frozen=True, eq=False)
class Batch:
    """Like items, with one row of every array for each. `inputs` has `arity` whole-number forms per item."""

    inputs: Affine
    loc: Location | None

    def __len__(self) -> int:
        raise NotImplementedError

    @property
    def arity(self) -> int:
        return len(self.inputs) // len(self)

    @property
    def readers(self) -> Array:
        """The item of each term of `inputs`."""
        return self.inputs.rows // self.arity

    def arrays(self) -> dict[str, Array]:
        """The fields that have a row for each item."""
        parts = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}

    def ranges(self) -> tuple[Array, Array]:
        """For each form, the least and the greatest value that the item must allow for."""
        return self.inputs.extremes()

    def in_int64(self) -> Self:
        """For a batch whose numbers are known to fit."""
        forms = self.inputs
        wide: dict[str, Any] = {
            name: part.astype(np.int64) for name, part in self.arrays().items() if part.dtype == object
        }
        if object in (forms.coef.data.dtype, forms.const.data.dtype):
            wide["inputs"] = Affine(forms.indptr, forms.cols, forms.coef.narrowed(), forms.const.narrowed())
        return replace(self, **wide) if wide else self

    def take(self, items: Array) -> Self:
        if len(items) == len(self):
            return self
        arrays: dict[str, Any] = {name: part[items] for name, part in self.arrays().items()}
        inputs = self.inputs[item_rows(items, self.arity)]
        return replace(self, inputs=inputs, **arrays)


@dataclass(frozen=True, eq=False)
class Gate(Batch):
    bits: Array  # (items, width): the outputs

    def __len__(self) -> int:
        return len(self.bits)

    def compute(self, values: Array) -> Array:
        """The outputs (items, width, batch) for the values of the inputs (items, arity, batch)."""
        raise NotImplementedError

    def outputs(self, values: Array) -> Array:
        """As `compute`, with one row per input form and one per output bit."""
        batch = values.shape[-1]
        return self.compute(values.reshape(len(self), self.arity, batch)).reshape(self.bits.size, batch)

    def numbers(self) -> Iterator[tuple[Array, Array]]:
        """The bits and weights of each binary number among the outputs that has two spellings for some value."""
        weights = getattr(self, "weights", np.zeros((0, 0), np.int64))
        tops = weights.sum(axis=1)
        for item in np.flatnonzero(tops & (tops + 1)):
            yield self.bits[item, -weights.shape[1] :], weights[item]

    def run(self, state: Array) -> None:
        state[self.bits.ravel()] = self.outputs(self.inputs.at(state).data)


@dataclass(frozen=True, eq=False)
class Staircase(Gate):
    """Bit j is set if the form reaches cut j. At level l, feasible states keep the form in least[l]..most[l]."""

    cuts: Array
    least: Array
    most: Array

    def compute(self, values: Array) -> Array:
        return np.asarray(values >= self.cuts[..., None])

    def ranges(self) -> tuple[Array, Array]:
        return self.least[:, 0], self.most[:, -1]

    @staticmethod
    def between(forms: Affine, loc: Location | None, bits: Array, cuts: Array, lo: Array, hi: Array) -> "Staircase":
        return Staircase(forms, loc, bits, cuts, np.column_stack([lo, cuts]), np.column_stack([cuts - 1, hi]))


@dataclass(frozen=True, eq=False)
class Conjunction(Gate):
    """The product of two bits. The form is their sum."""

    def compute(self, values: Array) -> Array:
        return np.asarray(values == 2)


@dataclass(frozen=True, eq=False)
class Digits(Gate):
    """Spells `form // divisor`, or 0 if the form is negative. Feasible states keep the form at `lo` or above."""

    weights: Array
    divisor: Array
    lo: Array

    def compute(self, values: Array) -> Array:
        return spelt(values[:, 0] // self.divisor[:, None], self.weights)

    def holds(self, values: Array) -> Array:
        """Whether the digits can spell the result. A cap on a sum may be enforced by nothing else."""
        quotients, remainders = np.divmod(values, self.divisor[:, None])
        return np.asarray(
            (quotients <= self.weights.sum(axis=1)[:, None]) & (remainders <= self.most_remainder[:, None])
        )

    @property
    def most_remainder(self) -> Array:
        return self.divisor - 1

    def ranges(self) -> tuple[Array, Array]:
        return self.lo, self.weights.sum(axis=1) * self.divisor + self.most_remainder


@dataclass(frozen=True, eq=False)
class Carry(Digits):
    """One column of a wide equality: feasible states leave no remainder, and only this gate enforces that."""

    @property
    def most_remainder(self) -> Array:
        return 0 * self.divisor


@dataclass(frozen=True, eq=False)
class Maximum(Gate):
    """The first `arity - 1` bits are a wall at the lowest index of the largest form; the rest spell its value."""

    weights: Array
    lo: Array  # (items, arity); the largest of a row is 0

    def compute(self, values: Array) -> Array:
        walls = values.argmax(axis=1)[:, None] > np.arange(self.arity - 1)[:, None]
        return np.concatenate([walls, spelt(values.max(axis=1), self.weights)], axis=1)


@dataclass(frozen=True, eq=False)
class Constraint(Batch):
    """Each form must lie in lo..hi, or outside it if `excludes`. Valid states keep it within least..most."""

    name: str
    elements: Array  # which element of the requirement each item is
    requirement: int
    lo: Array
    hi: Array
    least: Array
    most: Array
    excludes: bool = False

    def __len__(self) -> int:
        return len(self.lo)

    def holds(self, values: Array) -> Array:
        return np.asarray(((self.lo[:, None] <= values) & (values <= self.hi[:, None])) != self.excludes)

    def ranges(self) -> tuple[Array, Array]:
        return (self.least, self.most) if self.excludes else (self.lo, self.hi)

    def pins_bits(self) -> Array:
        """Whether each holds only at one very end of its form, and so fixes every bit."""
        lowest, highest = self.inputs.extremes()
        return np.asarray(((self.hi == lowest) | (self.lo == highest)) & (not self.excludes))


@dataclass(frozen=True, eq=False)
class Relation(Constraint):
    """Any condition on two groups. The form numbers their pairs of levels, and `allowed` has a column for each.

    No range describes it, so `excludes` is set, and the excluded range is the first pair that is not allowed.
    """

    allowed: Array = field(kw_only=True)

    def holds(self, values: Array) -> Array:
        return np.take_along_axis(self.allowed, values.astype(np.int64).clip(0, self.allowed.shape[1] - 1), axis=1)
