"""Requirements as relations on sums, which is how presolve, the lowering and the searches read them."""

from typing import NamedTuple

import numpy as np

from isingc.ir import ops
from isingc.ir.numbers import Array
from isingc.ir.op import Op, bounds, positions
from isingc.ir.program import Program

_NEGATED = {">=": "<", ">": "<=", "==": "!=", "!=": "=="}


class Demand(NamedTuple):
    """Each row of `op`'s flat elements in `rows`, added up, must stand in the relation to `target`."""

    op: Op
    rows: Array
    relation: str
    target: int
    requirement: int
    elements: Array  # of the requirement, for naming


def is_boolean(op: Op) -> bool:
    """Whether its bounds show that it is always 0 or 1."""
    limits = bounds(op)
    return limits.is_exact and limits.den == 1 and bool(((limits.data >= 0) & (limits.data <= 1)).all())


def demands(program: Program) -> list[Demand]:
    """The requirements, pushed down through `and`, `all`, `not` and rearrangements."""
    found = []
    stack = [
        (c.holds, np.arange(c.holds.size), True, n, np.arange(c.holds.size)) for n, c in enumerate(program.requirements)
    ]
    stack.reverse()
    while stack:
        op, rows, truth, number, elements = stack.pop()
        source = op.operands[0] if op.operands and not op.is_constant else None
        if not len(rows):
            continue
        if source is not None and isinstance(op, ops.Gather):
            picked, start = op.index.ravel()[rows], 0
            for operand in op.operands:
                mine = (start <= picked) & (picked < start + operand.size)
                stack.append((operand, picked[mine] - start, truth, number, elements[mine]))
                start += operand.size
        elif source is None or source.is_inexact or not isinstance(op, ops.Compare | ops.Extreme):
            found.append(Demand(op, rows[:, None], "==", int(truth), number, elements))
        elif isinstance(op, ops.Compare):
            if op.relation in ("==", "!=") and isinstance(source, ops.Compare | ops.Extreme) and is_boolean(source):
                stack.append((source, rows, truth == (op.relation == "!="), number, elements))
            else:
                found.append(
                    Demand(source, rows[:, None], op.relation if truth else _NEGATED[op.relation], 0, number, elements)
                )
        elif not is_boolean(source):
            found.append(Demand(op, rows[:, None], "==", int(truth), number, elements))
        else:
            width = source.shape[-1]
            members = positions(source.shape).reshape(-1, width)[rows]
            if truth != op.largest:
                stack.append((source, members.ravel(), truth, number, np.repeat(elements, width)))
            else:
                found.append(Demand(source, members, *((">", 0) if truth else ("<", width)), number, elements))
    return found
