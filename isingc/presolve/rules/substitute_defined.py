"""An entry that an equality defines needs no bits, if the definition cannot leave the entry's domain.

Otherwise the entry stays: it is the slack of a range, which would need as many bits, and it keeps running sums sparse.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.errors import LimitError
from isingc.ir import ops
from isingc.ir.numbers import Array, Numbers
from isingc.ir.op import spread
from isingc.presolve.rows import Rows, activity
from isingc.presolve.state import State
from isingc.presolve.support import find_support

_MOST_ROUNDS = 24  # a round about halves a chain of equalities
_MOST_FILL = 32  # terms that one definition may add to other rows; each of them is a coupler with the whole row


def substitute_defined(state: State) -> int:
    """Afterwards no row reads a defined entry, and no definition does."""
    if not _find_equalities(state.rows).any():
        return 0
    domains = state.domains
    lo, hi = state.find_enforced_bounds()
    state.rows, grains = state.rows.without_fixed(lo, hi), np.full(len(lo), -1)
    steps = state.program.grids[1]
    grains[: domains.entry_count] = np.where(state.is_whole, np.minimum(steps.data // steps.den, 2**62), 0)
    for op, (start, den) in state.linear.atoms.items():
        grains[start : start + op.size] = den == 1
    for _ in range(_MOST_ROUNDS):
        if not _substitute_once(state, lo, hi, grains):
            break
    return len(state.defined)


def _find_equalities(rows: Rows) -> Array:
    return np.asarray(rows.is_stated_equality & (rows.forms.lengths > 1))


def _substitute_once(state: State, lo: Array, hi: Array, grains: Array) -> bool:
    """`grains` has the step of each column of integers, 0 for one of fractions, and -1 for a mark."""
    numbers = np.flatnonzero(_find_equalities(state.rows))
    rows = state.rows.take(numbers)
    forms, owners = rows.forms, rows.forms.rows
    swing, least, most = activity(forms, lo, hi)
    if state.linear.atoms:
        least, most = _bound_products(state, forms, lo, hi, least, most)
    # The rest of the row spans no more than the entry does, on either side.
    is_pivot = (np.abs(forms.coef.data) == 1) & (swing >= np.maximum(most - rows.lo, rows.lo - least)[owners])
    if not is_pivot.any():
        return False
    is_pivot &= (state.find_plain_entries() & ~_find_entries_under_atoms(state, forms.cols))[forms.cols]
    is_pivot &= (reduce_runs(np.minimum, grains[forms.cols], forms.indptr) >= 0)[owners]
    uses = np.bincount(np.concatenate([state.rows.forms.cols, state.definitions.cols]), minlength=len(lo))
    is_pivot &= (uses[forms.cols] - 1) * (forms.lengths[owners] - 2) <= _MOST_FILL
    terms = np.flatnonzero(is_pivot)
    terms = _choose_pivots(forms, terms[np.lexsort((-forms.cols[terms], -swing[terms].astype(float)))], grains)
    if not len(terms):
        return False

    used, pivots, signs = owners[terms], forms.cols[terms], forms.coef[terms]
    definitions = Affine.of_bits(pivots) - (forms[used] - rows.lo[used]) * signs
    state.is_absorbed[rows.clauses[used]] = True
    state.definitions = Affine.concatenate([_replace(state.definitions, pivots, definitions), definitions])
    state.defined = np.concatenate([state.defined, pivots])
    rest = state.rows.take(np.delete(np.arange(len(state.rows)), numbers[used]))
    moved = _replace(rest.forms, pivots, definitions)
    state.rows = replace(rest, forms=moved, lo=rest.lo - moved.const.data, hi=rest.hi - moved.const.data).fitted(lo, hi)
    return True


def _choose_pivots(forms: Affine, terms: Array, grains: Array) -> Array:
    """Greedily, so that no chosen row reads the pivot of another."""
    cols, stops, chosen = forms.cols.tolist(), forms.indptr.tolist(), []
    read, pivots = set[int](), set[int]()
    for term, row in zip(terms.tolist(), forms.rows[terms].tolist(), strict=True):
        run = slice(stops[row], stops[row + 1])
        if cols[term] in read or not pivots.isdisjoint(cols[run]):
            continue
        # An integer is defined only in integers, so that all that reads it stays whole.
        grain = int(grains[cols[term]])
        others = zip(forms.coef.data[run].tolist(), grains[cols[run]].tolist(), strict=True)
        if not grain or all(other and coef * grain % other == 0 for coef, other in others):
            read.update(cols[run])
            pivots.add(cols[term])
            chosen.append(term)
    return np.sort(np.array(chosen, np.int64))


def _replace(forms: Affine, columns: Array, replacements: Affine) -> Affine:
    order = np.argsort(columns)
    places = order[np.searchsorted(columns, forms.cols, sorter=order).clip(max=len(columns) - 1)]
    is_hit = columns[places] == forms.cols
    brought = (replacements[places[is_hit]] * forms.coef[is_hit]).summed(forms.rows[is_hit], len(forms))
    return forms.only(~is_hit) + forms.const + brought


def _find_entries_under_atoms(state: State, columns: Array) -> Array:
    """For each column, whether one of the atoms among `columns` may read it: its definition could then be a circle."""
    is_used, edges = np.zeros(len(state.domains.lo), bool), np.zeros(len(state.domains.lo) + 1, np.int64)
    is_used[columns] = is_used[state.definitions.cols] = True
    for op, (first, last) in find_support(state.linear.atoms, state.domains).items():
        start = state.linear.atoms[op][0]
        reads = is_used[start : start + op.size] & (first <= last)
        np.add.at(edges, first[reads], 1)
        np.add.at(edges, last[reads] + 1, -1)
    return np.asarray(np.cumsum(edges)[:-1] > 0)


def _bound_products(
    state: State, forms: Affine, lo: Array, hi: Array, least: Array, most: Array
) -> tuple[Array, Array]:
    """Tighter bounds on rows with products, whose terms often cancel, as in a product of spins written in bits.

    A product of f and g differs from its tangent plane at their midpoints by at most the product of their radii.
    """

    def find_ends(each: Affine) -> tuple[Numbers, Numbers]:
        whole = Affine(each.indptr, each.cols, Numbers(each.coef.data.astype(object)), Numbers(0 * each.const.data))
        low, high = (Numbers(end, each.den) + each.const for end in activity(whole, lo, hi)[1:])
        return (low + high) * Numbers(1, 2), (high - low) * Numbers(1, 2)

    flat, error = forms, Numbers(np.zeros(len(forms), np.int64))
    for op, (start, den) in list(state.linear.atoms.items()):
        terms = np.flatnonzero((start <= forms.cols) & (forms.cols < start + op.size))
        if not isinstance(op, ops.Multiply) or not len(terms):
            continue
        with suppress(LimitError):
            columns, which = np.unique(forms.cols[terms], return_inverse=True)
            f, g = (state.linear.forms_over_entries(x)[spread(x.shape, op.shape)[columns - start]] for x in op.operands)
            (f_mid, f_radius), (g_mid, g_radius) = find_ends(f), find_ends(g)
            planes = (f * g_mid + g * f_mid - f_mid * g_mid - Affine.of_bits(columns) * Numbers(1, den)) * den
            flat = flat + (planes[which] * forms.coef[terms]).summed(forms.rows[terms], len(forms))
            slips = (f_radius * g_radius * Numbers.of(den))[which] * forms.coef[terms].moved(np.abs)
            error = error + Affine.constants(slips).summed(forms.rows[terms], len(forms)).const
    if flat is forms:
        return least, most
    middle, radius = find_ends(flat)
    low, high = (middle - radius - error).ceiling_on(1), (middle + radius + error).floor()
    return np.maximum(least, low.data), np.minimum(most, high.data)
