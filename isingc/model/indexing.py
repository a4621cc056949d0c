"""Indexing, by constants and by unknowns."""

import math
from typing import Any

import numpy as np

from isingc.ir import ops
from isingc.ir.op import Op, check_shape, positions
from isingc.model.arithmetic import const, gather
from isingc.model.arranging import Key, known_key, numpy_errors
from isingc.model.context import here, may_be_guarded
from isingc.model.guards import guard_padded_index

_MOST_LISTED_PER_PICK = 16  # of an array's elements; up to here, listing them all beats adding up offsets by axis


def _picked(x: Op, key: Key) -> Op:
    """`x[key]` for a constant key, in time and memory that follow the result, so that a loop can take each row."""
    with numpy_errors():
        ones = np.broadcast_to(np.uint8(1), x.shape)[key]
        check_shape(np.shape(ones))
        if x.size <= _MOST_LISTED_PER_PICK * np.size(ones):
            return gather((x,), np.array(positions(x.shape)[key], order="C"))
        places = np.zeros(np.shape(ones), np.int64)
        for axis, length in enumerate(x.shape):
            offsets = np.arange(length).reshape(length, *[1] * (len(x.shape) - axis - 1))
            places += np.broadcast_to(offsets, x.shape)[key] * math.prod(x.shape[axis + 1 :])
    return gather((x,), places)


def index(x: Op, key: Key) -> Op:
    """`x[key]`, as in NumPy. The key may hold unknowns."""
    key = known_key(key)
    if may_be_guarded.get():
        key = tuple(_deferred(x, key, place) for place in range(len(key)))
    unknown = [place for place, item in enumerate(key) if isinstance(item, Op)]
    if not unknown:
        return _picked(x, key)
    with numpy_errors():  # NumPy judges the form of the key
        np.broadcast_to(np.uint8(0), x.shape)[tuple(0 if isinstance(item, Op) else item for item in key)]
    axes, indexes = [_axis_of(key, place, len(x.shape)) for place in unknown], []
    for place, axis in zip(unknown, axes, strict=True):
        length = x.shape[axis]
        safe, span = guard_padded_index(key[place], length, 2 * length if x.is_constant else 0)
        indexes.append(safe)
        if len(span) > length:
            x = gather((x,), positions(x.shape).take(span, axis, mode="clip"))

    def at_zero(item: Any) -> Any:
        return np.zeros(item.shape, np.int64) if isinstance(item, Op) else item

    zeroed = tuple(map(at_zero, key))
    base = _picked(x, zeroed)
    assert isinstance(base, ops.Gather)
    picks = []
    for place, axis, unknown_index in zip(unknown, axes, indexes, strict=True):
        # On an array that holds its own coordinate along this axis, the same key shows which element went where.
        coordinate = np.arange(unknown_index.size).reshape(-1, *[1] * (len(x.shape) - axis - 1))
        probe = np.broadcast_to(coordinate, (*x.shape[:axis], unknown_index.size, *x.shape[axis + 1 :]))
        picks.append(np.asarray(probe[(*zeroed[:place], positions(unknown_index.shape), *zeroed[place + 1 :])]))
    strides = tuple(math.prod(x.shape[axis + 1 :]) for axis in axes)
    lengths = tuple(x.shape[axis] for axis in axes)
    return ops.Lookup((x, *indexes), base.shape, here(), base.index, tuple(picks), strides, lengths)


def _deferred(x: Op, key: Key, place: int) -> Any:
    """An item of the key. A constant that is out of range becomes an op, so that a guard can excuse it."""
    item, axis = key[place], _axis_of(key, place, len(x.shape))
    is_integer = type(item) is int or (isinstance(item, np.ndarray) and item.dtype != bool)
    if not (is_integer and 0 <= axis < len(x.shape)):
        return item
    from_start = np.where(item < 0, item + x.shape[axis], item)
    return item if ((from_start >= 0) & (from_start < x.shape[axis])).all() else const(from_start)


def _axis_of(key: Key, place: int, ndim: int) -> int:
    def axes_used(items: Key) -> int:
        masks = sum(item.ndim - 1 for item in items if isinstance(item, np.ndarray) and item.dtype == bool)
        return masks + sum(item is not None and item is not Ellipsis for item in items)

    if any(item is Ellipsis for item in key[:place]):
        return ndim - axes_used(key[place:])
    return axes_used(key[:place])
