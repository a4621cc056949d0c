"""Long addition: a wide sum is added up one column of digits at a time, and each column carries into the next.

A gadget squares its row, and so its coefficients. A column's coefficients are digits, so they depend on the radix
alone. At the least limit, 3, every gate is a full adder.
"""

from typing import Literal, NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, first_of_runs, reduce_runs
from isingc.circuit.gates import Carry, Digits
from isingc.ir.numbers import Array, Numbers
from isingc.lowering.builder import MAX_FORM_PEAK, Builder
from isingc.lowering.digits import spell

# With no limit given. Its square leaves 29 of float64's 53 bits for the weight and for the number of rows.
_USUAL_LIMIT = 2**12 - 1

# What becomes of the digits below the carry: a slack takes them, the caller reads them, or they must be 0.
Remainder = Literal["ignored", "kept", "zero"]


class Quotients(NamedTuple):
    """Each form equals `upper * unit + remainder`, with its remainder in 0..unit-1."""

    upper: Affine
    units: Array  # powers of two, as Python integers
    remainders: Affine  # 0 unless they are kept


def are_wide(builder: Builder, forms: Affine, lo: Array, hi: Array) -> Array:
    """Whether each whole-number form needs carries, if a gadget is to hold it within lo..hi."""
    limit = builder.options.max_coefficient or MAX_FORM_PEAK
    if 2 * max(forms.coef.peak, forms.const.peak, Numbers(lo).peak, Numbers(hi).peak) <= limit:
        return np.zeros(len(forms), bool)
    return np.asarray(forms.widths(lo, hi) > limit)


def divide_until_narrow(builder: Builder, forms: Affine, lo: Array, hi: Array, remainder: Remainder) -> Quotients:
    """Takes columns off whole-number forms, until a gadget can hold each within `lo // unit` and `hi // unit`."""
    count, lo, hi = len(forms), lo.astype(object), hi.astype(object)
    units, remainders = np.ones(count, object), Affine.constants(np.zeros(count, np.int64))
    is_wide = are_wide(builder, forms, lo, hi)
    builder.note("carries", np.count_nonzero(is_wide))
    while is_wide.any():
        rows = np.flatnonzero(is_wide)
        radix = _choose_radix(forms[rows], _limit(builder))
        upper, digits = _take_column(builder, forms[rows], radix, remainder)
        if remainder == "kept":
            remainders += (digits * Numbers(units[rows]).narrowed()).summed(rows, count)
        forms = forms.with_rows(rows, upper)
        units[rows] *= radix
        is_wide &= forms.widths(lo // units, hi // units) > _limit(builder)
    return Quotients(forms, units, remainders)


def shift_right(builder: Builder, forms: Affine, places: int) -> Affine:
    """`form // 2**places`."""
    builder.note("carries", len(forms))
    divisor = 2**places
    while divisor > 1:
        radix = min(divisor, _choose_radix(forms, _limit(builder)))
        forms, divisor = _take_column(builder, forms, radix, "ignored")[0], divisor // radix
    return forms


def as_number(builder: Builder, kind: str, forms: Affine, tops: Array) -> Affine:
    """The same values as binary numbers, however wide. Feasible states keep each form in 0..top, and no top is 0."""
    if not are_wide(builder, forms, 0 * tops, tops).any():
        return spell(builder, kind, forms, tops)
    upper, units, remainders = divide_until_narrow(builder, forms, 0 * tops, tops, "kept")
    # A number with no digits has no gadget, and then nothing would keep the upper part at 0.
    return remainders + spell(builder, kind, upper, np.maximum(tops // units, 1)) * Numbers(units).narrowed()


def _limit(builder: Builder) -> int:
    """One less than a power of two, so that a column within it has a binary number within it too."""
    return (1 << ((builder.options.max_coefficient or _USUAL_LIMIT) + 1).bit_length() - 1) - 1


def _choose_radix(forms: Affine, limit: int) -> int:
    """The largest whose columns fit the limit. Rows too long for that are cut into runs, and for those the square root
    of the limit balances the number of columns against the number of runs."""
    radix, least = (limit + 1) // 2, 1 << limit.bit_length() // 2
    sizes = (abs(forms.coef.data) % radix).astype(np.int64)
    while radix > least and reduce_runs(np.add, sizes % radix, forms.indptr).max() + radix - 1 > limit:
        radix //= 2
    return radix


def _lowest_column(forms: Affine, radix: int) -> Affine:
    """Equal to the form modulo the radix, with coefficients below the radix and a least value in 0..radix-1."""
    coef = forms.coef.data
    terms = Affine.from_terms(
        forms.rows, forms.cols, (np.sign(coef) * (abs(coef) % radix)).astype(np.int64), len(forms)
    )
    least = terms.extremes()[0]
    return terms + (((forms.const.data % radix).astype(np.int64) + least) % radix - least)


def _take_column(builder: Builder, forms: Affine, radix: int, remainder: Remainder) -> tuple[Affine, Affine]:
    """`form // radix`; and `form % radix`, which is right only if it is kept."""
    count, column = len(forms), _lowest_column(forms, radix)
    upper = (forms - column).divided(np.full(count, radix))
    while (is_crowded := column.extremes()[1] > _limit(builder)).any():
        runs, owners = _cut_into_runs(column, is_crowded, _limit(builder) - radix + 2)
        carries, digits = _add_up(builder, runs, radix)
        column, upper = column + (digits - runs).summed(owners, count), upper + carries.summed(owners, count)
    tops = column.extremes()[1] // radix
    if remainder != "kept":
        # Even a column that cannot carry gets a gate. It may have to be 0; and a number whose range stands in for a
        # constraint must stay upstream of that constraint.
        gate, rows = (Carry, np.arange(count)) if remainder == "zero" else (Digits, np.flatnonzero(column.lengths))
        carries = spell(builder, "carry", column[rows], np.maximum(tops[rows], 1), radix, gate=gate)
        return upper + carries.summed(rows, count), column
    rows = np.flatnonzero(tops)
    carries, digits = _add_up(builder, column[rows], radix)
    return upper + carries.summed(rows, count), column.with_rows(rows, digits)


def _add_up(builder: Builder, columns: Affine, radix: int) -> tuple[Affine, Affine]:
    """`column // radix` and `column % radix`, for columns that are never negative and can reach the radix."""
    number = spell(builder, "carry", columns, columns.extremes()[1] | (radix - 1))
    is_digit = number.coef.data < radix  # by the choice of top, every other weight is a multiple of the radix
    return number.only(~is_digit).divided(np.full(len(columns), radix)), number.only(is_digit)


def _cut_into_runs(columns: Affine, is_crowded: Array, stride: int) -> tuple[Affine, Array]:
    """Runs of the crowded rows' terms, each with a least value of 0; and the row of each.

    A run starts wherever the sizes so far pass a multiple of the stride. A row's short last run is left out.
    """
    rows, sizes = columns.rows, np.abs(columns.coef.data)
    before = np.cumsum(sizes) - sizes
    run = (before - before[columns.indptr[rows]]) // stride
    terms = np.flatnonzero(is_crowded[rows] & (run < np.maximum(run[columns.indptr[rows + 1] - 1], 1)))
    keys = (rows[terms] << 32) + run[terms]
    firsts = first_of_runs(keys)
    runs = Affine.from_terms(np.searchsorted(keys[firsts], keys), columns.cols[terms], columns.coef[terms], len(firsts))
    return runs - runs.extremes()[0], rows[terms[firsts]]
