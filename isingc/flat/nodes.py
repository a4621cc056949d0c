"""Makes nodes, a batch at a time. Each method takes and returns affine forms that have the program's own values."""

import math

import numpy as np

from isingc.circuit.affine import Affine, item_rows, offsets, reduce_runs
from isingc.flat.graph import Constraints, Graph, Kind, Sums, span_of
from isingc.ir.curves import CURVES
from isingc.ir.numbers import FLOAT64_EXACT, Array, Numbers

_NO_TABLE = np.zeros(2, np.int64)
_LARGE_OFFSET = 2**48
_OF_POSITIVES = ("log", "sqrt", "hyperbola")


class Nodes:
    def __init__(self, first: Array, counts: Array) -> None:
        """Starts with one node for each entry of an assignment."""
        self._size = len(first)
        self._lo, self._hi = first.astype(float), (first + counts - 1).astype(float)  # with room to grow
        self._batches = [(Kind.VARIABLE, self._size, 0, True)]  # kind, count, arity, and whether they are whole
        self._arguments: list[Sums] = []
        self._spans, self._tables, self._table_size = [np.zeros((self._size, 2), np.int64)], [np.zeros(0)], 0

    def finish(self, requirements: Affine, energy: Affine, watched: list[Affine]) -> Graph:
        """The graph in which each requirement must be 1."""
        kinds, counts, arities, is_whole = map(np.array, zip(*self._batches, strict=True))
        rows = np.arange(len(requirements))
        objective, den = self._sums(energy)
        return Graph(
            kinds=np.repeat(kinds, counts),
            lo=self._lo[: self._size],
            hi=self._hi[: self._size],
            is_whole=np.repeat(is_whole, counts),
            arities=np.repeat(arities, counts),
            arguments=Sums.concatenate(self._arguments),
            table_spans=np.concatenate(self._spans),
            tables=np.concatenate(self._tables),
            constraints=Constraints(self._sums(requirements - 1)[0], 0 * rows, rows),
            objective=objective,
            objective_den=den,
            watched=tuple(map(self._sums, watched)),
        )

    def entries(self, span: slice) -> Affine:
        nodes = np.arange(span.start, span.stop)
        return _folded(nodes, self._lo[span], self._lo[span] < self._hi[span])

    def at_least(self, x: Affine) -> Affine:
        if x.coef.is_exact:
            x = x.divided(np.maximum(x.common_factors(), 1))
        sums = self._sums(x)[0]
        lo, hi = self._span(sums)
        return self._compare(Kind.AT_LEAST, sums, lo >= 0, hi >= 0)

    def equal(self, x: Affine) -> Affine:
        if x.coef.is_exact:
            factors = np.maximum(x.common_factors(), 1)
            can_hold = np.asarray(x.const.data % factors == 0, np.int64)
            x = x.divided(factors) * can_hold + (1 - can_hold)
        sums = self._sums(x)[0]
        lo, hi = self._span(sums)
        return self._compare(Kind.EQUAL, sums, (lo == 0) & (hi == 0), (lo <= 0) & (hi >= 0))

    def rank(self, x: Affine, cuts: Numbers, picks: Array) -> Affine:
        """Row i is ranked among `cuts[picks[i]]`."""
        sums, den = self._sums(x)
        if cuts.is_exact and sums.is_exact.all():
            levels = np.clip(cuts.ceiling_on(den).data, -FLOAT64_EXACT, FLOAT64_EXACT).astype(float)
        else:
            levels = cuts.floats() * den
        if len(levels) == 1:
            lo, hi = (np.searchsorted(levels[0], end, side="right") for end in self._span(sums))
        else:
            lo, hi = ((levels[picks] <= end[:, None]).sum(1) for end in self._span(sums))
        return self._add(Kind.RANK, sums, lo, hi, self._store(levels)[picks])

    def floor(self, x: Affine) -> Affine:
        if x.coef.is_exact:
            if x.den == 1:
                return x
            factor = math.gcd(x.den, int(np.gcd.reduce(x.coef.data, initial=0)))
            whole = x.divided(Numbers(factor).data.repeat(len(x)))
            if factor == x.den:
                return whole
            x = _over(whole, x.den // factor)
        sums, den = self._sums(x)
        with np.errstate(invalid="ignore"):
            lo, hi = (np.where(np.isfinite(end), end // den, end) for end in self._span(sums))
        is_whole = bool(max(-lo.min(), hi.max()) < FLOAT64_EXACT)
        return self._add(Kind.FLOOR, sums, lo, hi, self._store(np.array([[den]], float)), is_whole)

    def remainder(self, x: Affine, moduli: Numbers) -> Affine:
        both, den = self._sums(Affine.concatenate([x, Affine.constants(moduli)]))
        sums, sizes, is_whole = both[np.arange(len(x))], both.const[len(x) :], bool(both.is_exact.all())
        spans = self._store(sizes[:, None])
        return _over(self._add(Kind.REMAINDER, sums, 0 * sizes, sizes - is_whole, spans, is_whole), den)

    def product(self, a: Affine, b: Affine) -> Affine:
        is_linear = (a.lengths == 0) | (b.lengths == 0)
        if is_linear.any():
            linear, rest = np.flatnonzero(is_linear), np.flatnonzero(~is_linear)
            scaled = a[linear] * b.const[linear] + (b[linear] - b.const[linear]) * a.const[linear]
            return Affine.assembled([(linear, scaled), (rest, self.product(a[rest], b[rest]))]) if len(rest) else scaled
        if a.coef.is_exact and b.coef.is_exact and a.const.narrowed().peak * b.const.narrowed().peak > _LARGE_OFFSET:
            # Far from zero, as timestamps are, a product would round. Multiplied out, its large parts stay exact.
            near_a, near_b = a - a.const, b - b.const
            return self.product(near_a, near_a if a is b else near_b) + near_a * b.const + b * a.const
        (left, left_den), (right, right_den) = self._sums(a), self._sums(b)
        with np.errstate(over="ignore", invalid="ignore"):
            corners = np.array([p * q for p in self._span(left) for q in self._span(right)])
        corners[np.isnan(corners)] = 0  # zero times an infinite bound
        lo, hi = corners.min(0), corners.max(0)
        lo = np.maximum(lo, 0) if a is b else lo
        is_whole = bool(left.is_exact.all() and right.is_exact.all() and np.abs(corners).max() < FLOAT64_EXACT)
        pairs = Sums.concatenate([left, right])[np.arange(2 * len(a)).reshape(2, -1).T.ravel()]
        return _over(self._add(Kind.PRODUCT, pairs, lo, hi, is_whole=is_whole), left_den * right_den)

    def maximum(self, x: Affine, width: int) -> Affine:
        """Of each run of `width` rows."""
        if width == 1:
            return x
        sums, den = self._sums(x)
        lo, hi = (end.reshape(-1, width).max(1) for end in self._span(sums))
        return _over(self._add(Kind.MAX, sums, lo, hi, is_whole=bool(sums.is_exact.all())), den)

    def argmax(self, x: Affine, width: int) -> Affine:
        lo = np.zeros(len(x) // width)
        return self._add(Kind.ARGMAX, self._sums(x)[0], lo, lo + width - 1)

    def select(self, index: Affine, options: Affine) -> Affine:
        """Each index picks from its own run of the options."""
        count, (sums, den) = len(index), self._sums(options)
        lo, hi = (end.reshape(count, -1) for end in self._span(sums))
        order = np.column_stack([np.arange(count), count + np.arange(len(options)).reshape(count, -1)])
        arguments = Sums.concatenate([self._sums(self.floor(index))[0], sums])[order.ravel()]
        return _over(self._add(Kind.SELECT, arguments, lo.min(1), hi.max(1), is_whole=bool(sums.is_exact.all())), den)

    def lookup(self, indexes: Affine, tables: Numbers, picks: Array) -> Affine:
        """Each run of indexes, one for each axis, reads `tables[picks[run]]`."""
        is_whole = tables.is_exact and max(tables.peak, tables.den) < FLOAT64_EXACT
        values = (tables.data.astype(float) if is_whole else tables.floats()).reshape(tables.shape[0], -1)
        spans = self._store(np.hstack([np.tile(tables.shape[1:], (len(values), 1)), values]))
        lo, hi = values.min(1)[picks], values.max(1)[picks]
        found = self._add(Kind.LOOKUP, self._sums(self.floor(indexes))[0], lo, hi, spans[picks], is_whole)
        return _over(found, tables.den if is_whole else 1)

    def row(self, x: Affine, keys: Numbers) -> tuple[Affine, Array]:
        """Which of the keys `x` spells, once they are sorted; and the order that sorts them."""
        both, _ = self._sums(Affine.concatenate([x, Affine.constants(keys)]))
        rows = both.const[len(x) :].reshape(keys.shape)
        order = np.lexsort(rows.T[::-1])
        spans = self._store(rows[order].reshape(1, -1))
        return self._add(Kind.ROW, both[np.arange(len(x))], np.zeros(1), np.array([len(rows) - 1]), spans), order

    def curve(self, name: str, x: Affine) -> Affine:
        sums = self._sums(x.in_floats())[0]
        least, most = self._span(sums)
        if name in _OF_POSITIVES:  # the rest of the argument's range was shown to be out of reach
            least = np.maximum(least, 0)
        with np.errstate(all="ignore"):
            lo, hi = CURVES[name].apply(least), CURVES[name].apply(most)
        return self._add(Kind[name.upper()], sums, lo, np.where(np.isnan(hi), lo, hi), is_whole=False)

    def log_sum_exp(self, x: Affine, width: int) -> Affine:
        sums = self._sums(x.in_floats())[0]
        lo, hi = (np.logaddexp.reduce(end.reshape(-1, width), axis=1) for end in self._span(sums))
        return self._add(Kind.LOG_SUM_EXP, sums, lo, hi, is_whole=False)

    def _compare(self, kind: Kind, sums: Sums, lo: Array, hi: Array) -> Affine:
        """A comparison that reads one node of two values is affine in it, and needs no node of its own."""
        forms, rows = sums.forms, np.flatnonzero((sums.forms.lengths == 1) & sums.is_exact)
        nodes = forms.cols[forms.indptr[rows]]
        is_bit = self._hi[nodes] - self._lo[nodes] == 1
        if not is_bit.any():
            return self._add(kind, sums, lo, hi)
        rows, nodes = rows[is_bit], nodes[is_bit]
        ends = sums.coef[forms.indptr[rows]] * np.array([self._lo[nodes], self._hi[nodes]]) + sums.const[rows]
        low, high = (ends == 0 if kind == Kind.EQUAL else ends >= 0).astype(np.int64)
        affine: Affine = (Affine.of_bits(nodes) - self._lo[nodes].astype(np.int64)) * (high - low) + low
        rest = np.delete(np.arange(len(sums)), rows)
        if not len(rest):
            return affine
        return Affine.assembled([(rows, affine), (rest, self._add(kind, sums[rest], lo[rest], hi[rest]))])

    def _span(self, sums: Sums) -> tuple[Array, Array]:
        return span_of(sums, self._lo, self._hi)

    def _sums(self, x: Affine) -> tuple[Sums, int]:
        """The numerators and their denominator if float64 holds them exactly; else the values, and 1."""
        x = x.reduced()
        if x.coef.is_exact and max(x.den, x.coef.narrowed().peak, x.const.narrowed().peak) < FLOAT64_EXACT:
            coef, const = x.coef.data.astype(float), x.const.data.astype(float)
            sizes = np.maximum(-self._lo[x.cols], self._hi[x.cols])
            if (reduce_runs(np.add, np.abs(coef) * sizes, x.indptr) + np.abs(const) < FLOAT64_EXACT).all():
                return Sums(Affine(x.indptr, x.cols, Numbers(coef), Numbers(const)), np.ones(len(x), bool)), x.den
        return Sums(x.in_floats(), np.zeros(len(x), bool)), 1

    def _store(self, tables: Array) -> Array:
        """Keeps each row as a table, and returns their spans."""
        ends = self._table_size + tables.shape[1] * np.arange(len(tables) + 1)
        self._tables.append(tables.ravel())
        self._table_size += tables.size
        return np.column_stack([ends[:-1], ends[1:]])

    def _add(
        self, kind: Kind, arguments: Sums, lo: Array, hi: Array, spans: Array = _NO_TABLE, is_whole: bool = True
    ) -> Affine:
        """One node for each pair of bounds, except that a node whose bounds meet is a constant."""
        lo, hi = np.asarray(lo, float), np.asarray(hi, float)
        arity, varies = len(arguments) // len(lo), (lo < hi) | np.isinf(lo)
        kept = np.flatnonzero(varies)
        start, self._size = self._size, self._size + len(kept)
        if self._size > len(self._lo):
            self._lo, self._hi = np.resize(self._lo, 2 * self._size), np.resize(self._hi, 2 * self._size)
        self._lo[start : self._size], self._hi[start : self._size] = lo[kept], hi[kept]
        self._batches.append((kind, len(kept), arity, is_whole))
        self._arguments.append(arguments if varies.all() else arguments[item_rows(kept, arity)])
        self._spans.append(np.broadcast_to(spans, (len(lo), 2))[kept])
        return _folded(start - 1 + np.cumsum(varies), lo, varies, is_whole)


def _folded(nodes: Array, values: Array, varies: Array, is_whole: bool = True) -> Affine:
    """Each node where it varies, and else its value."""
    kind = np.int64 if is_whole else float
    const = Numbers(np.where(varies, 0, values).astype(kind))
    return Affine(offsets(varies), nodes[varies], Numbers(np.ones(int(varies.sum()), kind)), const)


def _over(x: Affine, den: int) -> Affine:
    return x if den == 1 else x * Numbers(1, den)
