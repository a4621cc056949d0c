"""Scalar operations, put off so that a loop over elements can become a few array ops.

A *term* is `(integer, floats, elements, loc)`: the product of the integer, the floats and some elements `(source, flat
index)`, where a source is an op or a `Call`. A *sum* is a list `[left, right, left factor, right factor, is_shared]` of
terms, calls or sums. Plain tuples and lists keep each step under a microsecond.
"""

from collections.abc import Callable
from typing import Any, Union

import numpy as np

from isingc.errors import Location
from isingc.ir.numbers import too_many_digits
from isingc.ir.op import Op
from isingc.ir.ops import Variable
from isingc.limits import MAX_NUMBER_BITS
from isingc.model.context import here

Element = tuple["Op | Call", int]
Term = tuple[int, tuple[float, ...], tuple[Element, ...], Location | None]
Pending = Union[Term, list[Any], "Call"]

ZERO: Term = (0, (), (), None)
_MAX_FACTORS = 8
_SMALL_INTEGERS: dict[int, Term] = {value: (value, (), (), None) for value in range(-8, 257)}


class Call:
    """A function of ops, element by element, that waits to be applied. It must not be able to fail."""

    __slots__ = ("function", "index", "is_boolean", "left", "loc", "result", "right")

    index: int  # of its element in `result`

    def __init__(
        self, function: Callable[..., Op], left: Pending, right: Pending | None, is_boolean: bool, loc: Location | None
    ) -> None:
        if type(left) is list:
            _use(left)
        if type(right) is list:
            _use(right)
        self.function, self.is_boolean, self.loc = function, is_boolean, loc
        self.left, self.right = left, right  # the operands; a function of one has no `right`
        self.result: Op | None = None  # of the batch in which it was applied


def element(source: Op | Call, index: int = 0) -> Term:
    """The term for one flat element of an op, or for the result of a call."""
    return 1, (), ((source, index),), None


def literal(value: Any) -> Term | None:
    """The term for a plain finite number, if the value is one."""
    kind = type(value)
    if kind is int:
        return _SMALL_INTEGERS.get(value) or (value, (), (), None)
    if kind is float or kind is np.float64:
        return (1, (value,), (), None) if value - value == 0 else None
    return (int(value), (), (), None) if isinstance(value, np.integer) else None


def is_boolean(pending: Pending) -> bool:
    """Whether it is plainly 0 or 1."""
    if isinstance(pending, Call):
        return pending.is_boolean
    if type(pending) is list or pending[0] != 1 or pending[1] or len(pending[2]) != 1:
        return False
    source = pending[2][0][0]
    return source.is_boolean if type(source) is Call else type(source) is Variable and source.kind == "bit"


def _unchanged(x: Op) -> Op:
    return x


def _use(part: list[Any]) -> None:
    """A sum that is used twice becomes one element, so that sums stay trees, and never double in size."""
    if part[4] and not (part[1] is ZERO and type(part[0]) is tuple):
        part[:] = element(Call(_unchanged, [*part[:4], False], None, False, here())), ZERO, 1, 1, True
    part[4] = True


def combination(left: Pending, right: Pending, left_factor: int, right_factor: int) -> Pending:
    """`left_factor * left + right_factor * right`."""
    if type(left) is list:
        _use(left)
    if type(right) is list:
        _use(right)
    return [left, right, left_factor, right_factor, False]


def product(left: Pending, right: Pending) -> Pending:
    """`left * right`."""
    if type(left) is list or type(right) is list:
        for factor, other in ((left, right), (right, left)):
            if type(factor) is tuple and not factor[1] and not factor[2] and abs(factor[0]) < 2**32:
                return combination(other, ZERO, factor[0], 1)
    a, b = _as_factor(left), _as_factor(right)
    return a[0] * b[0], a[1] + b[1], a[2] + b[2], here(3) if a[2] and b[2] else a[3] or b[3]


def _as_factor(part: Pending) -> Term:
    if type(part) is tuple:
        if len(part[1]) + len(part[2]) < _MAX_FACTORS and -(2**64) < part[0] < 2**64:
            return part
    elif type(part) is Call:
        return element(part)
    elif part[1] is ZERO and part[2] == 1 and type(part[0]) is tuple:  # type: ignore[index]
        return _as_factor(part[0])  # type: ignore[index]
    return element(Call(_unchanged, part, None, False, here()))


def terms_of(pending: Pending, factor: int = 1) -> list[Term]:
    """The terms that add up to `factor * pending`."""
    terms: list[Term] = []
    stack: list[tuple[Any, int]] = [(pending, factor)]
    while stack:
        part, factor = stack.pop()
        # A sum from a loop leans to the left, so this inner loop takes nearly all of its terms.
        while type(part) is list:
            part, right, left_factor, right_factor, _ = part
            if type(right) is tuple and factor == right_factor == 1:
                if right is not ZERO:
                    terms.append(right)
            elif right is not ZERO:
                stack.append((right, factor * right_factor))
            if left_factor != 1:
                factor *= left_factor
                if factor.bit_length() > MAX_NUMBER_BITS:
                    raise too_many_digits()
        if type(part) is Call:
            part = element(part)
        terms.append(part if factor == 1 else (factor * part[0], part[1], part[2], part[3]))
    terms.reverse()
    return terms
