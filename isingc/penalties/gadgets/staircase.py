"""The gadget for comparisons and activations."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.bits import Bits, Origin
from isingc.circuit.encodings import wall_indicators
from isingc.circuit.gates import UNBOUNDED, Digits, Staircase
from isingc.ir.numbers import Array
from isingc.penalties.gadget import Gadget, Offers, Penalty, Site, walls_hold
from isingc.penalties.gadgets.slack import hold_within, slack_origin


def offer_staircase(gate: Staircase, site: Site) -> Offers:
    penalty, witness = hold_levels(site.circuit.pool, slack_origin(gate), gate)
    yield (
        np.arange(len(gate)),
        Gadget("threshold" if gate.bits.shape[1] == 1 else "staircase", penalty, len(gate), gate.loc, gate, (witness,)),
    )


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


def hold_levels(pool: Bits, origin: Origin, gate: Staircase) -> tuple[Penalty, Digits]:
    """Each level has a window that holds all its own values and none of another's. All windows share one slack.

    The wall picks where the window starts. A narrow level switches off the slack bits that would take it too far.
    """
    least, most, (count, steps) = gate.least, gate.most, gate.bits.shape
    outer = np.full((count, 1), UNBOUNDED)
    rooms = np.hstack([outer, least[:, 2:] - most[:, :-2] - 1, outer])
    weights = slack_weights(most - least + 1, rooms)
    is_allowed = (1 + weights.cumsum(axis=1))[:, None, :] <= rooms[:, :, None]
    widths = 1 + (weights[:, None, :] * is_allowed).sum(axis=2)
    starts = most - widths + 1
    starts[:, 1:] = np.maximum(starts[:, 1:], most[:, :-1] + 1)
    starts[:, -1] = least[:, -1]
    excess = gate.inputs - starts[:, 0] - Affine.weighted(gate.bits, np.diff(starts, axis=1))
    penalty, witness, real = hold_within(pool, origin, excess, weights, widths.min(axis=1) > 1)
    if steps == 1:
        return penalty, witness
    item, level, place = np.nonzero(~is_allowed & (real > 0)[:, None, :])
    masks = Penalty(
        wall_indicators(gate.bits)[item * (steps + 1) + level], Affine.of_bits(witness.bits[item, place]), item
    )
    # Each break in the wall makes one indicator -1, which takes away at most one for each masked bit.
    masked = (~is_allowed & (real > 0)[:, None, :]).any(axis=1).sum(axis=1)
    return penalty + masks + walls_hold(gate.bits, 1 + masked), witness
