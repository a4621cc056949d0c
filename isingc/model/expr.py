"""`Expr`: an array of values that may depend on unknowns, with NumPy's operators."""

import math
import operator
import sys
from collections.abc import Callable, Iterator, ValuesView
from itertools import repeat
from typing import Any

import numpy as np

from isingc.errors import ModelError
from isingc.ir.keys import is_labelled, split_keys
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.ir.op import Op, Shape, check_shape, constant
from isingc.model import arithmetic, arranging, batching, division, foreign, indexing, ordering, scalars
from isingc.model.checks import check_boolean
from isingc.model.context import here, located

Axis = int | tuple[int, ...] | None

_FEW = 8  # scalars that are not worth batching
_new = object.__new__


def as_op(value: Any) -> Op:
    """The op for an expression, a number, an array, or nested lists of these."""
    if isinstance(value, Expr):
        return value.op
    if type(value) is int:
        return arithmetic.const(value)
    if isinstance(value, range):
        check_shape((max(0, -((value.start - value.stop) // value.step)),))
        is_small = max(abs(value.start), abs(value.stop), abs(value.step)) < FLOAT64_EXACT
        value = value.start + value.step * np.arange(len(value)) if is_small else list(value)
    elif isinstance(value, Iterator | ValuesView):
        value = list(value)
    elif isinstance(value, np.ndarray):
        value = value.tolist() if value.dtype == object else np.asarray(value)
    elif is_labelled(value):
        return as_op(split_keys(value)[1])
    elif foreign.is_sparse(value):
        return foreign.densified(value)
    if not isinstance(value, list | tuple):
        return arithmetic.const(value)
    leaves, shape = list(value), [len(value)]
    while leaves and all(type(row) in (list, tuple) and len(row) == len(leaves[0]) for row in leaves):
        shape.append(len(leaves[0]))
        check_shape(tuple(shape))
        leaves = [leaf for row in leaves for leaf in row]
    kinds = set(map(type, leaves))
    if kinds <= {float} or (kinds == {int, float} and max(map(abs, leaves)) < FLOAT64_EXACT):
        return arithmetic.const(np.array(leaves, float).reshape(shape))
    if not any(hasattr(kind, "__len__") and not issubclass(kind, str | bytes) for kind in kinds):
        small = kinds <= {int, bool} and max(map(abs, leaves)) < 2**62
        return arithmetic.const(np.array(leaves, np.int64 if small else object).reshape(shape))
    pending: list[Any] = [(type(leaf) is Expr and leaf._pending) or _pending(leaf) for leaf in leaves]
    if len(leaves) > _FEW and all(pending):
        return arithmetic.reshaped(batching.stacked(pending), tuple(shape))
    rows = arranging.stacked([as_op(leaf) for leaf in leaves])
    return arithmetic.reshaped(rows, (*shape, *rows.shape[1:]))


def whole_number(value: Any, role: str) -> int:
    """A value that must be one constant whole number. `role` names it in an error."""
    if type(value) is int:
        return value
    number = arranging.integers(as_op(value), role)
    if number.shape:
        raise ModelError(f"{role} must be one number, not an array of shape {list(number.shape)}")
    return int(number)


def as_shape(value: Any) -> Shape:
    """A length, or a list of lengths, as a tuple."""
    value = (value,) if type(value) is int else value
    is_plain = type(value) is tuple and set(map(type, value)) <= {int}
    lengths: Shape = value if is_plain else tuple(arranging.integers(as_op(value), "a shape").ravel().tolist())
    check_shape(tuple(map(abs, lengths)))
    return lengths


def as_axis(value: Any) -> Axis:
    """An axis, a list of axes, or None, as NumPy takes it."""
    if value is None or type(value) is int:
        return value
    return tuple(arranging.integers(as_op(value), "an axis").ravel().tolist())


def as_key(key: Any) -> arranging.Key:
    """An index as a tuple, with an op for each array or expression in it."""

    def convert(item: Any) -> Any:
        if isinstance(item, slice):
            parts = item.start, item.stop, item.step
            return slice(*(None if part is None else whole_number(part, "a slice's bound") for part in parts))
        if item is None or item is Ellipsis or (type(item) is int and abs(item) < FLOAT64_EXACT):
            return item
        if isinstance(item, np.ndarray) and item.dtype == bool:
            return item
        is_mask = isinstance(item, list) and item and all(isinstance(flag, bool | np.bool_) for flag in item)
        return np.array(item) if is_mask else as_op(item)

    return tuple(map(convert, key if isinstance(key, tuple) else (key,)))


def _pending(value: Any) -> scalars.Pending | None:
    """The value as scalar arithmetic, if it can be that."""
    if type(value) is not Expr:
        return scalars.literal(value)
    if value._pending is None and not (value.op.shape or value.op.is_curved or division.is_quotient(value.op)):
        value._pending = scalars.element(value.op)
    return value._pending


def _later(pending: scalars.Pending) -> "Expr":
    result = _new(Expr)
    result._op, result._pending = None, pending
    return result


def element_of(op: Op, flat: int) -> "Expr":
    """One flat element of an op that is not curved."""
    result = _new(Expr)
    result._op, result._pending = None, (1, (), ((op, flat),), None)
    return result


def _binary(build: Callable[[Op, Op], Op]) -> Callable[[Any, Any], "Expr"]:
    @located
    def method(a: Any, b: Any) -> "Expr":
        if type(a) in _KEYLESS and type(b) in _KEYLESS:
            return Expr(build(as_op(a), as_op(b)))
        from isingc.model.keyed import operate  # which builds on this module

        return operate(build, a, b)

    return method


def _reflected(method: Callable[[Any, Any], "Expr"]) -> Callable[[Any, Any], "Expr"]:
    return lambda a, b: method(b, a)


def _comparison(relation: str) -> Callable[[Any, Any], "Expr"]:
    def build(a: Op, b: Op) -> Op:
        return division.compare(a, relation, b)

    return _test(build, _binary(build), takes_any=True)


def _logical(name: str, build: Callable[[Op, Op], Op]) -> Callable[[Any, Any], "Expr"]:
    checked = _binary(lambda a, b: build(check_boolean(a, f"`{name}`"), check_boolean(b, f"`{name}`")))
    return _test(build, checked, takes_any=False)


def _test(
    build: Callable[[Op, Op], Op], on_arrays: Callable[[Any, Any], "Expr"], takes_any: bool
) -> Callable[[Any, Any], "Expr"]:
    """An operator that gives 0 or 1. On scalars it can wait, provided that it will not fail."""

    def method(a: Any, b: Any) -> "Expr":
        left = (type(a) is Expr and a._pending) or _pending(a)
        right = scalars.literal(b) if type(b) is int else _pending(b)
        if left is None or right is None or not (takes_any or (scalars.is_boolean(left) and scalars.is_boolean(right))):
            return on_arrays(a, b)
        result = _new(Expr)
        result._op, result._pending = None, scalars.Call(build, left, right, True, here(2))
        return result

    return method


def _square(x: Op) -> Op:
    return arithmetic.multiply(x, x)


def _negation(x: Op) -> Op:
    return ordering.compare_with_zero(x, "==")


def _additive(sign: int, on_arrays: Callable[[Any, Any], "Expr"]) -> Callable[[Any, Any], "Expr"]:
    def method(a: Any, b: Any) -> "Expr":
        # This runs once for each term of a loop, so the usual case makes no other call.
        left = (type(a) is Expr and a._pending) or _pending(a)
        right = (type(b) is Expr and b._pending) or _pending(b)
        if type(left) is tuple and type(right) is tuple:
            pending: scalars.Pending = [left, right, 1, sign, False]
        elif left is None or right is None:
            return on_arrays(a, b)
        else:
            pending = scalars.combination(left, right, 1, sign)
        result = _new(Expr)
        result._op, result._pending = None, pending
        return result

    return method


def _times(a: Any, b: Any, on_arrays: Callable[[Any, Any], "Expr"] = _binary(arithmetic.multiply)) -> "Expr":  # noqa: B008
    left = (type(a) is Expr and a._pending) or _pending(a)
    right = (type(b) is Expr and b._pending) or _pending(b)
    if left is None or right is None:
        return on_arrays(a, b)
    # As one op on one operand, a square knows that it is never negative.
    return _later(scalars.Call(_square, left, None, False, here()) if a is b else scalars.product(left, right))


def _power(a: Any, b: Any, in_general: Callable[[Any, Any], "Expr"] = _binary(arithmetic.power)) -> "Expr":  # noqa: B008
    return _times(a, a) if type(b) is int and b == 2 else in_general(a, b)


class Expr:
    """An array of values that may depend on unknowns, with NumPy's operators, indexing and reductions.

    An expression never changes: every operation gives a new one. Comparisons give 0 or 1, and `&`, `|`, `^` and `~`
    are logic on such values. The other operand may be a number, a list, an array, a dict, a pandas Series or
    DataFrame, or a SciPy sparse matrix.
    """

    __slots__ = ("_op", "_pending")
    __array_ufunc__ = None  # NumPy then hands `array + expr` over to us
    __pandas_priority__ = 5_000  # and so does pandas, whose own objects go up to 4,000

    def __init__(self, op: Op) -> None:
        self._op: Op | None = op
        self._pending: scalars.Pending | None = None

    @property
    def op(self) -> Op:
        """The IR node that computes it."""
        if self._op is None:
            assert self._pending is not None
            self._op = batching.realised(self._pending)
        return self._op

    @property
    def is_deferred(self) -> bool:
        """It is scalar arithmetic that has no op yet."""
        return self._op is None

    @property
    def is_deferred_boolean(self) -> bool:
        """It is deferred, and plainly 0 or 1."""
        pending = self._pending
        if type(pending) is scalars.Call:
            return pending.is_boolean and self._op is None
        return self._op is None and pending is not None and scalars.is_boolean(pending)

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return () if self._op is None else self._op.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        """Whether it depends on no unknown."""
        return self.op.is_constant

    @property
    @located
    def value(self) -> Any:
        """Of a constant: a NumPy array, or a number for a scalar. Integers if all are whole, else floats."""
        arithmetic.need_constant(self.op, "this value")
        value = constant(self.op)[..., 0].plain()
        return value.copy() if value.shape else value.item()

    __add__ = _additive(1, _binary(arithmetic.add))
    __sub__ = _additive(-1, _binary(arithmetic.subtract))
    __mul__ = _times
    __truediv__ = _binary(division.divide)
    __floordiv__ = _binary(division.floor_divide)
    __mod__ = _binary(division.remainder)
    __pow__ = _power
    __matmul__ = _binary(arithmetic.matmul)
    __and__ = _logical("and", lambda a, b: ordering.extreme(arranging.paired(a, b), largest=False))
    __or__ = _logical("or", lambda a, b: ordering.extreme(arranging.paired(a, b), largest=True))
    __xor__ = _logical("xor", lambda a, b: ordering.compare(a, "!=", b))

    __radd__, __rsub__, __rmul__ = _reflected(__add__), _reflected(__sub__), _reflected(__mul__)
    __rtruediv__, __rfloordiv__, __rmod__ = _reflected(__truediv__), _reflected(__floordiv__), _reflected(__mod__)
    __rpow__, __rmatmul__ = _reflected(__pow__), _reflected(__matmul__)
    __rand__, __ror__, __rxor__ = _reflected(__and__), _reflected(__or__), _reflected(__xor__)

    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    __eq__, __ne__ = _comparison("=="), _comparison("!=")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]

    def __neg__(self) -> "Expr":
        return _times(self, -1)

    def __pos__(self) -> "Expr":
        return self

    @located
    def __invert__(self) -> "Expr":
        if self._pending is not None and scalars.is_boolean(self._pending):
            return _later(scalars.Call(_negation, self._pending, None, True, here()))
        return self._alike(_negation(check_boolean(self.op, "`not`")))

    @located
    def __abs__(self) -> "Expr":
        return self._alike(ordering.extreme(arranging.paired(self.op, arithmetic.negate(self.op)), largest=True))

    @located
    def __bool__(self) -> bool:
        if not self.is_constant:
            raise ModelError(
                "this value depends on a variable, so Python cannot branch on it",
                hint="use `where(condition, a, b)`, and `&`, `|`, `~` for logic; a chain is `(a <= x) & (x <= b)`",
            )
        if self.shape:
            raise ModelError("an array is neither true nor false", hint="use `any` or `all`")
        return bool(self.value)

    @located
    def __index__(self) -> int:
        return whole_number(self, "this value")

    @located
    def __len__(self) -> int:
        if not self.shape:
            raise ModelError("a scalar has no length")
        return self.shape[0]

    @located
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        caller = sys._getframe(2).f_globals.get("__name__", "")
        if caller in ("pandas.core.frame", "pandas.core.series") and sys._getframe(2).f_code.co_name == "dot":
            raise ModelError("pandas was imported after this variable was made", hint="write `ic.const(data) @ x`")
        # SciPy leaves an operator to the other side only if NumPy makes a single object of that.
        is_single = not self.shape or caller.startswith("scipy.sparse")
        elements = np.empty(() if is_single else self.shape, object)
        plain = self if is_single else Expr(self.op)
        for key in np.ndindex(elements.shape):
            elements[key] = plain[key] if key else plain
        return elements

    @located
    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        from isingc.model.numpy_functions import call_numpy  # which builds on this module

        return call_numpy(function, arguments, keywords)

    def __iter__(self) -> Iterator["Expr"]:
        if self.ndim == 1 and not self.op.is_curved:
            return map(element_of, repeat(self.op), range(len(self)))
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Any) -> "Expr":
        op = self._op or self.op
        if type(key) is int and len(op.shape) == 1 and 0 <= key < op.shape[0] and not op.is_curved:
            return element_of(op, key)
        key = key if type(key) is tuple else (key,)
        if len(key) == len(op.shape) and not op.is_curved:
            flat = 0
            for item, length in zip(key, op.shape, strict=True):
                if not (type(item) is int or isinstance(item, np.integer)) or not -length <= item < length:
                    break
                flat = flat * length + operator.index(item) % length
            else:
                return element_of(op, flat)
        return self._indexed(key)

    @located
    def _indexed(self, key: Any) -> "Expr":
        return Expr(indexing.index(self.op, as_key(key)))

    @located
    def updated(self, key: Any, value: Any) -> "Expr":
        """A copy with `value` at the constant index `key`."""
        return Expr(arranging.assigned(self.op, as_key(key), as_op(value)))

    @located
    def __setitem__(self, key: Any, value: Any) -> None:
        raise ModelError("an expression never changes", hint="write `a = a.updated(index, value)`")

    @property
    def T(self) -> "Expr":
        """The axes in reverse order."""
        return self.transpose()

    @located
    def transpose(self, *axes: Any) -> "Expr":
        """The axes in the given order, or in reverse."""
        order = as_shape(axes[0] if len(axes) == 1 else axes) if axes else None
        return Expr(arranging.rearranged([self.op], lambda places: places.transpose(order)))

    @located
    def reshape(self, *shape: Any) -> "Expr":
        """The same elements in another shape, without keys."""
        lengths = as_shape(shape[0] if len(shape) == 1 else shape)
        return Expr(arranging.rearranged([self.op], lambda places: places.reshape(lengths)))

    def flatten(self) -> "Expr":
        """The elements along one axis, without keys."""
        return self.reshape(self.size)

    def dot(self, other: Any) -> "Expr":
        """The same as `self @ other`."""
        product: Expr = self @ other
        return product

    def _along(self, axis: Any) -> Op:
        return arranging.axis_last(self.op, as_axis(axis))

    def _reduced(self, op: Op, axis: Any) -> "Expr":
        """The result of a reduction along these axes."""
        return Expr(op)

    @located
    def cumsum(self, axis: Any = None) -> "Expr":
        """The running sums along an axis, or of all elements in a row."""
        if axis is None:
            return self.cumsum(0) if self.ndim == 1 else self.flatten().cumsum(0)
        return self._alike(arranging.running_sums(self.op, whole_number(axis, "an axis")))

    def _alike(self, op: Op) -> "Expr":
        """A result that has an element for each of these."""
        return Expr(op)

    @located
    def sum(self, axis: Any = None) -> "Expr":
        """The sum along an axis or a tuple of axes, or of all elements."""
        return self._reduced(arithmetic.total(self._along(axis)), axis)

    @located
    def mean(self, axis: Any = None) -> "Expr":
        """The mean along an axis, or of all elements."""
        rows = self._along(axis)
        if not rows.shape[-1]:
            raise ModelError("an empty array has no mean")
        return self._reduced(arithmetic.total(rows), axis) / rows.shape[-1]

    @located
    def max(self, axis: Any = None) -> "Expr":
        """The largest element along an axis, or of all."""
        return self._reduced(ordering.extreme(self._along(axis), largest=True), axis)

    @located
    def min(self, axis: Any = None) -> "Expr":
        """The smallest element along an axis, or of all."""
        return self._reduced(ordering.extreme(self._along(axis), largest=False), axis)

    @located
    def argmax(self, axis: Any = None) -> "Expr":
        """The position of the largest element; the lowest on a tie."""
        return self._reduced(ordering.arg_extreme(self._along(axis), largest=True), axis)

    @located
    def argmin(self, axis: Any = None) -> "Expr":
        """The position of the smallest element; the lowest on a tie."""
        return self._reduced(ordering.arg_extreme(self._along(axis), largest=False), axis)

    @located
    def any(self, axis: Any = None) -> "Expr":
        """1 if some element is 1. Each must be 0 or 1."""
        return self._quantified("any", axis)

    @located
    def all(self, axis: Any = None) -> "Expr":
        """1 if every element is 1. Each must be 0 or 1."""
        return self._quantified("all", axis)

    def _quantified(self, name: str, axis: Any) -> "Expr":
        check_boolean(self.op, f"`{name}`")
        rows = self._along(axis)
        if not rows.shape[-1]:
            return self._reduced(arithmetic.const(np.full(rows.shape[:-1], name == "all")), axis)
        return self._reduced(ordering.extreme(rows, largest=name == "any"), axis)

    def __repr__(self) -> str:
        return f"Expr({self.value!r})" if self.is_constant and not self.op.is_partial else f"Expr(shape={self.shape})"


_KEYLESS = frozenset({Expr, int, float, np.ndarray})
