"""Weights that are nearly multiples of one unit become those multiples, wherever that changes no comparison.

So `[1001, 1002, ...] @ x >= 2500` is `sum(x) >= 3`. The search for the smallest weights does better, but it lists
states. This lists none, so it serves rows of any length and any number of them.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint, Gate, Relation, Staircase
from isingc.ir.numbers import Array

_LEAST_UNIT = 8  # a smaller one saves few slack bits, and hardly ever fits
_MOST_PARTS = 4  # of a row's smallest weight that are tried as its unit, for weights such as 2,001 and 2,999


class _Rounded(NamedTuple):
    rows: Array
    forms: Affine
    cuts: Array  # (rows, cuts): a new form reaches each just where the old form reaches the old cut
    least: Array
    most: Array


def round_constraints(circuit: Circuit) -> Circuit:
    """Afterwards no constraint has wide weights that rounding to a common unit could replace."""
    parts = (part for batch in circuit.constraints for part in _round_constraint(circuit, batch))
    return replace(circuit, constraints=tuple(parts))


def round_comparisons(circuit: Circuit) -> Circuit:
    """Afterwards no staircase has wide weights that rounding to a common unit could replace."""
    return replace(circuit, gates=tuple(part for gate in circuit.gates for part in _round_gate(circuit, gate)))


def _round_gate(circuit: Circuit, gate: Gate) -> list[Gate]:
    if not isinstance(gate, Staircase):
        return [gate]
    cuts = (
        gate.most[:, :-1] + gate.least[:, 1:] + 1
    ) // 2  # no state lies between two levels, so any cut there will do
    if not (found := _round(circuit, gate.inputs, cuts, np.ones(cuts.shape, bool))):
        return [gate]
    circuit.context.log.note("rounded weights", len(found.rows), gate.loc)
    new = Staircase.between(found.forms, gate.loc, gate.bits[found.rows], found.cuts, found.least, found.most)
    rest = np.setdiff1d(np.arange(len(gate)), found.rows)
    return [new, gate.take(rest)] if len(rest) else [new]


def _round_constraint(circuit: Circuit, batch: Constraint) -> list[Constraint]:
    if isinstance(batch, Relation) or batch.inputs.coef.peak < _LEAST_UNIT:
        return [batch]
    is_binding = np.column_stack([batch.lo > batch.least, batch.hi < batch.most])
    if not (found := _round(circuit, batch.inputs, np.column_stack([batch.lo, batch.hi + 1]), is_binding)):
        return [batch]
    circuit.context.log.note("rounded weights", len(found.rows), batch.loc)
    lo, hi = np.where(is_binding[found.rows].T, found.cuts.T - [[0], [1]], [found.least, found.most])
    new = replace(batch.take(found.rows), inputs=found.forms, lo=lo, hi=hi, least=found.least, most=found.most)
    rest = np.setdiff1d(np.arange(len(batch)), found.rows)
    return [new, batch.take(rest)] if len(rest) else [new]


def _round(circuit: Circuit, forms: Affine, cuts: Array, is_binding: Array) -> _Rounded | None:
    """The rows whose binding cuts all survive, apart from each other and within the new range."""
    if forms.coef.peak < _LEAST_UNIT:
        return None
    units = reduce_runs(np.minimum, np.abs(forms.coef.data), forms.indptr)
    is_left, parts = np.asarray(is_binding.any(axis=1)), []
    for count in range(1, _MOST_PARTS + 1):
        if not len(rows := np.flatnonzero(is_left & (units >= _LEAST_UNIT * count))):
            break
        short, marks, is_same = _round_to(forms[rows], cuts[rows], units[rows] // count)
        if not (is_same | ~is_binding[rows]).all(axis=1).any():
            continue
        least, most = circuit.pool.bounds(short)
        is_same &= (least[:, None] < marks) & (marks <= most[:, None])
        is_same[:, 1:] &= (marks[:, :-1] < marks[:, 1:]) | ~is_binding[rows, :-1]
        kept = np.flatnonzero((is_same | ~is_binding[rows]).all(axis=1))
        parts.append((rows[kept], short[kept], marks[kept], least[kept], most[kept]))
        is_left[rows[kept]] = False
    if not sum(len(part[0]) for part in parts):
        return None
    found, shorts, *ends = zip(*parts, strict=True)
    order = np.argsort(np.concatenate(found))
    return _Rounded(
        np.concatenate(found)[order], Affine.concatenate(shorts)[order], *(np.concatenate(end)[order] for end in ends)
    )


def _round_to(forms: Affine, cuts: Array, units: Array) -> tuple[Affine, Array, Array]:
    """The forms in their units, new cuts, and whether each new cut is proved to say the same as the old one.

    Count a bit with a negative weight by its complement, so that weights w and their multiples v are positive and the
    cut c is measured from the least value. If `t * w >= c * v > (t - 1) * w` holds for every term, then it holds for
    their sums, and so `w @ x >= c` just where `v @ x >= t`.
    """
    rows, coef = forms.rows, forms.coef.data
    sizes = np.abs(coef)
    multiples = (2 * sizes + units[rows]) // (2 * units[rows])
    heights = cuts - forms.extremes()[0][:, None]
    kind = object if int(np.abs(heights).max()) * int(multiples.max()) >= 2**62 else heights.dtype
    needed = -(-heights[rows].astype(kind) * multiples[:, None] // sizes[:, None])
    fewest, marks = (reduce_runs(side, needed, forms.indptr) for side in (np.minimum, np.maximum))
    is_small = reduce_runs(np.add, multiples, forms.indptr) < 2**40  # wider rows need carries in any case
    signed = np.where(is_small[rows], np.sign(coef) * multiples, 1).astype(np.int64)
    short = Affine.from_terms(rows, forms.cols, signed, len(forms))
    is_same = (fewest == marks) & is_small[:, None]
    return short, np.where(is_same, marks, 0).astype(np.int64) + short.extremes()[0][:, None], is_same
