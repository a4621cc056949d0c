"""Scalar operations, put off so that a loop over elements can become a few array ops.

A *term* is `(integer, floats, elements, loc)`: the product of the integer, the floats and some elements `(source, flat
index)`, where a source is an op or a `Call`. A *sum* is a list `[left, right, left factor, right factor, is_shared]` of
terms or sums. Plain tuples and lists keep each step near a microsecond.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from isingc.errors import Location
from isingc.ir.numbers import too_many_digits
from isingc.ir.op import Op
from isingc.ir.ops import Variable
from isingc.limits import MAX_NUMBER_BITS
from isingc.model.context import here

Element = tuple["Op | Call", int]
Term = tuple[int, tuple[float, ...], tuple[Element, ...], Location | None]
Pending = Term | list[Any]

ZERO: Term = (0, (), (), None)
_MAX_FACTORS = 8


class Call:
    """A function of ops, element by element, that waits to be applied. It must not be able to fail."""

    __slots__ = ("depth", "function", "is_boolean", "is_constant", "loc", "operands", "place")

    def __init__(self, function: Callable[..., Op], operands: tuple[Pending, ...], is_boolean: bool) -> None:
        self.function, self.operands, self.is_boolean, self.loc = function, operands, is_boolean, here()
        self.place: tuple[Op, int] | None = None  # its result, once applied
        self.depth, self.is_constant = 0, False  # known once its operands are


def element(source: Op | Call, index: int = 0) -> Term:
    return 1, (), ((source, index),), None


def literal(value: Any) -> Term | None:
    kind = type(value)
    if kind is int:
        return value, (), (), None
    if kind is float or kind is np.float64:
        return (1, (value,), (), None) if value - value == 0 else None
    return (int(value), (), (), None) if isinstance(value, np.integer) else None


def is_boolean(pending: Pending) -> bool:
    """Whether it is plainly 0 or 1."""
    if type(pending) is list or pending[0] != 1 or pending[1] or len(pending[2]) != 1:
        return False
    source = pending[2][0][0]
    return source.is_boolean if type(source) is Call else type(source) is Variable and source.kind == "bit"


def _unchanged(x: Op) -> Op:
    return x


def _use(part: list[Any]) -> None:
    """A sum that is used twice becomes one element, so that sums stay trees, and never double in size."""
    if part[4] and not (part[1] is ZERO and type(part[0]) is tuple):
        part[:] = element(Call(_unchanged, (part.copy(),), False)), ZERO, 1, 1, True
    part[4] = True


def call(function: Callable[..., Op], *operands: Pending, is_boolean: bool = False) -> Term:
    for part in operands:
        if type(part) is list:
            _use(part)
    return element(Call(function, operands, is_boolean))


def combination(left: Pending, right: Pending, left_factor: int, right_factor: int) -> Pending:
    if type(left) is list:
        _use(left)
    if type(right) is list:
        _use(right)
    return [left, right, left_factor, right_factor, False]


def product(left: Pending, right: Pending) -> Pending:
    if type(left) is list or type(right) is list:
        for factor, other in ((left, right), (right, left)):
            if type(factor) is tuple and not factor[1] and not factor[2] and abs(factor[0]) < 2**32:
                return combination(other, ZERO, factor[0], 1)
    a, b = _as_factor(left), _as_factor(right)
    return a[0] * b[0], a[1] + b[1], a[2] + b[2], here() if a[2] and b[2] else a[3] or b[3]


def _as_factor(part: Pending) -> Term:
    if type(part) is tuple and len(part[1]) + len(part[2]) < _MAX_FACTORS and abs(part[0]) < 2**64:
        return part
    return call(_unchanged, part)


def terms_of(pending: Pending) -> list[Term]:
    if type(pending) is tuple:
        return [pending]
    terms, stack = [], [(pending, 1)]
    while stack:
        part, factor = stack.pop()
        if type(part) is list:
            if factor.bit_length() > MAX_NUMBER_BITS:
                raise too_many_digits()
            stack.append((part[1], factor * part[3]))
            stack.append((part[0], factor * part[2]))
        elif part is not ZERO:
            terms.append(part if factor == 1 else (factor * part[0], part[1], part[2], part[3]))
    return terms or [ZERO]  # type: ignore[return-value]
