"""Expressions with keys along their axes. Where two of them meet, elements are matched by key, as in pandas."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from isingc.errors import ModelError
from isingc.ir.keys import Axes, Axis, axis_of, completed, element_keys, is_labelled, is_pandas, reordered, split_keys
from isingc.ir.op import Op, Shape, positions
from isingc.model import arithmetic, arranging, foreign
from isingc.model.context import located
from isingc.model.expr import Expr, as_axis, as_op, as_shape, element_of

# The keys that each axis of a value without keys has been matched with, by position.
_MET: WeakKeyDictionary[Op, dict[int, Axis]] = WeakKeyDictionary()


def has_keys(value: Any) -> bool:
    """Whether it is a keyed expression, a Series, a DataFrame or a mapping, or a list that holds one."""
    kind = type(value)
    if kind is Expr or kind is int or kind is np.ndarray:
        return False
    if kind is list or kind is tuple:
        kinds = set(map(type, value)) - {Expr, int, float, list, tuple, np.ndarray}
        return any(has_keys(next(item for item in value if type(item) is each)) for each in kinds)
    return kind is Keyed or is_labelled(value)


def with_keys(op: Op, axes: Axes) -> Expr:
    """The expression for an op, which is keyed if any of its axes is."""
    return Keyed(op, axes) if any(axes) else Expr(op)


def as_keyed(value: Any) -> tuple[Op, Axes]:
    """The op for any value, and the keys of its axes."""
    if isinstance(value, Keyed):
        return value.op, value.axes
    if not has_keys(value):
        op = as_op(value)
        return op, (None,) * len(op.shape)
    if isinstance(value, list | tuple):
        return joined(value, 0, is_new=True)
    axes, data = split_keys(value)
    op = as_op(data)
    return op, axes + (None,) * (len(op.shape) - len(axes))


def declared_axes(shape: Any, keys: Any) -> tuple[Any, Axes]:
    """A variable's shape, and its axes if it has keys. Each entry of a shape is a length or a collection of keys."""

    def is_length(item: Any) -> bool:
        return isinstance(item, str | bytes | Expr) or not hasattr(item, "__iter__") or getattr(item, "ndim", 1) == 0

    if keys is not None:
        if not (type(shape) is tuple and not shape):
            raise ModelError("give a shape or `keys`, not both", hint="a shape may hold keys, as in `(names, 3)`")
        shape = (keys,)
    elif is_length(shape):
        return shape, ()
    elif not isinstance(shape, tuple | list | np.ndarray) or any(isinstance(item, str) for item in shape):
        shape = (shape,)
    elif all(map(is_length, shape)):
        is_numbers = all(isinstance(item, int | float | np.number | Expr) for item in shape)
        if is_numbers:
            return shape, ()
        shape = (shape,)
    elif isinstance(shape, np.ndarray) or (type(shape) is list and all(type(item) is tuple for item in shape)):
        shape = (shape,)
    try:
        axes = tuple(None if is_length(item) else axis_of(item) for item in shape)
        repeats = [axis for axis in axes if axis and axis.has_repeats]
    except TypeError as error:
        raise ModelError(f"these cannot be keys: {error}", hint="use strings, numbers, or tuples of them") from None
    if repeats:
        key = next(key for place, key in enumerate(repeats[0].keys) if repeats[0].places[key] != place)
        raise ModelError(f"the key {key!r} is given twice")
    return [len(axis.keys) if axis else item for axis, item in zip(axes, shape, strict=True)], axes


def in_order(op: Op, axes: Axes, wanted: Axes) -> Op:
    """An op with these axes, with its elements in the order of the wanted ones."""
    for number, (own, target) in enumerate(zip(axes, wanted, strict=True)):
        if target and not own and op.shape[number] > 1:
            _note_meeting(op, number, target)
    if all(own is None or target is None or own.keys == target.keys for own, target in zip(axes, wanted, strict=True)):
        return op
    return arithmetic.gather((op,), reordered(positions(op.shape), axes, wanted))


def _note_meeting(op: Op, number: int, axis: Axis) -> None:
    """Refuses `price @ x + weight @ x` if the two list the same keys in different orders, and `x` has none."""
    earlier = _MET.setdefault(op, {}).setdefault(number, axis)
    if earlier.keys != axis.keys and set(earlier.keys) == set(axis.keys):
        raise ModelError(
            f"this value has no keys, and is matched by position with both {earlier} and {axis}, which differ in order",
            hint="declare the variable with keys, as in `model.bit('x', data.index)`, or sort the data alike",
        )


def aligned(values: Sequence[Any]) -> tuple[list[Op], Axes]:
    """Ops that broadcast together key by key, and the axes of the result. An unknown's order comes before data's."""
    parts = [as_keyed(value) for value in values]
    ops, common = _in_one_order(parts)
    return ops, _fitting(common, arithmetic.common_shape(*(op.shape for op in ops)))


def sorted_alike(values: Sequence[Any]) -> list[Op]:
    """Ops of any shapes, in which all axes that have the same keys are in the same order."""
    parts = [as_keyed(value) for value in values]

    def order_for(axis: Axis) -> Axis | None:
        sides = [
            (op, other) for op, axes in parts for other in axes if other and other.places.keys() == axis.places.keys()
        ]
        return _common_axis(sides)

    return [in_order(op, axes, tuple(axis and order_for(axis) for axis in axes)) for op, axes in parts]


def _in_one_order(parts: Sequence[tuple[Op, Axes]]) -> tuple[list[Op], Axes]:
    common = [
        _common_axis([(op, axes[-back]) for op, axes in parts if len(axes) >= back])
        for back in range(max(len(axes) for _, axes in parts), 0, -1)
    ]
    return [in_order(op, axes, tuple(common[len(common) - len(axes) :])) for op, axes in parts], tuple(common)


def _common_axis(sides: Sequence[tuple[Op, Axis | None]]) -> Axis | None:
    """The keys by which some axes are matched; None if they meet by position. An unknown's order comes first."""
    keyed = [(op, axis) for op, axis in sorted(sides, key=lambda side: side[0].is_constant) if axis]
    if not keyed or all(axis.keys == keyed[0][1].keys for _, axis in keyed[1:]):
        return keyed[0][1] if keyed else None
    if all(axis.is_picked for _, axis in keyed):  # as in `x[1:] - x[:-1]`, or `x[tails] != x[heads]`
        return None
    unknown = [axis for op, axis in keyed if not op.is_constant]
    if any(axis.is_picked and axis.keys != other.keys for axis in unknown for other in unknown):
        raise ModelError(
            "one side was picked in an order of its own, so it is not clear whether to match by key or by position",
            hint="to match by position, pick both sides, as in `x[heads] - x[tails]`",
        )
    return keyed[0][1]


def joined(values: Sequence[Any], axis: int, is_new: bool) -> tuple[Op, Axes]:
    """The values stacked along a new axis, or laid end to end along one of theirs. The others are matched by key."""
    parts = [as_keyed(value) for value in values]
    ndim = len(parts[0][1]) if parts else 0
    fits = all(len(axes) == ndim for _, axes in parts) and -ndim - is_new <= axis < ndim + is_new
    ops, axes = [op for op, _ in parts], list[Axis | None]()
    if parts and fits:
        place = axis % (ndim + is_new)
        if is_new:
            ops, common = _in_one_order(parts)
            axes = [*common[:place], None, *common[place:]]
        else:
            ops, common = _in_one_order([(op, (*own[:place], None, *own[place + 1 :])) for op, own in parts])
            axes = list(common)
    if is_new:
        return arranging.stacked(ops, axis), tuple(axes)
    return arranging.rearranged(ops, lambda *places: np.concatenate(places, axis)), tuple(axes)


def _fitting(axes: Axes, shape: Shape) -> Axes:
    """Without the keys of an axis that was stretched from one element."""
    return tuple(axis if axis and len(axis.keys) == length else None for axis, length in zip(axes, shape, strict=True))


def elementwise(function: Callable[..., Any], values: Sequence[Any]) -> Expr:
    """A function of expressions that works element by element, applied key by key. None is passed as it is."""
    ops, axes = aligned([value for value in values if value is not None])
    plain = map(Expr, ops)
    result = as_op(function(*(None if value is None else next(plain) for value in values)))
    return with_keys(result, axes if len(result.shape) == len(axes) else ())


def operate(build: Callable[[Op, Op], Op], a: Any, b: Any) -> Expr:
    """A binary operator, on operands of which either may have keys or be sparse."""
    is_old_product = build is arithmetic.multiply and (foreign.is_sparse_matrix(a) or foreign.is_sparse_matrix(b))
    if build is arithmetic.matmul or (is_old_product and a.shape and b.shape):
        return _matmul(a, b)
    if not (has_keys(a) or has_keys(b)):
        return Expr(build(as_op(a), as_op(b)))
    (left, right), axes = aligned([a, b])
    return with_keys(build(left, right), axes)


def _matmul(a: Any, b: Any) -> Expr:
    """`a @ b`, with the inner axes matched by key."""
    if foreign.is_sparse(a) or foreign.is_sparse(b):
        matrix, (op, axes) = (a, as_keyed(b)) if foreign.is_sparse(a) else (b, as_keyed(a))
        product = foreign.multiply_sparse(matrix, op, on_left=matrix is a)
        own = (None,) * (matrix.ndim - 1)
        return with_keys(product, own + axes[1:] if matrix is a else axes[:-1] + own)
    (left, left_axes), (right, right_axes) = as_keyed(a), as_keyed(b)
    if not (left_axes and right_axes and any(left_axes + right_axes)):
        return Expr(arithmetic.matmul(left, right))
    if len(right_axes) > 2:
        raise ModelError("with keys, the right side of `@` may have at most two axes", hint="use `*` and `sum`")
    inner = _common_axis([(left, left_axes[-1]), (right, right_axes[0])])
    left, right = (
        in_order(left, left_axes, (*left_axes[:-1], inner)),
        in_order(right, right_axes, (inner, *right_axes[1:])),
    )
    return with_keys(arithmetic.matmul(left, right), left_axes[:-1] + right_axes[1:])


class Keyed(Expr):
    """An expression that is indexed by keys.

    Attributes:
        axes: The keys of each axis, or None for one that has only positions.
    """

    __slots__ = ("axes",)

    def __init__(self, op: Op, axes: Axes) -> None:
        super().__init__(op)
        self.axes = axes

    @property
    def _plain(self) -> Expr:
        return Expr(self.op)

    def _alike(self, op: Op) -> Expr:
        return Keyed(op, self.axes)

    def __iter__(self) -> Iterator[Expr]:
        rows = iter(self._plain)
        return (Keyed(row.op, self.axes[1:]) for row in rows) if any(self.axes[1:]) else rows

    def keys(self) -> list[Hashable]:
        """The key of each element, as a solution has them."""
        return list(element_keys(completed(self.axes, self.shape)))

    def items(self) -> Iterator[tuple[Hashable, Expr]]:
        """Each key, with its element."""
        return zip(self.keys(), self.flatten(), strict=True)

    def __getitem__(self, key: Any) -> Expr:
        keys, flat = (key,) if len(self.axes) == 1 else key, 0
        if type(keys) is not tuple or len(keys) != len(self.axes) or self.op.is_curved:
            return self._indexed(key)
        for item, axis in zip(keys, self.axes, strict=True):  # one element is what a loop asks for
            if axis is None or axis.has_repeats or (place := axis.find(item)) is None:
                return self._indexed(key)
            flat = flat * len(axis.keys) + place
        return element_of(self.op, flat)

    @located
    def _indexed(self, key: Any) -> Expr:
        places, axes = self._locate(key)
        result = self._plain[places]
        return Keyed(result.op, axes) if any(axes) else result

    @located
    def updated(self, key: Any, value: Any) -> Expr:
        """A copy with `value` at `key`."""
        places, axes = self._locate(key)
        op, own = as_keyed(value)
        op = in_order(op, own, axes[len(axes) - len(own) :]) if len(own) <= len(axes) else op
        return Keyed(self._plain.updated(places, Expr(op)).op, self.axes)

    def _locate(self, key: Any) -> tuple[tuple[Any, ...], Axes]:
        """The key by position, and the axes of what it picks. An unknown index, or several lists, leave no keys."""
        first = self.axes[0]
        is_one_key = type(key) is not tuple or (
            not any(item is None or item is Ellipsis or isinstance(item, slice | Expr) for item in key)
            and first is not None
            and (self.ndim == 1 or first.find(key) is not None)
        )
        items = [key] if is_one_key else list(key)
        used = sum(item is not None and item is not Ellipsis for item in items)
        if used > self.ndim:
            raise ModelError(f"{used} indexes are too many for a value of shape {list(self.shape)}")
        gap = next((place for place, item in enumerate(items) if item is Ellipsis), len(items))
        items[gap : gap + 1] = [slice(None)] * (self.ndim - used)
        left = iter(self.axes)
        found = [(None, None) if item is None else _place_on(next(left), item) for item in items]
        places = tuple(place for place, _ in found)
        if any(isinstance(place, Expr) for place in places):
            return places, ()
        axes = tuple(axis for place, axis in found if place is None or isinstance(place, slice) or np.ndim(place))
        ranks = [np.ndim(place) for place in places if not (place is None or isinstance(place, slice))]
        return places, axes if sum(ranks) == 0 or (sum(ranks) == 1 and 1 in (len(ranks), len(axes))) else ()

    @located
    def transpose(self, *axes: Any) -> Expr:
        """The axes, with their keys, in the given order or in reverse."""
        result = self._plain.transpose(*axes)
        order = as_shape(axes[0] if len(axes) == 1 else axes) if axes else range(self.ndim)[::-1]
        return Keyed(result.op, tuple(self.axes[number] for number in order))

    def _reduced(self, op: Op, axis: Any) -> Expr:
        along = as_axis(axis)
        gone = range(self.ndim) if along is None else [number % self.ndim for number in np.atleast_1d(along)]
        return with_keys(op, tuple(each for number, each in enumerate(self.axes) if number not in gone))

    def __repr__(self) -> str:
        return f"Expr(shape={self.shape}, keys=({', '.join(map(str, self.axes))}))"


def _place_on(axis: Axis | None, item: Any) -> tuple[Any, Axis | None]:
    """One index by position, and the keys of what it picks if that is a list."""
    if is_pandas(item) and _is_mask(item):
        item = reordered(item.to_numpy(), split_keys(item)[0], (axis,))
    if axis is None or isinstance(item, Expr):
        return item, None
    if isinstance(item, slice):
        with suppress(TypeError):
            return item, axis if item == slice(None) else Axis(axis.keys[item], axis.is_undirected, is_picked=True)
        raise ModelError("a slice goes by position, so its ends must be whole numbers", hint="give a list of keys")
    if isinstance(item, str | tuple) or not hasattr(item, "__iter__") or axis.find(item) is not None:
        return _position(axis, item), None
    if isinstance(item, np.ndarray) and item.ndim > 1 and not isinstance(axis.keys[0], tuple):
        return np.array([_position(axis, key) for key in item.flat], np.int64).reshape(item.shape), None
    if not _is_mask(item):
        places = np.array([_position(axis, key) for key in axis_of(item).keys], np.int64)
        if is_pandas(item):  # as `x[frame.source]`, which has an element for each row of the frame
            return places, split_keys(item)[0][0]
    elif len(item) == len(axis.keys):
        places = np.flatnonzero(item)
    else:
        raise ModelError(f"a mask of {len(item)} elements does not fit an axis of {len(axis.keys)}")
    return places, Axis(tuple(axis.keys[place] for place in places.tolist()), axis.is_undirected, not _is_mask(item))


def _is_mask(item: Any) -> bool:
    is_list = isinstance(item, list) and bool(item) and all(isinstance(flag, bool | np.bool_) for flag in item)
    return is_list or getattr(item, "dtype", None) == np.bool_


def _position(axis: Axis, key: Any) -> int:
    place = axis.find(key)
    if place is None and isinstance(key, int | np.integer) and axis.counts_positions:
        return int(key)
    if place is None:
        raise ModelError(f"there is no key {key!r}", hint=f"the keys are {axis}")
    if axis.has_repeats and axis.keys.count(key) > 1:
        raise ModelError(f"the key {key!r} stands for several elements")
    return place
