"""Which gadget each gate and constraint gets. A new gadget is a file in `gadgets`, and a line in `GADGETS`."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from isingc.circuit.circuit import Circuit
from isingc.circuit.gates import Batch, Conjunction, Constraint, Digits, Flow, Maximum, Staircase
from isingc.circuit.polarity import polarities
from isingc.penalties.gadget import Gadget, Offers, Site
from isingc.penalties.gadgets.all_or_nothing import offer_implication, offer_pin
from isingc.penalties.gadgets.conjunction import offer_conjunction
from isingc.penalties.gadgets.digits import offer_quotient, offer_rectifier
from isingc.penalties.gadgets.either_side import offer_either_side
from isingc.penalties.gadgets.encoding import encoding_gadget, offer_flow
from isingc.penalties.gadgets.exclusion import offer_exclusion
from isingc.penalties.gadgets.maximum import offer_maximum
from isingc.penalties.gadgets.staircase import offer_staircase
from isingc.penalties.gadgets.synthesised import offer_synthesised
from isingc.penalties.gadgets.within_range import offer_range

# Each is offered, in turn, the items of its type that those before it left. The cheap special cases thus come first.
GADGETS: tuple[tuple[type[Batch], Callable[[Any, Site], Offers]], ...] = (
    (Conjunction, offer_conjunction),
    (Digits, offer_quotient),
    (Digits, offer_rectifier),
    (Maximum, offer_maximum),
    (Staircase, offer_implication),
    (Staircase, offer_synthesised),
    (Staircase, offer_staircase),
    (Flow, offer_flow),
    (Constraint, offer_pin),
    (Constraint, offer_exclusion),
    (Constraint, offer_synthesised),
    (Constraint, offer_either_side),
    (Constraint, offer_range),
)


def choose_gadgets(circuit: Circuit) -> list[Gadget]:
    """Encodings first, then the gates in the order in which they run, then the constraints. Ancillas join the pool."""
    site = Site(circuit, polarities(circuit))
    gadgets = [gadget for gadget in map(encoding_gadget, circuit.encoded) if gadget]
    for gate in circuit.gates:
        gadgets += _enforce(gate, site)
    for constraint in circuit.constraints:
        # A cap on a count needs no gadget if the count's own digits cannot pass it.
        least, most = constraint.inputs.extremes()
        items = np.flatnonzero((constraint.lo > least) | (constraint.hi < most) | constraint.excludes)
        gadgets += _enforce(constraint.take(items), site) if len(items) else []
    return gadgets


def _enforce(batch: Batch, site: Site) -> Iterator[Gadget]:
    for kind, offer in GADGETS:
        if isinstance(batch, kind):
            is_left = np.ones(len(batch), bool)
            for items, gadget in offer(batch, site):
                is_left[items] = False
                yield gadget
            if not is_left.any():
                return
            batch = batch.take(np.flatnonzero(is_left))
    raise AssertionError(f"no gadget takes a {type(batch).__name__}")
