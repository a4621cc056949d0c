"""The entries of an assignment on which each element of an op depends, where those are few."""

import math
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from isingc.ir import ops
from isingc.ir.numbers import Array
from isingc.ir.op import Op, schedule, unknown_operands
from isingc.ir.program import Program

_MOST_ELEMENTS = 2**17  # of one op; each is a Python set


class _TooManyError(Exception):
    pass


class Supports:
    """An element's *support* is a set of entries. It is small if the product of their `sizes` is at most `most`."""

    def __init__(self, program: Program, sizes: Array, most: int) -> None:
        self._program, self._sizes, self._most = program, sizes, most
        self._known: dict[Op, Array | None] = {}
        self._join: Any = np.frompyfunc(lru_cache(maxsize=4096)(self._checked_union), 2, 1, identity=frozenset())

    def of(self, root: Op) -> Array | None:
        """An array of sets in the op's shape, or None unless all of them are small."""
        for op in schedule([root], lambda op: () if op in self._known else unknown_operands(op)):
            if op not in self._known:
                try:
                    sets = np.asarray(self._from_operands(op), object)
                    self._known[op] = sets if sets.shape == op.shape else np.broadcast_to(sets, op.shape)
                except _TooManyError:
                    self._known[op] = None
        return self._known[root]

    def _checked_union(self, a: frozenset[int], b: frozenset[int]) -> frozenset[int]:
        if math.prod(self._sizes[list(a | b)].tolist()) > self._most:
            raise _TooManyError
        return a | b

    def _from_operands(self, op: Op) -> Array | frozenset[int]:
        if op.is_constant or not op.size:
            return frozenset()
        known = [self._known[operand] for operand in unknown_operands(op)]
        operands = [each for each in known if each is not None]
        if len(operands) < len(known) or op.size > _MOST_ELEMENTS:
            raise _TooManyError
        join = self._join
        match op:
            case ops.Variable():
                entries = np.arange(op.size) + self._program.spans[op.name].start
                if self._sizes[entries].max() > self._most:
                    raise _TooManyError
                return np.array([frozenset([e] * (self._sizes[e] > 1).item()) for e in entries.tolist()]).reshape(
                    op.shape
                )
            case ops.Gather():
                return np.asarray(np.concatenate([each.ravel() for each in operands])[op.index])
            case ops.AlongLastAxis():
                return np.asarray(join.reduce(operands[0], -1, keepdims=op.shape == operands[0].shape))
            case ops.MatMul():
                return np.asarray(join(join.reduce(operands[0], 1)[:, None], join.reduce(operands[1], 0)))
            case ops.OneHot():
                return operands[0][..., None]
            case ops.Lookup():
                picked = [index.ravel()[pick] for index, pick in zip(operands[1:], op.picks, strict=True)]
                if not op.operands[0].is_constant:
                    picked.append(join.reduce(operands[0].ravel()[op.candidates(op.base)].reshape(*op.shape, -1), -1))
                operands = picked
            case ops.Table():
                operands = [join.reduce(each.ravel()) for each in operands]
        return np.asarray(reduce(join, operands))
