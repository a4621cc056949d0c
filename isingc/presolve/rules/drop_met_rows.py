"""A row that holds everywhere within the entries' bounds has done its work."""

import numpy as np

from isingc.presolve.rows import activity
from isingc.presolve.state import State


def drop_met_rows(state: State) -> int:
    """Afterwards each row over entries alone can fail.

    Other rows stay. The new variables will enforce the bounds of entries, but not those of marks and atoms.
    """
    domains, rows = state.domains, state.rows
    if not domains.changes:
        return 0
    least, most = activity(rows.forms, domains.lo, domains.hi)[1:]
    is_met = np.where(rows.excludes, (rows.lo < least) | (most < rows.lo), (rows.lo <= least) & (most <= rows.hi))
    is_met &= (rows.forms.cols[rows.forms.indptr[1:] - 1] < domains.entry_count) & (rows.clauses >= 0)
    state.is_absorbed[rows.clauses[is_met]] = True
    state.rows = rows.take(np.flatnonzero(~is_met))
    return int(is_met.sum())
