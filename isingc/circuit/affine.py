"""Batches of affine forms over bits: sparse rows of exact numbers, or of floats."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from isingc.errors import LimitError
from isingc.ir.numbers import Array, Numbers, aligned, without_dust
from isingc.limits import MAX_TERMS

_LEAST_SPARSE_PRODUCT = 20_000  # terms times states; below this, building a SciPy matrix takes longer than it saves


def runs(starts: Array, lengths: Array) -> Array:
    """`start, start + 1, ...` for each run, end to end."""
    stops = lengths.cumsum()
    return _fill_runs(starts - stops + lengths, lengths, int(stops[-1]) if len(stops) else 0)


def _fill_runs(shifts: Array, lengths: Array, total: int) -> Array:
    """The numbers below `total`, in runs that are each moved by their own shift."""
    if total > MAX_TERMS:
        raise LimitError(f"this needs {total:,} linear terms, and the limit is {MAX_TERMS:,}")
    return np.asarray(np.arange(total) + shifts.repeat(lengths))


def item_rows(items: Array, width: int) -> Array:
    """The rows of some items, where each item has `width` rows in a run."""
    return np.asarray((items[:, None] * width + np.arange(width)).ravel())


def offsets(lengths: Array) -> Array:
    result = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=result[1:])
    return result


def _are_all_set(data: Array) -> bool:
    """`data.all()`, which takes several times as long on the short arrays that most batches have."""
    return bool(np.count_nonzero(data) == data.size)


def reduce_runs(combine: np.ufunc, data: Array, indptr: Array) -> Array:
    """One result for each run of `data`; 0 for an empty run."""
    filled = indptr[1:] > indptr[:-1]
    if _are_all_set(filled):
        return data.copy() if len(data) == len(filled) else combine.reduceat(data, indptr[:-1], dtype=data.dtype)
    result = np.zeros((len(filled), *data.shape[1:]), data.dtype)
    if len(data):
        result[filled] = combine.reduceat(data, indptr[:-1][filled])
    return result


def first_of_runs(keys: Array) -> Array:
    """Where each run of equal keys begins."""
    is_first = np.empty(len(keys), bool)
    is_first[:1] = True
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return is_first.nonzero()[0]


def distinct_keys(keys: Array) -> Array:
    """`np.unique` for a row of integers, in a fraction of its time."""
    rising = np.sort(keys)
    return np.asarray(rising[first_of_runs(rising)])


def alike(keys: Array) -> Iterator[tuple[Any, Array]]:
    """Each distinct key, or row of keys, with the positions that have it."""
    if len(keys) and _are_all_set(keys == keys[0]):
        yield keys[0].tolist(), np.arange(len(keys))
    elif len(keys):
        distinct, which = np.unique(keys, axis=0 if keys.ndim > 1 else None, return_inverse=True)
        order = np.argsort(which, kind="stable")
        yield from zip(distinct.tolist(), np.split(order, offsets(np.bincount(which))[1:-1]), strict=True)


def _numbers(value: Any) -> Numbers:
    return value if isinstance(value, Numbers) else Numbers(value)


class Affine:
    """Row i is `const[i] + coef[run] @ bit[cols[run]]`, where `run` is `indptr[i]:indptr[i + 1]`.

    Within a row the columns rise and no coefficient is zero. Coefficients and constants share one denominator.
    """

    __slots__ = ("coef", "cols", "const", "indptr")

    def __init__(self, indptr: Array, cols: Array, coef: Numbers, const: Numbers) -> None:
        if coef.den != const.den or coef.is_exact != const.is_exact:
            (coef_data, const_data), den = aligned(coef, const)
            coef, const = Numbers(coef_data, den), Numbers(const_data, den)
        self.indptr, self.cols, self.coef, self.const = indptr, cols, coef, const

    @staticmethod
    def constants(values: Numbers | Array) -> "Affine":
        const = _numbers(values).reshape(-1)
        return Affine(np.zeros(const.shape[0] + 1, np.int64), np.zeros(0, np.int64), const[:0], const)

    @staticmethod
    def of_bits(bits: Array) -> "Affine":
        """One row for each bit."""
        ones = np.ones(bits.size, np.int64)
        return Affine(np.arange(bits.size + 1), bits.ravel(), Numbers(ones, 1, 1), Numbers(0 * ones, 1, 0))

    @staticmethod
    def weighted(bits: Array, weights: Numbers | Array | int = 1) -> "Affine":
        """One row for each row of `bits`. A bit whose weight is zero may be any number."""
        count, width = bits.shape
        coef = _numbers(weights).moved(lambda data: np.full(bits.shape, data, data.dtype).ravel())
        return Affine.from_terms(np.arange(count).repeat(width), bits.ravel(), coef, count)

    @staticmethod
    def from_terms(rows: Array, cols: Array, coef: Numbers | Array, const: Numbers | int) -> "Affine":
        """Adds up terms given in any order. `const` may be just the number of rows."""
        coef = _numbers(coef)
        const = const if isinstance(const, Numbers) else Numbers(np.zeros(const, np.int64), 1, 0)
        keys = (rows << 32) + cols
        if np.count_nonzero(keys[1:] <= keys[:-1]):
            order = keys.argsort(kind="stable")
            firsts = first_of_runs(keys[order])
            coef = coef[order]
            if len(firsts) < len(order):
                most = max(int((firsts[1:] - firsts[:-1]).max(initial=0)), len(order) - int(firsts[-1]))
                sums, order = coef.summed(lambda data: np.add.reduceat(data, firsts), most), order[firsts]
                coef = (
                    sums
                    if sums.is_exact
                    else Numbers(without_dust(sums.data, np.add.reduceat(np.abs(coef.data), firsts)))
                )
            rows, cols = rows[order], cols[order]
        if not _are_all_set(coef.data):
            kept = (coef.data != 0).nonzero()[0]
            rows, cols, coef = rows[kept], cols[kept], coef[kept]
        return Affine(offsets(np.bincount(rows, minlength=const.shape[0])), cols, coef, const)

    @staticmethod
    def concatenate(parts: Sequence["Affine"]) -> "Affine":
        if len(parts) <= 1:
            return parts[0] if parts else Affine.constants(np.zeros(0, np.int64))
        return Affine(
            offsets(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.cols for part in parts]),
            Numbers.concatenate([part.coef for part in parts]),
            Numbers.concatenate([part.const for part in parts]),
        )

    @staticmethod
    def assembled(parts: Sequence[tuple[Array, "Affine"]]) -> "Affine":
        """From batches that each say which rows they are."""
        parts = [part for part in parts if len(part[0])]
        whole = Affine.concatenate([forms for _, forms in parts])
        return whole[np.argsort(np.concatenate([rows for rows, _ in parts]))] if len(parts) > 1 else whole

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def lengths(self) -> Array:
        return np.asarray(self.indptr[1:] - self.indptr[:-1])

    @property
    def rows(self) -> Array:
        """The row of each term."""
        return np.arange(len(self)).repeat(self.lengths)

    @property
    def den(self) -> int:
        return self.coef.den

    def __getitem__(self, rows: Array) -> "Affine":
        if len(self.cols) == len(self) and _are_all_set(self.lengths):
            return Affine(np.arange(len(rows) + 1), self.cols[rows], self.coef[rows], self.const[rows])
        starts = self.indptr[rows]
        lengths = self.indptr[rows + 1] - starts
        indptr = offsets(lengths)
        terms = _fill_runs(starts - indptr[:-1], lengths, int(indptr[-1]))
        return Affine(indptr, self.cols[terms], self.coef[terms], self.const[rows])

    def row(self, number: int) -> "Affine":
        run = slice(self.indptr[number], self.indptr[number + 1])
        indptr = np.array([0, run.stop - run.start])
        return Affine(indptr, self.cols[run], self.coef[run], self.const[number : number + 1])

    def with_rows(self, rows: Array, others: "Affine") -> "Affine":
        """With others in place of these rising rows."""
        kept = np.setdiff1d(np.arange(len(self)), rows, assume_unique=True)
        return Affine.assembled([(rows, others), (kept, self[kept])])

    def only(self, kept: Array) -> "Affine":
        """With the terms that a mask keeps, and no constants."""
        zeros = Numbers(np.zeros(len(self), np.int64))
        terms = kept.nonzero()[0]  # far faster to index by than a mask with no pattern
        return Affine(offsets(kept)[self.indptr], self.cols[terms], self.coef[terms], zeros)

    def __add__(self, other: "Affine | Numbers | Array | int") -> "Affine":
        if not isinstance(other, Affine):
            return Affine(self.indptr, self.cols, self.coef, self.const + _numbers(other))
        if not len(self.cols) or not len(other.cols):
            return self + other.const if len(self.cols) else other + self.const
        rows, cols = np.concatenate([self.rows, other.rows]), np.concatenate([self.cols, other.cols])
        return Affine.from_terms(rows, cols, Numbers.concatenate([self.coef, other.coef]), self.const + other.const)

    def __neg__(self) -> "Affine":
        return Affine(self.indptr, self.cols, -self.coef, -self.const)

    def __sub__(self, other: "Affine | Numbers | Array | int") -> "Affine":
        return self + -other

    def __mul__(self, factors: Numbers | Array | int) -> "Affine":
        """By one number, or by one for each row."""
        factors = _numbers(factors)
        by_term = factors.moved(lambda data: data.repeat(self.lengths)) if factors.shape else factors
        scaled = Affine(self.indptr, self.cols, self.coef * by_term, self.const * factors)
        return scaled if _are_all_set(scaled.coef.data) else scaled.only(scaled.coef.data != 0) + scaled.const

    def summed(self, owners: Array, count: int) -> "Affine":
        """Row i of the result adds up the rows whose owner is i."""
        if len(owners) == count and self.coef.is_exact and _are_all_set(owners == np.arange(count)):
            return self

        def add_up(data: Array) -> Array:
            totals = np.zeros(count, data.dtype)
            np.add.at(totals, owners, data)
            return totals

        const = self.const.summed(add_up, len(self))
        return Affine.from_terms(owners.repeat(self.lengths), self.cols, self.coef, const)

    def summed_by(self, width: int, count: int) -> "Affine":
        """Row i of the result adds up the i-th run of `width` rows."""
        return self if width == 1 else self.summed(np.arange(count).repeat(width), count)

    def moved(self, cols: Array) -> "Affine":
        """With each term on another bit."""
        return Affine.from_terms(self.rows, cols, self.coef, self.const)

    def reduced(self) -> "Affine":
        """Over the least denominator."""
        return self if self.den == 1 else Affine(self.indptr, self.cols, self.coef.reduced(), self.const.reduced())

    def in_floats(self, scale: int = 1) -> "Affine":
        """Times `scale`, in float64."""
        coef, const = (
            Numbers((part if scale == 1 else part * Numbers(scale)).floats()) for part in (self.coef, self.const)
        )
        return Affine(self.indptr, self.cols, coef, const)

    def matrix(self, width: int, data: Array | None = None) -> Any:
        """The coefficients as a SciPy matrix: floats, unless other data are given."""
        from scipy.sparse import csr_array

        return csr_array((self.coef.floats() if data is None else data, self.cols, self.indptr), (len(self), width))

    def at(self, bits: Array) -> Numbers:
        """Each row's value for each column of `bits`."""

        def add_up(coef: Array) -> Array:
            if coef.dtype == object or len(coef) * bits.shape[1] < _LEAST_SPARSE_PRODUCT:
                return reduce_runs(np.add, coef[:, None] * bits[self.cols].astype(coef.dtype), self.indptr)
            used, cols = np.unique(self.cols, return_inverse=True)
            compact = Affine(self.indptr, cols, self.coef, self.const)
            return np.asarray(compact.matrix(len(used), coef) @ bits[used])

        return self.coef.summed(add_up, int(self.lengths.max(initial=0))) + self.const[:, None]

    def on(self, bits: Array, values: Array) -> Numbers:
        """As `at`, given values for just the rising `bits`."""
        return Affine(self.indptr, bits.searchsorted(self.cols), self.coef, self.const).at(values)

    def extremes(self) -> tuple[Array, Array]:
        """The numerators of each row's least and greatest value over all states of the bits, valid or not."""

        def add_up(data: Array) -> Array:
            return np.array([reduce_runs(np.add, side(data, 0), self.indptr) for side in (np.minimum, np.maximum)])

        least, most = (self.coef.summed(add_up, len(self.cols)) + self.const).data
        return least, most

    def widths(self, lo: Array, hi: Array) -> Array:
        """For whole-number forms: the largest coefficient, constant or slack in a row that holds each within lo..hi."""
        ends = (Numbers(end) - self.const for end in (lo, hi))
        parts = [
            reduce_runs(np.maximum, np.abs(self.coef.data), self.indptr),
            hi - lo,
            *(abs(end.data) for end in ends),
        ]
        return np.asarray(np.max(parts, axis=0))

    def divided(self, factors: Array) -> "Affine":
        """The numerators over one factor per row, which divides its coefficients. Constants round down."""
        coef = Numbers(self.coef.data // np.repeat(factors, self.lengths)).narrowed()
        return Affine(self.indptr, self.cols, coef, Numbers(self.const.data // factors).narrowed())

    def common_factors(self) -> Array:
        """The greatest common divisor of each row's numerators; 0 for a row with no terms."""
        return reduce_runs(np.gcd, np.abs(self.coef.data), self.indptr)

    def keys(self) -> list[bytes]:
        """Equal for rows whose terms are equal."""
        if self.coef.data.dtype == object:
            terms = list(zip(self.cols.tolist(), self.coef.data.tolist(), strict=True))
            return [repr(terms[start:stop]).encode() for start, stop in pairwise(self.indptr.tolist())]
        packed = np.stack([self.cols, self.coef.data], -1).tobytes()
        stops = (16 * self.indptr).tolist()
        return [packed[start:stop] for start, stop in pairwise(stops)]
