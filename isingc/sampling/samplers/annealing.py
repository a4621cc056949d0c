"""`sa`: simulated annealing. On a simulated chip, it follows the chip's own schedule."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dwave.samplers import SimulatedAnnealingSampler

from isingc.hardware.physics import SWEEPS
from isingc.sampling.problem import Problem
from isingc.sampling.samplers.base import Sampler
from isingc.sampling.schedules import Options, choose_betas, choose_sweeps


@contextmanager
def connect(name: str) -> Iterator[Sampler]:
    yield Sampler.wrapping(SimulatedAnnealingSampler(), name, tuning=_tune)


def _tune(problem: Problem, given: Mapping[str, Any]) -> Options:
    if "beta_schedule" in given:
        return {"beta_schedule_type": "custom", **given}
    if problem.is_warm:
        given = {"beta_schedule_type": "linear", "num_sweeps": SWEEPS, **given}
    return {**given, "beta_range": choose_betas(problem, given), "num_sweeps": choose_sweeps(problem, given)}
