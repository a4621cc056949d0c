"""The linear ops, on affine forms. What the columns stand for is up to the caller."""

from collections.abc import Callable

import numpy as np

from isingc.circuit.affine import Affine
from isingc.errors import LimitError
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, spread
from isingc.limits import MAX_TERMS


def is_linear(op: Op) -> bool:
    if isinstance(op, ops.Multiply | ops.MatMul):
        return any(operand.is_constant for operand in op.operands)
    return isinstance(op, ops.Variable | ops.Gather | ops.Add | ops.Sum)


def apply_linear(op: Op, forms_of: Callable[[Op], Affine], value_of: Callable[[Op], Numbers]) -> Affine:
    """One form for each element of a linear op, from its operands' forms and its constant factor's flat value."""

    def spread_forms(operand: Op) -> Affine:
        forms = forms_of(operand)
        return forms if operand.size == op.size else forms[spread(operand.shape, op.shape)]

    match op:
        case ops.Gather() if op.is_reshape:
            return forms_of(op.operands[0])
        case ops.Gather():
            return Affine.concatenate([forms_of(operand) for operand in op.operands])[op.index.ravel()]
        case ops.Add():
            return spread_forms(op.operands[0]) + spread_forms(op.operands[1])
        case ops.Sum():
            return forms_of(op.operands[0]).summed_by(op.operands[0].shape[-1], op.size)
        case ops.Multiply():
            unknown, factor = sorted(op.operands, key=lambda operand: operand.is_constant)
            values = value_of(factor)
            return spread_forms(unknown) * (values[0] if factor.size == 1 else values[spread(factor.shape, op.shape)])
    a, b = op.operands
    owners, left, right = matrix_terms(op, value_of)
    terms = forms_of(b)[right] * value_of(a)[left] if a.is_constant else forms_of(a)[left] * value_of(b)[right]
    return terms.summed(owners, op.size)


def matrix_terms(op: Op, value_of: Callable[[Op], Numbers]) -> tuple[Array, Array, Array]:
    """The flat elements of the result and of both sides, for each product at which no constant side is zero."""
    a, b = op.operands
    (height, inner), width = a.shape, b.shape[1]
    used: Array = np.ones((1, 1, inner), bool)
    if a.is_constant:
        used = value_of(a).data.reshape(height, 1, inner) != 0
    elif b.is_constant:
        used = value_of(b).data.reshape(inner, width).T[None] != 0
    if op.size * inner > 4 * MAX_TERMS:
        raise LimitError(f"this product has {op.size * inner:,} terms, and the limit is {MAX_TERMS:,}")
    owners, k = np.divmod(np.flatnonzero(np.broadcast_to(used, (height, width, inner))), max(inner, 1))
    i, j = np.divmod(owners, width)
    return owners, i * inner + k, k * width + j
