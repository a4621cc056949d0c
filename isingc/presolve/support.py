"""Which entries of an assignment each element of an op can depend on."""

from collections.abc import Iterable

import numpy as np

from isingc.ir import ops
from isingc.ir.numbers import Array
from isingc.ir.op import Op, schedule
from isingc.presolve.domains import Domains

_NONE = 2**62  # beyond every entry


def find_support(roots: Iterable[Op], domains: Domains) -> dict[Op, tuple[Array, Array]]:
    """For each flat element of each root, the first and the last open entry that it may read; first > last for none."""
    entries = np.arange(domains.entry_count)
    is_open = domains.lo[entries] < domains.hi[entries]
    # The last entry is kept negated, so that one minimum joins both ends.
    own = np.where(is_open[:, None], np.column_stack([entries, -entries]), _NONE)
    roots, found = list(roots), dict[Op, Array]()
    for op in schedule(roots):
        if isinstance(op, ops.Variable):
            found[op] = own[domains.program.spans[op.name]].reshape(*op.shape, 2)
        else:
            joined = _NONE if op.is_constant else _join(op, [found[operand] for operand in op.operands])
            found[op] = np.broadcast_to(joined, (*op.shape, 2))
    return {root: (found[root][..., 0].ravel(), -found[root][..., 1].ravel()) for root in roots}


def _join(op: Op, operands: list[Array]) -> Array:
    def least(ends: Array, axis: int, keepdims: bool = False) -> Array:
        return np.asarray(ends.min(axis, initial=_NONE, keepdims=keepdims))

    first = operands[0]
    match op:
        case ops.Gather():
            return np.asarray(np.concatenate([each.reshape(-1, 2) for each in operands])[op.index])
        case ops.Add() | ops.Multiply() | ops.Remainder():
            return np.asarray(np.minimum(first, operands[1]))
        case ops.Compare() | ops.Rank() | ops.Floor() | ops.Function():
            return first
        case ops.OneHot():
            return first[..., None, :]
        case ops.AlongLastAxis():
            return least(first, -2, keepdims=op.shape == op.operands[0].shape)
        case ops.MatMul():
            return np.asarray(np.minimum(least(first, 1, keepdims=True), least(operands[1], 0, keepdims=True)))
        case ops.Lookup():
            joined = least(first.reshape(-1, 2), 0)
            for index, pick in zip(operands[1:], op.picks, strict=True):
                joined = np.minimum(joined, index.reshape(-1, 2)[pick])
            return joined
    return least(np.concatenate([each.reshape(-1, 2) for each in operands]), 0)
