"""The gadgets that keep the bits of a variable, or the edges of a state machine, valid."""

import numpy as np

from isingc.circuit.affine import Affine
from isingc.circuit.circuit import Walk
from isingc.circuit.encodings import Encoded
from isingc.ir.numbers import Numbers
from isingc.penalties.gadget import Gadget, walls_hold, zero_only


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
