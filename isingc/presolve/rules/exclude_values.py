"""A `!=` in which one column is still open takes a value from that column."""

import numpy as np

from isingc.presolve.state import State


def exclude_values(state: State) -> int:
    """Afterwards that value is not a bound of the column, nor in the domain of an entry that can have holes."""
    domains, before = state.domains, state.domains.changes
    if not state.rows.excludes.any():
        return 0
    stated = state.rows.take(np.flatnonzero(state.rows.excludes))
    rows = stated.without_fixed(domains.lo, domains.hi)
    for row in np.flatnonzero((rows.forms.lengths == 0) & (rows.lo == 0))[:1]:
        raise domains.contradiction(rows.keys[row], domains.cause_of(stated.forms.row(row).cols))
    rows = rows.take(np.flatnonzero(rows.forms.lengths == 1))
    cols, coef = rows.forms.cols, rows.forms.coef.data
    values = rows.lo // coef
    hits = np.flatnonzero((rows.lo % coef == 0) & (domains.lo[cols] <= values) & (values <= domains.hi[cols]))
    cols, values, keys = cols[hits], values[hits].astype(np.int64), rows.keys[hits]
    is_lo, is_hi = values == domains.lo[cols], values == domains.hi[cols]
    is_inner = ~is_lo & ~is_hi & (cols < domains.entry_count) & domains.can_mark(cols)
    domains.remove(cols[is_inner], values[is_inner], keys[is_inner])
    domains.raise_lo(cols[is_lo], values[is_lo] + 1, keys[is_lo])
    domains.lower_hi(cols[is_hi], values[is_hi] - 1, keys[is_hi])
    return domains.changes - before
