"""Entries of one softmax are ordered as their logits are, so a comparison of them need compute no exponential."""

from collections.abc import Hashable
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from isingc.ir import ops
from isingc.ir.numbers import Array
from isingc.ir.op import Op, constant, positions

_MAX_DEPTH = 100  # of ops between a softmax and its comparison
_MIXED = -1


class _Traced(NamedTuple):
    """Two elements of one family are the same strictly rising function of their `logits`."""

    logits: Op
    families: Array


def find_logits(x: Op) -> Op | None:
    """Logits that are ordered as `x` is along its last axis, if each row of `x` is picked from one softmax."""
    traced = _Tracer().trace(x, _MAX_DEPTH)
    return traced.logits if traced and (_common(traced.families) != _MIXED).all() else None


def find_logit_pair(a: Op, b: Op) -> tuple[Op, Op] | None:
    """Logits that compare as `a` and `b` do, if these are entries of one softmax, or their difference and 0."""
    if a.is_constant != b.is_constant:
        zero, difference = (a, b) if a.is_constant else (b, a)
        sides = _split_difference(difference) if _as_number(zero) == 0 else None
        return sides and find_logit_pair(*(sides if zero is b else sides[::-1]))
    tracer = _Tracer()
    if (left := tracer.trace(a, _MAX_DEPTH)) and (right := tracer.trace(b, _MAX_DEPTH)):
        is_alike = (left.families == right.families) & (left.families != _MIXED)
        return (left.logits, right.logits) if is_alike.all() else None
    return None


def _split_difference(x: Op) -> tuple[Op, Op] | None:
    if isinstance(x, ops.Add) and isinstance(negated := x.operands[1], ops.Multiply):
        factor = negated.operands[1]
        return (x.operands[0], negated.operands[0]) if _as_number(factor) == -1 else None
    return None


def _as_number(x: Op) -> Fraction | None:
    is_number = x.is_constant and not (x.shape or x.is_curved or x.is_partial)
    return Fraction(constant(x).fractions()[0]) if is_number else None


def _common(families: Array) -> Array:
    return np.where((families == families[..., :1]).all(-1), families[..., 0], _MIXED)


class _Tracer:
    def __init__(self) -> None:
        self._traced: dict[Op, _Traced | None] = {}
        self._families: dict[Hashable, int] = {}

    def trace(self, op: Op, depth: int) -> _Traced | None:
        if op not in self._traced:
            may_follow = op.is_curved and not op.is_partial and op.size and depth
            self._traced[op] = self._follow(op, depth - 1) if may_follow else None
        return self._traced[op]

    def _number(self, key: Hashable) -> int:
        return self._families.setdefault(key, len(self._families))

    def _derive(self, how: Hashable, families: Array) -> Array:
        """The families of one more function of these."""
        distinct, where = np.unique(families, return_inverse=True)
        numbers = [_MIXED if each == _MIXED else self._number((how, each)) for each in distinct.tolist()]
        return np.asarray(np.array(numbers)[where]).reshape(families.shape)

    def _follow(self, op: Op, depth: int) -> _Traced | None:
        if isinstance(op, ops.Softmax):
            (logits,) = op.operands
            return _Traced(logits, self._derive((logits, op.log), positions(op.shape) // op.shape[-1]))
        if isinstance(op, ops.Gather):
            parts = [part for operand in op.operands if (part := self.trace(operand, depth))]
            if len(parts) < len(op.operands):
                return None
            families = np.concatenate([part.families.ravel() for part in parts])[op.index]
            return _Traced(replace(op, operands=tuple(part.logits for part in parts)), np.asarray(families))
        if rising := _split_rising(op):
            inner = self.trace(rising[0], depth)
            return inner and _Traced(inner.logits, self._derive(rising[1], inner.families))
        if not isinstance(op, ops.Extreme | ops.Lookup) or not (inner := self.trace(op.operands[0], depth)):
            return None
        families = _common(inner.families) if isinstance(op, ops.Extreme) else self._look_up(op, inner.families)
        return _Traced(replace(op, operands=(inner.logits, *op.operands[1:])), families)

    def _look_up(self, op: ops.Lookup, families: Array) -> Array:
        """Where an unknown index chooses the family, elements share one if the same index chooses among the same."""
        found = []
        for element, options in enumerate(families.ravel()[op.candidates(op.base.ravel())]):
            choosers = []
            for axis, (index, pick) in enumerate(zip(op.operands[1:], op.picks, strict=True)):
                if (options == options.take([0], axis)).all():
                    options = options.take([0], axis)
                else:
                    choosers.append((index, int(pick.flat[element])))
            is_settled = not choosers or (options == _MIXED).any()
            found.append(options.min() if is_settled else self._number((*choosers, options.tobytes())))
        return np.array(found).reshape(op.shape)


def _split_rising(op: Op) -> tuple[Op, Hashable] | None:
    """The operand and a name for the function, if the op is one strictly rising function of each element."""
    if isinstance(op, ops.Function) and op.name in ("exp", "log", "sqrt", "sigmoid", "tanh"):
        return op.operands[0], op.name
    if isinstance(op, ops.Add | ops.Multiply):
        for inner, amount in (op.operands, op.operands[::-1]):
            if (number := _as_number(amount)) is not None:
                return (inner, (type(op).__name__, number)) if isinstance(op, ops.Add) or number > 0 else None
    return None
