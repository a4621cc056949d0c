"""An entry and its marks say the same thing."""

import numpy as np

from isingc.circuit.affine import offsets
from isingc.presolve.state import State


def link_marks(state: State) -> int:
    """Afterwards an entry's bounds are its first and last level whose mark can be 1, and a fixed entry's mark is 1."""
    domains, before = state.domains, state.domains.changes
    marked = np.flatnonzero(domains.mark_base >= 0)
    if not len(marked):
        return 0
    entries, levels, marks = domains.marks_of(marked)
    taken = np.flatnonzero(domains.lo[marks] == 1)
    domains.raise_lo(entries[taken], levels[taken], domains.cause_of(marks[taken]))
    domains.lower_hi(entries[taken], levels[taken], domains.cause_of(marks[taken]))

    starts = offsets(domains.mark_count[marked])[:-1]
    lo, hi = domains.lo[entries], domains.hi[entries]
    is_possible = (domains.hi[marks] == 1) & (lo <= levels) & (levels <= hi)
    causes = np.maximum.reduceat(domains.cause_of(marks), starts)
    domains.raise_lo(marked, np.minimum.reduceat(np.where(is_possible, levels, hi + 1), starts), causes)
    domains.lower_hi(marked, np.maximum.reduceat(np.where(is_possible, levels, lo), starts), causes)

    causes = domains.cause_of(entries)
    domains.lower_hi(marks, is_possible.astype(np.int64), causes)
    domains.raise_lo(marks, (is_possible & (domains.lo[entries] == domains.hi[entries])).astype(np.int64), causes)
    return domains.changes - before
