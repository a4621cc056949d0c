"""The cardinality rule, for a row that counts bits which no other row reads, as in a bisection or "choose k".

A count that is d too high or too low is mended by d flips, and its penalty was at least d. There is also a choice of
bit. While the count is too high, at least hi + 1 bits are set, so one of them is no dearer to clear than the (hi +
1)-th dearest of all. While it is too low, at least n - lo + 1 are unset, and likewise.

A bit whose coefficient is -1 counts when it is unset, so setting and clearing change places for it.
"""

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.ir.numbers import Array
from isingc.penalties.unweighted import UnweightedModel


def bound_by_cardinality(model: UnweightedModel) -> Array:
    rows, per_step = model.rows, np.full(len(model.rows.lo), np.inf)
    own = find_private_counts(model)
    if len(own):
        per_step[own] = np.maximum(*bound_steps(model, own)).clip(0)
    return rows.share_out(per_step)


def find_private_counts(model: UnweightedModel) -> Array:
    """The rows that this rule applies to."""
    rows, forms = model.rows, model.rows.forms
    is_free = (rows.degrees == 1) & ~rows.is_locked
    return np.flatnonzero(rows.has_only(is_free[forms.cols] & (np.abs(forms.coef.data) == 1)))


def bound_steps(model: UnweightedModel, own: Array) -> tuple[Array, Array]:
    """What a step up and a step down toward its range can cost each row; minus infinity if none is ever needed."""
    rows, (least, most) = model.rows, model.objective.flip_costs
    forms = rows.forms[own]
    is_plain, lengths = forms.coef.data > 0, forms.lengths
    negated = reduce_runs(np.add, ~is_plain + 0, forms.indptr)
    lo, hi = rows.lo[own] + negated, rows.hi[own] + negated
    setting = np.minimum(most[forms.cols], _bound_setting(model, forms, np.where(negated, lengths, lo - 1)))
    clearing = -least[forms.cols]

    def pick(costs: Array, rank: Array) -> Array:
        """From each row, the cost that has `rank` dearer ones before it."""
        falling = costs[np.lexsort((-costs, forms.rows))]
        return np.where(rank < lengths, falling[forms.indptr[:-1] + rank.clip(0, lengths - 1)], -np.inf)

    return pick(np.where(is_plain, setting, clearing), lengths - lo), pick(np.where(is_plain, clearing, setting), hi)


def _bound_setting(model: UnweightedModel, forms: Affine, company: Array) -> Array:
    """What setting each bit of the forms can add, while at most `company` others of its row are set."""
    objective, width = model.objective, len(model.objective.linear)
    row_of = np.full(width, -1)
    row_of[forms.cols] = forms.rows
    gains, ends = objective.upper.data.clip(0), (objective.heads, objective.upper.indices)
    inner, strongest = gains * (row_of[ends[0]] == row_of[ends[1]]), np.zeros(width)
    for end in ends:
        np.maximum.at(strongest, end, inner)
    outer = objective.linear + objective.over_couplers(gains - inner)
    return np.asarray(outer[forms.cols] + strongest[forms.cols] * company.clip(0)[forms.rows])
