"""What every op is, and the walks over a graph of them."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from isingc.errors import IsingcError, LimitError, Location, ModelError
from isingc.ir.notes import Agreement
from isingc.ir.numbers import Array, Numbers, check_digits
from isingc.limits import MAX_ARRAY_AXES, MAX_ARRAY_ELEMENTS

Shape = tuple[int, ...]


class Guard(NamedTuple):
    """Where an op's value is a stand-in for one that is undefined, and what to say if that can reach an answer."""

    outside: "Op"  # 1 at those elements
    value: "Op"  # the index, argument or divisor at fault
    problem: str
    hint: str | None


@dataclass(eq=False, repr=False)
class Op:
    """One array operation. Ops never change once built; subclasses add their own fields.

    Values carry one more axis at the end, the batch, whose length is 1 where a value is the same throughout.
    Bounds are a batch too: its first entry is the least value and its last the greatest, and every value is a whole
    multiple of one over its denominator.
    """

    operands: tuple["Op", ...]
    shape: Shape
    loc: Location | None

    is_constant: bool = field(init=False)
    is_curved: bool = field(init=False)  # an unrounded function lies beneath, with no rounding since
    is_inexact: bool = field(init=False)  # and it is a function of unknowns, so values are float64
    is_partial: bool = field(init=False)  # it has a guard, or one lies beneath
    guard: Guard | None = field(init=False, default=None)  # only the front end reads it
    cache: dict[str, Numbers] = field(init=False)
    note: Agreement | None = field(init=False, default=None)  # for the report; an importer sets it on the ops it makes

    compares: ClassVar[bool] = False  # its operands must be exact
    rounds: ClassVar[bool] = False  # its result is exact, whatever its operands
    multiplies: ClassVar[bool] = False  # its result has the digits of both operands

    def __post_init__(self) -> None:
        if self.shape:  # an imported model has thousands of scalars
            check_shape(self.shape)
        is_constant, is_curved, is_inexact, is_partial = True, False, False, False
        for operand in self.operands:
            is_constant &= operand.is_constant
            is_curved |= operand.is_curved
            is_inexact |= operand.is_inexact
            is_partial |= operand.is_partial
        self.is_constant, self.is_partial = is_constant, is_partial
        self.is_curved, self.is_inexact = is_curved and not self.rounds, is_inexact and not self.rounds
        self.cache = {}

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    def evaluate(self, *operands: Numbers) -> Numbers:
        """The op's values, from those of its operands."""
        raise NotImplementedError

    def bound(self, *operands: Numbers) -> Numbers:
        """Right as it stands for an op that never falls when an operand rises."""
        return self.evaluate(*operands)

    def reads(self, elements: Array) -> list[Array]:
        """For each operand, the flat elements that the given flat elements of the result depend on."""
        return [np.unique(_broadcast_from(operand.shape, self.shape, elements)) for operand in self.operands]

    def exact_operands(self) -> tuple["Op", ...]:
        """The operands whose values must be exact, because the op decides by them."""
        return self.operands if self.compares else ()


def check_shape(shape: Shape) -> None:
    """Refuses a shape that is past the limits."""
    if len(shape) > MAX_ARRAY_AXES:
        raise LimitError(f"an array may have at most {MAX_ARRAY_AXES} axes, and this one has {len(shape)}")
    if math.prod(filter(None, shape)) > MAX_ARRAY_ELEMENTS:
        raise LimitError(f"an array may have at most {MAX_ARRAY_ELEMENTS:,} elements; this one has shape {list(shape)}")


def positions(shape: Shape) -> Array:
    """An array of this shape that holds its own flat positions."""
    return np.arange(math.prod(shape)).reshape(shape)


def spread(shape: Shape, onto: Shape) -> Array:
    """For each flat element of an array of shape `onto`, the flat element of `shape` that broadcasts to it."""
    return positions(shape).ravel() if shape == onto else np.broadcast_to(positions(shape), onto).ravel()


def _broadcast_from(shape: Shape, onto: Shape, elements: Array) -> Array:
    """`spread(shape, onto)[elements]`, in time that follows the elements."""
    if shape == onto or not shape:
        return elements if shape else 0 * elements
    return np.asarray(np.ravel_multi_index(np.unravel_index(elements, onto)[-len(shape) :], shape, mode="clip"))


def unknown_operands(op: Op) -> tuple[Op, ...]:
    """The operands that matter at run time: a constant has none."""
    return () if op.is_constant else op.operands


def schedule(roots: Iterable[Op], needs: Callable[[Op], Iterable[Op]] = unknown_operands) -> list[Op]:
    """The roots and all that they need, each after its needs. By default a constant needs nothing."""
    order: list[Op] = []
    seen: set[Op] = set()
    stack: list[tuple[Op | None, Iterator[Op]]] = [(None, iter(roots))]
    while stack:
        for op in stack[-1][1]:
            if op not in seen:
                seen.add(op)
                stack.append((op, iter(needs(op))))
                break
        else:
            finished = stack.pop()[0]
            if finished is not None:
                order.append(finished)
    return order


@contextmanager
def blamed_on(loc: Location | None) -> Iterator[None]:
    """Gives a place to the errors that have none."""
    try:
        yield
    except IsingcError as error:
        error.loc = error.loc or loc
        raise


def evaluated(op: Op, operands: Iterable[Numbers]) -> Numbers:
    """`op.evaluate`, with an overflow or any other error laid at the op's line."""
    try:
        with np.errstate(all="ignore"):
            value = op.evaluate(*operands)
    except IsingcError as error:
        error.loc = error.loc or op.loc
        raise
    check_finite(op, value)
    return value


def check_finite(op: Op, value: Numbers) -> None:
    """Refuses NaN and infinity."""
    if not value.is_exact and not np.isfinite(value.data).all():
        raise ModelError("this value is undefined, or too large for float64", op.loc)


def cached(op: Op, key: str, needs: Callable[[Op], Iterable[Op]], compute: Callable[[Op], Numbers]) -> Numbers:
    """`op.cache[key]`, computed if need be, after the same for all that it needs."""
    if key not in op.cache:
        for each in schedule([op], lambda node: [need for need in needs(node) if key not in need.cache]):
            with blamed_on(each.loc):
                each.cache[key] = compute(each)
    return op.cache[key]


def constant(op: Op) -> Numbers:
    """The exact value of a constant op, as a batch of one. An irrational one is a long decimal."""
    if "exact" in op.cache:
        return op.cache["exact"]

    def needs(each: Op) -> tuple[Op, ...]:
        return () if _by_true_value(each) else each.operands

    def compute(each: Op) -> Numbers:
        if method := _by_true_value(each):
            return method(each)
        return _folded(each, [operand.cache["exact"] for operand in each.operands]).reduced()

    return cached(op, "exact", needs, compute)


def _folded(op: Op, operands: list[Numbers]) -> Numbers:
    """`evaluated`, for a constant: its size is the user's choice, and not that of a batch."""
    if op.size > 1:
        bits = [value.peak.bit_length() for value in operands if value.is_exact]
        check_digits(op.size, sum(bits) if op.multiplies else max(bits, default=0))
    return evaluated(op, operands)


def _by_true_value(op: Op) -> Callable[[Op], Numbers] | None:
    """How to compute a constant op, if not from the exact values of its operands."""
    if not (op.is_curved or (op.rounds and op.operands[0].is_curved)):
        return None
    from isingc.ir import true_values  # which builds on this module, and loads Arb

    if op.rounds:
        return lambda each: true_values.decide(each, {})
    return true_values.approximate if true_values.is_approximated(op) else None


def loose_constant(op: Op) -> Numbers:
    """The value of a constant op that nothing compares or rounds: float64 wherever exactness would be costly."""

    def needs(each: Op) -> tuple[Op, ...]:
        return () if each.exact_operands() else each.operands

    def compute(each: Op) -> Numbers:
        if each.exact_operands():
            return constant(each).loosened()
        operands = [operand.cache["loose"] for operand in each.operands]
        cheaply = getattr(each, "evaluate_loosely", None)
        value: Numbers = cheaply(*operands) if cheaply else _folded(each, operands)
        return value.reduced().loosened() if value.is_exact else value

    return cached(op, "loose", needs, compute)


def bounds(op: Op) -> Numbers:
    """Each element's least and greatest value, along the last axis."""

    def compute(each: Op) -> Numbers:
        if each.is_constant:
            return constant(each)
        with np.errstate(all="ignore"):
            return each.bound(*(operand.cache["bounds"] for operand in each.operands))

    return cached(op, "bounds", unknown_operands, compute)


def flat_bounds(op: Op) -> Numbers:
    """`bounds`, with one row for each element."""
    return bounds(op).reshape(op.size, -1)


def ends(batch: Numbers) -> tuple[Numbers, Numbers]:
    """The least and the greatest values of some bounds."""
    return batch[..., :1], batch[..., -1:]


def between(lo: Numbers, hi: Numbers) -> Numbers:
    """Bounds, from their least and their greatest values."""
    return Numbers.concatenate([lo, hi], axis=-1)
