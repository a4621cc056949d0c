"""A model's constraints and one-hot groups as linear rows, with their partial sums written out again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint, Digits
from isingc.ir.numbers import Array
from isingc.penalties.gadget import Gadget


@dataclass(frozen=True, eq=False)
class Rows:
    """In a feasible state, each form lies in `lo..hi`. The forms have no constants.

    Several items enforce a row that was split into partial sums. In any state, the row's distance from its range is at
    most the sum, over its items, of `slopes` times their penalties.
    """

    forms: Affine
    lo: Array
    hi: Array
    of_item: Array  # the row that each item enforces, or -1
    slopes: Array  # for each item
    is_locked: Array  # for each bit: it cannot be flipped with no other effect than on the objective and on the rows

    @cached_property
    def degrees(self) -> Array:
        """For each bit, how many rows read it."""
        return np.bincount(self.forms.cols, minlength=len(self.is_locked))

    @cached_property
    def is_count(self) -> Array:
        """For each row, whether it adds up bits with coefficients of 1."""
        return self.has_only(self.forms.coef.data == 1)

    def has_only(self, by_term: Array) -> Array:
        """For each row, whether it has terms and all of them are marked."""
        return reduce_runs(np.minimum, by_term, self.forms.indptr)

    def share_out(self, per_step: Array, in_all: Array | None = None) -> Array:
        """A bound for each item, from what mending each row can cost: for each step of its distance, and in all."""
        bounds, own = np.full(len(self.of_item), np.inf), np.flatnonzero(self.of_item >= 0)
        bounds[own] = per_step[self.of_item[own]] * self.slopes[own]
        if in_all is not None:
            bounds[own] = np.minimum(bounds[own], in_all[self.of_item[own]])
        return bounds


def gather_rows(circuit: Circuit, gadgets: list[Gadget], starts: Array) -> Rows:
    """`starts` has the first item of each gadget, and then their number."""
    pool, of_item, slopes = circuit.pool, np.full(starts[-1], -1), np.ones(starts[-1])
    bits = np.arange(pool.count)
    is_locked = ~pool.are_declared(bits) | ((pool.width[bits] > 1) & ~pool.is_one_hot[bits])
    parts: list[tuple[Affine, Array, Array]] = []
    count = 0
    for gadget, start in zip(gadgets, starts.tolist(), strict=False):
        source, items = gadget.source, slice(start, start + gadget.count)
        if isinstance(source, Constraint) and not source.excludes:
            parts.append((source.inputs, source.lo, source.hi))
            if not gadget.is_graded:  # the penalty may be 1 however far off the form is
                least, most = source.inputs.extremes()
                slopes[items] = np.maximum(np.maximum(source.lo - least, most - source.hi), 1)
        elif gadget.kind == "one-hot" and gadget.bits is not None:
            ones = np.ones(gadget.count, np.int64)
            parts.append((Affine.weighted(gadget.bits), ones, ones))
        else:
            continue
        of_item[items], count = count + np.arange(gadget.count), count + gadget.count
    for each in circuit.constraints:
        if each.excludes:
            is_locked[each.inputs.cols] = True
        elif not pool.are_declared(each.inputs.cols).all():  # a cap has no gadget if its sum's digits cannot pass it
            least, most = each.inputs.extremes()
            if len(idle := np.flatnonzero((each.lo <= least) & (most <= each.hi))):
                parts.append((each.inputs[idle], each.lo[idle], each.hi[idle]))
    forms = Affine.concatenate([part[0] for part in parts])
    lo, hi = (np.concatenate([np.zeros(0, np.int64), *(part[end] for part in parts)]) for end in (1, 2))
    if circuit.gates and len(forms):
        forms = _write_out_sums(circuit, gadgets, starts, forms, of_item, slopes, is_locked)
    const = forms.const.data
    return Rows(forms - forms.const, lo - const, hi - const, of_item, slopes, is_locked)


def _find_live_bits(circuit: Circuit) -> Array:
    """Those that the objective or a constraint depends on. A gate that only outputs read is mended at no cost."""
    is_live = np.zeros(circuit.pool.count, bool)
    for forms in (circuit.linear, circuit.left, circuit.right, *(each.inputs for each in circuit.constraints)):
        is_live[forms.cols] = True
    for gate in reversed(circuit.gates):
        is_live[gate.inputs.cols[np.asarray(is_live[gate.bits].any(axis=1))[gate.readers]]] = True
    return is_live


def _write_out_sums(
    circuit: Circuit, gadgets: list[Gadget], starts: Array, forms: Affine, of_item: Array, slopes: Array, locked: Array
) -> Affine:
    """Replaces each binary number that serves just one row by the sum that it spells. Fills in the last three.

    The gadget of such a number is graded, and the row's true value is off by the number's error times its coefficient.
    """
    pool = circuit.pool
    readers = [forms, circuit.linear, circuit.left, circuit.right, *(gate.inputs for gate in circuit.gates)]
    is_private = np.bincount(np.concatenate([each.cols for each in readers]), minlength=pool.count) == 1
    for each in circuit.constraints:
        is_private[each.inputs.cols] &= not each.excludes
    row_of, factor_of = np.full(pool.count, -1), np.zeros(pool.count, np.int64)
    row_of[forms.cols], factor_of[forms.cols] = forms.rows, forms.coef.data
    changes, owners, is_live = [forms], [np.arange(len(forms))], _find_live_bits(circuit)
    for gadget, start in reversed(list(zip(gadgets, starts.tolist(), strict=False))):
        gate = gadget.source
        if gate is None or isinstance(gate, Constraint):
            continue
        is_sum = np.zeros(len(gate), bool)
        if isinstance(gate, Digits) and gadget.is_graded:
            rows, factors = row_of[gate.bits[:, :1]], factor_of[gate.bits[:, :1]]
            is_whole = (row_of[gate.bits] == rows) & (factor_of[gate.bits] == factors * gate.weights)
            is_sum = (is_whole & is_private[gate.bits] & (rows >= 0)).all(axis=1)
            items = np.flatnonzero(is_sum)
            rows, factors = rows[items, 0], factors[items, 0]
            sums = gate.inputs[items] * factors
            row_of[sums.cols], factor_of[sums.cols] = rows[sums.rows], sums.coef.data
            of_item[start + items], slopes[start + items] = rows, np.abs(factors)
            changes.append(sums - Affine.weighted(gate.bits[items], gate.weights[items]) * factors)
            owners.append(rows)
        locks = ~is_sum & is_live[gate.bits].any(axis=1)
        locked[gate.inputs.cols[locks[gate.readers]]] = True
    if not any(map(len, owners[1:])):
        return forms
    written = Affine.concatenate(changes).summed(np.concatenate(owners), len(forms))
    # A one-sided gate may hold a false value, which the digits of a partial sum need not be able to spell.
    is_mixed = reduce_runs(np.maximum, ~pool.are_declared(written.cols), written.indptr)
    locked[written.cols[(is_mixed & np.isin(np.arange(len(forms)), np.concatenate(owners[1:])))[written.rows]]] = True
    return written
