"""The gadget for a constraint on one or two categories."""

from dataclasses import replace

import numpy as np

from isingc.circuit.bits import Bits
from isingc.circuit.encodings import group_indicators
from isingc.circuit.gates import Constraint
from isingc.circuit.grids import narrow_rows, on_grid
from isingc.ir.numbers import Array
from isingc.limits import MAX_TABLE_ROWS, MAX_TERMS
from isingc.penalties.gadget import Gadget, Offers, Penalty, Site, linear, walls_hold


def offer_exclusion(constraint: Constraint, site: Site) -> Offers:
    pool = site.circuit.pool
    for rows, groups in narrow_rows(pool, constraint.inputs, len(constraint), 2):
        if groups.shape[1] and pool.levels(groups[0]).prod() <= min(MAX_TABLE_ROWS, MAX_TERMS // len(rows)):
            yield rows, _exclude_levels(pool, constraint.take(rows), groups)


def _exclude_levels(pool: Bits, constraint: Constraint, groups: Array) -> Gadget:
    """For a constraint on one or two groups: 1 for each pair of levels that it forbids."""
    count, values = len(constraint), on_grid(pool, constraint.inputs, groups).data[:, 0]
    is_forbidden = ~constraint.holds(values.reshape(count, -1)).reshape(count, values.shape[1], -1)
    item, first, second = np.nonzero(is_forbidden)
    _, height, width = is_forbidden.shape
    left = group_indicators(pool, groups[:, 0])[item * height + first]
    if groups.shape[1] == 1 and pool.is_one_hot[groups[0, 0]]:
        # Where one level is left, ask for its bit: a penalty on all the others would not keep the group from emptying.
        is_left = ~is_forbidden[..., 0]
        is_fixed = is_left.sum(axis=1) == 1
        item, level = np.nonzero(is_left == is_fixed[:, None])
        bits = group_indicators(pool, groups[:, 0])[item * height + level]
        penalty = replace(linear(bits * np.where(is_fixed[item], -1, 1) + is_fixed[item].astype(np.int64)), owners=item)
    elif groups.shape[1] == 1:
        penalty = replace(linear(left), owners=item)
    else:
        penalty = Penalty(left, group_indicators(pool, groups[:, 1])[item * width + second], item)
    for axis, column in enumerate(groups.T):
        if not pool.is_one_hot[column[0]] and pool.width[column[0]] > 1:
            # A break in a wall makes one indicator -1, which takes away at most 1 for each level that it excludes.
            strength = is_forbidden.sum(axis=2 - axis).max(axis=1)
            penalty += walls_hold(pool.members(column).reshape(count, -1), strength)
    return Gadget("exclusion", penalty, count, constraint.loc, constraint, is_pin=groups.shape[1] == 1)
