"""The gadget for a product of two bits."""

from isingc.circuit.affine import Affine, alike
from isingc.circuit.gates import Conjunction
from isingc.circuit.polarity import BOTH, FALSE_ONE, FALSE_ZERO
from isingc.penalties.gadget import Gadget, Offers, Site, product


def offer_conjunction(gate: Conjunction, site: Site) -> Offers:
    for polarity, items in alike(site.polarities[gate.bits[:, 0]]):
        yield items, conjunction_gadget(gate.take(items), polarity)


def conjunction_gadget(gate: Conjunction, polarity: int) -> Gadget:
    """For y = ab: y(2 - a - b) forbids a false 1, and ab + y(1 - a - b) a false 0. Their sum forbids both."""
    a, b = (Affine.of_bits(bits) for bits in gate.inputs.cols.reshape(-1, 2).T)
    const, slope = {FALSE_ONE: (2, 1), FALSE_ZERO: (1, 1), BOTH: (3, 2)}[polarity]
    penalty = product(Affine.of_bits(gate.bits), gate.inputs * -slope + const)
    penalty = penalty if polarity == FALSE_ONE else penalty + product(a, b)
    return Gadget("and" if polarity == BOTH else "one-sided and", penalty, len(gate), gate.loc, gate)
