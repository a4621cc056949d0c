"""Comparisons of a form with rising cuts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isingc.circuit.affine import Affine, alike, item_rows, reduce_runs
from isingc.circuit.gates import Staircase
from isingc.circuit.reach import States, distinct_columns
from isingc.ir.numbers import Array, Numbers, aligned
from isingc.lowering import fitting
from isingc.lowering.builder import WIDE_PEAK, Builder, is_too_wide, narrow_enough
from isingc.lowering.polynomials import apply_on_few_groups
from isingc.lowering.ranges import find_ranges, least_reaching
from isingc.lowering.sums import around_count
from isingc.lowering.twins import Twins, copy_forms, find_twins

_MOST_ROWS_ONE_BY_ONE = 64  # each is compared with all the gates before it, so the time grows with their square
# Within these bounds a linear program takes some milliseconds.
_MOST_FITTED_BITS, _MOST_FITTED_CUTS, _MOST_FITTED_STATES = 28, 4, 1_024
_SOLVER_START = 1_000  # what starting a linear program costs, in cells


class Normal(NamedTuple):
    """Forms with coprime whole coefficients and no constant. Feasible states keep them in lo..hi."""

    forms: Affine
    cuts: Array  # (rows, cuts), within lo..hi + 1
    lo: Array
    hi: Array

    def take(self, rows: Array) -> "Normal":
        return Normal(self.forms[rows], self.cuts[rows], self.lo[rows], self.hi[rows])


def normalised(builder: Builder, forms: Affine, cuts: Numbers, limits: Numbers) -> Normal:
    """The same comparisons in lowest terms. `limits` (rows, 2) are bounds that are known from elsewhere."""
    factors = np.maximum(forms.common_factors(), 1)
    unit = (forms - forms.const).divided(factors)
    lo, hi = find_ranges(builder.pool, forms, factors, unit, limits)
    whole_cuts = np.clip(least_reaching(forms, factors, cuts), lo[:, None], hi[:, None] + 1)
    return Normal(unit, *(Numbers(part).narrowed().data for part in (whole_cuts, lo, hi)))


def step_function(
    builder: Builder, forms: Affine, cuts: Numbers, values: Array, limits: Numbers, in_objective: bool
) -> Affine:
    """`values[level]`, where a form's level is how many of its row of `cuts` it reaches."""

    def function(rows: Array, inputs: Numbers) -> Numbers:
        (reached, marks), _ = aligned(inputs, cuts[rows])
        return Numbers(values[(reached >= marks[..., None]).sum(axis=1)])

    parts, rest = apply_on_few_groups(builder, forms, len(forms), function, in_objective)
    if len(rest):
        some = forms if len(rest) == len(forms) else forms[rest]
        reached = walls(builder, normalised(builder, some, cuts[rest], limits[rest]))
        rises = reached * np.tile(np.diff(values), len(rest))
        parts.append((rest, rises.summed_by(len(values) - 1, len(rest)) + int(values[0])))
    return Affine.assembled(parts)


def walls(builder: Builder, normal: Normal) -> Affine:
    """For each form and each of its cuts, a form that is 1 if the cut is reached and 0 if not."""
    count = len(normal.forms)
    if not builder.options.tables:
        return _plain_walls(builder, normal)
    if count > _MOST_ROWS_ONE_BY_ONE:
        return _many_walls(builder, normal)
    states = builder.states_of(normal.forms)
    if states is not None:
        return _walls_on(builder, normal, states)
    each = [builder.states_of(normal.forms.row(row)) for row in range(count)] if count > 1 else [None]
    width, plain = normal.cuts.shape[1], np.flatnonzero([states is None for states in each])
    parts = [(item_rows(plain, width), _plain_walls(builder, normal.take(plain)))]
    for row, states in enumerate(each):
        if states is not None:
            parts.append((row * width + np.arange(width), _walls_on(builder, normal.take(np.array([row])), states)))
    return Affine.assembled(parts)


def _many_walls(builder: Builder, normal: Normal) -> Affine:
    """A layer on a few shared bits goes in slices. Otherwise each kind of row is searched once."""
    (count, width), inputs = normal.cuts.shape, normal.forms.cols
    is_narrow = np.count_nonzero(np.bincount(inputs)) <= _MOST_FITTED_BITS
    if is_narrow and builder.reach.states(inputs) is not None and builder.budget.spend("enumeration", count):
        slices = np.array_split(np.arange(count), -(-count // _MOST_ROWS_ONE_BY_ONE))
        return Affine.concatenate([walls(builder, normal.take(rows)) for rows in slices])
    parts, is_left = [], np.ones(count, bool)
    for twins in find_twins(builder, normal.forms, np.column_stack(normal[1:])):
        parts.append((item_rows(twins.rows, width), _walls_of_twins(builder, normal, twins)))
        is_left[twins.rows] = False
    if not parts:
        return _plain_walls(builder, normal)
    rest = np.flatnonzero(is_left)
    return Affine.assembled([*parts, (item_rows(rest, width), _plain_walls(builder, normal.take(rest)))])


def _walls_of_twins(builder: Builder, normal: Normal, twins: Twins) -> Affine:
    gates_before, own = len(builder.gates), twins.bits[0]
    forms = _walls_on(builder, normal.take(twins.rows[:1]), twins.states)
    bits, which = np.unique(twins.bits, axis=0, return_inverse=True)  # rows on the same bits share a gate
    if len(builder.gates) > gates_before:
        gate, is_other = builder.gates.pop(), np.arange(len(bits)) != which[0]
        outputs, steps = np.repeat(gate.bits, len(bits), axis=0), gate.bits.shape[1]
        outputs[is_other] = builder.new_bits(_kind(steps), len(bits) - 1, steps, "wall")
        copies = gate.take(np.zeros(len(bits), np.int64))
        builder.gates.append(replace(copies, inputs=copy_forms(gate.inputs, own, bits), bits=outputs))
        own, bits = np.append(own, gate.bits), np.hstack([bits, outputs])
    builder.note("copied searches", len(twins.rows) - 1)
    return copy_forms(forms, own, bits[which])


def _plain_walls(builder: Builder, normal: Normal) -> Affine:
    """Knowing only bounds. Equal comparisons share a bit, and so do opposite ones."""
    is_open = ((normal.cuts > normal.lo[:, None]) & (normal.cuts <= normal.hi[:, None])).any(axis=1)
    if is_open.sum() > 2 and builder.options.splits_sums:
        normal = normal._replace(forms=around_count(builder, builder.admit(normal.forms)))
    forms, cuts, lo, hi = _halved(builder, normal) if is_open.any() else normal
    count, width = cuts.shape
    is_open = (cuts > lo[:, None]) & (cuts <= hi[:, None])
    const, bits = (cuts <= lo[:, None]) + 0, np.zeros(cuts.shape, np.int64)
    active = np.flatnonzero(is_open.any(axis=1))
    builder.note("decided comparisons", count - len(active))
    if not len(active):
        return Affine.constants(const)
    # With its first coefficient positive: -f >= c exactly when not f >= 1 - c.
    forms = builder.admit(forms[active])
    whole = forms.coef.data.dtype  # int64, or Python integers for a wide form
    signs = np.ones(count, np.int64)
    signs[active] = sign = np.sign(forms.coef.data[forms.indptr[:-1]])
    forms, lo, hi = forms * sign, *np.sort(np.array([lo[active], hi[active]], whole) * sign, axis=0)
    marks = np.where(sign[:, None] > 0, cuts[active], 1 - cuts[active]).astype(whole)

    known, keys = builder.thresholds, forms.keys()
    wanted = [
        {c for c, needed in zip(row, mask, strict=True) if needed} for row, mask in _lists(marks, is_open[active])
    ]
    fresh = []
    for key, row_cuts in zip(keys, wanted, strict=True):
        fresh.append(sorted(cut for cut in row_cuts if (key, cut) not in known))
        known.update(((key, cut), -1) for cut in fresh[-1])
    builder.note("shared comparisons", sum(map(len, wanted)) - sum(map(len, fresh)))
    for number, rows in alike(np.array([len(row_cuts) for row_cuts in fresh])):
        if number:
            inputs, new_cuts = forms[rows], np.array([fresh[row] for row in rows.tolist()], whole)
            made = builder.new_bits(_kind(number), len(rows), number, "wall")
            builder.add(Staircase.between(inputs, builder.loc, made, new_cuts, lo[rows], hi[rows]))
            for row, row_bits in zip(rows.tolist(), made.tolist(), strict=True):
                known.update(((keys[row], cut), bit) for cut, bit in zip(fresh[row], row_bits, strict=True))
    bits[active] = [[known.get((key, cut), 0) for cut in row] for key, row in zip(keys, marks.tolist(), strict=True)]
    weights = is_open * signs[:, None]
    return Affine.weighted(bits.reshape(count * width, 1), weights.reshape(-1, 1)) + (const + (weights < 0)).ravel()


def _halved(builder: Builder, normal: Normal) -> Normal:
    """With one cut c and one odd coefficient, `(form - c) // 2` is affine too: the same sign, on half the span."""
    forms, cuts, lo, hi = normal
    if cuts.shape[1] > 1 or is_too_wide(forms):
        return normal
    forms, cut = narrow_enough(forms), cuts[:, 0].astype(np.int64)
    is_halved = (reduce_runs(np.add, forms.coef.data & 1, forms.indptr) == 1) & (forms.lengths > 1)
    if not is_halved.any():
        return normal
    builder.note("halved sums", np.count_nonzero(is_halved))
    shift, parity = is_halved + 0, cut & is_halved
    # Less the constant (-c) // 2. An odd coefficient rounds up if c is odd, and down if not.
    coef = (forms.coef.data + parity[forms.rows]) >> shift[forms.rows]
    lo, hi, cut = ((end.astype(np.int64) + parity) >> shift for end in (lo, hi, cut))
    return Normal(Affine.from_terms(forms.rows, forms.cols, coef, len(forms)), cut[:, None], lo, hi)


def _lists(*arrays: Array) -> "zip[tuple[list[int], ...]]":
    return zip(*(array.tolist() for array in arrays), strict=True)


def _kind(cuts: int) -> str:
    return "threshold" if cuts == 1 else "staircase"


def _walls_on(builder: Builder, normal: Normal, states: States) -> Affine:
    """Knowing every state of the inputs. Each new gate may also read those made before it."""
    results, first_new = [], builder.pool.count
    for row, values in enumerate(normal.forms.on(states.bits, states.values).data):
        met = np.flatnonzero((normal.lo[row] <= values) & (values <= normal.hi[row]))
        met = met if len(met) else np.arange(1)  # nothing is feasible, so any answer will do
        reached = (values[met] >= normal.cuts[row][:, None]).astype(np.uint8)
        # Cuts that no state tells apart are one cut.
        ranks, levels = np.unique(reached.sum(axis=0), return_inverse=True)
        forms, states = _levels_on(builder, normal.forms.row(row), states, met, values[met], levels)
        ends = Affine.constants(np.array([1, 0]))
        wall = np.searchsorted(ranks, np.arange(len(reached)), side="right")
        results.append(Affine.concatenate([ends.row(0), forms, ends.row(1)])[wall])
    if builder.pool.count > first_new:
        builder.reach.record(states, states.bits[states.bits >= first_new])
    return Affine.concatenate(results)


def _levels_on(
    builder: Builder, form: Affine, states: States, met: Array, values: Array, levels: Array
) -> tuple[Affine, States]:
    """Forms for `levels > 0`, `levels > 1` and so on, in the states that are `met`."""
    seen, targets = states.values[:, met], levels > np.arange(levels.max())[:, None]
    found = [_from_existing_bits(builder, states.bits, seen, target, len(targets)) for target in targets]
    missing = [place for place, each in enumerate(found) if each is None]
    builder.note("reused bits", len(found) - len(missing))
    if missing:
        levels = targets[missing].sum(axis=0)
        form, values = smallest_form(
            builder, form, States(states.bits, seen), values, levels, np.ones(len(missing) + 1, bool)
        )
        least, most = (ends[None].astype(form.coef.data.dtype) for ends in fitting.level_ranges(values, levels))
        made = builder.new_bits(_kind(len(missing)), 1, len(missing), "wall")
        builder.gates.append(Staircase(form, builder.loc, made, least[:, 1:], least, most))
        states = states.extended(builder.gates[-1])
        for place, bit in zip(missing, made[0], strict=True):
            found[place] = Affine.of_bits(bit[None])
    return Affine.concatenate([each for each in found if each is not None]), states


def _from_existing_bits(builder: Builder, bits: Array, seen: Array, target: Array, cuts: int) -> Affine | None:
    """The target as a form over bits that exist already."""
    for flipped in (0, 1):
        same = np.flatnonzero((seen == (target ^ bool(flipped))).all(axis=1))
        if len(same):
            return Affine.of_bits(bits[same[:1]]) * (1 - 2 * flipped) + flipped
    if (
        cuts > _MOST_FITTED_CUTS
        or seen.shape[1] > _MOST_FITTED_STATES
        or not builder.budget.spend("fitting", seen.size // 8)
    ):
        return None
    found = fitting.express(seen, target)
    return None if found is None else Affine.weighted(bits[None], found[0][None]) + found[1]


def smallest_form(
    builder: Builder, form: Affine, states: States, values: Array, levels: Array, counted: Array
) -> tuple[Affine, Array]:
    """A form that orders the states into the same levels, with the `counted` levels narrow; and its values."""
    is_needed = form.coef.narrowed().peak > WIDE_PEAK
    bits = states.bits if len(states.bits) <= _MOST_FITTED_BITS else form.cols
    seen = states.of(bits)
    distinct = distinct_columns(seen)[0]
    is_small = len(bits) <= _MOST_FITTED_BITS and levels.max() <= _MOST_FITTED_CUTS
    if is_needed or (
        is_small and len(distinct) <= _MOST_FITTED_STATES and builder.budget.spend("fitting", _work(seen[:, distinct]))
    ):
        weights = fitting.separating_weights(np.ascontiguousarray(seen[:, distinct]), levels[distinct], counted)
        if weights is not None:
            fitted = weights @ seen
            if _cost(fitted, levels, counted, int(np.count_nonzero(weights))) <= _cost(
                values, levels, counted, len(form.cols)
            ):
                builder.note("smallest weights", not np.array_equal(fitted, values))
                return Affine.weighted(bits[None], weights[None]), fitted
    return builder.admit(form), values


def _work(states: Array) -> int:
    return _SOLVER_START + states.size


def _cost(values: Array, levels: Array, counted: Array, terms: int) -> tuple[int, int]:
    """The size of the gadget's clique, then its span."""
    least, most = fitting.level_ranges(values, levels)
    span = int((most - least)[counted].max())
    return terms + max(span.bit_length() - 1, 0), span
