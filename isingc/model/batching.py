"""Turns pending scalars into ops, with one batch of ops for all the scalars that are alike.

The scalars of a loop nearly always have one structure. So they are taken apart column by column, with `zip` and `map`
doing the work for each scalar, and only those that differ are visited one at a time.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from isingc.errors import Location
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, schedule
from isingc.model.context import here, placed_at, uncollected
from isingc.model.scalars import ZERO, Call, Element, Pending, Term, element, terms_of

_FEW = 8  # scalars that are not worth taking apart in columns
_MOST_NESTED = 4  # levels of calls that are applied by recursion; deeper ones may form a chain as long as a loop
# Each line has its own ops, so that reports and errors can name it. That costs a millisecond a line, so past this many
# (as in a program that another program wrote out) the lines share their ops, which go by the first of them.
MOST_LINES = 500

_FIRST, _SECOND, _THIRD, _FOURTH = map(itemgetter, range(4))


class Sums(NamedTuple):
    """Some scalars, each as a sum of one or more terms."""

    terms: list[Term]
    owners: Array  # the scalar that each term belongs to
    count_of_sums: int
    sources: list[Any]  # the distinct ops and calls that the terms read

    @property
    def calls(self) -> list[Call]:
        """The calls among the sources."""
        return [source for source in self.sources if type(source) is Call]

    @property
    def reads_constants(self) -> bool:
        """Whether some source is a constant. Every call must have been applied."""
        return any(map(_is_constant, self.sources))


@uncollected()
def realised(pending: Pending) -> Op:
    """The op for one pending value. A sum remembers it."""
    op = _vector([pending])
    if type(pending) is list:
        pending[:] = element(op), ZERO, 1, 1, False
    return op


@uncollected()
def stacked(items: Sequence[Pending]) -> Op:
    """Two or more pending values, as a vector."""
    return _vector(items)


def _vector(items: Sequence[Any], depth: int = 0) -> Op:
    """One element for each item; a scalar if there is just one."""
    if set(map(type, items)) == {Call}:
        _apply(items, depth)
        return _gathered(items, [0] * len(items), _shape(items), here())
    sums = _expanded(items)
    _apply(sums.calls, depth)
    return _added_up(sums)


def _shape(items: Sequence[Any]) -> tuple[int, ...]:
    return (len(items),) if len(items) > 1 else ()


def _expanded(items: Sequence[Any]) -> Sums:
    terms: list[Term] = []
    owners, everyone = [], np.arange(len(items))
    columns = [(items, 1)]
    while columns:
        column, factor = columns.pop()
        kinds = set(map(type, column))
        if kinds == {list} and len(column) > _FEW and abs(factor) < 2**64:
            left_factors, right_factors = set(map(_THIRD, column)), set(map(_FOURTH, column))
            if len(left_factors) == len(right_factors) == 1:
                rights = list(map(_SECOND, column))
                if rights.count(ZERO) < len(rights):
                    columns.append((rights, factor * right_factors.pop()))
                columns.append((list(map(_FIRST, column)), factor * left_factors.pop()))
                continue
        if kinds == {tuple}:
            terms += column if factor == 1 else [(factor * a, b, c, d) for a, b, c, d in column]
            owners.append(everyone)
        else:
            own = [terms_of(item, factor) for item in column]
            terms += chain.from_iterable(own)
            owners.append(np.repeat(everyone, list(map(len, own))))
    return Sums(terms, np.concatenate(owners), len(items), _sources_of(terms))


def _sources_of(terms: Iterable[Term]) -> list[Any]:
    return list(dict.fromkeys([source for term in terms for source, _ in term[2]]))


def _waiting(calls: Iterable[Call]) -> list[Call]:
    return [call for call in calls if call.result is None]


def _grouped(keys: Iterable[Hashable], items: Sequence[Any]) -> dict[Any, Sequence[Any]]:
    """The items under their keys, in order."""
    listed = list(keys)
    if listed.count(listed[0]) == len(listed):
        return {listed[0]: items}
    groups: dict[Any, Any] = defaultdict(list)
    for key, item in zip(listed, items, strict=True):
        groups[key].append(item)
    return groups


def _apply(calls: Iterable[Call], depth: int) -> None:
    """Gives each call its result, after those that it reads."""
    waiting = _waiting(dict.fromkeys(calls))
    if not waiting:
        return
    if depth >= _MOST_NESTED:
        for layer in _layers(waiting):
            _apply(layer, 0)
        return
    groups = _grouped(map(attrgetter("function", "loc"), waiting), waiting)
    if len(groups) > MOST_LINES:
        groups = _grouped(map(attrgetter("function"), waiting), waiting)
    for alike in groups.values():
        with placed_at(alike[0].loc):
            _apply_alike(alike[0].function, alike, depth)


def _apply_alike(function: Any, calls: Sequence[Call], depth: int) -> None:
    calls = _waiting(calls)
    if not calls:
        return
    operands, right = [_expanded([call.left for call in calls])], calls[0].right
    if right is not None:
        rights = [call.right for call in calls]
        is_one_number = type(right) is tuple and not right[2] and rights.count(right) == len(rights)
        operands.append(_expanded(rights[:1] if is_one_number else rights))
    beneath = [sums.calls for sums in operands]
    if any(beneath):
        _apply(chain.from_iterable(beneath), depth + 1)
        if len(_waiting(calls)) < len(calls):  # some of them read others
            _apply_alike(function, calls, depth)
            return
    # A constant among unknowns would no longer be known to be one.
    varies = np.zeros(len(calls), bool)
    for sums in operands:
        varies[_find_unknowns(sums)] = True
    if varies.any() and not varies.all():
        for part in _grouped(varies.tolist(), calls).values():
            _apply_alike(function, part, depth)
        return
    result = function(*map(_added_up, operands))
    for index, call in enumerate(calls):
        call.result, call.index, call.left, call.right = result, index, ZERO, None


def _layers(calls: list[Call]) -> list[list[Call]]:
    """These calls and the waiting ones beneath them, in layers of which each reads only earlier ones."""
    beneath: dict[Call, list[Call]] = {}

    def needs(call: Any) -> list[Any]:
        sides = [call.left] if call.right is None else [call.left, call.right]
        sources = _sources_of(chain.from_iterable(map(terms_of, sides)))
        beneath[call] = _waiting(source for source in sources if type(source) is Call)
        return beneath[call]

    order: list[Any] = schedule(calls, needs)  # type: ignore[arg-type]
    depths: dict[Call, int] = {}
    for call in order:
        depths[call] = 1 + max(map(depths.__getitem__, beneath[call]), default=0)
    return [list(layer) for _, layer in sorted(_grouped(depths.values(), order).items())]


def _is_constant(source: Any) -> bool:
    op: Any = source.result if type(source) is Call else source
    return bool(op.is_constant)


def _find_unknowns(sums: Sums) -> Array:
    """The sums that read an unknown, some of them more than once."""
    if sums.reads_constants:
        flags: Iterable[bool] = (not all(_is_constant(source) for source, _ in term[2]) for term in sums.terms)
    elif all(map(_THIRD, sums.terms)):
        return sums.owners
    else:
        flags = map(bool, map(_THIRD, sums.terms))
    return sums.owners.compress(np.fromiter(flags, bool, len(sums.terms)))


def _group_terms(sums: Sums) -> list[Sequence[int]]:
    """The places of the terms that have the same line, and the same kinds of factor in the same order."""
    terms, places = sums.terms, range(len(sums.terms))
    if sums.reads_constants:
        keys = [(loc, len(floats), *[_is_constant(x) for x, _ in elements]) for _, floats, elements, loc in terms]
    elif _are_alike(terms):
        return [places]
    else:
        keys = [(loc, len(floats), len(elements)) for _, floats, elements, loc in terms]
    groups = _grouped(keys, places)
    return list((groups if len(groups) <= MOST_LINES else _grouped([key[1:] for key in keys], places)).values())


def _are_alike(terms: Sequence[Term]) -> bool:
    float_count, element_count, first_loc = len(terms[0][1]), len(terms[0][2]), terms[0][3]
    for _, floats, elements, loc in terms:
        if loc is not first_loc or len(elements) != element_count or len(floats) != float_count:
            return False
    return True


def _added_up(sums: Sums) -> Op:
    """The sums as a vector, or the only one as a scalar. Every call in them must have been applied."""
    loc, terms = here(), sums.terms
    alike = _group_terms(sums)
    batches = [
        _products(terms if len(alike) == 1 else [terms[place] for place in places], terms[places[0]][3] or loc)
        for places in alike
    ]
    if sums.count_of_sums == 1:
        first, *others = (ops.Sum((batch,), (), batch.loc) if batch.shape else batch for batch in batches)
        if len(others) < 2:
            return ops.Add((first, *others), (), loc) if others else first
        return ops.Sum((ops.Gather((first, *others), (len(batches),), loc, np.arange(len(batches))),), (), loc)
    if len(terms) == sums.count_of_sums and len(batches) == 1:
        return batches[0]
    owners = sums.owners if len(batches) == 1 else sums.owners[np.concatenate(alike)]
    where = np.argsort(owners, kind="stable")
    if len(terms) == sums.count_of_sums:
        return ops.Gather(tuple(batches), where.shape, loc, where)
    lengths = np.bincount(owners)
    starts, totals = np.cumsum(lengths) - lengths, []
    for length in np.unique(lengths):
        rows = where[starts[lengths == length, None] + np.arange(length)]
        totals.append(ops.Sum((ops.Gather(tuple(batches), rows.shape, loc, rows),), rows.shape[:1], loc))
    if len(totals) == 1:
        return totals[0]
    return ops.Gather(tuple(totals), lengths.shape, loc, np.argsort(np.argsort(lengths, kind="stable")))


def _products(terms: Sequence[Term], loc: Location | None) -> Op:
    """Of terms that have the same kinds of factor in the same order."""
    shape, integers, factors = _shape(terms), list(map(_FIRST, terms)), []
    for place in range(len(terms[0][2])):
        elements: list[Element] = [term[2][place] for term in terms]
        factors.append(_gathered(list(map(_FIRST, elements)), list(map(_SECOND, elements)), shape, loc))
    for place in range(len(terms[0][1])):
        column = np.array([term[1][place] for term in terms], np.float64)
        factors.append(ops.Const((), shape, loc, Numbers(column.reshape(shape))))
    if not factors or integers.count(1) < len(integers):
        is_small = max(max(integers), -min(integers)) < 2**62
        factors.append(
            ops.Const((), shape, loc, Numbers(np.array(integers, np.int64 if is_small else object).reshape(shape)))
        )
    # Constants come last, so that a product of unknowns stays a product of whole numbers.
    result, *rest = sorted(factors, key=lambda factor: factor.is_constant)
    for factor in rest:
        result = ops.Multiply((result, factor), shape, loc)
    return result


def _gathered(sources: Sequence[Any], indexes: Sequence[int], shape: tuple[int, ...], loc: Location | None) -> Op:
    """These flat elements of these ops and calls."""
    if Call in set(map(type, sources)):
        indexes = [each.index if type(each) is Call else index for each, index in zip(sources, indexes, strict=True)]
        sources = [each.result if type(each) is Call else each for each in sources]
    starts: dict[Op, int] = dict.fromkeys(sources, 0)
    if not shape and not sources[0].shape:
        return next(iter(starts))
    index, size = np.array(indexes, np.int64), 0
    for op in starts:
        starts[op], size = size, size + op.size
    if len(starts) > 1:
        index += np.fromiter(map(starts.__getitem__, sources), np.int64, len(sources))
    return ops.Gather(tuple(starts), shape, loc, index.reshape(shape))
