"""What expressions evaluate to, and the operators on such values.

A value is an `Expr`, a Python number, a string, a function, or a tuple of values. Lists and ranges last only until
they are bound to a name. Plain integers are worked out here, since loops and indexes use millions of them; all else
is left to `model/`.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from isingc.errors import ModelError
from isingc.ir import ops
from isingc.ir.numbers import FLOAT64_EXACT, Array
from isingc.ir.op import loose_constant
from isingc.model.builtins import const
from isingc.model.expr import Expr
from isingc.syntax.numerals import tidy

Value = Any
Key = tuple[Any, ...]

_SMALL = 2**128  # larger results go to the model, which holds them to the limit on a number's size

OPERATORS: dict[str, Any] = {
    "+": Expr.__add__,
    "-": Expr.__sub__,
    "*": Expr.__mul__,
    "/": Expr.__truediv__,
    "//": Expr.__floordiv__,
    "%": Expr.__mod__,
    "**": Expr.__pow__,
    "@": Expr.__matmul__,
    "==": Expr.__eq__,
    "!=": Expr.__ne__,
    "<": Expr.__lt__,
    "<=": Expr.__le__,
    ">": Expr.__gt__,
    ">=": Expr.__ge__,
    "and": Expr.__and__,
    "or": Expr.__or__,
}

_RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_ON_INTEGERS: dict[str, Callable[[int, int], int | None]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a // b if b and not a % b else None,
    "//": lambda a, b: a // b if b else None,
    "%": lambda a, b: a % b if b else None,
    "**": lambda a, b: a**b if 0 <= b <= 128 and abs(a) < _SMALL else None,
    "and": lambda a, b: a & b if {a, b} <= {0, 1} else None,
    "or": lambda a, b: a | b if {a, b} <= {0, 1} else None,
}


def folded(symbol: str, a: int | float, b: int | float) -> int | None:
    """The result of an operator on two plain numbers, where Python's own is exact."""
    whole = type(a) is int and type(b) is int
    if symbol in _RELATIONS:
        # Floats are ordered as their shortest decimals are, among themselves and against integers that floats hold.
        return int(_RELATIONS[symbol](a, b)) if whole or max(abs(a), abs(b)) < FLOAT64_EXACT else None
    result = _ON_INTEGERS[symbol](a, b) if whole and symbol != "@" else None  # type: ignore[arg-type]
    return result if result is not None and -_SMALL < result < _SMALL else None


def is_words(value: Value) -> bool:
    """Whether it is a list of strings, such as the alphabet of `matches`."""
    return type(value) in (list, tuple) and bool(value) and all(isinstance(item, str) for item in value)


def stored(value: Value) -> Value:
    """The value as a name holds it."""
    if is_words(value):
        return tuple(value)
    return const(value) if type(value) is list or type(value) is range else value


def plain_data(array: Expr) -> Array | None:
    """The elements of a constant array, if Python's numbers can stand for them exactly."""
    op = array.op
    if not op.is_constant or op.is_curved or op.is_partial:
        return None
    if isinstance(op, ops.Const) and op.data.data.dtype == np.float64:
        return op.data.data
    value = loose_constant(op)
    return value.data[..., 0] if value.is_exact and value.den == 1 else None


def plain(value: Value) -> Value:
    """A constant scalar as a Python number if one can stand for it, so that arithmetic on it stays quick."""
    data = plain_data(value) if type(value) is Expr and not value.is_deferred and not value.shape else None
    return value if data is None else tidy(data.item())


def rows(value: Value) -> Sequence[Value]:
    """What a loop or an unpacking goes through."""
    if type(value) in (range, tuple):
        return value  # type: ignore[no-any-return]
    if type(value) is list:
        return [tidy(item) for item in value]
    array = const(value)
    if not array.shape:
        raise ModelError("this is one number, so it has no rows", hint="to count up to it, use `range(n)`")
    data = plain_data(array) if array.ndim <= 2 else None
    return list(array) if data is None else rows(data.tolist())


def indexed(value: Value, key: Key) -> Value:
    if type(value) is tuple and is_element((len(value),), key[:1]) and all(type(item) is int for item in key):
        return indexed(value[key[0]], key[1:]) if key[1:] else value[key[0]]
    array = value if type(value) is Expr else const(value)
    if is_element(array.shape, key):
        data = plain_data(array)
        return array[key] if data is None else tidy(data.item(key))
    _refuse_mask(array, key[0])
    return array[key]


def flat_position(shape: tuple[int, ...], key: Key) -> int | None:
    """Where the element lies, if the key is one whole number within range for each axis."""
    if len(key) != len(shape):
        return None
    flat = axis = 0
    for item in key:  # `zip` would take as long again
        length = shape[axis]
        if type(item) is not int or not -length <= item < length:
            return None
        flat, axis = flat * length + item % length, axis + 1
    return flat


def is_element(shape: tuple[int, ...], key: Key) -> bool:
    return flat_position(shape, key) is not None


def _refuse_mask(array: Expr, index: Value) -> None:
    """NumPy would select by `x[w > 0]`, and here it would look up elements 0 and 1: neither may happen silently."""
    fits = type(index) is Expr and index.shape not in ((), (2,)) and index.shape == array.shape[: index.ndim]
    if fits and isinstance(index.op, ops.Compare):
        raise ModelError(
            "a comparison gives 0 or 1, so it cannot select elements as a mask",
            hint="use `where(condition, x, 0)`, or `[x[i] for i in range(n) if condition[i]]`",
        )


class Draft:
    """What a name holds while its elements are assigned one by one, so that each assignment need not copy the array."""

    def __init__(self, array: Expr) -> None:
        self.array = array
        self._changes: dict[Key, Value] = {}

    def _place(self, key: Key) -> Key:
        return tuple(item % length for item, length in zip(key, self.array.shape, strict=True))

    def __setitem__(self, key: Key, value: Value) -> None:
        self._changes[self._place(key)] = value

    def __getitem__(self, key: Key) -> Value:
        place = self._place(key)
        return self._changes[place] if place in self._changes else indexed(self.array, key)

    def finished(self) -> Expr:
        return self.array.updated(tuple(np.array(list(self._changes)).T), list(self._changes.values()))


def is_scalar(value: Value) -> bool:
    return type(value) in (int, float) or (type(value) is Expr and not value.shape)


def assigned(value: Value, keys: Sequence[Key], new: Value) -> Expr:
    """`value` after `value[keys[0]][keys[1]]... = new`."""
    array = const(value)
    _refuse_mask(array, keys[0][0])
    return array.updated(keys[0], assigned(array[keys[0]], keys[1:], new) if keys[1:] else new)
