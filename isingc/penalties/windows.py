"""The squared-sum gadgets: a form, less a slack, must land in a window."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.bits import Bits, Origin
from isingc.circuit.encodings import wall_indicators
from isingc.circuit.gates import Constraint, Digits, Gate, Maximum, Staircase, binary_weights
from isingc.ir.numbers import Array
from isingc.penalties.gadget import Gadget, Penalty, product, walls_hold, zero_only, zero_or_one

_UNBOUNDED = 2**61


def _slack(pool: Bits, origin: Origin, excess: Affine, weights: Array, is_free: Array) -> tuple[Digits, Array]:
    """A number that spells `excess`, and the weights of its real bits. Where `is_free`, the first bit is not real."""
    count = len(weights)
    bits, ones = pool.new(origin, *weights.shape), np.ones(count, np.int64)
    real = weights.copy()
    real[is_free, :1] = 0
    return Digits(excess, origin.loc, bits, weights, ones, 0 * ones), real


def _within(
    pool: Bits, origin: Origin, excess: Affine, weights: Array, is_free: Array
) -> tuple[Penalty, Digits, Array]:
    """0 for the right slack if `excess` is a sum of some of the weights; at least 1 otherwise."""
    fill, real = _slack(pool, origin, excess, weights, is_free)
    error = excess - Affine.weighted(fill.bits, real)
    if is_free.all() or not is_free.any():
        return (zero_or_one if is_free.any() else zero_only)(error), fill, real
    free, tight = np.flatnonzero(is_free), np.flatnonzero(~is_free)
    both = zero_or_one(error[free]) + zero_only(error[tight])
    return Penalty(both.left, both.right, np.concatenate([free, tight])), fill, real


def _up_to(pool: Bits, origin: Origin, excess: Affine, tops: Array) -> tuple[Penalty, Digits]:
    return _within(pool, origin, excess, binary_weights(tops), tops > 0)[:2]


def slack_origin(source: Gate | Constraint) -> Origin:
    return Origin("slack", source.loc, source.name if isinstance(source, Constraint) else "")


def range_gadget(pool: Bits, constraint: Constraint) -> Gadget:
    """`form - lo` equals a slack in 0..hi-lo."""
    penalty, fill = _up_to(
        pool, slack_origin(constraint), constraint.inputs - constraint.lo, constraint.hi - constraint.lo
    )
    kind = "range" if fill.bits.shape[1] > 1 else "slack-free range"
    return Gadget(kind, penalty, len(constraint), constraint.loc, constraint, (fill,), is_graded=True)


def either_side_gadget(pool: Bits, constraint: Constraint) -> Gadget:
    """A selector says on which side of the excluded range the form lies; the sides share one slack."""
    origin = slack_origin(constraint)
    least = np.column_stack([constraint.least, constraint.hi + 1])
    most = np.column_stack([constraint.lo - 1, constraint.most])
    selector = Staircase(constraint.inputs, origin.loc, pool.new(origin, len(constraint), 1), least[:, 1:], least, most)
    penalty, fill = _staircase(pool, origin, selector)
    return Gadget("either side", penalty, len(constraint), constraint.loc, constraint, (selector, fill))


def staircase_gadget(pool: Bits, gate: Staircase) -> Gadget:
    penalty, fill = _staircase(pool, slack_origin(gate), gate)
    return Gadget("threshold" if gate.bits.shape[1] == 1 else "staircase", penalty, len(gate), gate.loc, gate, (fill,))


def slack_weights(needs: Array, rooms: Array) -> Array:
    """Weights such that, for each level, some prefix spells a range of between `need` and `room` values."""
    order = np.argsort(rooms, axis=1, kind="stable")
    spelt, widest, columns = np.ones(len(needs), np.int64), needs.max(axis=1), []
    for need, room in zip(*(np.take_along_axis(part, order, 1).T for part in (needs, rooms)), strict=True):
        while (spelt < need).any():
            columns.append(np.where(spelt < need, np.minimum(spelt, np.minimum(room, widest) - spelt), 0))
            spelt = spelt + columns[-1]
    weights = np.array(columns, np.int64).reshape(len(columns), len(needs)).T
    weights = np.take_along_axis(weights, np.argsort(weights == 0, axis=1, kind="stable"), 1)
    return weights[:, : np.count_nonzero(weights, axis=1).max()]


def _staircase(pool: Bits, origin: Origin, gate: Staircase) -> tuple[Penalty, Digits]:
    """Each level has a window that holds all its own values and none of another's. All windows share one slack.

    The wall picks where the window starts. A narrow level switches off the slack bits that would take it too far.
    """
    least, most, (count, steps) = gate.least, gate.most, gate.bits.shape
    outer = np.full((count, 1), _UNBOUNDED)
    rooms = np.hstack([outer, least[:, 2:] - most[:, :-2] - 1, outer])
    weights = slack_weights(most - least + 1, rooms)
    is_allowed = (1 + weights.cumsum(axis=1))[:, None, :] <= rooms[:, :, None]
    widths = 1 + (weights[:, None, :] * is_allowed).sum(axis=2)
    starts = most - widths + 1
    starts[:, 1:] = np.maximum(starts[:, 1:], most[:, :-1] + 1)
    starts[:, -1] = least[:, -1]
    excess = gate.inputs - starts[:, 0] - Affine.weighted(gate.bits, np.diff(starts, axis=1))
    penalty, fill, real = _within(pool, origin, excess, weights, widths.min(axis=1) > 1)
    if steps == 1:
        return penalty, fill
    item, level, place = np.nonzero(~is_allowed & (real > 0)[:, None, :])
    masks = Penalty(
        wall_indicators(gate.bits)[item * (steps + 1) + level], Affine.of_bits(fill.bits[item, place]), item
    )
    # Each break in the wall makes one indicator -1, which takes away at most one for each masked bit.
    masked = (~is_allowed & (real > 0)[:, None, :]).any(axis=1).sum(axis=1)
    return penalty + masks + walls_hold(gate.bits, 1 + masked), fill


def digits_gadget(pool: Bits, gate: Digits) -> Gadget:
    origin, number = slack_origin(gate), Affine.weighted(gate.bits, gate.weights)
    if (gate.lo >= 0).all():
        penalty, fill = _up_to(pool, origin, gate.inputs - number * gate.divisor, gate.most_remainder)
        is_sum = bool((gate.divisor == 1).all())
        kind = "carry" if pool.origin(gate.bits[0, 0]).kind == "carry" else "sum" if is_sum else "quotient"
        return Gadget(kind, penalty, len(gate), gate.loc, gate, (fill,), is_graded=is_sum)
    # form = number - shortfall, and no bit of one is set along with a bit of the other: they are its two parts.
    weights = binary_weights(np.maximum(-gate.lo, 0))
    penalty, fill, real = _within(pool, origin, number - gate.inputs, weights, np.zeros(len(gate), bool))
    apart = product(Affine.weighted(gate.bits), Affine.weighted(fill.bits, (real > 0) + 0))
    return Gadget("rectifier", penalty + apart, len(gate), gate.loc, gate, (fill,))


def maximum_gadget(pool: Bits, gate: Maximum) -> Gadget:
    """No pair of forms is compared. Each trails the maximum by a slack, and by 1 more if it stands before the winner.

    The winner's slack is 0. With e for what is left over and w for `is the winner`, e(e - 1 + w) allows the free
    slack bit to losers alone.
    """
    count, arity = gate.lo.shape
    walls, item = gate.bits[:, : arity - 1], np.arange(count * arity) // arity
    largest = Affine.weighted(gate.bits[:, arity - 1 :], gate.weights)[item]
    is_before = Affine.weighted(
        np.hstack([walls, walls[:, :1]]).reshape(-1, 1), np.tile(np.arange(arity) < arity - 1, count)[:, None] + 0
    )
    tops = (gate.weights.sum(axis=1)[:, None] - gate.lo).ravel()
    excess, wins = largest - gate.inputs - is_before, wall_indicators(walls)
    fill, real = _slack(pool, slack_origin(gate), excess, binary_weights(tops), np.ones(len(tops), bool))
    error = excess - Affine.weighted(fill.bits, real)
    penalty = product(error, error - 1 + wins, arity) + product(wins, Affine.weighted(fill.bits, (real > 0) + 0), arity)
    # Where a broken wall makes w = -1, the first term is at least -1, and the second at least -1 for each slack bit.
    strength = 2 + np.count_nonzero(real, axis=1).reshape(count, arity).max(axis=1)
    return Gadget("argmax", penalty + walls_hold(walls, strength), count, gate.loc, gate, (fill,))
