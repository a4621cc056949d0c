"""Quotients, rectifiers and maxima: results with too many values for a staircase are binary numbers."""

import numpy as np

from isingc.circuit.affine import Affine, alike, reduce_runs
from isingc.circuit.gates import Maximum, binary_weights
from isingc.ir.numbers import Array, Numbers
from isingc.lowering.builder import WIDE_PEAK, Builder
from isingc.lowering.carries import are_wide, as_number
from isingc.lowering.digits import bit_lengths, spell
from isingc.lowering.polynomials import apply_on_few_groups, items
from isingc.lowering.ranges import find_ranges
from isingc.lowering.staircases import normalised, walls
from isingc.lowering.unary_maximum import unary_maximum
from isingc.lowering.wide import divide_wide, maximum_wide, rectify_wide

_MOST_STEPS = 2  # up to here a wall has no more bits than a binary number


def _range(builder: Builder, forms: Affine, factors: Array, whole: Affine, limits: Numbers) -> tuple[Array, Array]:
    """As `find_ranges`, in the type of `whole`."""
    lo, hi = find_ranges(builder.pool, forms, factors, whole, limits)
    return lo.astype(whole.coef.data.dtype), hi.astype(whole.coef.data.dtype)


def _counted(builder: Builder, kind: str, forms: Affine, divisor: Array, lo: Array, hi: Array) -> Affine:
    """`max(form // divisor, 0)`, for forms in lo..hi."""
    tops = np.maximum(hi // divisor, 0)
    is_few, is_wide = tops <= _MOST_STEPS, are_wide(builder, forms, np.minimum(lo, 0), hi)
    few, many, wide = (np.flatnonzero(mask) for mask in (is_few, ~is_few & ~is_wide, ~is_few & is_wide))
    parts = [(many, spell(builder, kind, forms[many], tops[many], divisor[many], lo[many]))]
    if len(wide) and kind == "rectifier":
        parts.append((wide, rectify_wide(builder, forms[wide], lo[wide], hi[wide])))
    elif len(wide):
        parts.append((wide, divide_wide(builder, forms[wide], divisor[wide], hi[wide])))
    if len(few):
        cuts, limits = divisor[few, None] * np.arange(1, _MOST_STEPS + 1), np.column_stack([lo, hi])[few]
        reached = walls(builder, normalised(builder, forms[few], Numbers(cuts), Numbers(limits)))
        parts.append((few, reached.summed_by(_MOST_STEPS, len(few))))
    return Affine.assembled(parts)


def floor(builder: Builder, forms: Affine, limits: Numbers, in_objective: bool) -> Affine:
    parts, rest = apply_on_few_groups(builder, forms, len(forms), lambda _, values: values[:, 0].floor(), in_objective)
    if len(rest):
        forms = forms[rest]
        factors = np.gcd(Numbers(forms.common_factors()).sized(forms.den), forms.den)
        whole = builder.admit(forms.divided(factors))
        divisor = builder.admit(Affine.constants(forms.den // factors)).const.data
        lo, hi = _range(builder, forms, factors, whole, limits[rest])
        # Terms that the divisor divides can pass straight through. Ancillas do so only if the quotient would have as
        # many digits: otherwise a recurrence would carry all its history along.
        passes = whole.coef.data % divisor[whole.rows] == 0
        ancillas = np.bincount(whole.rows, passes & ~builder.pool.are_declared(whole.cols), len(whole))
        passes &= (ancillas < bit_lengths(hi // divisor - lo // divisor))[whole.rows] | (divisor == 1)[whole.rows]
        passed, whole = whole.only(passes), whole.only(~passes) + whole.const
        lo, hi = np.where(passed.lengths > 0, builder.pool.bounds(whole), (lo, hi))
        base = lo // divisor * divisor
        counted = _counted(builder, "quotient", whole - base, divisor, lo - base, hi - base)
        parts.append((rest, counted + (passed + base).divided(divisor)))
    return Affine.assembled(parts)


def _in_lowest_terms(builder: Builder, forms: Affine, count: int) -> tuple[Affine, Numbers]:
    """Whole-number forms, and for each of `count` items the unit that all its forms are counted in."""
    arity = len(forms) // count
    factors = np.gcd(forms.common_factors(), forms.const.data)
    shared = np.maximum(reduce_runs(np.gcd, factors, np.arange(count + 1) * arity), 1)
    return builder.admit(forms.divided(np.repeat(shared, arity))), Numbers(shared, forms.den)


def condense(builder: Builder, forms: Affine, limits: Numbers) -> Affine:
    """The same values, for use in many sums. A product with few values but many conjunctions becomes a number."""
    if not builder.conjunctions:
        return forms
    is_product = np.array([origin.kind == "and" for origin in builder.pool.origins])
    rows = np.flatnonzero(np.bincount(forms.rows, is_product[builder.pool.origin_numbers(forms.cols)], len(forms)) >= 2)
    if not len(rows) or not forms.coef.is_exact or forms.coef.peak > WIDE_PEAK:
        return forms
    whole, unit = _in_lowest_terms(builder, forms[rows], len(rows))
    lo, hi = _range(builder, forms[rows], unit.data, whole, limits[rows])
    gains = np.flatnonzero((hi > lo) & (bit_lengths(hi - lo) < whole.lengths))
    if not len(gains):
        return forms
    lo, tops = lo[gains], (hi - lo)[gains]
    builder.note("condensed products", len(gains))
    return forms.with_rows(rows[gains], (as_number(builder, "sum", whole[gains] - lo, tops) + lo) * unit[gains])


def rectify(builder: Builder, forms: Affine, limits: Numbers, in_objective: bool) -> Affine:
    """`max(form, 0)`."""

    def function(_: Array, values: Numbers) -> Numbers:
        return values[:, 0].moved(lambda data: np.maximum(data, 0))

    parts, rest = apply_on_few_groups(builder, forms, len(forms), function, in_objective)
    if len(rest):
        whole, unit = _in_lowest_terms(builder, forms[rest], len(rest))
        lo, hi = _range(builder, forms[rest], unit.data, whole, limits[rest])
        # max(f, 0) = f + max(-f, 0), which is far cheaper if f is hardly ever negative.
        is_flipped = (-lo <= _MOST_STEPS) & (-lo < hi)
        sign = 1 - 2 * is_flipped
        lo, hi = np.sort(np.array([lo, hi]) * sign, axis=0)
        counted = _counted(builder, "rectifier", whole * sign, np.ones_like(lo), lo, hi)
        parts.append((rest, (counted + whole * (is_flipped + 0)) * unit))
    return Affine.assembled(parts)


def maximum(
    builder: Builder, forms: Affine, count: int, limits: Numbers, wants_index: bool, in_objective: bool
) -> Affine:
    """For each of `count` runs of forms, the largest value or its lowest index."""

    def function(_: Array, values: Numbers) -> Numbers:
        return Numbers(values.data.argmax(axis=1)) if wants_index else values.moved(lambda data: data.max(axis=1))

    arity = len(forms) // count
    parts, rest = apply_on_few_groups(builder, forms, count, function, in_objective)
    if not len(rest):
        return Affine.assembled(parts)
    forms = items(forms, rest, count)
    whole, unit = _in_lowest_terms(builder, forms, len(rest))
    known = limits.reshape(count, arity, -1)[rest].reshape(len(whole), -1)
    lo, hi = (ends.reshape(-1, arity) for ends in _range(builder, forms, np.repeat(unit.data, arity), whole, known))
    if not wants_index and (result := unary_maximum(builder, whole, lo, hi)):
        return Affine.assembled([*parts, (rest, result * unit)])
    lead, base = np.repeat(hi.max(axis=1), arity), lo.max(axis=1)
    if are_wide(builder, whole, lo.ravel(), lead).any():
        result = maximum_wide(builder, whole, lo, hi, wants_index)
        return Affine.assembled([*parts, (rest, result if wants_index else result * unit)])
    whole, lo, tops = whole - np.repeat(base, arity), lo - base[:, None], hi.max(axis=1) - base
    for width, rows in alike(bit_lengths(tops)):
        weights = binary_weights(tops[rows])
        wall = builder.new_bits("argmax", len(rows), arity - 1, "wall")
        value = builder.new_bits("maximum", len(rows), width)
        builder.add(Maximum(items(whole, rows, len(rest)), builder.loc, np.hstack([wall, value]), weights, lo[rows]))
        result = Affine.weighted(wall) if wants_index else (Affine.weighted(value, weights) + base[rows]) * unit[rows]
        parts.append((rest[rows], result))
    return Affine.assembled(parts)
