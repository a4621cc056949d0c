"""Passes over the constraints, once all of them are known."""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.gates import Conjunction, Constraint
from isingc.circuit.reach import States
from isingc.errors import PrecisionError
from isingc.ir.program import Program
from isingc.limits import MAX_TABLE_ROWS
from isingc.lowering.builder import WIDE_PEAK, Builder, TooWideError, narrow_enough
from isingc.lowering.constraints import never
from isingc.lowering.staircases import smallest_form
from isingc.lowering.sums import split

_MOST_FITTED_ROWS = 64
_MOST_FITTED_TERMS = 31


def simplify_constraints(builder: Builder, program: Program) -> list[Constraint]:
    """Afterwards no two ranges have the same form, and each form is as narrow and as sparse as could be found."""
    constraints = _merged(program, [part for each in builder.constraints for part in _unconjoined(builder, each)])
    are_few = sum(map(len, constraints)) <= _MOST_FITTED_ROWS
    result = []
    for batch in constraints:
        is_fitted = (batch.inputs.lengths <= _MOST_FITTED_TERMS) & (are_few or _is_wide(batch.inputs))
        for row in np.argwhere(is_fitted):
            result += _fitted(builder, program, batch.take(row))
        if not is_fitted.all():
            result.append(batch.take(np.flatnonzero(~is_fitted)))
    return [_sparse(builder, program, each) for each in result]


def _is_wide(forms: Affine) -> bool:
    return forms.coef.narrowed().peak > WIDE_PEAK


def _sparse(builder: Builder, program: Program, constraint: Constraint) -> Constraint:
    """In int64, and over partial sums or a shared count where those save couplers."""
    builder.loc = constraint.loc
    try:
        forms = narrow_enough(constraint.inputs)
    except TooWideError:
        widest = constraint.elements[constraint.readers[np.argmax(np.abs(constraint.inputs.coef.data))]]
        raise PrecisionError(
            "this requirement needs more digits than float64 biases can hold",
            program.requirements[constraint.requirement].element_loc(widest),
            "round its coefficients first, with `quantize(weights, step)`",
        ) from None
    lo, hi, least, most = (getattr(constraint, end).astype(np.int64) for end in ("lo", "hi", "least", "most"))
    lowest, highest = forms.extremes()
    if constraint.excludes or not ((hi == lowest) | (lo == highest)).all():  # else it pins its bits, with no coupler
        count = builder.counts.get(forms.keys()[0]) if len(constraint) == 1 else None
        forms = count or split(builder, forms, None if constraint.excludes else hi - lowest)
    return replace(constraint, inputs=forms, lo=lo, hi=hi, least=least, most=most)


def _unconjoined(builder: Builder, constraint: Constraint) -> list[Constraint]:
    """A sum of products that must be 0 becomes, for each product, `a + b <= 1`."""
    forms = constraint.inputs
    if constraint.excludes or not builder.conjunctions or not (constraint.hi == 0).any():
        return [constraint]
    pair = np.full((builder.pool.count, 2), -1)
    for gate in builder.gates:
        if isinstance(gate, Conjunction):
            pair[gate.bits[:, 0]] = gate.inputs.cols.reshape(-1, 2)
    is_product = (pair[forms.cols, 0] >= 0) & (forms.coef.data > 0)
    is_moved = reduce_runs(np.minimum, is_product, forms.indptr) & (constraint.hi == 0)
    if not is_moved.any():
        return [constraint]
    terms = np.flatnonzero(is_moved[forms.rows])
    zero, elements = np.zeros(len(terms), np.int64), constraint.elements[forms.rows[terms]]
    sums = Affine.weighted(pair[forms.cols[terms]])
    moved = replace(constraint, inputs=sums, elements=elements, lo=zero, hi=zero + 1, least=zero, most=zero + 2)
    return [moved] if is_moved.all() else [constraint.take(np.flatnonzero(~is_moved)), moved]


def _merged(program: Program, constraints: list[Constraint]) -> list[Constraint]:
    first: dict[bytes, tuple[Constraint, int]] = {}
    result = []
    for batch in constraints:
        if batch.excludes or batch.inputs.coef.data.dtype == object:
            result.append((batch, np.arange(len(batch))))
            continue
        batch = replace(batch, lo=batch.lo.copy(), hi=batch.hi.copy(), least=batch.least.copy(), most=batch.most.copy())
        kept = []
        for row, key in enumerate(batch.inputs.keys()):
            twin, place = first.setdefault(key, (batch, row))
            if twin is batch and place == row:
                kept.append(row)
                continue
            twin.lo[place], twin.hi[place] = max(twin.lo[place], batch.lo[row]), min(twin.hi[place], batch.hi[row])
            twin.least[place] = min(twin.least[place], batch.least[row])
            twin.most[place] = max(twin.most[place], batch.most[row])
            if twin.lo[place] > twin.hi[place]:
                raise never(program, batch.requirement, batch.elements[row], f"it contradicts `{twin.name}`")
        result.append((batch, np.array(kept, np.int64)))
    return [batch.take(kept) for batch, kept in result if len(kept)]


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
