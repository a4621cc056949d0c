"""Narrower variables give narrower nonlinear ops, by each op's own interval arithmetic."""

import numpy as np

from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import Op, constant, schedule
from isingc.presolve.state import State


def bound_atoms(state: State) -> int:
    """Afterwards each atom lies within what its op can give on the entries' bounds."""
    domains, before = state.domains, state.domains.changes
    if not state.linear.atoms or domains.causes[:, : domains.entry_count].max() < 0:
        return 0
    if state.spend(sum(op.size for op in schedule(state.linear.atoms))):
        columns, lo, hi = find_atom_bounds(state)
        domains.raise_lo(columns, lo, np.full(len(columns), -1))
        domains.lower_hi(columns, hi, np.full(len(columns), -1))
    return domains.changes - before


def find_atom_bounds(state: State) -> tuple[Array, Array, Array]:
    """Every atom's column, with bounds that hold for all levels within the entries' bounds, feasible or not."""
    domains, limits = state.domains, dict[Op, Numbers]()
    levels = np.column_stack([domains.lo, domains.hi])
    for op in schedule(state.linear.atoms):
        if isinstance(op, ops.Variable):
            limits[op] = op.at(levels[state.program.spans[op.name]].reshape(*op.shape, 2))
        else:
            with np.errstate(all="ignore"):
                limits[op] = constant(op) if op.is_constant else op.bound(*(limits[each] for each in op.operands))
    parts = [np.zeros((0, 3), np.int64)]
    for op, (start, den) in state.linear.atoms.items():
        ends = limits[op].reshape(op.size, -1)
        lo, hi = ends[:, 0].ceiling_on(den).data, (ends[:, -1] * Numbers.of(den)).floor().data
        parts.append(np.column_stack([start + np.arange(op.size), lo, hi]))
    columns, lo, hi = np.concatenate(parts).astype(np.int64).T
    return columns, lo, hi
