"""A program without the data that it does not use, so that a saved model gives away no more than it must."""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from isingc.errors import IsingcError
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, bounds, constant, loose_constant, positions, schedule, spread
from isingc.ir.program import Program
from isingc.lowering.reachable_values import element_values

_PARTIAL = ops.Function, ops.Reciprocal, ops.Remainder  # these are undefined for some operands


def trim_program(program: Program) -> Program:
    """The same meaning, in ops that hold no value which the result does not depend on.

    A constant is folded, so a column that was sliced from a table leaves the table behind. An element of a constant
    that no requirement, objective or output reads is then overwritten with one that is read.
    """
    # A constant such as `log(3)` is compared by its true value, which no number holds, so it cannot be folded.
    irrational = [op for op in program.exact if op.is_constant and op.is_curved]
    exact = program.exact.union(schedule(irrational, lambda op: op.operands if op.is_curved else ()))

    def needs(op: Op) -> tuple[Op, ...]:
        return () if op.is_constant and not (op.is_curved and op in exact) else op.operands

    order = schedule(program.roots, needs)
    used = {root: np.ones(root.size, bool) for root in program.roots}
    for op in reversed(order):
        if op in used and needs(op):
            for operand, mask in zip(op.operands, _find_reads(op, used[op]), strict=True):
                if mask.any() and not isinstance(operand, ops.Variable):
                    used[operand] = used[operand] | mask if operand in used else mask

    new: dict[Op, Op] = {}
    for op in order:
        if isinstance(op, ops.Variable):
            new[op] = op
        elif op not in used:
            new[op] = ops.Const((), op.shape, op.loc, Numbers(np.zeros(op.shape, np.int64)))
        elif needs(op):
            new[op] = _rebuild(op, tuple(new[operand] for operand in op.operands), used[op])
        else:
            value = op.data if isinstance(op, ops.Const) else (constant if op in exact else loose_constant)(op)[..., 0]
            new[op] = ops.Const((), op.shape, op.loc, _overwrite(value, used[op]))
    return replace(
        program,
        requirements=tuple(replace(each, holds=new[each.holds]) for each in program.requirements),
        preferences=tuple(replace(each, holds=new[each.holds]) for each in program.preferences),
        objective=program.objective and new[program.objective],
        outputs={name: new[op] for name, op in program.outputs.items()},
    )


def _find_reads(op: Op, used: Array) -> list[Array]:
    """For each operand, a flat mask of the elements that the used elements of the result depend on."""
    masks = np.zeros(sum(operand.size for operand in op.operands), bool)
    parts = [masks[lo:hi] for lo, hi in pairwise(np.cumsum([0, *(operand.size for operand in op.operands)]).tolist())]
    if isinstance(op, ops.Gather):
        masks[op.index.ravel()[used]] = True
    elif isinstance(op, ops.Lookup):
        reach = np.unique(op.base.ravel()[used])
        for index, pick, stride, length, part in zip(
            op.operands[1:], op.picks, op.strides, op.lengths, parts[1:], strict=True
        ):
            reach = np.unique(reach[:, None] + stride * _list_positions(index, length))
            part[np.broadcast_to(pick, op.shape).ravel()[used]] = True
        parts[0][reach] = True
    elif isinstance(op, ops.Multiply) and any(operand.is_constant for operand in op.operands):
        for own, part in enumerate(parts):
            is_felt = np.broadcast_to(_can_be_nonzero(op.operands[1 - own], op.operands[own]), op.shape).ravel()
            part[spread(op.operands[own].shape, op.shape)[used & is_felt]] = True
    elif isinstance(op, ops.MatMul) and any(operand.is_constant for operand in op.operands):
        (a, b), wanted = op.operands, used.reshape(op.shape).astype(np.float32)
        parts[0][:] = (wanted @ _can_be_nonzero(b, a).T).ravel() > 0
        parts[1][:] = (_can_be_nonzero(a, b).T @ wanted).ravel() > 0
    elif used.all():
        masks[:] = True
    else:
        for part, elements in zip(parts, op.reads(np.flatnonzero(used)), strict=True):
            part[elements] = True
    return parts


def _can_be_nonzero(factor: Op, other: Op) -> Array:
    """A mask of 0 and 1 picks columns as a slice does. Of two constants, each keeps the other, or both might go."""
    if isinstance(factor, ops.Const) and not other.is_constant:
        return np.asarray(factor.data.data != 0)
    if factor.is_constant and not factor.is_curved and not other.is_constant:
        return np.asarray(constant(factor).data[..., 0] != 0)
    return np.ones(factor.shape, bool)


def _list_positions(index: Op, length: int) -> Array:
    """Those that an index can pick. One that strides over a flattened table, as `2 * k` does, skips whole columns."""
    ends = bounds(index).floor().data.clip(0, length - 1)
    is_plain = all(
        isinstance(op, ops.Variable | ops.Gather) and getattr(op, "step", 1) == 1 for op in schedule([index])
    )
    with suppress(IsingcError):
        if not is_plain and (values := element_values(index)) is not None:
            return np.unique(values.floor().data.clip(0, length - 1).astype(np.int64))
    return np.arange(ends.min(), ends.max() + 1)


def _redirect(shape: tuple[int, ...], used: Array) -> Array:
    """Each element's own position if it is used, and else that of the first which is."""
    return np.where(used.reshape(shape), positions(shape), used.argmax())


def _overwrite(value: Numbers, used: Array) -> Numbers:
    if used.all():
        return value
    kept = Numbers(np.asarray(value.data.ravel()[_redirect(value.shape, used)]), value.den)
    return kept.reduced() if kept.is_exact else kept


def _rebuild(op: Op, operands: tuple[Op, ...], used: Array) -> Op:
    if used.all():
        return replace(op, operands=operands)
    if isinstance(op, ops.Rank) and op.cuts.data.ndim > 1:
        rows = op.cuts.reshape(-1, op.cuts.shape[-1])
        wanted = np.isin(np.arange(rows.shape[0]), np.broadcast_to(positions(op.cuts.shape[:-1]), op.shape).flat[used])
        return replace(op, operands=operands, cuts=rows[_redirect(wanted.shape, wanted)].reshape(*op.cuts.shape))
    if isinstance(op, _PARTIAL) and operands[0].shape == op.shape:
        # Overwritten data could take an unused element out of the domain, so that element reads a used one's operand.
        first, index = operands[0], _redirect(op.shape, used)
        sources, index = (first.operands, first.index.flat[index]) if type(first) is ops.Gather else ((first,), index)
        operands = (ops.Gather(sources, op.shape, first.loc, index), *operands[1:])
    return replace(op, operands=operands)
