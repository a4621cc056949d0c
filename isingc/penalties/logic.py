"""The gadgets that need no slack and no squared sum of their inputs."""

from dataclasses import replace

import numpy as np

from isingc.circuit.affine import Affine, reduce_runs
from isingc.circuit.bits import Bits
from isingc.circuit.circuit import Walk
from isingc.circuit.encodings import Encoded, group_indicators
from isingc.circuit.gates import Conjunction, Constraint, Staircase
from isingc.circuit.grids import on_grid
from isingc.circuit.polarity import BOTH, FALSE_ONE, FALSE_ZERO
from isingc.ir.numbers import Array, Numbers
from isingc.penalties.gadget import Gadget, Penalty, linear, product, walls_hold, zero_only


def encoding_gadget(encoded: Encoded) -> Gadget | None:
    bits = encoded.bits
    if encoded.kind == "binary" or (encoded.kind == "domain-wall" and bits.shape[1] == 1):
        return None
    penalty = zero_only(Affine.weighted(bits) - 1) if encoded.kind == "one-hot" else walls_hold(bits)
    return Gadget(encoded.kind, penalty, len(bits), encoded.variable.loc, name=encoded.variable.name, bits=bits)


def flow_gadget(walk: Walk) -> Gadget:
    """As many set edges enter each node as leave it, and one leaves the start: the set edges are one whole path."""
    nodes, edges = int(walk.head.max()), np.arange(len(walk.tail))
    inner = edges[walk.head < nodes]
    rows, cols = np.concatenate([walk.tail, walk.head[inner]]), np.concatenate([edges, inner])
    signs, start = np.repeat([-1, 1], [len(edges), len(inner)]), Numbers((np.arange(nodes) == 0) + 0)
    return Gadget("state machine", zero_only(Affine.from_terms(rows, cols, signs, start)), nodes, walk.loc)


def conjunction_gadget(gate: Conjunction, polarity: int) -> Gadget:
    """For y = ab: y(2 - a - b) forbids a false 1, and ab + y(1 - a - b) a false 0. Their sum forbids both."""
    a, b = (Affine.of_bits(bits) for bits in gate.inputs.cols.reshape(-1, 2).T)
    const, slope = {FALSE_ONE: (2, 1), FALSE_ZERO: (1, 1), BOTH: (3, 2)}[polarity]
    penalty = product(Affine.of_bits(gate.bits), gate.inputs * -slope + const)
    penalty = penalty if polarity == FALSE_ONE else penalty + product(a, b)
    return Gadget("and" if polarity == BOTH else "one-sided and", penalty, len(gate), gate.loc, gate)


def is_all_or_nothing(forms: Affine, bound: Array, at_top: bool) -> Array:
    """Whether a form is at or past the bound only when every term is at its best."""
    least, most = forms.extremes()
    smallest = reduce_runs(np.minimum, np.abs(forms.coef.data), forms.indptr)
    return np.asarray(
        (most - smallest < bound) & (bound <= most) if at_top else (least + smallest > bound) & (bound >= least)
    )


def _misses(forms: Affine, at_top: bool) -> Affine:
    """How many terms are not at their best."""
    signs = np.sign(forms.coef.data) * (-1 if at_top else 1)
    counted = Affine(forms.indptr, forms.cols, Numbers(signs), Numbers(np.zeros(len(forms), np.int64)))
    return counted - counted.extremes()[0]


def implication_gadget(gate: Staircase, polarity: int) -> Gadget:
    """For an `all` that is only ever wanted true, or an `any` only ever wanted false: the bit times the misses."""
    bit = Affine.of_bits(gate.bits)
    penalty = product(bit if polarity == FALSE_ONE else -bit + 1, _misses(gate.inputs, polarity == FALSE_ONE))
    return Gadget("implication", penalty, len(gate), gate.loc, gate)


def pin_gadget(constraint: Constraint, at_top: bool) -> Gadget:
    """For a constraint that fixes each of its bits."""
    penalty = linear(_misses(constraint.inputs, at_top))
    return Gadget("pin", penalty, len(constraint), constraint.loc, constraint, is_pin=True)


def exclusion_gadget(pool: Bits, constraint: Constraint, groups: Array) -> Gadget:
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
