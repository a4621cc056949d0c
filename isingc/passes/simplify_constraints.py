"""Rewrites each short constraint over the states that its bits can reach."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint, Relation
from isingc.circuit.reach import States
from isingc.ir.numbers import Numbers
from isingc.ir.program import Program
from isingc.limits import MAX_TABLE_ROWS
from isingc.lowering.builder import WIDE_PEAK, Builder
from isingc.lowering.constraints import never
from isingc.lowering.staircases import smallest_form
from isingc.lowering.twins import copy_forms, find_twins

_MOST_ROWS_ONE_BY_ONE = 64  # each takes a millisecond or more; in a larger model, each kind of row is searched once
_MOST_FITTED_TERMS = 31  # a longer row has too many states, unless its bits form very few groups


def simplify_constraints(circuit: Circuit) -> Circuit:
    """Afterwards each short constraint has the smallest weights that were found, and can fail."""
    builder, are_few = Builder.resume(circuit), sum(map(len, circuit.constraints)) <= _MOST_ROWS_ONE_BY_ONE
    with builder.accepting_wide():  # `add_carries` sees to those that stay wide
        parts = [_simplify_batch(builder, circuit.program, batch, are_few) for batch in circuit.constraints]
        return replace(circuit, constraints=tuple(chain.from_iterable(parts)))


def _simplify_batch(builder: Builder, program: Program, batch: Constraint, are_few: bool) -> Iterator[Constraint]:
    builder.loc, is_left = batch.loc, np.ones(len(batch), bool)
    if isinstance(batch, Relation):
        yield batch
        return
    if not are_few:
        for rows, bits, states in find_twins(
            builder, batch.inputs, np.column_stack([batch.lo, batch.hi, batch.least, batch.most])
        ):
            is_left[rows] = False
            for first in _simplify(builder, program, batch.take(rows[:1]), states):
                forms = copy_forms(first.inputs, bits[0], bits)
                yield replace(first.take(0 * rows), inputs=forms, elements=batch.elements[rows])
            builder.note("copied searches", len(rows) - 1)
    if are_few or _is_wide(batch.inputs):
        for row in np.argwhere(is_left & (batch.inputs.lengths <= _MOST_FITTED_TERMS)):
            single, is_left[row] = batch.take(row), False
            form = single.inputs
            reached = builder.reach.states(form.cols, MAX_TABLE_ROWS) if _is_wide(form) else builder.states_of(form)
            yield from [single] if reached is None else _simplify(builder, program, single, reached)
    if is_left.any():
        yield batch.take(np.flatnonzero(is_left))


def _is_wide(forms: Affine) -> bool:
    return forms.coef.narrowed().peak > WIDE_PEAK


def _simplify(builder: Builder, program: Program, single: Constraint, states: States) -> list[Constraint]:
    """One constraint, over the states that its form can reach; nothing if it holds in all of them."""
    form = single.inputs
    values = form.on(*states).data[0]
    met = (single.least <= values) & (values <= single.most)
    states, values = States(states.bits, states.values[:, met]), values[met]
    holds = single.holds(values[None])[0]
    if not holds.any():
        raise never(program, single.requirement, single.elements[0], "none of the values that it can reach will do")
    if holds.all():
        builder.note("redundant constraints")
        return []
    sides, levels = np.unique((values >= single.lo) + (values > single.hi).astype(int), return_inverse=True)
    is_plain = not single.excludes and values[holds].max() - values[holds].min() <= 1 and form.coef.narrowed().peak == 1
    if not is_plain and (_is_wide(form) or len(builder.pool.groups_of(form.cols)) > 2):
        form, values = smallest_form(builder, form, states, values, levels, (sides == 1) != single.excludes)
    inside = values[holds != single.excludes]
    lo, hi, least, most = (
        Numbers(np.array([end], values.dtype)).narrowed().data
        for end in (inside.min(), inside.max(), values.min(), values.max())
    )
    if single.excludes and (lo == least or hi == most):
        lo, hi, single = (
            np.array([values[holds].min()]),
            np.array([values[holds].max()]),
            replace(single, excludes=False),
        )
    return [replace(single, inputs=form, lo=lo, hi=hi, least=least, most=most)]
