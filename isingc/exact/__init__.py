"""Proofs of optimality and of infeasibility, on the presolved program. No BQM is involved."""

from isingc.exact.proving import find_assignment, prove
from isingc.ir.proof import Proof

__all__ = ["Proof", "find_assignment", "prove"]
