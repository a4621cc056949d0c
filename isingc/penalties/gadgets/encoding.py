"""The gadgets that keep the bits of a variable, or the edges of a state machine, valid."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.encodings import Encoded
from isingc.circuit.gates import Flow
from isingc.penalties.gadget import Gadget, Offers, Site, walls_hold, zero_only


def encoding_gadget(encoded: Encoded) -> Gadget | None:
    bits = encoded.bits
    if encoded.kind == "binary" or (encoded.kind == "domain-wall" and bits.shape[1] == 1):
        return None
    penalty = zero_only(Affine.weighted(bits) - 1) if encoded.kind == "one-hot" else walls_hold(bits)
    return Gadget(encoded.kind, penalty, len(bits), encoded.variable.loc, name=encoded.variable.name, bits=bits)


def offer_flow(flow: Flow, site: Site) -> Offers:
    """A plain square for each node, however few its edges: the path rule and rounds of sampling rely on that."""
    penalty = zero_only(-flow.inputs + flow.lo)
    yield np.arange(len(flow)), Gadget("state machine", penalty, len(flow), flow.loc, flow, is_graded=True)
