"""Solving on a chip, in rounds: on copies of a model that the chip resolves, and on parts of any other."""

from isingc.sampling.chips.loop import RunOnChip
from isingc.sampling.chips.machine import Chip
from isingc.sampling.chips.plan import find_target, make_plan

__all__ = ["Chip", "RunOnChip", "find_target", "make_plan"]
