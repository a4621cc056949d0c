"""The gadget for `argmax` and `max`."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.encodings import wall_indicators
from isingc.circuit.gates import Maximum, binary_weights
from isingc.penalties.gadget import Gadget, Offers, Site, product, walls_hold
from isingc.penalties.gadgets.slack import add_slack, slack_origin


def offer_maximum(gate: Maximum, site: Site) -> Offers:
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
    witness, real = add_slack(
        site.circuit.pool, slack_origin(gate), excess, binary_weights(tops), np.ones(len(tops), bool)
    )
    error = excess - Affine.weighted(witness.bits, real)
    penalty = product(error, error - 1 + wins, arity) + product(
        wins, Affine.weighted(witness.bits, (real > 0) + 0), arity
    )
    # Where a broken wall makes w = -1, the first term is at least -1, and the second at least -1 for each slack bit.
    strength = 2 + np.count_nonzero(real, axis=1).reshape(count, arity).max(axis=1)
    yield (
        np.arange(len(gate)),
        Gadget("argmax", penalty + walls_hold(walls, strength), count, gate.loc, gate, (witness,)),
    )
