"""Turns pending scalars into ops, with one batch of ops for all the scalars that are alike."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from isingc.errors import Location
from isingc.ir import ops
from isingc.ir.numbers import Numbers
from isingc.ir.op import Op, schedule
from isingc.model.context import here, placed_at, uncollected
from isingc.model.scalars import ZERO, Call, Element, Pending, Term, element, terms_of

Sums = Sequence[list[Term]]


@uncollected()
def realised(pending: Pending) -> Op:
    """The op for one pending value. A sum remembers it."""
    op = _vector(_ready([pending]))
    if type(pending) is list:
        pending[:] = element(op), ZERO, 1, 1, False
    return op


@uncollected()
def stacked(items: Sequence[Pending]) -> Op:
    """Two or more pending values, as a vector."""
    return _vector(_ready(items))


def _ready(items: Sequence[Pending]) -> Sums:
    """The terms of each item, once every call among them has been applied."""
    operands: dict[Call, Sums] = {}

    def waiting(sums: Sums) -> list[Any]:
        return [x for terms in sums for term in terms for x, _ in term[2] if type(x) is Call and x.place is None]

    def needs(call: Any) -> list[Any]:
        sums = operands[call] = [terms_of(operand) for operand in call.operands]
        return waiting(sums)

    sums = [terms_of(item) for item in items]
    batches: dict[tuple[Any, ...], list[Call]] = defaultdict(list)
    calls: list[Any] = schedule(waiting(sums), needs)
    for call in calls:
        sources = [source for terms in operands[call] for term in terms for source, _ in term[2]]
        call.depth = 1 + max([x.depth for x in sources if type(x) is Call and x.place is None], default=0)
        call.is_constant = all(source.is_constant for source in sources)
        batches[call.depth, call.function, call.loc, call.is_constant].append(call)
    for (_, function, loc, _), batch in sorted(batches.items(), key=lambda pair: pair[0][0]):
        with placed_at(loc):
            op = function(*map(_vector, zip(*(operands[call] for call in batch), strict=True)))
        for index, call in enumerate(batch):
            call.place, call.operands = (op, index), ()
    return sums


def _vector(sums: Sums) -> Op:
    """One element for each sum of terms; a scalar if there is just one."""
    loc, terms = here(), [term for each in sums for term in each]
    alike: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for place, (_, floats, elements, term_loc) in enumerate(terms):
        alike[term_loc, len(floats), *[source.is_constant for source, _ in elements]].append(place)
    batches = [_products([terms[place] for place in places], kind[0] or loc) for kind, places in alike.items()]
    if len(sums) == 1:
        first, *others = (ops.Sum((batch,), (), batch.loc) if batch.shape else batch for batch in batches)
        if len(others) < 2:
            return ops.Add((first, *others), (), loc) if others else first
        return ops.Sum((ops.Gather((first, *others), (len(batches),), loc, np.arange(len(batches))),), (), loc)
    where = np.argsort(np.concatenate(list(alike.values())))
    if len(terms) == len(sums):
        return ops.Gather(tuple(batches), where.shape, loc, where)
    lengths = np.array([len(each) for each in sums])
    starts, totals = np.cumsum(lengths) - lengths, []
    for length in np.unique(lengths):
        rows = where[starts[lengths == length, None] + np.arange(length)]
        totals.append(ops.Sum((ops.Gather(tuple(batches), rows.shape, loc, rows),), rows.shape[:1], loc))
    return ops.Gather(tuple(totals), lengths.shape, loc, np.argsort(np.argsort(lengths, kind="stable")))


def _products(terms: list[Term], loc: Location | None) -> Op:
    """Of terms that have the same kinds of factor in the same order."""
    shape = (len(terms),) if len(terms) > 1 else ()
    integers, floats = [term[0] for term in terms], [term[1] for term in terms]
    factors = [_gathered([term[2][place] for term in terms], shape, loc) for place in range(len(terms[0][2]))]
    for column in np.array(floats, np.float64).T:
        factors.append(ops.Const((), shape, loc, Numbers(column.reshape(shape))))
    if not factors or set(integers) != {1}:
        factors.append(ops.Const((), shape, loc, Numbers(np.array(integers, object).reshape(shape)).narrowed()))
    # Constants come last, so that a product of unknowns stays a product of whole numbers.
    result, *rest = sorted(factors, key=lambda factor: factor.is_constant)
    for factor in rest:
        result = ops.Multiply((result, factor), shape, loc)
    return result


def _gathered(elements: list[Element], shape: tuple[int, ...], loc: Location | None) -> Op:
    places: list[Any] = [each[0].place if type(each[0]) is Call else each for each in elements]
    if not shape and not places[0][0].shape:
        scalar: Op = places[0][0]
        return scalar
    starts: dict[Op, int] = {}
    size = 0
    for op in dict.fromkeys([op for op, _ in places]):
        starts[op], size = size, size + op.size
    return ops.Gather(tuple(starts), shape, loc, np.array([starts[op] + index for op, index in places]).reshape(shape))
