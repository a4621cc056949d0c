"""A cap on a maximum caps each of its operands, and so for a floor under a minimum. `abs` and `relu` are maxima."""

from contextlib import suppress

import numpy as np

from isingc.circuit.affine import Affine
from isingc.errors import LimitError
from isingc.ir import ops
from isingc.ir.numbers import Numbers
from isingc.presolve.rows import Rows
from isingc.presolve.state import State


def open_extremes(state: State) -> int:
    """Afterwards each extreme that a requirement has capped has rows that keep its operands within it."""
    domains, added = state.domains, []
    for op, (start, den) in list(state.linear.atoms.items()):
        if not isinstance(op, ops.Extreme) or op in state.opened:
            continue
        causes, source = domains.causes[int(op.largest), start : start + op.size], op.operands[0]
        if causes.max() < 0 or not state.spend(source.size):
            continue
        state.opened.add(op)
        with suppress(LimitError):
            owners = np.arange(source.size) // source.shape[-1]
            excess = state.linear.forms(source) - Affine.of_bits(start + owners) * Numbers(1, den)
            keys = np.where(causes >= 0, causes, causes.max())[owners]
            relation, ends = "<=" if op.largest else ">=", (domains.lo, domains.hi)
            added.append(Rows.relating(excess, relation, keys, np.full(len(keys), -1), ends))
    state.rows = Rows.concatenate([state.rows, *added])
    return sum(map(len, added))
