"""Narrower variables give narrower nonlinear ops, by each op's own interval arithmetic."""

import numpy as np

from isingc.ir.op import schedule
from isingc.presolve.state import State


def bound_atoms(state: State) -> int:
    """Afterwards each atom lies within what its op can give on the entries' bounds."""
    domains, before = state.domains, state.domains.changes
    if not state.linear.atoms or domains.causes[:, : domains.entry_count].max() < 0:
        return 0
    if state.spend(sum(op.size for op in schedule(state.linear.atoms))):
        columns, lo, hi = state.find_atom_bounds()
        domains.raise_lo(columns, lo, np.full(len(columns), -1))
        domains.lower_hi(columns, hi, np.full(len(columns), -1))
    return domains.changes - before
