"""The gadgets for a binary number that spells a sum, a quotient or the positive part of a form."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.gates import Digits, binary_weights
from isingc.penalties.gadget import Gadget, Offers, Site, product
from isingc.penalties.gadgets.slack import hold_up_to, hold_within, slack_origin


def offer_quotient(gate: Digits, site: Site) -> Offers:
    """The form, less the number times the divisor, is a slack that spells the remainder."""
    if (gate.lo < 0).any():
        return
    pool, number = site.circuit.pool, Affine.weighted(gate.bits, gate.weights)
    penalty, witness = hold_up_to(pool, slack_origin(gate), gate.inputs - number * gate.divisor, gate.most_remainder)
    is_sum = bool((gate.divisor == 1).all())
    kind = "carry" if pool.origin(gate.bits[0, 0]).kind == "carry" else "sum" if is_sum else "quotient"
    yield np.arange(len(gate)), Gadget(kind, penalty, len(gate), gate.loc, gate, (witness,), is_graded=is_sum)


def offer_rectifier(gate: Digits, site: Site) -> Offers:
    """form = number - shortfall, and no bit of one is set along with a bit of the other: they are its two parts."""
    excess, weights = Affine.weighted(gate.bits, gate.weights) - gate.inputs, binary_weights(np.maximum(-gate.lo, 0))
    penalty, witness, real = hold_within(
        site.circuit.pool, slack_origin(gate), excess, weights, np.zeros(len(gate), bool)
    )
    apart = product(Affine.weighted(gate.bits), Affine.weighted(witness.bits, (real > 0) + 0))
    yield np.arange(len(gate)), Gadget("rectifier", penalty + apart, len(gate), gate.loc, gate, (witness,))
