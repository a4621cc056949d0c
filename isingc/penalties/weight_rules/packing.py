"""The packing rule, for knapsack, cover and independent-set rows.

Each bit of the row can be moved in a direction that hurts no row. Each such move takes the form at least one step
closer to its range, and costs at most a flip cost. The range holds the form's very end, so no move overshoots, and
moving every bit meets it.
"""

import numpy as np

from isingc.circuit.affine import reduce_runs
from isingc.ir.numbers import Array
from isingc.penalties.unweighted import UnweightedModel


def bound_by_packing(model: UnweightedModel) -> Array:
    rows = model.rows
    forms, (lowest, highest) = rows.forms, rows.forms.extremes()
    wants_more, wants_less = rows.lo > lowest, rows.hi < highest
    if (wants_more == wants_less).all():
        return model.no_bounds()
    is_up, is_down = (np.repeat(side, forms.lengths) for side in (wants_more, wants_less))
    is_positive = forms.coef.data > 0
    helps_set, helps_clear = np.zeros((2, len(rows.is_locked)), bool)
    helps_set[forms.cols[np.where(is_positive, is_up, is_down)]] = True
    helps_clear[forms.cols[np.where(is_positive, is_down, is_up)]] = True
    least, most = model.objective.flip_costs
    costs = np.where(rows.is_locked | (helps_set & helps_clear), np.inf, np.where(helps_set, most, -least).clip(0))
    per_step, in_all = (reduce_runs(combine, costs[forms.cols], forms.indptr) for combine in (np.maximum, np.add))
    return rows.share_out(per_step, in_all)
