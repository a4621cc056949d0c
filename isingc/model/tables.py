"""`table`: any Python function, compiled by listing its values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from isingc.errors import LimitError, ModelError, PrecisionError
from isingc.ir import ops
from isingc.limits import MAX_TABLE_ROWS
from isingc.lowering.reachable_values import joint_values
from isingc.model.context import here, located
from isingc.model.expr import Expr, as_op
from isingc.model.keyed import sorted_alike


@located
def table(function: Callable[..., Any], *arguments: Any) -> Expr:
    """`function(*arguments)`. It is called now, once for each combination of values that the arguments can reach.

    Each argument arrives whole, as a NumPy array or a number, and every result must have the same shape. Axes
    that have the same keys arrive in the same order, which is that of the first unknown. The result has no keys.
    """
    operands = sorted_alike(arguments)
    if any(operand.is_inexact for operand in operands):
        raise PrecisionError("the arguments of a table must be exact", hint="round them with `quantize` or `levels=`")
    if all(operand.is_constant for operand in operands):
        return Expr(as_op(function(*(Expr(operand).value for operand in operands))))
    keys = joint_values(operands)
    if keys is None:
        raise LimitError(
            f"the arguments of this table can take more than {MAX_TABLE_ROWS:,} combinations of values",
            hint="use fewer or coarser arguments, or split the function into several tables",
        )
    stops = np.cumsum([operand.size for operand in operands]).tolist()
    columns = []
    for operand, stop in zip(operands, stops, strict=True):
        column = keys[:, stop - operand.size : stop].reduced().plain().reshape(keys.shape[0], *operand.shape)
        columns.append(list(column.copy()) if operand.shape else column.tolist())
    results = [np.asarray(function(*row)) for row in zip(*columns, strict=True)]
    if len({result.shape for result in results}) > 1:
        raise ModelError("a table's function must give results of one shape")
    values = as_op(np.stack(results))
    return Expr(ops.Table((values, *operands), values.shape[1:], here(), keys))
