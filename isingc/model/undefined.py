"""Proves that no undefined value can reach an answer.

An element is *undefined* if its guard says so, or if it reads one that is. There are two exceptions: `where` and an
index read only the element that they pick, and logic needs no more than one defined operand that settles it.

A program is legal if, under every assignment, either all its roots are defined, or some requirement is defined and
false. A requirement that fails only through an undefined value therefore guards nothing.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from isingc.errors import ModelError
from isingc.ir import ops
from isingc.ir.interpreter import run_ops, trace
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, bounds, positions, schedule
from isingc.ir.program import indexed
from isingc.model.arithmetic import add, const, gather, multiply, reshaped, subtract, total
from isingc.model.arranging import broadcast
from isingc.model.checks import Domain, describe_span
from isingc.model.context import placed_at
from isingc.model.counterexamples import Counterexample, find_counterexample

_MOST_SHOWN = 6  # elements of variables, in a message


def check_defined(roots: Iterable[Op], requirements: Sequence[Op] = ()) -> None:
    """Raises a ModelError, at the line of the index, function or division, unless the roots are always defined."""
    sinks = _find_sinks([root for root in roots if root.is_partial])
    if not sinks:
        return
    undefined = _mark_undefined([*sinks, *(each for each in requirements if each.is_partial)])
    starts = np.cumsum([0, *(op.size for op in sinks)])
    places = np.concatenate([start + elements for start, elements in zip(starts, sinks.values(), strict=False)])
    flags = gather(tuple(undefined[op] for op in sinks), places)
    allowed = [_is_positive(add(each, undefined[each])) if each.is_partial else each for each in requirements]
    if found := find_counterexample(flags, allowed):
        which = int(np.searchsorted(starts, places[found.flag], side="right")) - 1
        raise _explain([*sinks][which], int(places[found.flag] - starts[which]), undefined, found)


def _partial_operands(op: Op) -> list[Op]:
    return [operand for operand in op.operands if operand.is_partial]


def _is_logic(op: Op) -> bool:
    return isinstance(op, ops.Extreme) and not op.is_curved and Domain(last=1).holds(bounds(op.operands[0]))


def _find_sinks(roots: list[Op]) -> dict[Op, Array]:
    """Elements that are all defined just when the roots are. They lie as deep as possible, where they read least."""
    needed, sinks = {root: np.arange(root.size) for root in roots}, {}
    for op in reversed(schedule(roots, _partial_operands)):
        if not len(needed.get(op, ())):
            continue
        if op.guard or _is_logic(op) or (isinstance(op, ops.Lookup) and op.operands[0].is_partial):
            sinks[op] = needed[op]
            continue
        for operand, elements in zip(op.operands, op.reads(needed[op]), strict=True):
            if operand.is_partial:
                needed[operand] = np.union1d(needed[operand], elements) if operand in needed else elements
    return dict(reversed(sinks.items()))


def _is_positive(x: Op) -> Op:
    return ops.Compare((x,), x.shape, x.loc, ">")


def _mark_undefined(roots: list[Op]) -> dict[Op, Op]:
    """For each partial op beneath the roots, an op that is 1 where it is undefined."""
    undefined: dict[Op, Op] = {}
    for op in schedule(roots, _partial_operands):
        with placed_at(op.loc):
            parts = [undefined.get(each) or const(np.zeros(each.shape, np.int64)) for each in op.operands]
            causes = [*([op.guard.outside] if op.guard else []), *_inherit(op, parts)]
            flags = causes[0]
            for cause in causes[1:]:
                flags = _is_positive(add(flags, cause))
            undefined[op] = broadcast(flags, op.shape)
    return undefined


def _inherit(op: Op, parts: list[Op]) -> list[Op]:
    """Flags that broadcast to the op's shape, for the ways in which it can read an undefined element."""

    def any_along(x: Op, shape: tuple[int, ...]) -> Op:
        return reshaped(_is_positive(total(x)), shape)

    if not _partial_operands(op):
        return []
    if isinstance(op, ops.Gather):
        return [gather(tuple(parts), op.index)]
    if _is_logic(op):
        assert isinstance(op, ops.Extreme)
        settles = op.operands[0] if op.largest else subtract(const(1), op.operands[0])
        is_settled = any_along(multiply(settles, subtract(const(1), parts[0])), op.shape)
        return [_is_positive(subtract(any_along(parts[0], op.shape), is_settled))]
    if isinstance(op, ops.Lookup):
        picks = zip(parts[1:], op.picks, strict=True)
        causes = [replace(op, operands=(parts[0], *op.operands[1:])), *(gather((x,), pick) for x, pick in picks)]
    elif isinstance(op, ops.MatMul):
        columns = gather((parts[1],), positions(parts[1].shape).T)
        causes = [any_along(parts[0], (op.shape[0], 1)), any_along(columns, op.shape[1:])]
    elif isinstance(op, ops.AlongLastAxis):
        causes = [any_along(parts[0], (*op.shape[:-1], 1) if isinstance(op, ops.Softmax) else op.shape)]
    elif isinstance(op, ops.Table):
        causes = [any_along(reshaped(x, (x.size,)), ()) for x in parts]
    else:
        causes = [reshaped(x, (*x.shape, 1)) for x in parts] if isinstance(op, ops.OneHot) else parts
    return [cause for cause, operand in zip(causes, op.operands, strict=True) if operand.is_partial]


def _explain(op: Op, element: int, undefined: Mapping[Op, Op], found: Counterexample) -> ModelError:
    """Follows an undefined element down to the guard that it comes from."""
    if found.levels is None:
        op = next(each for each in reversed(schedule([op], _partial_operands)) if each.guard)
        assert op.guard
        problem = f"this {describe_span(op.guard.value)}, and no guard was proved to rule the others out"
        return ModelError(f"{op.guard.problem}, but {problem}", op.loc, op.guard.hint)
    values = trace(replace(found.program, requirements=(), outputs={}), found.levels[:, None])

    def value_of(x: Op) -> Numbers:
        order = schedule([x])
        values.update({each: each.bound()[..., :1] for each in order if _is_new_variable(each, values)})
        run_ops(order, values)
        return values[x]

    while True:
        read = op.reads(np.array([element]))
        if isinstance(op, ops.Lookup):
            places = Numbers(positions(op.operands[0].shape)[..., None])
            read[0] = op.evaluate(places, *map(value_of, op.operands[1:])).data.reshape(-1)[[element]]
        sources = [
            (operand, each)
            for operand, elements in reversed(list(zip(op.operands, read, strict=True)))
            if operand.is_partial
            for each in elements[value_of(undefined[operand]).data.reshape(-1)[elements] != 0][:1].tolist()
        ]
        if not sources:
            break
        op, element = sources[0]
    assert op.guard
    value = value_of(op.guard.value).reshape(-1)[[element]].reduced().plain()[0]
    verb = "is" if op.guard.value.is_constant else "can be"
    return ModelError(
        f"{op.guard.problem}, but this {verb} {value}{_describe_cause(op.guard.value, element, values)}",
        op.loc,
        op.guard.hint,
    )


def _is_new_variable(op: Op, values: Mapping[Op, Numbers]) -> bool:
    return isinstance(op, ops.Variable) and op not in values


def _describe_cause(x: Op, element: int, values: Mapping[Op, Numbers]) -> str:
    """Such as ` (at k = 5)`, if the element depends on few enough unknowns to list."""
    needed, shown = {x: np.array([element])}, []
    for op in reversed(schedule([x])):
        if isinstance(op, ops.Variable):
            flat = values[op].reshape(-1).reduced().plain()
            shown += [f"{indexed(op.name, op.shape, each)} = {flat[each]}" for each in needed[op][: _MOST_SHOWN + 1]]
        elif not op.is_constant:
            for operand, elements in zip(op.operands, op.reads(needed[op]), strict=True):
                needed[operand] = np.union1d(needed[operand], elements) if operand in needed else elements
    return f" (at {', '.join(sorted(shown))})" if 0 < len(shown) <= _MOST_SHOWN else ""
