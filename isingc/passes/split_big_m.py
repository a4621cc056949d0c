"""A big-M row such as `flow <= 1000 * is_open` says only that one bit switches off all the others."""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine, first_of_runs, reduce_runs
from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Constraint
from isingc.circuit.grids import narrow_rows
from isingc.ir.numbers import Array, Numbers


def split_big_m(circuit: Circuit) -> Circuit:
    """Afterwards no constraint pins all its other bits at one value of a switch, and always holds at the other.

    Each such row becomes an implication for each of its bits, which needs one coupler, no slack and no M.
    """
    constraints = []
    for batch in circuit.constraints:
        forms = batch.inputs
        if batch.excludes or forms.coef.narrowed().peak == 1:
            constraints.append(batch)
            continue
        sizes = np.abs(forms.coef.data)
        largest, smallest = (reduce_runs(pick, sizes, forms.indptr) for pick in (np.maximum, np.minimum))
        lowest, highest = forms.extremes()
        is_capped = batch.hi < batch.most
        room = np.where(is_capped, batch.hi - lowest, highest - batch.lo)  # what the terms may cost together
        is_split = (is_capped != (batch.lo > batch.least)) & (forms.lengths > 2)
        is_split &= (highest - lowest - largest <= room) & (largest <= room) & (room < largest + smallest)
        for rows, _ in narrow_rows(circuit.pool, forms, len(batch), 2) if is_split.any() else ():
            is_split[rows] = False  # a row on two groups needs no slack as it is
        if not is_split.all():
            constraints.append(batch.take(np.flatnonzero(~is_split)))
        if len(rows := np.flatnonzero(is_split)):
            constraints.append(_implications(batch.take(rows), is_capped[rows], largest[rows]))
            circuit.context.log.note("big-M rows", len(rows), batch.loc)
    return replace(circuit, constraints=tuple(constraints))


def _implications(batch: Constraint, is_capped: Array, largest: Array) -> Constraint:
    """For each bit beside a row's switch: at most one of the two is at the value that uses up room."""
    forms, rows = batch.inputs, batch.inputs.rows
    signs = np.where((forms.coef.data > 0) == is_capped[rows], 1, -1)
    switches = np.flatnonzero(np.abs(forms.coef.data) == largest[rows])
    switches = switches[first_of_runs(rows[switches])]
    others = np.setdiff1d(np.arange(len(rows)), switches, assume_unique=True)
    pairs = np.column_stack([switches[rows[others]], others])
    least = np.minimum(signs[pairs], 0).sum(axis=1)
    sums = Affine.weighted(forms.cols[pairs], Numbers(signs[pairs]))
    return replace(
        batch, inputs=sums, elements=batch.elements[rows[others]], lo=least, hi=least + 1, least=least, most=least + 2
    )
