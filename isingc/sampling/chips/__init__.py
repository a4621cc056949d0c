"""Solving on a chip, in rounds: on copies of a model that the chip resolves, and on parts of any other."""

from isingc.sampling.chips.loop import Control, sample_on_chip
from isingc.sampling.chips.plan import find_target, make_plan

__all__ = ["Control", "find_target", "make_plan", "sample_on_chip"]
