"""The gadget for a constraint that keeps its form within a range."""

import numpy as np

from isingc.circuit.gates import Constraint
from isingc.penalties.gadget import Gadget, Offers, Site
from isingc.penalties.gadgets.slack import hold_up_to, slack_origin


def offer_range(constraint: Constraint, site: Site) -> Offers:
    """`form - lo` equals a slack in 0..hi-lo."""
    if constraint.excludes:
        return
    penalty, witness = hold_up_to(
        site.circuit.pool, slack_origin(constraint), constraint.inputs - constraint.lo, constraint.hi - constraint.lo
    )
    kind = "range" if witness.bits.shape[1] > 1 else "slack-free range"
    yield (
        np.arange(len(constraint)),
        Gadget(kind, penalty, len(constraint), constraint.loc, constraint, (witness,), is_graded=True),
    )
