"""What the squared-sum gadgets share: a form, less a slack, must land in a window."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.bits import Bits, Origin
from isingc.circuit.gates import Constraint, Digits, Gate, binary_weights
from isingc.ir.numbers import Array
from isingc.penalties.gadget import Penalty, zero_only, zero_or_one


def add_slack(pool: Bits, origin: Origin, excess: Affine, weights: Array, is_free: Array) -> tuple[Digits, Array]:
    """A number that spells `excess`, and the weights of its real bits. Where `is_free`, the first bit is not real."""
    count = len(weights)
    bits, ones = pool.new(origin, *weights.shape), np.ones(count, np.int64)
    real = weights.copy()
    real[is_free, :1] = 0
    return Digits(excess, origin.loc, bits, weights, ones, 0 * ones), real


def hold_within(
    pool: Bits, origin: Origin, excess: Affine, weights: Array, is_free: Array
) -> tuple[Penalty, Digits, Array]:
    """0 for the right slack if `excess` is a sum of some of the weights; at least 1 otherwise."""
    witness, real = add_slack(pool, origin, excess, weights, is_free)
    error = excess - Affine.weighted(witness.bits, real)
    if is_free.all() or not is_free.any():
        return (zero_or_one if is_free.any() else zero_only)(error), witness, real
    free, tight = np.flatnonzero(is_free), np.flatnonzero(~is_free)
    both = zero_or_one(error[free]) + zero_only(error[tight])
    return Penalty(both.left, both.right, np.concatenate([free, tight])), witness, real


def hold_up_to(pool: Bits, origin: Origin, excess: Affine, tops: Array) -> tuple[Penalty, Digits]:
    return hold_within(pool, origin, excess, binary_weights(tops), tops > 0)[:2]


def slack_origin(source: Gate | Constraint) -> Origin:
    return Origin("slack", source.loc, source.name if isinstance(source, Constraint) else "")
