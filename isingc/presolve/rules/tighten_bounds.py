"""Bounds from linear rows: no term can exceed what its row leaves when all the others are at their least."""

import numpy as np

from isingc.circuit.affine import reduce_runs
from isingc.presolve.domains import Domains
from isingc.presolve.rows import Rows, activity
from isingc.presolve.state import State


def tighten_bounds(state: State) -> int:
    """Afterwards each row can be met, in real numbers, with any one of its columns at either bound."""
    domains, before = state.domains, state.domains.changes
    rows = waiting = state.rows.take(np.flatnonzero(~state.rows.excludes))
    while len(waiting) and state.spend(len(waiting.forms.cols) + len(rows.forms.cols) // 8):
        widths, changes = domains.hi - domains.lo, domains.changes
        _tighten_once(waiting, domains)
        if domains.changes == changes:
            break
        has_moved = domains.hi - domains.lo < widths
        waiting = rows.take(np.flatnonzero(reduce_runs(np.maximum, has_moved[rows.forms.cols], rows.forms.indptr)))
    return domains.changes - before


def _tighten_once(rows: Rows, domains: Domains) -> None:
    forms = rows.forms
    swing, least, most = activity(forms, domains.lo, domains.hi)
    room_up, room_down = rows.hi - least, most - rows.lo
    room = np.minimum(room_up, room_down)
    for row in np.flatnonzero(room < 0)[:1]:
        raise domains.contradiction(rows.keys[row], domains.causes[:, forms.row(row).cols].ravel())
    terms = np.flatnonzero(swing > np.repeat(room, forms.lengths))
    if not len(terms):
        return
    owners = np.searchsorted(forms.indptr, terms, side="right") - 1
    cols, coef, keys = forms.cols[terms], forms.coef.data[terms], rows.keys[owners]
    above_lo = np.where(coef > 0, room_up[owners], room_down[owners]) // np.abs(coef)
    below_hi = np.where(coef > 0, room_down[owners], room_up[owners]) // np.abs(coef)
    hi, lo = domains.lo[cols] + above_lo, domains.hi[cols] - below_hi
    domains.lower_hi(cols, hi, keys)
    domains.raise_lo(cols, lo, keys)
