"""Runs a sampler on a compiled model, then repairs and polishes what it returns."""

from isingc.sampling.result import Result
from isingc.sampling.solving import solve
from isingc.sampling.stats import Stats

__all__ = ["Result", "Stats", "solve"]
