"""`tabu`: tabu search, bounded by its updates instead of the clock."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dwave.samplers import TabuSampler

from isingc.errors import LimitError
from isingc.limits import MAX_TABU_VARIABLES
from isingc.sampling.problem import Problem
from isingc.sampling.samplers.base import Sampler
from isingc.sampling.schedules import UPDATES_PER_READ, USUAL_SWEEPS, Options


@contextmanager
def connect(name: str) -> Iterator[Sampler]:
    yield Sampler.wrapping(TabuSampler(), name, tuning=_tune)


def _tune(problem: Problem, given: Mapping[str, Any]) -> Options:
    size = len(problem.spins.h)
    if size > MAX_TABU_VARIABLES:
        raise LimitError(
            f"tabu search takes at most {MAX_TABU_VARIABLES:,} variables, and this model has {size:,}",
            hint="use the sampler `sa`",
        )
    updates = min(USUAL_SWEEPS * size, UPDATES_PER_READ)
    bounds = {"coefficient_z_first": 1, "coefficient_z_restart": 1, "lower_bound_z": updates}
    return {"timeout": None, "num_restarts": 3, **bounds, **given}
