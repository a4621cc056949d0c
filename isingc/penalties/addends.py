"""The parts that an objective adds up, which may come from several lines."""

from contextlib import suppress

import numpy as np

from isingc.errors import LimitError, Location, ModelError
from isingc.ir import ops
from isingc.ir.op import Op, flat_bounds

_DOMINANCE = 1_000  # a part that is so many times the others accounts for three of the objective's digits by itself


def find_addends(objective: Op) -> list[Op]:
    """Those that depend on a variable. A sum that is negated, as costs are under `maximize`, is opened too."""
    parts, seen, stack = [], set(), [objective]
    while stack:
        op = stack.pop()
        if op not in seen and not op.is_constant:
            seen.add(op)
            if isinstance(op, ops.Add | ops.Sum | ops.Gather) or _is_negation(op):
                stack += op.operands
            elif op.size:
                parts.append(op)
    return parts


def _is_negation(op: Op) -> bool:
    if not isinstance(op, ops.Multiply) or not isinstance(factor := op.operands[1], ops.Const):
        return False
    return not factor.shape and bool(factor.data.data == -factor.data.den)


def locate_largest(objective: Op | None) -> Location | None:
    """The line of the part that dwarfs those of all other lines, such as a `prefer`; else the objective's own."""
    if objective is None or objective.loc is None:
        return None
    parts = [part for part in find_addends(objective) if part.loc and not isinstance(part, ops.Variable)]
    lines = np.array([part.loc.line for part in parts if part.loc])
    with suppress(LimitError, ModelError):  # bounds are exact, and the objective's floats need not allow that
        if len(set(lines)) > 1:
            sizes = np.array([np.abs(flat_bounds(part).floats()).max() for part in parts])
            line = lines[sizes.argmax()]
            if line != objective.loc.line and sizes.max() > _DOMINANCE * sizes[lines != line].max():
                return parts[sizes.argmax()].loc
    return objective.loc
