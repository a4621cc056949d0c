"""Rectifiers, quotients and maxima of forms too wide for their own gadgets, from comparisons and carries alone."""

import numpy as np

from isingc.circuit.affine import Affine, alike
from isingc.ir.numbers import Array, Numbers
from isingc.lowering.builder import Builder
from isingc.lowering.carries import as_number, shift_right
from isingc.lowering.digits import bit_lengths
from isingc.lowering.products import multiply
from isingc.lowering.staircases import step_function


def _are_positive(builder: Builder, forms: Affine, lo: Array, hi: Array) -> Affine:
    cuts, limits = Numbers(np.ones((len(forms), 1), np.int64)), Numbers(np.column_stack([lo, hi]))
    return step_function(builder, forms, cuts, np.arange(2), limits, in_objective=False)


def _times(builder: Builder, switches: Affine, forms: Affine) -> Affine:
    return multiply(builder, switches, forms, np.arange(len(forms)), len(forms), in_objective=False)


def rectify_wide(builder: Builder, forms: Affine, lo: Array, hi: Array) -> Affine:
    """`max(form, 0)`, for whole-number forms in lo..hi."""
    return _times(builder, _are_positive(builder, forms, lo, hi), forms)


def divide_wide(builder: Builder, forms: Affine, divisors: Array, hi: Array) -> Affine:
    """`form // divisor`, for whole-number forms in 0..hi."""
    reciprocals = [_reciprocal(divisor, top) for divisor, top in zip(divisors.tolist(), hi.tolist(), strict=True)]
    scaled = forms * Numbers(np.array([factor for factor, _ in reciprocals], object)).narrowed()
    batches = alike(np.array([places for _, places in reciprocals]))
    quotients = Affine.assembled([(rows, shift_right(builder, scaled[rows], places)) for places, rows in batches])
    return as_number(builder, "quotient", quotients, hi // divisors)


def _reciprocal(divisor: int, top: int) -> tuple[int, int]:
    """A factor and the least number of places such that `n * factor >> places == n // divisor` for n in 0..top.

    With `factor * divisor = 2**places + excess`, the left side rounds down `(n + n * excess / 2**places) / divisor`.
    """
    places = 0
    while top * (-(2**places) % divisor) >= 2**places:
        places += 1
    return -(-(2**places) // divisor), places


def maximum_wide(builder: Builder, forms: Affine, lo: Array, hi: Array, wants_index: bool) -> Affine:
    """For each row of bounds (items, arity), the largest of its forms or its lowest index, by a knockout tournament."""
    (count, arity), lo, hi = lo.shape, lo.astype(object).ravel(), hi.astype(object).ravel()
    indexes = Affine.constants(np.tile(np.arange(arity), count))
    while arity > 1:
        places = np.arange(count * arity).reshape(count, arity)
        first, second, going_on = places[:, : arity - 1 : 2].ravel(), places[:, 1::2].ravel(), places[:, ::2].ravel()
        lead = forms[second] - forms[first]
        wins = _are_positive(builder, lead, lo[second] - hi[first], hi[second] - lo[first])
        if wants_index:
            indexes += _times(builder, wins, indexes[second] - indexes[first]).summed(first, len(forms))
        if arity > 2 or not wants_index:
            forms += _times(builder, wins, lead).summed(first, len(forms))
        lo[first], hi[first] = np.maximum(lo[first], lo[second]), np.maximum(hi[first], hi[second])
        forms, indexes, lo, hi, arity = forms[going_on], indexes[going_on], lo[going_on], hi[going_on], -(-arity // 2)
        if arity > 1 or not wants_index:
            forms = _shortened(builder, forms, lo, hi)
    return indexes if wants_index else forms


def _shortened(builder: Builder, forms: Affine, lo: Array, hi: Array) -> Affine:
    """Long winners as binary numbers. Otherwise each round would triple their terms, and the sum of their sizes."""
    rows = np.flatnonzero((hi > lo) & (forms.lengths > 2 * bit_lengths(hi - lo)))
    if not len(rows):
        return forms
    least = Numbers(lo[rows]).narrowed()
    return forms.with_rows(rows, as_number(builder, "sum", forms[rows] - least, (hi - lo)[rows]) + least)
