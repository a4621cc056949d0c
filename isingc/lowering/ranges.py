"""The range of a form. Every gate and constraint takes its ends from here.

Two things narrow it, and neither implies the other. The bounds of the op, which include the domains that presolve
found, know that `abs(x)` is not negative. The pool knows the bits: that a group spells one level, and that a cap such
as `sum(x) <= 7` leaves few of them set. Where the bits' states can be listed, `Reach` then finds gaps in the range.
"""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.bits import Bits
from isingc.ir.numbers import Array, Numbers


def least_reaching(forms: Affine, factors: Array, values: Numbers) -> Array:
    """For each row of `values`, the least `(form - constant) / factor` at which the form reaches each of them."""
    return np.asarray(-(-(values - forms.const[:, None]).ceiling_on(forms.den).data // factors[:, None]))


def find_ranges(pool: Bits, forms: Affine, factors: Array, whole: Affine, limits: Numbers) -> tuple[Array, Array]:
    """The ends of `whole`, whose terms are those of `forms` over `factors`. `limits` (rows, 2) bound `forms`."""
    lo, hi = pool.bounds(whole)
    known = least_reaching(forms, factors, limits + Numbers(np.array([0, 1]), forms.den * limits.den))
    known = (Numbers(known) + whole.const[:, None]).data
    return np.clip(known[:, 0], lo, hi), np.clip(known[:, -1] - 1, lo, hi)
