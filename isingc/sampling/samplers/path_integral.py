"""`sqa`: path-integral annealing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from dwave.samplers import PathIntegralAnnealingSampler

from isingc.sampling.checks import checked_amount
from isingc.sampling.problem import Problem
from isingc.sampling.samplers.base import Sampler
from isingc.sampling.schedules import Options, choose_betas, choose_sweeps

_OPTIONS = frozenset({"beta_range", "num_reads", "num_sweeps", "seed", "transverse_field"})
_UPDATE_COST = 10  # of a world line, in plain spin updates
_TRANSVERSE_FIELD, _STRONGEST_FIELD = 2.0, 1000  # at the start, in units of the temperature


@contextmanager
def connect(name: str) -> Iterator[Sampler]:
    yield Sampler(name, PathIntegralAnnealingSampler(), _OPTIONS, _tune)


def _tune(problem: Problem, given: Mapping[str, Any]) -> Options:
    """The problem's strength rises as in annealing, while the transverse field falls to nothing."""
    hot, cold = choose_betas(problem, given)
    field = checked_amount("transverse_field", given.get("transverse_field", _TRANSVERSE_FIELD), _STRONGEST_FIELD)
    sweeps = choose_sweeps(problem, given, _UPDATE_COST)
    return {
        "beta_schedule_type": "custom",
        "Hp_field": np.geomspace(cold, hot, sweeps)[::-1],
        "Hd_field": np.linspace(0, field, sweeps)[::-1],
    }
