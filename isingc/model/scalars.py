"""Scalar arithmetic, put off so that a loop over elements becomes a few array ops.

A *term* is `(integer, floats, elements, loc)`: the product of the integer, the floats and some elements `(op, flat
index)`. A *sum* is a list `[left, right, left factor, right factor, is_shared]` of terms or sums. Plain tuples and
lists keep each step under a microsecond.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from isingc.errors import Location
from isingc.ir import ops
from isingc.ir.numbers import Numbers
from isingc.ir.op import Op
from isingc.model.context import here

Element = tuple[Op, int]
Term = tuple[int, tuple[float, ...], tuple[Element, ...], Location | None]
Pending = Term | list[Any]

ZERO: Term = (0, (), (), None)
_MAX_FACTORS = 8


def element(op: Op, index: int = 0) -> Term:
    return 1, (), ((op, index),), None


def literal(value: Any) -> Term | None:
    kind = type(value)
    if kind is int:
        return value, (), (), None
    if kind is float or kind is np.float64:
        return (1, (value,), (), None) if value - value == 0 else None
    return (int(value), (), (), None) if isinstance(value, np.integer) else None


def combination(left: Pending, right: Pending, left_factor: int, right_factor: int) -> Pending:
    for part in (left, right):
        if type(part) is list:
            # A sum that is used twice becomes an op, so that sums stay trees, and never double in size.
            if part[4]:
                realised(part)
            part[4] = True
    return [left, right, left_factor, right_factor, False]


def product(left: Pending, right: Pending) -> Pending:
    if type(left) is list or type(right) is list:
        for factor, other in ((left, right), (right, left)):
            if type(factor) is tuple and not factor[1] and not factor[2] and abs(factor[0]) < 2**32:
                return combination(other, ZERO, factor[0], 1)
    a, b = _as_term(left), _as_term(right)
    return a[0] * b[0], a[1] + b[1], a[2] + b[2], here() if a[2] and b[2] else a[3] or b[3]


def _as_term(pending: Pending) -> Term:
    if type(pending) is tuple and len(pending[1]) + len(pending[2]) < _MAX_FACTORS and abs(pending[0]) < 2**64:
        return pending
    return element(realised(pending))


def realised(pending: Pending) -> Op:
    """The op for a pending value. A sum remembers it."""
    alike: dict[tuple[Any, ...], list[Term]] = defaultdict(list)
    stack = [(pending, 1)]
    while stack:
        part, factor = stack.pop()
        if type(part) is list:
            stack.append((part[1], factor * part[3]))
            stack.append((part[0], factor * part[2]))
        elif part is not ZERO:
            alike[_kind(part)].append(part if factor == 1 else (factor * part[0], *part[1:]))  # type: ignore[arg-type]
    loc = here()
    first, *others = [_sum_of(terms, terms[0][3] or loc) for terms in alike.values()] or [_sum_of([ZERO], loc)]
    if len(others) == 1:
        first = ops.Add((first, others[0]), (), loc)
    elif others:
        count = 1 + len(others)
        first = ops.Sum((ops.Gather((first, *others), (count,), loc, np.arange(count)),), (), loc)
    if type(pending) is list:
        pending[:] = element(first), ZERO, 1, 1, False
    return first


def stacked(items: list[Pending]) -> Op:
    """The values as one vector, with one batch of ops for each kind of term."""
    terms = [_as_term(item) for item in items]
    alike: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for place, term in enumerate(terms):
        alike[_kind(term)].append(place)
    loc = here()
    batches = [_products([terms[place] for place in places], kind[1] or loc) for kind, places in alike.items()]
    return ops.Gather(tuple(batches), (len(terms),), loc, np.argsort(np.concatenate(list(alike.values()))))


def _kind(term: Term) -> tuple[Any, ...]:
    return len(term[1]), term[3], *[op.is_constant for op, _ in term[2]]


def _sum_of(terms: list[Term], loc: Location | None) -> Op:
    products = _products(terms, loc)
    return ops.Sum((products,), (), loc) if products.shape else products


def _products(terms: list[Term], loc: Location | None) -> Op:
    """Of terms that have the same kinds of factor in the same order."""
    shape = (len(terms),) if len(terms) > 1 else ()
    integers, floats, elements, _ = zip(*terms, strict=True)
    factors = [_gathered(column, shape, loc) for column in zip(*elements, strict=True)]
    factors += [ops.Const((), shape, loc, Numbers(np.reshape(column, shape))) for column in zip(*floats, strict=True)]
    if not factors or set(integers) != {1}:
        whole = Numbers(np.array(integers, object).reshape(shape)).narrowed()
        factors.append(ops.Const((), shape, loc, whole))
    # Constants come last, so that a product of unknowns stays a product of whole numbers.
    result, *rest = sorted(factors, key=lambda factor: factor.is_constant)
    for factor in rest:
        result = ops.Multiply((result, factor), shape, loc)
    return result


def _gathered(elements: tuple[Element, ...], shape: tuple[int, ...], loc: Location | None) -> Op:
    starts: dict[Op, int] = {}
    size = 0
    for op in dict.fromkeys([op for op, _ in elements]):
        starts[op], size = size, size + op.size
    if not shape and not elements[0][0].shape:
        return elements[0][0]
    return ops.Gather(
        tuple(starts), shape, loc, np.array([starts[op] + index for op, index in elements]).reshape(shape)
    )
