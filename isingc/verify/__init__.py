"""Holds a compiled model against the reference interpreter."""

from isingc.verify.methods import METHODS, verify
from isingc.verify.result import Counterexample, Verification

__all__ = ["METHODS", "Counterexample", "Verification", "verify"]
