"""Finds the line that makes an objective large, since its terms may come from several."""

from contextlib import suppress

import numpy as np

from isingc.errors import LimitError, Location, ModelError
from isingc.ir import ops
from isingc.ir.op import Op, bounds
from isingc.ir.program import Program

_LEAST_SHARE = 0.1  # of an op's size; a smaller operand leaves at least one of its digits unexplained


def locate_largest(program: Program) -> Location | None:
    """Follows the largest term down to where it became large, such as a `prefer` with a huge cost."""
    objective = program.objective
    if objective is None or objective.loc is None:
        return None
    op, loc = objective, objective.loc
    with suppress(LimitError, ModelError):  # bounds are exact, and the objective's floats need not allow that
        while isinstance(op, ops.Add | ops.Sum | ops.Gather | ops.Multiply) and not op.is_constant:
            term = max((each for each in op.operands if not each.is_constant), key=_measure)
            if isinstance(term, ops.Variable) or _measure(term) < _LEAST_SHARE * _measure(op):
                return _locate_preference(program, op, term) or loc
            op = term
            loc = op.loc if op.loc and op.loc.line != loc.line else loc
    return loc


def _locate_preference(program: Program, scaled: Op, terms: Op) -> Location | None:
    """A single preference is multiplied by its cost only on the objective's line, perhaps together with others."""
    loc = terms.loc
    if isinstance(terms, ops.Gather) and terms.shape == scaled.shape:
        picked = terms.index.flat[np.abs(bounds(scaled).floats()).max(axis=-1).argmax()]
        loc = terms.operands[np.searchsorted(np.cumsum([each.size for each in terms.operands]), picked, "right")].loc
    return loc if loc and any(each.loc and each.loc.line == loc.line for each in program.preferences) else None


def _measure(op: Op) -> float:
    return float(np.abs(bounds(op).floats()).max(axis=-1).sum())
