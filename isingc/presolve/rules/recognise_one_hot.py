"""Bits of which exactly one is set are one category. A permutation matrix thus becomes categories that all differ."""

import numpy as np

from isingc.circuit.affine import reduce_runs
from isingc.presolve.state import State

_FEWEST_BITS = 3  # of two bits, one defines the other


def recognise_one_hot(state: State) -> int:
    """Afterwards every such row is a category, or shares a bit with one that is."""
    domains, rows = state.domains, state.rows
    if not rows.is_stated_equality.any():
        return 0
    rows = rows.take(np.flatnonzero(rows.is_stated_equality)).without_fixed(*state.find_enforced_bounds())
    forms, (lows, steps) = rows.forms, state.program.grids
    is_bit = state.find_plain_entries() & (domains.lo == 0) & (domains.hi == 1)
    is_bit[: domains.entry_count] &= (lows.data == 0) & (steps.data == steps.den)
    is_member = is_bit[forms.cols] & (forms.coef.data == np.repeat(rows.lo, forms.lengths))
    is_in_reach = (forms.lengths >= _FEWEST_BITS) & (forms.lengths <= state.longest_row)
    found = np.flatnonzero(reduce_runs(np.minimum, is_member, forms.indptr) & is_in_reach)
    # Bits that lie side by side go first: in a matrix those are the rows, which `onehot` would have made.
    extent = forms.cols[forms.indptr[found + 1] - 1] - forms.cols[forms.indptr[found]] + 1
    is_taken, chosen, stops = np.zeros(domains.entry_count, bool), [], forms.indptr.tolist()
    for row in found[np.argsort(extent / forms.lengths[found], kind="stable")].tolist():
        bits = forms.cols[stops[row] : stops[row + 1]]
        if not is_taken[bits].any():
            is_taken[bits] = True
            chosen.append(row)
    state.one_hot_rows = rows.take(np.sort(np.array(chosen, np.int64)))
    state.is_absorbed[state.one_hot_rows.clauses] = True
    return len(chosen)
