"""The gadget for a constraint that keeps its form out of a range."""

import numpy as np

from isingc.circuit.gates import Constraint, Staircase
from isingc.penalties.gadget import Gadget, Offers, Site
from isingc.penalties.gadgets.slack import slack_origin
from isingc.penalties.gadgets.staircase import hold_levels


def offer_either_side(constraint: Constraint, site: Site) -> Offers:
    """A selector says on which side of the excluded range the form lies; the sides share one slack."""
    if not constraint.excludes:
        return
    origin = slack_origin(constraint)
    least = np.column_stack([constraint.least, constraint.hi + 1])
    most = np.column_stack([constraint.lo - 1, constraint.most])
    selector = Staircase(
        constraint.inputs, origin.loc, site.circuit.pool.new(origin, len(constraint), 1), least[:, 1:], least, most
    )
    penalty, witness = hold_levels(site.circuit.pool, origin, selector)
    yield (
        np.arange(len(constraint)),
        Gadget("either side", penalty, len(constraint), constraint.loc, constraint, (selector, witness)),
    )
