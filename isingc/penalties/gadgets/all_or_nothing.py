"""The gadgets for a form that passes its bound only when every term is at its best."""

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.gates import Constraint, Staircase
from isingc.circuit.polarity import FALSE_ONE, FALSE_ZERO
from isingc.ir.numbers import Array, Numbers
from isingc.penalties.gadget import Gadget, Offers, Site, linear, product


def offer_implication(gate: Staircase, site: Site) -> Offers:
    """For an `all` that is only ever wanted true, or an `any` only ever wanted false: the bit times the misses."""
    needs, cuts = site.polarities[gate.bits[:, 0]], gate.cuts[:, 0]
    for at_top, polarity, bound in ((True, FALSE_ONE, cuts), (False, FALSE_ZERO, cuts - 1)):
        items = np.flatnonzero((needs == polarity) & _is_all_or_nothing(gate.inputs, bound, at_top))
        if len(items):
            some = gate.take(items)
            bit = Affine.of_bits(some.bits)
            penalty = product(bit if at_top else -bit + 1, _count_misses(some.inputs, at_top))
            yield items, Gadget("implication", penalty, len(some), some.loc, some)


def offer_pin(constraint: Constraint, site: Site) -> Offers:
    """For a constraint that fixes each of its bits: 1 for each miss."""
    if constraint.excludes:
        return
    pool, forms, (least, most) = site.circuit.pool, constraint.inputs, constraint.inputs.extremes()
    # On one category, an exclusion can ask for its one bit, where a pin would only clear the others.
    is_left = ~reduce_runs(np.minimum, pool.is_one_hot[forms.cols], forms.indptr)
    is_left |= np.not_equal(
        *(reduce_runs(end, pool.first[forms.cols], forms.indptr) for end in (np.minimum, np.maximum))
    )
    for at_top, bound, end in ((True, constraint.lo, most), (False, constraint.hi, least)):
        is_pinned = _is_all_or_nothing(forms, bound, at_top) & constraint.holds(end[:, None])[:, 0]
        items = np.flatnonzero(is_left & is_pinned)
        if len(items):
            is_left[items], some = False, constraint.take(items)
            yield (
                items,
                Gadget("pin", linear(_count_misses(some.inputs, at_top)), len(some), some.loc, some, is_pin=True),
            )


def _is_all_or_nothing(forms: Affine, bound: Array, at_top: bool) -> Array:
    """Whether a form is at or past the bound only when every term is at its best."""
    least, most = forms.extremes()
    smallest = reduce_runs(np.minimum, np.abs(forms.coef.data), forms.indptr)
    return np.asarray(
        (most - smallest < bound) & (bound <= most) if at_top else (least + smallest > bound) & (bound >= least)
    )


def _count_misses(forms: Affine, at_top: bool) -> Affine:
    """How many terms are not at their best."""
    signs = np.sign(forms.coef.data) * (-1 if at_top else 1)
    counted = Affine(forms.indptr, forms.cols, Numbers(signs), Numbers(np.zeros(len(forms), np.int64)))
    return counted - counted.extremes()[0]
