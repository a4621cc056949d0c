"""The permutation rule, for routing and assignment: a table of bits with one set in each row and each column.

Rows and columns are *lines*. In any state, keep a largest set of bits that share no line, clear the rest, and fill the
k rows that are then empty. Let G be the most that clearing a bit can cost, M the most that a bit can add to a partial
permutation, and P the sum of the lines' penalties. By Hall's theorem some rows reach k fewer columns, and some columns
k fewer rows, so P is at least 2k. The bits that were set beyond n number at most P / 2, so at most P are cleared. Each
line is therefore bounded by M / 2 + G. After centring, G is usually 0, and for a tour M / 2 is about the longest edge.

If columns may stay empty, as with more columns than rows, clear bits from overfull lines one by one and fill the empty
rows. Each unit of penalty pays for at most one bit of each kind, so the bound is M + G.

Some bits may also be required to be set, like the start of a tour, and b of them are not. Let G be 0, and first clear
the lines of all required bits. Each bit that goes adds at most 1 to the penalty of the line that crosses it, and a
cleared line loses no more such bits than its own penalty, or one more if its required bit was unset. So with k empty
rows among the rest, P was at least 2k - 2b, and k + b bits must be set: each unset required bit is bounded by 2M.
"""

from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import offsets
from isingc.ir.numbers import Array
from isingc.penalties.assembly import Quadratic, find_components
from isingc.penalties.unweighted import UnweightedModel

_CACHED_COUPLERS = 2**14  # so many at a time stay in the processor's cache
_MOST_CELLS = 2**25  # of the table of each bit's strongest coupler to each line: a permutation of about 320


class _Tables(NamedTuple):
    """The whole tables of bits that a model has."""

    bits: Array
    table: Array  # of each of those bits
    lines: Array  # (2, bits): its row and its column, among the model's rows
    places: Array  # (2, bits): the same, counted within the table


def bound_by_permutation(model: UnweightedModel) -> Array:
    rows, bounds = model.rows, model.no_bounds()
    pins, required = _find_required_bits(model)
    found = _find_tables(model, pins)
    if found is None or len(found.bits) * (found.places.max() + 1) > _MOST_CELLS:
        return bounds
    objective, count = model.objective, len(rows.lo)

    def find_most(by_bit: Array) -> Array:
        """For each of `found.bits`, the most in its table, and at least 0."""
        most = np.zeros(count)
        np.maximum.at(most, found.table, by_bit)
        return most[found.table]

    adding = find_most(_bound_adding(objective, found))
    is_negative = objective.linear[found.bits].min() < 0 or objective.upper.data.min(initial=0) < 0
    clearing = find_most(-objective.flip_costs[0][found.bits]) if is_negative else 0 * adding
    is_partial = find_most(np.count_nonzero(rows.lo[found.lines] < 1, axis=0)) > 0
    by_bit = np.where(is_partial, adding, adding / 2) + clearing
    by_bit[(find_most(np.isin(found.bits, required) + 0) > 0) & (is_partial | (clearing > 0))] = np.inf
    per_step, of_bit = np.full(count, np.inf), np.full(len(objective.linear), np.inf)
    per_step[found.lines], of_bit[found.bits] = by_bit, by_bit
    bounds = rows.share_out(per_step)
    bounds[pins] = 4 * of_bit[required]
    return bounds


def _bound_adding(objective: Quadratic, found: _Tables) -> Array:
    """What each bit can add to a partial permutation. Of its couplers to a line, only the strongest counts."""
    width, size = len(objective.linear), int(found.places.max()) + 1
    table = np.full(width, -1, np.int32)
    table[found.bits] = found.table
    first, second, gains, base = objective.heads, objective.upper.indices, objective.upper.data, objective.linear
    if np.ptp(found.table) or len(found.bits) < width:
        is_inner = (table[first] == table[second]) & (table[first] >= 0)
        base = base + objective.over_couplers(gains.clip(0) * ~is_inner)
        first, second, gains = first[is_inner], second[is_inner], gains[is_inner]
    starts, lines = np.zeros(width, np.intp), np.zeros((2, width), np.intp)
    starts[found.bits], lines[:, found.bits] = np.arange(len(found.bits)) * size, found.places
    strongest = np.zeros((2, len(found.bits) * size))
    for start in range(0, len(gains), _CACHED_COUPLERS):
        some = slice(start, start + _CACHED_COUPLERS)
        ends = first[some].astype(np.intp), second[some].astype(np.intp)
        for bit, other in (ends, ends[::-1]):
            cells = starts.take(bit)
            for side in (0, 1):
                np.maximum.at(strongest[side], cells + lines[side].take(other), gains[some])
    sums = strongest.reshape(2, -1, size).sum(axis=2)
    return np.asarray(base[found.bits] + np.minimum(*sums))


def _find_required_bits(model: UnweightedModel) -> tuple[Array, Array]:
    """The items whose penalty is 1 less one bit, and those bits. The item's constraint holds just if the bit is set."""
    items, bits = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for gadget, start in zip(model.gadgets, model.starts.tolist(), strict=False):
        if gadget.is_pin:
            misses, owners = gadget.penalty.left, gadget.penalty.owners
            rows = np.flatnonzero((misses.lengths == 1) & (misses.const.data == 1) & (np.bincount(owners)[owners] == 1))
            rows = rows[misses.coef.data[misses.indptr[rows]] == -1]
            items.append(start + owners[rows])
            bits.append(misses.cols[misses.indptr[rows]])
    is_row = model.rows.of_item[np.concatenate(items)] >= 0
    return np.concatenate(items)[is_row], np.concatenate(bits)[is_row]


def _find_tables(model: UnweightedModel, pins: Array) -> _Tables | None:
    rows, forms = model.rows, model.rows.forms
    is_pin = np.zeros(len(forms), bool)
    is_pin[rows.of_item[pins]] = True
    is_exact = (rows.lo == 1) & (rows.hi == 1) & rows.is_count & ~is_pin
    if not is_exact.any():
        return None
    owners = forms.rows
    is_twice = (np.bincount(forms.cols[~is_pin[owners]], minlength=len(rows.is_locked)) == 2) & ~rows.is_locked
    is_line = rows.is_count & (rows.hi == 1) & (forms.lengths > 1) & ~is_pin & rows.has_only(is_twice[forms.cols])
    terms = np.flatnonzero(is_twice[forms.cols] & ~is_pin[owners])
    terms = terms[np.argsort(forms.cols[terms], kind="stable")]
    bits, ends = forms.cols[terms[::2]], owners[terms].reshape(-1, 2).T
    table = find_components(ends[0], ends[1], len(forms))

    def count_by_table(lines: Array) -> Array:
        return np.bincount(table[lines], minlength=len(forms))

    # The columns are the lines that cross one exact line. Each must cross every row, in one bit.
    leader = np.full(len(forms), -1)
    leader[table[is_exact]] = np.flatnonzero(is_exact)
    is_column = np.zeros(len(forms), bool)
    is_column[ends[::-1][ends == leader[table[ends]]]] = True
    lines = np.where(is_column[ends[0]], ends[::-1], ends)
    heights, widths = count_by_table(~is_column), count_by_table(is_column)
    crossings = np.unique(lines[0] * len(forms) + lines[1]) // len(forms)
    is_whole = (count_by_table(lines[0]) == heights * widths) & (count_by_table(crossings) == heights * widths)
    is_whole &= (heights == widths) | ((heights < widths) & (count_by_table(is_column & is_exact) == 0))
    is_whole[table[~is_line | ~(is_column | is_exact)]] = False
    is_whole[table[lines[0][is_column[lines[0]] | ~is_column[lines[1]]]]] = False
    kept = is_whole[table[lines[0]]]
    if not kept.any():
        return None
    order = np.argsort(keys := 2 * table + is_column, kind="stable")
    places = np.empty(len(forms), np.int64)
    places[order] = np.arange(len(forms)) - offsets(np.bincount(keys))[keys[order]]
    return _Tables(bits[kept], table[lines[0, kept]], lines[:, kept], places[lines[:, kept]])
