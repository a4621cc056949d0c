"""Linear rows over the columns of `Domains`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.ir.numbers import Array, Numbers

_INT64_ROOM = 2**60  # rules add and subtract a few numbers of a row's size


@dataclass(frozen=True, eq=False)
class Rows:
    """Each form lies in `lo..hi`; where `excludes`, it differs from `lo`, which equals `hi`.

    The forms are whole, with no constants. Their coefficients are Python integers if int64 might overflow.
    """

    forms: Affine
    lo: Array
    hi: Array
    excludes: Array
    keys: Array  # the element of a requirement that each row follows from
    clauses: Array  # the clause that each row says no more and no less than; else -1

    def __len__(self) -> int:
        return len(self.lo)

    @property
    def is_stated_equality(self) -> Array:
        return np.asarray((self.lo == self.hi) & ~self.excludes & (self.clauses >= 0))

    @staticmethod
    def relating(forms: Affine, relation: str, keys: Array, clauses: Array, ends: tuple[Array, Array]) -> "Rows":
        """The rows that say `form relation 0`, given the columns' least and greatest values."""
        coef, const = forms.coef.narrowed(), forms.const.narrowed()
        kind = _choose_type(forms, coef.peak, const.peak, ends)
        weights: Array = coef.data.astype(kind, copy=False)
        target: Array = -const.data.astype(kind, copy=False)
        factors = np.ones(len(forms), weights.dtype)
        if coef.peak > 1:
            factors = np.maximum(reduce_runs(np.gcd, np.abs(weights), forms.indptr), 1)
            weights = weights // np.repeat(factors, forms.lengths)
        units = Affine(forms.indptr, forms.cols, Numbers(weights), Numbers(np.zeros(len(forms), np.int64)))
        least, most = activity(units, *ends)[1:]
        floor, ceiling = target // factors, -(-target // factors)
        lo = {">=": ceiling, ">": floor + 1, "==": ceiling, "!=": ceiling}.get(relation, least)
        hi = {"<=": floor, "<": ceiling - 1, "==": floor, "!=": floor}.get(relation, most)
        rows = Rows(units, lo, hi, np.full(len(forms), relation == "!="), keys, clauses)
        # A row that fails by itself is left to the lowering, which explains it in the user's numbers.
        return rows.take(np.flatnonzero((lo <= hi) & (lo <= most) & (least <= hi) & (units.lengths > 0)))

    @staticmethod
    def concatenate(parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        if not parts:
            nothing = np.zeros(0, np.int64)
            return Rows(Affine.concatenate([]), nothing, nothing, nothing.astype(bool), nothing, nothing)
        arrays = (np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Rows)[1:])
        return Rows(Affine.concatenate([part.forms for part in parts]), *arrays)

    def take(self, rows: Array) -> "Rows":
        """Some of the rows, given in rising order."""
        if len(rows) == len(self):
            return self
        return Rows(self.forms[rows], *(getattr(self, each.name)[rows] for each in fields(self)[1:]))

    def fitted(self, lo: Array, hi: Array) -> "Rows":
        """In a type that is wide enough again, and with the constants dropped, after the forms have changed."""
        forms, peak = self.forms, max(Numbers(self.lo).peak, Numbers(self.hi).peak)
        kind = _choose_type(forms, forms.coef.peak, peak, (lo, hi))
        forms = Affine(forms.indptr, forms.cols, Numbers(forms.coef.data.astype(kind)), Numbers(0 * self.keys))
        return replace(self, forms=forms, lo=self.lo.astype(kind), hi=self.hi.astype(kind))

    def without_fixed(self, lo: Array, hi: Array) -> "Rows":
        """With the terms of the columns that have one value left moved to the other side."""
        forms = self.forms
        is_fixed = lo[forms.cols] == hi[forms.cols]
        if not is_fixed.any():
            return self
        known = reduce_runs(np.add, forms.coef.data * (lo[forms.cols] * is_fixed), forms.indptr)
        return replace(self, forms=forms.only(~is_fixed), lo=self.lo - known, hi=self.hi - known)


def _choose_type(forms: Affine, coef_peak: int, const_peak: int, ends: tuple[Array, Array]) -> type:
    farthest = max(1, *(int(np.abs(end).max(initial=0)) for end in ends))
    return np.int64 if coef_peak * farthest * int(forms.lengths.max(initial=0)) + const_peak < _INT64_ROOM else object


def activity(forms: Affine, lo: Array, hi: Array) -> tuple[Array, Array, Array]:
    """How far each term can swing, and the least and the greatest sum of each row's terms."""
    coef, cols = forms.coef.data, forms.cols
    at_lo, swing = coef * lo[cols], coef * (hi - lo)[cols]
    least = reduce_runs(np.add, at_lo + np.minimum(swing, 0), forms.indptr)
    swing = np.abs(swing)
    return swing, least, least + reduce_runs(np.add, swing, forms.indptr)
