"""Comparisons and constraints that are too wide to square read the top of a long addition instead."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint, Staircase
from isingc.circuit.grids import narrow_rows
from isingc.circuit.polarity import BOTH, polarities
from isingc.ir.numbers import Array
from isingc.limits import MAX_TABLE_ROWS
from isingc.lowering.builder import MAX_FORM_PEAK, Builder, narrow_enough
from isingc.lowering.carries import Remainder, are_wide, as_number, divide_until_narrow


def add_carries(circuit: Circuit) -> Circuit:
    """Afterwards no row that a gadget squares is wider than `max_coefficient`, and every number fits int64.

    The lowering has already seen to the gates that spell numbers.
    """
    builder = Builder.resume(circuit)
    builder.gates = []
    needs = polarities(circuit) if builder.options.max_coefficient else np.full(circuit.pool.count, BOTH, np.uint8)
    for gate in circuit.gates:
        builder.loc = gate.loc
        if isinstance(gate, Staircase):
            _add_staircase(builder, gate, needs[gate.bits[:, 0]] != BOTH)
        else:
            builder.gates.append(gate)
    constraints = tuple(part for each in circuit.constraints for part in _narrow_constraints(builder, each))
    carried = replace(circuit, gates=tuple(builder.gates), constraints=constraints)
    # A column needs its inputs right in both directions, so a gate that was an implication may now square its sum.
    may_square = len(carried.gates) > len(circuit.gates) and (needs != BOTH).any()
    return add_carries(carried) if may_square else carried


def widest_row(circuit: Circuit) -> int:
    """The least `max_coefficient` under which this circuit would get no more carries."""
    batches = (*circuit.gates, *circuit.constraints)
    return max((int(batch.inputs.widths(*batch.ranges()).max()) for batch in batches), default=0)


def _add_staircase(builder: Builder, gate: Staircase, is_one_sided: Array) -> None:
    lo, hi = gate.ranges()
    is_wide = are_wide(builder, gate.inputs, lo, hi)
    if gate.steps > 1 and gate.inputs.coef.peak == 1:  # a count with a cut at each value is just the sum of the wall
        is_wide &= (gate.least != np.arange(gate.steps + 1)).any(axis=1) | (gate.most != gate.least).any(axis=1)
    if is_one_sided.any():  # an `all` or an `any` is then an implication, which squares nothing
        least, most = gate.inputs.extremes()
        is_implied = is_one_sided & ((gate.cuts[:, 0] == most) | (gate.cuts[:, 0] == least + 1))
        is_wide &= ~is_implied | (gate.inputs.widths(lo, hi) > MAX_FORM_PEAK)
    if not is_wide.all():
        builder.gates.append(gate.take(np.flatnonzero(~is_wide)).in_int64())
    if not is_wide.any():
        return
    gate, lo, hi = gate.take(np.flatnonzero(is_wide)), lo[is_wide].astype(object), hi[is_wide].astype(object)
    count, steps = gate.bits.shape
    if steps == 1:
        _add_thresholds(builder, gate.inputs, gate.cuts, lo, hi, gate.bits)
    else:  # the wall stays one gate, so that its own gadget keeps it whole
        number = as_number(builder, "sum", gate.inputs - lo, hi - lo)
        levels = _count_cuts(builder, number, gate.cuts - lo[:, None], 0 * lo, hi - lo)
        cuts = np.tile(np.arange(1, steps + 1), (count, 1))
        builder.gates.append(Staircase.between(levels, gate.loc, gate.bits, cuts, cuts[:, 0] - 1, cuts[:, -1]))


def _add_thresholds(builder: Builder, forms: Affine, cuts: Array, lo: Array, hi: Array, bits: Array | None) -> Affine:
    """A bit for each form in lo..hi and each of its row of cuts: `form - cut` has the sign of its upper part."""
    owners, cuts = np.repeat(np.arange(len(forms)), cuts.shape[1]), cuts.astype(object).ravel()
    lo, hi = lo[owners] - cuts, hi[owners] - cuts
    upper, units, _ = divide_until_narrow(builder, forms[owners] - cuts, lo, hi, "ignored")
    bits = builder.new_bits("threshold", len(cuts), 1) if bits is None else bits
    shift = upper.const.data
    gate = Staircase.between(
        upper - upper.const, builder.loc, bits, -shift[:, None], lo // units - shift, hi // units - shift
    )
    builder.gates.append(gate.in_int64())
    return Affine.of_bits(bits)


def _count_cuts(builder: Builder, forms: Affine, cuts: Array, lo: Array, hi: Array) -> Affine:
    """How many of its row of cuts each form reaches."""
    return _add_thresholds(builder, forms, cuts, lo, hi, None).summed_by(cuts.shape[1], len(forms))


def _narrow_constraints(builder: Builder, batch: Constraint) -> Iterator[Constraint]:
    builder.loc = batch.loc
    is_wide = are_wide(builder, batch.inputs, *batch.ranges())
    if is_wide.any():
        is_wide &= _are_squared(builder, batch) | (batch.inputs.widths(*batch.ranges()) > MAX_FORM_PEAK)
    if not is_wide.all():
        yield batch.take(np.flatnonzero(~is_wide)).in_int64()
    if not is_wide.any():
        return
    batch = batch.take(np.flatnonzero(is_wide))
    lo, hi, least, most = (end.astype(object) for end in (batch.lo, batch.hi, batch.least, batch.most))
    if batch.excludes:
        sides, ones = (
            _count_cuts(builder, batch.inputs, np.column_stack([lo, hi + 1]), least, most),
            np.ones(len(lo), np.int64),
        )
        yield replace(batch, inputs=sides, lo=ones, hi=ones, least=0 * ones, most=2 * ones)
        return
    # `form - origin` is negative just where its upper part is, and 0 just where that part and every column are. A range
    # needs one addition for each end that the form can pass.
    parts: list[tuple[Array, Array, Remainder]] = [
        (lo == hi, lo, "zero"),
        ((lo < hi) & ((lo > least) | (hi >= most)), lo, "ignored"),
        ((lo < hi) & (hi < most), hi + 1, "ignored"),
    ]
    for is_needed, origins, remainder in parts:
        if len(rows := np.flatnonzero(is_needed)):
            yield _on_upper_part(builder, batch.take(rows), origins[rows], remainder)


def _on_upper_part(builder: Builder, batch: Constraint, origins: Array, remainder: Remainder) -> Constraint:
    ends: dict[str, Any] = {name: getattr(batch, name) - origins for name in ("lo", "hi", "least", "most")}
    upper, units, _ = divide_until_narrow(builder, batch.inputs - origins, ends["lo"], ends["hi"], remainder)
    ends = {name: end // units - upper.const.data for name, end in ends.items()}
    return replace(batch, inputs=narrow_enough(upper - upper.const), **ends).in_int64()


def _are_squared(builder: Builder, batch: Constraint) -> Array:
    """Not those that cannot fail, that pin their bits, or that are on two groups: those list what they forbid."""
    lowest, highest = batch.inputs.extremes()
    is_squared = ((batch.lo > lowest) | (batch.hi < highest) | batch.excludes) & ~batch.pins_bits()
    for rows, groups in narrow_rows(builder.pool, batch.inputs, len(batch), 2):
        is_squared[rows] &= builder.pool.levels(groups[0]).prod() > MAX_TABLE_ROWS
    return np.asarray(is_squared)
