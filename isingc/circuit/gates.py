"""Gates and constraints, in batches. A gate says how some bits follow from earlier ones, and nothing of penalties."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np

from isingc.circuit.affine import Affine, item_rows
from isingc.errors import Location
from isingc.ir.numbers import Array

UNBOUNDED = 2**61  # stands for the open end of a window; no form comes near it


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


class Windows(NamedTuple):
    """For each item, input form and case, a range for that form less the number that the item spells, if any.

    The case of a gate is the level of its wall or, if it has none, whether its number is above 0. The case of a
    constraint is the side on which it holds.
    """

    lo: Array
    hi: Array

    @staticmethod
    def of(los: list[Any], his: list[Any]) -> "Windows":
        """For items with one form, from each case's ends."""
        ends = np.column_stack(np.broadcast_arrays(*los, *his))[:, None]
        return Windows(ends[..., : len(los)], ends[..., len(los) :])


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

    def can_meet(self, values: Array) -> Array:
        """Whether a feasible state may give each item these values (items, arity, batch), as far as it knows."""
        lo, hi = (end.reshape(len(self), self.arity, 1) for end in self.ranges())
        return np.asarray(((lo <= values) & (values <= hi)).all(axis=1))

    @property
    def steps(self) -> int:
        """How many of its outputs, the first ones, form a wall."""
        return 0

    def number(self) -> tuple[Array, Array]:
        """The weights of the outputs after the wall, which spell a number; and what a unit of it is worth in a form."""
        return np.zeros((len(self), 0), np.int64), np.ones(len(self), np.int64)

    def windows(self) -> Windows | None:
        """Where it holds; None if no ranges can say that."""
        raise NotImplementedError

    def needed_windows(self) -> Windows | None:
        """The parts of those that feasible states can reach. A gadget must be free there."""
        return self.windows()

    def tolerated_windows(self) -> Windows | None:
        """Where a gadget may be free: in its windows, and at any values that cannot occur."""
        return self.windows()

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

    def windows(self) -> Windows:
        raise NotImplementedError

    def accepts(self, values: Array, outputs: Array) -> Array:
        """Whether outputs (items, width, batch) are right for values (items, arity, batch), in whichever spelling."""
        (weights, units), wall, windows = self.number(), outputs[:, : self.steps], self.windows()
        numbers = (weights[..., None] * outputs[:, self.steps :]).sum(axis=1, keepdims=True)
        cases = wall.sum(axis=1, keepdims=True, dtype=np.int64) if self.steps else (numbers > 0) + 0
        lo, hi = (np.take_along_axis(end, cases, axis=2) for end in windows)
        rests = values - numbers * units[:, None, None]
        return np.asarray(((lo <= rests) & (rests <= hi)).all(axis=1) & (wall[:, 1:] <= wall[:, :-1]).all(axis=1))

    def numbers(self) -> Iterator[tuple[Array, Array]]:
        """The bits and weights of each binary number among the outputs that has two spellings for some value."""
        weights = self.number()[0]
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

    def can_meet(self, values: Array) -> Array:
        return np.asarray(((self.least[..., None] <= values) & (values <= self.most[..., None])).any(axis=1))

    @property
    def steps(self) -> int:
        return int(self.bits.shape[1])

    def windows(self) -> Windows:
        return Windows.of([-UNBOUNDED, *self.cuts.T], [*self.cuts.T - 1, UNBOUNDED])

    def needed_windows(self) -> Windows:
        return Windows(self.least[:, None], self.most[:, None])

    def tolerated_windows(self) -> Windows:
        return Windows.of([-UNBOUNDED, *self.most.T[:-1] + 1], [*self.least.T[1:] - 1, UNBOUNDED])

    @staticmethod
    def between(forms: Affine, loc: Location | None, bits: Array, cuts: Array, lo: Array, hi: Array) -> "Staircase":
        return Staircase(forms, loc, bits, cuts, np.column_stack([lo, cuts]), np.column_stack([cuts - 1, hi]))


@dataclass(frozen=True, eq=False)
class Conjunction(Gate):
    """The product of two bits. The form is their sum."""

    def compute(self, values: Array) -> Array:
        return np.asarray(values == 2)

    @property
    def steps(self) -> int:
        return 1

    def windows(self) -> Windows:
        return Windows.of([np.zeros(len(self), np.int64), 2], [1, 2])


@dataclass(frozen=True, eq=False)
class Digits(Gate):
    """Spells `form // divisor`, or 0 if the form is negative. Feasible states keep the form at `lo` or above."""

    weights: Array
    divisor: Array
    lo: Array

    def compute(self, values: Array) -> Array:
        return spelt(values[:, 0] // self.divisor[:, None], self.weights)

    def holds(self, values: Array) -> Array:
        """Whether the gate's gadget allows these values. The range of a sum may be enforced by nothing else."""
        quotients, remainders = np.divmod(values, self.divisor[:, None])
        is_spelt = (np.minimum(self.lo, 0)[:, None] <= values) & (quotients <= self.weights.sum(axis=1)[:, None])
        return np.asarray(is_spelt & (remainders <= self.most_remainder[:, None]))

    @property
    def most_remainder(self) -> Array:
        return self.divisor - 1

    def ranges(self) -> tuple[Array, Array]:
        return self.lo, self.weights.sum(axis=1) * self.divisor + self.most_remainder

    def number(self) -> tuple[Array, Array]:
        return self.weights, self.divisor

    def windows(self) -> Windows:
        return Windows.of([-UNBOUNDED, 0], [self.most_remainder] * 2)

    def needed_windows(self) -> Windows:
        return Windows.of([np.minimum(self.lo, 0), 0], [self.most_remainder] * 2)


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

    def can_meet(self, values: Array) -> Array:
        largest = values.max(axis=1)
        is_spelt = (largest >= 0) & (largest <= self.weights.sum(axis=1, keepdims=True))
        return np.asarray(is_spelt & (values >= self.lo[..., None]).all(axis=1))

    @property
    def steps(self) -> int:
        return self.arity - 1

    def number(self) -> tuple[Array, Array]:
        return self.weights, np.ones(len(self), np.int64)

    def windows(self) -> Windows:
        """The forms before the winner trail it, and none leads it."""
        _, place, winner = np.indices((len(self), self.arity, self.arity), sparse=True)
        shape = len(self), self.arity, self.arity
        lo, hi = np.where(place == winner, 0, -UNBOUNDED), np.where(place < winner, -1, 0)
        return Windows(np.broadcast_to(lo, shape), np.broadcast_to(hi, shape))

    def needed_windows(self) -> Windows:
        lo, hi = self.windows()
        return Windows(np.maximum(lo, (self.lo - self.weights.sum(axis=1, keepdims=True))[..., None]), hi)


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

    def can_meet(self, values: Array) -> Array:
        return np.asarray((self.least[:, None] <= values[:, 0]) & (values[:, 0] <= self.most[:, None]))

    def windows(self) -> Windows | None:
        if self.excludes:
            return Windows.of([-UNBOUNDED, self.hi + 1], [self.lo - 1, UNBOUNDED])
        return Windows.of([self.lo], [self.hi])

    def needed_windows(self) -> Windows | None:
        windows = self.windows()
        if windows is None or not self.excludes:
            return windows
        return Windows.of([self.least, self.hi + 1], [self.lo - 1, self.most])

    def pins_bits(self) -> Array:
        """Whether each holds only at one very end of its form, and so fixes every bit."""
        lowest, highest = self.inputs.extremes()
        return np.asarray(((self.hi == lowest) | (self.lo == highest)) & (not self.excludes))


@dataclass(frozen=True, eq=False)
class Flow(Constraint):
    """As many set edges of a state machine leave each node as enter it, and one leaves the start."""


@dataclass(frozen=True, eq=False)
class Relation(Constraint):
    """Any condition on two groups. The form numbers their pairs of levels, and `allowed` has a column for each.

    No range describes it, so `excludes` is set, and the excluded range is the first pair that is not allowed.
    """

    allowed: Array = field(kw_only=True)

    def holds(self, values: Array) -> Array:
        return np.take_along_axis(self.allowed, values.astype(np.int64).clip(0, self.allowed.shape[1] - 1), axis=1)

    def windows(self) -> None:
        return None
