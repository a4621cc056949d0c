"""The maximum of many forms that each read one group, as a thermometer: one bit for each value that it can take."""

import numpy as np

from isingc.circuit.affine import Affine, alike, first_of_runs
from isingc.circuit.gates import Staircase
from isingc.circuit.grids import narrow_rows, on_grid
from isingc.ir.numbers import Array, Numbers
from isingc.lowering.builder import Builder
from isingc.lowering.digits import bit_lengths
from isingc.lowering.staircases import step_function

_BITS_PER_VALUE = 2  # its own, and about one of slack if it must be right in both directions


def unary_maximum(builder: Builder, forms: Affine, lo: Array, hi: Array) -> Affine | None:
    """For each row of bounds (items, arity), the largest of its whole-number forms; None if a binary one is smaller.

    The bit for a value is set if some form takes that value or more, or if the bit for the next value is set. No form
    needs a slack, and where the maximum is only ever pushed down, each coupler is a plain implication.
    """
    (count, arity), base = lo.shape, lo.max(axis=1)
    batches = narrow_rows(builder.pool, forms, len(forms), 1)
    if sum(len(rows) for rows, _ in batches) < len(forms):
        return None
    marks = {
        (row // arity, value, row)
        for rows, groups in batches
        for row, values in zip(rows.tolist(), on_grid(builder.pool, forms[rows], groups).data, strict=True)
        for value in values.ravel().tolist()
        if value > base[row // arity]
    }
    items, values, rows = (
        np.array(sorted(marks, key=lambda mark: (mark[0], -mark[1], mark[2])), object).reshape(-1, 3).T
    )
    items, rows, values = items.astype(np.int64), rows.astype(np.int64), Numbers(values).narrowed().data
    is_new = np.append(True, (np.diff(items) != 0) | (np.diff(values) != 0))[: len(items)]
    slack_bits = bit_lengths((hi.max(axis=1)[:, None] - lo).ravel()).sum()
    if not len(items) or _BITS_PER_VALUE * is_new.sum() > slack_bits:
        return None
    limits = Numbers(np.column_stack([lo.ravel(), hi.ravel()])[rows])
    reached = step_function(builder, forms[rows], Numbers(values[:, None]), np.arange(2), limits, in_objective=False)
    items, values = items[is_new], values[is_new]
    causes = reached.summed(np.cumsum(is_new) - 1, len(items))  # for each item and value, from the top down
    ranks = np.arange(len(items)) - np.searchsorted(items, items)
    bits = builder.new_bits("maximum", len(items), 1)
    for rank, steps in alike(ranks):
        any_of = causes[steps] + Affine.of_bits(bits[steps - 1]) if rank else causes[steps]
        least, most = (any_of - any_of.const).extremes()
        cuts = 1 - any_of.const.data[:, None]
        builder.gates.append(Staircase.between(any_of - any_of.const, builder.loc, bits[steps], cuts, least, most))
    builder.note("unary maximum", count)
    below = np.append(values[1:], 0)
    lowest = np.append(first_of_runs(items)[1:], len(items)) - 1
    below[lowest] = base[items[lowest]]
    return Affine.from_terms(items, bits[:, 0], values - below, count) + Numbers(base)
