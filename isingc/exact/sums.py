"""The flat form's sums, as CP-SAT's expressions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from isingc.circuit.affine import Affine
from isingc.exact.fixed_point import SUM_BITS, Fixed, combine, scale_for, size_of
from isingc.flat import Graph, Sums
from isingc.ir.numbers import Array

_LEAST_CONTINUED = 12  # terms; a shorter sum is cheap to repeat
_LAGS = (1, 2, 3, 4)  # how far back the sum that another continues is looked for; a step often has a few rows


class SumReader:
    """Reads the sums of one batch, in order, over the nodes that have been translated so far.

    The flat form spells a running total out in full at each step. Here it becomes the last total plus a few terms.
    """

    def __init__(self, graph: Graph, sums: Sums, nodes: list[Fixed], as_variable: Callable[[Fixed], Any]) -> None:
        self._nodes, self._as_variable, self._is_exact = nodes, as_variable, sums.is_exact.tolist()
        self._lo, self._hi = (end.tolist() for end in graph.span(sums))
        forms, earlier, signs = _find_continuations(sums)
        self._earlier, self._signs = earlier.tolist(), signs.tolist()
        self._stops, self._cols = forms.indptr.tolist(), forms.cols.tolist()
        self._coef, self._const = forms.coef.data.tolist(), forms.const.data.tolist()
        self._read: dict[int, Fixed] = {}

    def read(self, rows: Sequence[int], bits: int = SUM_BITS) -> list[Fixed]:
        """All at one scale."""
        if all(self._is_exact[row] for row in rows):
            return [self._read_exactly(row) for row in rows]
        parts = [self._split(row) for row in rows]
        scale = scale_for(max(size_of(*part) for part in parts), bits)
        return [combine(*part, scale) for part in parts]

    def _split(self, row: int) -> tuple[list[Fixed], list[float], float]:
        run = slice(*self._stops[row : row + 2])
        terms, weights = [self._nodes[node] for node in self._cols[run]], self._coef[run]
        if self._signs[row]:
            total = self._read_exactly(self._earlier[row])
            terms, weights = [*terms, total._replace(expr=self._as_variable(total))], [*weights, self._signs[row]]
        return terms, weights, self._const[row]

    def _read_exactly(self, row: int) -> Fixed:
        unread = [row]
        while unread[-1] not in self._read and self._signs[unread[-1]]:  # a loop, since a chain can be long
            unread.append(self._earlier[unread[-1]])
        for each in reversed(unread):
            if each not in self._read:
                terms, weights, const = self._split(each)
                expr = cp_model.LinearExpr.weighted_sum([term.expr for term in terms], list(map(int, weights)))
                is_node = weights == [1] and not const
                self._read[each] = (
                    terms[0] if is_node else Fixed(expr + int(const), int(self._lo[each]), int(self._hi[each]))
                )
        return self._read[row]


def _find_continuations(sums: Sums) -> tuple[Affine, Array, Array]:
    """Writes each sum as `rest + sign * earlier sum`, where that saves most of its terms. Elsewhere the sign is 0."""
    forms, rows = sums.forms, np.arange(len(sums))
    earlier, signs, shortest = rows.copy(), 0 * rows, forms.lengths // 4
    # Below 2**51, the difference of two exact sums is exact too.
    is_usable = sums.is_exact & (np.abs(sums.const) < 2**51) & (np.abs(sums.coef).max(initial=0) < 2**51)
    long = np.flatnonzero(is_usable & (forms.lengths >= _LEAST_CONTINUED))
    for lag in _LAGS:
        own = long[(long >= lag) & is_usable[np.maximum(long - lag, 0)]]
        # A sum continues another only if they begin alike, which spares the dense layers of a network.
        own = own[forms.lengths[own - lag] > 0]
        firsts, theirs = forms.indptr[own], forms.indptr[own - lag]
        own = own[(forms.cols[firsts] == forms.cols[theirs]) & (abs(sums.coef[firsts]) == abs(sums.coef[theirs]))]
        sign = (sums.coef[forms.indptr[own]] / sums.coef[forms.indptr[own - lag]]).astype(np.int64)
        lengths = (forms[own] - forms[own - lag] * sign).lengths
        better = np.flatnonzero(lengths < shortest[own])
        shortest[own[better]], earlier[own[better]], signs[own[better]] = (
            lengths[better],
            own[better] - lag,
            sign[better],
        )
    return forms - forms[earlier] * signs if signs.any() else forms, earlier, signs
