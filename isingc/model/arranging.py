"""Joining, reordering and selecting. NumPy does the work, on arrays of positions."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from isingc.errors import LimitError, ModelError
from isingc.ir import ops
from isingc.ir.numbers import Array
from isingc.ir.op import Op, Shape, check_shape, constant, positions
from isingc.limits import MAX_ARRAY_ELEMENTS
from isingc.model.arithmetic import add, common_shape, const, gather, need_constant
from isingc.model.context import here

Key = tuple[Any, ...]  # as in NumPy, with ops among the indexes


def rearranged(sources: Sequence[Op], arrange: Callable[..., Any]) -> Op:
    """What a NumPy function that only moves elements makes of the sources."""
    starts = np.cumsum([0, *(source.size for source in sources)])
    check_shape((int(starts[-1]),))
    places = [positions(source.shape) + start for source, start in zip(sources, starts, strict=False)]
    with numpy_errors():
        return gather(tuple(sources), arrange(*places))


@contextmanager
def numpy_errors() -> Iterator[None]:
    """Turns NumPy's complaints about shapes and indexes into ours."""
    try:
        yield
    except (ValueError, IndexError, TypeError, OverflowError) as error:
        raise ModelError(str(error)) from None
    except MemoryError:
        raise LimitError(f"an array may have at most {MAX_ARRAY_ELEMENTS:,} elements") from None


def stacked(parts: Sequence[Op], axis: int = 0) -> Op:
    """Parts of one shape, side by side along a new axis."""
    if len({part.shape for part in parts}) > 1:
        listed = " and ".join(str(list(shape)) for shape in list(dict.fromkeys(part.shape for part in parts))[:4])
        raise ModelError(f"the rows of an array must have one shape, but these have {listed}")
    if parts and not parts[0].shape and axis in (0, -1):
        return gather(tuple(parts), np.arange(len(parts)))
    return rearranged(parts, lambda *places: np.stack(places, axis))


def broadcast(x: Op, shape: Shape) -> Op:
    """`x`, stretched to a shape."""
    return x if x.shape == shape else rearranged([x], lambda places: np.broadcast_to(places, shape))


def paired(*parts: Op) -> Op:
    """The parts, broadcast together, along a new last axis."""
    shape = common_shape(*(part.shape for part in parts))
    check_shape((*shape, len(parts)))
    return rearranged(parts, lambda *places: np.stack(np.broadcast_arrays(*places), -1))


def axis_last(x: Op, axis: int | tuple[int, ...] | None) -> Op:
    """With the given axes (all, for None) merged into the last one."""
    axes = tuple(range(len(x.shape))) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    if x.shape and axes in ((-1,), (len(x.shape) - 1,)):
        return x
    if missing := [each for each in axes if not -len(x.shape) <= each < len(x.shape)]:
        raise ModelError(f"there is no axis {missing[0]} in a value of shape {list(x.shape)}")

    def arrange(places: Array) -> Array:
        moved = np.moveaxis(places, axes, range(-len(axes), 0))
        kept = moved.ndim - len(axes)
        return moved.reshape(*moved.shape[:kept], math.prod(moved.shape[kept:]))

    return rearranged([x], arrange)


def running_sums(x: Op, axis: int) -> Op:
    """By doubling, as Hillis and Steele scan: after the pass for `span`, each element adds up twice that many."""
    length, zero = axis_last(x, axis).shape[-1], const(0)
    for span in (2**power for power in range(max(length - 1, 0).bit_length())):
        places = np.roll(positions(x.shape), span, axis)
        np.moveaxis(places, axis, 0)[:span] = x.size
        x = add(x, gather((x, zero), places))
    return x


def integers(x: Op, role: str) -> Array:
    """The value of a constant that must be whole. `role` names it in an error."""
    need_constant(x, role)
    value = constant(x)[..., 0]
    if value.den != 1:
        raise ModelError(f"{role} must be a whole number", hint="`//` divides and rounds down")
    if value.data.dtype == object:
        raise LimitError(f"{role} is too large")
    return value.data


def known_key(key: Key) -> Key:
    """With constant ops turned into NumPy's own indexes."""
    items = [integers(item, "an index") if isinstance(item, Op) and item.is_constant else item for item in key]
    arrays = [
        item.shape for item in items if isinstance(item, Op) or (isinstance(item, np.ndarray) and item.dtype != bool)
    ]
    common_shape((), *arrays)
    return tuple(items)


def assigned(x: Op, key: Key, value: Op) -> Op:
    """A copy of `x` with `value` at `key`."""
    key = known_key(key)
    if any(isinstance(item, Op) for item in key):
        raise ModelError("the index of an assignment must be a constant", hint="use `where(onehot(k, n), new, old)`")

    def arrange(old: Any, new: Array) -> Array:
        places = np.array(old)
        places[key] = new
        return places

    return rearranged([x, value], arrange)


def chosen(condition: Op, if_one: Op, if_zero: Op) -> Op:
    """`where`, for a condition that is known to be 0 or 1."""
    options = paired(broadcast(if_zero, common_shape(condition.shape, if_zero.shape)), if_one)
    shape = options.shape[:-1]
    base, pick = 2 * positions(shape), np.broadcast_to(positions(condition.shape), shape)
    if condition.is_constant and not condition.is_partial:
        return gather((options,), base + constant(condition).data.ravel()[pick])
    return ops.Lookup((options, condition), shape, here(), np.asarray(base), (pick,), (1,), (2,))
