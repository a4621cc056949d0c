"""Rewrites each short constraint over the states that its bits can reach."""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint
from isingc.circuit.reach import States
from isingc.ir.program import Program
from isingc.limits import MAX_TABLE_ROWS
from isingc.lowering.builder import WIDE_PEAK, Builder
from isingc.lowering.constraints import never
from isingc.lowering.staircases import smallest_form

_MOST_FITTED_ROWS = 64
_MOST_FITTED_TERMS = 31


def simplify_constraints(circuit: Circuit) -> Circuit:
    """Afterwards each short constraint has the smallest weights that were found, and can fail."""
    builder, result = Builder.resume(circuit), []
    are_few = sum(map(len, circuit.constraints)) <= _MOST_FITTED_ROWS
    for batch in circuit.constraints:
        builder.loc = batch.loc
        is_fitted = (batch.inputs.lengths <= _MOST_FITTED_TERMS) & (are_few or _is_wide(batch.inputs))
        for row in np.argwhere(is_fitted):
            result += _fitted(builder, circuit.program, batch.take(row))
        if not is_fitted.all():
            result.append(batch.take(np.flatnonzero(~is_fitted)))
    return replace(circuit, constraints=tuple(result))


def _is_wide(forms: Affine) -> bool:
    return forms.coef.narrowed().peak > WIDE_PEAK


def _fitted(builder: Builder, program: Program, single: Constraint) -> list[Constraint]:
    """One constraint, over the states that its form can reach; nothing if it holds in all of them."""
    form = single.inputs
    is_wide = _is_wide(form)
    states = builder.reach.states(form.cols, MAX_TABLE_ROWS) if is_wide else builder.states_of(form)
    if states is None:
        return [single]
    values = form.on(*states).data[0]
    met = (single.least <= values) & (values <= single.most)
    states, values = States(states.bits, states.values[:, met]), values[met]
    holds = single.holds(values[None])[0]
    if not holds.any():
        raise never(program, single.requirement, single.elements[0], "none of the values that it can reach will do")
    if holds.all():
        return []
    sides, levels = np.unique((values >= single.lo) + (values > single.hi).astype(int), return_inverse=True)
    is_plain = not single.excludes and values[holds].max() - values[holds].min() <= 1 and form.coef.narrowed().peak == 1
    if not is_plain and (is_wide or len(builder.pool.groups_of(form.cols)) > 2):
        form, values = smallest_form(builder, form, states, values, levels, (sides == 1) != single.excludes)
    inside = values[holds != single.excludes]
    lo, hi, least, most = (np.array([end]) for end in (inside.min(), inside.max(), values.min(), values.max()))
    if single.excludes and (lo == least or hi == most):
        lo, hi, single = (
            np.array([values[holds].min()]),
            np.array([values[holds].max()]),
            replace(single, excludes=False),
        )
    return [replace(single, inputs=form, lo=lo, hi=hi, least=least, most=most)]
