"""The ops. Each says what it means and what it can hold; reductions run along the last axis."""

import operator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from isingc.ir.curves import CURVES
from isingc.ir.numbers import Array, Numbers, aligned, short_decimals
from isingc.ir.op import Op, Shape, between, ends, positions

RELATIONS = {">=": operator.ge, ">": operator.gt, "==": operator.eq, "!=": operator.ne}

_FEW_CUTS = 16  # up to here, comparing with every cut is faster than a binary search


def _flat(value: Numbers, batch: int) -> Numbers:
    """One row per element, over a batch of the given length."""
    rows = value.reshape(value.data.size // value.shape[-1], value.shape[-1])
    return rows if value.shape[-1] == batch else rows.moved(lambda data: np.broadcast_to(data, (len(data), batch)))


def _batch_of(values: tuple[Numbers, ...]) -> int:
    return max(value.shape[-1] for value in values)


def _count(flags: Array) -> Array:
    """Along the axis before the batch. Adding in the narrowest type is several times faster."""
    return np.asarray(flags.view(np.uint8).sum(-2, dtype=np.min_scalar_type(flags.shape[-2])), np.int64)


def _within(shape: Shape, lo: int, hi: int) -> Numbers:
    return Numbers(np.broadcast_to(np.array([lo, hi]), (*shape, 2)))


def _hull(values: Numbers, axis: int) -> Numbers:
    """Bounds that hold everything along an axis and the batch."""
    # The batch axis stays throughout: NumPy would turn bare Python integers near 2**63 into floats.
    lo, hi = values.moved(lambda data: data.min(axis)), values.moved(lambda data: data.max(axis))
    return between(lo.moved(lambda x: x.min(-1, keepdims=True)), hi.moved(lambda x: x.max(-1, keepdims=True)))


@dataclass(eq=False, repr=False)
class Const(Op):
    """Data as the user gave it. Floats are turned into decimals only if something needs them exact."""

    data: Numbers

    def evaluate(self, *operands: Numbers) -> Numbers:
        return (self.data if self.data.is_exact else Numbers.of(self.data.data))[..., None]

    def evaluate_loosely(self) -> Numbers:
        if self.data.data.dtype != np.float64:
            return self.evaluate()
        return (short_decimals(self.data.data) or self.data)[..., None]


@dataclass(eq=False, repr=False)
class Variable(Op):
    """An unknown. Each element is `lo + step * level`, for a level in 0..count-1 and within its domain."""

    name: str
    kind: str  # bit, spin, int, real or choice
    lo: Fraction
    step: Fraction
    count: int
    domain: Array | None = None  # each element's first and last level, along a last axis, if they are not all alike

    def __post_init__(self) -> None:
        super().__post_init__()
        self.is_constant = False

    def at(self, levels: Array) -> Numbers:
        """The values at these levels."""
        numbers = Numbers(levels, 1, self.count)
        return numbers if self.lo == 0 and self.step == 1 else numbers * Numbers.of(self.step) + Numbers.of(self.lo)

    def bound(self, *operands: Numbers) -> Numbers:
        if self.domain is not None:
            return self.at(self.domain)
        return _bound_grid(self.lo.as_integer_ratio(), self.step.as_integer_ratio(), self.count, self.shape)


@lru_cache(maxsize=256)  # an imported model has thousands of like variables; ratios hash faster than fractions
def _bound_grid(lo: tuple[int, int], step: tuple[int, int], count: int, shape: Shape) -> Numbers:
    limits = Numbers(np.array([0, count - 1]), 1, count)
    if (lo, step) != ((0, 1), (1, 1)):
        limits = limits * Numbers.of(Fraction(*step)) + Numbers.of(Fraction(*lo))
    return limits.moved(lambda data: np.broadcast_to(data, (*shape, 2)))


@dataclass(eq=False, repr=False)
class Gather(Op):
    """Picks from the operands' elements, laid end to end: every slice, reshape, transpose and join."""

    index: Array

    @cached_property
    def is_reshape(self) -> bool:
        """Whether it keeps all the elements of one operand, in order."""
        source = self.operands[0]
        return (
            len(self.operands) == 1 and source.size == self.size and np.array_equal(self.index, positions(self.shape))
        )

    def evaluate(self, *operands: Numbers) -> Numbers:
        batch = _batch_of(operands)
        if self.is_reshape:
            return operands[0].reshape(*self.shape, batch)
        return Numbers.concatenate([_flat(operand, batch) for operand in operands])[self.index]

    def reads(self, elements: Array) -> list[Array]:
        picked = np.unique(self.index.ravel()[elements])
        starts = np.cumsum([0, *(operand.size for operand in self.operands)])
        return [picked[(lo <= picked) & (picked < hi)] - lo for lo, hi in pairwise(starts)]


class Add(Op):
    """The sum of two operands, which broadcast."""

    def evaluate(self, *operands: Numbers) -> Numbers:
        return operands[0] + operands[1]


class Multiply(Op):
    """The product of two operands, which broadcast."""

    multiplies = True

    def evaluate(self, *operands: Numbers) -> Numbers:
        return operands[0] * operands[1]

    def bound(self, *operands: Numbers) -> Numbers:
        a, b = operands
        corners = _hull(a[..., None] * b[..., None, :], -2)
        return corners.moved(lambda data: np.maximum(data, 0)) if self.operands[0] is self.operands[1] else corners


class Reciprocal(Op):
    """Of a constant."""

    def evaluate(self, *operands: Numbers) -> Numbers:
        return operands[0].reciprocal()

    def evaluate_loosely(self, x: Numbers) -> Numbers:
        return x.reciprocal(loose=True)


class MatMul(Op):
    """Of two matrices, neither of them inexact."""

    multiplies = True

    def evaluate(self, *operands: Numbers) -> Numbers:
        def product(a: Array, b: Array) -> Array:
            if a.shape[2] == 1:
                flat = b.reshape(len(b), b.shape[1] * b.shape[2])
                return np.asarray(a[..., 0] @ flat).reshape(len(a), *b.shape[1:])
            if b.shape[2] == 1:
                return np.asarray(b[..., 0].T @ a)
            return np.asarray(a.transpose(2, 0, 1) @ b.transpose(2, 0, 1)).transpose(1, 2, 0)

        return operands[0].multiplied(operands[1], product, self.operands[0].shape[1])

    def bound(self, *operands: Numbers) -> Numbers:
        if all((operand.data >= 0).all() for operand in operands):
            return self.evaluate(*operands)
        # Midpoint and radius, doubled to stay whole: tight whenever one side is constant.
        (a_mid, a_radius), (b_mid, b_radius) = ((lo + hi, hi - lo) for lo, hi in map(ends, operands))
        centre = self.evaluate(a_mid, b_mid)
        radius = self.evaluate(a_mid.moved(np.abs) + a_radius, b_radius) + self.evaluate(a_radius, b_mid.moved(np.abs))
        lo, hi = centre - radius, centre + radius
        return Numbers(np.concatenate([-(-lo.data // 4), hi.data // 4], -1), centre.den)

    def reads(self, elements: Array) -> list[Array]:
        inner, width = np.arange(self.operands[0].shape[1]), self.shape[1]
        rows, columns = map(np.unique, np.divmod(elements, max(width, 1)))
        return [(rows[:, None] * len(inner) + inner).ravel(), (inner[:, None] * width + columns).ravel()]


class AlongLastAxis(Op):
    """Each element of the result depends on one whole row of the operand."""

    def reads(self, elements: Array) -> list[Array]:
        source = self.operands[0]
        width = source.shape[-1]
        rows = np.unique(elements // width if self.shape == source.shape else elements)
        return [(rows[:, None] * width + np.arange(width)).ravel()]


class Sum(AlongLastAxis):
    """The sum along the last axis."""

    def evaluate(self, *operands: Numbers) -> Numbers:
        (x,) = operands
        if self.is_inexact and x.shape[-2]:  # strictly left to right, so that rounding is the same in any batch
            return Numbers(np.cumsum(x.floats(), -2)[..., -1, :])
        return x.summed(lambda data: data.sum(-2), x.shape[-2])


@dataclass(eq=False, repr=False)
class Extreme(AlongLastAxis):
    """The maximum or the minimum; on 0/1 values, `any` or `all`."""

    largest: bool
    compares = True

    def evaluate(self, *operands: Numbers) -> Numbers:
        return operands[0].moved(lambda data: data.max(-2) if self.largest else data.min(-2))

    def bound(self, *operands: Numbers) -> Numbers:
        limits = self.evaluate(*operands)
        return limits.moved(lambda data: np.maximum(data, 0)) if self._is_absolute_value() else limits

    def _is_absolute_value(self) -> bool:
        pairs = self.operands[0]
        if not (self.largest and isinstance(pairs, Gather) and len(pairs.operands) == pairs.shape[-1] == 2):
            return False
        x, negated = pairs.operands
        if not (isinstance(negated, Multiply) and negated.operands[0] is x and negated.shape == x.shape):
            return False
        factor = negated.operands[1]
        is_minus_one = isinstance(factor, Const) and not factor.shape and factor.data.data == -factor.data.den
        return bool(is_minus_one and (pairs.index[..., 0] + x.size == pairs.index[..., 1]).all())


class ArgMax(AlongLastAxis):
    """The lowest index of the maximum."""

    compares = rounds = True

    def evaluate(self, *operands: Numbers) -> Numbers:
        return Numbers(operands[0].data.argmax(-2))

    def bound(self, *operands: Numbers) -> Numbers:
        return _within(self.shape, 0, self.operands[0].shape[-1] - 1)


@dataclass(eq=False, repr=False)
class Compare(Op):
    """1 where the operand stands in the relation to zero, else 0."""

    relation: str
    compares = rounds = True

    def evaluate(self, *operands: Numbers) -> Numbers:
        return Numbers(RELATIONS[self.relation](operands[0].data, 0).astype(np.int64), 1, 1)

    def bound(self, *operands: Numbers) -> Numbers:
        return _within(self.shape, 0, 1)


@dataclass(eq=False, repr=False)
class Rank(Op):
    """How many of the cuts the operand reaches. The cuts rise along their last axis, and broadcast before it."""

    cuts: Numbers
    compares = rounds = True

    def evaluate(self, *operands: Numbers) -> Numbers:
        (x, cuts), _ = aligned(operands[0], self.cuts)
        if cuts.ndim == 1 and len(cuts) > _FEW_CUTS:
            return Numbers(np.searchsorted(cuts, x, side="right"), 1, len(cuts))
        return Numbers(_count(x[..., None, :] >= cuts[..., None]), 1, cuts.shape[-1])


class Floor(Op):
    """The operand, rounded down to a whole number."""

    compares = rounds = True

    def evaluate(self, *operands: Numbers) -> Numbers:
        return operands[0].floor()


class Remainder(Op):
    """By a positive constant. It equals `x - m * floor(x / m)`, but knows its range."""

    compares = True

    def evaluate(self, *operands: Numbers) -> Numbers:
        (x, modulus), den = aligned(*operands)
        return Numbers(x % modulus, den)

    def bound(self, *operands: Numbers) -> Numbers:
        (x, modulus), den = aligned(*operands)
        top = np.broadcast_to(modulus if x.dtype.kind == "f" else modulus - 1, (*self.shape, 1))
        return Numbers(np.concatenate([0 * top, top], -1), den)


class OneHot(Op):
    """Adds a last axis, with a 1 at the operand's value."""

    compares = rounds = True

    def evaluate(self, *operands: Numbers) -> Numbers:
        return Numbers((operands[0].floor().data[..., None, :] == np.arange(self.shape[-1])[:, None]) + 0, 1, 1)

    def bound(self, *operands: Numbers) -> Numbers:
        return _within(self.shape, 0, 1)

    def reads(self, elements: Array) -> list[Array]:
        return [np.unique(elements // self.shape[-1])]


@dataclass(eq=False, repr=False)
class Lookup(Op):
    """`table.flat[base + sum(stride * index)]`. The operands are the table, then each unknown index.

    `picks[j]` says which element of index j each element of the result uses.
    """

    base: Array
    picks: tuple[Array, ...]
    strides: tuple[int, ...]
    lengths: tuple[int, ...]

    def exact_operands(self) -> tuple[Op, ...]:
        return self.operands[1:]

    def candidates(self, base: Array) -> Array:
        """For each base, the table's elements within reach, with one more axis per index."""
        for stride, length in zip(self.strides, self.lengths, strict=True):
            base = base[..., None] + stride * np.arange(length)
        return base

    def evaluate(self, *operands: Numbers) -> Numbers:
        table, *indexes = operands
        where = self.base[..., None]
        for index, pick, stride, length in zip(indexes, self.picks, self.strides, self.lengths, strict=True):
            # The clip matters only on the unreachable rows that a table may list.
            steps = stride * _flat(index, index.shape[-1]).floor().data.clip(0, length - 1)
            where = where + (steps[0] if len(steps) == 1 else steps[pick])
        batch = table.shape[-1]
        return table.moved(lambda data: data.take(where if batch == 1 else where * batch + np.arange(batch)))

    def bound(self, *operands: Numbers) -> Numbers:
        bases, which = np.unique(self.base, return_inverse=True)
        table = _flat(operands[0], operands[0].shape[-1])
        reach = self.candidates(bases).reshape(len(bases), int(np.prod(self.lengths)))
        return _hull(table[reach], 1)[which.reshape(self.shape)]

    def reads(self, elements: Array) -> list[Array]:
        table = np.unique(self.candidates(self.base.ravel()[elements]))
        return [table, *(np.unique(pick.ravel()[elements]) for pick in self.picks)]


class Unrounded(Op):
    """Gives a float64."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.is_curved, self.is_inexact = True, not self.is_constant

    def exact_operands(self) -> tuple[Op, ...]:
        return () if self.is_constant else self.operands


@dataclass(eq=False, repr=False)
class Function(Unrounded):
    """The curve of this name, applied to each element."""

    name: str

    def evaluate(self, *operands: Numbers) -> Numbers:
        x = operands[0].floats()
        # An argument of `sqrt` whose true value is 0 may have been rounded to just below.
        return Numbers(CURVES[self.name].apply(np.maximum(x, 0) if self.name == "sqrt" else x))

    def bound(self, *operands: Numbers) -> Numbers:
        return self.evaluate(self.within_domain(operands[0]))

    def within_domain(self, limits: Numbers) -> Numbers:
        """The operand's bounds, without the part that was shown to be out of reach when the op was built."""
        if self.name not in ("log", "sqrt", "hyperbola"):
            return limits
        least = 0 if self.name == "sqrt" else 1 if limits.is_exact else np.finfo(np.float64).tiny
        return Numbers(np.maximum(limits.data, least), limits.den)


@dataclass(eq=False, repr=False)
class Softmax(Unrounded, AlongLastAxis):
    """The softmax along the last axis, or its logarithm."""

    log: bool

    def evaluate(self, *operands: Numbers) -> Numbers:
        (x,) = operands
        shifted = (x - x.moved(lambda data: data.max(-2, keepdims=True))).floats()
        total = np.cumsum(np.exp(shifted), -2)[..., -1:, :]
        return Numbers(shifted - np.log(total) if self.log else np.exp(shifted) / total)

    def bound(self, *operands: Numbers) -> Numbers:
        lo, hi = (end.floats() for end in ends(operands[0]))
        least = lo - hi.max(-2, keepdims=True) - np.log(self.shape[-1]) - 1e-9
        logs = np.concatenate([least, 0 * least], -1)
        return Numbers(logs if self.log else np.exp(logs))


@dataclass(eq=False, repr=False)
class Table(Op):
    """A function given row by row. The first operand holds the results; each row of `keys` spells the others."""

    keys: Numbers

    def exact_operands(self) -> tuple[Op, ...]:
        return self.operands[1:]

    def evaluate(self, *operands: Numbers) -> Numbers:
        results, *arguments = operands
        batch = _batch_of(operands)
        (asked, keys), _ = aligned(Numbers.concatenate([_flat(each, batch) for each in arguments]), self.keys)
        row_of = {tuple(key): row for row, key in enumerate(keys.tolist())}
        rows = [row_of.get(tuple(key), 0) for key in asked.T.tolist()]  # a missing key cannot be reached
        return results.moved(lambda data: np.moveaxis(data[rows, ..., 0], 0, -1))

    def bound(self, *operands: Numbers) -> Numbers:
        return _hull(operands[0], 0)

    def reads(self, elements: Array) -> list[Array]:
        return [np.arange(operand.size) for operand in self.operands]
