"""Runs a sampler on a compiled model, then repairs what it returns and searches on from there."""

from isingc.sampling.request import Request, Subject
from isingc.sampling.result import Result
from isingc.sampling.solving import solve
from isingc.sampling.stats import Stats

__all__ = ["Request", "Result", "Stats", "Subject", "solve"]
